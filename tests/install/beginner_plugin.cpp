// Stencils as a stranger writes them; and with MISTAKES set, an operation for each common mistake.
#include <chrono>
#include <cstdlib>
#include <plenor/plugin/entry.hpp>
#include <plenor/plugin/stencil.hpp>
#include <thread>

using namespace plenor;
using namespace plenor::plugin;

namespace {

constexpr const char* weighted_kernel = R"(
kernel void run(global const uchar* in, global float* out, Stencil s) {
  const int x = get_global_id(0), y = get_global_id(1), plane = get_global_id(2);
  if (x >= stencil_width(&s) || y >= s.y.output) return;
  float sum = 0, weight = 0;
  for (int dz = 0; dz < s.z.window; ++dz)
    for (int dy = 0; dy < s.y.window; ++dy)
      for (int dx = 0; dx < s.x.window; ++dx)
        sum += ++weight * STENCIL_AT(in, &s, plane, y, x, dz, dy, dx);
  out[stencil_output_row(&s, plane, y) + x] = sum;
})";

constexpr const char* weighted_body = R"(
  float sum = 0, weight = 0;
  for (int dz = -HALO_Z; dz <= HALO_Z; ++dz)
    for (int dy = -2; dy <= 1; ++dy)
      for (int dx = -HALO_X; dx <= HALO_X; ++dx) sum += ++weight * at3(dx, dy, dz);
  return sum;)";

class Weighted : public StencilPass {
 public:
  Weighted(const Value& image, const Neighbourhood& around)
      : StencilPass(image, around, DType::float32) {
    layout_.has_host_map = false;
    layout_.has_device_map = true;
  }

  void map_device(Tile& tile) const override {
    const Stencil s = stencil(tile.region());
    tile.build(concat(stencil_source, weighted_kernel).c_str())
        .launch("run", {s.width(), s.y.output, s.planes}, {64, 4}, tile.input(), tile.output(), s);
  }
};

class OnlyKernels : public Pass {
 public:
  OnlyKernels(Spec image, std::string name) : image_(std::move(image)), name_(std::move(name)) {}

  Layout layout() const override {
    Layout layout;
    layout.domain = image_.shape;
    layout.outputs = {{image_}};
    layout.has_device_map = name_ != "unannounced";
    return layout;
  }

  void map_device(Tile& tile) const override {
    tile.build(
            "kernel void run(global uchar* out, long n, uchar value) {"
            "  if (get_global_id(0) < n) out[get_global_id(0)] = value; }")
        .launch("run", tile.region().volume(), 64, tile.output(), tile.region().volume(),
                static_cast<std::uint8_t>(name_ == "unlike" ? 1 : 0));
    if (name_ == "slow_kernel") linger(tile);
  }

 protected:
  /// For three seconds, in the large job that is cancelled.
  void linger(Tile& tile) const {
    for (int step = 0; step < 30 && image_.shape.volume() > 1000000; ++step) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      if (name_ == "reporting") tile.report(step / 30.0);
    }
  }

  Spec image_;
  std::string name_;
};

class Zeros : public OnlyKernels {
 public:
  using OnlyKernels::OnlyKernels;

  void map_host(Tile& tile) const override {
    std::fill_n(tile.output().data<std::uint8_t>(), tile.region().volume(), 0);
    if (name_ == "slow_host" || name_ == "reporting") linger(tile);
  }
};

OperationDescriptor described(const std::string& name) {
  OperationDescriptor about;
  about.name = "own." + name;
  about.summary = name;
  about.inputs = {{"image", "Bytes"}};
  about.outputs = {{"result", "An image"}};
  about.example = {"in.npy -o out.npy", {Spec::array(DType::uint8, {5, 7})}};
  return about;
}

void add_stencil(Plugin& plugin, const std::string& name) {
  OperationDescriptor about = described(name);
  about.parameters = {border_parameter(), Parameter::integer("depth", "Planes").by_default(1)};
  plugin.add({about, [name](Job& job) {
                const Value image = job.input("image");
                const Neighbourhood around{Halo::of(3, 4, job.parameter("depth").integer()),
                                           border_of(job)};
                job.set_output("result",
                               name == "kernel"
                                   ? job.add<Weighted>({image}, image, around)
                                   : job.add<PixelStencil>({image}, image, around, DType::float32,
                                                           weighted_body));
              }});
}

void add_mistake(Plugin& plugin, const std::string& name) {
  OperationDescriptor about = described(name);
  if (name == "no_inputs") about.example.inputs.clear();
  if (name == "no_value") about.parameters = {Parameter::real("gain", "A factor")};
  plugin.add({about, [name](Job& job) {
                const Value image = job.input("image");
                const Neighbourhood around{Halo::of(3, 3)};
                job.set_output(
                    "result",
                    name == "small_halo" ? job.add<PixelStencil>({image}, image, around,
                                                                 DType::uint8, "return at(2, 0);")
                    : name == "no_host"  ? job.add<OnlyKernels>({image}, image.spec(), name)
                                         : job.add<Zeros>({image}, image.spec(), name));
              }});
}

}  // namespace

PLENOR_PLUGIN("own", plugin) {
  const std::string mistakes = abi::text(std::getenv("MISTAKES"));
  if (mistakes.empty()) {
    add_stencil(plugin, "kernel");
    add_stencil(plugin, "body");
    return;
  }
  for (const std::string_view name : split(mistakes, " ")) add_mistake(plugin, std::string(name));
}
