// Aligned memory that counts against a budget.
#pragma once

#include <cstddef>
#include <memory>

namespace plenor {

/// Hands out memory aligned to 128 bytes, and refuses to go over its limit. It keeps freed blocks
/// for reuse, inside the same limit, because fresh pages cost as much as filling them.
/// Thread-safe. Copies share one budget, and a block may outlive them all.
class MemoryBudget {
 public:
  static constexpr std::size_t alignment = 128;

  explicit MemoryBudget(std::size_t limit);

  std::size_t limit() const;
  std::size_t available() const;
  /// The most that was ever counted at once.
  std::size_t peak() const;

  /// Not cleared. Throws Error with Status::out_of_memory beyond the limit.
  std::shared_ptr<std::byte> allocate(std::size_t bytes) const;
  /// The same for memory that is no working memory, such as a result that the caller keeps.
  std::shared_ptr<std::byte> allocate_uncounted(std::size_t bytes) const;
  /// Counts memory that lives elsewhere, such as on a device, while the pointer is held.
  std::shared_ptr<void> reserve(std::size_t bytes) const;

 private:
  class Pool;
  std::shared_ptr<Pool> pool_;
};

}  // namespace plenor
