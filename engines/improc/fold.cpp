// Binning and projection, which both fold neighbours along an axis into one value.
#include "fold.hpp"

#include "operations.hpp"
#include "plenor/plugin/point.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// `image` with each `factor` pixels along an axis made one.
Spec shrunk(const Spec& image, int axis, Index factor, DType dtype) {
  Spec small = with_extent(image, axis, image.shape[axis] / factor);
  small.dtype = dtype;
  scale_pixel_size(small, axis_name(image, axis), static_cast<double>(factor));
  return small;
}

Region enlarged(const Region& region, int axis, Index factor) {
  return region.with(axis, region.start[axis] * factor, region.end(axis) * factor);
}

/// The runs that fold into `bins`.
Runs runs_into(const Region& bins, int axis, Index factor) {
  const Runs runs = Runs::along(bins.size, axis, axis + 1);
  return {runs.outer * runs.length, factor, runs.inner};
}

Layout binning_layout(const Spec& output, Index pixels_per_bin) {
  Layout layout = layout_over("binning", output.shape, {output.dtype});
  layout.pullable = true;
  layout.cost = static_cast<double>(pixels_per_bin);
  layout.outputs = {{output}};
  return layout;
}

/// Along one axis, by any factor.
class Binning final : public Pass {
 public:
  Binning(const Spec& image, int axis, Index factor, Fold fold)
      : output_(shrunk(image, axis, factor, fold.dtype)),
        axis_(axis),
        factor_(factor),
        fold_(std::move(fold)) {}

  Layout layout() const override { return binning_layout(output_, factor_); }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.reads(0, enlarged(region, axis_, factor_));
  }
  void map_host(Tile& tile) const override {
    fold_.on_host(tile.input(), tile.output(), runs_into(tile.region(), axis_, factor_), false);
  }
  void map_device(Tile& tile) const override {
    fold_.on_device(tile, runs_into(tile.region(), axis_, factor_), false);
  }

 private:
  Spec output_;
  int axis_;
  Index factor_;
  Fold fold_;
};

/// Along rows and columns at once, for small blocks.
class BinningBlocks final : public Pass {
 public:
  BinningBlocks(const Spec& image, int y, Index height, Index width, Fold fold)
      : output_(shrunk(shrunk(image, y, height, fold.dtype), y + 1, width, fold.dtype)),
        y_(y),
        height_(height),
        width_(width),
        fold_(std::move(fold)) {}

  Layout layout() const override { return binning_layout(output_, height_ * width_); }
  void footprint(const Region& region, const Device& device, Footprint& footprint) const override {
    const Region columns = enlarged(region, y_ + 1, width_);
    footprint.reads(0, enlarged(columns, y_, height_));
    if (is_host(device)) footprint.allocates<double>(columns.volume());
  }
  void map_host(Tile& tile) const override {
    const Region region = enlarged(tile.region(), y_ + 1, width_);
    const Buffer scratch = tile.allocate<double>(region.volume());
    const Block columns{scratch.get(), fold_.dtype, region};
    fold_.on_host(tile.input(), columns, runs_into(region, y_, height_), false);
    fold_.on_host(columns, tile.output(), runs_into(tile.region(), y_ + 1, width_), false);
  }
  void map_device(Tile& tile) const override {
    const Planes bins(tile.region().size, y_);
    fold_
        .kernels_for(tile, Defines()("HEIGHT", height_)("WIDTH", width_)("CHANNELS", bins.channels))
        .share("fold_blocks", {bins.width, bins.count * bins.height}, tile.input(), tile.output(),
               bins.width);
  }

 private:
  Spec output_;
  int y_;
  Index height_;
  Index width_;
  Fold fold_;
};

/// Takes the axis in chunks, so that a stack of any depth passes through little memory.
class Projecting final : public Pass {
 public:
  Projecting(Spec image, int axis, Fold fold)
      : image_(std::move(image)), axis_(axis), fold_(std::move(fold)) {}

  Layout layout() const override {
    Layout layout = layout_over("projecting", image_.shape, {fold_.dtype});
    layout.chunk_axis = axis_;
    layout.outputs = {{without_axis(image_, axis_)}};
    layout.outputs[0].spec.dtype = fold_.dtype;
    return layout;
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.writes(0, without_axis(region, axis_));
  }
  void map_host(Tile& tile) const override {
    for (bool resume = false; tile.next_chunk(); resume = true) {
      fold_.on_host(tile.input(), tile.output(), runs_of(tile), resume);
    }
  }
  void map_device(Tile& tile) const override {
    for (bool resume = false; tile.next_chunk(); resume = true) {
      fold_.on_device(tile, runs_of(tile), resume);
    }
  }

 private:
  Runs runs_of(const Tile& tile) const { return Runs::along(tile.chunk().size, axis_, axis_ + 1); }

  Spec image_;
  int axis_;
  Fold fold_;
};

/// Turns the folds of `count` pixels into the result: a mean has the type `of_mean` by default.
Value finished(Job& job, const Value& folded, DType pixel, double count, DType of_mean) {
  if (job.parameter("method").text() != "mean") {
    return converted(job, folded,
                     chosen_dtype(job, traits(pixel).is_float ? pixel : folded.dtype()));
  }
  const DType dtype = chosen_dtype(job, of_mean);
  PointStep step{"sum / count", on_host([](auto sum, auto n) { return sum / n; }),
                 Attributes::group({{"count", count}}), dtype};
  const bool small_sum = is_narrow(pixel) && count * range_of(pixel).high < (1 << 23);
  if (small_sum && fits_float32(dtype)) step.working = DType::float32;
  return add_point(job, step, {{"sum", folded}});
}

