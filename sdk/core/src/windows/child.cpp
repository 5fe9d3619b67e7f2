#include "plenor/core/child.hpp"

#include <array>

#include "pipe_reader.hpp"
#include "plenor/abi/timeout.hpp"
#include "program.hpp"

namespace plenor {

Ending follow_child(std::vector<std::string> command, double seconds,
                    const std::function<bool(std::string_view line)>& on_line) {
  constexpr std::size_t longest_line = std::size_t{1} << 22U;
  HANDLE reading = nullptr;
  HANDLE writing = nullptr;
  if (!CreatePipe(&reading, &writing, nullptr, 0)) win32::fail_with_reason();
  const auto output = win32::pipe_reader(win32::Handle(reading));
  const win32::Program child(command, win32::Handle(writing).get());

  std::string line;
  std::array<char, 4096> bytes{};
  // What the child has started may hold the pipe open after its end.
  Timeout last_words(1);
  for (Timeout timeout(seconds); !timeout.has_run_out();) {
    const std::optional<std::size_t> count = output->read(bytes.data(), bytes.size(), 0.02);
    for (const char byte : std::string_view(bytes.data(), count.value_or(0))) {
      if (byte == '\n') {
        if (!line.empty() && on_line(line)) timeout = Timeout(seconds);
        line.clear();
      } else if (byte != '\r' && line.size() < longest_line) {
        line += byte;
      }
    }
    if (child.wait(count ? 0 : 20) && (!count || last_words.has_run_out())) {
      if (!line.empty()) on_line(line);
      return child.ending();
    }
  }
  return {1, concat("no answer within ", seconds, " s"), true};
}

// The job that follow_child puts it in ends it with its parent, so only the dialog is left to stop.
void end_with_parent() { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX); }

}  // namespace plenor
