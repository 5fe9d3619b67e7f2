#include "loading/kernel_files/window_pass.hpp"

#include <cmath>

#include "loading/kernel_files/program_text.hpp"
#include "plenor/core/parameters.hpp"
#include "plenor/plugin/point.hpp"
#include "plenor/plugin/stencil.hpp"

namespace plenor::kernel_files {
namespace {

using namespace plugin;
using Bytes = std::vector<std::byte>;

constexpr double widest_halo = 1024;
constexpr Index gpu_row_items = 128;

/// A parameter's value as the kernel takes it: a scalar, or the elements of a buffer.
struct Setting {
  Bytes bytes;
  bool is_list = false;
};

template <class T>
void append(Bytes& bytes, double number) {
  const auto value = static_cast<T>(number);
  bytes.resize(bytes.size() + sizeof(T));
  std::memcpy(&bytes[bytes.size() - sizeof(T)], &value, sizeof(T));
}

std::vector<Setting> settings_of(const Job& job, const Recipe& recipe, DType real) {
  using Type = Parameter::Type;
  std::vector<Setting> settings;
  for (const Parameter& parameter : kernel_parameters(recipe)) {
    const Attributes& value = job.parameter(parameter.name);
    const bool is_list = parameter.type == Type::reals || parameter.type == Type::integers;
    const bool is_real = parameter.type == Type::reals || parameter.type == Type::real;
    const double most = !is_real                 ? std::numeric_limits<std::int32_t>::max()
                        : real == DType::float32 ? double{std::numeric_limits<float>::max()}
                                                 : std::numeric_limits<double>::max();
    Bytes bytes;
    for (const double number :
         is_list ? value.numbers() : std::vector{number_for(parameter, value)}) {
      if (std::abs(number) > most) refuse(flag_of(parameter.name), ": ", number, " is too large");
      if (!is_real) append<std::int32_t>(bytes, number);
      if (is_real && real == DType::float32) append<float>(bytes, number);
      if (is_real && real == DType::float64) append<double>(bytes, number);
    }
    settings.push_back({bytes, is_list});
    if (!is_list) continue;
    append<std::int32_t>(settings.emplace_back().bytes, static_cast<double>(value.size()));
  }
  return settings;
}

Index reach_of(const Job& job, const HaloRule& rule) {
  const bool fixed = rule.parameter.empty();
  const double reach =
      std::ceil(std::abs(rule.factor * (fixed ? 1 : job.parameter(rule.parameter).real())));
  if (reach > widest_halo) {
    refuse(fixed ? "the descriptor" : flag_of(rule.parameter), " asks for a halo of ", reach,
           " pixels, and the limit is ", widest_halo);
  }
  return static_cast<Index>(reach);
}

Variant variant_of(const Job& job, const Recipe& recipe, const std::vector<Value>& inputs) {
  Variant variant;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    variant.stored.push_back(inputs[i].dtype());
    variant.seen.push_back(recipe.input_types[i].value_or(inputs[i].dtype()));
  }
  for (const std::optional<DType>& dtype : recipe.output_types) {
    variant.outputs.push_back(dtype.value_or(inputs.front().dtype()));
  }
  for (const std::vector<DType>& dtypes : {variant.stored, variant.seen, variant.outputs}) {
    if (!std::all_of(dtypes.begin(), dtypes.end(), fits_float32)) variant.real = DType::float64;
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    variant.halo.at(axis) = reach_of(job, recipe.halo.at(axis));
  }
  return variant;
}

Neighbourhood neighbourhood_of(const Job& job, const Variant& variant) {
  const auto& [x, y, z] = variant.halo;
  return {{{x, x}, {y, y}, {z, z}},
          job.parameters().has("border") ? border_of(job) : Border::reflect};
}

class WindowPass : public StencilPass {
 public:
  WindowPass(const Job& job, const Recipe& recipe, const Value& image, const Variant& variant,
             const std::string& source)
      : StencilPass(image, neighbourhood_of(job, variant), variant.outputs.front()),
        variant_(variant),
        is_stencil_(recipe.form == Form::stencil),
        group_(recipe.group),
        settings_(settings_of(job, recipe, variant.real)),
        program_(program_text(recipe, variant, source)),
        image_(image.spec()) {
    layout_.label = recipe.descriptor.name;
    layout_.has_host_map = false;
    layout_.has_device_map = true;
    if (variant.real == DType::float64) layout_.extension = "cl_khr_fp64";
    layout_.outputs.resize(variant.outputs.size(), PassOutput(layout_.outputs.front()));
    for (std::size_t i = 0; i < variant.outputs.size(); ++i) {
      layout_.outputs[i].spec.dtype = variant.outputs[i];
    }
    // The user's code sees whole pixels, with all their channels.
    layout_.grain = layout_.domain;
    for (int axis = 0; axis <= axes().x; ++axis) layout_.grain[axis] = 1;
  }

  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    const Stencil s = stencil(region);
    for (std::size_t i = 0; i < variant_.seen.size(); ++i) {
      footprint.reads(i, input_region(region));
      if (needs_padding(i)) footprint.allocates<std::byte>(padded_bytes(s, i));
    }
    for (const Setting& setting : settings_) {
      if (setting.is_list) footprint.allocates<std::byte>(static_cast<Index>(setting.bytes.size()));
    }
    footprint.allocates<std::int32_t>(3);
  }

