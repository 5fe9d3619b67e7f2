// Binning and projection, which both fold neighbours along an axis into one value.
#include "fold.hpp"

#include "alpha.hpp"
#include "distribution.hpp"
#include "filters/resize.hpp"
#include "operations.hpp"
#include "plenor/plugin/point.hpp"
#include "wide.hpp"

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

/// Puts an axis just before another, which comes later.
class MovingAxis final : public Pass {
 public:
  MovingAxis(Spec image, int from, int before)
      : moved_(std::move(image)), from_(from), before_(before) {
    moved_.shape = rotated(moved_.shape, from_ + 1);
    const auto letters = moved_.axes.begin();
    std::rotate(letters + from_, letters + from_ + 1, letters + before_);
  }

  Layout layout() const override {
    Layout layout = binning_layout(moved_, 1);
    layout.label = "turning";
    layout.has_device_map = false;
    return layout;
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.reads(0, {rotated(region.start, before_ - 1), rotated(region.size, before_ - 1)});
  }
  void map_host(Tile& tile) const override {
    const Shape size = tile.input().region.size;
    const Runs passed = Runs::along(size, from_ + 1, before_);
    const Index bytes = passed.inner * traits(moved_.dtype).bytes;
    const std::byte* in = tile.input().data<std::byte>();
    for (Index outer = 0; outer < passed.outer; ++outer) {
      for (Index k = 0; k < passed.length; ++k, in += bytes) {
        const Index row =
            (outer / size[from_] * passed.length + k) * size[from_] + outer % size[from_];
        std::copy_n(in, bytes, tile.output().data<std::byte>() + row * bytes);
      }
    }
  }

 private:
  /// With the axes that change places rotated, so that `first` leads them.
  Shape rotated(Shape shape, int first) const {
    std::rotate(&shape[from_], &shape[first], &shape[before_]);
    return shape;
  }

  Spec moved_;
  int from_;
  int before_;
};

/// Folds the pixels of an image that belong together.
using Folding = std::function<Value(const Value& image, const Fold& fold)>;

Value divided(Job& job, const Value& sums, double count, DType dtype,
              std::optional<DType> working) {
  const PointStep step{"exact_divide(sum, count)", on_host(std::divides<>()),
                       Attributes::group({{"count", count}}), dtype, working};
  return add_point(job, step, {{"sum", sums}});
}

/// The sums of 64-bit integers need up to 128 bits, so their upper and lower halves are summed
/// apart. A sum that is beyond the pixels' type is float64.
Value folded_in_halves(Job& job, const Value& image, double count, std::optional<DType> mean,
                       const Folding& folding) {
  const auto summed = [&](const WideFunction& half) {
    return folding(add_exact(job, {{"a", image}}, half, DType::int64), {"sum", DType::int64});
  };
  constexpr Wide base = Wide{1} << 32;
  const std::vector<Argument> halves{
      {"high", summed(on_wide([](Wide a, Wide /*none*/) { return a / base; }))},
      {"low", summed(on_wide([](Wide a, Wide /*none*/) { return a % base; }))}};
  const WideFunction joining = on_wide([](Wide high, Wide low) { return high * base + low; });
  if (mean && !traits(*mean).is_float) {
    const auto nearest = [n = static_cast<Wide>(count)](Wide high, Wide low) {
      const Wide sum = high * base + low;
      const Wide size = sum < 0 ? -sum : sum;
      const Wide rounded = size / n + (2 * (size % n) + size / n % 2 > n ? 1 : 0);
      return sum < 0 ? -rounded : rounded;
    };
    return add_exact(job, halves, on_wide(nearest), *mean);
  }
  const Value reals = add_exact(job, halves, joining, DType::float64);
  if (mean) return divided(job, reals, count, *mean, DType::float64);
  if (job.parameters().has("dtype")) {
    return add_exact(job, halves, joining, chosen_dtype(job, DType::float64));
  }
  const auto is_beyond = [range = range_of(image.dtype())](Wide high, Wide low) -> Wide {
    const Wide sum = high * base + low;
    return sum < static_cast<Wide>(range.low) || sum >= static_cast<Wide>(range.high) ? 1 : 0;
  };
  const bool fits =
      moments_of(job, add_exact(job, halves, on_wide(is_beyond), DType::uint8)).max == 0;
  return fits ? add_exact(job, halves, joining, image.dtype()) : reals;
}

