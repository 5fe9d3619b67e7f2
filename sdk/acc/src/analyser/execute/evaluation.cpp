#include "analyser/execute/evaluation.hpp"

#include "analyser/execute/attachments.hpp"
#include "analyser/execute/run_task.hpp"
#include "analyser/graph/fusion.hpp"
#include "analyser/output/device_sum.hpp"
#include "devices/buffer.hpp"
#include "values/storages.hpp"

namespace plenor {
namespace {

/// A value that is used twice is pulled twice, so chains that fork and join grow exponentially.
constexpr int most_maps_per_tile = 32;

/// A result on a device keeps its inputs, to be computed again if the device is lost. So that a
/// plan which loops does not hold every round, each so many goes to the host.
constexpr int most_generations = 8;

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
  return spec.bytes() <= context_.room() / 3;
}

Value Evaluation::make_array(const Spec& spec, Holding holding, bool zeroed) {
  if (holding != Holding::callers && !fits_in_memory(spec)) return {spec, spilled_storage(spec)};
  const std::shared_ptr<void> reservation =
      holding != Holding::callers ? context_.budget.reserve(spec.bytes()) : nullptr;
  const std::shared_ptr<std::byte> memory = context_.budget.allocate_uncounted(spec.bytes());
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
  }
  if (source.spec().kind != Kind::array) return source;

  if (!source.pending()) {
    Storage& storage = *source.storage();
    const bool is_away = holding != Holding::for_passes && Resident::of(storage) != nullptr;
    // A writable storage is in memory or spilled already: a copy would gain nothing.
    if (storage.address(Region::whole(source.shape())) != nullptr ||
        (holding != Holding::callers && storage.writable() && !is_away)) {
      return holding == Holding::callers ? uncounted(source) : source;
    }
    try {
      if (is_away) return as(total_of({source}, holding), value);
    } catch (const Error& error) {
      if (!is_fault_of_device(error)) throw;
    }
    source = copied(source, "reading");
  }
  if (source.shape().volume() == 0) return as(make_array(value.spec(), holding, false), value);
  return as(gather_pulled(make_chain(source.node()), source, holding), value);
}

