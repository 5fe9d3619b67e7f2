#include "files/reader_storage.hpp"

#include <atomic>

#include "plenor/math/strided.hpp"
#include "values/storages.hpp"

namespace plenor {
namespace {

class ReaderStorage : public Storage {
 public:
  ReaderStorage(std::shared_ptr<plenor_reader> reader, const Spec& spec, std::string name,
                FileState opened, std::shared_ptr<BlockCache> cache)
      : reader_(std::move(reader)),
        dtype_(spec.dtype),
        whole_(Region::whole(spec.shape)),
        axes_(spec.axes),
        block_(abi::copy(reader_->block)),
        name_(std::move(name)),
        opened_(std::move(opened)),
        cache_(std::move(cache)) {
    if (reader_->read == nullptr) fail("its format gave no way to read it");
    if (block_.rank() == 0) return;
    if (block_.rank() != whole_.rank()) fail("its format gave a block of the wrong rank");
    for (int axis = 0; axis < block_.rank(); ++axis) {
      block_[axis] = std::clamp<Index>(block_[axis], 1, std::max<Index>(whole_.size[axis], 1));
      counts_.push_back(divide_up(whole_.size[axis], block_[axis]));
    }
    // Tiles are bands. Those in flight, with their halos, lie in a few rows of blocks.
    constexpr std::size_t least_claim = std::size_t{32} << 20U;
    cache_->claim(this, std::min(spec.bytes(), std::max(4 * band_bytes(), least_claim)));
  }
  ReaderStorage(const ReaderStorage&) = delete;
  ReaderStorage& operator=(const ReaderStorage&) = delete;
  ~ReaderStorage() override { cache_->forget(this); }

  void read(const Region& region, void* data) const override {
    std::unique_lock lock(mutex_, std::defer_lock);
    if (reader_->concurrent == 0) lock.lock();
    about(name_, [&] {
      if (block_.rank() == 0) return decode(region, data);
      const TileGrid blocks(region.aligned(block_).clipped(whole_.size), block_);
      if (!makes_room_for_planes(region)) return read_spilled(blocks, region, data);
      // Neighbouring tiles need the same blocks. A thread passes over one that another is decoding,
      // so that they share the work and do not queue behind each other.
      std::vector<Index> passed;
      for (Index i = 0; i < blocks.count(); ++i) {
        const Index number = number_of(blocks[i]);
        if (lock.owns_lock()) catch_up_to(number);
        if (const auto block = cached(number, &BlockCache::try_get)) {
          copy_shared(dtype_, block.get(), blocks[i], data, region);
        } else {
          passed.push_back(i);
        }
      }
      for (const Index i : passed) {
        copy_shared(dtype_, cached(number_of(blocks[i])).get(), blocks[i], data, region);
      }
    });
  }

 private:
  /// Work across planes reads each plane for many tiles. So the cache is asked to hold all the
  /// planes that such a tile touches, whole. False if it cannot.
  bool makes_room_for_planes(const Region& region) const {
    const Region touched = region.aligned(block_).clipped(whole_.size);
    const auto rows = static_cast<int>(std::min(axes_.find('Y'), axes_.size() - 1));
    int axis = 0;
    while (axis < rows && (region.size[axis] <= block_[axis] || axes_[axis] == 'C')) ++axis;
    if (axis == rows) return true;
    Shape planes = touched.size;
    bool in_part = false;
    for (int later = axis + 1; later < planes.rank(); ++later) {
      if (axes_[later] != 'C' || later > rows) planes[later] = whole_.size[later];
      in_part = in_part || (later == rows && region.size[later] < whole_.size[later]);
    }
    const Index last_end = last_end_.exchange(region.end(axis));
    const bool overlaps = region.start[axis] < last_end && last_end < region.end(axis);
    if (!in_part && !overlaps) return !spilling_;
    const std::size_t bytes = byte_size(dtype_, planes);
    const std::size_t all = byte_size(dtype_, whole_.size);
    // Another thread may be a tile ahead.
    cache_->claim(this, std::min(2 * bytes, all));
    if (cache_->capacity() < std::min(bytes + bytes / 4, all)) spilling_ = true;
    return !spilling_;
  }

  /// Decodes each block once, into a temporary file.
  void read_spilled(const TileGrid& blocks, const Region& region, void* data) const {
    const std::lock_guard lock(spill_mutex_);
    if (!spill_) spill_ = spilled_storage(Spec::array(dtype_, whole_.size));
    spilled_.resize(static_cast<std::size_t>(counts_.volume()));
    for (Index i = 0; i < blocks.count(); ++i) {
      const Index number = number_of(blocks[i]);
      if (spilled_[number]) continue;
      spill_->write(blocks[i], cached(number).get());
      spilled_[number] = true;
    }
    spill_->read(region, data);
  }

  /// One row of blocks: thick along the first axis where a block is, and whole beyond.
  std::size_t band_bytes() const {
    Shape band = whole_.size;
    for (int axis = 0; axis < band.rank(); ++axis) {
      band[axis] = block_[axis];
      if (band[axis] > 1) break;
    }
    return byte_size(dtype_, band);
  }

  Index number_of(Region block) const {
    for (int axis = 0; axis < block.rank(); ++axis) block.start[axis] /= block_[axis];
    return offset_of(block.start, counts_.strides());
  }

  void decode(const Region& region, void* data) const {
    const plenor_region lent = abi::lend(region);
    abi::call(reader_->read, reader_->self, &lent, data);
    opened_.require_unchanged();
  }

  std::shared_ptr<const std::byte> cached(Index number,
                                          decltype(&BlockCache::get) get = &BlockCache::get) const {
    const Region block = TileGrid(whole_, block_)[number];
    return ((*cache_).*get)({this, number}, byte_size(dtype_, block.size), [&](void* data) {
      decode(block, data);
      if (reader_->concurrent == 0) next_block_ = number + 1;
    });
  }

  /// Threads overtake each other, and a reader of one stream would have to start again for the
  /// slower one. So the strips in a short gap are decoded on the way.
  void catch_up_to(Index number) const {
    const bool strips = band_bytes() == byte_size(dtype_, block_);
    if (!strips || number <= next_block_ || cache_->holds({this, number}) ||
        static_cast<std::size_t>(number - next_block_) * band_bytes() > cache_->capacity() / 2) {
      return;
    }
    for (Index skipped = next_block_; skipped < number; ++skipped) cached(skipped);
  }

  std::shared_ptr<plenor_reader> reader_;
  DType dtype_;
  Region whole_;
  std::string axes_;
  Shape block_;
  Shape counts_;
  std::string name_;
  FileState opened_;
  std::shared_ptr<BlockCache> cache_;
  mutable std::mutex mutex_;
  mutable Index next_block_ = 0;
  mutable std::atomic<Index> last_end_ = 0;
  mutable std::atomic<bool> spilling_ = false;
  mutable std::mutex spill_mutex_;
  mutable std::shared_ptr<Storage> spill_;
  mutable std::vector<bool> spilled_;
};

}  // namespace

std::shared_ptr<Storage> reader_storage(std::shared_ptr<plenor_reader> reader, const Spec& spec,
                                        std::string name, FileState opened,
                                        std::shared_ptr<BlockCache> cache) {
  return std::make_shared<ReaderStorage>(std::move(reader), spec, std::move(name),
                                         std::move(opened), std::move(cache));
}

}  // namespace plenor