/// Folds `count` pixels into each by --method. A mean has the type `of_mean` by default.
Value folded(Job& job, const Value& input, double count, DType of_mean, const Folding& folding) {
  const std::string& method = job.parameter("method").text();
  const bool sums = method == "sum" || method == "mean";
  const Value image = sums ? with_attribute(job, input, "labels", {}) : input;
  if (method != "mean") {
    if (sums && is_wide_integer(image.dtype()))
      return folded_in_halves(job, image, count, {}, folding);
    const Value result = folding(image, Fold::chosen(job, image.dtype(), count));
    const DType usual = traits(image.dtype()).is_float ? image.dtype() : result.dtype();
    return converted(job, result, chosen_dtype(job, usual));
  }
  return mixed(job, image, chosen_dtype(job, of_mean), [&](const Value& pixels, DType dtype) {
    const DType pixel = pixels.dtype();
    if (is_wide_integer(pixel)) return folded_in_halves(job, pixels, count, dtype, folding);
    const bool small_sum = is_narrow(pixel) && count * range_of(pixel).high < (1 << 23);
    return divided(job, folding(pixels, Fold::chosen(job, pixel, count)), count, dtype,
                   small_sum && fits_float32(dtype) ? std::optional(DType::float32) : std::nullopt);
  });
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
  if (holds_labels(image.spec()) && job.parameter("method") == "mean") {
    const Value middles = middles_of_blocks(job, image, {width, height, depth});
    return job.set_output("image", converted(job, middles, chosen_dtype(job, image.dtype())));
  }
  // Large blocks go down the columns first, since along rows is slower and then has less to read.
  const bool small = height <= 4 && width <= 4 && Planes(image.shape(), y).channels <= 4;
  const Folding binning = [&](const Value& pixels, const Fold& fold) {
    const auto along = [&](const Value& value, int axis, Index factor) {
      return job.add<Binning>({value}, value.spec(), axis, factor, fold);
    };
    const Value binned =
        small ? job.add<BinningBlocks>({pixels}, pixels.spec(), y, height, width, fold)
              : along(along(pixels, y, height), y + 1, width);
    return depth > 1 ? along(binned, pixels.spec().axis('Z'), depth) : binned;
  };
  const auto count = static_cast<double>(width * height * depth);
  job.set_output("image", folded(job, image, count, image.dtype(), binning));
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

/// What is left of a stack without its rows or columns is a picture whose rows are the planes.
Value as_side_view(Job& job, Value flat) {
  const char across = flat.spec().axis('X') >= 0 ? 'X' : 'Y';
  const int columns = flat.spec().axis(across);
  const int z = flat.spec().axis('Z');
  if (z < 0 || z > columns) return flat;
  if (z + 1 < columns) flat = job.add<MovingAxis>({flat}, flat.spec(), z, columns);
  Spec side = flat.spec();
  side.axes.replace(static_cast<std::size_t>(columns) - 1, 2, "YX");
  for (const char* name : {"pixel_size", "coordinates"}) {
    const Attributes old = side.attributes[name];
    Attributes turned = old;
    for (const char* axis : {"x", "y", "z"}) turned.erase(axis);
    if (const Attributes& x = old[across == 'X' ? "x" : "y"]; !x.is_none()) turned.set("x", x);
    if (old.has("z")) turned.set("y", old["z"]);
    if (!old.is_none()) side.attributes.set(name, turned);
  }
  if (!side.attributes["pixel_size"].has("y")) side.attributes.erase("pixel_size");
  for (const char* of_planes : {"files", "gaps"}) side.attributes.erase(of_planes);
  return job.relabel(flat, side);
}

void plan_project(Job& job) {
  Value image = image_input(job);
  const int axis = projected_axis(job, image);
  const char letter = image.spec().axes[static_cast<std::size_t>(axis)];
  if (letter == 'C') image = with_attribute(job, image, "alpha", {});
  const Folding projecting = [&](const Value& pixels, const Fold& fold) {
    return job.add<Projecting>({pixels}, pixels.spec(), axis, fold);
  };
  const auto count = static_cast<double>(image.shape()[axis]);
  Value flat = folded(job, image, count, float_for(image.dtype()), projecting);
  if (letter == 'Y' || letter == 'X') flat = as_side_view(job, flat);
  if (holds_labels(flat.spec()) && flat.spec().axis('Z') < 0) {
    flat = with_attribute(job, flat, "labels", "planes");
  }
  job.set_output("image", flat);
}

constexpr const char* sum_rule =
    "A sum of integers has 32 bits where it cannot overflow them, and otherwise 64; it is float64 "
    "if it is beyond those too. A NaN among the pixels gives NaN.";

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
      "grows to match. A mean, max or min keeps the input's type. Labels are not averaged: a block "
      "gets that of its middle. ",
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
  about.details = concat(
      "A max or min keeps the input's type, and a mean is a float. Along y or x it gives a side "
      "view, whose rows are the planes. ",
      sum_rule);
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
