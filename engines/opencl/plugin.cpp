// Offers every OpenCL device as an accelerator. No OpenCL call is made until the host lists them.
#include "plenor/plugin/entry.hpp"
#include "queue.hpp"

namespace plenor::opencl {
namespace {

struct Family {
  std::once_flag listed;
  std::deque<Device> devices;
  std::vector<const plenor_device*> descriptions;
  plenor_accelerator functions{};
};

Family& family_of(void* self) { return *static_cast<Family*>(self); }
Queue& queue_of(void* queue) { return *static_cast<Queue*>(queue); }
const Buffer& buffer_of(void* buffer) { return *static_cast<Buffer*>(buffer); }

void list(void* self, const plenor_device* const** devices, std::size_t* count) {
  Family& family = family_of(self);
  std::call_once(family.listed, [&] {
    family.devices = find_devices();
    for (const Device& device : family.devices)
      family.descriptions.push_back(&device.description());
  });
  *devices = family.descriptions.data();
  *count = family.descriptions.size();
}

void build(void* self, std::size_t device, const char* source, const char* options,
           void** program) {
  *program = &family_of(self).devices.at(device).build(source, options);
}

void open_queue(void* self, std::size_t device, void** queue) {
  *queue = new Queue(family_of(self).devices.at(device));
}

void allocate(void* queue, std::uint64_t bytes, void* memory, std::int32_t read_only,
              void** buffer) {
  *buffer = new Buffer(queue_of(queue).allocate(bytes, memory, read_only != 0));
}

void expose(void* queue, void* buffer) { queue_of(queue).expose(buffer_of(buffer)); }

void upload(void* queue, void* buffer, std::uint64_t offset, const void* data,
            std::uint64_t bytes) {
  queue_of(queue).upload(buffer_of(buffer), offset, data, bytes);
}

void download(void* queue, void* buffer, std::uint64_t offset, void* data, std::uint64_t bytes) {
  queue_of(queue).download(buffer_of(buffer), offset, data, bytes);
}

void clear(void* queue, void* buffer) { queue_of(queue).clear(buffer_of(buffer)); }

void group_limit(void* queue, void* program, const char* kernel, std::uint64_t* limit) {
  *limit = queue_of(queue).group_limit(program, kernel);
}

void launch(void* queue, const plenor_launch* request, double* compiling) {
  *compiling = queue_of(queue).launch(*request);
}

void wait(void* queue) { queue_of(queue).wait(); }

/// Gives OpenCL's failures their reasons.
template <auto Function, class... Arguments>
void translated(Arguments... arguments) {
  try {
    Function(arguments...);
  } catch (const cl::Error& error) {
    throw translate(error);
  }
}

template <auto Function, class... Arguments>
constexpr auto entry_for(void (* /*signature*/)(Arguments...)) {
  return abi::guarded<&translated<Function, Arguments...>>;
}

template <auto Function>
constexpr auto entry = entry_for<Function>(Function);

}  // namespace

/// Never destroyed: see Device.
const plenor_accelerator* make_family() {
  auto* family = new Family;
  family->functions = {sizeof(plenor_accelerator),
                       family,
                       "opencl",
                       entry<list>,
                       entry<build>,
                       entry<open_queue>,
                       [](void* queue) { delete &queue_of(queue); },
                       entry<allocate>,
                       [](void* buffer) { delete &buffer_of(buffer); },
                       entry<expose>,
                       entry<upload>,
                       entry<download>,
                       entry<clear>,
                       entry<group_limit>,
                       entry<launch>,
                       entry<wait>};
  return &family->functions;
}

}  // namespace plenor::opencl

PLENOR_PLUGIN("opencl", plugin) {
  plugin.add(plenor_interface{PLENOR_ACCELERATOR_INTERFACE, 1, plenor::opencl::make_family()});
}
