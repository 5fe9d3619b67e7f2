// Row-major arrays that lie in a file as they would in memory.
#pragma once

#include <memory>
#include <utility>

#include "common/bytes.hpp"
#include "plenor/plugin/format.hpp"

namespace plenor::formats {

/// Fails unless the file reaches to `offset + bytes`.
inline void require_bytes(std::uint64_t file_size, std::uint64_t offset, std::uint64_t bytes) {
  if (offset <= file_size && bytes <= file_size - offset) return;
  fail("the file is cut off, or its header is corrupt: it has ", file_size,
       " bytes, but the header describes ", bytes, " bytes from byte ", offset, " on");
}

/// Up to `bytes` from the start of a file.
inline std::string read_head(const plugin::File& file, std::uint64_t bytes) {
  if (file.size() == 0) fail("the file is empty");
  std::string head(std::min(bytes, file.size()), '\0');
  file.read(0, head.data(), head.size());
  return head;
}

/// Reads `count` runs of `run` bytes, `pitch` apart in the file and `target_pitch` apart in memory.
inline void read_runs(const plugin::File& file, std::uint64_t offset, Index count, Index run,
                      Index pitch, Byte* target, Index target_pitch, Bytes& scratch) {
  // A system call costs about as much as copying a page, so shorter gaps are read and dropped.
  constexpr Index widest_gap = 4096;
  constexpr Index batch_bytes = 256 << 10;
  if (run == pitch && run == target_pitch) return file.read(offset, target, count * run);
  if (count == 1 || pitch - run > widest_gap || run > batch_bytes / 8) {
    for (Index i = 0; i < count; ++i) file.read(offset + i * pitch, target + i * target_pitch, run);
    return;
  }
  const Index batch = std::min(count, batch_bytes / pitch);
  scratch.resize(std::max<std::size_t>(scratch.size(), batch * pitch));
  for (Index first = 0; first < count; first += batch) {
    const Index runs = std::min(batch, count - first);
    file.read(offset + first * pitch, scratch.data(), (runs - 1) * pitch + run);
    for (Index i = 0; i < runs; ++i) {
      std::memcpy(target + (first + i) * target_pitch, scratch.data() + i * pitch, run);
    }
  }
}

struct DenseArray {
  std::uint64_t offset = 0;
  DType dtype = DType::uint8;
  Shape shape;
  bool swapped = false;  ///< its byte order is not the machine's

  std::uint64_t bytes() const { return byte_size(dtype, shape); }

  void read(const plugin::File& file, const Region& region, void* data) const {
    if (region.empty()) return;
    const Region part = in_bytes(dtype, region);
    const Shape whole = in_bytes(dtype, Region::whole(shape)).size;
    const Shape strides = whole.strides();
    int run_axis = part.rank() - 1;
    while (run_axis > 0 && part.size[run_axis] == whole[run_axis]) --run_axis;
    const Index run = part.size[run_axis] * strides[run_axis];
    const Index count = run_axis > 0 ? part.size[run_axis - 1] : 1;
    const Index pitch = run_axis > 0 ? strides[run_axis - 1] : run;

    Bytes scratch;
    auto* target = static_cast<Byte*>(data);
    for_each_position(part, run_axis - 1, [&](const Shape& position) {
      std::uint64_t first = offset;
      for (int axis = 0; axis <= run_axis; ++axis) first += position[axis] * strides[axis];
      read_runs(file, first, count, run, pitch, target, run, scratch);
      target += count * run;
    });
    if (swapped) swap_bytes(data, part.volume(), traits(dtype).bytes);
  }

  /// In the machine's byte order.
  void write(const plugin::File& file, const Region& region, const void* data) const {
    for_each_shared_run(dtype, region, Region::whole(shape),
                        [&](std::size_t source, std::size_t target, std::size_t run) {
                          file.write(offset + target, static_cast<const Byte*>(data) + source, run);
                        });
  }
};

/// Opens the file for each read, so that an idle reader holds no descriptor.
class DenseReader : public plugin::Reader {
 public:
  DenseReader(plugin::FileRequest request, Spec described, std::uint64_t offset,
              bool swapped = false)
      : request_(std::move(request)), array_{offset, described.dtype, described.shape, swapped} {
    require_bytes(request_.file().size(), offset, array_.bytes());
    spec = std::move(described);
    concurrent = true;
  }

  void read(const Region& region, void* data) override {
    array_.read(request_.file(), region, data);
  }

 private:
  plugin::FileRequest request_;
  DenseArray array_;
};

/// Shared by the formats that can compress without loss.
inline Parameter compression_option() {
  return Parameter::choice("compression", "How to compress TIFF and HDF5 (none or deflate) output",
                           {"none", "deflate", "lzw", "packbits", "zstd"});
}

/// Hands packed bits to another writer as uint8 zeros and ones.
class UnpackingWriter : public plugin::Writer {
 public:
  UnpackingWriter(std::unique_ptr<Writer> writer, const Shape& shape) : writer_(std::move(writer)) {
    block = writer_->block;
    if (block.rank() > 0) block.back() = std::max<Index>(shape.back(), 1);
    bytes = writer_->bytes;
  }

  void write(const Region& region, const void* data) override {
    writer_->write(region, unpack_bits(data, region.size).data());
  }
  void finish() override { writer_->finish(); }

 private:
  std::unique_ptr<Writer> writer_;
};

/// Calls `create(spec)` for a writer that knows no packed bits.
template <class Create>
std::unique_ptr<plugin::Writer> create_unpacked(Spec spec, Create&& create) {
  if (spec.dtype != DType::bit) return create(spec);
  spec.dtype = DType::uint8;
  return std::make_unique<UnpackingWriter>(create(spec), spec.shape);
}

}  // namespace plenor::formats
