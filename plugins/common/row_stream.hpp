// Random access to rows that can only be decoded from the top down.
#pragma once

#include <functional>
#include <memory>
#include <optional>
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
  /// The next `count` rows. The file is lent for each call, so that a pause holds no descriptor.
  virtual void decode(const plugin::File& file, Byte* rows, Index count) = 0;
};

/// Reading in order costs one pass and no storage. The first step back starts a second pass that
/// keeps its rows in a temporary file, so no order of reading costs more than two. Not thread-safe.
class RowStream {
 public:
  using Start = std::function<std::unique_ptr<RowDecoder>(const plugin::File&)>;

  RowStream(plugin::FileRequest request, Index height, Index row_bytes, Start start)
      : request_(std::move(request)),
        height_(height),
        row_bytes_(row_bytes),
        start_(std::move(start)) {}

  void read(Index first, Index count, Byte* rows) {
    const plugin::File file = request_.file();
    if (count == height_) return start_(file)->decode(file, rows, count);
    try {
      if (first < next_ && !spool_) restart_with_spool();
      const Index kept = std::clamp<Index>(next_ - first, 0, count);
      if (spool_ && kept > 0) spool_->read(first * row_bytes_, rows, kept * row_bytes_);
      // Rows that are skipped pass through the caller's buffer.
      while (next_ < first) advance(file, rows, std::min(count, first - next_));
      if (kept < count) advance(file, rows + kept * row_bytes_, count - kept);
    } catch (...) {
      decoder_.reset();
      spool_.reset();
      next_ = 0;
      throw;
    }
  }

 private:
  void restart_with_spool() {
    spool_.emplace(request_.host, /*temporary*/ "", plugin::File::Mode::create);
    decoder_.reset();
    next_ = 0;
  }

  void advance(const plugin::File& file, Byte* rows, Index count) {
    if (!decoder_) decoder_ = start_(file);
    decoder_->decode(file, rows, count);
    about("its temporary file", [&] {
      if (spool_) spool_->write(next_ * row_bytes_, rows, count * row_bytes_);
    });
    next_ += count;
    if (next_ == height_) decoder_.reset();
  }

  plugin::FileRequest request_;
  Index height_;
  Index row_bytes_;
  Start start_;
  std::unique_ptr<RowDecoder> decoder_;
  std::optional<plugin::File> spool_;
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
  RowReader(const plugin::FileRequest& request, Spec picture, bool in_one_piece,
            RowStream::Start start)
      : rows_(request, picture.shape[0], row_bytes(picture), std::move(start)) {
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
