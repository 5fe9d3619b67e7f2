// The findings as one picture: the figures, then four images, then two plots.
#include "inspect/findings.hpp"
#include "quantile.hpp"
#include "render/canvas.hpp"
#include "render/font.hpp"

namespace plenor::cpi {
namespace {

constexpr Index gap = 24;
constexpr Index panel = 336;
constexpr Index width = 4 * panel + 5 * gap;
constexpr Index line = Canvas::line_height;
constexpr Index plot_height = 200;
constexpr Rgb alarm{255, 96, 80};
constexpr Rgb cold{80, 200, 255};
constexpr Rgb left_out{150, 90, 200};
constexpr std::array<Rgb, 2> sensor_colours{{{255, 190, 70}, {110, 190, 255}}};
constexpr std::array<const char*, 2> sensor_names{"A", "B"};

double as_real(Index count) { return static_cast<double>(count); }

void draw_mean(Canvas& canvas, const Rectangle& room, const Findings& findings, std::size_t s) {
  const Sensor& sensor = findings.sensors[s];
  const auto& [hot, dead] = findings.pixel_defects[s];
  std::vector<double> sound = findings.pixels[s].mean;
  for (const Index pixel : hot) sound[pixel] = 0;
  const double white = white_of(sound);
  std::vector<Rgb> colours;
  for (const double mean : findings.pixels[s].mean) {
    const bool is_live = sensor.is_live(sensor.whole(), static_cast<Index>(colours.size()));
    colours.push_back(is_live ? grey(mean / white) : left_out);
  }
  const Rectangle area = fitted(room, sensor.rows, sensor.columns);
  canvas.image(area, colours, sensor.columns);
  for (const auto& [pixels, colour] : {std::pair(&hot, alarm), {&dead, cold}}) {
    const double pitch = as_real(area.width) / as_real(sensor.columns);
    for (const Index pixel : *pixels) {
      const Index row = pixel / sensor.columns;
      canvas.ring(area.at((as_real(pixel % sensor.columns) + 0.5) / as_real(sensor.columns),
                          (as_real(row) + 0.5) / as_real(sensor.rows)),
                  pitch / 2 + (pixels->size() > 200 ? 1 : 4), colour);
    }
  }
  canvas.write(room.left, room.top - line,
               concat("mean of ", sensor_names[s], ", ", sensor.columns, " x ", sensor.rows));
  const Index below = room.top + room.height + 6;
  canvas.write(room.left, below,
               concat("white = ", short_text(white, 3), ", lit ",
                      short_text(100 * lit_share(findings, s), 3), '%'),
               Canvas::faint);
  const Index end = canvas.write(room.left, below + line, concat(hot.size(), " hot  "),
                                 hot.empty() ? Canvas::faint : alarm);
  canvas.write(end, below + line, concat(dead.size(), " dead"),
               dead.empty() ? Canvas::faint : cold);
}

void draw_projection(Canvas& canvas, const Rectangle& room, const Findings& findings,
                     std::size_t axis) {
  const Projection& projection = findings.projections[axis];
  const Cells grid = cells_of(projection, divide_up(projection.a.size(), 128),
                              divide_up(projection.b.size(), 128));
  // The cells' values are scaled to their peak, and a strip without live pixels has none.
  const Index rows = divide_up(projection.a.size(), static_cast<Index>(grid.side_a));
  const Index columns = divide_up(projection.b.size(), static_cast<Index>(grid.side_b));
  std::vector<Rgb> colours(rows * columns, left_out);
  for (const Cell& cell : grid.cells) {
    const auto row = static_cast<Index>((cell.j + as_real(projection.a.size()) / 2) / grid.side_a);
    const auto column =
        static_cast<Index>((cell.k + as_real(projection.b.size()) / 2) / grid.side_b);
    colours[row * columns + column] =
        ramp(0.08 + 0.9 * (cell.value - grid.flicker * cell.background[0]));
  }
  const Rectangle area = fitted(room, projection.a.size(), projection.b.size());
  canvas.image(area, colours, columns);
  const char* name = axis == 0 ? "x" : "y";
  canvas.write(room.left, room.top - line, concat("Γ along ", name));
  const Index below = room.top + room.height + 6;
  canvas.write(room.left, below, concat("across: B's ", name, ", down: A's ", name), Canvas::faint);
  if (!findings.correction) return;

  canvas.write(room.left, below + line, "lines: the fitted aperture", Canvas::faint);
  const BandFit& aperture = findings.alignment.apertures[axis];
  for (const double side : {-1, 0, 1}) {
    const auto end = [&](double down) {
      const double j = (down - 0.5) * as_real(projection.a.size()) + side * aperture.radius();
      const double k = aperture.slope() * j + aperture.numbers[BandFit::offset];
      return area.at(0.5 + k / as_real(projection.b.size()), down);
    };
    canvas.line(end(0), end(1), Canvas::ink, area, side == 0 ? 0 : 5);
  }
}

/// Axes, with the values at their ends.
class Plot {
 public:
  Plot(Canvas& canvas, const Rectangle& room, Point low, Point high)
      : canvas_(canvas),
        area_{room.left + labels, room.top, room.width - labels, room.height},
        low_(low),
        high_(high) {
    canvas.fill(area_, {14, 14, 16});
    const auto write_before = [&](Index right, Index top, const std::string& text) {
      canvas.write(right - Canvas::letter_width * static_cast<Index>(text.size()), top, text,
                   Canvas::faint);
    };
    write_before(area_.left - 4, area_.top, short_text(high.y, 3));
    write_before(area_.left - 4, area_.top + area_.height - 14, short_text(low.y, 3));
    canvas.write(area_.left, below(), short_text(low.x, 10), Canvas::faint);
    write_before(area_.left + area_.width, below(), short_text(high.x, 10));
  }

