// Offers every OpenCL device as an accelerator. Loading this calls no driver.
#include "family.hpp"
#include "plenor/abi/absence.h"
#include "queue.hpp"

namespace plenor::opencl {
namespace {

/// What the host holds. A forked process neither uses nor frees these.
struct Owner {
  Family& family;
  Device& device;
};
struct LentQueue : Queue {
  Owner owner;
};
struct LentBuffer : Buffer {
  Owner owner;
};
struct LentFence : Fence {
  Owner owner;
};

template <class Lent>
void destroy(const Lent* lent) {
  if (lent->owner.family.is_forked()) return;
  const auto turn = lent->owner.device.take_turn();
  delete lent;
}

/// A queue or a fence, for the length of one call.
template <class Lent = LentQueue>
class InUse {
 public:
  explicit InUse(void* lent) : lent_(static_cast<Lent*>(lent)) {
    lent_->owner.family.require_unforked();
    turn_ = lent_->owner.device.take_turn();
  }
  Lent* operator->() const { return lent_; }

 private:
  Lent* lent_;
  std::unique_lock<std::mutex> turn_;
};

Family& family_of(void* self) { return *static_cast<Family*>(self); }
const Buffer& buffer_of(void* buffer) { return *static_cast<Buffer*>(buffer); }

void list(void* self, const plenor_device* const** devices, std::size_t* count) {
  const std::vector<const plenor_device*>& listed = family_of(self).list();
  *devices = listed.data();
  *count = listed.size();
}

void build(void* self, std::size_t number, const char* source, const char* options,
           void** program) {
  Device& device = family_of(self).device(number);
  const auto turn = device.take_turn();
  *program = &device.build(source, options);
}

void open_queue(void* self, std::size_t number, void** queue) {
  const Owner owner{family_of(self), family_of(self).device(number)};
  const auto turn = owner.device.take_turn();
  *queue = new LentQueue{Queue(owner.device), owner};
}

void close_queue(void* queue) { destroy(static_cast<LentQueue*>(queue)); }

void allocate(void* lent, std::uint64_t bytes, void* memory, std::int32_t read_only,
              void** buffer) {
  const InUse queue(lent);
  Buffer* made = new LentBuffer{queue->allocate(bytes, memory, read_only != 0), queue->owner};
  *buffer = made;
}

void release(void* buffer) { destroy(static_cast<const LentBuffer*>(&buffer_of(buffer))); }

void expose(void* queue, void* buffer) { InUse(queue)->expose(buffer_of(buffer)); }

void upload(void* queue, void* buffer, std::uint64_t offset, const void* data,
            std::uint64_t bytes) {
  InUse(queue)->upload(buffer_of(buffer), offset, data, bytes);
}

void download(void* queue, void* buffer, std::uint64_t offset, void* data, std::uint64_t bytes) {
  InUse(queue)->download(buffer_of(buffer), offset, data, bytes);
}

void clear(void* queue, void* buffer) { InUse(queue)->clear(buffer_of(buffer)); }

void group_limit(void* queue, void* program, const char* kernel, std::uint64_t* limit) {
  *limit = InUse(queue)->group_limit(program, kernel);
}

void launch(void* queue, const plenor_launch* request, double* compiling) {
  *compiling = InUse(queue)->launch(*request);
}

void wait(void* queue) { InUse(queue)->wait(); }

void pin(void* lent, std::uint64_t bytes, void** buffer, void** memory) {
  const InUse queue(lent);
  Buffer* made = new LentBuffer{queue->pin(bytes), queue->owner};
  *buffer = made;
  *memory = made->pinned.get();
}

void copy(void* queue, const plenor_copy* box) { InUse(queue)->copy(*box); }

void signal(void* lent, void** fence) {
  const InUse queue(lent);
  *fence = new LentFence{queue->signal(), queue->owner};
}

void follow(void* queue, void* fence) { InUse(queue)->follow(*static_cast<LentFence*>(fence)); }

void poll(void* lent, std::int32_t waits, std::int32_t* passed) {
  const InUse<LentFence> fence(lent);
  *passed = fence->commands->have_ended(fence->mark, waits != 0) ? 1 : 0;
}

void release_fence(void* fence) { destroy(static_cast<LentFence*>(fence)); }

void watch(void* lent, plenor_watcher* watcher) {
  auto* queue = static_cast<LentQueue*>(lent);
  if (!queue->owner.family.is_forked()) queue->watch(watcher);
}

std::int32_t has_no_driver(void* self) {
  abi::ErrorSlot ignored;
  bool none = false;
  abi::guard(&ignored, [&] { none = installed_drivers(family_of(self).system()).empty(); });
  return none ? 1 : 0;
}

void run_probe(void* self, const char* request, plenor_receiver* answer) {
  abi::give(answer, probe(family_of(self).system(), request).text());
}

/// It needs the host as it starts, so it does without PLENOR_PLUGIN.
struct Engine {
  explicit Engine(const System& system) : family(system) { prepare_environment(system); }

  Family family;
  plenor_accelerator accelerator{sizeof(plenor_accelerator),
                                 &family,
                                 "opencl",
                                 abi::guarded<list>,
                                 abi::guarded<build>,
                                 abi::guarded<open_queue>,
                                 close_queue,
                                 abi::guarded<allocate>,
                                 release,
                                 abi::guarded<expose>,
                                 abi::guarded<upload>,
                                 abi::guarded<download>,
                                 abi::guarded<clear>,
                                 abi::guarded<group_limit>,
                                 abi::guarded<launch>,
                                 abi::guarded<wait>,
                                 abi::guarded<pin>,
                                 abi::guarded<copy>,
                                 abi::guarded<signal>,
                                 abi::guarded<follow>,
                                 abi::guarded<poll>,
                                 release_fence,
                                 watch};
  plenor_isolated_task task{sizeof(plenor_isolated_task), &family, abi::guarded<run_probe>};
  plenor_absence absence{sizeof(plenor_absence), &family, has_no_driver};
  std::array<plenor_interface, 3> interfaces{{{PLENOR_ACCELERATOR_INTERFACE, 1, &accelerator},
                                              {probe_task, 1, &task},
                                              {PLENOR_ABSENCE_INTERFACE, 1, &absence}}};
  plenor_plugin plugin{sizeof(plenor_plugin), PLENOR_ABI_VERSION, sizeof(plenor_host), "opencl",
                       interfaces.data(),     interfaces.size()};
};

}  // namespace
}  // namespace plenor::opencl

extern "C" PLENOR_EXPORT const plenor_plugin* plenor_plugin_entry(const plenor_host* host,
                                                                  plenor_error* error) {
  const plenor_plugin* offered = nullptr;
  plenor::abi::guard(error, [&] {
    if (host->size < sizeof(plenor_host)) plenor::fail("it needs a newer plenor");
    // Never destroyed: see Device.
    static auto* const engine = new plenor::opencl::Engine(plenor::plugin::System(*host));
    offered = &engine->plugin;
  });
  return offered;
}
