// What a map works with: a tile, its blocks, scratch buffers and kernels.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "plenor/abi/spec.hpp"

namespace plenor::plugin {

using Device = plenor_device;

inline bool is_host(const Device& device) { return device.kind == PLENOR_HOST; }
/// Whether to run the GPU variant of a kernel. Users and tests may ask for it on any device.
inline bool wants_gpu_kernels(const Device& device) { return device.variant == PLENOR_GPU; }
inline bool has_extension(const Device& device, std::string_view name) {
  return concat(' ', device.extensions, ' ').find(concat(' ', name, ' ')) != std::string::npos;
}

/// One region of an array, dense and row-major. Its address is aligned to its element only, and
/// nothing beyond its end may be touched. A block of bits is widened to start on a whole byte.
struct Block {
  plenor_buffer* buffer = nullptr;
  DType dtype = DType::uint8;
  Region region;  ///< in the array's own coordinates

  /// In map_host only. An input's elements must not be changed.
  template <class T>
  T* data() const {
    return static_cast<T*>(buffer->data);
  }
  std::size_t bytes() const { return byte_size(dtype, region.size); }
};

/// Scratch memory on the tile's accelerator. It must not outlive the map that made it. It may be
/// destroyed while kernels that use it are queued, and a GPU's comes from a pool at little cost.
class Buffer {
 public:
  Buffer() = default;
  Buffer(plenor_tile* tile, std::size_t bytes) : tile_(tile) {
    abi::call(tile->host->allocate, tile, bytes, &buffer_);
  }
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(tile_, other.tile_);
    std::swap(buffer_, other.buffer_);
    return *this;
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (buffer_ != nullptr) tile_->host->free(tile_, buffer_);
  }

  plenor_buffer* get() const { return buffer_; }
  /// In map_host only.
  template <class T>
  T* data() const {
    return static_cast<T*>(buffer_->data);
  }

 private:
  plenor_tile* tile_ = nullptr;
  plenor_buffer* buffer_ = nullptr;
};

/// A Block or a Buffer, where either will do.
struct BufferRef {
  BufferRef(const Block& block) : buffer(block.buffer) {}
  BufferRef(const Buffer& owner) : buffer(owner.get()) {}
  plenor_buffer* buffer;
};

/// A kernel argument: that many bytes of local memory.
struct Local {
  std::size_t bytes;
};

/// A count of work-items along up to three dimensions.
struct Items {
  Items(Index x, Index y = 1, Index z = 1) : counts{x, y, z} {}
  std::array<Index, 3> counts;
};

/// Macros for a kernel build: `Defines()("T", "uchar")("RADIUS", 2)`. Values hold no spaces.
/// Each distinct set costs a build, so pass sizes as kernel arguments.
class Defines {
 public:
  template <class T>
  Defines& operator()(std::string_view name, const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      options_ += concat(" -D", name, '=', value ? 1 : 0);
    } else if constexpr (std::is_same_v<T, DType>) {
      options_ += concat(" -D", name, '=', traits(value).opencl);
    } else {
      options_ += concat(" -D", name, '=', value);
    }
    return *this;
  }
  const std::string& options() const { return options_; }

 private:
  std::string options_;
};

/// Kernels built for one tile's device.
class Program {
 public:
  Program(plenor_tile* tile, const char* source, const Defines& defines) : tile_(tile) {
    abi::call(tile->host->build, tile, source, defines.options().c_str(), &program_);
  }

  /// The most work-items that a group of this kernel may have.
  Index group_limit(const char* kernel) const {
    std::uint64_t limit = 0;
    abi::call(tile_->host->group_limit, tile_, program_, kernel, &limit);
    return static_cast<Index>(limit);
  }

  /// Queues a kernel. `items` is rounded up to whole groups, so the kernel checks its bounds. An
  /// argument is a Block, a Buffer (an empty one is a null pointer), a Local, or a scalar or plain
  /// struct of exactly the kernel's type (an Index is a `long`). Keep a launch under half a second.
  template <class... Arguments>
  void launch(const char* kernel, Items items, Items group, const Arguments&... arguments) const {
    const std::array<plenor_kernel_argument, sizeof...(Arguments)> list{argument(arguments)...};
    launch_list(kernel, items, group, list);
  }
  /// The same with a vector or an array of plenor_kernel_argument, made at run time.
  template <class List>
  void launch_list(const char* kernel, Items items, Items group, const List& list) const {
    plenor_launch launch{sizeof(launch), program_, kernel, {}, {}, list.data(), list.size()};
    std::copy(items.counts.begin(), items.counts.end(), launch.items);
    std::copy(group.counts.begin(), group.counts.end(), launch.group);
    abi::call(tile_->host->launch, tile_, &launch);
  }