  void map_device(Tile& tile) const override {
    const bool gpu = wants_gpu_kernels(tile.device());
    const Index row_items = gpu ? gpu_row_items : 1;
    const Program program = tile.build(program_.c_str(), Defines()("PLENOR_GPU", gpu));
    const Stencil s = stencil(tile.region());
    std::list<Buffer> scratch;
    std::vector<plenor_kernel_argument> arguments;
    const auto pass = [&](BufferRef array) {
      arguments.push_back({PLENOR_BUFFER_ARGUMENT, 0, array.buffer});
    };
    for (std::size_t i = 0; i < variant_.seen.size(); ++i) {
      if (!needs_padding(i)) {
        pass(tile.input(i));
        continue;
      }
      pass(scratch.emplace_back(tile.allocate<std::byte>(padded_bytes(s, i))));
      program.launch(concat("pad_", i).c_str(), {row_items, s.y.padded(), padded_planes(s)},
                     row_items, tile.input(i), scratch.back(), s);
    }
    for (std::size_t i = 0; i < variant_.outputs.size(); ++i) pass(tile.output(i));
    const TileArgument where = tile_argument(s, tile.region());
    arguments.push_back({PLENOR_SCALAR_ARGUMENT, sizeof(where), &where});
    for (const auto& [bytes, is_list] : settings_) {
      if (is_list) pass(scratch.emplace_back(tile.upload(bytes)));
      if (!is_list) arguments.push_back({PLENOR_SCALAR_ARGUMENT, bytes.size(), bytes.data()});
    }
    if (!is_stencil_) {
      return program.launch_list("run", {s.x.output, s.y.output, s.planes}, {group_[0], group_[1]},
                                 arguments);
    }
    pass(scratch.emplace_back(tile.allocate<std::int32_t>(3)));
    tile.clear(scratch.back());
    program.launch_list("run", {row_items, s.y.output, s.planes}, row_items, arguments);
    require_within_halo(tile.download<std::int32_t>(scratch.back(), 3));
  }

 private:
  bool needs_padding(std::size_t input) const {
    return halo().volume() > 1 || variant_.seen[input] != variant_.stored[input];
  }

  static Index padded_planes(const Stencil& s) { return s.planes / s.z.output * s.z.padded(); }

  Index padded_bytes(const Stencil& s, std::size_t input) const {
    return padded_planes(s) * s.y.padded() * s.padded_width() * traits(variant_.seen[input]).bytes;
  }

  TileArgument tile_argument(const Stencil& s, const Region& region) const {
    const auto narrow = [](Index number) { return static_cast<std::int32_t>(number); };
    // With the border rule `valid`, the first pixel lies a halo inside the image.
    const auto origin = [&](int axis) {
      if (axis < 0) return 0;
      return narrow(region.start[axis] + (image_.shape[axis] - layout_.domain[axis]) / 2);
    };
    // Without a halo along z, the stencil's geometry takes no note of that axis.
    const int z = axes().z >= 0 || image_.axis('Z') > axes().y ? axes().z : image_.axis('Z');
    Index between = 1;
    for (int axis = z + 1; z >= 0 && axis < axes().y; ++axis) between *= region.size[axis];
    const Index plane = s.y.padded() * s.padded_width();
    TileArgument tile{s.padded_width(),
                      plane,
                      plane * between,
                      s.x.output,
                      s.y.output,
                      s.planes,
                      s.channels,
                      origin(axes().x),
                      origin(axes().y),
                      origin(z),
                      narrow(image_.extent('X')),
                      narrow(image_.extent('Y')),
                      narrow(z < 0 ? 1 : region.size[z]),
                      narrow(between),
                      0};
    return tile;
  }

  void require_within_halo(const std::vector<std::int32_t>& beyond) const {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (beyond[axis] == 0) continue;
      fail(layout_.label, " reads ", beyond[axis], " pixels away along ", "xyz"[axis],
           ", beyond the halo of ", variant_.halo.at(axis), " that its descriptor gives");
    }
  }

  Variant variant_;
  bool is_stencil_;
  std::array<Index, 2> group_;
  std::vector<Setting> settings_;
  std::string program_;
  Spec image_;
};

}  // namespace

std::vector<plugin::Value> add_window_pass(Job& job, const Recipe& recipe,
                                           const std::string& source) {
  std::vector<Value> inputs;
  for (const Input& input : recipe.descriptor.inputs) {
    const Value& image = inputs.emplace_back(job.input(input.name));
    const Value& first = inputs.front();
    if (image.dtype() == DType::bit) {
      fail(image.origin(input.name), " holds packed bits; convert it to uint8 first");
    }
    if (image.shape() != first.shape()) {
      fail(image.origin(input.name), " is ", image.shape(), ", but ",
           first.origin("the first input"), " is ", first.shape());
    }
  }
  return job.add_pass(std::make_unique<WindowPass>(job, recipe, inputs.front(),
                                                   variant_of(job, recipe, inputs), source),
                      inputs);
}

}  // namespace plenor::kernel_files
