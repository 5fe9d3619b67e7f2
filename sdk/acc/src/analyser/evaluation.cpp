#include "analyser/evaluation.hpp"

#include "analyser/buffer.hpp"
#include "analyser/fusion.hpp"
#include "analyser/scheduler.hpp"
#include "cluster/ranks.hpp"
#include "values/storages.hpp"

namespace plenor {
namespace {

/// A value that is used twice is pulled twice, so chains that fork and join grow exponentially.
constexpr int most_maps_per_tile = 32;

bool is_pullable(const Value& value) { return value.pending() && value.node()->pullable; }

bool is_placed_whole(const Value& pending) {
  const Node& node = *pending.node();
  return node.outputs[pending.output()].combine == PLENOR_PLACE &&
         node.regions.front() == Region::whole(node.domain);
}

/// Owns a working result, which counts against the budget while it is held through this.
struct Counted {
  std::shared_ptr<void> reservation;
  std::shared_ptr<Storage> storage;

  void operator()(Storage* /*unused*/) const {}
};

/// The same memory, which a caller may keep for good without starving later jobs.
Value uncounted(const Value& array) {
  const auto* counted = std::get_deleter<Counted>(array.storage());
  if (counted == nullptr) return array;
  return Value(array.spec(), counted->storage).with_origin(array.origin());
}

Value as(const Value& data, const Value& named) {
  return data.relabelled(named.spec()).with_origin(named.origin());
}

}  // namespace

bool Evaluation::fits_in_memory(const Spec& spec) const {
  return spec.bytes() <= workshop_.room() / 3;
}

Value Evaluation::make_array(const Spec& spec, Holding holding, bool zeroed) {
  if (holding == Holding::working && !fits_in_memory(spec)) return {spec, spilled_storage(spec)};
  const std::shared_ptr<void> reservation =
      holding == Holding::working ? workshop_.budget.reserve(spec.bytes()) : nullptr;
  const std::shared_ptr<std::byte> memory = workshop_.budget.allocate_uncounted(spec.bytes());
  if (zeroed) {
    const Monitor::Timed timed(observer_, Phase::compute);
    std::memset(memory.get(), 0, spec.bytes());
  }
  const auto storage = dense_storage(spec.dtype, Region::whole(spec.shape), memory);
  if (!reservation) return {spec, storage};
  return {spec, std::shared_ptr<Storage>(storage.get(), Counted{reservation, storage})};
}

Value Evaluation::hold(const Value& value, Holding holding) {
  Value source = value;
  if (value.pending() && !is_pullable(value)) {
    source = as(*complete(value, holding), value);
    if (holding == Holding::working) return source;
  }
  if (source.spec().kind != Kind::array) return source;

  const Region whole = Region::whole(source.shape());
  if (!source.pending()) {
    const Storage& storage = *source.storage();
    // A writable storage is in memory or spilled already: a copy would gain nothing.
    if (storage.address(whole) != nullptr || (holding == Holding::working && storage.writable())) {
      return holding == Holding::callers ? uncounted(source) : source;
    }
    source = copied(source, "reading");
  }
  const Value held = make_array(value.spec(), holding, false);
  try_pull(source, whole, placing_sink(Holder::of(held)), true);
  return held.with_origin(value.origin());
}

Value Evaluation::hold_on_device(const Value& value) {
  const Spec& spec = value.spec();
  // Checkpoints and other ranks take every result from the host.
  if (spec.kind != Kind::array || spec.bytes() == 0 || observer_.checkpoint ||
      workshop_.ranks() > 1) {
    return hold(value, Holding::callers);
  }
  const Worker& best = *workshop_.crew.chosen(observer_).front();
  if (best.device().shares_memory != 0 || spec.bytes() > best.device().largest_buffer) {
    return hold(value, Holding::callers);
  }
  const Region whole = Region::whole(spec.shape);
  if (!value.pending() && resident_buffer(*value.storage(), best.accelerator(), whole) != nullptr) {
    return value;
  }
  try {
    const Value held(spec, resident_storage(spec, best.shared_accelerator()));
    const std::shared_ptr<Sink> sink = placing_sink(Holder::of(held));
    std::optional<Value> source = value;
    if (value.pending() && !is_pullable(value)) {
      source = complete(value, Holding::working, is_placed_whole(value) ? sink : nullptr);
    }
    if (source)
      try_pull(source->pending() ? *source : copied(*source, "uploading"), whole, sink, true);
    return held.with_origin(value.origin());
  } catch (const Error& error) {
    if (error.status() != Status::out_of_memory && error.status() != Status::device_failed) throw;
  }
  return hold(value, Holding::callers);
}

void Evaluation::read(const Value& array, const Region& region, void* data) {
  require_inside(array.spec(), region);
  if (is_pullable(array)) {
    const auto target =
        dense_storage(array.dtype(), region, borrowed(static_cast<std::byte*>(data)));
    try_pull(array, region, placing_sink({target, array.dtype(), region}), true);
    return;
  }
  const Value stored = array.pending() ? hold(array, Holding::working) : array;
  const Monitor::Timed timed(observer_,
                             stored.storage()->in_memory() ? Phase::compute : Phase::read);
  stored.read(region, data);
}

void Evaluation::stream(const Value& array, const std::shared_ptr<Sink>& sink, bool needed_again) {
  const Region whole = Region::whole(array.shape());
  const bool any_order = sink->block().rank() == 0;
  Value source = array;
  if (is_pullable(array)) {
    const bool free_to_choose = workshop_.settings.tile.rank() == 0;
    if ((any_order || free_to_choose) && try_pull(array, whole, sink, any_order)) return;
    source = hold(array, Holding::working);
  } else if (array.pending()) {
    const bool worth_holding = needed_again && fits_in_memory(array.spec());
    const bool direct =
        any_order && is_placed_whole(array) &&
        agreed(topic::choice, worth_holding ? "hold" : "", workshop_, observer_).empty();
    const std::optional<Value> held = complete(array, Holding::working, direct ? sink : nullptr);
    if (!held) return;
    source = *held;
  }
  if (!workshop_.follows()) try_pull(copied(source, "writing"), whole, sink, true);
}

std::optional<Value> Evaluation::complete(const Value& value, Holding holding,
                                          const std::shared_ptr<Sink>& sink) {
  Node& node = *value.node();
  const std::lock_guard lock(node.mutex);
  if (node.results[value.output()]) return node.results[value.output()];

  const Step step = make_step(value.node());
  Task task{step, node.regions, Sinks(node.outputs.size())};
  std::vector<std::optional<Value>> results = node.results;
  std::vector<Attributes> tables(node.outputs.size());
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const NodeOutput& output = node.outputs[i];
    const Holding its_holding = i == value.output() ? holding : Holding::working;
    if (results[i]) continue;
    if (i == value.output() && sink) {
      task.sinks[i] = sink;
    } else if (output.combine == PLENOR_APPEND) {
      task.sinks[i] = appending_sink(tables[i] = output.columns);
    } else if (output.combine == PLENOR_ADD) {
      results[i] = make_array(output.spec, its_holding, true);
      task.sinks[i] = adding_sink(Holder::of(*results[i]), partial_sum_reporter(*results[i]));
    } else if (output.combine == PLENOR_REDUCE) {
      results[i] = make_array(output.spec, Holding::callers, true);
      task.sinks[i] = reducing_sink(node, i, Holder::of(*results[i]));
    } else {
      const Region domain = Region::whole(node.domain);
      results[i] =
          make_array(output.spec, its_holding, node.regions.front() != domain || domain.empty());
      task.sinks[i] = placing_sink(Holder::of(*results[i]));
    }
  }
  run(task, true);

  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (!tables[i].is_none()) results[i] = Value(node.outputs[i].spec, std::move(tables[i]));
  }
  node.results = std::move(results);
  // Otherwise a plan that loops would hold every earlier round.
  if (!sink) node.inputs.clear();
  return node.results[value.output()];
}