Value Evaluation::hold_on_device(const Value& value) {
  const Spec& spec = value.spec();
  if (spec.kind != Kind::array || spec.bytes() == 0 || !may_keep_on_devices())
    return hold(value, Holding::callers);
  Device& best = *context_.devices.chosen(observer_).front();
  if (!best.has_own_memory() || spec.bytes() > best.info().largest_buffer)
    return hold(value, Holding::callers);
  if (!value.pending() && Resident::on(best.accelerator(), *value.storage()) != nullptr)
    return value;
  try {
    if (!value.pending()) return as(upload(best, value, false), value);
    const Value held = make_on(best, spec, false);
    const std::shared_ptr<Sink> sink = placing_sink(Holder::of(held));
    const std::optional<Value> source =
        is_pullable(value)
            ? value
            : complete(value, Holding::working, is_placed_whole(value) ? sink : nullptr);
    if (source)
      try_pull(source->pending() ? *source : copied(*source, "uploading"),
               Region::whole(spec.shape), sink, true);
    return as(held, value);
  } catch (const Error& error) {
    if (!is_fault_of_device(error)) throw;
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
  const Value stored = array.pending() ? *complete(array, Holding::working) : array;
  const Monitor::Timed timed(observer_,
                             stored.storage()->in_memory() ? Phase::compute : Phase::read);
  stored.read(region, data);
}

void Evaluation::stream(const Value& array, const std::shared_ptr<Sink>& sink, bool needed_again) {
  const Region whole = Region::whole(array.shape());
  const bool any_order = sink->block().rank() == 0;
  Value source = array;
  if (is_pullable(array)) {
    const bool free_to_choose = context_.settings.tile.rank() == 0;
    if ((any_order || free_to_choose) && try_pull(array, whole, sink, any_order)) return;
    source = hold(array, Holding::working);
  } else if (array.pending()) {
    const bool worth_holding = needed_again && fits_in_memory(array.spec());
    const std::unique_ptr<Peers> peers = peers_of(context_, observer_);
    const bool direct = any_order && is_placed_whole(array) &&
                        !(peers ? peers->agree(worth_holding) : worth_holding);
    const std::optional<Value> held = complete(array, Holding::working, direct ? sink : nullptr);
    if (!held) return;
    source = *held;
  }
  if (!context_.follows()) try_pull(copied(source, "writing"), whole, sink, true);
}

std::optional<Value> Evaluation::complete(const Value& value, Holding holding,
                                          const std::shared_ptr<Sink>& sink) {
  Node& node = *value.node();
  const std::lock_guard lock(node.mutex);
  if (node.results[value.output()]) return node.results[value.output()];

  gather(make_chain(value.node()), value.output(), holding, sink, node.results);
  if (!sink) {
    // Otherwise a plan that loops would hold every earlier round.
    node.inputs.clear();
    node.mirrors.reset();
  }
  return node.results[value.output()];
}

Value Evaluation::gather_pulled(Chain chain, const Value& array, Holding holding) {
  std::vector<std::optional<Value>> results(chain.node->outputs.size());
  gather(std::move(chain), array.output(), holding, nullptr, results);
  return as(*results[array.output()], array);
}

void Evaluation::gather(Chain chain, std::size_t wanted, Holding holding,
                        const std::shared_ptr<Sink>& sink,
                        std::vector<std::optional<Value>>& results) {
  const Region first = chain.node->regions.front();
  Placed placed = place(std::move(chain), first);
  bool stays = false;
  try {
    results = try_to_gather(placed, wanted, holding, sink, results, stays);
    return;
  } catch (const Error& error) {
    if (!stays || !is_fault_of_device(error)) throw;
  }
  // The tiles that were done may have been lost with the device.
  placed.devices = context_.placement.devices_for(placed.chain, observer_);
  placed.may_stay = placed.may_sum = false;
  results = try_to_gather(placed, wanted, holding, sink, results, stays);
}

std::vector<std::optional<Value>> Evaluation::try_to_gather(
    const Placed& placed, std::size_t wanted, Holding holding, const std::shared_ptr<Sink>& sink,
    std::vector<std::optional<Value>> results, bool& stays) {
  const Node& node = *placed.chain.node;
  const Region domain = Region::whole(node.domain);
  const bool covered = node.regions.front() == domain && !domain.empty();
  const bool kept_there = placed.may_stay && holding == Holding::for_passes &&
                          placed.devices.size() == 1 &&
                          generation_of(placed.chain) <= most_generations;
  const auto holding_of = [&](std::size_t output) {
    if (kept_there) return Holding::for_passes;
    return output == wanted && holding == Holding::callers ? holding : Holding::working;
  };
  Task task{placed.chain, node.regions, Sinks(node.outputs.size())};
  std::vector<Attributes> tables(node.outputs.size());
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const NodeOutput& output = node.outputs[i];
    if (results[i] || (node.pullable && i != wanted)) continue;
    if (i == wanted && sink) {
      task.sinks[i] = sink;
    } else if (output.combine == PLENOR_APPEND) {
      task.sinks[i] = appending_sink(tables[i] = output.columns);
    } else if (output.combine == PLENOR_ADD && can_sum_on_devices(placed, output.spec)) {
      stays = true;
      std::vector<Value> sums;
      for (Device* device : placed.devices) sums.push_back(make_on(*device, output.spec, true));
      task.sinks[i] =
          std::make_shared<DeviceSum>(sums, observer_, partial_sum_reporter(sums.front()));
    } else if (output.combine == PLENOR_ADD) {
      results[i] = make_array(output.spec, holding_of(i), true);
      task.sinks[i] = adding_sink(Holder::of(*results[i]), partial_sum_reporter(*results[i]));
    } else if (output.combine == PLENOR_REDUCE) {
      results[i] = make_array(output.spec, Holding::callers, true);
      task.sinks[i] = reducing_sink(node, i, Holder::of(*results[i]));
    } else {
      const bool there = kept_there && covered && suits(*placed.devices.front(), output.spec);
      stays = stays || there;
      results[i] = there ? make_on(*placed.devices.front(), output.spec, true)
                         : make_array(output.spec, holding_of(i), !covered);
      task.sinks[i] = placing_sink(Holder::of(*results[i]));
    }
  }
  run(task, placed.devices, true);

  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (!tables[i].is_none()) results[i] = Value(node.outputs[i].spec, std::move(tables[i]));
    if (auto* sum = dynamic_cast<DeviceSum*>(task.sinks[i].get()))
      results[i] = total_of(sum->finish(), holding_of(i));
    if (kept_there && task.sinks[i] && results[i]) allow_recovery(*results[i], placed.chain, i);
  }
  return results;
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
  if (region.empty()) return true;
  const Placed placed = place(make_chain(array.node()), region);
  Task task{placed.chain, {placed.chain.pulled(region)}, Sinks(placed.chain.node->outputs.size())};
  task.sinks[array.output()] = sink;
  return run(task, placed.devices, must_fit);
}

