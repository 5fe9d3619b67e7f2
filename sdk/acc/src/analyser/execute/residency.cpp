// Which arrays stay in a device's own memory between passes.
#include "analyser/execute/evaluation.hpp"
#include "analyser/output/device_sum.hpp"

namespace plenor {

int Evaluation::generation_of(const Chain& chain) {
  int last = 0;
  chain.for_each_stored([&](const Value& array) {
    if (const Resident* resident = Resident::of(*array.storage()))
      last = std::max(last, resident->generation);
  });
  return last + 1;
}

bool Evaluation::suits(const Device& device, const Spec& spec) const {
  if (!device.has_own_memory() || spec.kind != Kind::array || !may_keep_on_devices()) return false;
  const std::size_t bytes = spec.bytes();
  const Pool& pool = device.pool();
  return bytes > Lane::small_copy && bytes <= device.info().largest_buffer &&
         bytes <= pool.budget() / 4 && bytes + pool.budget() / 2 <= pool.room() &&
         (device.is_discrete() || bytes <= context_.room() / 8);
}

Lane Evaluation::lane_on(Device& device) const {
  return {device, context_.budget, context_.threads, context_.settings.threads, observer_};
}

Value Evaluation::make_on(Device& device, const Spec& spec, bool counted) const {
  const Monitor::Timed timed(observer_, Phase::compute);
  Lane lane = lane_on(device);
  const auto resident =
      std::make_shared<Resident>(spec, device.pool(), lane.allocate(spec.bytes()), lane.profile());
  if (counted && !device.is_discrete())
    resident->reservation = context_.budget.reserve(spec.bytes());
  return {spec, resident};
}

Value Evaluation::upload(Device& device, const Value& array, bool counted) const {
  const Spec& spec = array.spec();
  const Monitor::Timed timed(observer_, Phase::compute);
  std::shared_ptr<Resident> resident;
  Lane lane = lane_on(device);
  const Monitor::Timed reading(
      observer_, array.storage()->in_memory() ? Phase::compute : Phase::read, Phase::compute);
  resident = std::make_shared<Resident>(
      spec, device.pool(), lane.fetch(*array.storage(), spec.dtype, Region::whole(spec.shape)),
      lane.profile());
  lane.settle();
  if (counted && !device.is_discrete())
    resident->reservation = context_.budget.reserve(spec.bytes());
  return {spec, resident};
}

void Evaluation::download(const Value& resident, const Value& target) const {
  const Resident& source = *Resident::of(*resident.storage());
  const Region whole = Region::whole(target.shape());
  const Monitor::Timed timed(observer_, Phase::compute);
  if (std::byte* address = target.storage()->address(whole)) {
    Device device(source.pool().accelerator().shared_from_this(), "auto");
    return lane_on(device).download(source.place().buffer, 0, address, target.spec().bytes());
  }
  const TileGrid bands = bands_of(target.dtype(), whole);
  std::vector<std::byte> band(byte_size(target.dtype(), bands[0].size));
  for (Index i = 0; i < bands.count(); ++i) {
    source.read(bands[i], band.data());
    target.storage()->write(bands[i], band.data());
  }
}

std::shared_ptr<Storage> Evaluation::add_mirror(Mirrors& mirrors, const Value& array,
                                                Device& device) const {
  try {
    std::shared_ptr<Storage> mirror = upload(device, array, true).storage();
    Resident::of(*mirror)->recover = [original = std::weak_ptr(array.storage())] {
      return original.lock();
    };
    mirrors.add(array.storage(), mirror);
    return mirror;
  } catch (const Error& error) {
    if (!is_fault_of_device(error)) throw;
    return nullptr;
  }
}

void Evaluation::use_mirrors(Chain& chain, const Region& region, Device& device, bool adds) const {
  const Node& node = *chain.node;
  // Chunks are read while the device works, which an upload in advance would not be.
  if (!device.has_own_memory() || node.pass.chunk_axis >= 0 || region.empty()) return;
  const bool on_device = node.maps_on(device.info());
  const Footprint footprint =
      node.footprint(region, (on_device ? device : context_.devices.host()).info());
  for (std::size_t i = 0; i < chain.feeds.size(); ++i) {
    Feed& feed = chain.feeds[i];
    const Region& read = footprint.inputs[i];
    if (feed.producer) use_mirrors(*feed.producer, feed.producer->pulled(read), device, adds);
    if (feed.producer || !on_device || !node.mirrors ||
        Resident::of(*feed.value.storage()) != nullptr)
      continue;
    std::shared_ptr<Storage> mirror =
        node.mirrors->find(feed.value.storage(), device.accelerator());
    if (!mirror && adds && 2 * read.volume() > feed.value.shape().volume() &&
        suits(device, feed.value.spec())) {
      mirror = add_mirror(*node.mirrors, feed.value, device);
    }
    if (mirror) feed.value = Value(feed.value.spec(), mirror);
  }
}

bool Evaluation::can_sum_on_devices(const Placed& placed, const Spec& spec) const {
  // Several take their tiles in turn, which suits only those of one speed.
  const bool previews_fit = placed.devices.size() == 1 || !observer_.on_partial_sum;
  return placed.may_sum && previews_fit &&
         std::all_of(placed.devices.begin(), placed.devices.end(), [&](const Device* device) {
           return device->is_like(*placed.devices.front()) && suits(*device, spec) &&
                  DeviceSum::can_add(spec.dtype, device->info());
         });
}

Value Evaluation::total_of(const std::vector<Value>& sums, Holding holding) {
  if (holding == Holding::for_passes) return sums.front();
  const Spec& spec = sums.front().spec();
  Value total = make_array(spec, holding, false);
  download(sums.front(), total);
  for (std::size_t i = 1; i < sums.size(); ++i) {
    const Value part = make_array(spec, Holding::callers, false);
    const Region whole = Region::whole(spec.shape);
    download(sums[i], part);
    adding_sink(Holder::of(total))->commit(whole, part.storage()->address(whole));
  }
  return total;
}

void Evaluation::allow_recovery(const Value& result, const Chain& chain, std::size_t output) {
  Resident* resident =
      result.spec().kind == Kind::array ? Resident::of(*result.storage()) : nullptr;
  if (resident == nullptr) return;
  resident->generation = generation_of(chain);
  resident->recover = [again = Value(result.spec(), std::make_shared<Node>(*chain.node), output),
                       lasting = context_.weak_from_this()] {
    const std::shared_ptr<Context> context = lasting.lock();
    Observer unheard;
    return context ? Evaluation(*context, unheard, Purpose::host_only)
                         .hold(again, Holding::working)
                         .storage()
                   : nullptr;
  };
}

}  // namespace plenor
