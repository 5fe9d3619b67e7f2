// plenor check LIBRARY
#include <fmt/core.h>

#include <filesystem>

#include "commands.hpp"
#include "plenor/acc/conformance.hpp"
#include "plenor/core/process.hpp"

namespace plenor::cli {
namespace {

/// The child's exit status once all its checks have run and passed. A plugin that calls exit(0)
/// must not pass for that.
constexpr int all_passed = 42;

/// Prints each check's name before it runs, so that a crash can be placed.
bool passes(const std::string& subject, const Check& check) {
  fmt::print("{}: {} ... ", subject, check.name);
  std::fflush(stdout);
  try {
    check.run();
  } catch (const Error& error) {
    fmt::print("FAILED\n  {}\n", error.what());
    return false;
  }
  fmt::print("ok\n");
  return true;
}

int check_here(const std::string& library) {
  std::optional<Registry> registry;
  const auto load = [&] {
    registry.emplace().load(library);
    for (const auto& [path, reason] : registry->rejected()) {
      if (path == library) fail(reason);
    }
  };
  if (!passes(library, {"loading", load})) return 1;
  bool sound = true;
  for (const OperationEntry& operation : registry->operations()) {
    if (operation.path != library) continue;
    for (const Check& check : checks_of(*registry, operation)) {
      sound = passes(operation.descriptor.name, check) && sound;
    }
  }
  if (registry->devices().accelerators.size() == 1) {
    fmt::print("No kernel was tried: {}\n", join(registry->devices().problems, "; "));
  }
  return sound ? all_passed : 1;
}

}  // namespace

int check_plugin(const Invocation& invocation) {
  const std::vector parameters{Parameter::flag("in_process", "")};
  const Arguments arguments = parse_arguments(invocation.words, parameters);
  if (arguments.positional.size() != 1 || !arguments.outputs.empty())
    refuse("usage: plenor check LIBRARY");
  std::error_code fault;
  const std::string& name = arguments.positional.front();
  const std::string library =
      std::filesystem::canonical(std::filesystem::u8path(name), fault).u8string();
  if (fault) fail(name, ": ", fault.message());
  if (arguments.flags.has("in_process")) return check_here(library);

  const Words command{program_path(), "check", "--in-process", library};
  const Ending ending = run_child(command, std::chrono::minutes(10));
  if (!ending.accident.empty()) {
    fmt::print(
        "FAILED\n  it crashed or hung: {}. Look for a map that reaches outside its blocks, or "
        "debug it with: gdb --args {}\n",
        ending.accident, join(command, " "));
  }
  return ending.status == all_passed ? 0 : 1;
}

}  // namespace plenor::cli
