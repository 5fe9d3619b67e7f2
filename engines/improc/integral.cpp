// The integral image. Its bands of rows are made apart, each from the column sums above it.
#include "distribution.hpp"
#include "fold.hpp"
#include "kernels.hpp"
#include "operations.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

constexpr Index band = 64;

SharedWork integral_kernels(Tile& tile, DType pixel) {
  return {tile, kernels::integral, Defines()("T", pixel)("SUM", tile.output().dtype)("BAND", band)};
}

/// Running sums down the columns.
class Accumulating final : public Pass {
 public:
  Accumulating(Spec sums, int y, DType pixel) : sums_(std::move(sums)), y_(y), pixel_(pixel) {}

  Layout layout() const override {
    Layout layout = layout_over("summing columns", sums_.shape, {sums_.dtype});
    layout.grain = Shape::filled(sums_.shape.rank(), 1);
    layout.grain[y_] = sums_.shape[y_];
    layout.outputs = {{sums_}};
    return layout;
  }

  void map_host(Tile& tile) const override {
    sums_.dtype == DType::int64 ? accumulate<std::uint64_t>(tile) : accumulate<double>(tile);
  }

  void map_device(Tile& tile) const override {
    const Runs columns = Runs::along(tile.region().size, y_, y_ + 1);
    integral_kernels(tile, pixel_)
        .share("accumulate", {columns.inner, columns.outer}, tile.input(), tile.output(),
               columns.inner, columns.length);
  }

 private:
  template <class Sum>
  void accumulate(Tile& tile) const {
    const Runs columns = Runs::along(tile.region().size, y_, y_ + 1);
    const Sum* in = tile.input().data<Sum>();
    Sum* out = tile.output().data<Sum>();
    for (Index row = 0, i = 0; row < columns.outer * columns.length; ++row) {
      const bool top = row % columns.length == 0;
      for (Index x = 0; x < columns.inner; ++x, ++i)
        out[i] = in[i] + (top ? 0 : out[i - columns.inner]);
    }
  }

  Spec sums_;
  int y_;
  DType pixel_;
};

/// Its inputs are the image and, if that has a whole band, the column sums down to each band's end.
class Integrating final : public Pass {
 public:
  Integrating(const Spec& image, int y, DType sum)
      : image_(image.shape),
        sums_(with_extent(with_extent(image, y, image_[y] + 1), y + 1, image_[y + 1] + 1)),
        y_(y) {
    sums_.dtype = sum;
  }

