// A reduction, written as a bare pass: each tile adds its part to one number.
#include <plenor/plugin/entry.hpp>

using namespace plenor;
using namespace plenor::plugin;

namespace {

class CountNonzero : public Pass {
 public:
  explicit CountNonzero(const Shape& shape) : shape_(shape) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "counting";
    layout.domain = shape_;
    layout.outputs = {{Spec::array(DType::int64, {1}), Combine::add}};
    return layout;
  }

  void map_host(Tile& tile) const override {
    const Block block = tile.input();
    visit_dtype(block.dtype, [&](auto zero) {
      const auto* first = block.data<decltype(zero)>();
      const Index pixels = block.region.volume();
      *tile.output().data<std::int64_t>() += pixels - std::count(first, first + pixels, zero);
    });
  }

 private:
  Shape shape_;
};

void plan(Job& job) {
  const Value image = job.input("image");
  const std::int64_t count =
      job.read<std::int64_t>(job.add<CountNonzero>({image}, image.shape()))[0];
  job.set_output("count", job.make_content(Spec::tree(), Attributes::group({{"nonzero", count}})));
}

}  // namespace

PLENOR_PLUGIN("count", plugin) {
  OperationDescriptor nonzero;
  nonzero.name = "count.nonzero";
  nonzero.summary = "The number of pixels that are not zero";
  nonzero.inputs = {{"image", "Any image or stack"}};
  nonzero.outputs = {{"count", "That number", Kind::tree}};
  nonzero.example = {"mask.png", {Spec::array(DType::uint8, {37, 53})}};
  plugin.add({nonzero, plan});
}
