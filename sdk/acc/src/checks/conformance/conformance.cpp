#include "plenor/acc/conformance.hpp"

#include <future>

#include "checks/conformance/agreement.hpp"
#include "checks/conformance/trials.hpp"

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

  void run(Call call) {
    call.outputs = outputs_for(call);
    std::vector<Value> reference = on_host(call, {max_elements});
    if (place_.device != "host") {
      const std::vector<Value> whole =
          results(call, place_, place_.tile.rank() > 0 ? place_.tile : Shape{max_elements});
      if (reference.empty()) reference = whole;
      compare(call, reference, whole,
              "Check that the kernels and the host map compute the same, or state a looser "
              "agreement");
    }
    // A place that names its own tiles is tried in no others.
    if (reference.empty() || place_.tile.rank() > 0) return;
    compare(call, reference, results(call, place_, {3, 7, 13}),
            "That is in small tiles, and the whole is right: the halo or footprint is probably too "
            "small, or a map ignores where its tile starts");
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
};

void check_descriptor(const OperationEntry& entry) {
  const OperationDescriptor& operation = entry.descriptor;
  if (operation.name.rfind(entry.plugin + '.', 0) != 0) {
    fail("start its name with '", entry.plugin,
         ".', so that it cannot clash with another plugin's");
  }
  const auto require_summaries = [](const auto& parts) {
    for (const auto& part : parts) {
      if (part.summary.empty()) fail("give '", part.name, "' a summary");
    }
  };
  require_summaries(std::vector{operation});
  require_summaries(operation.inputs);
  require_summaries(operation.outputs);
  require_summaries(operation.parameters);
  if (operation.example.command.empty()) fail("give it an example.command, for help");
  const std::vector<std::string> cases = cases_of(operation);
  for (const std::string& name : cases) {
    if (name.empty() || std::count(cases.begin(), cases.end(), name) > 1) {
      fail("give each trial a name of its own, not '", name, '\'');
    }
  }
}

void check_everywhere(const Registry& registry, const OperationDescriptor& operation,
                      const std::string& case_name) {
  const std::vector<Settings> places = every_place(registry);
  for (const Settings& place : places) {
    about(place.device == "host"
              ? "on host"
              : concat("on device ", place.device, " with ", place.kernels, " kernels"),
          [&] { compare_with_host(registry, operation, case_name, place); });
  }
  if (places.size() > 1 || case_name != example_case) return;
  // Nothing has run if it has only kernels.
  about("there is no device",
        [&] { Analyser(registry, places.front()).run(call_of(operation, example_of(operation))); });
}

void check_cancelling(const Registry& registry, const OperationDescriptor& operation) {
  using namespace std::chrono_literals;
  const Call call = call_of(operation, example_of(operation), {1500, 1500});
  if (call.arguments.empty() || !accepts(registry, call)) return;
  const Analyser analyser(registry, every_place(registry).back());
  // Otherwise a driver's compiler would be timed.
  analyser.run(call_of(operation, example_of(operation)));
  Observer observer;
  auto job = std::async(std::launch::async,
                        [&] { analyser.load(analyser.plan(call, observer).front(), observer); });
  job.wait_for(20ms);
  observer.cancel();
  if (job.wait_for(2s) != std::future_status::ready) {
    fail("it runs on for seconds after a cancel: call Tile::report or Job::report in long loops");
  }
  try {
    job.get();
  } catch (const Error& error) {
    if (error.status() != Status::cancelled) throw;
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
  const auto trial = std::find_if(operation.trials.begin(), operation.trials.end(),
                                  [&](const Trial& one) { return one.name == case_name; });
  if (case_name == example_case) {
    comparison.run(call_of(operation, example_of(operation)));
  } else if (case_name == odd_sizes_case) {
    for (const Shape& size : {Shape{1, 1}, Shape{1, 67}, Shape{35, 1}, Shape{33, 31}}) {
      const Call call = call_of(operation, example_of(operation), size);
      if (call.arguments.empty() || !accepts(registry, call)) continue;
      about(concat("at ", size), [&] { comparison.run(call); });
    }
  } else if (trial != operation.trials.end()) {
    Call call = call_of(operation, *trial);
    const std::list<PendingFile> files = write_files(call.parameters);
    comparison.run(call);
  } else {
    refuse(operation.name, " has no case '", case_name, '\'');
  }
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
    checks.push_back({name, [&, name] { check_everywhere(registry, descriptor, name); }});
  }
  checks.push_back({"cancelling", [&] { check_cancelling(registry, descriptor); }});
  return checks;
}

}  // namespace plenor
