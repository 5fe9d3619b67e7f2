// plenor check LIBRARY [SAMPLE]...
#include <fmt/core.h>

#include <filesystem>
#include <random>

#include "commands/commands.hpp"
#include "plenor/acc/calls.hpp"
#include "plenor/acc/plugin_checks.hpp"
#include "plenor/core/process.hpp"

namespace plenor::cli {
namespace {

namespace fs = std::filesystem;

/// How the child ends by itself. A plugin that calls exit(0) must not pass for either.
enum Verdict { all_passed = 42, some_failed = 43 };

/// Prints each check's name before it runs, so that a crash can be placed.
bool passes(const std::string& subject, const Check& check) {
  fmt::print("{}: {} ... ", subject, check.name);
  std::fflush(stdout);
  try {
    check.run();
    fmt::print("ok\n");
  } catch (const NotTried& reason) {
    fmt::print("not tried: {}\n", reason.what());
  } catch (const std::exception& error) {
    fmt::print("FAILED\n  {}\n", error.what());
    return false;
  }
  return true;
}

void load(Registry& registry, const std::string& library) {
  registry.load(library);
  for (const auto& [path, reason] : registry.rejected()) {
    if (path == library) fail(reason);
  }
}

Verdict check_here(const std::string& library, FormatTrial trial) {
  std::optional<Registry> registry;
  const auto start = [&] {
    load(registry.emplace(), library);
    trial.options = check_format_options(*registry, trial.options);
  };
  if (!passes(library, {"loading", start})) return some_failed;

  int offers = 0;
  bool sound = true;
  const auto check_each = [&](const auto& entries, const auto& name_of, const auto&... more) {
    for (const auto& entry : entries) {
      if (entry.path != library) continue;
      ++offers;
      for (const Check& check : checks_of(*registry, entry, more...)) {
        sound = passes(name_of(entry), check) && sound;
      }
    }
  };
  const auto described = [](const auto& entry) { return entry.descriptor.name; };
  check_each(registry->families(), [](const FamilyEntry& entry) { return entry.name; });
  check_each(registry->formats(), described, trial);
  const int without_operations = offers;
  check_each(registry->operations(), described);
  if (offers == 0) fmt::print("It offers no operation, format or accelerator to try.\n");
  if (offers > without_operations && registry->devices().accelerators.size() == 1) {
    fmt::print("No kernel was tried: {}\n", join(registry->devices().problems, "; "));
  }
  return sound ? all_passed : some_failed;
}

/// The parent's, so that it goes even if the child crashes.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::random_device random;
    do {
      path_ = fs::temp_directory_path() / concat("plenor-check-", random());
    } while (!fs::create_directory(path_));
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  std::string path() const { return path_.u8string(); }

 private:
  fs::path path_;
};

/// As the registry would name it. A kernel file may be given by its descriptor.
std::string plugin_path(const std::string& name) {
  fs::path path = fs::absolute(fs::u8path(name));
  if (path.extension() == ".xml") path.replace_extension(".cl");
  std::error_code fault;
  const fs::path real = fs::canonical(path, fault);
  if (fault) fail(name, ": ", fault.message());
  return (path.extension() == ".cl" ? fs::canonical(path.parent_path()) / path.filename() : real)
      .u8string();
}

int check_in_child(const Words& words) {
  const ScratchFolder scratch;
  Words command{program_path(), "check", "--in-process", scratch.path()};
  command.insert(command.end(), words.begin(), words.end());
  const Ending ending = run_child(command, std::chrono::minutes(10));
  if (ending.accident.empty() && ending.status == all_passed) return 0;
  if (ending.accident.empty() && ending.status == some_failed) return 1;
  command[3] = "EMPTY_FOLDER";
  fmt::print("FAILED\n  {}. Debug it with: gdb --args {}\n",
             ending.accident.empty()
                 ? concat("it ended the process with the status ", ending.status)
                 : concat("it crashed or hung: ", ending.accident,
                          ". Look for a map or a reader that reaches outside its memory"),
             join(command, " "));
  return 1;
}

}  // namespace

int check_plugin(const Invocation& invocation) {
  const std::vector parameters{Parameter::of(Parameter::Type::path, "in_process", ""),
                               Parameter::flag("lossy", ""),
                               Parameter::of(Parameter::Type::text, "set", "")};
  const Arguments arguments = parse_arguments(invocation.words, parameters);
  if (arguments.positional.empty() || !arguments.outputs.empty()) {
    refuse("usage: plenor check LIBRARY|FILE.cl [SAMPLE]... [--lossy] [--set OPTION=VALUE]...");
  }
  const std::string library = plugin_path(arguments.positional.front());
  FormatTrial trial;
  trial.samples.assign(arguments.positional.begin() + 1, arguments.positional.end());
  trial.lossy = arguments.flags.has("lossy");
  for (const std::string& sample : trial.samples) {
    if (!fs::exists(fs::u8path(sample))) fail(sample, ": no such file or folder");
  }
  for (const std::string& setting :
       arguments.flags.has("set") ? arguments.flags["set"].texts() : Words()) {
    const std::size_t sign = setting.find('=');
    if (sign == std::string::npos) refuse("--set: '", setting, "' is not OPTION=VALUE");
    trial.options.set(setting.substr(0, sign), setting.substr(sign + 1));
  }
  if (!arguments.flags.has("in_process")) return check_in_child(invocation.words);
  trial.folder = arguments.given(parameters)["in_process"].text();
  return check_here(library, trial);
}

}  // namespace plenor::cli
