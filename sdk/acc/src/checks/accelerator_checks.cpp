#include <future>
#include <numeric>

#include "devices/boxes.hpp"
#include "loading/offers.hpp"
#include "plenor/acc/plugin_checks.hpp"
#include "plenor/acc/queue.hpp"

namespace plenor {
namespace {

using Bytes = std::vector<std::uint8_t>;

// It shows whether every item ran, with its scalars, its build options and its group's local
// memory.
constexpr const char* trial_source = R"(
kernel void trial(global int* out, global const int* absent, int width, long step, local int* shared) {
  const int x = get_global_id(0), own = get_local_id(0);
  shared[own] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  const int at = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * width + x;
  if (x < width) out[at] += at * (int)(step >> 32) + shared[own ^ 1] + OFFSET;
})";

/// One device, and its index for --device.
struct Subject {
  Accelerator& accelerator;
  std::size_t index;
};

Bytes download(Queue& queue, const Queue::Memory& buffer, std::size_t offset, std::size_t bytes) {
  Bytes data(bytes, 0xA5);
  queue.wait();
  queue.download(buffer.get(), offset, data.data(), bytes);
  return data;
}

void check_limits(const Subject& subject) {
  const plenor_device& device = subject.accelerator.device();
  if (*device.name == '\0' || *device.language == '\0') fail("give it a name and a language");
  if (device.variant != PLENOR_CPU && device.variant != PLENOR_GPU) {
    fail("its variant must be PLENOR_CPU or PLENOR_GPU");
  }
  if (device.compute_units == 0 || device.largest_group == 0 || device.largest_buffer == 0 ||
      device.memory < device.largest_buffer) {
    fail("set its compute_units, largest_group, largest_buffer and memory, which tiles must fit");
  }
}

void check_buffers(const Subject& subject) {
  const std::unique_ptr<Queue> queue = subject.accelerator.open_queue();
  for (const std::size_t size : {1, 67, 4099, 1 << 20}) {
    Bytes data(size);
    std::iota(data.begin(), data.end(), 1);
    const Queue::Memory buffer = queue->allocate(size, nullptr, false);
    queue->upload(buffer.get(), 0, data.data(), size);
    if (download(*queue, buffer, 0, size) != data) fail(size, " bytes do not come back as sent");
    const std::size_t offset = size / 3;
    queue->upload(buffer.get(), offset, Bytes(offset + 1, 7).data(), offset + 1);
    std::fill_n(&data[offset], offset + 1, 7);
    if (download(*queue, buffer, 0, size) != data) fail("upload ignores its offset or its size");
    if (download(*queue, buffer, size - 1, 1)[0] != data.back())
      fail("download ignores its offset");
    queue->clear(buffer.get());
    if (download(*queue, buffer, 0, size) != Bytes(size))
      fail("clear leaves some of ", size, " bytes");
  }
  if (subject.accelerator.device().shares_memory == 0) return;
  Bytes own(131, 9);
  const Queue::Memory shared = queue->allocate(own.size() - 1, &own[1], false);
  queue->clear(shared.get());
  queue->expose(shared.get());
  if (own[0] != 9 || std::count(own.begin(), own.end(), 0) != 130) {
    fail("it claims to share memory, but expose does not make the host's memory current");
  }
}

/// A box goes up through one queue, and from buffer to buffer and down through another.
void check_copies(const Subject& subject) {
  const std::unique_ptr<Queue> sending = subject.accelerator.open_queue();
  const std::unique_ptr<Queue> fetching = subject.accelerator.open_queue();
  const Region whole = Region::whole({5, 7, 9});
  const Region box{{1, 2, 3}, {3, 4, 5}};
  const auto bytes = static_cast<std::size_t>(whole.volume());
  Bytes sent(bytes);
  std::iota(sent.begin(), sent.end(), 1);
  const std::shared_ptr<std::byte> pinned = sending->pin(bytes);
  std::memcpy(pinned.get(), sent.data(), bytes);
  const Queue::Memory first = sending->allocate(bytes, nullptr, false);
  const Queue::Memory second = sending->allocate(bytes, nullptr, false);
  const auto copy = [](Queue& queue, const Place& from, const Place& to) {
    for_each_box(DType::uint8, from, to, [&](const plenor_copy& part) { queue.copy(part); });
  };
  Bytes expected(bytes);
  Bytes arrived(bytes);
  Bytes cropped(static_cast<std::size_t>(box.volume()));
  copy(*sending, {nullptr, pinned.get(), whole}, {first.get(), nullptr, whole});
  fetching->follow(sending->signal());
  copy(*fetching, {first.get(), nullptr, whole}, {second.get(), nullptr, box});
  copy(*fetching, {second.get(), nullptr, box}, {nullptr, arrived.data(), whole});
  fetching->signal().wait();
  copy_shared(DType::uint8, sent.data(), whole, cropped.data(), box);
  copy_shared(DType::uint8, cropped.data(), box, expected.data(), whole);
  if (arrived != expected)
    fail("a box does not come back as sent. Mind the pitches, and the fences");
}

void* build(const Subject& subject, const char* source) {
  const std::string language = subject.accelerator.device().language;
  if (language != "opencl-c") throw NotTried("its language is " + language + ", not opencl-c");
  Monitor unwatched;
  return subject.accelerator.build(source, " -DOFFSET=5", unwatched);
}

void launch_trial(Queue& queue, void* program, const char* kernel, std::int32_t factor) {
  constexpr std::int32_t width = 37;
  constexpr std::size_t count = width * 3 * 2;
  const Queue::Memory out = queue.allocate(count * sizeof(std::int32_t), nullptr, false);
  queue.clear(out.get());
  const std::int64_t step = std::int64_t{factor} << 32U;
  const std::array<plenor_kernel_argument, 5> arguments{
      {{PLENOR_BUFFER_ARGUMENT, 0, out.get()},
       {PLENOR_BUFFER_ARGUMENT, 0, nullptr},
       {PLENOR_SCALAR_ARGUMENT, sizeof(width), &width},
       {PLENOR_SCALAR_ARGUMENT, sizeof(step), &step},
       {PLENOR_LOCAL_ARGUMENT, 4 * sizeof(std::int32_t), nullptr}}};
  const plenor_launch launch{sizeof(launch), program,          kernel,          {width, 3, 2},
                             {4, 1, 1},      arguments.data(), arguments.size()};
  queue.launch(launch);
  queue.launch(launch);
  queue.wait();
  std::array<std::int32_t, count> results{};
  queue.download(out.get(), 0, results.data(), sizeof(results));
  for (std::int32_t at = 0; at < static_cast<std::int32_t>(count); ++at) {
    const std::int32_t expected = 2 * (at * factor + (at % width ^ 1) + 5);
    if (results.at(at) == expected) continue;
    fail("item ", at, " gives ", results.at(at), ", not ", expected,
         ". Round the items up to whole groups, and run a queue's commands in order");
  }
}

void check_kernels(const Subject& subject) {
  void* program = build(subject, trial_source);
  const std::unique_ptr<Queue> queue = subject.accelerator.open_queue();
  if (queue->group_limit(program, "trial") == 0) fail("group_limit gives 0");
  launch_trial(*queue, program, "trial", 3);
}

template <class Body>
std::string failure_of(const char* what, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.what();
  }
  fail(what, " must fail, and it does not");
}

