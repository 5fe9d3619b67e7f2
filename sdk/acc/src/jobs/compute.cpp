// A request from its plan to its deliveries.
#include <utility>

#include "plenor/acc/calls.hpp"
#include "plenor/acc/checkpoint.hpp"
#include "plenor/acc/run.hpp"
#include "plenor/core/parameters.hpp"

namespace plenor {
namespace {

/// The call, with the outputs and the files that the deliveries name.
Call for_deliveries(Call call, const Request& request, const Registry& registry) {
  if (call.outputs.empty()) {
    for (const Delivery& delivery : request.deliveries) call.outputs.push_back(delivery.output);
  }
  const Attributes common = check_format_options(registry, request.format_options);
  for (const auto& [output, to, inside, options] : request.deliveries) {
    const auto* path = std::get_if<std::string>(&to);
    if (path == nullptr) continue;
    Target target{output.empty() ? call.outputs.front() : output, *path, inside, options};
    for (const auto& [name, value] : common.members()) target.options.set(name, value);
    call.targets.push_back(std::move(target));
  }
  return call;
}

Results results_of(const Analyser& analyser, const Call& call, Observer& observer) {
  const OperationDescriptor& operation = analyser.registry().operation(call.operation).descriptor;
  Results results;
  for (Value& value : analyser.plan(call, observer)) {
    const std::string asked = call.outputs.empty() ? "" : call.outputs[results.size()];
    results.push_back({find_output(operation, asked).name, std::move(value)});
  }
  return results;
}

/// The delivery of each result, or null. One that was asked for twice may go to two files.
std::vector<const Delivery*> places_of(const Results& results, const Request& request) {
  std::vector<std::string> names;
  for (const auto& result : results) names.push_back(result.name);
  std::vector<const Delivery*> places(results.size());
  for (const Delivery& delivery : request.deliveries) {
    const std::string name = delivery.output.empty() && !names.empty() ? names[0] : delivery.output;
    auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) {
      refuse("there is no result '", name, "' to deliver (there are ",
             names.empty() ? "none" : join(names, ", "), ')', suggestion(name, names));
    }
    while (places[found - names.begin()] != nullptr) {
      found = std::find(found + 1, names.end(), name);
      if (found == names.end() || std::holds_alternative<Value>(delivery.to))
        refuse("the result '", name, "' is delivered twice");
    }
    places[found - names.begin()] = &delivery;
  }
  return places;
}

std::vector<Value> inputs_of(const Request& request) {
  std::vector<Value> inputs;
  if (const auto* call = std::get_if<Call>(&request.work)) {
    for (const Argument& argument : call->arguments) inputs.push_back(argument.value);
  } else if (const auto* steps = std::get_if<PipelineCall>(&request.work)) {
    for (const auto& [name, value] : steps->bindings.inputs) inputs.push_back(value);
  }
  return inputs;
}

/// Null unless it is an array that lies dense in memory.
std::byte* address_of(const Value& value) {
  const bool stored = value.spec().kind == Kind::array && !value.pending();
  return stored ? value.storage()->address(Region::whole(value.shape())) : nullptr;
}

bool overlap(const Value& a, const Value& b) {
  const std::less<> before;
  const std::byte* first = address_of(a);
  const std::byte* second = address_of(b);
  if (first == nullptr || second == nullptr) {
    return a.spec().kind == Kind::array && !a.pending() && a.storage() == b.storage();
  }
  return before(first, second + b.spec().bytes()) && before(second, first + a.spec().bytes());
}

void require_fit(const Pipeline::Result& result, const Value& target, const Request& request) {
  const Spec& made = result.value.spec();
  const Spec& given = target.spec();
  if (made.kind != Kind::array || given.kind != Kind::array || made.dtype != given.dtype ||
      made.shape != given.shape) {
    refuse("the result '", result.name, "' is a ", made, ", and cannot go into a ", given);
  }
  if (target.pending() || !target.storage()->writable()) {
    refuse("the array for the result '", result.name, "' cannot be written");
  }
  for (const Value& input : inputs_of(request)) {
    if (overlap(input, target)) {
      refuse("the array for the result '", result.name, "' overlaps an input");
    }
  }
}

Results deliver(const Analyser& analyser, Results results, const Request& request,
                const Attributes& options, Observer& observer) {
  const std::vector<const Delivery*> places = places_of(results, request);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (const auto* target = places[i] != nullptr ? std::get_if<Value>(&places[i]->to) : nullptr)
      require_fit(results[i], *target, request);
  }

  std::vector<Destination> files;
  for (std::size_t i = 0; i < results.size(); ++i) {
    auto& [name, value] = results[i];
    if (places[i] == nullptr) {
      value = analyser.load(value, observer);
    } else if (const auto* target = std::get_if<Value>(&places[i]->to)) {
      analyser.write(value, *target, observer);
      value = target->relabelled(value.spec());
    } else {
      files.push_back({std::get<std::string>(places[i]->to), name, value, places[i]->inside,
                       places[i]->options});
    }
  }
  if (!files.empty()) analyser.save(files, options, observer);
  return results;
}

}  // namespace

Results plan(const Analyser& analyser, const Request& request, Observer& observer) {
  if (const auto* call = std::get_if<Call>(&request.work)) {
    if (request.deliveries.empty()) return results_of(analyser, *call, observer);
    return results_of(analyser, for_deliveries(*call, request, analyser.registry()), observer);
  }
  if (const auto* steps = std::get_if<PipelineCall>(&request.work)) {
    return steps->pipeline.run(analyser, steps->bindings, observer);
  }
  return std::get<Results>(request.work);
}

Results compute(const Analyser& analyser, const Request& request, Observer& observer) {
  // Some plans compute, so all that can fail cheaply comes before them.
  const Attributes options = check_format_options(analyser.registry(), request.format_options);
  for (const Delivery& delivery : request.deliveries) {
    if (const auto* path = std::get_if<std::string>(&delivery.to)) {
      require_writable(analyser.registry(), *path);
    }
  }
  if (!request.checkpoint.empty()) {
    observer.checkpoint = std::make_shared<Checkpoint>(request.checkpoint);
  }
  // However the job ends, its own checkpoint is closed, so that another may resume from it.
  const std::shared_ptr<void> closer(nullptr, [&](void* /*nothing*/) {
    if (!request.checkpoint.empty()) observer.checkpoint.reset();
  });
  Results results =
      deliver(analyser, plan(analyser, request, observer), request, options, observer);
  if (!request.checkpoint.empty()) observer.checkpoint->remove();
  return results;
}

}  // namespace plenor
