#include "section/optics.hpp"

#include <cmath>

#include "refocus/planes.hpp"

namespace plenor::cpi {
namespace {

constexpr const char* units_advice =
    "--wavelength and the depths must be in the unit of length that --mag-a and --mag-b count "
    "pixels for";

/// To three digits, for messages.
double roughly(double value) {
  const double unit = std::pow(10, 2 - std::floor(std::log10(value)));
  return std::isnormal(unit) ? std::round(value * unit) / unit : value;
}

void check_lens(const Optics& optics, const Acquisition& acquisition) {
  const auto field = static_cast<double>(std::max(acquisition.a.rows, acquisition.a.columns));
  if (!(optics.resolution() <= field)) {
    refuse("this lens blurs a focused point over ", roughly(2 * optics.resolution()),
           " pixels, and the field has ", field, ": ", units_advice);
  }
  const double radius = std::abs(optics.bandwidth * optics.separation / optics.pitch_b);
  if (!(radius >= 1)) {
    refuse("the aperture has a radius of ", roughly(radius),
           " binned pixels on B, which tells no depths apart: ", units_advice);
  }
  if (!(optics.bandwidth * std::max(optics.blur(), radius * std::abs(optics.pitch_b)) < 1e3)) {
    refuse("the wave model cannot follow a blur that is thousands of times the lens's resolution: ",
           units_advice);
  }
}

}  // namespace

double Optics::blur() const {
  double most = 0;
  for (const Layer& layer : layers) most = std::max(most, std::abs(layer.defocus));
  return most * bandwidth;
}

Optics Optics::read(plugin::Job& job, const Acquisition& acquisition,
                    const std::vector<double>& depths) {
  const auto [z_a, z_b] = sensor_depths(job);
  const auto [mag_a, mag_b] = magnifications(job, acquisition.a.bin, acquisition.b.bin);
  const double wavelength = job.parameter("wavelength").real();
  const double na = job.parameter("na").real();
  const double pixels = std::abs(mag_a);
  const double per_depth = wavelength * pixels * pixels;

  Optics optics;
  optics.bandwidth = na / (wavelength * pixels);
  optics.is_gaussian = job.parameter("pupil") == "gaussian";
  optics.is_microscope = !job.parameter("focal").is_none();
  optics.separation = per_depth * (z_b - z_a);
  optics.pitch_a = pixels / mag_a;
  optics.pitch_b = pixels / mag_b;
  optics.bin_a = acquisition.a.bin;
  optics.bin_b = acquisition.b.bin;
  for (const double z : depths) {
    const double perspective = optics.is_microscope ? z / z_a : 1;
    if (perspective < 0.5 || perspective > 2) {
      refuse("--z ", z, " is far from the focus: with --focal, depths count from the lens, and ",
             "must lie between half and twice ", z_a);
    }
    optics.layers.push_back({per_depth * (z_a - z) / perspective, perspective});
  }
  check_lens(optics, acquisition);

  // Diffraction lights a rim beyond the steepest ray, except where B is focused on the lens.
  const double rim = optics.is_microscope ? std::abs(optics.pitch_b) / 2 : optics.resolution();
  optics.aperture = read_optics(job, acquisition.a.bin, acquisition.b.bin)
                        .with_radius(na * std::abs(z_b - z_a) + rim / pixels);

  // The next term of a wave's phase, at the lens's edge.
  const double neglected = half_turn * optics.blur() * optics.bandwidth * na * na / 4;
  if (neglected > 1) {
    job.warn(concat("the model is paraxial, which at --na ", na, " puts the furthest plane's ",
                    "waves out by ", roughly(neglected), " radians: choose nearer planes"));
  }
  return optics;
}

std::vector<Parameter> lens_parameters() {
  return {Parameter::real("wavelength", "Of the light, in the medium around the object")
              .between(1e-20, 1e20)
              .unit("object length"),
          Parameter::real("na", "The lens's numerical aperture, over that medium's index")
              .above(0)
              .at_most(1),
          Parameter::choice("pupil",
                            "A Gaussian pupil, as in cpi.simulate, passes 1/e^2 of the light at na",
                            {"disc", "gaussian"})};
}

}  // namespace plenor::cpi