 private:
  template <class T>
  static plenor_kernel_argument argument(const T& value) {
    if constexpr (std::is_convertible_v<const T&, BufferRef>) {
      return {PLENOR_BUFFER_ARGUMENT, 0, BufferRef(value).buffer};
    } else if constexpr (std::is_same_v<T, Local>) {
      return {PLENOR_LOCAL_ARGUMENT, value.bytes, nullptr};
    } else {
      static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
                        !std::is_same_v<T, bool> && !std::is_same_v<T, double>,
                    "a kernel takes buffers, and scalars that every device has");
      return {PLENOR_SCALAR_ARGUMENT, sizeof(T), &value};
    }
  }

  plenor_tile* tile_;
  void* program_ = nullptr;
};

class Pass;

struct ScratchSize {
  std::string name;
  std::size_t bytes;
};

/// One piece of a pass, on one accelerator and one thread. Every call may throw Error; let it pass.
class Tile {
 public:
  Tile(plenor_tile* tile, const Pass& pass) : tile_(tile), pass_(&pass) {}

  const Device& device() const { return *tile_->device; }
  /// Its part of the pass's domain.
  Region region() const { return abi::copy(tile_->region); }
  Block input(std::size_t number = 0) const { return block(tile_->inputs[number]); }
  Block output(std::size_t number = 0) const { return block(tile_->outputs[number]); }

  /// In a pass with a chunk axis: `while (tile.next_chunk()) { ... tile.input() ... }`.
  /// It ends the life of the last chunk's inputs. A GPU works on those while the next are read.
  bool next_chunk() {
    named_.clear();
    std::int32_t found = 0;
    abi::call(tile_->host->next_chunk, tile_, &found);
    return found != 0;
  }
  /// The part of region() that the inputs now serve.
  Region chunk() const { return abi::copy(tile_->chunk); }

  /// Adds rows to an appended table.
  void append(std::size_t output, const Attributes& rows) {
    abi::call(tile_->host->append, tile_, output, abi::AttributesView(rows).get());
  }

  /// Reports how much of the tile is done, keeps the map at most a moment ahead of its kernels, and
  /// throws if the job is cancelled. A long map calls it several times a second.
  void report(double fraction) { abi::call(tile_->host->report_tile, tile_, fraction); }

  /// A new buffer of the size that the footprint declares under this name, aligned to 128 bytes and
  /// not cleared. In a pass with a chunk axis, that is its size for the current chunk.
  inline Buffer scratch(std::string_view name);
  /// The same for a size that only the map knows. Leave room with Footprint::allocates.
  template <class T>
  Buffer allocate(Index count) {
    return {tile_, static_cast<std::size_t>(count) * sizeof(T)};
  }
  void clear(BufferRef target) { abi::call(tile_->host->clear, tile_, target.buffer); }

  template <class T>
  void upload(BufferRef target, const T* elements, Index count, Index first = 0) {
    abi::call(tile_->host->upload, tile_, target.buffer,
              static_cast<std::size_t>(first) * sizeof(T), elements,
              static_cast<std::size_t>(count) * sizeof(T));
  }
  template <class T>
  Buffer upload(const std::vector<T>& elements) {
    Buffer buffer = allocate<T>(static_cast<Index>(elements.size()));
    upload(buffer, elements.data(), static_cast<Index>(elements.size()));
    return buffer;
  }
  /// Waits for the tile's kernels.
  template <class T>
  std::vector<T> download(BufferRef source, Index count, Index first = 0) {
    std::vector<T> elements(static_cast<std::size_t>(count));
    abi::call(tile_->host->download, tile_, source.buffer,
              static_cast<std::size_t>(first) * sizeof(T), elements.data(),
              elements.size() * sizeof(T));
    return elements;
  }

  /// In map_device. Builds once per device, source and defines; later calls are look-ups.
  Program build(const char* source, const Defines& defines = {}) {
    return {tile_, source, defines};
  }
  /// `usual`, or that of `choices` which `plenor tune` found faster: see kernel_size.hpp.
  Index tuned(const char* name, Index usual, const std::vector<Index>& choices) {
    abi::call(tile_->host->tuned, tile_, name, choices.data(), choices.size(), &usual);
    return usual;
  }

 private:
  static Block block(const plenor_block& lent) {
    return {lent.buffer, static_cast<DType>(lent.dtype), abi::copy(lent.region)};
  }

  plenor_tile* tile_;
  const Pass* pass_;
  std::vector<ScratchSize> named_;
};

}  // namespace plenor::plugin
