// A pass with a numeric parameter, a host map and a kernel: it takes a ramp off each row.
#include <plenor/plugin/entry.hpp>

using namespace plenor;
using namespace plenor::plugin;

namespace {

constexpr const char* source = R"(
kernel void tilt(global const T* in, global float* out, long width, long rows, long left,
                 float slope) {
  const long x = get_global_id(0), row = get_global_id(1);
  if (x >= width || row >= rows) return;  // groups may hang over the tile's end
  out[row * width + x] = (float)in[row * width + x] - slope * (float)(left + x);
})";

class Tilt : public Pass {
 public:
  Tilt(const Spec& image, float slope) : result_(image), slope_(slope) {
    result_.dtype = DType::float32;
    needs_doubles_ = image.dtype == DType::float64;
  }

  Layout layout() const override {
    Layout layout;
    layout.label = "levelling";
    layout.domain = result_.shape;
    layout.outputs = {{result_}};
    layout.has_device_map = true;
    if (needs_doubles_) layout.extension = "cl_khr_fp64";
    return layout;
  }

  void map_host(Tile& tile) const override {
    const Region region = tile.region();
    const Index width = region.size.back(), rows = region.volume() / width;
    visit_dtype(tile.input().dtype, [&](auto zero) {
      const auto* in = tile.input().data<decltype(zero)>();
      auto* out = tile.output().data<float>();
      for (Index row = 0; row < rows; ++row) {
        for (Index x = region.start.back(); x < region.start.back() + width; ++x) {
          *out++ = static_cast<float>(*in++) - slope_ * static_cast<float>(x);
        }
        if (row % 256 == 0) tile.report(static_cast<double>(row) / static_cast<double>(rows));
      }
    });
  }

  void map_device(Tile& tile) const override {
    const Region region = tile.region();
    const Index width = region.size.back(), rows = region.volume() / width;
    const Program program = tile.build(source, Defines()("T", tile.input().dtype));
    program.launch("tilt", {width, rows}, {64, 4}, tile.input(), tile.output(), width, rows,
                   region.start.back(), slope_);
  }

 private:
  Spec result_;
  float slope_;
  bool needs_doubles_;
};

void plan(Job& job) {
  const Value image = job.input("image");
  if (image.dtype() == DType::bit || image.spec().axis('X') != image.shape().rank() - 1) {
    fail(image.origin(), " must be grey, with at least a byte for each pixel");
  }
  const auto slope = static_cast<float>(job.parameter("slope").real());
  job.set_output("level", job.add<Tilt>({image}, image.spec(), slope));
}

}  // namespace

PLENOR_PLUGIN("tilt", plugin) {
  OperationDescriptor remove;
  remove.name = "tilt.remove";
  remove.summary = "Subtracts a background that rises from left to right";
  remove.inputs = {{"image", "A grey image or stack"}};
  remove.outputs = {{"level", "The image without the ramp, float32"}};
  remove.parameters = {Parameter::real("slope", "The rise from one column to the next")};
  remove.example.command = "picture.png --slope 0.1 -o level.tif";
  remove.example.inputs = {Spec::array(DType::uint8, {37, 53})};
  remove.example.parameters = Attributes::group({{"slope", 0.1}});
  remove.agreement = {Agreement::Rule::relative, 1e-6};  // a device may fuse the multiplication
  plugin.add({remove, plan});
}
