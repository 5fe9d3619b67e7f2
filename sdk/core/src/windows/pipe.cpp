#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>
#include <vector>

#include "pipe_reader.hpp"
#include "plenor/abi/error.hpp"

namespace plenor {
namespace {

using namespace win32;

bool is_closed(DWORD code) {
  return code == ERROR_BROKEN_PIPE || code == ERROR_NO_DATA || code == ERROR_PIPE_NOT_CONNECTED;
}

bool is_terminal(HANDLE stream) {
  DWORD mode = 0;
  return GetConsoleMode(stream, &mode);
}

/// A read from an unnamed pipe cannot be given a time limit, so a thread reads ahead.
class ReadAhead : public InputPipe {
 public:
  explicit ReadAhead(Handle source) : shared_(std::make_shared<Shared>()) {
    shared_->source = std::move(source);
    std::thread([shared = shared_] { shared->fill(); }).detach();
  }

  ~ReadAhead() override {
    const std::lock_guard lock(shared_->mutex);
    shared_->ended = true;
    shared_->changed.notify_all();
    CancelIoEx(shared_->source.get(), nullptr);
  }

  std::optional<std::size_t> read(void* data, std::size_t bytes, double seconds) override {
    Shared& pipe = *shared_;
    std::unique_lock lock(pipe.mutex);
    pipe.changed.wait_for(lock, std::chrono::duration<double>(seconds),
                          [&] { return !pipe.held.empty() || pipe.ended; });
    if (pipe.held.empty() && pipe.fault != 0) fail_with_reason(pipe.fault);
    if (pipe.held.empty() && pipe.ended) return std::nullopt;
    bytes = std::min(bytes, pipe.held.size());
    std::memcpy(data, pipe.held.data(), bytes);
    pipe.held.erase(0, bytes);
    pipe.changed.notify_all();
    return bytes;
  }

 private:
  struct Shared {
    void fill() {
      std::vector<char> piece(1 << 20);
      for (bool more = true; more;) {
        DWORD got = 0;
        const bool read = ReadFile(source.get(), piece.data(), piece.size(), &got, nullptr);
        const DWORD code = read ? 0 : GetLastError();
        std::unique_lock lock(mutex);
        held.append(piece.data(), got);
        if (got == 0) ended = true;
        if (got == 0 && !is_closed(code)) fault = code;
        changed.notify_all();
        changed.wait(lock, [&] { return held.size() < piece.size() || ended; });
        more = !ended;
      }
    }

    Handle source;
    std::mutex mutex;
    std::condition_variable changed;
    std::string held;
    bool ended = false;
    DWORD fault = 0;
  };

  std::shared_ptr<Shared> shared_;
};

/// A named pipe is there only once its writer has made it.
class AwaitedPipe : public InputPipe {
 public:
  explicit AwaitedPipe(const std::string& path) : path_(system_path(path)) { connect(); }

  std::optional<std::size_t> read(void* data, std::size_t bytes, double seconds) override {
    if (!pipe_) connect();
    if (pipe_) return pipe_->read(data, bytes, seconds);
    Sleep(static_cast<DWORD>(1000 * seconds));
    return 0;
  }

 private:
  void connect() {
    const HANDLE source =
        CreateFileW(path_.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr,
                    OPEN_EXISTING, 0, nullptr);
    const bool absent = source == INVALID_HANDLE_VALUE && GetLastError() == ERROR_FILE_NOT_FOUND;
    if (absent && path_.rfind(LR"(\\.\pipe\)", 0) == 0) return;
    pipe_ = pipe_reader(checked(source));
  }

  std::wstring path_;
  std::unique_ptr<InputPipe> pipe_;
};

}  // namespace

std::unique_ptr<InputPipe> win32::pipe_reader(Handle source) {
  return std::make_unique<ReadAhead>(std::move(source));
}

std::unique_ptr<InputPipe> InputPipe::open(const std::string& path) {
  if (path != "-") return std::make_unique<AwaitedPipe>(path);
  const HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
  if (is_terminal(input)) refuse("the standard input is a terminal; pipe frames into it");
  const HANDLE self = GetCurrentProcess();
  HANDLE copy = nullptr;
  DuplicateHandle(self, input, self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
  return pipe_reader(checked(copy));
}

bool write_standard_output(const void* data, std::size_t bytes) {
  const HANDLE output = GetStdHandle(STD_OUTPUT_HANDLE);
  if (is_terminal(output)) refuse("the standard output is a terminal; pipe it to a reader");
  for (std::size_t done = 0; done < bytes;) {
    const auto asked = static_cast<DWORD>(std::min<std::size_t>(bytes - done, 1U << 24U));
    DWORD put = 0;
    if (!WriteFile(output, static_cast<const char*>(data) + done, asked, &put, nullptr)) {
      if (is_closed(GetLastError())) return false;
      fail_with_reason();
    }
    done += put;
  }
  return true;
}

}  // namespace plenor
