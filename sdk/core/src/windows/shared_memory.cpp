// The memory is a mapped temporary file. A named section could not be replaced while a reader still
// holds the old one, and has no locks that end with their holder.
#include "plenor/core/shared_memory.hpp"

#include <random>
#include <set>

#include "file_handles.hpp"
#include "plenor/abi/error.hpp"

namespace plenor {
namespace {

using namespace win32;

std::string path_of(const std::string& name) {
  return concat(temporary_folder(), "plenor-memory-", name);
}

/// Frees the name at once, though others may still have the file open.
void remove_name(const std::string& path) {
  const std::string aside = concat(path, '.', std::random_device()());
  if (MoveFileW(system_path(path).c_str(), system_path(aside).c_str())) {
    try_to_open(aside, DELETE, OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE);
  }
}

class MappedMemory : public SharedMemory {
 public:
  /// Null if there is none.
  static std::unique_ptr<MappedMemory> open(const std::string& path) {
    Handle file = try_to_open(path, read_and_write, OPEN_EXISTING);
    if (!file && GetLastError() != ERROR_FILE_NOT_FOUND) fail_with_reason();
    return file ? std::make_unique<MappedMemory>(std::move(file)) : nullptr;
  }

  explicit MappedMemory(Handle file) : file_(std::move(file)) {}
  ~MappedMemory() override {
    data_.reset();
    if (!owned_path_.empty()) remove_name(owned_path_);
  }

  void allocate(const std::string& path, std::size_t bytes) {
    owned_path_ = path;
    try {
      set_size(file_.get(), bytes);
    } catch (const Error& error) {
      throw Error(Status::out_of_memory, concat("there is no room for ", bytes_text(bytes), " in ",
                                                temporary_folder(), ": ", error.what()));
    }
  }

  /// False if it is empty.
  bool map() {
    size_ = size_of(file_.get());
    if (size_ > 0) data_ = map_view(file_.get(), size_, /*writable=*/true);
    return size_ > 0;
  }

  std::byte* data() const override { return data_.get(); }
  std::size_t size() const override { return size_; }

  bool claim(int role) override {
    // Another's is_claimed holds the lock for a moment.
    for (int tries = 0; tries < 5 && roles_.count(role) == 0; ++tries) {
      if (tries > 0) Sleep(2);
      if (lock(file_.get(), role, /*alone=*/true)) roles_.insert(role);
    }
    return roles_.count(role) != 0;
  }

  bool is_claimed(int role) const override {
    if (roles_.count(role) != 0) return false;
    if (!lock(file_.get(), role, /*alone=*/false)) return true;
    unlock(file_.get(), role);
    return false;
  }

 private:
  Handle file_;
  std::string owned_path_;
  std::set<int> roles_;
  std::shared_ptr<std::byte> data_;
  std::size_t size_ = 0;
};

}  // namespace

std::unique_ptr<SharedMemory> SharedMemory::create(const std::string& name, std::size_t bytes,
                                                   int role) {
  const std::string path = path_of(name);
  if (const auto earlier = MappedMemory::open(path)) {
    if (!earlier->claim(role)) fail("another process is filling it");
    remove_name(path);
  }
  auto memory = std::make_unique<MappedMemory>(
      open_handle(path, read_and_write, CREATE_NEW, FILE_ATTRIBUTE_TEMPORARY));
  if (!memory->claim(role)) fail("another process is filling it");
  memory->allocate(path, bytes);
  memory->map();
  return memory;
}

std::unique_ptr<SharedMemory> SharedMemory::open(const std::string& name) {
  std::unique_ptr<MappedMemory> memory = MappedMemory::open(path_of(name));
  if (!memory || !memory->map()) return nullptr;
  return memory;
}

}  // namespace plenor
