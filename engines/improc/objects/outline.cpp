// The perimeters of labelled objects, or their surfaces.
#include <map>

#include "objects/neighbours.hpp"
#include "objects/objects.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// A number for each arrow.
using PerArrow = std::array<double, last_arrow + 1>;

double length_of(int arrow, const Xyz& spacing) {
  double square = 0;
  for (std::size_t i = 0; i < spacing.size(); ++i) {
    if (offset_of_arrow(arrow)[i] != 0) square += spacing[i] * spacing[i];
  }
  return std::sqrt(square);
}

/// Crofton's formula: a surface is four times its mean shadow. Each line of voxels that leaves an
/// object along one of 13 directions adds its cross-section, by the share of all directions that
/// lie nearest to its own.
PerArrow crossing_areas(const Xyz& spacing) {
  constexpr int samples = 2000;
  PerArrow lengths{};
  for (int arrow = 1; arrow <= last_arrow; ++arrow) lengths[arrow] = length_of(arrow, spacing);
  PerArrow areas{};
  for (int sample = 0; sample < samples; ++sample) {
    constexpr double golden_angle = 2.399963229728653;
    const double up = (sample + 0.5) / samples;
    const double out = std::sqrt(1 - up * up);
    const Xyz way{out * std::cos(golden_angle * sample), out * std::sin(golden_angle * sample), up};
    std::pair<double, int> nearest{0, 0};
    for (int arrow = arrow_to_itself + 1; arrow <= last_arrow; ++arrow) {
      double along = 0;
      for (std::size_t i = 0; i < 3; ++i) {
        along += way[i] * spacing[i] * static_cast<double>(offset_of_arrow(arrow)[i]);
      }
      nearest = std::max(nearest, {std::abs(along) / lengths[arrow], arrow});
    }
    areas[nearest.second] +=
        4 * spacing[0] * spacing[1] * spacing[2] / lengths[nearest.second] / samples;
  }
  return areas;
}

/// One Grid of labels, which are compared by their bits.
template <class T>
struct Labels {
  const T* values;
  Grid grid;

  bool is(const Offset& at, T label) const {
    return grid.has_input(at) && values[grid.in(at)] == label;
  }

  bool is_rim(const Offset& at, T label) const {
    return is(at, label) && !(is(moved(at, {1, 0, 0}), label) && is(moved(at, {-1, 0, 0}), label) &&
                              is(moved(at, {0, 1, 0}), label) && is(moved(at, {0, -1, 0}), label));
  }

  /// Benkrid and Crookes's estimate, as in scikit-image: a pixel of the rim counts by which of its
  /// neighbours are on the rim too. Adds to the steps along x, along y and across a corner.
  void add_rim(const Offset& at, T label, Xyz& steps) const {
    if (!is_rim(at, label)) return;
    std::array<int, 3> near{};
    for (int arrow = 10; arrow <= 18; ++arrow) {
      const Offset by = offset_of_arrow(arrow);
      if (arrow == arrow_to_itself || !is_rim(moved(at, by), label)) continue;
      ++near[by[1] == 0 ? 0 : by[0] == 0 ? 1 : 2];
    }
    const int sides = near[0] + near[1];
    const int corners = near[2];
    const bool is_straight = (sides == 2 || sides == 3) && corners <= 2;
    const bool is_bent = sides == 1 && (corners == 1 || corners == 2);
    const bool is_diagonal = (sides == 0 && corners == 2) || (sides == 1 && corners == 3);
    // In sixths, so that the sums are exact.
    const int along_sides = is_straight ? 6 / sides : is_bent ? 3 : 0;
    steps[0] += along_sides * near[0];
    steps[1] += along_sides * near[1];
    steps[2] += is_diagonal ? 6 : is_bent ? 3 : 0;
  }

  /// How many of `length` pixels from `at` on have another label that way.
  Index crossings(const Offset& at, Index length, T label, const Offset& by) const {
    const Offset row = moved({0, at[1], at[2]}, {0, by[1], by[2]});
    if (!grid.has_input(row)) return length;
    const T* there = values + grid.in(row);
    const Index end = std::min(at[0] + by[0] + length, grid.high[0]);
    for (Index x = std::max(at[0] + by[0], grid.low[0]); x < end; ++x) {
      length -= there[x * grid.strides[0]] == label ? 1 : 0;
    }
    return length;
  }
};

/// Lists, for each object in a tile, its counts of 13 kinds of crossing or of 3 kinds of step.
class Tracing final : public NeighbourPass {
 public:
  static constexpr std::size_t kinds = last_arrow - arrow_to_itself;
  /// A row is the group, the label and the counts.
  static constexpr std::size_t fields = 2 + kinds;

  Tracing(const Spec& labels, int z)
      : NeighbourPass("tracing outlines", labels, z, 1, z < 0 ? 2 : 1),
        groups_(groups_of(labels, z)) {
    layout_.has_device_map = false;
    layout_.cost = 6;
    layout_.outputs = {{Spec::table(), Combine::append, table_of({})}};
  }

