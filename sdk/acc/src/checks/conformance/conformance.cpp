#include "plenor/acc/conformance.hpp"

#include <future>

#include "checks/conformance/agreement.hpp"
#include "checks/conformance/trials.hpp"
#include "plenor/acc/plugin_checks.hpp"

namespace plenor {
namespace {

constexpr const char* odd_sizes_case = "odd sizes";

Settings place_of(const std::string& device, const std::string& kernels = "auto") {
  Settings settings;
  settings.device = device;
  settings.kernels = kernels;
  return settings;
}

/// The host first, then every usable device with each variant of the kernels.
std::vector<Settings> every_place(const Registry& registry) {
  std::vector<Settings> places{place_of("host")};
  const auto& accelerators = registry.devices().accelerators;
  for (std::size_t index = 1; index < accelerators.size(); ++index) {
    if (*accelerators[index]->device().unusable != '\0') continue;
    for (const char* kernels : {"gpu", "cpu"}) places.push_back(place_of(to_text(index), kernels));
  }
  return places;
}

std::string name_of_place(const Registry& registry, const Settings& place) {
  if (place.device == "host") return "on host";
  const plenor_device& device = registry.devices().accelerators[std::stoul(place.device)]->device();
  return concat("on device ", place.device, " (", device.name, ") with ", place.kernels,
                " kernels");
}

/// An operation may refuse a size or an output, as long as its plan does.
bool accepts(const Registry& registry, const Call& call) {
  try {
    Observer observer;
    Analyser(registry, place_of("host")).plan(call, observer);
    return true;
  } catch (const Error& error) {
    return error.status() == Status::device_failed;
  }
}

class Comparison {
 public:
  Comparison(const Registry& registry, const OperationDescriptor& operation, Settings place)
      : registry_(registry), operation_(operation), place_(std::move(place)) {}

  Index launches() const { return launches_; }
  bool has_only_kernels() const { return has_only_kernels_; }

  void run(Call call) {
    call.outputs = outputs_for(call);
    std::vector<Value> reference = on_host(call, {max_elements});
    if (place_.device != "host") {
      const std::vector<Value> whole =
          results(call, place_, place_.tile.rank() > 0 ? place_.tile : Shape{max_elements});
      if (reference.empty()) reference = whole;
      compare(call, reference, whole,
              "Check that map_device and map_host compute the same. If they only round "
              "differently, set the descriptor's `agreement`, such as "
              "{Agreement::Rule::relative, 1e-5}");
    }
    // A place that names its own tiles is tried in no others.
    if (reference.empty() || place_.tile.rank() > 0) return;
    compare(call, reference, results(call, place_, {3, 7, 13}),
            "That is in small tiles, and the whole is right: the halo or footprint is probably too "
            "small, or a map ignores where its tile starts. If a sum of floats only rounds "
            "differently, set the descriptor's `agreement`");
  }

  void run_case(const std::string& name) {
    const auto trial = std::find_if(operation_.trials.begin(), operation_.trials.end(),
                                    [&](const Trial& one) { return one.name == name; });
    if (name == example_case) {
      run(call_of(operation_, example_of(operation_)));
    } else if (name == odd_sizes_case) {
      for (const Shape& size : {Shape{1, 1}, Shape{1, 67}, Shape{35, 1}, Shape{33, 31}}) {
        const Call call = call_of(operation_, example_of(operation_), size);
        if (call.arguments.empty() || !accepts(registry_, call)) continue;
        about(concat("at ", size), [&] { run(call); });
      }
    } else if (trial != operation_.trials.end()) {
      Call call = call_of(operation_, *trial);
      const std::list<PendingFile> files = write_files(call.parameters);
      run(call);
    } else {
      refuse(operation_.name, " has no case '", name, '\'');
    }
  }

  void run_large(Call call) {
    call.outputs = {operation_.outputs.front().name};
    const std::vector<Value> reference = on_host(call, {});
    const std::vector<Value> computed = results(call, place_, {});
    if (!reference.empty()) compare(call, reference, computed, "That is on a large input");
  }

