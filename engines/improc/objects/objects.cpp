// Sums over labelled objects. Tiles find spans of one label along rows, and sum them by object.
#include "objects/objects.hpp"

#include <map>

#include "kernels.hpp"
#include "shared_work.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// Pixels of one label next to each other in a row. As in measure.cl.
struct Span {
  std::uint64_t label;
  Index run, x, length;
  double sum = 0, spread = 0, low = HUGE_VAL, high = -HUGE_VAL;
};

/// In the order of group, then label. Tiles pass them on as rows of 64-bit words.
class Objects {
 public:
  void add(const Object& part) {
    const auto [place, is_new] = objects_.try_emplace({part.group, part.label}, part);
    if (!is_new) place->second.merge(part);
  }

  void add_packed(const std::vector<Index>& fields) {
    for (std::size_t i = 0; i + field_count <= fields.size(); i += field_count) {
      Object part{};
      std::memcpy(&part, &fields[i], sizeof(part));
      add(part);
    }
  }

  std::vector<Object> list() const {
    std::vector<Object> all;
    all.reserve(objects_.size());
    for (const auto& entry : objects_) all.push_back(entry.second);
    return all;
  }

  std::vector<Index> packed() const {
    std::vector<Index> fields(objects_.size() * field_count);
    Index* next = fields.data();
    for (const auto& entry : objects_) {
      std::memcpy(std::exchange(next, next + field_count), &entry.second, sizeof(Object));
    }
    return fields;
  }

 private:
  static constexpr std::size_t field_count = sizeof(Object) / sizeof(Index);

  std::map<std::pair<Index, std::uint64_t>, Object> objects_;
};

Object object_of(const Span& span, Index group, const Xyz& first) {
  const auto area = static_cast<double>(span.length);
  const Xyz centre{first[0] + (area - 1) / 2, first[1], first[2]};
  Object part{group, span.label, area,        first,    first,    {},
              {},    span.sum,   span.spread, span.low, span.high};
  part.last[0] += area - 1;
  for (std::size_t i = 0; i < centre.size(); ++i) {
    part.sums[i] = area * centre[i];
    for (std::size_t j = 0; j < centre.size(); ++j) part.products[i][j] = part.sums[i] * centre[j];
  }
  part.products[0][0] += area * (area * area - 1) / 12;
  return part;
}

/// Its inputs are the labels and, optionally, intensities of the same shape.
class Measuring final : public Pass {
 public:
  Measuring(const Groups& groups, int y, int z, bool has_intensity)
      : groups_(groups), y_(y), z_(z), has_intensity_(has_intensity) {}

