// How alike two images are: PSNR and SSIM.
#include <numeric>

#include "distribution.hpp"
#include "kernels.hpp"
#include "operations.hpp"
#include "plenor/math/metrics.hpp"
#include "plenor/plugin/point.hpp"
#include "shared_work.hpp"
#include "squared_errors.hpp"
#include "wide.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// A separable window, and the factor on the variances measured in it.
struct Window {
  std::vector<double> weights;
  double unbias = 1;

  static Window uniform() { return {std::vector(7, 1.0 / 7), 49.0 / 48}; }
  static Window gaussian() {
    Window window;
    for (int x = -5; x <= 5; ++x) window.weights.push_back(std::exp(-x * x / (2 * 1.5 * 1.5)));
    const double total = std::accumulate(window.weights.begin(), window.weights.end(), 0.0);
    for (double& weight : window.weights) weight /= total;
    return window;
  }

  Index taps() const { return static_cast<Index>(weights.size()); }
};

/// The similarity in each window that lies inside two float images. They are in units of the range,
/// and `offset` has been taken from both. float64 images are compared on the host.
class Comparing final : public Pass {
 public:
  Comparing(const Spec& image, int y, Window window, double offset)
      : y_(y), window_(std::move(window)), offset_(offset), pixel_(image.dtype), map_(image) {
    for (const int axis : {y, y + 1}) map_ = with_extent(map_, axis, image.shape[axis] - margin());
    map_.dtype = DType::float32;
  }

  Layout layout() const override {
    Layout layout = layout_over("comparing", map_.shape);
    layout.has_device_map = pixel_ == DType::float32;
    layout.pullable = true;
    layout.cost = 30;
    layout.outputs = {{map_}};
    return layout;
  }

  void footprint(const Region& region, const Device& device, Footprint& footprint) const override {
    Region read = region;
    read.size[y_ + 1] += margin();
    for (int i = 0; i < 4 && !is_host(device); ++i) footprint.allocates<float>(read.volume());
    read.size[y_] += margin();
    footprint.reads(0, read);
    footprint.reads(1, read);
  }

  void map_host(Tile& tile) const override {
    pixel_ == DType::float32 ? compare<float>(tile) : compare<double>(tile);
  }

  void map_device(Tile& tile) const override {
    const SharedWork work(tile, kernels::ssim, Defines()("TAPS", window_.taps()));
    const Planes in(tile.input().region.size, y_);
    const Index count = in.width * in.channels;
    const Index rows = in.height - margin();
    std::array<Buffer, 4> sums;
    for (Buffer& buffer : sums) buffer = tile.allocate<float>(in.count * rows * count);
    std::array<float, 11> weights{};
    std::copy(window_.weights.begin(), window_.weights.end(), weights.begin());
    work.share("down", {count, rows, in.count}, tile.input(0), tile.input(1), sums[0], sums[1],
               sums[2], sums[3], count, in.height, weights);
    const Index inside = count - margin() * in.channels;
    work.share("across", {inside, rows * in.count}, sums[0], sums[1], sums[2], sums[3],
               tile.output(), inside, in.channels, weights, static_cast<float>(window_.unbias),
               static_cast<float>(ssim_.c1), static_cast<float>(ssim_.c2),
               static_cast<float>(std::clamp(offset_, -1e15, 1e15)));
  }

 private:
  /// Spreads are measured about the means, which keeps their digits on any offset.
  struct Spread {
    double a = 0, b = 0, variances = 0, covariance = 0;
  };

  /// Of the window's worth of parts that `part(k)` gives.
  template <class Part>
  Spread pooled(const Part& part) const {
    Spread all;
    for (Index k = 0; k < window_.taps(); ++k) {
      all.a += window_.weights[k] * part(k).a;
      all.b += window_.weights[k] * part(k).b;
    }
    for (Index k = 0; k < window_.taps(); ++k) {
      const Spread one = part(k);
      const double a = one.a - all.a;
      const double b = one.b - all.b;
      all.variances += window_.weights[k] * (one.variances + a * a + b * b);
      all.covariance += window_.weights[k] * (one.covariance + a * b);
    }
    return all;
  }

  template <class Real>
  void compare(Tile& tile) const {
    const Planes in(tile.input().region.size, y_);
    const Index count = in.width * in.channels;
    auto* out = tile.output().data<float>();
    std::vector<Spread> columns(count);
    for (Index row = 0; row < in.count * in.height; ++row) {
      if (row % in.height + margin() >= in.height) continue;
      const Real* as = tile.input(0).data<Real>() + row * count;
      const Real* bs = tile.input(1).data<Real>() + row * count;
      for (Index i = 0; i < count; ++i) {
        columns[i] = pooled([&](Index k) { return Spread{as[k * count + i], bs[k * count + i]}; });
      }
      for (Index i = 0; i < count - margin() * in.channels; ++i) {
        const Spread s = pooled([&](Index k) { return columns[i + k * in.channels]; });
        *out++ =
            static_cast<float>(ssim_(s.a + offset_, s.b + offset_, window_.unbias * s.variances, 0,
                                     window_.unbias * s.covariance));
      }
    }
  }

  Index margin() const { return window_.taps() - 1; }

  int y_;
  Window window_;
  double offset_;
  DType pixel_;
  Ssim<double> ssim_{1};
  Spec map_;
};

