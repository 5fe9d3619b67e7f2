// Any array of numbers as float32, converted as it is read.
#pragma once

#include "plenor/plugin/job.hpp"

namespace plenor::cpi {

class FloatPass : public plugin::Pass {
 public:
  explicit FloatPass(Spec spec) : spec_(std::move(spec)) { spec_.dtype = DType::float32; }

  plugin::Layout layout() const override {
    plugin::Layout layout;
    layout.label = "converting";
    layout.domain = spec_.shape;
    layout.pullable = true;
    layout.outputs = {{spec_}};
    return layout;
  }

  void map_host(plugin::Tile& tile) const override {
    visit_dtype(tile.input().dtype, [&](auto zero) {
      std::copy_n(tile.input().data<decltype(zero)>(), tile.region().volume(),
                  tile.output().data<float>());
    });
  }

 private:
  Spec spec_;
};

inline plugin::Value as_floats(plugin::Job& job, const plugin::Value& array) {
  return array.dtype() == DType::float32 ? array : job.add<FloatPass>({array}, array.spec());
}

}  // namespace plenor::cpi
