// Box and morphology: the mean, minimum and maximum of a window that is made of boxes.
#include <cmath>
#include <functional>
#include <optional>

#include "alpha.hpp"
#include "filters/gpu_block.hpp"
#include "filters/parameters.hpp"
#include "filters/pixels.hpp"
#include "filters/shapes.hpp"
#include "filters/wide_boxes.hpp"
#include "kernels.hpp"
#include "objects/objects.hpp"
#include "operations.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

constexpr double largest_window = 8191;

/// Numbered as in the kernels.
enum class Fold { minimum, maximum, mean };

/// Replaces `values[i]` by the fold of `window` values from there on that lie `step` apart, for
/// each i that has so many after it. Runs double in length, and a window is the runs that its
/// binary digits name.
template <class T, class Combine>
void fold_windows(T*& values, T*& spare, Index count, Index window, Index step, Combine combine) {
  const Index results = count - (window - 1) * step;
  for (Index length = 1, taken = 0; taken < window; length *= 2) {
    if (length > 1) {
      const Index half = length / 2 * step;
      count -= half;
      std::transform(values, values + count, values + half, values, combine);
    }
    if (length == window) return;
    if ((window & length) == 0) continue;
    if (taken == 0) std::copy_n(values, results, spare);
    if (taken > 0) std::transform(spare, spare + results, values + taken * step, spare, combine);
    taken += length;
  }
  std::swap(values, spare);
}

DType real_type_of_mean(DType input, DType output, const Halo& halo) {
  return real_type_for_terms(real_type_for(input, output),
                             halo.x.size() + halo.y.size() + halo.z.size());
}

KernelTypes types_for(Fold fold, DType input, DType output, const Halo& halo) {
  if (fold != Fold::mean) return KernelTypes::keys(input);
  const DType real = real_type_of_mean(input, output, halo);
  const bool sums_fit = input == DType::uint8 && real == DType::float32 && halo.volume() <= 257;
  return {input, sums_fit ? DType::uint16 : real, output};
}

class SlidingPass : public StencilPass {
 public:
  SlidingPass(const Value& image, const Neighbourhood& around, DType output, Fold fold,
              std::vector<Halo> boxes)
      : StencilPass(image, around, output),
        fold_(fold),
        boxes_(std::move(boxes)),
        types_(types_for(fold, image.dtype(), output, around.halo)),
        real_(real_type_of_mean(image.dtype(), output, around.halo)) {
    layout_.has_device_map = true;
    layout_.extension = types_.extension();
    layout_.cost = 0;
    for (const Halo& box : boxes_) {
      layout_.cost += static_cast<double>(box.z.size()) + std::log2(box.x.size() * box.y.size());
    }
  }

  void footprint(const Region& region, const Device& device, Footprint& footprint) const override {
    StencilPass::footprint(region, device, footprint);
    const Stencil s = stencil(region);
    if (is_host(device)) {
      const DType work = fold_ == Fold::mean ? real_ : input_dtype();
      footprint.allocates<std::byte>(3 * padded_area(s) * traits(work).bytes);
    } else if (!wants_gpu_kernels(device)) {
      patches(s, device).declare(footprint);
    } else if (std::any_of(boxes_.begin(), boxes_.end(), WideBoxes::suit)) {
      WideBoxes::declare(footprint, s, types_.work);
    }
  }

  void map_host(Tile& tile) const override {
    if (fold_ == Fold::mean) {
      const double scale = 1 / static_cast<double>(halo().volume());
      return visit_reals(real_, scale, [&](auto pixels) { map(tile, pixels, std::plus<>()); });
    }
    // The maximum is the minimum of keys that sort in reverse.
    visit_keys(input_dtype(), fold_ == Fold::maximum, [&](auto pixels) {
      map(tile, pixels, [](auto a, auto b) { return a < b ? a : b; });
    });
  }

  void map_device(Tile& tile) const override {
    const Stencil whole = stencil(tile.region());
    const bool gpu = wants_gpu_kernels(tile.device());
    Defines defines =
        fold_ == Fold::mean ? types_.rounding_defines(gpu, real_) : types_.defines(gpu);
    defines("FOLD", static_cast<int>(fold_))("NAN_IS_LOWEST", fold_ == Fold::maximum);
    std::optional<WideBoxes> wide;
    std::int32_t merge = 0;
    for (const Halo& box : boxes_) {
      const Stencil s = narrowed(whole, box);
      if (!gpu) {
        const Program program = build_filter(tile, kernels::filter_sliding, defines);
        patches(s, tile.device()).run(tile, program, "sliding", merge);
      } else if (WideBoxes::suit(box)) {
        if (!wide) wide.emplace(tile, whole, types_.work, defines);
        wide->run(tile, s, merge);
      } else {
        GpuBlock::of_windows(tile, types_.work)
            .launch(tile, kernels::filter_gpu, defines, "sliding", s, 1, merge);
      }
      merge = 1;
    }
  }

