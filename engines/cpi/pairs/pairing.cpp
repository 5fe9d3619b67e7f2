#include "pairs/pairing.hpp"

#include "narrow.hpp"

namespace plenor::cpi {
namespace {

/// A sensor's rows or its columns.
struct SensorAxis {
  Index start;
  Index count;
  Index bin;
  bool is_mirrored;

  /// The first line of the camera that a binned one takes.
  Index first(Index line) const { return start + (is_mirrored ? count - 1 - line : line) * bin; }
};

/// Returns the longest span.
Index add_spans(const SensorAxis& a, const SensorAxis& b, Index reach,
                std::vector<Pairing::Span>& spans) {
  Index longest = 0;
  for (Index j = 0; j < a.count; ++j) {
    const Index lowest = std::max<Index>(a.first(j) - reach - b.start, 0);
    const Index beyond = std::min(a.first(j) + a.bin + reach - b.start, b.count * b.bin);
    const bool any = reach >= 0 && lowest < beyond;
    const Index first = any ? lowest / b.bin : 0;
    const Index end = any ? divide_up(beyond, b.bin) : 0;
    spans.push_back({narrow(b.is_mirrored ? b.count - end : first),
                     narrow(b.is_mirrored ? b.count - first : end)});
    longest = std::max(longest, end - first);
  }
  return longest;
}

/// Along one axis of a projection: whether all the pairs of each line are near.
std::vector<bool> only_near(const Pairing::Span* near, Index size_a, Index size_b, bool minus) {
  std::vector<Index> counts(size_a + size_b - 1);
  for (Index j = 0; j < size_a; ++j) {
    for (Index k = near[j][0]; k < near[j][1]; ++k) ++counts[j + (minus ? size_b - 1 - k : k)];
  }
  std::vector<bool> only;
  for (Index i = 0; i < size_a + size_b - 1; ++i) {
    only.push_back(counts[i] == std::min({i + 1, size_a, size_b, size_a + size_b - 1 - i}));
  }
  return only;
}

}  // namespace

Pairing::Pairing(const Sensor& a, const Sensor& b, Index reach)
    : rows_a(a.rows),
      columns_a(a.columns),
      rows_b(b.rows),
      columns_b(b.columns),
      rows(a.rows + b.rows - 1),
      columns(a.columns + b.columns - 1) {
  const Index height = add_spans({a.top, a.rows, a.bin, a.mirror_y},
                                 {b.top, b.rows, b.bin, b.mirror_y}, reach, near);
  const Index width = add_spans({a.left, a.columns, a.bin, a.mirror_x},
                                {b.left, b.columns, b.bin, b.mirror_x}, reach, near);
  near_height = width > 0 ? height : 0;
}

std::vector<bool> Pairing::measured_cells() const {
  std::vector<bool> measured(2 * cells(), true);
  for (const bool minus : {false, true}) {
    const std::vector<bool> along_y = only_near(&near_rows(0), rows_a, rows_b, minus);
    const std::vector<bool> along_x = only_near(&near_columns(0), columns_a, columns_b, minus);
    for (Index y = 0; y < rows; ++y) {
      for (Index x = 0; along_y[y] && x < columns; ++x) {
        measured[(minus ? cells() : 0) + y * columns + x] = !along_x[x];
      }
    }
  }
  return measured;
}

}  // namespace plenor::cpi