  void line(Point from, Point to, Rgb colour, Index dash = 0) {
    canvas_.line(placed(from), placed(to), colour, area_, dash);
  }
  void mark(double x, Rgb colour, Index dash = 0) { line({x, low_.y}, {x, high_.y}, colour, dash); }
  void name_x(const std::string& name) {
    const Index room = area_.width - Canvas::letter_width * static_cast<Index>(name.size());
    canvas_.write(area_.left + room / 2, below(), name, Canvas::faint);
  }

 private:
  static constexpr Index labels = 5 * Canvas::letter_width;

  Index below() const { return area_.top + area_.height + 6; }
  Point placed(Point point) const {
    const auto share = [](double value, double low, double high) {
      return high > low ? (value - low) / (high - low) : 0.5;
    };
    return area_.at(share(point.x, low_.x, high_.x), 1 - share(point.y, low_.y, high_.y));
  }

  Canvas& canvas_;
  Rectangle area_;
  Point low_;
  Point high_;
};

void draw_brightness(Canvas& canvas, const Rectangle& room, const Findings& findings) {
  const auto scaled = [](const Brightness& light, double total) {
    return light.mean > 0 ? total / light.mean : 0;
  };
  double reach = 0.05;
  for (const Brightness& light : findings.brightness) {
    reach = std::max({reach, scaled(light, quantile(light.highs, 0.98)) - 1,
                      1 - scaled(light, quantile(light.lows, 0.02))});
  }
  reach = std::ceil(reach * 22) / 20;
  const auto at = [&](Index frame) { return as_real(findings.frame_number(0, frame)); };
  Plot plot(canvas, room, {at(0), std::max(0.0, 1 - reach)},
            {at(findings.acquisition.frames - 1), 1 + reach});
  plot.name_x("frame");
  Index left = canvas.write(room.left, room.top - line, "brightness over its mean: ");
  for (const bool spread : {true, false}) {
    for (const std::size_t s : {0, 1}) {
      const Brightness& light = findings.brightness[s];
      if (spread)
        left = canvas.write(left, room.top - line, concat(sensor_names[s], ' '), sensor_colours[s]);
      const std::size_t count = light.means.size();
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t next = std::min(i + 1, count - 1);
        const Point from{at(static_cast<Index>(i) * light.step),
                         scaled(light, (spread ? light.lows : light.means)[i])};
        const Point to{spread ? from.x : at(static_cast<Index>(next) * light.step),
                       scaled(light, spread ? light.highs[i] : light.means[next])};
        plot.line(from, to, spread ? Rgb{56, 56, 62} : sensor_colours[s]);
      }
    }
  }
  bool marked = findings.timing.stretches.size() > 1;
  for (const auto& [blank, repeated] : findings.frame_defects) {
    for (const FrameFaults* faults : {&blank, &repeated}) {
      for (const FrameRun& run : faults->runs) plot.mark(at(run.first), alarm, 4);
      marked = marked || faults->count > 0;
    }
  }
  for (std::size_t i = 1; i < findings.timing.stretches.size(); ++i) {
    plot.mark(at(findings.timing.stretches[i].first), alarm);
  }
  if (marked) canvas.write(left, room.top - line, " faulty frames", alarm);
}

void draw_lags(Canvas& canvas, const Rectangle& room, const Findings& findings) {
  const Timing& timing = findings.timing;
  Index shown = timing.stretches.empty() ? timing.reach() : 16;
  for (const Stretch& stretch : timing.stretches)
    shown = std::max(shown, 2 * std::abs(stretch.lag));
  shown = std::min(shown, timing.reach());
  const double top = std::ceil(std::max(1.1 * quantile(timing.scores, 1), 8.0));
  const double given = as_real(findings.acquisition.lag);
  Plot plot(canvas, room, {given - as_real(shown), -std::ceil(std::max(top / 8, 4.0))},
            {given + as_real(shown), top});
  plot.name_x("frames by which B is later");
  canvas.write(room.left, room.top - line, "correlation of A's and B's totals, in σ");
  for (Index lag = -shown; lag < shown; ++lag) {
    plot.line({given + as_real(lag), timing.scores[timing.reach() + lag]},
              {given + as_real(lag + 1), timing.scores[timing.reach() + lag + 1]}, Canvas::ink);
  }
}

/// The heading of each of the four columns: a name, a value, and how sure it is.
void draw_figures(Canvas& canvas, const Findings& findings) {
  const auto column = [&](Index number, const std::string& value, const std::string& certainty,
                          bool is_sure) {
    canvas.write(gap + number * (panel + gap), gap, value, is_sure ? Canvas::ink : alarm);
    canvas.write(gap + number * (panel + gap), gap + line, certainty, Canvas::faint);
  };
  if (findings.timing.stretches.empty()) {
    column(0, "lag: not measured", "", false);
  } else {
    column(0, concat("lag: ", findings.lag_of(findings.steady)),
           concat(std::lround(findings.steady.significance), "σ"),
           findings.timing.stretches.size() == 1);
  }
  if (!findings.correction) {
    for (const auto& [number, name] :
         {std::pair(1, "mirror"), {2, "offset"}, {3, "magnification"}}) {
      column(number, concat(name, ": not measured"), "", false);
    }
    return;
  }
  const Alignment& found = findings.alignment;
  const auto [x, y] = found.mirror_significance;
  column(1, "mirror B: " + findings.correction->mirror_text(),
         concat(std::lround(x), "σ in x, ", std::lround(y), "σ in y"),
         std::min(x, y) >= sure_mirror);
  column(2,
         concat("axis on B: ", rounded(findings.correction->axis[0], 1), ", ",
                rounded(findings.correction->axis[1], 1)),
         concat("± ", short_text(found.offset_errors[0], 1), ", ",
                short_text(found.offset_errors[1], 1), " pixels"),
         true);
  column(3, concat("magnification B/A: ", short_text(found.magnification.value, 3)),
         concat("± ", short_text(found.magnification.error, 1),
                found.equal_magnifications ? ", taken as 1" : ""),
         true);
}

/// The second row of headings.
void draw_optics(Canvas& canvas, const Findings& findings, Index top) {
  const auto column = [&](Index number, const char* name, const std::string& value) {
    canvas.write(gap + number * (panel + gap), top,
                 concat(name, ": ", value.empty() ? "not measured" : value),
                 value.empty() ? Canvas::faint : Canvas::ink);
  };
  const Aperture& aperture = findings.aperture.aperture;
  const auto& rotation = findings.rotation;
  column(0, "aperture", aperture.is_open() ? "" : to_text(aperture.radius));
  column(1, "rotation",
         rotation
             ? concat(rounded(rotation->value, 1), " ± ", short_text(rotation->error, 1), " deg")
             : "");
  column(2, "coherence time", short_text(findings.speckle.frames, 3));
  column(3, "resolution",
         findings.resolution_limit ? short_text(*findings.resolution_limit, 2) : "");
}

}  // namespace

