#include "plenor/acc/analyser.hpp"

#include <optional>
#include <utility>

#include "analyser/execute/attachments.hpp"
#include "analyser/execute/evaluation.hpp"
#include "files/output_file.hpp"
#include "loading/job_handle.hpp"
#include "plenor/acc/host_table.hpp"
#include "plenor/acc/streams.hpp"
#include "plenor/core/system.hpp"
#include "plenor/plugin/job.hpp"

namespace plenor {
namespace {

Settings completed(Settings settings) {
  const int neighbours = settings.cluster ? settings.cluster->membership().local_ranks : 1;
  if (settings.threads <= 0) {
    // A launcher may have bound this rank to its share already.
    settings.threads = usable_cores();
    if (neighbours > 1 && owns_every_core())
      settings.threads = std::max(settings.threads / neighbours, 1);
  }
  if (settings.memory == 0) settings.memory = usable_memory() / 2 / neighbours;
  return settings;
}

Attributes without(const Attributes& group, std::string_view left_out) {
  Attributes rest = Attributes::group();
  for (const auto& [name, member] : group.members()) {
    if (name != left_out) rest.set(name, member);
  }
  return rest;
}

/// A plan is shown only the last step that made each input. Attributes are copied several times on
/// their way through a plugin, and a long history would cost a small call ten times its work.
std::optional<Call> without_history(const Call& call) {
  std::optional<Call> shorter;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const Value& value = call.arguments[i].value;
    const Spec& spec = value.spec();
    const Attributes& made_by = spec.attributes["made_by"];
    if (!made_by.has("earlier")) continue;
    Attributes attributes = without(spec.attributes, "made_by");
    attributes.set("made_by", without(made_by, "earlier"));
    if (!shorter) shorter = call;
    shorter->arguments[i].value =
        value.relabelled({spec.kind, spec.dtype, spec.shape, spec.axes, std::move(attributes)});
  }
  return shorter;
}

/// A resumed job, and every rank of a cluster, plans its calls anew. They must be the same calls.
void require_same_call(const Call& call, Context& context, Observer& observer) {
  if (takes_stream(context.registry.operation(call.operation).descriptor)) {
    refuse(call.operation, " sees its frames once, so it takes no --checkpoint and no cluster");
  }
  if (const auto peers = peers_of(context, observer)) peers->compare(call);
  if (observer.checkpoint && !context.follows()) journal_of(context, observer)->note(call);
}

/// The call, and those that made its first input.
Attributes provenance(const Call& call, Attributes parameters) {
  constexpr std::size_t longest_history = 32;
  std::vector<std::string> files;
  for (const Argument& argument : call.arguments) {
    if (!argument.value.origin().empty()) files.push_back(argument.value.origin());
  }
  Attributes made_by = Attributes::group({{"operation", call.operation}, {"version", version()}});
  made_by.set("parameters", std::move(parameters));
  if (!files.empty()) made_by.set("inputs", files);
  if (call.arguments.empty()) return made_by;

  const Attributes& last = call.arguments.front().value.spec().attributes["made_by"];
  if (!last.is_group()) return made_by;
  Attributes earlier =
      last["earlier"].type() == Attributes::Type::list ? last["earlier"] : Attributes();
  if (earlier.size() < longest_history) earlier.push_back(without(last, "earlier"));
  made_by.set("earlier", std::move(earlier));
  return made_by;
}

}  // namespace

Context::Context(const Registry& loaded, const Settings& given)
    : registry(loaded),
      host_table(plenor::host_table()),
      settings(completed(given)),
      budget(settings.memory),
      files(registry, settings.memory),
      devices(registry, settings) {}

Analyser::Analyser(const Registry& registry, const Settings& settings)
    : context_(std::make_shared<Context>(registry, settings)) {}

Analyser::~Analyser() = default;

const Registry& Analyser::registry() const { return context_->registry; }

const Files& Analyser::files() const { return context_->files; }

std::size_t Analyser::peak_memory() const { return context_->budget.peak(); }

std::vector<Value> Analyser::plan(const Call& call, Observer& observer) const {
  if (observer.checkpoint || context_->ranks() > 1) require_same_call(call, *context_, observer);
  const Monitor::Timed timed(observer, Phase::compute);
  const std::optional<Call> shorter = without_history(call);
  PlannedCall planned = plan_call(shorter ? *shorter : call, *context_, observer, nullptr);
  Attributes made_by = provenance(call, std::move(planned.parameters));
  for (std::size_t i = 0; i < planned.outputs.size(); ++i) {
    Value& output = planned.outputs[i];
    Spec spec = output.spec();
    made_by.set("output", planned.output_names[i]);
    const bool is_last = i + 1 == planned.outputs.size();
    spec.attributes.set("made_by", is_last ? std::exchange(made_by, {}) : made_by);
    output = output.relabelled(std::move(spec)).with_origin("");
  }
  return std::move(planned.outputs);
}

std::vector<Value> Analyser::add_pass(std::unique_ptr<const plugin::Pass> pass,
                                      const std::vector<Value>& inputs, Observer& observer) const {
  JobHandle handle(*context_, observer, 0);
  std::vector<plugin::Value> lent;
  lent.reserve(inputs.size());
  for (const Value& input : inputs) lent.emplace_back(ValueHandle::make(input));
  std::vector<Value> outputs;
  for (const plugin::Value& output : plugin::Job(&handle).add_pass(std::move(pass), lent)) {
    outputs.push_back(ValueHandle::of(output.get()).value());
  }
  return outputs;
}

Value Analyser::load(const Value& value, Observer& observer) const {
  return Evaluation(*context_, observer).hold(value, Holding::callers);
}

Value Analyser::keep(const Value& value, Observer& observer) const {
  return Evaluation(*context_, observer).hold(value, Holding::working);
}

Value Analyser::hold(const Value& value, Observer& observer) const {
  return Evaluation(*context_, observer).hold_on_device(value);
}

void Analyser::read(const Value& array, const Region& region, void* data,
                    Observer& observer) const {
  Evaluation(*context_, observer).read(array, region, data);
}

void Analyser::write(const Value& array, const Value& target, Observer& observer) const {
  // Only the first process of a cluster would be sent the tiles, and each has a target to fill.
  if (context_->settings.cluster) {
    const Region whole = Region::whole(array.shape());
    return target.storage()->write(whole, load(array, observer).storage()->address(whole));
  }
  Evaluation(*context_, observer).stream(array, placing_sink(Holder::of(target)), false);
}

void Analyser::save(const std::vector<Destination>& destinations, const Attributes& format_options,
                    Observer& observer) const {
  const bool writes = !context_->follows();
  OutputFiles files(registry(), context_->files, format_options, context_->settings, observer);
  for (const auto& [path, name, value, inside, options] : destinations) {
    if (writes) files.add({name, path, inside, options}, value.spec());
  }

  Evaluation evaluation(*context_, observer);
  for (std::size_t i = 0; i < destinations.size(); ++i) {
    const Value& value = destinations[i].value;
    if (value.spec().kind == Kind::array) {
      const std::shared_ptr<Sink> file = writes ? files.sink(i) : nullptr;
      const std::unique_ptr<Peers> peers = peers_of(*context_, observer);
      evaluation.stream(value, peers ? peers->agree(file) : file, i + 1 < destinations.size());
    } else {
      const Value kept = keep(value, observer);
      if (writes) files.write_content(i, kept.content());
    }
    if (writes) files.finish(i);
  }
  observer.throw_if_cancelled();
  files.commit();
}

Value Analyser::run(const Call& call) const {
  Observer observer;
  return load(plan(call, observer).front(), observer);
}

}  // namespace plenor
