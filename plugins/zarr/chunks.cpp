// Reading an array's chunks, each from a file of its own or from a shard.
#include <map>
#include <mutex>

#include "common/dense.hpp"
#include "common/row_stream.hpp"
#include "store.hpp"

namespace plenor::zarr {
namespace {

using formats::Byte;
using formats::Bytes;

/// Room for a checksum, or for a codec's frame inside another.
std::size_t with_slack(std::size_t bytes) { return bytes + bytes / 8 + 1024; }

/// One element, as it is read.
Bytes fill_element(const ArrayLayout& layout) {
  const Attributes& fill = layout.fill;
  Bytes element(traits(layout.dtype()).bytes);
  const std::string text = fill.is_text() ? fill.text() : "";
  if (formats::starts_with(text, "0x")) {
    std::uint64_t code = 0;
    std::from_chars(text.data() + 2, text.data() + text.size(), code, 16);
    const float real = formats::widen_float(code & 0xFFFFU, 16);
    const auto narrow = static_cast<std::uint32_t>(code);
    const void* bits = element.size() == 8 ? static_cast<const void*>(&code) : &narrow;
    std::memcpy(element.data(), layout.half ? &real : bits, element.size());
    return element;
  }
  visit_dtype(layout.dtype(), [&](auto value) {
    using Element = decltype(value);
    using Limits = std::numeric_limits<Element>;
    // JSON has no NaN or infinity, so those are texts.
    const double real =
        fill.is_number() ? fill.real() : parse_number<double>(text).value_or(fill == true ? 1 : 0);
    if (fill.type() == Attributes::Type::integer) {
      value = static_cast<Element>(fill.integer());
    } else if (Limits::is_integer &&
               !(real >= double(Limits::lowest()) && real < double(Limits::max()))) {
      value = real > 0 ? Limits::max() : 0;
    } else {
      value = static_cast<Element>(real);
    }
    std::memcpy(element.data(), &value, sizeof value);
  });
  return element;
}

class ChunkReader : public plugin::Reader {
 public:
  ChunkReader(plugin::FileRequest request, Path folder, ArrayLayout layout)
      : request_(std::move(request)),
        folder_(std::move(folder)),
        layout_(std::move(layout)),
        chunk_bytes_(byte_size(layout_.stored, layout_.chunk)),
        fill_(fill_element(layout_)) {
    formats::require_memory(request_, chunk_bytes_, "each of its chunks");
    if (chunk_bytes_ > std::size_t{1} << 31U) fail("its chunks are beyond the limit of 2 GiB");
    if (layout_.shard.rank() > 0)
      formats::require_memory(request_, index_bytes(), "the index of a shard");
    spec = Spec::array(layout_.dtype(), layout_.shape);
    block = layout_.chunk;
    concurrent = true;
  }

  void read(const Region& region, void* data) override {
    const Shape& per_file = layout_.shard.rank() > 0 ? layout_.shard : layout_.chunk;
    Shape place = region.start;
    for (int axis = 0; axis < place.rank(); ++axis) place[axis] /= per_file[axis];
    const std::string key = layout_.key_prefix + join(place, layout_.key_separator);
    about("the chunk " + key, [&] {
      std::optional<Bytes> chunk = read_stored(key, region.start);
      if (!chunk) return fill(region, static_cast<Byte*>(data));
      for (auto codec = layout_.codecs.rbegin(); codec != layout_.codecs.rend(); ++codec) {
        chunk = decode(*codec, std::move(*chunk), with_slack(chunk_bytes_));
      }
      if (chunk->size() != chunk_bytes_) {
        fail("it is cut off, or corrupt: it holds ", chunk->size(), " bytes, not ", chunk_bytes_);
      }
      place_chunk(*chunk, region.size, static_cast<Byte*>(data));
    });
  }

 private:
  std::size_t index_bytes() const {
    return 16 * (layout_.shard.volume() / layout_.chunk.volume()) +
           (layout_.index_has_checksum ? 4 : 0);
  }

