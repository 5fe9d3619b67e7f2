// Folding neighbours along an axis into one value.
#pragma once

#include <functional>

#include "images.hpp"
#include "kernels.hpp"
#include "shared_work.hpp"

namespace plenor::improc {

/// How to fold: by "sum", "max" or "min", and in which type.
struct Fold {
  std::string method;
  DType dtype;

  /// For --method, over `count` pixels. A sum takes a type in which it cannot overflow, or for
  /// floats lose much.
  static Fold chosen(const plugin::Job& job, DType pixel, double count) {
    const std::string& method = job.parameter("method").text();
    if (method == "max" || method == "min") return {method, pixel};
    if (traits(pixel).is_float) return {"sum", count <= 64 ? pixel : DType::float64};
    if (is_narrow(pixel) && count <= 65536) {
      return {"sum", traits(pixel).is_signed ? DType::int32 : DType::uint32};
    }
    return {"sum", pixel == DType::uint64 ? pixel : DType::int64};
  }

  /// Folds the runs of `in`. With `resume`, it carries on from what `out` holds.
  void on_host(const plugin::Block& in, const plugin::Block& out, const plugin::Runs& runs,
               bool resume) const {
    visit_dtype(in.dtype, [&](auto zero) {
      using T = decltype(zero);
      const auto into = [&](auto sum, auto combine) {
        fold(in.data<T>(), out.data<decltype(sum)>(), runs, resume, combine);
      };
      // A NaN wins, as it does in a sum.
      if (method == "max")
        return into(zero, [](T a, T b) { return b > a || std::isnan(b) ? b : a; });
      if (method == "min")
        return into(zero, [](T a, T b) { return b < a || std::isnan(b) ? b : a; });
      // Unsigned sums wrap around, so they have the bits of signed ones.
      using Short = std::conditional_t<std::is_integral_v<T>, std::uint32_t, float>;
      using Long = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
      return traits(dtype).bytes == 4 ? into(Short{}, std::plus()) : into(Long{}, std::plus());
    });
  }

  SharedWork kernels_for(plugin::Tile& tile, plugin::Defines defines = {}) const {
    return {tile, kernels::fold,
            defines("T", tile.input().dtype)("SUM", dtype)("FOLD", method + "_of")};
  }

  void on_device(plugin::Tile& tile, const plugin::Runs& runs, bool resume) const {
    const SharedWork work = kernels_for(tile);
    if (work.gpu()) {
      fold_together(work, tile, runs, resume);
    } else if (runs.inner < many_runs) {
      work.share("fold_each", runs.count(), tile.input(), tile.output(), runs.count(), runs.inner,
                 runs.length, int{resume});
    } else {
      work.share("fold_rows", {runs.inner, runs.outer}, tile.input(), tile.output(), runs.inner,
                 runs.length, int{resume});
    }
  }

 private:
  /// So many runs side by side are best read across, and fewer each along itself.
  static constexpr Index many_runs = 16;

  static void fold_together(const SharedWork& work, plugin::Tile& tile, const plugin::Runs& runs,
                            bool resume) {
    const Index group = work.group_size("fold_together");
    const bool dense = runs.inner < many_runs;
    // An item takes at least four elements, and 32 neighbours read neighbouring addresses.
    Index along = 1;
    while (8 * along <= runs.length && (dense ? 2 : 64) * along <= group) along *= 2;
    const Index across = group / along;
    work.launch("fold_together", divide_up(runs.count(), across) * group, group, tile.input(),
                tile.output(), runs.count(), runs.inner, runs.length, int{resume},
                static_cast<int>(along), static_cast<int>(dense ? 1 : across));
  }

  template <class T, class Sum, class Combine>
  static void fold(const T* in, Sum* out, const plugin::Runs runs, bool resume, Combine combine) {
    for (Index row = 0; row < runs.outer; ++row, out += runs.inner) {
      for (Index k = 0; k < runs.length; ++k, in += runs.inner) {
        for (Index x = 0; x < runs.inner; ++x) {
          const auto value = static_cast<Sum>(+in[x]);
          out[x] = k > 0 || resume ? combine(out[x], value) : value;
        }
      }
    }
  }
};

/// The sum, as a `dtype`, of each `factor` neighbours along an axis. A remainder is left out.
plugin::Value summed_along(plugin::Job& job, const plugin::Value& image, int axis, Index factor,
                           DType dtype);

}  // namespace plenor::improc
