// Two mistakes that `plenor check` must find, chosen by the variable FAULT.
#include <csignal>
#include <cstdlib>
#include <plenor/plugin/entry.hpp>

using namespace plenor;
using namespace plenor::plugin;

PLENOR_PLUGIN("faulty", plugin) {
  OperationDescriptor about;
  about.name = "faulty.blur";
  about.summary = "Reads two rows away, with a halo of one";
  about.inputs = {{"image", "An image"}};
  about.outputs = {{"blurred", "The result"}};
  about.example = {"in.png -o out.tif", {Spec::array(DType::uint8, {37, 53})}};

  struct Blur : Pass {
    explicit Blur(Spec image) : spec(std::move(image)) {}

    Layout layout() const override {
      Layout layout;
      layout.domain = spec.shape;
      layout.outputs = {{spec}};
      return layout;
    }
    void footprint(const Region& region, const Device& /*device*/,
                   Footprint& footprint) const override {
      footprint.reads(0, region.grown(0, 1).clipped(spec.shape));
    }
    void map_host(Tile& tile) const override {
      if (abi::text(std::getenv("FAULT")) == "crash") std::raise(SIGSEGV);
      const Region in = tile.input().region;
      auto* out = tile.output().data<std::uint8_t>();
      for_each_position(tile.region(), 2, [&](const Shape& at) {
        const Index row = std::max(at[0] - 2, in.start[0]) - in.start[0];
        *out++ = tile.input().data<std::uint8_t>()[row * in.size[1] + at[1] - in.start[1]];
      });
    }

    Spec spec;
  };

  plugin.add({about, [](Job& job) {
                job.set_output("blurred",
                               job.add<Blur>({job.input("image")}, job.input("image").spec()));
              }});
}
