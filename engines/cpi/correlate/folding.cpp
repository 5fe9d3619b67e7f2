#include "correlate/folding.hpp"

#include "kernels.hpp"

namespace plenor::cpi {

using namespace plugin;

Folding::Folding(const Shape& gamma, AxisWeights y, const AxisWeights& x)
    : gamma_(gamma), shape_{y.groups, x.groups, y.size(), x.size()}, y_(std::move(y)) {
  for (const std::vector<Tap>& taps : y_.taps) y_taps_ += static_cast<Index>(taps.size());
  for (const std::vector<Tap>& taps : x.taps) {
    x_taps_.insert(x_taps_.end(), taps.begin(), taps.end());
    x_starts_.push_back(static_cast<Index>(x_taps_.size()));
  }
}

PassOutput Folding::output() const {
  return {Spec::array(DType::float32, shape_, "QQYX"), Combine::add};
}

void Folding::declare(const Box& box, Footprint& footprint) const {
  footprint.allocates<float>(box.slabs() * columns());
  footprint.allocates<Term>(static_cast<Index>(x_taps_.size()) + y_taps_);
  footprint.allocates<std::int64_t>(box.slabs() + columns() + y_.outputs() + 2);
}

Folding::Slabs Folding::slabs_of(const Box& box) const {
  Slabs slabs;
  std::vector<Index> numbers(box.slabs(), -1);
  for (const std::vector<Tap>& taps : y_.taps) {
    for (const Tap& tap : taps) {
      const Index ya = tap.a - box.a.first_row;
      if (ya < 0 || ya >= box.a.rows) continue;
      const Index dy = tap.b - box.b.first_row - box.top(ya);
      if (dy < 0 || dy >= box.height) continue;
      Index& number = numbers[ya * box.height + dy];
      if (number < 0) {
        number = static_cast<Index>(slabs.offsets.size());
        slabs.offsets.push_back(box.at(ya * box.height + dy, 0));
      }
      slabs.terms.push_back({number * columns(), tap.weight});
    }
    slabs.starts.push_back(static_cast<Index>(slabs.terms.size()));
  }
  return slabs;
}

Folding::Slabs Folding::column_terms(const Box& box) const {
  Slabs columns;
  for (std::size_t x = 0; x + 1 < x_starts_.size(); ++x) {
    for (Index i = x_starts_[x]; i < x_starts_[x + 1]; ++i) {
      const Tap& tap = x_taps_[i];
      const Index dx = tap.b - box.left(tap.a);
      if (dx >= 0 && dx < box.width()) columns.terms.push_back({box.at(0, tap.a) + dx, tap.weight});
    }
    columns.starts.push_back(static_cast<Index>(columns.terms.size()));
  }
  return columns;
}

// Each slab (ya, yb) is summed over x into a row, and the rows are summed over y.
void Folding::run(Tile& tile, const Box& box, BufferRef gamma) const {
  const Slabs slabs = slabs_of(box);
  const Slabs along_x = column_terms(box);
  const std::vector<Term>& terms = along_x.terms;
  const auto count = static_cast<Index>(slabs.offsets.size());
  if (count == 0 || terms.empty()) return;
  const Buffer rows = tile.allocate<float>(count * columns());

  if (!is_host(tile.device())) {
    const std::array tables{tile.upload(slabs.offsets), tile.upload(along_x.starts),
                            tile.upload(terms), tile.upload(slabs.starts),
                            tile.upload(slabs.terms)};
    const std::array<Index, 4> shape{shape_[0], shape_[1], shape_[2], shape_[3]};
    const Program program = tile.build(kernels::fold);
    program.launch("fold_x", {columns(), divide_up(count, 4)}, 64, gamma, tables[0], tables[1],
                   tables[2], rows, columns(), count);
    program.launch("fold_y", {columns(), y_.outputs()}, 64, rows, tables[3], tables[4],
                   tile.output(), shape);
    return;
  }

  const auto sum = [](const float* values, const Term* term, const Term* end) {
    float total = 0;
    for (; term != end; ++term) total += term->weight * values[term->offset];
    return total;
  };
  for (Index slab = 0; slab < count; ++slab) {
    const float* values = static_cast<const float*>(gamma.buffer->data) + slabs.offsets[slab];
    for (Index x = 0; x < columns(); ++x) {
      rows.data<float>()[slab * columns() + x] =
          sum(values, terms.data() + along_x.starts[x], terms.data() + along_x.starts[x + 1]);
    }
  }
  auto* output = tile.output().data<float>();
  for_each_position(Region::whole(shape_), 3, [&](const Shape& at) {
    const Index y = at[0] * shape_[2] + at[2];
    for (Index x = at[1] * shape_[3]; x < (at[1] + 1) * shape_[3]; ++x) {
      *output++ = sum(rows.data<float>() + x, slabs.terms.data() + slabs.starts[y],
                      slabs.terms.data() + slabs.starts[y + 1]);
    }
  });
}

}  // namespace plenor::cpi
