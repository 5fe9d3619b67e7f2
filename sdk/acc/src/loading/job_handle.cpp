#include "loading/job_handle.hpp"

#include "devices/resident.hpp"
#include "files/inputs.hpp"
#include "files/output_file.hpp"
#include "plenor/acc/calls.hpp"
#include "plenor/acc/host_table.hpp"
#include "plenor/acc/streams.hpp"
#include "plenor/core/parameters.hpp"

namespace plenor {
namespace {

constexpr int deepest_call = 32;

void check_kinds(const OperationDescriptor& operation, const std::vector<Argument>& arguments) {
  for (const Argument& argument : arguments) {
    const Kind kind = find_input(operation, argument.input).kind;
    const Value& value = argument.value;
    const bool replayed = kind == Kind::stream && value.spec().kind == Kind::array;
    if (value.spec().kind != kind && !replayed) {
      fail(value.origin().empty() ? operation.name : value.origin(), ": the input '",
           argument.input, "' must be ",
           kind == Kind::array ? "an image or array" : concat("a ", kind),
           kind == Kind::table ? " or one column of numbers" : "", ", not this ", value.spec());
    }
  }
}

}  // namespace

ValueHandle::ValueHandle(Value value)
    : plenor_value{}, value_(std::move(value)), spec_view_(value_.spec()) {
  size = sizeof(plenor_value);
  host = &host_table();
  spec = spec_view_.get();
  origin = value_.origin().c_str();
}

ValueHandle& ValueHandle::of(plenor_value* handle) {
  if (handle == nullptr) fail("a plugin passed no value where one is needed");
  return *static_cast<ValueHandle*>(handle);
}

const plenor_attribute* ValueHandle::lend_content(const Value& computed) {
  computed.content();
  std::call_once(lent_, [&] { content_view_.emplace(computed_.emplace(computed).content()); });
  return content_view_->get();
}

JobHandle::JobHandle(Context& shared, Observer& watching, int nesting)
    : plenor_job{}, context(shared), observer(watching), depth(nesting) {
  size = sizeof(plenor_job);
  host = &host_table();
}

JobHandle::~JobHandle() {
  if (reports) observer.plan_reports = false;
}

void JobHandle::report(double fraction) {
  observer.throw_if_cancelled();
  if (!observer.plan_reports) reports = observer.plan_reports = true;
  if (reports) observer.progress(operation, fraction);
}

void JobHandle::try_targets(std::string_view output, const Spec& spec) {
  const auto is_other = [&](const Target& target) { return target.output != output; };
  const auto own = std::stable_partition(untried_targets.begin(), untried_targets.end(), is_other);
  for (auto target = own; target != untried_targets.end(); ++target) {
    // The save will give the formats' warnings.
    Observer unheard;
    unheard.checkpoint = observer.checkpoint;
    OutputFiles(context.registry, context.files, target->options, context.settings, unheard)
        .add(*target, spec);
  }
  untried_targets.erase(own, untried_targets.end());
}

PlannedCall plan_call(const Call& call, Context& context, Observer& observer,
                      const JobHandle* caller) {
  const int depth = caller != nullptr ? caller->depth + 1 : 0;
  if (depth > deepest_call) fail(call.operation, ": operations call each other without end");
  const OperationEntry& entry = context.registry.operation(call.operation);
  const OperationDescriptor& operation = entry.descriptor;
  PlannedCall planned{check_parameters(operation.parameters, call.parameters)};

  std::vector<std::string> given;
  std::vector<std::shared_ptr<plenor_value>> handles;
  std::vector<plenor_argument> arguments;
  std::vector<Argument> fitted = call.arguments;
  for (Argument& argument : fitted) {
    given.push_back(argument.input);
    argument.value = fitted_to_input(operation, planned.parameters, argument);
    handles.emplace_back(ValueHandle::make(argument.value), host_table().release);
    arguments.push_back({argument.input.c_str(), argument.label.c_str(), handles.back().get()});
  }
  check_inputs(operation, given);
  check_kinds(operation, fitted);

  std::vector<const char*>& wanted = planned.output_names;
  for (const std::string& name : call.outputs.empty() ? std::vector{std::string()} : call.outputs) {
    wanted.push_back(find_output(operation, name).name.c_str());
  }

  const abi::AttributesView parameters(planned.parameters);
  JobHandle job(context, observer, depth);
  job.operation = operation.name;
  if (!takes_stream(operation))
    job.mirrors = caller != nullptr ? caller->mirrors : std::make_shared<Mirrors>();
  job.parameters = parameters.get();
  job.arguments = arguments.data();
  job.argument_count = arguments.size();
  job.wanted = wanted.data();
  job.wanted_count = wanted.size();
  require_distinct(context.registry, call.targets);
  for (Target target : call.targets) {
    const Output& output = find_output(operation, target.output);
    if (!target.inside.empty()) continue;
    require_kind(context.registry, target.path, output);
    target.output = output.name;
    if (!context.follows()) job.untried_targets.push_back(std::move(target));
  }
  abi::call(entry.functions->plan, entry.functions->self, static_cast<plenor_job*>(&job));

  for (const char* name : wanted) {
    const auto found = job.outputs.find(name);
    if (found == job.outputs.end() ||
        found->second.spec().kind != find_output(operation, name).kind) {
      fail(operation.name, " did not make its output '", name, "' as it describes it");
    }
    planned.outputs.push_back(found->second);
  }
  return planned;
}

}  // namespace plenor
