#include "section/halves.hpp"

#include <cmath>
#include <numeric>

namespace plenor::cpi {
namespace {

using namespace plugin;

/// Over (rows of A, rows of the windows, frames). It keeps each box of Γ, without the padding that
/// its windows have for counting.
class KeepWindowsPass : public Pass {
 public:
  KeepWindowsPass(Correlation correlation, PatchAxis x)
      : correlation_(std::move(correlation)), x_(std::move(x)) {}

  Layout layout() const override {
    Layout layout = correlation_.counting_layout();
    layout.outputs = correlation_.sum_outputs(1);
    const Shape kept{layout.domain[0], layout.domain[1], x_.size_a, x_.window};
    layout.outputs.insert(layout.outputs.begin(), {Spec::array(DType::float32, kept)});
    return layout;
  }

  Shape preferred_tile(const Device& device) const override {
    return correlation_.preferred_size(device, false);
  }

  void footprint(const Region& chunk, const Device& device, Footprint& footprint) const override {
    const Region kept{{chunk.start[0], chunk.start[1], 0, 0},
                      {chunk.size[0], chunk.size[1], x_.size_a, x_.window}};
    const Box box = correlation_.box(chunk);
    correlation_.declare(chunk, device, footprint);
    correlation_.declare_sums(chunk, 0, footprint);
    footprint.scratch<float>("gamma", box.cells());
    footprint.allocates<float>(box.slab_pitch());
    footprint.allocates<float>(kept.volume());
    footprint.writes(0, kept);
  }

  void map_host(Tile& tile) const override {
    const Box box = correlation_.box(tile.region());
    const Buffer gamma = tile.scratch("gamma");
    correlation_.write_sums(tile, correlation_.run(tile, gamma, 1));
    std::vector<float> kept(tile.output().region.volume());
    for (Index slab = 0; slab < box.slabs(); ++slab) {
      const auto cells = tile.download<float>(gamma, box.slab_pitch(), box.at(slab, 0));
      box.for_each_chord(slab, [&](const Chord& chord) {
        const Index xa = chord.a % box.a.columns;
        const Index dx = chord.b % box.b.columns - x_.first_b[xa];
        for (Index i = std::max<Index>(-dx, 0); i < std::min(chord.count, x_.window - dx); ++i) {
          kept[(slab * x_.size_a + xa) * x_.window + dx + i] =
              cells[chord.cell - box.at(slab, 0) + i];
        }
      });
    }
    tile.upload(tile.output(), kept.data(), static_cast<Index>(kept.size()));
  }
  void map_device(Tile& tile) const override { map_host(tile); }

