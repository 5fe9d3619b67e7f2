// Starting programs. Failures throw Error with the system's reason.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace plenor {

/// The file that this process runs.
std::string program_path();

/// Replaces this process with `command`: a program's path, then its arguments.
[[noreturn]] void become(std::vector<std::string> command);

struct Ending {
  int status = 0;
  /// If it did not exit by itself: "Segmentation fault", "it did not end within 60 s".
  std::string accident;
  bool timed_out = false;
};

/// Runs `command` to its end, on this process's streams, and kills it at the time limit.
Ending run_child(std::vector<std::string> command, std::chrono::seconds limit);

}  // namespace plenor