plugin::Value picture_of(plugin::Job& job, const Findings& findings) {
  const std::vector<std::string> warnings = warnings_of(findings);
  constexpr Index images = 2 * gap + 5 * line;
  constexpr Index plots = images + panel + 3 * line + gap;
  constexpr Index notes = plots + plot_height + line + gap;
  Canvas canvas(width,
                notes + static_cast<Index>(warnings.size()) * line + (warnings.empty() ? 0 : gap));
  draw_figures(canvas, findings);
  draw_optics(canvas, findings, gap + 5 * line / 2);
  for (const std::size_t i : {0, 1}) {
    const Index left = gap + static_cast<Index>(i) * (panel + gap);
    draw_mean(canvas, {left, images, panel, panel}, findings, i);
    draw_projection(canvas, {left + 2 * (panel + gap), images, panel, panel}, findings, i);
  }
  draw_brightness(canvas, {gap, plots, 2 * panel + gap, plot_height}, findings);
  draw_lags(canvas, {2 * panel + 3 * gap, plots, 2 * panel + gap, plot_height}, findings);
  for (std::size_t i = 0; i < warnings.size(); ++i) {
    canvas.write(gap, notes + static_cast<Index>(i) * line, warnings[i], alarm);
  }
  return canvas.as_picture(job);
}

}  // namespace plenor::cpi
