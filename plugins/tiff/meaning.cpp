#include "meaning.hpp"

#include <cmath>
#include <functional>

namespace plenor::tiff {
namespace {

/// Changes the samples of one pixel in place.
using Conversion = std::function<void(double* pixel)>;

/// Converts whole pixels, whose samples are the last axis if there are several.
class ConvertingReader : public plugin::Reader {
 public:
  ConvertingReader(std::unique_ptr<Reader> stored, Index samples, DType dtype, Index channels,
                   Conversion convert)
      : stored_(std::move(stored)), samples_(samples), convert_(std::move(convert)) {
    spec = stored_->spec;
    spec.dtype = dtype;
    block = stored_->block;
    concurrent = stored_->concurrent;
    if (samples > 1) spec.shape.back() = channels;
    if (samples > 1 && block.rank() > 0) block.back() = channels;
  }

  void read(const Region& region, void* data) override {
    const int last = region.rank() - 1;
    const Region whole = samples_ > 1 ? region.with(last, 0, samples_) : region;
    const Index first = samples_ > 1 ? region.start[last] : 0;
    const Index taken = samples_ > 1 ? region.size[last] : 1;
    const DType stored_type = stored_->spec.dtype;
    std::vector<std::byte> stored(byte_size(stored_type, whole.size));
    stored_->read(whole, stored.data());

    constexpr Index batch = 4096;
    std::vector<double> values(batch * samples_);
    for (Index done = 0, pixels = whole.volume() / samples_; done < pixels; done += batch) {
      const Index count = std::min(batch, pixels - done);
      visit_dtype(stored_type, [&](auto zero) {
        std::copy_n(reinterpret_cast<const decltype(zero)*>(stored.data()) + done * samples_,
                    count * samples_, values.begin());
      });
      for (Index i = 0; i < count; ++i) convert_(&values[i * samples_]);
      visit_dtype(spec.dtype, [&](auto zero) {
        using Element = decltype(zero);
        Element* target = static_cast<Element*>(data) + done * taken;
        for (Index i = 0; i < count * taken; ++i) {
          const double value = values[i / taken * samples_ + first + i % taken];
          target[i] = static_cast<Element>(std::is_integral_v<Element> ? std::round(value) : value);
        }
      });
    }
  }

 private:
  std::unique_ptr<Reader> stored_;
  Index samples_;
  Conversion convert_;
};

/// To sRGB from 0 to 1. TIFF's L*a*b* is relative to D50, which becomes sRGB's white.
void lab_to_rgb(double* pixel) {
  constexpr double knee = 6.0 / 29;
  const auto expand = [](double f) {
    return f > knee ? f * f * f : 3 * knee * knee * (f - 4.0 / 29);
  };
  const double light = (pixel[0] + 16) / 116;
  const std::array xyz{0.96422 * expand(light + pixel[1] / 500), expand(light),
                       0.82521 * expand(light - pixel[2] / 200)};
  constexpr std::array<std::array<double, 3>, 3> bradford_to_rgb{
      {{3.1338561, -1.6168667, -0.4906146},
       {-0.9787684, 1.9161415, 0.0334540},
       {0.0719453, -0.2289914, 1.4052427}}};
  for (const auto& row : bradford_to_rgb) {
    const double linear = std::clamp(row[0] * xyz[0] + row[1] * xyz[1] + row[2] * xyz[2], 0.0, 1.0);
    *pixel++ = linear <= 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
  }
}

void convert_colour(const Page& page, double* pixel) {
  const bool real = page.sample_format == SAMPLEFORMAT_IEEEFP;
  const double top = real ? 1 : std::ldexp(1.0, page.bits) - 1;
  if (page.alpha == EXTRASAMPLE_ASSOCALPHA) {
    const double alpha = pixel[page.samples - 1];
    for (Index c = 0; c < page.samples - 1; ++c) {
      const double straight = alpha > 0 ? pixel[c] * top / alpha : 0;
      pixel[c] = real ? straight : std::clamp(straight, 0.0, top);
    }
  }
  if (page.is_cmyk()) {
    for (int c = 0; c < 3; ++c) pixel[c] = (top - pixel[c]) * (top - pixel[3]) / top;
    std::copy(pixel + 4, pixel + page.samples, pixel + 3);
  } else if (page.is_lab()) {
    const double levels = top + 1;
    for (int c = 1; c < 3 && !real; ++c) {
      if (page.photometric == PHOTOMETRIC_ICCLAB) pixel[c] -= levels / 2;
      if (pixel[c] >= levels / 2) pixel[c] -= levels;
      pixel[c] *= 256 / levels;
    }
    if (!real) pixel[0] *= 100 / top;
    lab_to_rgb(pixel);
    for (int c = 0; c < 3; ++c) pixel[c] *= top;
  }
}

std::unique_ptr<plugin::Reader> calibrated(std::unique_ptr<plugin::Reader> stored,
                                           std::vector<float> table) {
  // ImageJ holds signed 16 bits as unsigned ones, with a calibration that shifts them back.
  constexpr int shift = 32768;
  bool only_shifts = table.size() == 2 * std::size_t{shift};
  for (int i = 0; only_shifts && i < 2 * shift; ++i) only_shifts = table[i] == float(i - shift);
  const int offset = stored->spec.dtype == DType::int16 ? shift : 0;
  return std::make_unique<ConvertingReader>(std::move(stored), 1,
                                            only_shifts ? DType::int16 : DType::float32, 1,
                                            [table = std::move(table), offset](double* value) {
                                              *value = table[static_cast<int>(*value) + offset];
                                            });
}

}  // namespace

std::unique_ptr<plugin::Reader> with_meaning(std::unique_ptr<plugin::Reader> stored,
                                             const Page& page, std::vector<float> calibration) {
  if (!calibration.empty()) return calibrated(std::move(stored), std::move(calibration));
  if (!page.converts_colour()) return stored;
  if (page.bits > 32 || page.sample_format == SAMPLEFORMAT_INT ||
      stored->spec.shape.back() != page.samples) {
    fail(
        "CMYK, L*a*b* and premultiplied colours are read only from reals, or unsigned integers "
        "of up to 32 bits");
  }
  Page kind = page;
  kind.chunks.clear();
  return std::make_unique<ConvertingReader>(std::move(stored), page.samples, page.dtype(),
                                            page.samples - (page.is_cmyk() ? 1 : 0),
                                            [kind](double* pixel) { convert_colour(kind, pixel); });
}

}  // namespace plenor::tiff