  void map_host(Tile& tile) const override {
    switch (traits(tile.input().dtype).bytes) {
      case 1: return trace<std::uint8_t>(tile);
      case 2: return trace<std::uint16_t>(tile);
      case 4: return trace<std::uint32_t>(tile);
      default: return trace<std::uint64_t>(tile);
    }
  }

 private:
  using Counts = std::array<Index, kinds>;
  using Found = std::map<std::pair<Index, std::uint64_t>, Counts>;

  static Attributes table_of(const Found& found) {
    std::vector<Index> rows;
    for (const auto& [object, counts] : found) {
      rows.insert(rows.end(), {object.first, static_cast<Index>(object.second)});
      rows.insert(rows.end(), counts.begin(), counts.end());
    }
    return Attributes::group({{"fields", rows}});
  }

  template <class T>
  static void count_span(const Labels<T>& labels, Offset at, Index length, Counts& counts) {
    const T label = labels.values[labels.grid.in(at)];
    if (labels.grid.is_volume != 0) {
      for (std::size_t kind = 0; kind < kinds; ++kind) {
        const Offset by = offset_of_arrow(arrow_to_itself + 1 + static_cast<int>(kind));
        counts[kind] += labels.crossings(at, length, label, by);
      }
      return;
    }
    Xyz steps{};
    for (const Index end = at[0] + length; at[0] < end; ++at[0]) labels.add_rim(at, label, steps);
    for (std::size_t kind = 0; kind < steps.size(); ++kind)
      counts[kind] += static_cast<Index>(steps[kind]);
  }

  template <class T>
  void trace(Tile& tile) const {
    Found found;
    for_each_grid(tile.region(), [&](const Grid grid, const Shape& corner) {
      const Labels<T> labels{tile.input().data<T>(), grid};
      Region planes{corner, Shape::filled(corner.rank(), 1)};
      if (planes_axis() >= 0) planes.size[planes_axis()] = grid.size[2];
      const std::vector<Index> groups = groups_.numbers(planes, Region::whole(groups_.shape()));
      grid.for_each_row([&](const Offset& start) {
        const T* row = labels.values + grid.in(start);
        for (Index x = 0, end = 0; x < grid.size[0]; x = end) {
          const T label = row[x * grid.strides[0]];
          while (end < grid.size[0] && row[end * grid.strides[0]] == label) ++end;
          if (label == 0) continue;
          count_span(labels, {x, start[1], start[2]}, end - x, found[{groups[start[2]], label}]);
        }
      });
    });
    tile.append(0, table_of(found));
  }

  Groups groups_;
};

/// What one of each kind that Tracing counts adds to an outline.
std::array<double, Tracing::kinds> weights_of_kinds(const Xyz& spacing, bool is_volume) {
  if (!is_volume) return {spacing[0] / 6, spacing[1] / 6, std::hypot(spacing[0], spacing[1]) / 6};
  const PerArrow areas = crossing_areas(spacing);
  std::array<double, Tracing::kinds> weights{};
  std::copy(areas.begin() + arrow_to_itself + 1, areas.end(), weights.begin());
  return weights;
}

}  // namespace

std::vector<Outline> outlines_of(Job& job, const Value& labels, int z, const Xyz& spacing,
                                 const std::vector<Object>& objects) {
  const Attributes table = job.read_content(job.add<Tracing>({labels}, labels.spec(), z));
  const std::vector<Index>& rows = table["fields"].integers();
  // The counts are summed before they are weighted, so that tiles leave no trace in the last
  // digits.
  std::vector<std::array<Index, Tracing::kinds>> counts(objects.size());
  for (std::size_t row = 0; row + Tracing::fields <= rows.size(); row += Tracing::fields) {
    const std::pair key(rows[row], static_cast<std::uint64_t>(rows[row + 1]));
    const auto object = std::partition_point(
        objects.begin(), objects.end(),
        [&](const Object& one) { return std::pair(one.group, one.label) < key; });
    if (object == objects.end() || std::pair(object->group, object->label) != key) continue;
    for (std::size_t kind = 0; kind < Tracing::kinds; ++kind) {
      counts[object - objects.begin()][kind] += rows[row + 2 + kind];
    }
  }
  const auto in_pixels = weights_of_kinds({1, 1, 1}, z >= 0);
  const auto in_units = weights_of_kinds(spacing, z >= 0);
  std::vector<Outline> outlines(objects.size());
  for (std::size_t i = 0; i < objects.size(); ++i) {
    for (std::size_t kind = 0; kind < Tracing::kinds; ++kind) {
      outlines[i].in_pixels += static_cast<double>(counts[i][kind]) * in_pixels[kind];
      outlines[i].in_units += static_cast<double>(counts[i][kind]) * in_units[kind];
    }
  }
  return outlines;
}

}  // namespace plenor::improc
