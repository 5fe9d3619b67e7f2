// The tables of the wave model, along one axis.
#include <cmath>

#include "narrow.hpp"
#include "section/wave_model.hpp"

namespace plenor::cpi {
namespace {

using Complex = std::complex<double>;

Complex turned(double turns, double size = 1) { return std::polar(size, 2 * half_turn * turns); }

/// The elements of AxisFactors, which are 0 in the padding.
struct Formulas {
  double frequency(Index k) const {
    return (static_cast<double>(k) - centre(axis.frequencies)) / static_cast<double>(axis.period);
  }

  Index first_passed(Index view) const {
    const double first = centre(axis.frequencies) - centre(axis.passed) -
                         axis.views[view] * static_cast<double>(axis.period);
    return std::lround(std::clamp(first, 0.0, static_cast<double>(axis.frequencies - axis.passed)));
  }

  Complex to_spectrum(Index plane, Index point, Index k) const {
    if (point >= axis.grid || k >= axis.frequencies) return 0;
    const Optics::Layer& layer = optics.layers[plane];
    const double place = static_cast<double>(axis.origin(patch, layer) + point) - axis.zero_a;
    const double seen = place / layer.perspective - axis.middle(patch);
    const auto period = static_cast<double>(axis.period);
    // Under perspective, a layer's grid may be longer than the period.
    if (std::abs(seen) > period / 2 + 1e-6) return 0;
    return turned(-frequency(k) * seen, 1 / (period * layer.perspective));
  }

  Complex defocus(Index plane, Index view, Index k) const {
    if (k < first_passed(view) || k >= first_passed(view) + axis.passed) return 0;
    const double g = axis.views[view];
    const double f = g + frequency(k);
    const double taper = std::exp(-(f * f + g * g) / std::pow(optics.bandwidth, 2));
    return turned(-optics.layers[plane].defocus * (f * f - g * g) / 2,
                  optics.is_gaussian ? taper : 1);
  }

  /// With the view's phase from there to the first pixel of the window on B.
  Complex to_a(Index view, Index k, Index sample) const {
    const Index pixel = sample % axis.padded(axis.pixels);
    if (k >= axis.passed || pixel >= axis.pixels) return 0;
    const Index on_a = axis.first(patch) + pixel;
    const double a =
        axis.place_a(static_cast<double>(on_a) + axis.points_a[sample / axis.padded(axis.pixels)]);
    const double b = axis.place_b(static_cast<double>(axis.first_b[on_a]));
    return turned(frequency(first_passed(view) + k) * (a - axis.middle(patch)) +
                  (optics.is_microscope ? 0 : axis.views[view] * (a - b)));
  }

  /// Scaled so that a flat layer of 1 has a G of 1 where A and B see the same point in focus.
  Complex to_b(Index offset, Index view) const {
    if (optics.is_microscope) return offset == view ? 1 : 0;
    const double g = axis.views[view];
    const double b =
        (static_cast<double>(offset % axis.window) + axis.points_b[offset / axis.window]) *
        axis.pitch_b;
    const double width = optics.bandwidth * std::sqrt(half_turn / (optics.is_gaussian ? 2 : 1));
    return turned(optics.separation * g * g / 2 - g * b, axis.view_step / width);
  }

  const Optics& optics;
  const PatchAxis& axis;
  Index patch;
};

Index views_of(const PatchAxis& axis) { return static_cast<Index>(axis.views.size()); }

std::vector<std::int32_t> firsts_of(const Formulas& formulas) {
  std::vector<std::int32_t> firsts;
  for (Index view = 0; view < views_of(formulas.axis); ++view) {
    firsts.push_back(narrow(formulas.first_passed(view)));
  }
  return firsts;
}

std::vector<float> squares_of(const Formulas& formulas) {
  const PatchAxis& axis = formulas.axis;
  constexpr float outside = 1e10F;
  std::vector<float> squares;
  for (Index view = 0; view < views_of(axis); ++view) {
    const double g = axis.views[view];
    squares.push_back(static_cast<float>(g * g));
    for (Index k = 0; k < axis.padded(axis.passed); ++k) {
      const double f = g + formulas.frequency(formulas.first_passed(view) + k);
      squares.push_back(k < axis.passed ? static_cast<float>(f * f) : outside);
    }
  }
  return squares;
}

}  // namespace

AxisFactors::AxisFactors(plugin::Tile& tile, const Optics& optics, const PatchAxis& axis,
                         Index patch)
    : firsts(firsts_of({optics, axis, patch})),
      squares(squares_of({optics, axis, patch})),
      device_firsts(tile.upload(firsts)),
      device_squares(tile.upload(squares)),
      to_spectrum(
          tile,
          {static_cast<Index>(optics.layers.size()), axis.grid, axis.padded(axis.frequencies)},
          [&](Index plane, Index point, Index k) {
            return Formulas{optics, axis, patch}.to_spectrum(plane, point, k);
          }),
      from_spectrum(tile,
                    {static_cast<Index>(optics.layers.size()), axis.padded(axis.frequencies),
                     axis.padded(axis.grid)},
                    [&](Index plane, Index k, Index point) {
                      return std::conj(Formulas{optics, axis, patch}.to_spectrum(plane, point, k));
                    }),
      defocus(
          tile,
          {static_cast<Index>(optics.layers.size()), views_of(axis), axis.padded(axis.frequencies)},
          [&](Index plane, Index view, Index k) {
            return Formulas{optics, axis, patch}.defocus(plane, view, k);
          }),
      to_a(tile, {views_of(axis), axis.passed, axis.samples()},
           [&](Index view, Index k, Index sample) {
             return Formulas{optics, axis, patch}.to_a(view, k, sample);
           }),
      from_a(tile, {views_of(axis), axis.samples(), axis.padded(axis.passed)},
             [&](Index view, Index sample, Index k) {
               return std::conj(Formulas{optics, axis, patch}.to_a(view, k, sample));
             }),
      to_b(tile, {1, axis.offsets(), views_of(axis)}, [&](Index, Index offset, Index view) {
        return Formulas{optics, axis, patch}.to_b(offset, view);
      }) {}

void AxisFactors::declare(const Patches& patches, const PatchAxis& axis,
                          plugin::Footprint& footprint) {
  const Index spectra = patches.planes() * axis.padded(axis.frequencies);
  const Index passed = views_of(axis) * axis.padded(axis.passed);
  for (const Index count :
       {spectra * axis.grid, spectra * axis.padded(axis.grid), spectra * views_of(axis),
        passed * axis.samples(), passed * axis.samples(), axis.offsets() * views_of(axis),
        passed + 2 * views_of(axis)}) {
    footprint.allocates<float>(ComplexArray::floats(count));
  }
}

}  // namespace plenor::cpi
