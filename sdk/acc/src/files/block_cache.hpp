// Decoded blocks of files, so that halos and neighbouring tiles do not decode them again.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "plenor/core/memory.hpp"
#include "plenor/math/region.hpp"

namespace plenor {

/// Drops the block that was used longest ago. Thread-safe.
class BlockCache {
 public:
  using Key = std::pair<const void*, Index>;  ///< a reader, and its block's number

  explicit BlockCache(std::size_t limit) : limit_(limit), memory_(limit) {}

  /// What the open readers have claimed, within the limit.
  std::size_t capacity() const;
  /// A reader says how many bytes it would like held. Its largest claim counts.
  void claim(const void* reader, std::size_t bytes);
  void forget(const void* reader);

  bool holds(const Key& key) const;
  /// Calls `decode(data)` unless the block is held, or another thread is decoding it.
  std::shared_ptr<const std::byte> get(const Key& key, std::size_t bytes,
                                       const std::function<void(void*)>& decode);
  /// Like get, but null where get would wait for another thread.
  std::shared_ptr<const std::byte> try_get(const Key& key, std::size_t bytes,
                                           const std::function<void(void*)>& decode);

 private:
  struct Block {
    Key key;
    std::size_t bytes = 0;
    std::mutex decoding;
    std::shared_ptr<std::byte> data;
  };
  using Blocks = std::list<std::shared_ptr<Block>>;

  std::shared_ptr<Block> find_or_add(const Key& key, std::size_t bytes);
  std::shared_ptr<const std::byte> decoded(Block& block,
                                           const std::function<void(void*)>& decode) const;
  void drop(Blocks::iterator block);
  void update_capacity();

  const std::size_t limit_;
  const MemoryBudget memory_;
  mutable std::mutex mutex_;
  std::map<const void*, std::size_t> claims_;
  std::size_t claimed_ = 0;
  std::size_t largest_claim_ = 0;
  std::size_t capacity_ = 0;
  Blocks by_age_;
  std::map<Key, Blocks::iterator> by_key_;
  std::size_t held_ = 0;
};

}  // namespace plenor