 private:
  Stencil narrowed(Stencil s, const Halo& box) const {
    const auto narrow = [](StencilAxis& axis, const Reach& whole, const Reach& part) {
      axis.first += static_cast<std::int32_t>(whole.before - part.before);
      axis.window = static_cast<std::int32_t>(part.size());
    };
    narrow(s.x, halo().x, box.x);
    narrow(s.y, halo().y, box.y);
    narrow(s.z, halo().z, box.z);
    return s;
  }

  PatchLaunch patches(const Stencil& s, const Device& device) const {
    constexpr Index lines_beside_ring = 8;
    PatchLaunch launch = PatchLaunch::of_lines(s, types_, device, s.y.window + lines_beside_ring);
    if (boxes_.size() > 1) launch.avoid_streaming();
    return launch;
  }

  template <class Pixels, class Combine>
  void map(Tile& tile, const Pixels& pixels, Combine combine) const {
    using Work = typename Pixels::Work;
    const Stencil whole = stencil(tile.region());
    const Buffer scratch = tile.allocate<Work>(3 * padded_area(whole));
    Work* result = scratch.data<Work>();
    Work* values = result + padded_area(whole);
    Work* spare = values + padded_area(whole);
    for (Index plane = 0; plane < whole.planes; ++plane) {
      for (const Halo& box : boxes_) {
        const Stencil s = narrowed(whole, box);
        read_plane(pixels, tile.input(), s, plane, 0, values);
        for (Index dz = 1; dz < s.z.window; ++dz) {
          read_plane(pixels, tile.input(), s, plane, dz, spare);
          std::transform(values, values + padded_area(s), spare, values, combine);
        }
        const Index pitch = s.padded_width();
        fold_windows(values, spare, padded_area(s), s.y.window, pitch, combine);
        fold_windows(values, spare, s.y.output * pitch, s.x.window, s.channels, combine);
        for (Index y = 0; y < s.y.output; ++y) {
          const Work* from = values + y * pitch;
          Work* to = result + y * whole.padded_width();
          if (&box == &boxes_.front()) std::copy_n(from, s.width(), to);
          if (&box != &boxes_.front()) std::transform(to, to + s.width(), from, to, combine);
        }
      }
      write_plane(pixels, tile.output(), whole, plane, result);
    }
  }

  Fold fold_;
  std::vector<Halo> boxes_;
  KernelTypes types_;
  DType real_;
};

void plan_box(Job& job) {
  const Value image = intensity_input(job);
  const Neighbourhood around = window_of(job);
  const Mix mean = [&](const Value& pixels, DType dtype) {
    return job.add<SlidingPass>({pixels}, pixels, around, dtype, Fold::mean,
                                std::vector{around.halo});
  };
  job.set_output("result", mixed(job, image, chosen_dtype(job, image.dtype()), mean));
}

/// The window of the parameters, as a union of boxes.
struct Element {
  Neighbourhood around;
  std::vector<Halo> boxes;

  Element(const Job& job, const Value& image) : around(window_of(job)) {
    if (!job.parameters().has("radius")) {
      boxes = boxes_of(job.parameter("shape").text(), around.halo);
      return;
    }
    const int z = ImageAxes::of(image, is_3d(job)).z;
    Xyz radii = spacing_of(job, image, z);
    // A pixel at just that distance belongs to the ball, however the division rounds.
    for (double& radius : radii) radius = job.parameter("radius").real() / radius * (1 + 1e-12);
    if (z < 0) radii[2] = 0;
    if (*std::max_element(radii.begin(), radii.end()) > largest_window / 2) {
      refuse("--radius gives a window of over ", largest_window, " pixels");
    }
    const auto side = [&](std::size_t axis) { return 2 * static_cast<Index>(radii[axis]) + 1; };
    around.halo = Halo::of(side(0), side(1), side(2));
    boxes = ball_boxes(around.halo, radii);
  }

  Value apply(Job& job, const Value& image, Fold fold) const {
    return job.add<SlidingPass>({image}, image, around, image.dtype(), fold, boxes);
  }

