// plenor selftest: every operation's kernels against the host. Each device works in a child
// process, so that a crash or a hang costs one check, and the next child goes on after it.
#include <cstdio>
#include <filesystem>

#include "commands/commands.hpp"
#include "commands/selftest_report.hpp"
#include "output/printing.hpp"
#include "picking.hpp"
#include "plenor/acc/conformance.hpp"
#include "plenor/core/child.hpp"
#include "plenor/core/parameters.hpp"
#include "plenor/core/pending_file.hpp"

namespace plenor::cli {
namespace {

/// Starts the lines of a child's own, as drivers print there too.
constexpr std::string_view mark = "plenor-selftest\t";
constexpr std::size_t most_printed = 2000;

std::vector<Parameter> selftest_flags() {
  using Type = Parameter::Type;
  return {Parameter::of(Type::text, "device", "").by_default("all"),
          Parameter::choice("kernels", "", {"both", "cpu", "gpu"}),
          Parameter::real("patience", "").above(0).by_default(120), Parameter::flag("quick", ""),
          Parameter::of(Type::text, "large", "").optional(), Parameter::flag("json", ""),
          Parameter::flag("quiet", ""),
          // In a child: the device's index, and the number of the first check.
          Parameter::of(Type::integers, "in_process", "").at_least(0).optional()};
}

std::vector<Finding> checks_for(const Registry& registry, const Words& names,
                                const Attributes& options) {
  const std::string& variant = options["kernels"].text();
  std::vector<Finding> checks;
  for (const OperationEntry* entry : pick_operations(registry, names)) {
    Words cases = cases_of(entry->descriptor);
    // The odd sizes come last.
    if (options["quick"].boolean()) cases.pop_back();
    if (options.has("large")) cases = {"large"};
    for (const std::string& name : cases) {
      for (const std::string& kernels : variant == "both" ? Words{"cpu", "gpu"} : Words{variant}) {
        checks.push_back({entry->descriptor.name, name, kernels});
      }
    }
  }
  return checks;
}

std::vector<DeviceReport> devices_for(const Devices& devices, const std::string& wish) {
  std::vector<DeviceReport> chosen;
  for (const std::size_t index : pick_devices(devices, wish)) {
    chosen.push_back({index, &devices.accelerators[index]->device()});
  }
  return chosen;
}

void tell_parent(const std::string& line) {
  std::fputs(concat('\n', mark, line, '\n').c_str(), stdout);
  std::fflush(stdout);
}

/// How every case is run.
struct Sizes {
  std::size_t large;  ///< the size of the input in bytes, or 0 for the case's own
  bool whole_only;
};

struct Outcome {
  Index launches = 0;
  std::string failure{};
};

Outcome attempt(const Registry& registry, const Finding& check, const Sizes& sizes,
                const std::string& device) {
  Settings place;
  place.device = device;
  place.kernels = check.kernels;
  if (sizes.whole_only) place.tile = {max_elements};
  try {
    const OperationDescriptor& operation = registry.operation(check.operation).descriptor;
    if (sizes.large > 0) return {compare_large_with_host(registry, operation, sizes.large, place)};
    return {compare_with_host(registry, operation, check.case_name, place)};
  } catch (const std::exception& error) {
    return {0, error.what()};
  }
}

[[noreturn]] void run_here(const Registry& registry, const std::vector<Finding>& checks,
                           const Sizes& sizes, const std::vector<Index>& from) {
  if (from.size() != 2) refuse("--in-process is for plenor's own use");
  end_with_parent();
  for (auto number = static_cast<std::size_t>(from[1]); number < checks.size(); ++number) {
    const auto [launches, failure] = attempt(registry, checks[number], sizes, to_text(from[0]));
    if (failure.empty()) {
      tell_parent(concat(launches > 0 ? "passed" : "no kernel", '\t', launches));
      continue;
    }
    for (const std::string_view line : split(failure, "\n")) tell_parent(concat("message\t", line));
    // The device is not to blame for, say, a model that is not installed.
    const bool skipped = attempt(registry, checks[number], sizes, "host").failure == failure;
    tell_parent(skipped ? "skipped\t0" : "failed\t0");
  }
  std::_Exit(0);
}

/// Fills in one device's findings from what its children say.
class Supervisor {
 public:
  Supervisor(DeviceReport& report, Monitor& monitor) : report_(report), monitor_(monitor) {}

