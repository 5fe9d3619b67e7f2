#include "correlate/summary.hpp"

#include <cmath>
#include <numeric>

#include "acquisition/sources.hpp"
#include "correlate/saturation.hpp"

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
  SensorSummary sensor{shape, mean["values"].numbers(),
                       flicker.is_none() ? Image() : flicker["values"].numbers()};
  if (const Attributes& dark = arrays[concat("dark_", letter)]; shape_of(dark) == shape) {
    sensor.dark = dark["values"].numbers();
    add_to(sensor.mean, 1, sensor.dark);
  }
  return sensor;
}

/// Of the parts that have one.
Image mean_dark(const std::vector<Summary>& parts, SensorSummary Summary::*sensor) {
  Image mean;
  double frames = 0;
  for (const Summary& part : parts) {
    const Image& dark = (part.*sensor).dark;
    if (dark.empty()) continue;
    mean.resize(dark.size());
    const auto own = static_cast<double>(part.frames);
    frames += own;
    for (std::size_t i = 0; i < dark.size(); ++i) mean[i] += own / frames * (dark[i] - mean[i]);
  }
  return mean;
}

}  // namespace

SensorSummary SensorSummary::of(const Sensor& sensor, Moments moments, Index frames) {
  for (double& sum : moments.sums) sum /= static_cast<double>(frames);
  return {{sensor.rows, sensor.columns},
          std::move(moments.sums),
          std::move(moments.flicker),
          sensor.dark};
}

Image SensorSummary::net_mean() const {
  Image net = mean;
  if (!dark.empty()) add_to(net, -1, dark);
  return net;
}

Summary Summary::of(const Acquisition& acquisition, Index frames, SensorSummary a,
                    SensorSummary b) {
  const Attributes& block = acquisition.attributes["detrend"];
  return {frames, std::move(a), std::move(b), acquisition.attributes,
          block.is_none() ? 0 : divide_up(frames, block.integer())};
}

double Summary::samples(char sensor) const {
  const auto factor = [&](const std::string& name) {
    return settings[name].is_number() ? std::max(settings[name].real(), 1.0) : 1;
  };
  return std::pow(factor(concat("bin_", sensor)), 2) * factor("bin_t");
}

Summary Summary::in_photons() const {
  Summary linear = *this;
  if (!is_linearised()) return linear;
  for (const auto& [letter, sensor] : {std::pair('a', &linear.a), {'b', &linear.b}}) {
    const double count = samples(letter);
    Image light = sensor->net_mean();
    // Dark counts fire a pixel independently of the light, so the two chances of darkness multiply.
    for (std::size_t i = 0; i < sensor->dark.size(); ++i) {
      light[i] /= std::max(1 - sensor->dark[i] / count, 1e-9);
    }
    for (double& mean : light) mean = photons(mean, count);
    sensor->mean = std::move(light);
    sensor->dark.clear();
  }
  return linear;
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
  if (blocks > 0) attributes.set("blocks", blocks);
  if (sources.size() > 0) attributes.set("sources", sources);
  for (const auto& [letter, sensor] : {std::pair('a', &a), {'b', &b}}) {
    set_array(attributes, concat("mean_", letter), sensor->shape, sensor->net_mean());
    if (!sensor->dark.empty())
      set_array(attributes, concat("dark_", letter), sensor->shape, sensor->dark);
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
  for (const char* name : {"lag", "roi_a", "bin_a", "mirror_a", "roi_b", "bin_b", "mirror_b",
                           "rotate_b", "bin_t", "detrend", "linearise", "processed_by"}) {
    if (attributes.has(name)) summary.settings.set(name, attributes[name]);
  }
  // A stack's own pixel size is that in the object.
  const Attributes& pixel_size =
      attributes[attributes.has("magnification") ? "sensor_pixel_size" : "pixel_size"];
  if (!pixel_size.is_none()) summary.settings.set("pixel_size", pixel_size);
  Aperture::recorded(attributes).record_in(summary.settings);
  if (attributes["blocks"].type() == Type::integer) summary.blocks = attributes["blocks"].integer();
  if (attributes["sources"].is_group()) summary.sources = attributes["sources"];
  for (const char* name : {"mask_a", "mask_b"}) {
    const Shape shape = shape_of(arrays[name]);
    if (shape.rank() > 0) set_array(summary.settings, name, shape, arrays[name]["values"]);
  }

  const Shape& shape = result.shape;
  const bool whole = summary.frames > 0 && summary.frames <= max_elements && summary.blocks >= 0 &&
                     summary.blocks < summary.frames && !summary.a.mean.empty() &&
                     !summary.b.mean.empty() &&
                     summary.a.flicker.empty() == summary.b.flicker.empty();
  const bool fits = whole && (shape.rank() == 4 ? shape == summary.gamma_shape()
                                                : Shape{shape[1], shape[2]} == summary.a.shape);
  if (!fits) summary.a = summary.b = {};
  return summary;
}

// The covariance of all the frames is the mean of the parts' covariances, plus the covariance of
// the parts' means. That holds for Γ and for the flicker alike.
Union::Union(const std::vector<Summary>& parts) : whole(parts.front()) {
  for (auto part = parts.begin() + 1; part != parts.end(); ++part) {
    whole.frames += part->frames;
    whole.blocks += part->blocks;
    add_sources(whole.sources, part->sources);
  }
  for (const Summary& part : parts) {
    shares.push_back(static_cast<double>(part.frames - part.blocks) /
                     static_cast<double>(whole.frames - whole.blocks));
  }
  if (parts.size() == 1) return;
  whole.a.dark = mean_dark(parts, &Summary::a);
  whole.b.dark = mean_dark(parts, &Summary::b);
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
  if (whole.blocks > 0) return;  // Each block has its own means, wherever the parts' lie.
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

std::string processing_of(const Attributes& result) {
  if (result["processed_by"].is_text()) return result["processed_by"].text();
  const Attributes& last = result["made_by"]["operation"];
  if (!last.is_text() || last.text().rfind("cpi.", 0) == 0) return {};
  return last.text();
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