void check_failures(const Subject& subject) {
  void* program = build(subject, trial_source);
  const std::string log = failure_of("building a wrong kernel", [&] {
    build(subject, "kernel void wrong(global int* out) { *out = meant_to_be_undeclared; }");
  });
  if (log.find("meant_to_be_undeclared") == std::string::npos) {
    fail("put the compiler's log in the message of a failed build; it is now: ", log);
  }
  failure_of("launching a kernel that is not there",
             [&] { launch_trial(*subject.accelerator.open_queue(), program, "absent", 1); });
  about("after those failures", [&] { check_kernels(subject); });
}

void check_queues(const Subject& subject) {
  void* program = build(subject, trial_source);
  const auto work = [&](std::int32_t factor) {
    const std::unique_ptr<Queue> queue = subject.accelerator.open_queue();
    for (int round = 0; round < 20; ++round) launch_trial(*queue, program, "trial", factor);
  };
  about("with two queues on two threads", [&] {
    std::future<void> other = std::async(std::launch::async, work, 7);
    work(11);
    other.get();
  });
}

void check_operation(const Registry& registry, const Subject& subject) {
  build(subject, trial_source);
  const Call call{"improc.sobel", {{"image", random_array(Spec::array(DType::uint8, {37, 53}))}}};
  const auto& all = registry.operations();
  const auto is_called = [&](const auto& entry) { return entry.descriptor.name == call.operation; };
  if (std::none_of(all.begin(), all.end(), is_called)) throw NotTried("improc is not loaded");
  const auto result_on = [&](const std::string& device) {
    Settings settings;
    settings.device = device;
    settings.tile = {7, 13};
    const Value result = Analyser(registry, settings).run(call);
    Bytes bytes(result.spec().bytes());
    result.read(Region::whole(result.shape()), bytes.data());
    return bytes;
  };
  if (result_on(to_text(subject.index)) != result_on("host")) {
    fail(call.operation, " gives another result than on host");
  }
}

}  // namespace

std::vector<Check> checks_of(const Registry& registry, const FamilyEntry& family) {
  const auto on_each = [&registry, &family](const std::function<void(const Subject&)>& check) {
    return [&registry, &family, check] {
      const auto& accelerators = registry.devices().accelerators;
      bool tried = false;
      for (std::size_t index = 1; index < accelerators.size(); ++index) {
        Accelerator& one = *accelerators[index];
        if (one.family() != family.name || *one.device().unusable != '\0') continue;
        about(one.device().name, [&] { check({one, index}); });
        tried = true;
      }
      if (!tried) throw NotTried("it has no usable device");
    };
  };
  const auto check_devices = [&family, limits = on_each(check_limits)] {
    if (list_devices(family).empty()) fail("with no device, list must fail and say how to get one");
    limits();
  };
  return {{"devices", check_devices},
          {"buffers", on_each(check_buffers)},
          {"copies", on_each(check_copies)},
          {"kernels", on_each(check_kernels)},
          {"failures", on_each(check_failures)},
          {"queues", on_each(check_queues)},
          {"an operation", on_each([&](const Subject& one) { check_operation(registry, one); })}};
}

}  // namespace plenor