void check_factor(Job& job, const Value& image, char axis, const char* flag, Index factor) {
  const Index extent = image.spec().extent(axis);
  if (factor > extent) {
    refuse(flag, ' ', factor, " is more than the ", extent, " that ", image.origin(), " has along ",
           axis);
  }
  if (extent % factor != 0) {
    job.note(
        concat("the last ", extent % factor, " along ", axis, " fill no bin, and are left out"));
  }
}

void plan_bin(Job& job) {
  const Value image = image_input(job);
  const int y = row_axis(image);
  const Index width = job.parameter("factor").integers()[0];
  const Index height = job.parameter("factor").integers()[1];
  const Index depth = job.parameter("planes").integer();
  check_factor(job, image, 'X', "--factor", width);
  check_factor(job, image, 'Y', "--factor", height);
  check_factor(job, image, 'Z', "--planes", depth);
  const auto count = static_cast<double>(width * height * depth);
  const Fold fold = Fold::chosen(job, image.dtype(), count);
  const auto along = [&](const Value& value, int axis, Index factor) {
    return job.add<Binning>({value}, value.spec(), axis, factor, fold);
  };
  // Large blocks go down the columns first, since along rows is slower and then has less to read.
  const bool small = height <= 4 && width <= 4 && Planes(image.shape(), y).channels <= 4;
  Value binned = small ? job.add<BinningBlocks>({image}, image.spec(), y, height, width, fold)
                       : along(along(image, y, height), y + 1, width);
  if (depth > 1) binned = along(binned, image.spec().axis('Z'), depth);
  job.set_output("image", finished(job, binned, image.dtype(), count, image.dtype()));
}

int projected_axis(const Job& job, const Value& image) {
  const std::string axes = lower_case(image.spec().axes);
  if (axes.size() < 2) fail(image.origin(), " has a single axis; improc.statistics folds that");
  if (job.parameter("axis").is_none()) {
    if (image.spec().axis('Z') >= 0) return image.spec().axis('Z');
    if (axes.find_first_not_of("yxc") == 0) return 0;
    refuse(image.origin(), " is no stack (its axes are ", image.spec().axes, "); give --axis");
  }
  const std::string name = lower_case(job.parameter("axis").text());
  const std::size_t axis =
      parse_number<std::size_t>(name).value_or(name.size() == 1 ? axes.find(name) : axes.size());
  if (axis >= axes.size()) {
    refuse("--axis ", name, " is not an axis of ", image.origin(), ", which has ",
           image.spec().axes);
  }
  return static_cast<int>(axis);
}

void plan_project(Job& job) {
  const Value image = image_input(job);
  const int axis = projected_axis(job, image);
  const auto count = static_cast<double>(image.shape()[axis]);
  const DType pixel = image.dtype();
  const Value folded =
      job.add<Projecting>({image}, image.spec(), axis, Fold::chosen(job, pixel, count));
  job.set_output("image", finished(job, folded, pixel, count, float_for(pixel)));
}

constexpr const char* sum_rule =
    "A sum of integers has 32 bits where it cannot overflow them, and otherwise 64. A NaN among "
    "the pixels gives NaN.";

}  // namespace

Value summed_along(Job& job, const Value& image, int axis, Index factor, DType dtype) {
  return job.add<Binning>({image}, image.spec(), axis, factor, Fold{"sum", dtype});
}

Operation bin() {
  OperationDescriptor about;
  about.name = "improc.bin";
  about.summary = "Shrinks an image by joining blocks of pixels into one";
  about.details = concat(
      "Rows, columns and planes at the end that fill no block are left out, and the pixel size "
      "grows to match. A mean, max or min keeps the input's type. ",
      sum_rule);
  about.inputs = {{"image", "An image or stack"}};
  about.outputs = {{"image", "A pixel for each block"}};
  about.parameters = {
      Parameter::of(Parameter::Type::size, "factor", "The width and height of a block")
          .at_least(1)
          .unit("pixels")
          .by_default("2"),
      Parameter::integer("planes", "The depth of a block, along z").at_least(1).by_default(1),
      Parameter::choice("method", "How a block's pixels are joined", {"mean", "sum", "max", "min"}),
      dtype_parameter("Another type for the result, which is rounded and clamped to it")};
  about.example = {"cells.tif --factor 4 -o small.tif", {Spec::array(DType::uint16, {38, 54})}};
  about.agreement = {Agreement::Rule::relative, 1e-6};
  return {about, plan_bin};
}

Operation project() {
  OperationDescriptor about;
  about.name = "improc.project";
  about.summary = "Flattens a stack to its max, min, mean or sum along an axis";
  about.details = concat("A max or min keeps the input's type, and a mean is a float. ", sum_rule);
  about.inputs = {{"image", "A stack, or an image"}};
  about.outputs = {{"image", "The same without that axis"}};
  about.parameters = {
      Parameter::of(Parameter::Type::text, "axis",
                    "Its letter, or its number from 0. By default z, or else a stack's first axis")
          .optional(),
      Parameter::choice("method", "How the pixels along it are joined",
                        {"max", "min", "mean", "sum"}),
      dtype_parameter("Another type for the result, which is rounded and clamped to it")};
  about.example = {"stack.tif --axis z --method max -o flat.tif",
                   {Spec::array(DType::uint16, {9, 37, 53})}};
  about.agreement = {Agreement::Rule::relative, 1e-6};
  about.trials = {
      {"along rows", {Spec::array(DType::uint16, {5, 9, 21})}, Attributes::group({{"axis", "x"}})}};
  return {about, plan_project};
}

}  // namespace plenor::improc