  Layout layout() const override {
    Layout layout = layout_over("integrating", sums_.shape, {sums_.dtype});
    layout.grain = sums_.shape;
    for (int axis = 0; axis <= y_; ++axis) layout.grain[axis] = axis < y_ ? 1 : band;
    layout.cost = 4;
    layout.outputs = {{sums_}};
    return layout;
  }

  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    const Region pixels = region.clipped(image_);
    footprint.reads(0, pixels);
    if (!has_carries()) return;
    footprint.reads(1, pixels.with(y_, std::max<Index>(0, region.start[y_] / band - 1),
                                   (region.end(y_) - 1) / band));
  }

  void map_host(Tile& tile) const override {
    visit_dtype(tile.input().dtype, [&](auto zero) {
      using T = decltype(zero);
      integrate<T, std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>>(tile);
    });
  }

  void map_device(Tile& tile) const override {
    const SharedWork work = integral_kernels(tile, tile.input().dtype);
    const Sizes sizes = sizes_of(tile);
    const Index planes = Planes(tile.region().size, y_).count;
    const Index bands = divide_up(sizes.sum_rows, band);
    const Block carries = has_carries() ? tile.input(1) : Block();
    if (!work.gpu()) {
      work.launch("bands", {1, bands, planes}, 1, tile.input(), carries, tile.output(), sizes);
      return;
    }
    work.launch("down_columns", {(sizes.width + 1) * sizes.channels, bands, planes}, 128,
                tile.input(), carries, tile.output(), sizes);
    const Index group = work.group_size("along_rows");
    work.launch("along_rows", {group, planes * sizes.sum_rows, sizes.channels}, group,
                tile.output(), sizes);
  }

 private:
  /// As `Tile` in integral.cl.
  struct Sizes {
    Index pixel_rows, sum_rows, carry_rows, width, channels, first_carry;
  };

  bool has_carries() const { return image_[y_] >= band; }

  Sizes sizes_of(const Tile& tile) const {
    const Planes pixels(tile.input().region.size, y_);
    return {
        pixels.height, tile.region().size[y_], has_carries() ? tile.input(1).region.size[y_] : 0,
        pixels.width,  pixels.channels,        tile.region().start[y_] == 0 ? -1 : 0};
  }

  /// Keeps each column's sum over the rows so far; a row of the result is their running sum.
  template <class T, class Sum>
  void integrate(Tile& tile) const {
    const Sizes sizes = sizes_of(tile);
    const Index count = sizes.width * sizes.channels;
    Sum* out = tile.output().data<Sum>();
    for (Index plane = 0; plane < Planes(tile.region().size, y_).count; ++plane) {
      std::vector<Sum> columns(count);
      if (sizes.first_carry == 0) {
        std::copy_n(tile.input(1).data<Sum>() + plane * sizes.carry_rows * count, count,
                    columns.data());
      }
      for (Index y = 0; y < sizes.sum_rows; ++y, out += count + sizes.channels) {
        std::fill_n(out, sizes.channels, 0);
        for (Index i = 0; i < count; ++i) out[i + sizes.channels] = out[i] + columns[i];
        if (y == sizes.pixel_rows) continue;
        const T* row = tile.input().data<T>() + (plane * sizes.pixel_rows + y) * count;
        for (Index i = 0; i < count; ++i) columns[i] += static_cast<Sum>(+row[i]);
      }
    }
  }

  Shape image_;
  Spec sums_;
  int y_;
};

/// Whether a sum over a plane could leave int64.
bool may_overflow(Job& job, const Value& image, int y) {
  if (traits(image.dtype()).is_float) return false;
  const auto pixels = static_cast<double>(image.shape()[y] * image.shape()[y + 1]);
  if (pixels * range_of(image.dtype()).high < 0x1p63) return false;
  const Moments values = moments_of(job, image);
  // No sum is larger than that of the magnitudes of all the pixels.
  const double all = values.sum - 2 * std::min(values.min, 0.0) * static_cast<double>(values.count);
  return std::min(all, pixels * std::max(-values.min, values.max)) >= 0x1p63 * (1 - 1e-12);
}

void plan_integral(Job& job) {
  Value image = intensity_input(job);
  const int y = row_axis(image);
  if (may_overflow(job, image, y)) image = converted(job, image, DType::float64);
  const DType sum = traits(image.dtype()).is_float ? DType::float64 : DType::int64;
  std::vector<Value> inputs{image};
  if (image.shape()[y] >= band) {
    // Kept, so that the image is read in its own order and not column by column.
    const Value bands = job.keep(summed_along(job, image, y, band, sum));
    inputs.push_back(job.add<Accumulating>({bands}, bands.spec(), y, image.dtype()));
  }
  job.set_output("integral", job.add<Integrating>(inputs, image.spec(), y, sum));
}

}  // namespace

Operation integral() {
  OperationDescriptor about;
  about.name = "improc.integral";
  about.summary = "Sums the pixels above and to the left of each point";
  about.details =
      "The result has a first row and column of zeros, so it is one larger each way, and the sum "
      "of any rectangle follows from its four corners. Each plane and channel is summed apart.";
  about.inputs = {{"image", "An image or stack"}};
  about.outputs = {
      {"integral", "int64 for integer pixels; float64 for floats, or if a sum could overflow"}};
  about.example = {"photo.png -o sums.npy", {Spec::array(DType::uint8, {137, 53})}};
  about.agreement = {Agreement::Rule::relative, 1e-12};
  return {about, plan_integral};
}

}  // namespace plenor::improc
