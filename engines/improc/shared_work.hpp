// The host's half of kernels_cl/improc/shares.cl: passes whose kernels visit every pixel.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "plenor/plugin/pass.hpp"

namespace plenor::improc {

/// A layout with both maps, whose device map needs doubles if any of `dtypes` is float64.
inline plugin::Layout layout_over(const char* label, const Shape& domain,
                                  std::initializer_list<DType> dtypes = {}) {
  plugin::Layout layout;
  layout.label = label;
  layout.domain = domain;
  layout.has_device_map = true;
  if (std::count(dtypes.begin(), dtypes.end(), DType::float64) > 0)
    layout.extension = "cl_khr_fp64";
  return layout;
}

/// A program built on shares.cl.
class SharedWork : public plugin::Program {
 public:
  SharedWork(plugin::Tile& tile, const char* source, plugin::Defines defines)
      : Program(tile.build(source, defines("GPU", plugin::wants_gpu_kernels(tile.device()))(
                                       "SHARE", share_for(tile.device())))),
        gpu_(plugin::wants_gpu_kernels(tile.device())),
        share_(share_for(tile.device())) {}

  /// The elements that a group takes.
  static Index share_for(const plugin::Device& device) {
    return plugin::wants_gpu_kernels(device) ? 1024 : 16384;
  }

  bool gpu() const { return gpu_; }

  /// The items of a group: one on a CPU, and on a GPU a power of two up to `most`.
  Index group_size(const char* kernel, Index most = 256) const {
    Index size = gpu_ ? most : 1;
    while (size > 1 && size > group_limit(kernel)) size /= 2;
    return size;
  }

  /// Launches a kernel that loops with FOR_SHARE over the first of `counts`.
  template <class... Arguments>
  void share(const char* kernel, plugin::Items counts, const Arguments&... arguments) const {
    const Index group = group_size(kernel);
    counts.counts[0] = divide_up(counts.counts[0], share_) * group;
    launch(kernel, counts, group, arguments...);
  }

 private:
  bool gpu_;
  Index share_;
};

}  // namespace plenor::improc