struct Images {
  explicit Images(Job& job)
      : reference(intensity_input(job, "reference")), image(intensity_input(job)) {
    if (reference.shape() != image.shape()) {
      fail(reference.origin("the reference"), " is ", reference.shape(), ", but ",
           image.origin("the image"), " is ", image.shape());
    }
    offset = large_offset(job, reference);
    reference = minus_offset(job, reference, offset);
    image = minus_offset(job, image, offset);
  }

  /// The span of values that the images could take.
  double range(Job& job) const {
    if (!job.parameter("range").is_none()) return job.parameter("range").real();
    if (is_narrow(reference.dtype())) {
      return range_of(reference.dtype()).high - range_of(reference.dtype()).low;
    }
    const Moments values = moments_of(job, reference);
    if (!(values.max > values.min)) {
      refuse(reference.origin("the reference"),
             " is blank, so give the span of values with --range");
    }
    return values.max - values.min;
  }

  Value reference;
  Value image;
  /// What has been taken from both.
  double offset = 0;
};

void warn_of_ignored(Job& job, Index ignored, const char* what) {
  if (ignored > 0) job.warn(concat(ignored, ' ', what, " hold NaN or infinity, and are left out"));
}

Value table_of(Job& job, std::initializer_list<std::pair<const char*, double>> columns) {
  Attributes table;
  for (const auto& [name, value] : columns) table.set(name, std::vector{value});
  return job.make_content(Spec::table(), table);
}

void plan_psnr(Job& job) {
  const Images images(job);
  const double range = images.range(job);
  const SquaredErrors errors =
      reduce<SummingErrors>(job, {images.reference, images.image}, Groups(images.image.spec(), ""),
                            images.reference.dtype(), images.image.dtype())
          .front();
  warn_of_ignored(job, errors.ignored, "pixels");
  const Index count = images.image.shape().volume() - errors.ignored;
  const double error = count > 0 ? errors.sum / static_cast<double>(count) : std::nan("");
  job.set_output(
      "score",
      table_of(job, {{"psnr", plenor::psnr(error, range)}, {"mse", error}, {"range", range}}));
}

void plan_ssim(Job& job) {
  const Images images(job);
  const int y = row_axis(images.reference);
  const Window window =
      job.parameter("window").text() == "gaussian" ? Window::gaussian() : Window::uniform();
  if (std::min(images.image.shape()[y], images.image.shape()[y + 1]) < window.taps()) {
    fail(images.image.origin(), " is ", images.image.shape(), ", which is smaller than the ",
         window.taps(), " x ", window.taps(), " window");
  }
  const double range = images.range(job);
  // float32 serves values that lie within a few ranges of their centre.
  const bool plain = is_narrow(images.reference.dtype()) && !job.parameters().has("range");
  const Moments values = plain ? Moments() : moments_of(job, images.reference);
  const double centre = values.count > 0 ? values.min : 0;
  const DType real = values.max - centre > 16 * range ? DType::float64 : DType::float32;
  const PointStep scaling{"(a - centre) * scale",
                          on_host([](auto a, auto from, auto scale) { return (a - from) * scale; }),
                          Attributes::group({{"centre", centre}, {"scale", 1 / range}}), real};
  const Value reference = add_point(job, scaling, {{"a", images.reference}});
  const Value map =
      job.add<Comparing>({reference, add_point(job, scaling, {{"a", images.image}})},
                         reference.spec(), y, window, (images.offset + centre) / range);
  job.set_output("map", map);
  if (!job.wants("score")) return;
  const Moments windows = moments_of(job, map);
  warn_of_ignored(job, map.shape().volume() - windows.count, "windows");
  job.set_output("score", table_of(job, {{"ssim", windows.mean()}, {"range", range}}));
}

OperationDescriptor comparison(const char* name, const char* summary, const char* columns) {
  OperationDescriptor about;
  about.name = name;
  about.summary = summary;
  about.inputs = {{"reference", "The true image or stack"}, {"image", "One of the same size"}};
  about.outputs = {{"score", columns, Kind::table}};
  about.parameters = {
      Parameter::real("range",
                      "The span of possible values. By default that of an 8- or 16-bit reference's "
                      "type, and otherwise its greatest value minus its least")
          .above(0)
          .optional()};
  about.example = {"original.png compressed.jpg",
                   std::vector(2, Spec::array(DType::uint8, {37, 53}))};
  about.agreement = {Agreement::Rule::relative, 1e-5};
  return about;
}

}  // namespace

Operation psnr() {
  OperationDescriptor about =
      comparison("improc.psnr", "Gives the peak signal-to-noise ratio between two images",
                 "psnr, mse and range");
  about.details =
      "In decibels, from the mean square error over all planes and channels. It is infinite for "
      "equal images.";
  return {about, plan_psnr};
}

Operation ssim() {
  OperationDescriptor about = comparison(
      "improc.ssim", "Gives the structural similarity between two images", "ssim and range");
  about.details =
      "The mean over every window that lies inside a plane and channel. It is 1 for equal images.";
  about.outputs.push_back({"map", "float32: the similarity in each window"});
  about.parameters.push_back(Parameter::choice(
      "window",
      "7 x 7 with sample variances, or the 11 x 11 with a sigma of 1.5 of Wang and others",
      {"uniform", "gaussian"}));
  return {about, plan_ssim};
}

}  // namespace plenor::improc