 private:
  Correlation correlation_;
  PatchAxis x_;
};

bool holds_only_bits(Job& job, const Value& frames, const FrameRange& range) {
  if (frames.dtype() == DType::bit) return true;
  const Region all = Region::whole(frames.shape());
  const Index step = std::max<Index>((Index{1} << 20) / (all.size[1] * all.size[2]), 1);
  const Index end = range.first + range.count;
  for (Index first = range.first; first < end; first += step) {
    const bool are_bits = visit_dtype(frames.dtype(), [&](auto zero) {
      const auto values =
          job.read<decltype(zero)>(frames, all.with(0, first, std::min(first + step, end)));
      Index others = 0;
      for (const auto value : values) others += (value != 0) & (value != 1);
      return others == 0;
    });
    if (!are_bits) return false;
  }
  return true;
}

std::vector<float> live_shares(const Sensor& sensor, const std::vector<Index>& sources) {
  const PixelReader reader(sensor, sensor.whole());
  const Index columns = sensor.unbinned_columns();
  std::vector<float> shares(sensor.whole().pixels() + 1);
  for (Index pixel = 0; pixel < sensor.unbinned_pixels(sensor.whole()); ++pixel) {
    if (!sources.empty() && sources[pixel] < 0) continue;
    shares[reader.target(pixel / columns, pixel % columns)] +=
        1 / static_cast<float>(sensor.bin * sensor.bin);
  }
  shares.pop_back();
  return shares;
}

PixelTerms terms_of(const Correlation& correlation, const Summary& summary, char letter) {
  const Acquisition& acquisition = correlation.acquisition;
  const bool is_a = letter == 'a';
  const Summary in_photons = summary.in_photons();
  const std::vector<double> light = (is_a ? in_photons.a : in_photons.b).net_mean();
  PixelTerms terms;
  terms.gain =
      is_a ? live_shares(acquisition.a, {}) : live_shares(acquisition.b, acquisition.sources_b);
  terms.light.assign(light.begin(), light.end());
  terms.bias.resize(light.size());

  // Shot noise has the variance of the mean, and linearising magnifies it.
  std::vector<double> variances = (is_a ? summary.a : summary.b).mean;
  const double samples = summary.samples(letter);
  for (std::size_t i = 0; correlation.linearises && i < variances.size(); ++i) {
    const double dark = 1 - variances[i] / samples;
    const bool is_saturated = dark < 1e-6;
    if (is_saturated) terms.gain[i] = 0;
    variances[i] = is_saturated ? 0 : variances[i] / dark;
    if (!is_saturated)
      terms.bias[i] = (1 - dark) / (dark * dark) / std::sqrt(correlation.freedom() / 2);
  }
  // A dark pixel has little noise, but the model is not exact there either.
  const double least =
      0.2 * std::accumulate(variances.begin(), variances.end(), 0.0) / variances.size();
  for (std::size_t i = 0; i < variances.size(); ++i) {
    const bool tells = terms.gain[i] > 0 && least > 0;
    terms.weight.push_back(tells ? static_cast<float>(1 / std::sqrt(variances[i] + least)) : 0);
  }
  return terms;
}

}  // namespace

bool has_one_bit_frames(Job& job, const Acquisition& acquisition) {
  const std::vector<Value> cameras = frames_of(job);
  const bool b_reads_others = job.has_input("frames_b") || acquisition.lag != 0;
  return std::all_of(acquisition.ranges.begin(), acquisition.ranges.end(), [&](FrameRange range) {
    return holds_only_bits(job, cameras[0], range) &&
           (!b_reads_others ||
            holds_only_bits(job, cameras[1], {range.first + acquisition.lag, range.count}));
  });
}

Halves Halves::measure(Job& job, const Correlation& correlation, const PatchAxis& x) {
  const Index all = correlation.acquisition.frames;
  const std::vector<Value> frames = selected_frames(job, correlation.acquisition);
  std::vector<Value> gammas;
  std::vector<Summary> summaries;
  for (const FrameRange& range : {FrameRange{0, all / 2}, FrameRange{all / 2, all - all / 2}}) {
    Correlation half = correlation;
    half.acquisition.frames = range.count;
    half.acquisition.a.first_frame += range.first;
    half.acquisition.b.first_frame += range.first;
    const auto outputs = job.add_pass(std::make_unique<KeepWindowsPass>(half, x), frames);
    summaries.push_back(half.read_sums(job, outputs, 0, range.count));
    gammas.push_back(job.keep(outputs[0]));
  }
  return {gammas, Union(summaries).whole};
}

std::array<PixelTerms, 2> PixelTerms::of(const Correlation& correlation, const Summary& summary) {
  return {terms_of(correlation, summary, 'a'), terms_of(correlation, summary, 'b')};
}

Observed::Observed(const Patches& patches, const Patch& patch,
                   const std::array<PixelTerms, 2>& terms, const Region& held,
                   const std::array<std::vector<float>, 2>& halves)
    : gamma(patches.pairs()), noise(gamma), response(gamma), flicker(gamma) {
  const PatchAxis& y = patches.y;
  const PatchAxis& x = patches.x;
  const Windows& windows = *patches.windows;
  const PixelTerms& of_a = terms[0];
  const PixelTerms& of_b = terms[1];
  const Index row = x.padded(x.pixels);
  double squares = 0;
  for_each_position(Region::whole({y.window, y.pixels, x.pixels}), 3, [&](const Shape& at) {
    const Index ya = y.first(patch[0]) + at[1];
    const Index xa = x.first(patch[1]) + at[2];
    const Index yb = y.first_b[ya] + at[0];
    const Index dy = yb - windows.tops[ya];
    if (dy < 0 || dy >= windows.height) return;
    const auto [first, end] = windows.chord(ya, dy, xa);
    const Index shift = windows.lefts[xa] - x.first_b[xa];
    const Index a = ya * x.size_a + xa;
    const Index stored =
        (((ya - held.start[0]) * windows.height + dy) * held.size[2] + xa - held.start[2]) *
        x.window;
    for (Index dx = std::max<Index>(first + shift, 0); dx < std::min(end + shift, x.window); ++dx) {
      const Index b = yb * windows.gamma[3] + x.first_b[xa] + dx;
      const Index pair = ((at[0] * y.pixels + at[1]) * x.window + dx) * row + at[2];
      const float weight = of_a.weight[a] * of_b.weight[b];
      const float early = halves[0][stored + dx];
      const float late = halves[1][stored + dx];
      gamma[pair] = weight * ((early + late) / 2 + of_a.bias[a] * of_b.bias[b]);
      noise[pair] = weight * (early - late) / 2;
      response[pair] = weight * of_a.gain[a] * of_b.gain[b];
      flicker[pair] = weight * of_a.light[a] * of_b.light[b];
      squares += static_cast<double>(gamma[pair]) * gamma[pair];
      count += weight > 0 ? 1 : 0;
    }
  });
  if (squares == 0) return;
  unit = std::sqrt(squares / static_cast<double>(count));
  const auto factor = static_cast<float>(1 / unit);
  for (std::vector<float>* values : {&gamma, &noise, &response, &flicker}) {
    for (float& value : *values) value *= factor;
  }
}

}  // namespace plenor::cpi
