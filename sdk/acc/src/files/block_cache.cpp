#include "files/block_cache.hpp"

namespace plenor {

std::size_t BlockCache::capacity() const {
  const std::lock_guard lock(mutex_);
  return capacity_;
}

void BlockCache::update_capacity() {
  // Of many open files, only a few are read at once.
  constexpr std::size_t enough = std::size_t{128} << 20U;
  capacity_ = std::min({claimed_, std::max(enough, 3 * largest_claim_), limit_});
}

void BlockCache::claim(const void* reader, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  std::size_t& claim = claims_[reader];
  if (bytes <= claim) return;
  claimed_ += bytes - claim;
  claim = bytes;
  largest_claim_ = std::max(largest_claim_, bytes);
  update_capacity();
}

void BlockCache::forget(const void* reader) {
  const std::lock_guard lock(mutex_);
  claimed_ -= claims_[reader];
  claims_.erase(reader);
  if (claims_.empty()) largest_claim_ = 0;
  update_capacity();
  auto next = by_key_.lower_bound({reader, 0});
  while (next != by_key_.end() && next->first.first == reader) drop((next++)->second);
}

bool BlockCache::holds(const Key& key) const {
  const std::lock_guard lock(mutex_);
  return by_key_.count(key) > 0;
}

void BlockCache::drop(Blocks::iterator block) {
  held_ -= (*block)->bytes;
  by_key_.erase((*block)->key);
  by_age_.erase(block);
}

std::shared_ptr<BlockCache::Block> BlockCache::find_or_add(const Key& key, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    by_age_.splice(by_age_.end(), by_age_, found->second);
    return by_age_.back();
  }
  while (!by_age_.empty() && held_ + bytes > capacity_) drop(by_age_.begin());
  auto block = std::make_shared<Block>();
  block->key = key;
  held_ += block->bytes = bytes;
  by_key_[key] = by_age_.insert(by_age_.end(), block);
  return block;
}

std::shared_ptr<const std::byte> BlockCache::get(const Key& key, std::size_t bytes,
                                                 const std::function<void(void*)>& decode) {
  const std::shared_ptr<Block> block = find_or_add(key, bytes);
  const std::lock_guard lock(block->decoding);
  return decoded(*block, decode);
}

std::shared_ptr<const std::byte> BlockCache::try_get(const Key& key, std::size_t bytes,
                                                     const std::function<void(void*)>& decode) {
  const std::shared_ptr<Block> block = find_or_add(key, bytes);
  const std::unique_lock lock(block->decoding, std::try_to_lock);
  return lock.owns_lock() ? decoded(*block, decode) : nullptr;
}

std::shared_ptr<const std::byte> BlockCache::decoded(
    Block& block, const std::function<void(void*)>& decode) const {
  if (!block.data) {
    std::shared_ptr<std::byte> data = memory_.allocate_uncounted(block.bytes);
    decode(data.get());
    block.data = std::move(data);
  }
  return block.data;
}

}  // namespace plenor
