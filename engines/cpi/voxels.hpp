// Cheap steps on a Γ or a stack that take each element by itself, on the host and never held whole.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "plenor/plugin/operation.hpp"

namespace plenor::cpi {

/// One region of the inputs and of the output, dense.
struct Voxels {
  Region region;
  std::vector<const float*> inputs;
  float* output;
};

class VoxelPass : public plugin::Pass {
 public:
  using Map = std::function<void(const Voxels&)>;

  VoxelPass(plugin::Layout layout, std::size_t inputs, Map map)
      : layout_(std::move(layout)), inputs_(inputs), map_(std::move(map)) {}

  plugin::Layout layout() const override { return layout_; }

  void map_host(plugin::Tile& tile) const override {
    Voxels voxels{tile.region(), {}, tile.output().data<float>()};
    for (std::size_t i = 0; i < inputs_; ++i) voxels.inputs.push_back(tile.input(i).data<float>());
    map_(voxels);
  }

 private:
  plugin::Layout layout_;
  std::size_t inputs_;
  Map map_;
};

/// The inputs are float32 of one shape. `grain` is as in Layout.
inline plugin::Value map_voxels(plugin::Job& job, std::string label,
                                const std::vector<plugin::Value>& inputs, VoxelPass::Map map,
                                const Shape& grain = {}) {
  plugin::Layout layout;
  layout.label = std::move(label);
  layout.domain = inputs.front().shape();
  layout.grain = grain;
  layout.pullable = true;
  layout.cost = static_cast<double>(inputs.size());
  layout.outputs = {{Spec::array(DType::float32, layout.domain, inputs.front().spec().axes)}};
  return job.add<VoxelPass>(inputs, std::move(layout), inputs.size(), std::move(map));
}

}  // namespace plenor::cpi
