// Random access to rows that can only be decoded from the top down.
#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <utility>

#include "common/bytes.hpp"
#include "plenor/plugin/format.hpp"

namespace plenor::formats {

class RowDecoder {
 public:
  RowDecoder() = default;
  RowDecoder(const RowDecoder&) = delete;
  RowDecoder& operator=(const RowDecoder&) = delete;
  virtual ~RowDecoder() = default;
  /// The next `count` rows.
  virtual void decode(Byte* rows, Index count) = 0;
};

/// Reading in order costs one pass and no storage. The first step back starts a second pass that
/// keeps its rows in a temporary file, so no order of reading costs more than two. Not thread-safe.
class RowStream {
 public:
  using Start = std::function<std::unique_ptr<RowDecoder>()>;

  RowStream(Index height, Index row_bytes, Start start)
      : height_(height), row_bytes_(row_bytes), start_(std::move(start)) {}

  void read(Index first, Index count, Byte* rows) {
    if (count == height_ && !spool_) return start_()->decode(rows, count);
    try {
      if (first < next_ && !spool_) restart_with_spool();
      const Index kept = std::clamp<Index>(next_ - first, 0, count);
      if (kept > 0) {
        seek(first);
        check_spool(std::fread(rows, row_bytes_, kept, spool_.get()) == std::size_t(kept));
      }
      // Rows that are skipped pass through the caller's buffer.
      while (next_ < first) advance(rows, std::min(count, first - next_));
      if (kept < count) advance(rows + kept * row_bytes_, count - kept);
    } catch (...) {
      decoder_.reset();
      spool_.reset();
      next_ = 0;
      throw;
    }
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  static void check_spool(bool done) {
    if (!done) fail("its decoded rows cannot be kept in a temporary file: ", std::strerror(errno));
  }

  void seek(Index row) { check_spool(fseeko(spool_.get(), row * row_bytes_, SEEK_SET) == 0); }

  void restart_with_spool() {
    spool_.reset(std::tmpfile());
    check_spool(spool_ != nullptr);
    decoder_.reset();
    next_ = 0;
  }

  void advance(Byte* rows, Index count) {
    if (!decoder_) decoder_ = start_();
    decoder_->decode(rows, count);
    if (spool_) {
      seek(next_);
      check_spool(std::fwrite(rows, row_bytes_, count, spool_.get()) == std::size_t(count));
    }
    next_ += count;
    if (next_ == height_) decoder_.reset();
  }

  Index height_;
  Index row_bytes_;
  Start start_;
  std::unique_ptr<RowDecoder> decoder_;
  std::unique_ptr<std::FILE, Close> spool_;
  Index next_ = 0;
};

/// Fails if decoding needs more at once than the reader may hold. `what` is the reason.
inline void require_memory(const plugin::FileRequest& request, std::uint64_t bytes,
                           const std::string& what) {
  if (bytes <= request.memory) return;
  fail(what, " needs ", bytes_text(bytes), " at once, beyond the limit of ",
       bytes_text(request.memory), " for one file; raise --memory");
}

/// (height, width), or (height, width, channels) if there are several.
inline Spec picture_spec(DType dtype, Index height, Index width, Index channels) {
  return channels == 1 ? Spec::array(dtype, {height, width}, "YX")
                       : Spec::array(dtype, {height, width, channels}, "YXC");
}

/// Serves a picture in bands of rows, or as one block if its decoder cannot stop half way.
class RowReader : public plugin::Reader {
 public:
  RowReader(Spec picture, bool in_one_piece, RowStream::Start start)
      : rows_(picture.shape[0], row_bytes(picture), std::move(start)) {
    constexpr Index band_bytes = 2 << 20;
    block = picture.shape;
    if (!in_one_piece) block[0] = std::clamp<Index>(band_bytes / row_bytes(picture), 1, block[0]);
    spec = std::move(picture);
  }

  void read(const Region& region, void* data) override {
    rows_.read(region.start[0], region.size[0], static_cast<Byte*>(data));
  }

 private:
  static Index row_bytes(const Spec& picture) {
    return static_cast<Index>(picture.bytes()) / picture.shape[0];
  }

  RowStream rows_;
};

}  // namespace plenor::formats
