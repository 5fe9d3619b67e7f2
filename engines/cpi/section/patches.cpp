#include "section/patches.hpp"

#include <cmath>

namespace plenor::cpi {
namespace {

Index at_least(double value) { return static_cast<Index>(std::ceil(value)); }

/// One point will do for a binned pixel over which the field turns by few `cycles`. Otherwise two
/// have the same spread as its unbinned pixels.
std::vector<double> points_of(Index bin, double cycles) {
  if (bin == 1 || cycles < 0.1) return {0};
  const double spread = std::sqrt((1 - 1 / static_cast<double>(bin * bin)) / 12);
  return {-spread, spread};
}

/// A sum over views repeats on B. This is the least distance that keeps the repeats out of a
/// window of that radius.
double repeat_for(const Optics& optics, double radius) {
  double blurs = 0;
  for (const Optics::Layer& layer : optics.layers) {
    blurs = std::max(blurs, std::abs(layer.defocus) + std::abs(layer.defocus + optics.separation));
  }
  const double fringes = std::max(std::sqrt(blurs), 2 * optics.resolution());
  return radius + blurs * optics.cutoff() + (optics.is_gaussian ? 0 : fringes);
}

void choose_windows(PatchAxis& axis, const Optics& optics, double radius, Index size_b) {
  const double reach = radius + 1e-6;
  axis.window = static_cast<Index>(std::min(2 * reach + 1, static_cast<double>(size_b)));
  for (Index pixel = 0; pixel < axis.size_a; ++pixel) {
    const double place = optics.is_microscope ? 0 : axis.place_a(static_cast<double>(pixel));
    const double first = place / axis.pitch_b + axis.zero_b - reach;
    axis.first_b.push_back(
        at_least(std::clamp(first, 0.0, static_cast<double>(size_b - axis.window))));
  }
}

void choose_views(PatchAxis& axis, const Optics& optics, double radius) {
  if (!optics.is_microscope) {
    axis.points_b = points_of(optics.bin_b, optics.bandwidth * std::abs(axis.pitch_b));
    axis.view_step = 1 / repeat_for(optics, radius * std::abs(axis.pitch_b));
    const Index count = at_least(2 * optics.cutoff() / axis.view_step);
    for (Index view = 0; view < count; ++view) {
      axis.views.push_back((static_cast<double>(view) - centre(count)) * axis.view_step);
    }
    return;
  }
  // Each point of B is a view by itself.
  const double step = std::abs(axis.pitch_b / optics.separation);
  axis.points_b = points_of(optics.bin_b, step * optics.blur());
  axis.view_step = step / static_cast<double>(axis.points_b.size());
  for (const double point : axis.points_b) {
    for (Index pixel = axis.first_b[0]; pixel < axis.first_b[0] + axis.window; ++pixel) {
      axis.views.push_back(axis.place_b(static_cast<double>(pixel) + point) / optics.separation);
    }
  }
}

}  // namespace

PatchAxis::PatchAxis(const Optics& optics, const Windows& windows, std::size_t axis,
                     std::optional<Index> most)
    : grain(axis == 0 ? run_pixels : 1),
      size_a(windows.gamma[axis == 0 ? 1 : 0]),
      zero_a(centre(size_a) + optics.aperture.axis_a.at(axis)),
      zero_b(centre(windows.gamma[axis == 0 ? 3 : 2]) + optics.aperture.axis_b.at(axis)),
      pitch_a(optics.pitch_a),
      pitch_b(optics.pitch_b),
      pixels(size_a),
      points_a(points_of(optics.bin_a, optics.bandwidth)) {
  // Within a margin of a patch's edge, some of a voxel's light falls on the next patch.
  const Index margin = at_least(optics.blur() + optics.resolution());
  const Index longest = most.value_or(round_up(std::max<Index>(80, 5 * margin), run_pixels));
  if (longest < size_a) {
    if (longest < 3 * margin) {
      refuse("--patch ", longest, " is too small for the blur: give at least ", 3 * margin);
    }
    count = divide_up(size_a - 2 * margin, longest - 2 * margin);
    pixels = std::min(longest, padded(2 * margin + divide_up(size_a - 2 * margin, count)));
  }
  period = (pixels + 2 * margin) / 2 * 2 + 1;
  for (const Optics::Layer& layer : optics.layers) {
    grid = std::max(grid, at_least(static_cast<double>(period) * layer.perspective));
  }
  const double across = std::min(2 * optics.cutoff(), 1.0) * static_cast<double>(period);
  frequencies = std::min(period, 2 * at_least(across) + 1);
  passed = std::min(frequencies, at_least(across) + 2);

  const double radius = windows.aperture.radius_on_b();
  choose_windows(*this, optics, radius, windows.gamma[axis == 0 ? 3 : 2]);
  choose_views(*this, optics, radius);
}

Index PatchAxis::origin(Index patch, const Optics::Layer& layer) const {
  return std::lround(middle(patch) * layer.perspective + zero_a - centre(grid));
}

double PatchAxis::share(Index patch, double pixel) const {
  pixel = std::clamp(pixel, 0.0, static_cast<double>(size_a - 1));
  const auto weight = [&](Index of) {
    const double from_edge = static_cast<double>(pixels) / 2 -
                             std::abs(pixel - static_cast<double>(first(of)) - centre(pixels));
    return from_edge > 0 ? std::pow(from_edge, 3) : 0;
  };
  double total = 0;
  for (Index other = 0; other < count; ++other) total += weight(other);
  return weight(patch) / total;
}

std::vector<float> PatchAxis::shares(Index patch, const Optics::Layer& layer) const {
  std::vector<float> parts(grid);
  const Index start = origin(patch, layer);
  for (Index i = std::max<Index>(start, 0); i < std::min(start + grid, size_a); ++i) {
    const double place = (static_cast<double>(i) - zero_a) / layer.perspective;
    parts[i - start] = static_cast<float>(share(patch, place / pitch_a + zero_a));
  }
  return parts;
}

Patches::Patches(const Optics& lens, SharedWindows pairs, std::optional<Index> most_pixels)
    : optics(lens),
      windows(std::move(pairs)),
      y(lens, *windows, 1, most_pixels),
      x(lens, *windows, 0, most_pixels) {
  // Kernels number the elements of a complex array in 31 bits.
  const auto widest = [&](const PatchAxis& axis) {
    const auto views = static_cast<Index>(axis.views.size());
    return static_cast<double>(std::max(views, axis.offsets())) *
           static_cast<double>(std::max(axis.samples(), axis.padded(axis.passed)));
  };
  const auto spanned = [](const PatchAxis& axis) {
    return static_cast<double>(axis.padded(std::max(axis.grid, axis.period)));
  };
  if (!(widest(y) * widest(x) < 1e9)) {
    refuse("the wave model would need ", y.views.size(), " x ", x.views.size(), " views of ",
           y.pixels, " x ", x.pixels, " pixels at once, which is too many: choose smaller ",
           "regions or nearer planes, or bin the sensors");
  }
  if (!(static_cast<double>(planes()) * spanned(y) * spanned(x) < 1e8)) {
    refuse(planes(), " planes of ", y.grid, " x ", x.grid,
           " unknowns are too many for one patch: give --z fewer or nearer planes");
  }
}

}  // namespace plenor::cpi
