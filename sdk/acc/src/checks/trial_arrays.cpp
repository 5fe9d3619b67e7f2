#include "checks/trial_arrays.hpp"

#include <cmath>

#include "plenor/acc/numbers.hpp"

namespace plenor {
namespace {

/// A format may keep values in a wider type, so they are compared as numbers.
std::vector<double> numbers_in(const Value& array, const Region& region) {
  std::vector<std::uint8_t> bytes(byte_size(array.dtype(), region.size), 0xA5);
  array.read(region, bytes.data());
  return to_numbers(array.dtype(), region.size, bytes.data());
}

}  // namespace

void require_same(const Value& found, const Value& expected, const Region& region,
                  const char* advice) {
  const std::vector<double> actual =
      numbers_in(found, found.shape() == expected.shape() ? region : Region::whole(found.shape()));
  const std::vector<double> right = numbers_in(expected, region);
  for (std::size_t i = 0; i < right.size(); ++i) {
    // Pictures show a set bit as white.
    if (expected.dtype() == DType::bit && (actual[i] != 0) == (right[i] != 0)) continue;
    if (actual[i] == right[i] || (std::isnan(actual[i]) && std::isnan(right[i]))) continue;
    fail("element ", i, " is ", actual[i], ", not ", right[i], ". ", advice);
  }
}

Shape squeezed(const Shape& shape) {
  Shape kept;
  for (const Index extent : shape) {
    if (extent != 1) kept.push_back(extent);
  }
  return kept;
}

Region random_region(const Spec& spec, Random& random) {
  Region region = Region::whole(spec.shape);
  const auto below = [&](Index limit) {
    return static_cast<Index>(random.bits() % static_cast<std::uint64_t>(limit));
  };
  for (int axis = 0; axis < region.rank() && !region.empty(); ++axis) {
    const Index grain = spec.dtype == DType::bit && axis + 1 == region.rank() ? 8 : 1;
    const Index first = below(spec.shape[axis]) / grain * grain;
    const Index length = round_up(1 + below(spec.shape[axis] - first), grain);
    region = region.with(axis, first, std::min(first + length, spec.shape[axis]));
  }
  return region;
}

std::vector<Spec> specs_of(Index rows, Index columns) {
  std::vector<Spec> specs;
  for (std::size_t type = 0; type < dtype_traits.size(); ++type) {
    const auto dtype = static_cast<DType>(type);
    specs.push_back(Spec::array(dtype, {rows, columns}, "YX"));
    specs.push_back(Spec::array(dtype, {2, rows, columns}, "ZYX"));
    if (dtype == DType::bit) continue;
    specs.push_back(Spec::array(dtype, {rows, columns, 3}, "YXC"));
    specs.push_back(Spec::array(dtype, {rows, columns, 4}, "YXC"));
  }
  return specs;
}

}  // namespace plenor
