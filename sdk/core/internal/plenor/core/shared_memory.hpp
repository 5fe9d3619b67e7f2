// Memory that processes share by name. Failures throw Error with the system's reason.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace plenor {

/// A process shows that it is alive by claiming a role, a small number. The system frees a claim
/// when its holder dies, however it dies.
class SharedMemory {
 public:
  /// Makes it, full of zeros and for this user alone, and claims `role`. It replaces one of that
  /// name unless the role is claimed there. The name goes when this object does. Throws Error with
  /// Status::out_of_memory if there is no room.
  static std::unique_ptr<SharedMemory> create(const std::string& name, std::size_t bytes, int role);
  /// Null if there is none of that name, or it is still empty.
  static std::unique_ptr<SharedMemory> open(const std::string& name);

  virtual ~SharedMemory() = default;

  virtual std::byte* data() const = 0;
  virtual std::size_t size() const = 0;
  /// For as long as this object lives. False if another holds the role.
  virtual bool claim(int role) = 0;
  /// Whether another holds the role, in any process.
  virtual bool is_claimed(int role) const = 0;
};

}  // namespace plenor