 private:
  /// The first, and those others that this call can give.
  std::vector<std::string> outputs_for(Call call) const {
    for (const Output& output : operation_.outputs) call.outputs.push_back(output.name);
    if (call.outputs.size() == 1 || accepts(registry_, call)) return call.outputs;
    call.outputs.resize(1);
    for (std::size_t i = 1; i < operation_.outputs.size(); ++i) {
      call.outputs.push_back(operation_.outputs[i].name);
      if (!accepts(registry_, call)) call.outputs.pop_back();
    }
    return call.outputs;
  }

  std::vector<Value> results(const Call& call, Settings place, const Shape& tile) {
    place.tile = tile;
    const Analyser analyser(registry_, place);
    Observer observer;
    std::vector<Value> outputs = analyser.plan(call, observer);
    for (Value& output : outputs) output = analyser.load(output, observer);
    launches_ += observer.launches;
    return outputs;
  }

  /// None if the operation has only kernels.
  std::vector<Value> on_host(const Call& call, const Shape& tile) {
    try {
      return results(call, place_of("host"), tile);
    } catch (const Error& error) {
      if (error.status() != Status::device_failed) throw;
      has_only_kernels_ = true;
      return {};
    }
  }

  void compare(const Call& call, const std::vector<Value>& reference,
               const std::vector<Value>& results, const char* advice) const {
    for (const Output& output : operation_.outputs) {
      const auto place = std::find(call.outputs.begin(), call.outputs.end(), output.name);
      if (place == call.outputs.end()) continue;
      const auto number = static_cast<std::size_t>(place - call.outputs.begin());
      Agreement agreement = operation_.agreement;
      if (output.is_score) agreement.rule = Agreement::Rule::relative;
      const std::string how = disagreement(reference[number], results[number], agreement);
      if (!how.empty()) fail("in `", output.name, "`, ", how, ". ", advice);
    }
  }

