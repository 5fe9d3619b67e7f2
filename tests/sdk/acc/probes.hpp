// Small operations, one for each way that a pass can split and combine.
#pragma once

#include "support/harness.hpp"

namespace plenor::test {

/// The build's plugins, and these on int32 images:
///   probe.spread   each pixel plus its neighbours `reach` rows up and down; pullable
///   probe.columns  the sum of each column: over `chunks`, or by `adding` tiles' sums
///   probe.survey   `largest`, by its own reduce, and the `negatives` as an appended table
///   probe.twice    calls probe.spread twice, and publishes the first result
///   probe.faulty   goes wrong as `fault` says
/// The first three run out of memory on inputs of over `most` pixels, and their device fails on
/// tiles that reach `failing_row`.
const Registry& probe_registry();

using Pixels = std::vector<std::int32_t>;

inline Call probe(const char* operation, const Value& image,
                  std::initializer_list<Attributes::Member> parameters = {}) {
  return {operation, {{"image", image}}, Attributes::group(parameters)};
}

inline Pixels pixels_of(const Value& image) { return elements_of<std::int32_t>(image); }

/// probe.columns, by its definition.
Pixels column_sums(const Pixels& pixels, Index columns);

/// Small numbers of both signs.
Value probe_image(Index rows, Index columns, std::uint64_t seed = 0);

/// probe.spread, by its definition.
std::vector<std::int32_t> spread_of(const std::vector<std::int32_t>& pixels, Index columns,
                                    Index reach);

}  // namespace plenor::test
