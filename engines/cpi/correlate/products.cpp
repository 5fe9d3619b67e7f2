#include "correlate/products.hpp"

#include "kernels.hpp"
#include "narrow.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;
using Images = std::vector<std::vector<float>>;

/// As [image][pixel], with each image padded to `pitch`.
std::vector<float> cut_to(const Images& images, Index first_row, const Band& band, Index pitch,
                          double weight) {
  std::vector<float> parts(images.size() * pitch);
  for (std::size_t i = 0; i < images.size(); ++i) {
    const float* from = images[i].data() + (band.first_row - first_row) * band.columns;
    std::transform(from, from + band.pixels(), parts.data() + i * pitch,
                   [&](float value) { return static_cast<float>(weight * value); });
  }
  return parts;
}

/// As in Factors, with each row padded to `pitch`.
std::vector<float> interleaved(const Images& images, Index first_row, const Band& band, Index pitch,
                               double weight) {
  const auto slots = static_cast<Index>(images.size());
  std::vector<float> factors(slots * round_up(band.rows * pitch, run_pixels));
  for (Index slot = 0; slot < slots; ++slot) {
    const float* from = images[slot].data() + (band.first_row - first_row) * band.columns;
    for (Index y = 0; y < band.rows; ++y) {
      for (Index pixel = y * pitch; pixel < y * pitch + band.columns; ++pixel) {
        factors[(pixel / run_pixels * slots + slot) * run_pixels + pixel % run_pixels] =
            static_cast<float>(weight * *from++);
      }
    }
  }
  return factors;
}

class ProductsPass : public Pass {
 public:
  ProductsPass(OuterProducts products, const Shape& gamma)
      : products_(std::move(products)), gamma_(gamma) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "multiplying images";
    layout.domain = gamma_;
    layout.grain = {1, gamma_[1], 1, gamma_[3]};
    layout.pullable = true;
    layout.has_device_map = true;
    layout.outputs = {{Spec::array(DType::float32, gamma_, "YXyx")}};
    return layout;
  }

  void footprint(const Region& tile, const Device& /*device*/,
                 Footprint& footprint) const override {
    products_.declare(box(tile), footprint);
  }

  void map_host(Tile& tile) const override {
    products_.apply(tile, box(tile.region()), tile.output(), 1, false);
  }
  void map_device(Tile& tile) const override { map_host(tile); }

 private:
  Box box(const Region& tile) const {
    return {{tile.start[0], tile.size[0], gamma_[1]}, {tile.start[2], tile.size[2], gamma_[3]}};
  }

  OuterProducts products_;
  Shape gamma_;
};

}  // namespace

void OuterProducts::add(double weight, const std::vector<double>& a, const std::vector<double>& b) {
  const auto is_dark = [](const std::vector<double>& image) {
    return std::all_of(image.begin(), image.end(), [](double value) { return value == 0; });
  };
  if (weight == 0 || is_dark(a) || is_dark(b)) return;
  std::transform(a.begin(), a.end(), of_a_.emplace_back(a.size()).begin(),
                 [&](double value) { return static_cast<float>(weight * value); });
  of_b_.emplace_back(b.begin(), b.end());
}

void OuterProducts::declare(const Box& box, Footprint& footprint) const {
  footprint.allocates<float>(size() * round_up(box.a.pixels(), 16));
  footprint.allocates<float>(size() * round_up(box.b.rows * box.pitch(), 16));
}

Factors OuterProducts::upload(Tile& tile, const Box& box, double weight) const {
  if (empty()) return {};
  return {tile.upload(interleaved(of_a_, first_row_a_, box.a, box.a.columns, weight)),
          tile.upload(interleaved(of_b_, first_row_b_, box.b, box.pitch(), 1)), size(), size()};
}

void OuterProducts::apply(Tile& tile, const Box& box, BufferRef gamma, double weight,
                          bool adds) const {
  if (!adds && (empty() || is_host(tile.device()))) tile.clear(gamma);
  if (empty()) return;
  if (box.windows != nullptr && !is_host(tile.device())) {
    const Factors factors = upload(tile, box, weight);
    Finishing adding;
    if (adds) adding.carried = gamma;
    adding.given = &factors;
    return adding.run(tile, box, box.upload_windows(tile), gamma);
  }
  const Index count = size();
  const Index pixels_a = box.a.pixels();
  const Index pixels_b = box.b.pixels();
  const Index pitch = round_up(pixels_b, 16);
  const std::vector<float> a = cut_to(of_a_, first_row_a_, box.a, pixels_a, weight);
  const std::vector<float> b = cut_to(of_b_, first_row_b_, box.b, pitch, 1);
  if (is_host(tile.device())) {
    return box.for_each_chord([&](const Chord& chord) {
      float* cells = static_cast<float*>(gamma.buffer->data) + chord.cell;
      for (Index i = 0; i < count; ++i) {
        const float factor = a[i * pixels_a + chord.a];
        const float* of_b = &b[i * pitch + chord.b];
        for (Index k = 0; k < chord.count; ++k) cells[k] += factor * of_b[k];
      }
    });
  }
  const bool gpu = wants_gpu_kernels(tile.device());
  const Buffer of_a = tile.upload(a);
  const Buffer of_b = tile.upload(b);
  constexpr Index rows_of_item = 8;  // as in products.cl
  tile.build(kernels::products, Defines()("GPU", gpu))
      .launch("add_products", {gpu ? pixels_b : 1, divide_up(pixels_a, rows_of_item)}, gpu ? 64 : 1,
              of_a, of_b, narrow(count), narrow(pixels_a), narrow(pixels_b), narrow(adds ? 1 : 0),
              gamma);
}

Value OuterProducts::as_gamma(Job& job, const Shape& gamma) const {
  return job.add<ProductsPass>({}, *this, gamma);
}

}  // namespace plenor::cpi
