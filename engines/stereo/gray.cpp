// Pictures of any type and colour, as the 8- or 16-bit grey that the matchers take.
#include <cmath>

#include "kernels.hpp"
#include "pair.hpp"
#include "plenor/math/colour.hpp"

namespace plenor::stereo {
namespace {

template <class T>
T gray_at(const T* pixel, Index channels) {
  return channels < 3 ? pixel[0] : gray_of(pixel[0], pixel[1], pixel[2]);
}

struct Span {
  double darkest = 0, brightest = 0;
};

/// From some rows of the first and last frames. It ignores the extremes, such as hot pixels.
Span brightness_span(Job& job, const std::vector<Value>& views) {
  constexpr Index sampled_rows = 16;
  std::vector<double> samples;
  for (const Value& view : views) {
    const Window whole(view.spec());
    const int y = row_axis(view.spec());
    const Index step = divide_up(whole.rows, sampled_rows);
    for (int last = 0; last < (whole.frames > 1 ? 2 : 1); ++last) {
      Region row = Region::whole(band_of(view.spec(), 1));
      for (int axis = 0; axis < y; ++axis) row.start[axis] = last * (view.shape()[axis] - 1);
      for (row.start[y] = step / 2; row.start[y] < whole.rows; row.start[y] += step) {
        visit_dtype(view.dtype(), [&](auto zero) {
          const auto pixels = job.read<decltype(zero)>(view, row);
          for (Index x = 0; x < whole.columns; ++x) {
            const auto gray =
                static_cast<double>(gray_at(&pixels[x * whole.channels], whole.channels));
            if (std::isfinite(gray)) samples.push_back(gray);
          }
        });
      }
    }
  }
  if (samples.empty()) return {};
  const auto ranked = [&](std::size_t rank) {
    std::nth_element(samples.begin(), samples.begin() + rank, samples.end());
    return samples[rank];
  };
  const std::size_t extremes = samples.size() / 200;
  return {ranked(extremes), ranked(samples.size() - 1 - extremes)};
}

/// (grey - offset) * gain, in `Gray`.
template <class Gray>
Value converted(Job& job, const Value& view, double offset = 0, double gain = 1) {
  const Index channels = Window(view.spec()).channels;
  if (!has_channels(view.spec()) && view.dtype() == dtype_of<Gray>()) return view;
  PixelPass::Steps steps{"making grey", with_pixels(view.spec(), dtype_of<Gray>()), {}};
  steps.on_host = [=](Tile& tile, const Window& part) {
    visit_dtype(tile.input().dtype, [&](auto zero) {
      const auto* pixel = tile.input().data<decltype(zero)>();
      auto* gray = tile.output().data<Gray>();
      for (Index i = 0, count = part.pixels(); i < count; ++i, pixel += channels) {
        if constexpr (std::is_same_v<decltype(zero), Gray>) {
          gray[i] = gray_at(pixel, channels);
        } else {
          gray[i] = saturate<Gray>((static_cast<double>(gray_at(pixel, channels)) - offset) * gain);
        }
      }
    });
  };
  if (view.dtype() == DType::uint8) {
    steps.on_device = [channels](Tile& tile, const Window& part) {
      const std::int32_t span = plugin::wants_gpu_kernels(tile.device()) ? 1 : 1024;
      tile.build(kernels::gray)
          .launch("to_gray", divide_up(part.pixels(), span), 64, tile.input(), tile.output(),
                  part.pixels(), static_cast<std::int32_t>(channels), span);
    };
  }
  return PixelPass::add(job, {view}, steps);
}

}  // namespace

double white_level(Job& job, const Value& picture) {
  if (picture.dtype() == DType::uint8) return 255;
  const double brightest = brightness_span(job, {picture}).brightest;
  if (traits(picture.dtype()).is_float && brightest <= 1) return 1;
  int bits = 0;
  std::frexp(brightest, &bits);
  return std::ldexp(1.0, std::max(bits, 8)) - 1;
}

GrayPair to_gray(Job& job, const Pair& pair) {
  if (pair.left.dtype() == DType::uint8) {
    return {{converted<std::uint8_t>(job, pair.left), converted<std::uint8_t>(job, pair.right)}};
  }
  const Span span = brightness_span(job, {pair.left, pair.right});
  // Dim and thermal pictures use a small part of their type's range.
  const double black = span.darkest < 0 || span.darkest > span.brightest / 2 ? span.darkest : 0;
  int bits = 0;
  std::frexp(span.brightest - black, &bits);
  if (pair.left.dtype() == DType::uint16) {
    return {{converted<std::uint16_t>(job, pair.left), converted<std::uint16_t>(job, pair.right)},
            std::max(bits - 8, 0)};
  }
  // Other types take 14 bits, with room on both sides. A power of two keeps whole numbers exact.
  constexpr int room = 1 << 14;
  const double gain = std::ldexp(1.0, 14 - bits);
  const double offset = black - room / gain;
  return {{converted<std::uint16_t>(job, pair.left, offset, gain),
           converted<std::uint16_t>(job, pair.right, offset, gain)},
          14 - 8};
}

}  // namespace plenor::stereo
