#include <cstdio>
#include <cstdlib>

#include "commands/commands.hpp"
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

int dispatch(const Words& words, std::shared_ptr<Cluster>& cluster) {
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

  const Invocation invocation{registry, Words(words.begin() + 1, words.end()), start, &cluster};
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

int failure_status(const Error& error, const Cluster* cluster) {
  const bool cancelled = error.status() == Status::cancelled;
  const int status = cancelled ? 130 : error.status() == Status::wrong_call ? 2 : 1;
  const int rank = cluster != nullptr ? cluster->rank() : 0;
  if (cluster != nullptr) cluster->report(error);
  say(rank == 0 ? error.what() : concat("rank ", rank, ": ", error.what()));
  std::fflush(stdout);
  if (cluster != nullptr) cluster->abort(status);
  // A driver may still be compiling in the background, and would crash while the process ends.
  if (cancelled) std::_Exit(status);
  return status;
}

int exit_status(const Words& words) {
  std::shared_ptr<Cluster> cluster;
  try {
    const int status = dispatch(words, cluster);
    if (std::fflush(stdout) != 0) fail("the standard output cannot be written");
    if (cluster) cluster->leave();
    return status;
  } catch (const Error& error) {
    return failure_status(error, cluster.get());
  } catch (const std::bad_alloc&) {
    return failure_status({Status::out_of_memory, "out of memory"}, cluster.get());
  } catch (const std::exception& error) {
    return failure_status({Status::failed, error.what()}, cluster.get());
  }
}

}  // namespace
}  // namespace plenor::cli

int main(int count, char** words) {
  return plenor::cli::exit_status(plenor::start_in_terminal(count, words));
}
