#include "correlate/summary.hpp"

#include <cmath>
#include <numeric>

namespace plenor::cpi {
namespace {

using Image = std::vector<double>;
using Type = Attributes::Type;

constexpr int record_version = 1;

double total(const Image& image) { return std::accumulate(image.begin(), image.end(), 0.0); }

void add_to(Image& sum, double weight, const Image& image) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += weight * image[i];
}

/// Rank 0 unless it is an image, with a number for each pixel.
Shape shape_of(const Attributes& array) {
  const Attributes& values = array["values"];
  if (array["shape"].type() != Type::integers || array["shape"].size() != 2 ||
      (values.type() != Type::reals && values.type() != Type::integers)) {
    return {};
  }
  const Shape shape{array["shape"].integers()[0], array["shape"].integers()[1]};
  const auto count = static_cast<Index>(values.size());
  const bool fits = shape[0] > 0 && shape[1] > 0 && count % shape[0] == 0;
  return fits && count / shape[0] == shape[1] ? shape : Shape();
}

SensorSummary read_sensor(const Attributes& arrays, char letter) {
  const Attributes& mean = arrays[concat("mean_", letter)];
  const Attributes& flicker = arrays[concat("flicker_", letter)];
  const Shape shape = shape_of(mean);
  if (shape.rank() == 0 || (!flicker.is_none() && shape_of(flicker) != shape)) return {};
  return {shape, mean["values"].numbers(),
          flicker.is_none() ? Image() : flicker["values"].numbers()};
}

}  // namespace

SensorSummary SensorSummary::of(const Sensor& sensor, Moments moments, Index frames) {
  for (double& sum : moments.sums) sum /= static_cast<double>(frames);
  return {{sensor.rows, sensor.columns}, std::move(moments.sums), std::move(moments.flicker)};
}

// B's pixels add up to S, so their covariances with it add up to its variance.
void Summary::add_flicker(double weight, OuterProducts& products) const {
  const double variance = total(b.flicker);
  if (variance > 0) products.add(weight / variance, a.flicker, b.flicker);
}

Attributes Summary::attributes() const {
  Attributes attributes = settings;
  if (frames > 0) attributes.set("frames", frames);
  if (!has_means()) return attributes;
  attributes.set("cpi_version", record_version).set("differential", is_differential());
  for (const auto& [letter, sensor] : {std::pair('a', &a), {'b', &b}}) {
    set_array(attributes, concat("mean_", letter), sensor->shape, sensor->mean);
    if (!is_differential()) continue;
    set_array(attributes, concat("flicker_", letter), sensor->shape, sensor->flicker);
  }
  return attributes;
}

Summary Summary::read(const Spec& result) {
  const Attributes& attributes = result.attributes;
  if (attributes.has("cpi_version") && attributes["cpi_version"] != record_version) {
    fail("its record of the acquisition is of version ", attributes["cpi_version"],
         ", and this plenor reads version ", record_version);
  }
  const Attributes& arrays = attributes["arrays"];
  Summary summary{0, read_sensor(arrays, 'a'), read_sensor(arrays, 'b'), Attributes::group()};
  if (attributes["frames"].type() == Type::integer) summary.frames = attributes["frames"].integer();
  for (const char* name :
       {"lag", "roi_a", "bin_a", "mirror_a", "roi_b", "bin_b", "mirror_b", "pixel_size"}) {
    if (attributes.has(name)) summary.settings.set(name, attributes[name]);
  }
  for (const char* name : {"mask_a", "mask_b"}) {
    const Shape shape = shape_of(arrays[name]);
    if (shape.rank() > 0) set_array(summary.settings, name, shape, arrays[name]["values"]);
  }

  const Shape& shape = result.shape;
  const bool whole = summary.frames > 0 && summary.frames <= max_elements &&
                     !summary.a.mean.empty() && !summary.b.mean.empty() &&
                     summary.a.flicker.empty() == summary.b.flicker.empty();
  const bool fits = whole && (shape.rank() == 4 ? shape == summary.gamma_shape()
                                                : Shape{shape[1], shape[2]} == summary.a.shape);
  if (!fits) summary.a = summary.b = {};
  return summary;
}

// The covariance of all the frames is the mean of the parts' covariances, plus the covariance of
// the parts' means. That holds for Γ and for the flicker alike.
Union::Union(const std::vector<Summary>& parts) : whole(parts.front()) {
  if (parts.size() == 1) return;
  whole.frames = 0;
  for (const Summary& part : parts) whole.frames += part.frames;
  const auto share = [&](const Summary& part) {
    return static_cast<double>(part.frames) / static_cast<double>(whole.frames);
  };
  for (Image* image : {&whole.a.mean, &whole.b.mean, &whole.a.flicker, &whole.b.flicker}) {
    std::fill(image->begin(), image->end(), 0);
  }
  for (const Summary& part : parts) {
    add_to(whole.a.mean, share(part), part.a.mean);
    add_to(whole.b.mean, share(part), part.b.mean);
  }
  for (const Summary& part : parts) {
    Image excess_a = part.a.mean;
    Image excess_b = part.b.mean;
    add_to(excess_a, -1, whole.a.mean);
    add_to(excess_b, -1, whole.b.mean);
    rest.add(share(part), excess_a, excess_b);

    add_to(whole.a.flicker, share(part), part.a.flicker);
    add_to(whole.b.flicker, share(part), part.b.flicker);
    add_to(whole.a.flicker, share(part) * total(excess_b), excess_a);
    add_to(whole.b.flicker, share(part) * total(excess_b), excess_b);
    part.add_flicker(share(part), rest);
  }
  whole.add_flicker(-1, rest);
}

void set_array(Attributes& attributes, const std::string& name, const Shape& shape,
               Attributes values) {
  Attributes array = Attributes::group({{"shape", std::vector<Index>(shape.begin(), shape.end())}});
  array.set("values", std::move(values));
  Attributes arrays = attributes["arrays"];
  arrays.set(name, std::move(array));
  attributes.set("arrays", std::move(arrays));
}

}  // namespace plenor::cpi
