#include <cstdio>
#include <cstdlib>

#include "commands.hpp"
#include "plenor/core/parameters.hpp"
#include "plenor/core/system.hpp"
#include "plenor/core/terminal.hpp"

namespace plenor::cli {
namespace {

bool asks_for_help(const Words& words) {
  return std::any_of(words.begin(), std::find(words.begin(), words.end(), "--"),
                     [](const std::string& word) { return word == "--help" || word == "-h"; });
}

/// Linux leaves PoCL's threads on one core through a short burst of work. PoCL can pin thread i to
/// core i, which is right only if it has a thread for every core and may use them all.
void spread_driver_threads() {
  const std::string limits =
      environment("POCL_MAX_PTHREAD_COUNT") + environment("POCL_CPU_MAX_CU_COUNT");
  if (owns_every_core() && limits.empty()) set_default_environment("POCL_AFFINITY", "1");
}

int dispatch(const Words& words) {
  const auto start = std::chrono::steady_clock::now();
  if (words == Words{"--version"}) {
    std::puts(concat("plenor ", version()).c_str());
    return 0;
  }
  spread_driver_threads();
  // The plugin that is to be checked may be in PLENOR_PATH, and may crash as it loads.
  const bool checks = !words.empty() && words.front() == "check";
  const Registry registry = checks ? Registry(Words()) : Registry();
  if (words.empty()) {
    help({registry, {}, start});
    return 2;
  }
  const std::string& name = words.front();
  if (asks_for_help(words)) return help({registry, name[0] == '-' ? Words() : Words{name}, start});

  const Invocation invocation{registry, Words(words.begin() + 1, words.end()), start};
  Words names;
  for (const Command& command : commands) {
    if (name == command.name) return command.run(invocation);
    names.emplace_back(command.name);
  }
  const std::string nearest = suggestion(name, names);
  if (name.find('.') == std::string::npos && !nearest.empty()) {
    refuse("there is no command '", name, '\'', nearest);
  }
  return run_operation(invocation, registry.operation(name).descriptor);
}

int exit_status(const Words& words) {
  try {
    const int status = dispatch(words);
    if (std::fflush(stdout) != 0) fail("the standard output cannot be written");
    return status;
  } catch (const Error& error) {
    say(error.what());
    std::fflush(stdout);
    // A driver may still be compiling in the background, and would crash while the process ends.
    if (error.status() == Status::cancelled) std::_Exit(130);
    return error.status() == Status::wrong_call ? 2 : 1;
  } catch (const std::bad_alloc&) {
    say("out of memory");
  } catch (const std::exception& error) {
    say(error.what());
  }
  return 1;
}

}  // namespace
}  // namespace plenor::cli

int main(int count, char** words) {
  return plenor::cli::exit_status(plenor::start_in_terminal(count, words));
}
