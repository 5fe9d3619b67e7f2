#include "analyser/output/outcome.hpp"

#include "devices/buffer.hpp"

namespace plenor {
namespace {

bool travels(const Task& task, std::size_t output, Sums sums) {
  return task.sinks[output] && (sums == Sums::included || !task.sums(output));
}

}  // namespace

void Part::commit_to(Sink& sink) const {
  if (!rows.is_none()) {
    sink.commit({}, &rows);
  } else if (lease) {
    sink.add(*device, {lease->handle(), nullptr, region});
  } else if (data && !in_place && !region.empty()) {
    sink.commit(region, data.get());
  }
}

std::size_t bytes_of(const Outcome& outcome) {
  std::size_t bytes = 0;
  for (const Part& part : outcome) bytes += part.bytes + 8 * part.rows.rows() * part.rows.size();
  return bytes;
}

void put_outcome(const Put& put, const Task& task, const Outcome& outcome, Sums sums) {
  for (std::size_t i = 0; i < outcome.size(); ++i) {
    if (!travels(task, i, sums)) continue;
    const Part& part = outcome[i];
    if (!part.rows.is_none()) {
      put_text(put, packed_rows(part.rows));
      continue;
    }
    std::string place;
    put_shape(appending_to(place), part.region.start);
    put_shape(appending_to(place), part.region.size);
    put_text(put, place);
    if (part.bytes > 0) put(part.data.get(), part.bytes);
  }
}

Outcome get_outcome(const Get& get, const Task& task, const MemoryBudget& budget, Sums sums) {
  Outcome outcome(task.sinks.size());
  for (std::size_t i = 0; i < outcome.size(); ++i) {
    if (!travels(task, i, sums)) continue;
    const NodeOutput& output = task.chain.node->outputs[i];
    Part& part = outcome[i];
    const std::string text = get_text(get);
    if (output.combine == PLENOR_APPEND) {
      part.rows = unpacked_rows(text, output.columns);
      continue;
    }
    const Get place = taking_from(text);
    part.region.start = get_shape(place);
    part.region.size = get_shape(place);
    if (part.region.start.rank() != part.region.size.rank()) fail("a tile's place makes no sense");
    require_inside(output.spec, part.region);
    part.bytes = byte_size(output.spec.dtype, part.region.size);
    if (part.bytes == 0) continue;
    part.data = borrowed(task.sinks[i]->address(part.region));
    part.in_place = part.data != nullptr;
    // Whoever takes outcomes in limits how many it holds.
    if (!part.in_place) part.data = budget.allocate_uncounted(part.bytes);
    get(part.data.get(), part.bytes);
  }
  return outcome;
}

}  // namespace plenor