  void run(const Words& words, double patience) {
    while (next_ < report_.findings.size()) {
      Words command{program_path(), "selftest", "--in-process", concat(report_.index, ',', next_)};
      command.insert(command.end(), words.begin(), words.end());
      const Ending ending =
          follow_child(command, patience, [&](std::string_view line) { return hear(line); });
      if (next_ == report_.findings.size()) break;
      current().message = ending.accident.empty() ? "its process ended" : ending.accident;
      conclude(ending.timed_out ? "hung" : "crashed");
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  Finding& current() { return report_.findings[next_]; }

  static void add_line(std::string& text, std::string_view line) {
    if (text.size() >= most_printed || trim(line).empty()) return;
    if (!text.empty()) text += '\n';
    for (const char letter : line.substr(0, most_printed)) {
      text += letter >= ' ' && letter <= '~' ? letter : ' ';
    }
  }

  bool hear(std::string_view line) {
    if (next_ == report_.findings.size()) return false;
    if (line.substr(0, mark.size()) != mark) {
      add_line(current().printed, line);
      return false;
    }
    line.remove_prefix(mark.size());
    const std::string_view kind = line.substr(0, line.find('\t'));
    const std::string_view rest = trim(line.substr(kind.size()));
    if (kind == "message") {
      add_line(current().message, rest);
    } else {
      current().launches = parse_number<Index>(rest).value_or(0);
      conclude(kind);
    }
    return true;
  }

  void conclude(std::string_view result) {
    const Clock::time_point now = Clock::now();
    current().result = result;
    current().seconds = std::chrono::duration<double>(now - begun_).count();
    begun_ = now;
    ++next_;
    monitor_.progress(concat("device ", report_.index),
                      static_cast<double>(next_) / static_cast<double>(report_.findings.size()));
  }

  DeviceReport& report_;
  Monitor& monitor_;
  std::size_t next_ = 0;
  Clock::time_point begun_ = Clock::now();
};

void write_report(const Report& report, const std::string& path) {
  const bool as_json = lower_case(std::filesystem::u8path(path).extension().u8string()) == ".json";
  write_whole_file(path, as_json ? json_line(report.tree()) + '\n' : report.text());
}

}  // namespace

int selftest(const Invocation& invocation) {
  const Registry& registry = invocation.registry;
  const Arguments arguments = parse_arguments(invocation.words, selftest_flags());
  const Attributes options = check_parameters(selftest_flags(), arguments.given(selftest_flags()));
  const std::vector<Finding> checks = checks_for(registry, arguments.positional, options);
  const std::size_t large =
      options.has("large") ? parse_bytes("--large", options["large"].text()) : 0;
  if (options.has("in_process"))
    run_here(registry, checks, {large, options["quick"].boolean()},
             options["in_process"].integers());
  for (const std::string& path : arguments.outputs) require_writable(path);

  Report report{devices_for(registry.devices(), options["device"].text()),
                registry.devices().problems};
  for (const auto& [path, reason] : registry.rejected()) {
    report.problems.push_back(concat("the plugin ", path, " was rejected: ", reason));
  }
  Monitor monitor;
  Console console(monitor, options["quiet"].boolean());
  for (DeviceReport& device : report.devices) {
    if (*device.device->unusable != '\0') continue;
    device.findings = checks;
    Supervisor(device, monitor).run(invocation.words, options["patience"].real());
  }
  console.erase_bar();

  if (options["json"].boolean()) {
    print_tree(report.tree(), true);
  } else {
    std::fputs(report.text().c_str(), stdout);
  }
  for (const std::string& path : arguments.outputs) write_report(report, path);
  return report.passed() ? 0 : 1;
}

}  // namespace plenor::cli
