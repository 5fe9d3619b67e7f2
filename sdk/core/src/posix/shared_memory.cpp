#include "plenor/core/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "plenor/abi/error.hpp"

namespace plenor {
namespace {

// Linux has locks that belong to one opening and not to the process, so that both sides may live in
// one program. They conflict with plain fcntl locks, which a camera's program may use.
#ifdef F_OFD_SETLK
constexpr int set_lock = F_OFD_SETLK;
constexpr int get_lock = F_OFD_GETLK;
#else
constexpr int set_lock = F_SETLK;
constexpr int get_lock = F_GETLK;
#endif

[[noreturn]] void fail_for(int reason) { fail(std::generic_category().message(reason)); }

class PosixMemory : public SharedMemory {
 public:
  /// Null if there is none.
  static std::unique_ptr<PosixMemory> open(const std::string& name, int flags) {
    const int descriptor = shm_open(('/' + name).c_str(), O_RDWR | flags, 0600);
    if (descriptor < 0 && (errno != ENOENT || (flags & O_CREAT) != 0)) fail_for(errno);
    return descriptor < 0 ? nullptr : std::make_unique<PosixMemory>(descriptor);
  }

  explicit PosixMemory(int descriptor) : descriptor_(descriptor) {}
  PosixMemory(const PosixMemory&) = delete;
  PosixMemory& operator=(const PosixMemory&) = delete;
  ~PosixMemory() override {
    if (!owned_name_.empty()) shm_unlink(('/' + owned_name_).c_str());
    if (data_ != nullptr) munmap(data_, size_);
    close(descriptor_);
  }

  /// Takes the pages now: touching one that the system then lacked would kill the process.
  void allocate(const std::string& name, std::size_t bytes) {
    owned_name_ = name;
    int reason = EINTR;
    while (reason == EINTR) reason = posix_fallocate(descriptor_, 0, static_cast<off_t>(bytes));
    if (reason == ENOSPC || reason == ENOMEM) {
      throw Error(Status::out_of_memory,
                  concat("there is no room for ", bytes_text(bytes), " in /dev/shm"));
    }
    if (reason != 0) fail_for(reason);
  }

  /// False if it is empty.
  bool map() {
    struct stat status {};
    if (fstat(descriptor_, &status) != 0) fail_for(errno);
    if (status.st_size == 0) return false;
    size_ = static_cast<std::size_t>(status.st_size);
    void* start = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
    if (start == MAP_FAILED) fail_for(errno);  // NOLINT(performance-no-int-to-ptr): the system's
    data_ = static_cast<std::byte*>(start);
    return true;
  }

  std::byte* data() const override { return data_; }
  std::size_t size() const override { return size_; }

  bool claim(int role) override {
    struct flock lock = lock_of(role);
    if (fcntl(descriptor_, set_lock, &lock) == 0) return true;
    if (errno != EAGAIN && errno != EACCES) fail_for(errno);
    return false;
  }

  bool is_claimed(int role) const override {
    struct flock lock = lock_of(role);
    if (fcntl(descriptor_, get_lock, &lock) != 0) fail_for(errno);
    return lock.l_type != F_UNLCK;
  }

 private:
  static struct flock lock_of(int role) {
    struct flock lock {};
    lock.l_type = F_WRLCK;
    lock.l_whence = SEEK_SET;
    lock.l_start = role;
    lock.l_len = 1;
    return lock;
  }

  int descriptor_;
  std::string owned_name_;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace

std::unique_ptr<SharedMemory> SharedMemory::create(const std::string& name, std::size_t bytes,
                                                   int role) {
  if (const auto earlier = PosixMemory::open(name, 0)) {
    if (!earlier->claim(role)) fail("another process is filling it");
    shm_unlink(('/' + name).c_str());
  }
  std::unique_ptr<PosixMemory> memory = PosixMemory::open(name, O_CREAT | O_EXCL);
  if (!memory->claim(role)) fail("another process is filling it");
  memory->allocate(name, bytes);
  memory->map();
  return memory;
}

std::unique_ptr<SharedMemory> SharedMemory::open(const std::string& name) {
  std::unique_ptr<PosixMemory> memory = PosixMemory::open(name, 0);
  if (!memory || !memory->map()) return nullptr;
  return memory;
}

}  // namespace plenor
