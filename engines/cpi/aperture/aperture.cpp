#include "aperture/aperture.hpp"

#include <cmath>

#include "refocus/planes.hpp"

namespace plenor::cpi {
namespace {

bool is_near(double a, double b) { return std::abs(a - b) <= 1e-9 * (1 + std::abs(a)); }

}  // namespace

double Aperture::place_a(std::size_t axis, Index pixel, Index size) const {
  return mag_a == 0 ? 0 : (static_cast<double>(pixel) - centre(size) - axis_a.at(axis)) / mag_a;
}

double Aperture::place_b(std::size_t axis, Index pixel, Index size) const {
  return (static_cast<double>(pixel) - centre(size) - axis_b.at(axis)) / mag_b;
}

bool Aperture::is_concentric_with(const Aperture& other) const {
  for (const std::size_t axis : {0, 1}) {
    for (const Index pixel : {0, 1}) {
      const auto middle = [&](const Aperture& of) {
        return of.place_a(axis, pixel, 1) * of.mag_b + of.axis_b.at(axis);
      };
      if (!is_near(middle(*this), middle(other))) return false;
    }
  }
  return true;
}

void Aperture::record_in(Attributes& attributes) const {
  if (is_open()) return;
  attributes.set("aperture", radius)
      .set("aperture_optics",
           std::vector{mag_a, mag_b, axis_a[0], axis_a[1], axis_b[0], axis_b[1]});
}

Aperture Aperture::recorded(const Attributes& attributes) {
  const Attributes& optics = attributes["aperture_optics"];
  if (optics.is_none()) return {};
  const bool is_whole = attributes["aperture"].is_number() && optics.size() == 6;
  const std::vector<double> n = is_whole ? optics.numbers() : std::vector<double>(6);
  const auto is_sane = [](double number) { return std::abs(number) < 1e30; };
  if (n[1] == 0 || !std::all_of(n.begin(), n.end(), is_sane) ||
      !(attributes["aperture"].real() > 0)) {
    fail("its record of the aperture is damaged");
  }
  return {attributes["aperture"].real(), n[0], n[1], {n[2], n[3]}, {n[4], n[5]}};
}

Parameter aperture_parameter() {
  return Parameter::real("aperture",
                         "Use only pairs of pixels within this distance, since the others hold "
                         "only noise. auto measures it, and all uses every pair")
      .above(0)
      .at_most(1e30)
      .unit("object length")
      .or_words({"auto", "all"})
      .by_default("all");
}

Aperture read_optics(const plugin::Job& job, Index bin_a, Index bin_b) {
  const auto [mag_a, mag_b] = magnifications(job, bin_a, bin_b);
  Aperture open;
  open.mag_a = job.parameter("focal").is_none() ? mag_a : 0;
  open.mag_b = mag_b;
  open.axis_a = axis_offset(job, 'a', bin_a);
  open.axis_b = axis_offset(job, 'b', bin_b);
  return open;
}

}  // namespace plenor::cpi