  /// `first`, and then the other extreme over the mirrored window, which moves nothing.
  Value apply_and_undo(Job& job, const Value& image, Fold first) const {
    Element mirrored = *this;
    const auto mirror = [](Halo& halo) {
      for (Reach* reach : {&halo.x, &halo.y, &halo.z}) std::swap(reach->before, reach->after);
    };
    mirror(mirrored.around.halo);
    std::for_each(mirrored.boxes.begin(), mirrored.boxes.end(), mirror);
    return mirrored.apply(job, apply(job, image, first),
                          first == Fold::minimum ? Fold::maximum : Fold::minimum);
  }
};

OperationDescriptor morphology_descriptor(const char* name, const char* summary,
                                          const Parameter& border) {
  std::vector<Parameter> parameters = window_parameters(largest_window);
  parameters.push_back(Parameter::choice("shape", "The part of the window that counts",
                                         {"box", "ellipse", "cross"}));
  parameters.push_back(
      Parameter::real("radius",
                      "A disc, or with --3d a ball, in place of --size and --shape; in the unit of "
                      "the pixel size")
          .above(0)
          .optional());
  parameters.push_back(spacing_parameter());
  OperationDescriptor descriptor = filter_descriptor(
      name, summary,
      "The shapes are OpenCV's, and an even window has its extra pixel to the left and above. A "
      "NaN is ignored, unless the window holds nothing else. The default border gives the same as "
      "leaving out what lies beyond the edge.",
      parameters, border);
  descriptor.example =
      filter_example("mask.png --size 5 -o result.png", Attributes::group({{"size", "5"}}));
  return descriptor;
}

Operation morphology(const char* name, const char* summary, Fold fold) {
  return {morphology_descriptor(name, summary, border_parameter(Border::replicate)),
          [fold](Job& job) {
            const Value image = image_input(job);
            job.set_output("result", Element(job, image).apply(job, image, fold));
          }};
}

Parameter border_of_same_size() {
  return Parameter::choice("border", "What lies beyond the edge", {"replicate", "reflect", "zero"});
}

Operation two_steps(const char* name, const char* summary, Fold first) {
  return {morphology_descriptor(name, summary, border_of_same_size()), [first](Job& job) {
            const Value image = image_input(job);
            job.set_output("result", Element(job, image).apply_and_undo(job, image, first));
          }};
}

void plan_tophat(Job& job) {
  const Value image = intensity_input(job);
  const bool dark = job.parameter("dark").boolean();
  const Value ground =
      Element(job, image).apply_and_undo(job, image, dark ? Fold::maximum : Fold::minimum);
  // The difference is never negative, and may need all the bits of a signed type.
  const DTypeTraits& type = traits(image.dtype());
  const std::string dtype = concat(type.is_signed && !type.is_float ? "u" : "", type.name);
  job.set_output("result", job.call("improc.subtract",
                                    {{"a", dark ? ground : image}, {"b", dark ? image : ground}},
                                    Attributes::group({{"dtype", dtype}})));
}

}  // namespace

Operation box() {
  std::vector<Parameter> parameters = window_parameters(largest_window);
  parameters.push_back(result_type_parameter());
  OperationDescriptor descriptor =
      filter_descriptor("box", "Blurs with the mean of a window",
                        "An even window has its extra pixel to the left and above.", parameters);
  descriptor.example =
      filter_example("cells.tif --size 5 -o smooth.tif", Attributes::group({{"size", "5"}}));
  descriptor.agreement = agrees_but_for_rounding;
  return {descriptor, plan_box};
}

Operation erode() {
  Operation operation =
      morphology("erode", "Shrinks bright objects: the minimum of a window", Fold::minimum);
  operation.descriptor.trials = {filter_trial("wide", DType::uint8, {{"size", "97x2"}}, {3, 120})};
  return operation;
}

Operation dilate() {
  return morphology("dilate", "Grows bright objects: the maximum of a window", Fold::maximum);
}

Operation opening() {
  return two_steps("open", "Removes bright details that are smaller than a window", Fold::minimum);
}

Operation closing() {
  return two_steps("close", "Fills dark details that are smaller than a window", Fold::maximum);
}

Operation tophat() {
  OperationDescriptor descriptor = morphology_descriptor(
      "tophat", "Takes away an uneven background: the image minus its opening",
      border_of_same_size());
  descriptor.details +=
      " Choose a window that is larger than the objects. Signed integers become unsigned.";
  descriptor.parameters.front().default_value = "31";
  descriptor.parameters.push_back(
      Parameter::flag("dark", "For dark objects: the closing minus the image"));
  descriptor.example.command = "cells.tif --size 51 -o even.tif";
  return {descriptor, plan_tophat};
}

}  // namespace plenor::improc
