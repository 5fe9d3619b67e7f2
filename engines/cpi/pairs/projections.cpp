// Projecting is linear. So the frames' products are projected as they are counted, and the products
// of the means, or of the blocks' means, are projected and taken off.
#include "pairs/projections.hpp"

#include <numeric>

#include "acquisition/device_view.hpp"
#include "pairs/coincidences.hpp"
#include "pairs/gamma_sums.hpp"
#include "pairs/spectra.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;
using Images = std::vector<std::vector<double>>;

PairedFrames paired_frames(Job& job, const Acquisition& acquisition) {
  const Attributes& chosen = acquisition.attributes;
  PairedFrames frames{
      {acquisition.a, acquisition.b}, selected_frames(job, acquisition), acquisition.frames};
  const bool is_same = !job.has_input("frames_b") && acquisition.lag == 0 &&
                       acquisition.a.first_frame == acquisition.b.first_frame &&
                       acquisition.sources_b.empty() && chosen["roi_a"] == chosen["roi_b"] &&
                       chosen["bin_a"] == chosen["bin_b"] &&
                       chosen["mirror_a"] == chosen["mirror_b"];
  if (is_same) frames.cameras.pop_back();
  return frames;
}

/// Each camera's pixels, summed over some of the frames.
Images pixel_sums(Job& job, const PairedFrames& frames, Index first, Index count) {
  std::vector<Sensor> sensors(frames.sensors.begin(),
                              frames.sensors.begin() + frames.cameras.size());
  for (Sensor& sensor : sensors) sensor.first_frame += first;
  Images sums;
  for (Moments& moments : measure(job, sensors, frames.cameras, count, false)) {
    sums.push_back(std::move(moments.sums));
  }
  return sums;
}

/// Of all the frames. It has no sums if some were bright.
Coincidences count_frames(Job& job, const PairedFrames& frames, const Pairing& pairing) {
  Coincidences found = count_dim_frames(job, frames, pairing);
  if (std::count(found.bright.begin(), found.bright.end(), 1) == 0) return found;
  add_bright_frames(job, frames, pairing, found.bright, found.projections);
  found.sums.clear();
  return found;
}

/// Takes products of an image of A and one of B off the projections.
class Accidentals {
 public:
  Accidentals(const Pairing& pairing, Projections& projections)
      : pairing_(pairing),
        projections_(projections),
        fourier_(pairing),
        products_(fourier_.size()) {}

  /// There is one image if both are the same.
  void take_off(const Images& images, double weight) {
    const std::vector<double>& a = images.front();
    const std::vector<double>& b = images.back();
    fourier_.transform(a.data(), nullptr, pairing_.rows_a, pairing_.columns_a, of_a_);
    if (&a != &b) fourier_.transform(b.data(), nullptr, pairing_.rows_b, pairing_.columns_b, of_b_);
    fourier_.add_product(of_a_, &a != &b ? of_b_ : of_a_, -weight, products_.data());
    for (Index ya = 0; ya < pairing_.rows_a && pairing_.excludes(); ++ya) {
      for (Index yb = pairing_.near_rows(ya)[0]; yb < pairing_.near_rows(ya)[1]; ++yb) {
        pairing_.add_neighbours(
            &a[ya * pairing_.columns_a], &b[yb * pairing_.columns_b], weight,
            &projections_[pairing_.sum_cell(ya, 0, yb, 0)],
            &projections_[pairing_.minus_cell(ya, 0, yb, pairing_.columns_b - 1)]);
      }
    }
  }

  void finish() { fourier_.add_projections(products_, pairing_, false, projections_); }

 private:
  const Pairing& pairing_;
  Projections& projections_;
  Fourier fourier_;
  Fourier::Spectrum products_;
  Fourier::Spectrum of_a_;
  Fourier::Spectrum of_b_;
};

/// Short blocks are summed into frames of their own, and those are counted. Returns the frames that
/// it has done: none if a block is too long to be read at once.
Index take_off_short_blocks(Job& job, const Correlation& correlation, const Pairing& pairing,
                            Projections& projections) {
  constexpr double most_bits = 1 << 28;
  const auto block = static_cast<double>(correlation.block);
  Acquisition blocks = correlation.acquisition;
  blocks.frames /= correlation.block;
  for (Sensor* sensor : {&blocks.a, &blocks.b}) {
    if (blocks.frames == 0 || sensor->most() * block >= 0x1p32 ||
        static_cast<double>(frame_bits(*sensor)) * block > most_bits) {
      return 0;
    }
    sensor->bin_t *= correlation.block;
    sensor->first_frame = 0;
  }
  const Projections products = count_frames(job, paired_frames(job, blocks), pairing).projections;
  for (std::size_t i = 0; i < products.size(); ++i) projections[i] -= products[i] / block;
  return blocks.frames * correlation.block;
}

/// Linearising is not linear, so it needs each value of Γ.
Projections project_linearised(Job& job, Correlation correlation, const Pairing& pairing) {
  correlation.use(Aperture());
  return sum_gamma(job, correlation, 2 * pairing.cells(),
                   [pairing](const GammaRun& run, double* cells) {
                     for (Index k = 0, xb = run.first_xb; k < run.count; ++k, ++xb) {
                       if (pairing.is_near(run.ya, run.xa, run.yb, xb)) continue;
                       cells[pairing.sum_cell(run.ya, run.xa, run.yb, xb)] += run.values[k];
                       cells[pairing.minus_cell(run.ya, run.xa, run.yb, xb)] += run.values[k];
                     }
                   });
}

}  // namespace

Projections project_gamma(Job& job, const Correlation& correlation, const Pairing& pairing) {
  if (correlation.linearises) return project_linearised(job, correlation, pairing);
  const Acquisition& acquisition = correlation.acquisition;
  const PairedFrames frames = paired_frames(job, acquisition);
  Coincidences counted = count_frames(job, frames, pairing);
  Projections projections = std::move(counted.projections);

  const Index block = correlation.block > 0 ? correlation.block : frames.count;
  Index first =
      correlation.block > 0 ? take_off_short_blocks(job, correlation, pairing, projections) : 0;
  Accidentals accidentals(pairing, projections);
  for (; first < frames.count; first += block) {
    const Index count = std::min(block, frames.count - first);
    if (count < frames.count || counted.sums.empty())
      counted.sums = pixel_sums(job, frames, first, count);
    accidentals.take_off(counted.sums, 1 / static_cast<double>(count));
  }
  if (job.parameter("differential").boolean()) {
    const Summary summary =
        summarise(job, acquisition, {frames.cameras.front(), frames.cameras.back()}, true);
    const double variance =
        std::accumulate(summary.b.flicker.begin(), summary.b.flicker.end(), 0.0);
    if (variance > 0) {
      accidentals.take_off({summary.a.flicker, summary.b.flicker},
                           correlation.freedom() / variance);
    }
  }
  accidentals.finish();

  // Where all pairs are left out, only rounding remains.
  const std::vector<bool> measured = pairing.measured_cells();
  const double scale = 1 / correlation.freedom();
  for (std::size_t i = 0; i < projections.size(); ++i) projections[i] *= measured[i] ? scale : 0;
  return projections;
}

}  // namespace plenor::cpi