Chain Evaluation::make_chain(const std::shared_ptr<Node>& node) {
  Chain chain{fused(node), {}};
  const Holding holding =
      chain.node->pass.map_device != nullptr ? Holding::for_passes : Holding::working;
  for (const Value& input : chain.node->inputs) {
    const Feed& feed =
        chain.feeds.emplace_back(make_feed(input, most_maps_per_tile - chain.maps, holding));
    if (feed.producer) chain.maps += feed.producer->maps;
  }
  return chain;
}

Feed Evaluation::make_feed(const Value& input, int maps_left, Holding holding) {
  if (!is_pullable(input)) return {input.pending() ? hold(input, holding) : input, nullptr};
  const std::pair<const Node*, std::size_t> key{input.node().get(), input.output()};
  if (const auto cut = cuts_.find(key); cut != cuts_.end() && !cut->second.expired()) {
    return {Value(input.spec(), cut->second.lock()), nullptr};
  }
  auto producer = std::make_unique<Chain>(make_chain(input.node()));
  if (producer->maps <= maps_left) return {input, std::move(producer)};

  const Value held = gather_pulled(std::move(*producer), input, holding);
  if (cuts_.count(key) > 0) kept_cuts_.emplace_back(input, held);
  cuts_[key] = held.storage();
  return {held, nullptr};
}

Evaluation::Placed Evaluation::place(Chain chain, const Region& region) {
  std::vector<Device*> devices = context_.placement.devices_for(chain, observer_);
  Device& best = *devices.front();
  const bool apart = best.has_own_memory() && chain.node->maps_on(best.info());
  const bool lasting = purpose_ != Purpose::host_only;
  if (lasting && devices.size() == 1)
    use_mirrors(chain, chain.pulled(region), best, purpose_ == Purpose::plan);
  return {std::move(chain), std::move(devices), apart && lasting, apart};
}

bool Evaluation::run(const Task& task, const std::vector<Device*>& devices, bool must_fit) {
  const Chain& chain = task.chain;
  const Monitor::Timed timed(observer_, chain.node->phase);
  if (!observer_.on_pass) return run_task(task, devices, must_fit, context_, observer_);

  const auto start = std::chrono::steady_clock::now();
  const bool ran = run_task(task, devices, must_fit, context_, observer_);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  if (const std::string key = tuning_key(chain); ran && !key.empty()) {
    observer_.on_pass(key, chain.work(), taken.count());
  }
  return ran;
}

}  // namespace plenor
