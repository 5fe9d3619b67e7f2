#include "analyser/execute/residency.hpp"

namespace plenor {

std::shared_ptr<Storage> Mirrors::find(const std::shared_ptr<Storage>& original,
                                       const Accelerator& device) {
  const std::lock_guard lock(mutex_);
  const auto is_gone = [](const auto& pair) { return pair.first.expired(); };
  mirrors_.erase(std::remove_if(mirrors_.begin(), mirrors_.end(), is_gone), mirrors_.end());
  for (const auto& [known, mirror] : mirrors_) {
    if (known.lock() == original && Resident::on(device, *mirror) != nullptr) return mirror;
  }
  return nullptr;
}

void Mirrors::add(const std::shared_ptr<Storage>& original, std::shared_ptr<Storage> mirror) {
  const std::lock_guard lock(mutex_);
  mirrors_.emplace_back(original, std::move(mirror));
}

bool Residency::suits(const Device& device, const Spec& spec) const {
  if (!device.has_own_memory() || spec.kind != Kind::array || !is_possible()) return false;
  const std::size_t bytes = spec.bytes();
  const Pool& pool = device.pool();
  return bytes > Lane::small_copy && bytes <= device.info().largest_buffer &&
         bytes <= pool.budget() / 4 && bytes + pool.budget() / 2 <= pool.room() &&
         (device.is_discrete() || bytes <= context_.room() / 8);
}

Lane Residency::lane_on(Device& device) const {
  return {device, context_.budget, context_.threads, context_.settings.threads, observer_};
}

Value Residency::make(Device& device, const Spec& spec, bool counted) const {
  const Monitor::Timed timed(observer_, Phase::compute);
  Lane lane = lane_on(device);
  const auto resident =
      std::make_shared<Resident>(spec, device.pool(), lane.allocate(spec.bytes()), lane.profile());
  if (counted && !device.is_discrete())
    resident->reservation = context_.budget.reserve(spec.bytes());
  return {spec, resident};
}

Value Residency::upload(Device& device, const Value& array, bool counted) const {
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

void Residency::download(const Value& resident, const Value& target) const {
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

std::shared_ptr<Storage> Residency::add_mirror(Mirrors& mirrors, const Value& array,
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

void Residency::use_mirrors(Chain& chain, const Region& region, Device& device, bool adds) const {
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

}  // namespace plenor
