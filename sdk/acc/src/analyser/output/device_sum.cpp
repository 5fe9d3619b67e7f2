#include "analyser/output/device_sum.hpp"

#include "plenor/plugin/tile.hpp"

namespace plenor {
namespace {

// Offsets and pitches are in bytes, as in the box that they come from.
constexpr const char* source = R"(
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
kernel void add_to_sum(global const T* part, global T* sum, ulong width, ulong rows, ulong first,
                       ulong part_first, ulong part_row, ulong part_plane, ulong sum_row, ulong sum_plane) {
  const ulong x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  if (x >= width || y >= rows) return;
  sum[(first + z * sum_plane + y * sum_row) / sizeof(T) + x] +=
      part[(part_first + z * part_plane + y * part_row) / sizeof(T) + x];
})";

/// Without a sign, overflow wraps.
std::string added_as(DType dtype) {
  const std::string name = traits(dtype).opencl;
  return dtype == DType::float32 || dtype == DType::float64 || name[0] == 'u' ? name : 'u' + name;
}

void launch_addition(Queue& queue, void* program, DType dtype, const plenor_copy& box) {
  const std::uint64_t width = box.extent[0] / traits(dtype).bytes;
  std::vector<plenor_kernel_argument> arguments{{PLENOR_BUFFER_ARGUMENT, 0, box.from.buffer},
                                                {PLENOR_BUFFER_ARGUMENT, 0, box.to.buffer}};
  for (const std::uint64_t* number :
       {&width, &box.extent[1], &box.to.offset, &box.from.offset, &box.from.pitch[0],
        &box.from.pitch[1], &box.to.pitch[0], &box.to.pitch[1]}) {
    arguments.push_back({PLENOR_SCALAR_ARGUMENT, sizeof(*number), number});
  }
  queue.launch({sizeof(plenor_launch),
                program,
                "add_to_sum",
                {width, box.extent[1], box.extent[2]},
                {128, 1, 1},
                arguments.data(),
                arguments.size()});
}

}  // namespace

bool DeviceSum::can_add(DType dtype, const plenor_device& device) {
  return abi::text(device.language) == "opencl-c" && dtype != DType::bit &&
         (dtype != DType::float64 || plugin::has_extension(device, "cl_khr_fp64"));
}

DeviceSum::DeviceSum(std::vector<Value> sums, Observer& observer, std::function<void()> on_change)
    : sums_(std::move(sums)),
      begun_(sums_.size()),
      observer_(observer),
      on_change_(std::move(on_change)) {}

std::size_t DeviceSum::number_of(const Accelerator& device) const {
  const auto lies_there = [&](const Value& sum) {
    return Resident::on(device, *sum.storage()) != nullptr;
  };
  return std::find_if(sums_.begin(), sums_.end(), lies_there) - sums_.begin();
}

bool DeviceSum::adds_on(const Accelerator& device) const {
  return number_of(device) < sums_.size();
}

void DeviceSum::add(const Accelerator& device, const Place& part) {
  const std::size_t number = number_of(device);
  const Resident& sum = *Resident::of(*sums_[number].storage());
  const DType dtype = sums_[number].dtype();
  const std::shared_ptr<Queue> queue = sum.borrow_queue();
  if (!begun_[number] && part.region == sum.place().region) {
    for_each_box(dtype, part, sum.place(), [&](const plenor_copy& box) { queue->copy(box); });
  } else {
    if (!begun_[number]) queue->clear(sum.place().buffer);
    void* program =
        sum.pool().accelerator().build(source, (" -DT=" + added_as(dtype)).c_str(), observer_);
    for_each_box(dtype, part, sum.place(),
                 [&](const plenor_copy& box) { launch_addition(*queue, program, dtype, box); });
  }
  queue->wait();
  begun_[number] = true;
  if (on_change_) on_change_();
}

void DeviceSum::commit(const Region& region, const void* data) {
  const Resident& sum = *Resident::of(*sums_.front().storage());
  const std::size_t bytes = byte_size(sums_.front().dtype(), region.size);
  const std::shared_ptr<Queue> queue = sum.borrow_queue();
  const Pool::Lease part = sum.pool().take(*queue, bytes);
  queue->upload(part->handle(), 0, data, bytes);
  queue->wait();
  add(sum.pool().accelerator(), {part->handle(), nullptr, region});
}

const std::vector<Value>& DeviceSum::finish() {
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    if (begun_[i]) continue;
    const Resident& sum = *Resident::of(*sums_[i].storage());
    const std::shared_ptr<Queue> queue = sum.borrow_queue();
    queue->clear(sum.place().buffer);
    queue->wait();
  }
  return sums_;
}

}  // namespace plenor
