// The findings as a tree. What could not be measured has no value, but a reason.
#include <numeric>

#include "inspect/findings.hpp"
#include "render/font.hpp"

namespace plenor::cpi {
namespace {

constexpr int report_version = 1;
constexpr std::array<char, 2> sensor_names{'A', 'B'};

double relative(double value, double mean) { return mean > 0 ? value / mean : 0; }

Attributes unmeasured(const std::string& reason) {
  return Attributes::group({{"measured", false}, {"reason", reason}});
}

Attributes measured(Attributes value, const char* measure, Attributes certainty) {
  return Attributes::group(
      {{"measured", true}, {"value", std::move(value)}, {measure, std::move(certainty)}});
}

std::vector<double> rounded_all(std::vector<double> values, int decimals) {
  for (double& value : values) value = rounded(value, decimals);
  return values;
}

/// In the frame's coordinates, as a mask has them.
Attributes pixel_list(const Sensor& sensor, const std::vector<Index>& pixels) {
  std::vector<Index> x;
  std::vector<Index> y;
  for (const Index pixel : pixels) {
    x.push_back(sensor.left + pixel % sensor.columns);
    y.push_back(sensor.top + pixel / sensor.columns);
  }
  return Attributes::group({{"count", pixels.size()}, {"x", x}, {"y", y}});
}

Attributes fault_list(const Findings& findings, std::size_t sensor, const FrameFaults& faults) {
  if (!faults.checked) return unmeasured("sound frames with so little light could look the same");
  Attributes runs = Attributes::list();
  for (const FrameRun& run : faults.runs) {
    Attributes entry = Attributes::group(
        {{"first", findings.frame_number(sensor, run.first)}, {"count", run.count}});
    if (run.original >= 0) entry.set("same_as", findings.frame_number(sensor, run.original));
    runs.push_back(entry);
  }
  return Attributes::group({{"measured", true}, {"count", faults.count}, {"runs", runs}});
}

Attributes sensor_report(const Findings& findings, std::size_t s) {
  const Sensor& sensor = findings.sensors[s];
  const Brightness& light = findings.brightness[s];
  const Attributes brightness =
      Attributes::group({{"mean", rounded(light.mean, 3)},
                         {"variation", rounded(relative(light.deviation, light.mean), 4)},
                         {"slow_variation", rounded(relative(light.slow_deviation, light.mean), 4)},
                         {"step", light.step},
                         {"over_time", rounded_all(light.means, 2)}});
  return Attributes::group(
      {{"region", std::vector{sensor.left, sensor.top, sensor.columns, sensor.rows}},
       {"lit_share", rounded(lit_share(findings, s), 6)},
       {"masked_pixels", std::count(sensor.masked.begin(), sensor.masked.end(), 1)},
       {"hot_pixels", pixel_list(sensor, findings.pixel_defects[s].hot)},
       {"dead_pixels", pixel_list(sensor, findings.pixel_defects[s].dead)},
       {"brightness", brightness},
       {"blank_frames", fault_list(findings, s, findings.frame_defects[s].blank)},
       {"repeated_frames", fault_list(findings, s, findings.frame_defects[s].repeated)}});
}

std::string no_lag(const Findings& findings) {
  return concat("A and B do not vary together at any lag within ", findings.timing.reach(),
                " frames of ", findings.acquisition.lag);
}

/// Where the lag falls, B has lost frames, and where it rises, A has.
Attributes dropped_frames(const Findings& findings) {
  const std::vector<Stretch>& stretches = findings.timing.stretches;
  Attributes events = Attributes::list();
  Index count = 0;
  for (std::size_t i = 1; i < stretches.size(); ++i) {
    const Index change = stretches[i].lag - stretches[i - 1].lag;
    count += std::abs(change);
    events.push_back(
        Attributes::group({{"sensor", change < 0 ? "b" : "a"},
                           {"near_frame", findings.frame_number(0, stretches[i].first)},
                           {"count", std::abs(change)},
                           {"lag_before", findings.lag_of(stretches[i - 1])},
                           {"lag_after", findings.lag_of(stretches[i])}}));
  }
  return Attributes::group({{"measured", true}, {"count", count}, {"events", events}});
}

void add_alignment(const Findings& findings, Attributes& report) {
  const Alignment& found = findings.alignment;
  Attributes correlation = Attributes::group({{"frames", findings.projections[0].frames},
                                              {"significance", rounded(found.significance, 1)}});
  if (!findings.correction) {
    for (const char* name : {"mirror", "offset", "magnification"}) {
      report.set(name, unmeasured(found.obstacle));
    }
    report.set("correlation", correlation);
    return;
  }
  const auto both = [](const std::array<double, 2>& axes, int decimals) {
    return rounded_all({axes[0], axes[1]}, decimals);
  };
  const Correction& correction = *findings.correction;
  report.set("mirror", measured(correction.mirror_text(), "significance",
                                both(found.mirror_significance, 1)));
  report.set("offset", measured(both(correction.axis, 2), "error", both(found.offset_errors, 2)));
  report.set("magnification", measured(rounded(found.magnification.value, 4), "error",
                                       rounded(found.magnification.error, 4))
                                  .set("taken_as", rounded(correction.magnification, 4)));
  correlation.set("aperture_radius",
                  both({found.apertures[0].radius(), found.apertures[1].radius()}, 1));
  report.set("correlation",
             correlation.set("background_share", rounded(found.background_share, 2)));
}

/// Above this share of lit frames, a one-bit pixel loses a third of its covariances.
constexpr double saturating_share = 0.18;

/// The larger of the two sensors', or none unless both are one-bit.
std::optional<double> saturation(const Findings& findings) {
  if (!findings.pixels[0].is_one_bit || !findings.pixels[1].is_one_bit) return std::nullopt;
  return std::max(weighted_lit_share(findings.pixels[0], findings.pixel_defects[0].hot),
                  weighted_lit_share(findings.pixels[1], findings.pixel_defects[1].hot));
}

/// A figure, with the flag that cures it and the reason, if it needs curing.
struct Diagnosis {
  const char* name;
  Attributes figures;
  std::string cure{};
  std::string harm{};
};

Attributes measured(double value) {
  return Attributes::group({{"measured", true}, {"value", value}});
}

Diagnosis aperture_of(const Findings& findings) {
  const MeasuredAperture& found = findings.aperture;
  if (found.aperture.is_open()) {
    return {"aperture", unmeasured(findings.correction || findings.is_microscope
                                       ? "no edge of it stands out of the noise"
                                       : findings.alignment.obstacle)};
  }
  return {"aperture",
          measured(found.aperture.radius, "significance", rounded(found.significance, 1)),
          concat("--aperture ", found.aperture.radius)};
}

Diagnosis drift_of(const Findings& findings) {
  const Drift& drift = findings.drift;
  const Attributes figures = measured(rounded(drift.deviation, 4));
  if (!drift.matters()) return {"drift", figures};
  return {"drift", figures, concat("--detrend ", drift.block),
          concat("the brightness drifts by ", short_text(100 * drift.deviation, 2),
                 "% (rms), which adds an even background")};
}

Diagnosis saturation_of(const Findings& findings) {
  const std::optional<double> share = saturation(findings);
  if (!share) return {"saturation", unmeasured("the frames are not one-bit")};
  const Attributes figures = measured(rounded(*share, 4));
  if (*share < saturating_share) return {"saturation", figures};
  return {"saturation", figures, "--linearise",
          concat("lit pixels fire in ", std::lround(100 * *share),
                 "% of the frames, so saturation dims the bright parts")};
}

Diagnosis coherence_of(const Findings& findings) {
  const double frames = findings.speckle.frames;
  const Attributes figures = measured(rounded(frames, 1));
  if (frames < 2.5) return {"coherence_time", figures};
  return {"coherence_time", figures, concat("--bin-t ", std::lround(frames)),
          concat("the speckle lasts about ", std::lround(frames),
                 " frames, so single frames are needlessly noisy")};
}

Diagnosis rotation_of(const Findings& findings) {
  if (!findings.rotation || !findings.correction) {
    return {"rotation", unmeasured(findings.correction ? "it needs the aperture"
                                                       : findings.alignment.obstacle)};
  }
  const Attributes figures =
      measured(rounded(findings.rotation->value, 2), "error", rounded(findings.rotation->error, 2));
  const double degrees = rounded(findings.correction->rotation, 2);
  if (degrees == 0) return {"rotation", figures};
  return {"rotation", figures, concat("--rotate-b ", degrees),
          concat("B is turned by ", std::abs(degrees), " degrees, which blurs the planes' edges")};
}

Diagnosis resolution_of(const Findings& findings) {
  if (!findings.resolution_limit) {
    return {"resolution_limit", unmeasured("the aperture or the speckle's size is not known: give "
                                           "--wavelength and the sensors' depths")};
  }
  return {"resolution_limit",
          measured(*parse_number<double>(short_text(*findings.resolution_limit, 3))),
          "no flag: bring --z-a or --z-b closer to the object, by refocusing a sensor"};
}

std::vector<Diagnosis> diagnoses(const Findings& findings) {
  return {aperture_of(findings),  drift_of(findings),    saturation_of(findings),
          coherence_of(findings), rotation_of(findings), resolution_of(findings)};
}

void warn_of_sensor(const Findings& findings, std::size_t s, std::vector<std::string>& warnings) {
  const auto warn = [&](const auto&... parts) {
    warnings.push_back(concat("sensor ", sensor_names[s], parts...));
  };
  const auto& [blank, repeated] = findings.frame_defects[s];
  for (const auto& [faults, word] : {std::pair(&blank, "blank"), {&repeated, "repeated"}}) {
    if (faults->count == 0) continue;
    warn(" has ", word, " frames: ", faults->count, ", from frame ",
         findings.frame_number(s, faults->runs.front().first), " on");
  }
  if (const std::size_t hot = findings.pixel_defects[s].hot.size(); hot > 0) {
    warn(" has hot pixels: ", hot, "; leave them out with --dark, or with the output mask");
  }
  const double share = lit_share(findings, s);
  if (share == 0) warn(" saw no light");
  if (share > 0.7 && findings.pixels[s].is_one_bit) {
    warn(" is close to saturation: ", std::lround(100 * share), "% of its pixels fire in a frame");
  }
}

}  // namespace

double lit_share(const Findings& findings, std::size_t sensor) {
  const std::vector<double>& lit = findings.pixels[sensor].lit;
  const std::vector<std::uint8_t>& masked = findings.sensors[sensor].masked;
  const Index live = static_cast<Index>(lit.size()) - std::count(masked.begin(), masked.end(), 1);
  return relative(std::accumulate(lit.begin(), lit.end(), 0.0), static_cast<double>(live));
}

std::vector<std::string> warnings_of(const Findings& findings) {
  std::vector<std::string> warnings;
  const Alignment& found = findings.alignment;
  if (findings.timing.stretches.empty()) warnings.push_back(no_lag(findings) + "; see --max-lag");
  if (findings.timing.stretches.size() > 1) {
    warnings.push_back(concat(
        "the lag changes near frame ", findings.frame_number(0, findings.timing.stretches[1].first),
        ", so frames were dropped; the parameters keep the longest steady run"));
  }
  if (!findings.correction && !findings.is_microscope) {
    warnings.push_back("mirror, offset and magnification could not be measured: " + found.obstacle);
  } else if (findings.correction &&
             std::min(found.mirror_significance[0], found.mirror_significance[1]) < sure_mirror) {
    warnings.emplace_back(
        "the mirroring is in doubt, and with it the offset; a larger scene would settle it");
  }
  for (const Diagnosis& one : diagnoses(findings)) {
    if (!one.harm.empty()) warnings.push_back(concat(one.harm, "; use ", one.cure));
  }
  if (found.background_share > 0.6 && !findings.drift.matters()) {
    warnings.emplace_back(
        "most of the correlation is an even background, as from fast flicker; use --aperture");
  }
  for (const std::size_t s : {0, 1}) warn_of_sensor(findings, s, warnings);
  return warnings;
}

Attributes report_of(const Findings& findings) {
  Attributes report = Attributes::group({{"format", "plenor.cpi.inspection"},
                                         {"version", report_version},
                                         {"frames", findings.acquisition.frames}});
  const bool has_lag = !findings.timing.stretches.empty();
  report.set("lag", has_lag ? measured(findings.lag_of(findings.steady), "significance",
                                       rounded(findings.steady.significance, 1))
                            : unmeasured(no_lag(findings)));
  add_alignment(findings, report);
  for (Diagnosis& one : diagnoses(findings)) {
    if (!one.cure.empty()) one.figures.set("cure", one.cure);
    report.set(one.name, one.figures);
  }
  report.set("dropped_frames",
             has_lag ? dropped_frames(findings)
                     : unmeasured("they show as a change of the lag, and none was found"));
  report.set("a", sensor_report(findings, 0)).set("b", sensor_report(findings, 1));
  Attributes warnings = Attributes::list();
  for (const std::string& warning : warnings_of(findings)) warnings.push_back(warning);
  return report.set("warnings", warnings);
}

}  // namespace plenor::cpi
