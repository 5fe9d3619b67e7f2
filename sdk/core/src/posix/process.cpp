#include "plenor/core/process.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <thread>

#include "plenor/abi/error.hpp"

namespace plenor {
namespace {

std::vector<char*> words_of(std::vector<std::string>& command) {
  std::vector<char*> words(command.size() + 1);
  std::transform(command.begin(), command.end(), words.begin(),
                 [](std::string& word) { return word.data(); });
  return words;
}

}  // namespace

std::string program_path() { return std::filesystem::read_symlink("/proc/self/exe").u8string(); }

void become(std::vector<std::string> command) {
  execv(command.at(0).c_str(), words_of(command).data());
  fail(command[0], ": ", std::generic_category().message(errno));
}

Ending run_child(std::vector<std::string> command, std::chrono::seconds limit) {
  pid_t child = 0;
  const int fault = posix_spawn(&child, command.at(0).c_str(), nullptr, nullptr,
                                words_of(command).data(), environ);
  if (fault != 0) fail(command[0], ": ", std::generic_category().message(fault));

  const auto deadline = std::chrono::steady_clock::now() + limit;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      return {1, concat("it did not end within ", limit.count(), " s"), true};
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (WIFSIGNALED(status)) return {1, strsignal(WTERMSIG(status))};
  return {WEXITSTATUS(status), ""};
}

}  // namespace plenor