  const Registry& registry_;
  const OperationDescriptor& operation_;
  Settings place_;
  Index launches_ = 0;
  bool has_only_kernels_ = false;
};

/// `field` is where the descriptor keeps the trial, such as "example".
void require_arguments(const OperationDescriptor& operation, const Trial& trial,
                       const std::string& field) {
  for (std::size_t i = trial.inputs.size(); i < operation.inputs.size(); ++i) {
    if (operation.inputs[i].use != Input::Use::required) continue;
    fail("add the input '", operation.inputs[i].name, "' to the descriptor's `", field,
         ".inputs`, such as Spec::array(DType::uint8, {37, 53})");
  }
  for (const Parameter& parameter : operation.parameters) {
    if (!parameter.required() || trial.parameters.has(parameter.name)) continue;
    fail("the parameter '", parameter.name, "' has no default, so give it a value in the ",
         "descriptor's `", field, ".parameters`");
  }
}

void check_descriptor(const OperationEntry& entry) {
  const OperationDescriptor& operation = entry.descriptor;
  if (operation.name.rfind(entry.plugin + '.', 0) != 0) {
    fail("start the descriptor's `name` with '", entry.plugin,
         ".', so that it cannot clash with another plugin's");
  }
  const auto require_summaries = [](const char* kind, const auto& parts) {
    for (const auto& part : parts) {
      if (part.summary.empty()) fail("set the `summary` of the ", kind, " '", part.name, '\'');
    }
  };
  require_summaries("operation", std::vector{operation});
  require_summaries("input", operation.inputs);
  require_summaries("output", operation.outputs);
  require_summaries("parameter", operation.parameters);
  if (operation.example.command.empty()) {
    fail("set the descriptor's `example.command`, which help shows, such as \"in.tif -o out.tif\"");
  }
  require_arguments(operation, example_of(operation), "example");
  for (std::size_t i = 0; i < operation.trials.size(); ++i) {
    require_arguments(operation, operation.trials[i], concat("trials[", i, ']'));
  }
  const std::vector<std::string> cases = cases_of(operation);
  for (const std::string& name : cases) {
    if (name.empty() || std::count(cases.begin(), cases.end(), name) > 1) {
      fail("give each of the descriptor's `trials` a `name` of its own, not '", name, '\'');
    }
  }
}

void check_case(const Registry& registry, const OperationDescriptor& operation,
                const std::string& case_name, const Settings& place) {
  Comparison comparison(registry, operation, place);
  try {
    comparison.run_case(case_name);
  } catch (const Error& error) {
    // Pass::map_host and map_device say so unless they are overridden.
    for (const char* map : {"host", "device"}) {
      if (std::string_view(error.what()).find(concat("this pass has no ", map, " map")) !=
          std::string_view::npos) {
        fail(error.what(), ": override map_", map, ", or set `has_", map,
             "_map` to false in its Layout");
      }
    }
    throw;
  }
  if (place.device != "host") {
    if (comparison.launches() > 0 || case_name != example_case) return;
    throw NotTried("no kernel ran. A pass with a map_device sets `has_device_map` in its Layout");
  }
  if (!comparison.has_only_kernels()) return;
  if (every_place(registry).size() == 1) fail("it has only kernels, and there is no device");
  throw NotTried("it has only kernels");
}

void check_cancelling_on(const Registry& registry, const OperationDescriptor& operation,
                         const Call& call, const Settings& place) {
  using namespace std::chrono_literals;
  const Analyser analyser(registry, place);
  try {
    // Otherwise a driver's compiler would be timed.
    analyser.run(call_of(operation, example_of(operation)));
  } catch (const Error& error) {
    if (place.device == "host" && error.status() == Status::device_failed) return;
    throw;
  }
  Observer observer;
  std::atomic<bool> is_planned = false;
  auto job = std::async(std::launch::async, [&] {
    const Value result = analyser.plan(call, observer).front();
    is_planned = true;
    analyser.load(result, observer);
  });
  job.wait_for(20ms);
  observer.cancel();
  if (job.wait_for(2s) != std::future_status::ready) {
    const char* in_kernel =
        "A kernel cannot be stopped once it is launched, so keep each launch under half a second: "
        "return a smaller tile from Pass::preferred_tile, or launch in parts and call "
        "tile.report(fraction) after each";
    fail("it runs on for seconds after a cancel. ",
         observer.launches > 0 ? in_kernel
                               : "Call tile.report(fraction) in the long loops of map_host",
         is_planned ? "" : ". In a long loop of the plan itself, call job.report(fraction)");
  }
  try {
    job.get();
  } catch (const Error& error) {
    if (error.status() != Status::cancelled) throw;
  }
}

void check_cancelling(const Registry& registry, const OperationDescriptor& operation) {
  const Call call = call_of(operation, example_of(operation), {1500, 1500});
  if (call.arguments.empty() || !accepts(registry, call)) return;
  std::vector<Settings> places = every_place(registry);
  if (places.size() > 2) places.erase(places.begin() + 1, places.end() - 1);
  for (const Settings& place : places) {
    about(name_of_place(registry, place),
          [&] { check_cancelling_on(registry, operation, call, place); });
  }
}

}  // namespace

std::vector<std::string> cases_of(const OperationDescriptor& operation) {
  std::vector<std::string> names{example_case};
  for (const Trial& trial : operation.trials) names.push_back(trial.name);
  names.emplace_back(odd_sizes_case);
  return names;
}

Index compare_with_host(const Registry& registry, const OperationDescriptor& operation,
                        const std::string& case_name, const Settings& place) {
  Comparison comparison(registry, operation, place);
  comparison.run_case(case_name);
  return comparison.launches();
}

Index compare_large_with_host(const Registry& registry, const OperationDescriptor& operation,
                              std::size_t bytes, const Settings& place) {
  Comparison comparison(registry, operation, place);
  comparison.run_large(example_call(operation, bytes));
  return comparison.launches();
}

std::vector<Check> checks_of(const Registry& registry, const OperationEntry& operation) {
  const OperationDescriptor& descriptor = operation.descriptor;
  std::vector<Check> checks{{"descriptor", [&] { check_descriptor(operation); }}};
  for (const std::string& name : cases_of(descriptor)) {
    for (const Settings& place : every_place(registry)) {
      checks.push_back({concat(name, ", ", name_of_place(registry, place)),
                        [&, name, place] { check_case(registry, descriptor, name, place); }});
    }
  }
  checks.push_back({"cancelling", [&] { check_cancelling(registry, descriptor); }});
  return checks;
}

}  // namespace plenor
