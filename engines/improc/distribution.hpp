// How an image's values are distributed. These compute at once, so check parameters first.
#pragma once

#include <functional>
#include <vector>

#include "images.hpp"
#include "plenor/math/statistics.hpp"

namespace plenor::improc {

/// Of each group.
std::vector<Moments> moments_of(plugin::Job& job, const plugin::Value& image,
                                const plugin::Groups& groups);

inline Moments moments_of(plugin::Job& job, const plugin::Value& image) {
  return moments_of(job, image, plugin::Groups(image.spec(), "")).front();
}

/// Equal bins. Each holds its lower edge, and the last its upper edge too.
struct Bins {
  Index count = 0;
  Range range;

  double width() const { return (range.high - range.low) / static_cast<double>(count); }
  double edge(Index bin) const {
    return bin == count ? range.high : static_cast<double>(bin) * width() + range.low;
  }
};

/// A bin for each value of an 8- or 16-bit type.
inline Bins bin_per_value(DType dtype) {
  const Range values = range_of(dtype);
  return {Index{1} << 8 * traits(dtype).bytes, {values.low, values.high + 1}};
}

using Counts = std::vector<std::int64_t>;

/// Calls `take(group, counts)` for each group in order, holding only a few histograms at a time.
/// `bins` has an entry for each group, all with the same count. Values outside them are left out.
void for_each_histogram(plugin::Job& job, const plugin::Value& image, const plugin::Groups& groups,
                        const std::vector<Bins>& bins,
                        const std::function<void(Index, const Counts&)>& take);

/// A bin that is not empty.
struct Bar {
  Index bin;
  Index count;
};
using Bars = std::vector<Bar>;

/// The same with only the filled bins, in order, and only for the groups that have any. It costs
/// little for a group with far fewer pixels than bins.
void for_each_bars(plugin::Job& job, const plugin::Value& image, const plugin::Groups& groups,
                   const std::vector<Bins>& bins,
                   const std::function<void(Index, const Bars&)>& take);

/// The values below which those shares of the finite pixels lie, as NumPy's quantile gives them.
Range percentiles_of(plugin::Job& job, const plugin::Value& image, double low_share,
                     double high_share);

inline Parameter per_parameter() {
  return Parameter::of(Parameter::Type::text, "per",
                       "The axes along which each position gets its own rows, such as z or tc; or "
                       "none. By default c, if there are channels")
      .optional();
}

/// The groups that --per asks for.
plugin::Groups groups_per(const plugin::Job& job, const plugin::Value& image);

}  // namespace plenor::improc