  Layout layout() const override {
    Layout layout = layout_over("measuring objects", groups_.array_shape(), {DType::float64});
    layout.cost = 4;
    layout.outputs = {{Spec::table(), Combine::append, table_of({})}};
    return layout;
  }

  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.allocates<Index>(rows_of(region).count());
    footprint.allocates<Span>(region.volume());
  }

  void map_host(Tile& tile) const override {
    const Runs rows = rows_of(tile.region());
    std::vector<Span> spans;
    visit_dtype(tile.input().dtype, [&](auto zero) {
      for (Index run = 0; run < rows.count(); ++run) {
        const auto* labels = tile.input().data<decltype(zero)>() + rows.start(run);
        for (Index x = 0, end = 0; x < rows.length; x = end) {
          const auto label = labels[x * rows.inner];
          while (end < rows.length && labels[end * rows.inner] == label) ++end;
          if (label > 0) spans.push_back({static_cast<std::uint64_t>(+label), run, x, end - x});
        }
      }
    });
    if (has_intensity_) add_intensities(tile.input(1), rows, spans);
    gather(tile, spans);
  }

  void map_device(Tile& tile) const override {
    const Block pixels = tile.input(has_intensity_ ? 1 : 0);
    const SharedWork work(
        tile, kernels::measure,
        Defines()("LABEL", tile.input().dtype)("T", pixels.dtype)("INTENSITY", has_intensity_));
    const Runs rows = rows_of(tile.region());
    const Buffer ends = tile.allocate<Index>(rows.count());
    // Both must cut their spans alike.
    const Index group = std::min(work.group_size("count_spans"), work.group_size("find_spans"));
    work.launch("count_spans", rows.count() * group, group, tile.input(), ends, rows.length,
                rows.inner);
    const Index summers = work.group_size("sum_counts");
    work.launch("sum_counts", summers, summers, ends, static_cast<int>(rows.count()));
    const Index count = tile.download<Index>(ends, 1, rows.count() - 1).front();
    if (count == 0) return;
    const Buffer spans = tile.allocate<Span>(count);
    work.launch("find_spans", rows.count() * group, group, tile.input(), pixels, ends, spans,
                rows.length, rows.inner);
    gather(tile, tile.download<Span>(spans, count));
  }

 private:
  static Attributes table_of(const Objects& objects) {
    return Attributes::group({{"fields", objects.packed()}});
  }
  Runs rows_of(const Region& region) const { return Runs::along(region.size, y_ + 1, y_ + 2); }

  static void add_intensities(const Block& image, const Runs& rows, std::vector<Span>& spans) {
    visit_dtype(image.dtype, [&](auto zero) {
      for (Span& span : spans) {
        const auto* row = image.data<decltype(zero)>() + rows.start(span.run);
        for (Index x = span.x; x < span.x + span.length; ++x) {
          const auto value = static_cast<double>(row[x * rows.inner]);
          span.sum += value;
          span.low = std::min(span.low, value);
          span.high = std::max(span.high, value);
        }
        const double mean = span.sum / static_cast<double>(span.length);
        for (Index x = span.x; x < span.x + span.length; ++x) {
          const double off = static_cast<double>(row[x * rows.inner]) - mean;
          span.spread += off * off;
        }
      }
    });
  }

  /// `spans` are in the order of their runs.
  void gather(Tile& tile, const std::vector<Span>& spans) const {
    const Region rows = tile.region().with(y_ + 1, 0, 1);
    const std::vector<Index> groups = groups_.numbers(rows, Region::whole(groups_.shape()));
    const Index left = tile.region().start[y_ + 1];
    Objects objects;
    auto span = spans.begin();
    Index run = 0;
    for_each_position(rows, rows.rank(), [&](const Shape& row) {
      const auto y = static_cast<double>(row[y_]);
      const auto z = static_cast<double>(z_ < 0 ? 0 : row[z_]);
      for (; span != spans.end() && span->run == run; ++span) {
        objects.add(object_of(*span, groups[run], {static_cast<double>(left + span->x), y, z}));
      }
      ++run;
    });
    tile.append(0, table_of(objects));
  }

  Groups groups_;
  int y_;
  int z_;
  bool has_intensity_;
};

/// Its sums may have come from a damaged checkpoint, and are later taken as integers.
void require_possible(const Object& object, const Shape& image) {
  const auto side = static_cast<double>(*std::max_element(image.begin(), image.end()));
  const auto require = [](double sum, double most) {
    if (!(sum >= 0 && sum <= most)) fail("a saved sum of ", sum, " is impossible");
  };
  require(object.area, static_cast<double>(image.volume()));
  for (std::size_t i = 0; i < object.sums.size(); ++i) {
    require(object.sums[i], object.area * side);
    for (const double product : object.products[i]) require(product, object.area * side * side);
  }
}

}  // namespace

void Object::merge(const Object& part) {
  const double gap = part.sum / part.area - sum / area;
  spread += part.spread + gap * gap * (area * part.area / (area + part.area));
  area += part.area;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    first[i] = std::min(first[i], part.first[i]);
    last[i] = std::max(last[i], part.last[i]);
    sums[i] += part.sums[i];
    for (std::size_t j = 0; j < sums.size(); ++j) products[i][j] += part.products[i][j];
  }
  sum += part.sum;
  low = std::min(low, part.low);
  high = std::max(high, part.high);
}

bool Object::touches_border(const Spec& image, std::size_t axes) const {
  for (std::size_t i = 0; i < axes; ++i) {
    if (first[i] == 0 || last[i] + 1 == static_cast<double>(image.extent("XYZ"[i]))) return true;
  }
  return false;
}

std::vector<Object> objects_of(Job& job, const std::vector<Value>& inputs, int z) {
  const Groups groups = groups_of(inputs[0].spec(), z);
  const Value parts = job.add<Measuring>(inputs, groups, row_axis(inputs[0]), z, inputs.size() > 1);
  Objects objects;
  objects.add_packed(job.read_content(parts)["fields"].integers());
  std::vector<Object> all = objects.list();
  for (const Object& object : all) {
    require_count(object.group, groups.count() - 1);
    require_possible(object, inputs[0].shape());
  }
  return all;
}

}  // namespace plenor::improc
