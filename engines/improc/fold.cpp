// Binning and projection, which both fold neighbours along an axis into one value.
#include "fold.hpp"

#include "kernels.hpp"
#include "operations.hpp"
#include "plenor/plugin/point.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// How to fold: by "sum", "max" or "min", and in which type.
struct Fold {
  std::string method;
  DType dtype;

  /// For --method, over `count` pixels. A sum takes a type in which it cannot overflow, or for
  /// floats lose much.
  static Fold chosen(const Job& job, DType pixel, double count) {
    const std::string& method = job.parameter("method").text();
    if (method == "max" || method == "min") return {method, pixel};
    if (traits(pixel).is_float) return {"sum", count <= 64 ? pixel : DType::float64};
    if (is_narrow(pixel) && count <= 65536) {
      return {"sum", traits(pixel).is_signed ? DType::int32 : DType::uint32};
    }
    return {"sum", pixel == DType::uint64 ? pixel : DType::int64};
  }

  /// Folds the runs of `in`. With `resume`, it carries on from what `out` holds.
  void on_host(const Block& in, const Block& out, const Runs& runs, bool resume) const {
    visit_dtype(in.dtype, [&](auto zero) {
      using T = decltype(zero);
      const auto into = [&](auto sum, auto combine) {
        fold(in.data<T>(), out.data<decltype(sum)>(), runs, resume, combine);
      };
      // A NaN wins, as it does in a sum.
      if (method == "max")
        return into(zero, [](T a, T b) { return b > a || std::isnan(b) ? b : a; });
      if (method == "min")
        return into(zero, [](T a, T b) { return b < a || std::isnan(b) ? b : a; });
      // Unsigned sums wrap around, so they have the bits of signed ones.
      using Short = std::conditional_t<std::is_integral_v<T>, std::uint32_t, float>;
      using Long = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
      return traits(dtype).bytes == 4 ? into(Short{}, std::plus()) : into(Long{}, std::plus());
    });
  }

  /// `along_rows`: every tile has runs of the same length and stride, so they may be built in.
  void on_device(Tile& tile, const Runs& runs, bool resume, bool along_rows) const {
    const bool gpu = wants_gpu_kernels(tile.device());
    const bool built_in = along_rows && !gpu && runs.inner <= 4 && runs.length <= 8;
    Defines defines;
    defines("T", tile.input().dtype)("SUM", dtype)("FOLD", method + "_of");
    if (built_in) defines("INNER", runs.inner)("FACTOR", runs.length);
    const SharedWork work(tile, kernels::fold, defines);
    if (built_in) {
      work.share("fold_short", runs.outer, tile.input(), tile.output(), runs.outer);
    } else if (gpu || runs.inner < 16) {
      work.share("fold_each", runs.count(), tile.input(), tile.output(), runs.count(), runs.inner,
                 runs.length, int{resume});
    } else {
      work.share("fold_rows", {runs.inner, runs.outer}, tile.input(), tile.output(), runs.inner,
                 runs.length, int{resume});
    }
  }

 private:
  template <class T, class Sum, class Combine>
  static void fold(const T* in, Sum* out, const Runs runs, bool resume, Combine combine) {
    for (Index row = 0; row < runs.outer; ++row, out += runs.inner) {
      for (Index k = 0; k < runs.length; ++k, in += runs.inner) {
        for (Index x = 0; x < runs.inner; ++x) {
          const auto value = static_cast<Sum>(+in[x]);
          out[x] = k > 0 || resume ? combine(out[x], value) : value;
        }
      }
    }
  }
};

class Binning final : public Pass {
 public:
  Binning(const Spec& image, int axis, Index factor, Fold fold)
      : output_(with_extent(image, axis, image.shape[axis] / factor)),
        axis_(axis),
        factor_(factor),
        fold_(std::move(fold)) {
    output_.dtype = fold_.dtype;
    const std::string name = lower_case(image.axes.substr(static_cast<std::size_t>(axis), 1));
    if (Attributes size = image.attributes["pixel_size"]; size.has(name)) {
      size.set(name, size[name].real() * static_cast<double>(factor));
      output_.attributes.set("pixel_size", size);
    }
  }

  Layout layout() const override {
    Layout layout = layout_over("binning", output_.shape, {fold_.dtype});
    layout.pullable = true;
    layout.cost = static_cast<double>(factor_);
    layout.outputs = {{output_}};
    return layout;
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.reads(0,
                    region.with(axis_, region.start[axis_] * factor_, region.end(axis_) * factor_));
  }
  void map_host(Tile& tile) const override {
    fold_.on_host(tile.input(), tile.output(), runs_of(tile), false);
  }
  void map_device(Tile& tile) const override {
    fold_.on_device(tile, runs_of(tile), false, axis_ == output_.axis('X'));
  }

 private:
  Runs runs_of(const Tile& tile) const {
    const Runs bins = Runs::along(tile.region().size, axis_, axis_ + 1);
    return {bins.outer * bins.length, factor_, bins.inner};
  }

  Spec output_;
  int axis_;
  Index factor_;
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
      fold_.on_device(tile, runs_of(tile), resume, false);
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

void plan_bin(Job& job) {
  const Value image = image_input(job);
  const int y = row_axis(image);
  const std::vector<Index>& factor = job.parameter("factor").integers();
  struct Along {
    const char* name;
    int axis;
    Index factor;
    const char* flag;
  };
  // Across rows comes last, since it is the slowest and then has the least to read.
  const std::array<Along, 3> axes{
      {{"z", image.spec().axis('Z'), job.parameter("planes").integer(), "planes"},
       {"y", y, factor[1], "factor"},
       {"x", y + 1, factor[0], "factor"}}};
  double count = 1;
  for (const Along& along : axes) count *= static_cast<double>(along.factor);
  const Fold fold = Fold::chosen(job, image.dtype(), count);
  Value binned = image;
  for (const auto& [name, axis, by, flag] : axes) {
    const Index extent = axis < 0 ? 1 : image.shape()[axis];
    if (by > extent) {
      refuse("--", flag, ' ', by, " is more than the ", extent, " that ", image.origin(),
             " has along ", name);
    }
    if (by == 1 && axis != y) continue;
    if (extent % by != 0)
      job.note(concat("the last ", extent % by, " along ", name, " fill no bin, and are left out"));
    binned = job.add<Binning>({binned}, binned.spec(), axis, by, fold);
  }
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
  job.set_output("image", finished(job, folded, pixel, count,
                                   fits_float32(pixel) ? DType::float32 : DType::float64));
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
  return {about, plan_project};
}

}  // namespace plenor::improc