std::function<void()> Evaluation::partial_sum_reporter(const Value& sum) {
  using Clock = std::chrono::steady_clock;
  if (!observer_.on_partial_sum || !sum.storage()->in_memory()) return {};
  return [this, sum, due = Clock::now()]() mutable {
    if (Clock::now() < due) return;
    const Value copy = Value::zeros(sum.spec());
    const Region whole = Region::whole(sum.shape());
    sum.read(whole, copy.storage()->address(whole));
    observer_.on_partial_sum(copy);
    due = Clock::now() + std::chrono::milliseconds(300);
  };
}

bool Evaluation::try_pull(const Value& array, const Region& region,
                          const std::shared_ptr<Sink>& sink, bool must_fit) {
  return region.empty() || pull(make_step(array.node()), array.output(), region, sink, must_fit);
}

bool Evaluation::pull(const Step& step, std::size_t output, const Region& region,
                      const std::shared_ptr<Sink>& sink, bool must_fit) {
  Task task{step, {step.pulled(region)}, Sinks(step.node->outputs.size())};
  task.sinks[output] = sink;
  return run(task, must_fit);
}

Step Evaluation::make_step(const std::shared_ptr<Node>& node) {
  Step step{fused(node), {}};
  for (const Value& input : step.node->inputs) {
    const Feed& feed = step.feeds.emplace_back(make_feed(input, most_maps_per_tile - step.maps));
    if (feed.producer) step.maps += feed.producer->maps;
  }
  return step;
}

Feed Evaluation::make_feed(const Value& input, int maps_left) {
  if (!is_pullable(input))
    return {input.pending() ? hold(input, Holding::working) : input, nullptr};
  const std::pair<const Node*, std::size_t> key{input.node().get(), input.output()};
  if (const auto cut = cuts_.find(key); cut != cuts_.end() && !cut->second.expired()) {
    return {Value(input.spec(), cut->second.lock()), nullptr};
  }
  auto producer = std::make_unique<Step>(make_step(input.node()));
  if (producer->maps <= maps_left) return {input, std::move(producer)};

  const Value held = make_array(input.spec(), Holding::working, false);
  pull(*producer, input.output(), Region::whole(input.shape()), placing_sink(Holder::of(held)),
       true);
  if (cuts_.count(key) > 0) kept_cuts_.emplace_back(input, held);
  cuts_[key] = held.storage();
  return {held, nullptr};
}

bool Evaluation::run(const Task& task, bool must_fit) {
  const Step& step = task.step;
  const std::vector<Worker*> workers = workshop_.placement.workers_for(step, observer_);
  const Monitor::Timed timed(observer_, step.node->phase);
  if (!observer_.on_pass) return run_task(task, workers, must_fit, workshop_, observer_);

  const auto start = std::chrono::steady_clock::now();
  const bool ran = run_task(task, workers, must_fit, workshop_, observer_);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  if (const std::string key = tuning_key(step); ran && !key.empty()) {
    observer_.on_pass(key, step.work(), taken.count());
  }
  return ran;
}

}  // namespace plenor
