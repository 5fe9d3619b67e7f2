#include "plenor/core/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include "plenor/abi/error.hpp"
#include "plenor/abi/timeout.hpp"

namespace plenor {
namespace {

class Pipe {
 public:
  Pipe() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0) fail(std::generic_category().message(errno));
    // In a host that has closed its own streams, an end would be mistaken for one of the child's.
    for (int& end : ends_) {
      if (end > STDERR_FILENO) continue;
      const int low = end;
      end = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
      close(low);
    }
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close(ends_[0]);
    close_writing();
  }

  int reading() const { return ends_[0]; }
  int writing() const { return ends_[1]; }
  void close_writing() {
    if (ends_[1] >= 0) close(ends_[1]);
    ends_[1] = -1;
  }

 private:
  std::array<int, 2> ends_{};
};

/// The child leads a process group of its own, so that Ctrl-C is not taken for its crash.
pid_t spawn(std::vector<std::string>& command, int input, int output) {
  std::vector<char*> words(command.size() + 1);
  std::transform(command.begin(), command.end(), words.begin(),
                 [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, output, STDERR_FILENO);

  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t manner;
  posix_spawnattr_init(&manner);
  posix_spawnattr_setsigmask(&manner, &none);
  posix_spawnattr_setsigdefault(&manner, &all);
  posix_spawnattr_setflags(&manner,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int fault = posix_spawn(&child, words[0], &streams, &manner, words.data(), environ);
  posix_spawnattr_destroy(&manner);
  posix_spawn_file_actions_destroy(&streams);
  if (fault != 0) fail(command[0], ": ", std::generic_category().message(fault));
  return child;
}

class LineReader {
 public:
  LineReader(int input, const std::function<bool(std::string_view)>& on_line)
      : input_(input), on_line_(on_line) {}

  /// Waits a moment for output, and says whether any came. Sets `progress` if a line was that.
  bool listen(int milliseconds, bool& progress) {
    pollfd waiting{input_, POLLIN, 0};
    if (poll(&waiting, 1, milliseconds) <= 0) return false;
    std::array<char, 4096> bytes{};
    const ssize_t count = read(input_, bytes.data(), bytes.size());
    if (count <= 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      return false;
    }
    for (const char byte : std::string_view(bytes.data(), static_cast<std::size_t>(count))) {
      if (byte == '\n') {
        progress = end_line() || progress;
      } else if (line_.size() < longest_line) {
        line_ += byte;
      }
    }
    return true;
  }

  bool end_line() {
    const bool progress = !line_.empty() && on_line_(line_);
    line_.clear();
    return progress;
  }

 private:
  static constexpr std::size_t longest_line = std::size_t{1} << 22;

  int input_;
  const std::function<bool(std::string_view)>& on_line_;
  std::string line_;
};

bool has_ended(pid_t child, int& status) { return waitpid(child, &status, WNOHANG) != 0; }

void put_down(pid_t child) {
  kill(-child, SIGKILL);
  // One that is stuck inside a kernel module may never end.
  int status = 0;
  for (Timeout timeout(1); !has_ended(child, status) && !timeout.has_run_out();) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace

Ending follow_child(std::vector<std::string> command, double seconds,
                    const std::function<bool(std::string_view line)>& on_line) {
  const Pipe lifeline;
  Pipe output;
  const pid_t child = spawn(command, lifeline.reading(), output.writing());
  output.close_writing();

  LineReader reader(output.reading(), on_line);
  int status = 0;
  for (Timeout timeout(seconds); !has_ended(child, status);) {
    bool progress = false;
    reader.listen(20, progress);
    if (progress) timeout = Timeout(seconds);
    if (timeout.has_run_out()) {
      put_down(child);
      return {1, concat("no answer within ", seconds, " s"), true};
    }
  }
  bool progress = false;
  for (Timeout timeout(1); reader.listen(0, progress) && !timeout.has_run_out();) {
  }
  reader.end_line();
  if (WIFSIGNALED(status)) return {1, strsignal(WTERMSIG(status))};
  return {WEXITSTATUS(status), ""};
}

void end_with_parent() {
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  std::thread([] {
    char byte = 0;
    while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR) {
    }
    _exit(1);
  }).detach();
}

}  // namespace plenor
