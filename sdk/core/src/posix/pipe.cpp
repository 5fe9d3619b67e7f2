#include "plenor/core/pipe.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "plenor/abi/error.hpp"

namespace plenor {
namespace {

[[noreturn]] void fail_for_errno() { fail(std::generic_category().message(errno)); }

bool may_try_again() { return errno == EINTR || errno == EAGAIN; }

/// Whether it became ready within `seconds`.
bool await(int descriptor, short event, double seconds) {
  pollfd watched{descriptor, event, 0};
  const int ready = poll(&watched, 1, static_cast<int>(seconds * 1000));
  if (ready < 0 && !may_try_again()) fail_for_errno();
  return ready > 0;
}

class PosixPipe : public InputPipe {
 public:
  explicit PosixPipe(int descriptor) : descriptor_(descriptor) {
#ifdef F_SETPIPE_SZ
    // The usual 64 KiB hold four frames of a sensor. This is the most that any user may ask for.
    fcntl(descriptor, F_SETPIPE_SZ, 1 << 20);
#endif
  }
  PosixPipe(const PosixPipe&) = delete;
  PosixPipe& operator=(const PosixPipe&) = delete;
  ~PosixPipe() override { close(descriptor_); }

  std::optional<std::size_t> read(void* data, std::size_t bytes, double seconds) override {
    if (!await(descriptor_, POLLIN, seconds)) return 0;
    const ssize_t got = ::read(descriptor_, data, bytes);
    if (got == 0) return std::nullopt;
    if (got < 0 && !may_try_again()) fail_for_errno();
    return static_cast<std::size_t>(std::max<ssize_t>(got, 0));
  }

 private:
  int descriptor_;
};

}  // namespace

std::unique_ptr<InputPipe> InputPipe::open(const std::string& path) {
  const bool standard = path == "-";
  if (standard && isatty(STDIN_FILENO) != 0) {
    refuse("the standard input is a terminal; pipe frames into it");
  }
  const int descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) fail_for_errno();
  return std::make_unique<PosixPipe>(descriptor);
}

bool write_standard_output(const void* data, std::size_t bytes) {
  if (isatty(STDOUT_FILENO) != 0) refuse("the standard output is a terminal; pipe it to a reader");
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t put = write(STDOUT_FILENO, static_cast<const char*>(data) + done, bytes - done);
    if (put < 0 && errno == EPIPE) return false;
    if (put < 0 && !may_try_again()) fail_for_errno();
    if (put < 0) await(STDOUT_FILENO, POLLOUT, 1);
    done += static_cast<std::size_t>(std::max<ssize_t>(put, 0));
  }
  return true;
}

}  // namespace plenor
