// plenor tune: measures the passes on each device, and stores how they run best.
#include <fmt/core.h>

#include <cmath>
#include <filesystem>

#include "commands/commands.hpp"
#include "output/printing.hpp"
#include "picking.hpp"
#include "plenor/acc/tuning.hpp"
#include "plenor/core/child.hpp"
#include "plenor/core/parameters.hpp"
#include "plenor/core/pending_file.hpp"

namespace plenor::cli {
namespace {

constexpr std::string_view costs_mark = "plenor-tune\t";
constexpr double light_enough = 5e-5;

std::vector<Parameter> tune_flags() {
  using Type = Parameter::Type;
  return {Parameter::of(Type::text, "device", "").by_default("all"), Parameter::flag("reset", ""),
          Parameter::flag("json", ""), Parameter::flag("quiet", ""),
          // In a child: the device whose start it times.
          Parameter::integer("time_start", "").at_least(1).optional()};
}

/// In a fresh process, and twice, as the first may have to build the kernel.
FixedCosts fixed_costs(const std::string& operation, std::size_t device) {
  FixedCosts costs{};
  for (int round = 0; round < 2; ++round) {
    follow_child({program_path(), "tune", operation, "--time-start", to_text(device)}, 120,
                 [&](std::string_view line) {
                   if (line.substr(0, costs_mark.size()) != costs_mark) return false;
                   const auto numbers = split(line.substr(costs_mark.size()), ",");
                   costs = {parse_number<double>(numbers.front()).value_or(0),
                            parse_number<double>(numbers.back()).value_or(0)};
                   return true;
                 });
  }
  return costs;
}

/// What was found, as a table.
class Findings {
 public:
  void add(const plenor_device& device, const TunedPass& pass) {
    const bool on_host = device.kind == PLENOR_HOST;
    const char* usual = on_host ? "" : device.variant == PLENOR_GPU ? "gpu" : "cpu";
    devices_.emplace_back(device.name);
    passes_.push_back(pass.key);
    kernels_.push_back(pass.best.kernels.empty() ? usual : pass.best.kernels);
    tiles_.push_back(std::ldexp(1.0, pass.best.tile_doublings));
    Words sizes;
    for (const auto& [name, size] : pass.sizes) sizes.push_back(concat(name, '=', size));
    sizes_.push_back(join(sizes, " "));
    gains_.push_back(std::round(100 * pass.gain) / 100);
    nanoseconds_.push_back(1e9 * pass.best.seconds);
  }

  Attributes table() const {
    return Attributes::group({{"device", devices_},
                              {"pass", passes_},
                              {"kernels", kernels_},
                              {"tile", tiles_},
                              {"sizes", sizes_},
                              {"gain", gains_},
                              {"ns_per_unit", nanoseconds_}});
  }

 private:
  Words devices_, passes_, kernels_, sizes_;
  std::vector<double> tiles_, gains_, nanoseconds_;
};

Tuning earlier_tuning(const std::string& path) {
  try {
    return Tuning::read(path);
  } catch (const Error& error) {
    fail(error.what(), ". `plenor tune --reset` removes it");
  }
}

class Tuner {
 public:
  Tuner(const Registry& registry, std::string path, bool quiet)
      : registry_(registry),
        path_(std::move(path)),
        tuning_(earlier_tuning(path_)),
        console_(monitor_, quiet),
        interruption_(monitor_) {
    require_writable(path_);
  }

  /// The file is written after each operation, so that Ctrl-C loses little.
  void tune(std::size_t index, const std::vector<const OperationEntry*>& operations) {
    const plenor_device& device = registry_.devices().accelerators[index]->device();
    DeviceTuning found = tuning_.on(device);
    std::optional<FixedCosts> lightest;
    for (std::size_t i = 0; i < operations.size(); ++i) {
      const OperationDescriptor& operation = operations[i]->descriptor;
      monitor_.progress(concat("tuning device ", index),
                        static_cast<double>(i) / static_cast<double>(operations.size()));
      const std::vector<TunedPass> passes = attempt(operation, index);
      for (const TunedPass& pass : passes) {
        found.passes[pass.key] = pass.best;
        for (const auto& [name, size] : pass.sizes) found.sizes[name] = size;
        findings_.add(device, pass);
      }
      if (passes.empty()) continue;
      // The lightest example shows best what is fixed.
      if (index > 0 && (!lightest || lightest->launch_seconds > light_enough)) {
        const FixedCosts costs = fixed_costs(operation.name, index);
        if (!lightest || costs.launch_seconds < lightest->launch_seconds) lightest = costs;
        found.start_seconds = lightest->start_seconds;
        found.launch_seconds = lightest->launch_seconds;
      }
      tuning_.set(found);
      tuning_.write(path_);
    }
    console_.erase_bar();
  }

  const Findings& findings() const { return findings_; }

 private:
  std::vector<TunedPass> attempt(const OperationDescriptor& operation, std::size_t index) {
    try {
      return tune_operation(registry_, operation, index, monitor_);
    } catch (const Error& error) {
      if (error.status() == Status::cancelled) throw;
      // One that has only kernels has nothing to tune on the host.
      if (index > 0 || error.status() != Status::device_failed) {
        monitor_.log(Level::warning, concat(operation.name, " is not tuned: ", error.what()));
      }
      return {};
    }
  }

  const Registry& registry_;
  std::string path_;
  Tuning tuning_;
  Findings findings_;
  Monitor monitor_;
  Console console_;
  Interruption interruption_;
};

}  // namespace

int tune(const Invocation& invocation) {
  const Registry& registry = invocation.registry;
  const Arguments arguments = parse_arguments(invocation.words, tune_flags());
  if (!arguments.outputs.empty()) refuse("tune takes no -o: PLENOR_TUNING names its file");
  const Attributes options = check_parameters(tune_flags(), arguments.given(tune_flags()));
  const std::vector<const OperationEntry*> operations =
      pick_operations(registry, arguments.positional);
  if (options.has("time_start")) {
    const auto device = static_cast<std::size_t>(options["time_start"].integer());
    const FixedCosts costs = measure_fixed_costs(registry, operations.at(0)->descriptor, device);
    fmt::print("\n{}{},{}\n", costs_mark, costs.start_seconds, costs.launch_seconds);
    return 0;
  }

  const std::string path = Tuning::usual_path();
  if (path.empty()) fail("there is no cache folder to write to; set PLENOR_TUNING to a file");
  if (options["reset"].boolean()) {
    std::filesystem::remove(std::filesystem::u8path(path));
    return 0;
  }

  const std::string& wish = options["device"].text();
  // The host is always measured: it is what `auto` weighs a device against.
  std::vector<std::size_t> devices{0};
  if (wish != "host" && wish != "0") {
    for (const std::size_t index : pick_devices(registry.devices(), wish)) {
      if (*registry.devices().accelerators[index]->device().unusable == '\0')
        devices.push_back(index);
    }
  }
  Tuner tuner(registry, path, options["quiet"].boolean());
  for (const std::size_t index : devices) tuner.tune(index, operations);
  print_table(tuner.findings().table(), options["json"].boolean());
  if (tuner.findings().table().rows() > 0) say("the results are in " + path);
  return 0;
}

}  // namespace plenor::cli