  /// An offset and a length for each chunk. Those of the shards in use are kept.
  std::shared_ptr<const Bytes> index_of(const std::string& key, const plugin::File& file) {
    const std::lock_guard lock(mutex_);
    if (const auto found = indices_.find(key); found != indices_.end()) return found->second;
    formats::require_bytes(file.size(), 0, index_bytes());
    Bytes index(index_bytes());
    file.read(layout_.index_first ? 0 : file.size() - index.size(), index.data(), index.size());
    if (layout_.index_has_checksum) index = decode(Codec::crc32c, std::move(index), 0);
    if (indices_.size() * (index.size() + 256) > request_.memory / 16) indices_.clear();
    return indices_[key] = std::make_shared<const Bytes>(std::move(index));
  }

  /// Nothing for a chunk that was never written.
  std::optional<Bytes> read_stored(const std::string& key, const Shape& start) {
    const Path path = folder_ / key;
    std::error_code ignored;
    if (status(path, ignored).type() == std::filesystem::file_type::not_found) {
      if (is_symlink(path, ignored) || !is_node(folder_)) fail("its file is not there");
      return {};
    }
    const plugin::File file(request_.host, path.u8string(), plugin::File::Mode::read);
    std::uint64_t offset = 0;
    std::uint64_t bytes = file.size();
    if (layout_.shard.rank() > 0) {
      Index number = 0;
      for (int axis = 0; axis < start.rank(); ++axis) {
        const Index shard = layout_.shard[axis];
        number = number * (shard / layout_.chunk[axis]) + start[axis] % shard / layout_.chunk[axis];
      }
      const std::shared_ptr<const Bytes> index = index_of(key, file);
      offset = formats::load_unsigned(&(*index)[16 * number], 8, false);
      bytes = formats::load_unsigned(&(*index)[16 * number + 8], 8, false);
      if (offset == UINT64_MAX && bytes == UINT64_MAX) return {};
      formats::require_bytes(file.size(), offset, bytes);
    }
    if (bytes > with_slack(with_slack(chunk_bytes_)))
      fail("it is corrupt: it has ", bytes, " bytes");
    Bytes stored(bytes);
    file.read(offset, stored.data(), stored.size());
    return stored;
  }

  void fill(const Region& region, Byte* target) const {
    visit_dtype(spec.dtype, [&](auto value) {
      std::memcpy(&value, fill_.data(), sizeof value);
      std::fill_n(reinterpret_cast<decltype(value)*>(target), region.volume(), value);
    });
  }

  /// Chunks at the array's edges are stored whole, and `size` is their part inside it.
  void place_chunk(Bytes& chunk, const Shape& size, Byte* target) const {
    const int element = traits(layout_.stored).bytes;
    if (layout_.swapped) formats::swap_bytes(chunk.data(), chunk.size(), element);
    if (layout_.boolean) formats::tidy_booleans(chunk.data(), layout_.chunk.volume());
    Shape strides = size;
    Index stride = element;
    for (auto axis = layout_.order.rbegin(); axis != layout_.order.rend(); ++axis) {
      strides[int(*axis)] = stride;
      stride *= layout_.chunk[int(*axis)];
    }
    const int last = size.rank() - 1;
    const Index width = size[last];
    for_each_position(Region::whole(size), last, [&](const Shape& position) {
      const Byte* row = chunk.data();
      for (int axis = 0; axis < last; ++axis) row += position[axis] * strides[axis];
      if (strides[last] == element && !layout_.half) {
        std::memcpy(target, row, width * element);
      } else {
        for (Index x = 0; x < width; ++x) put(row + x * strides[last], target + x * fill_.size());
      }
      target += width * fill_.size();
    });
  }

  void put(const Byte* stored, Byte* target) const {
    const float real =
        layout_.half ? formats::widen_float(
                           formats::load_unsigned(stored, 2, formats::machine_is_big_endian()), 16)
                     : 0;
    std::memcpy(target, layout_.half ? static_cast<const void*>(&real) : stored, fill_.size());
  }

  plugin::FileRequest request_;
  Path folder_;
  ArrayLayout layout_;
  std::size_t chunk_bytes_;
  Bytes fill_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Bytes>> indices_;
};

}  // namespace

std::unique_ptr<plugin::Reader> open_array(const plugin::FileRequest& request, const Path& folder,
                                           ArrayLayout layout) {
  return std::make_unique<ChunkReader>(request, folder, std::move(layout));
}

}  // namespace plenor::zarr
