// Correlation on a device. Each chunk of frames becomes planes of bits, and the tile's counts grow
// by products: of one plane of each sensor, or of digits made of several, whichever costs less.
#include <cmath>

#include "correlate/drift.hpp"
#include "correlate/schedule.hpp"
#include "correlate/scratch.hpp"
#include "correlate/tensor_cores.hpp"
#include "kernels.hpp"
#include "narrow.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;
using Count = std::uint32_t;

/// The longest chunk that 16-bit frame numbers and counters can take.
constexpr Index longest_chunk = 65536 - frame_grain;
/// The cost of one launch at most, for each compute unit.
constexpr double launch_cost = 1e11;

/// Of one plane of B.
Index strip_count(const Box& box) {
  return box.windows == nullptr ? divide_up(box.b.pixels(), strip_pixels)
                                : divide_up(box.b.rows, patch_rows) * (box.pitch() / run_pixels);
}

Index strip_words(const Box& box, Index frames) {
  return strip_count(box) * (strip_pixels / 32) * (history_words(frames) * 32 + 1);
}

/// The pixels of A that one item takes through their events.
Index event_pixels(bool gpu) { return gpu ? 1 : 256; }

/// Drivers often compile for an older processor than the one that they run on.
bool has_vnni(const Device& device) {
#if defined(__x86_64__) && defined(__GNUC__)
  return device.kind == PLENOR_CPU && device.shares_memory != 0 &&
         __builtin_cpu_supports("avx512vnni") != 0;
#else
  static_cast<void>(device);
  return false;
#endif
}

/// The GPU's products share local memory in groups of 16 to 64. Without those, the CPU's run
/// anywhere.
CountingProgram build(Tile& tile, const Box& box) {
  const auto variant = [&](bool gpu) {
    const Defines defines = Defines()("GPU", gpu)("WINDOWS", box.windows != nullptr)(
        "EVENT_PIXELS", event_pixels(gpu))("VNNI", !gpu && has_vnni(tile.device()));
    return CountingProgram{tile.build(kernels::correlate, defines), gpu};
  };
  if (!wants_gpu_kernels(tile.device())) return variant(false);
  CountingProgram wanted = variant(true);
  const Index limit = std::min(wanted.program.group_limit("correlate_dense"),
                               wanted.program.group_limit("correlate_integers"));
  wanted.group_rows = limit >= 64 ? 4 : limit >= 32 ? 2 : 1;
  return limit >= 16 ? wanted : variant(false);
}

bool is_one_bit(const Acquisition& acquisition) {
  return acquisition.a.most() * acquisition.b.most() == 1;
}

bool has_tensor_cores(const Correlation& correlation, Tile& tile, bool real) {
  const Method method = correlation.method;
  const bool wanted = method == Method::tensor || (real && method == Method::automatic);
  return wanted && (!real || TensorProduct::may_be_on(tile.device())) &&
         passes_tensor_trial(tile, real, false) &&
         (is_one_bit(correlation.acquisition) || passes_tensor_trial(tile, real, true));
}

class Correlator {
 public:
  Correlator(const Correlation& correlation, Tile& tile, BufferRef gamma, double share)
      : correlation_(correlation),
        box_(correlation.box(tile.region())),
        tile_(tile),
        gamma_(gamma),
        share_(share),
        kernels_(build(tile, box_)),
        a_(tile, kernels_, correlation.acquisition.a, box_.a, box_.a.columns, runs_ahead()),
        b_(tile, kernels_, correlation.acquisition.b, box_.b, box_.pitch(), runs_ahead()),
        windows_(box_.upload_windows(tile)) {
    if (correlation.block > 0) drift_.emplace(correlation, tile, windows_);
    tally_.pixels_a = narrow(a_.pixels());
    tally_.pixels_b = narrow(b_.pixels());
    tally_.padded_a = narrow(a_.padded());
    tally_.frames = static_cast<Count>(tile.region().size.back());
    tally_.scale = correlation.scale(tally_.frames);
  }

  Sums run() {
    for (Index done = 0; tile_.next_chunk();) {
      frames_ = tile_.chunk().size.back();
      if (frames_ > longest_chunk) {
        refuse("--tile: a chunk holds at most ", longest_chunk, " frames");
      }
      Histories::pack(a_, b_);
      widen();
      add_chunk((done += frames_) == tally_.frames);
      if (drift_) drift_->add_chunk(kernels_, a_, b_);
    }
    if (has_windows()) {
      finish_windows();
    } else if (is_wide()) {
      upload_sums<std::uint64_t>();
      program_.launch("finish_wide", {gpu_ ? b_.pixels() : 1, a_.pixels()}, gpu_ ? 64 : 1, tally_,
                      sums_, gamma_, highs_);
    }
    Sums sums;
    a_.for_each_pixel([&](Index pixel) { sums.a.push_back(a_.totals()[pixel]); });
    b_.for_each_pixel([&](Index pixel) { sums.b.push_back(b_.totals()[pixel]); });
    return sums;
  }

 private:
  /// A device too small for the stand-in's warps counts in another way.
  Method usable_method() const {
    if (real_tensors_ || has_tensor_cores(correlation_, tile_, false)) return Method::tensor;
    return correlation_.method == Method::tensor ? Method::automatic : correlation_.method;
  }
  /// Without tensor cores, it pays to learn how many planes of deep frames are lit.
  bool runs_ahead() const {
    const Acquisition& frames = correlation_.acquisition;
    return gpu_ && (method_ == Method::tensor ||
                    (frames.a.stored_depth() == 1 && frames.b.stored_depth() == 1));
  }
  std::int32_t words() const { return narrow(history_words(frames_)); }
  bool is_wide() const { return highs_.get() != nullptr; }
  bool has_windows() const { return box_.windows != nullptr; }

  void finish_windows() {
    is_wide() ? upload_sums<std::uint64_t>() : upload_sums<Count>();
    Finishing finishing{tally_, sums_, highs_};
    const Factors given =
        drift_ ? drift_->remainder(a_, b_).upload(tile_, box_, 1)
               : correlation_.flicker.upload(tile_, box_, correlation_.share_of(tally_.frames));
    finishing.given = &given;
    if (drift_) {
      finishing.drift = &drift_->waiting();
      finishing.carried = drift_->carried();
    }
    Buffer darks;
    if (correlation_.linearises) {
      const Acquisition& acquisition = correlation_.acquisition;
      std::vector<float> shares;
      for (const auto& [side, sensor] : {std::pair(&a_, &acquisition.a), {&b_, &acquisition.b}}) {
        for (const std::uint64_t sum : side->totals()) {
          shares.push_back(
              static_cast<float>(1 - static_cast<double>(sum) / tally_.frames / sensor->most()));
        }
      }
      darks = tile_.upload(shares);
      finishing.darks = darks;
      finishing.per_sample = static_cast<float>(1 / (acquisition.a.most() * acquisition.b.most()));
    }
    finishing.run(tile_, box_, windows_, gamma_);
  }

  /// Counts get their upper halves once the data could need them.
  void widen() {
    const double product = (std::ldexp(1, a_.planes()) - 1) * (std::ldexp(1, b_.planes()) - 1);
    most_count_ += product * static_cast<double>(frames_);
    most_planes_a_ = std::max(most_planes_a_, a_.planes());
    most_planes_b_ = std::max(most_planes_b_, b_.planes());
    if (most_count_ < 0x1p32 || is_wide()) return;
    highs_ = tile_.allocate<Count>(box_.cells());
    tile_.clear(highs_);
  }

  template <class Sum>
  void upload_sums() {
    std::vector<Sum> sums(a_.totals().begin(), a_.totals().end());
    sums.insert(sums.end(), b_.totals().begin(), b_.totals().end());
    sums_ = tile_.upload(sums);
    // A covariance is at most a quarter of the product of the two ranges.
    const double ranges = (std::ldexp(1, most_planes_a_) - 1) * (std::ldexp(1, most_planes_b_) - 1);
    tally_.small = ranges * tally_.frames * tally_.frames / 4 < 0x1p31 ? 1 : 0;
  }

  void add_chunk(bool is_last) {
    const std::vector<Product> products = schedule(method_, tile_.device(), box_, a_, b_, frames_);
    const bool finishes = is_last && !is_wide() && !has_windows();
    if (finishes) upload_sums<Count>();
    chunk_cost_ = total_cost(products) * a_.pixels();
    spent_ = reported_ = 0;
    has_strips_ = false;
    for (const Product& product : products) {
      tally_.shift = product.a.first + product.b.first;
      tally_.finishes = finishes && &product == &products.back() ? 1 : 0;
      if (product.method == Method::dense) count_densely(product);
      if (product.method == Method::events) count_events(product);
      if (product.method == Method::integers) multiply_digits(product);
      if (product.method == Method::tensor) count_on_tensor_cores(product);
      tally_.adds = 1;
    }
  }

  /// Calls `launch(first, end)` for runs of A's pixels that are short enough for one launch.
  template <class Launch>
  void in_runs(const Product& product, Launch launch) {
    const double most = launch_cost * std::max(1U, tile_.device().compute_units);
    const Index step =
        round_up(even_pieces(a_.pixels(), static_cast<Index>(most / product.cost)), 128);
    for (Index first = 0; first < a_.pixels(); first += step) {
      const Index end = std::min(first + step, a_.pixels());
      launch(first, end);
      spent_ += product.cost * static_cast<double>(end - first);
      if (spent_ - reported_ > most / 2) {
        report_chunk(tile_, (reported_ = spent_) / chunk_cost_, share_);
      }
    }
  }

  /// Launches a kernel that counts. `items(pixels)` covers that many of A.
  template <class ItemsFor, class... Own>
  void count(const char* kernel, const Product& product, ItemsFor items, Items group,
             const Own&... own) {
    in_runs(product, [&](Index first, Index end) {
      program_.launch(kernel, items(end - first), group, own..., narrow(first), narrow(end), tally_,
                      has_windows() ? windows_ : sums_, gamma_, highs_);
    });
  }

  void count_on_tensor_cores(const Product& product) {
    const TensorProduct cores(tile_, real_tensors_, has_windows(),
                              {a_.bits(), words(), a_.padded(), product.a},
                              {b_.bits(), words(), b_.padded(), product.b});
    in_runs(product, [&](Index first, Index end) {
      cores.count(first, end, tally_, has_windows() ? windows_ : sums_, gamma_, highs_);
    });
  }

  /// In words, for a kernel.
  std::int64_t plane_at(const Histories& side, int plane) const {
    return plane * side.padded() * words();
  }

  /// The same for a matrix product, of which a CPU's item takes that many pixels of A and of B.
  template <class... Own>
  void count_blocks(const char* kernel, const Product& product, Index of_a, Index of_b,
                    const Own&... own) {
    const auto items = [&](Index pixels) {
      return gpu_ ? Items(divide_up(b_.pixels(), 64) * 16, divide_up(pixels, 8))
                  : Items(divide_up(b_.pixels(), of_b), divide_up(pixels, of_a));
    };
    count(kernel, product, items, {gpu_ ? 16 : 1, kernels_.group_rows}, own...);
  }

  void count_densely(const Product& product) {
    count_blocks("correlate_dense", product, 32, 64, a_.bits(), plane_at(a_, product.a.first),
                 b_.bits(), plane_at(b_, product.b.first), words());
  }

  void list_events(int plane) {
    if (!lists_fit(a_.pixels(), frames_)) {
      refuse("--tile: a chunk holds at most 2^32 pixels of A times frames");
    }
    reserve<std::uint32_t>(tile_, lists_, 3 * a_.pixels() + 1);
    if (gpu_) {
      reserve<std::uint16_t>(tile_, events_, most_listed(a_.pixels(), frames_));
      const Index group = std::min<Index>(256, program_.group_limit("start_lists"));
      program_.launch("start_lists", group, group, a_.fired_on_device(),
                      narrow(plane * a_.padded()), narrow(a_.pixels()), lists_);
    } else {
      std::vector<std::uint32_t> starts{0};
      for (Index pixel = 0; pixel < a_.pixels(); ++pixel) {
        starts.push_back(starts.back() + round_up(a_.fired(plane)[pixel], event_batch) +
                         event_slack);
      }
      reserve<std::uint16_t>(tile_, events_, starts.back());
      tile_.upload(lists_, starts.data(), a_.pixels() + 1);
    }
    program_.launch("list_events", {a_.pixels(), gpu_ ? words() / 16 : 1}, gpu_ ? 64 : 16,
                    a_.bits(), plane_at(a_, plane), words(), narrow(a_.pixels()), lists_, events_);
  }

  void count_events(const Product& product) {
    const Index strips = strip_count(box_);
    const Index lanes = gpu_ ? 16 : 1;
    const Items group(lanes, gpu_ ? 4 : 1);
    if (product.b.first == 0) list_events(product.a.first);
    if (!std::exchange(has_strips_, true)) {
      reserve<std::uint32_t>(tile_, strips_, b_.planes() * strip_words(box_, frames_));
      program_.launch("make_strips", {lanes, words(), b_.planes() * strips}, group, b_.bits(),
                      words(), narrow(b_.padded()),
                      narrow(has_windows() ? box_.pitch() : run_pixels), narrow(strips), strips_);
    }
    // With windows, an item looks through more pixels, since only some of them need its strip.
    const Index span = event_pixels(gpu_) * (gpu_ ? 1 : box_.pitch() / box_.width());
    const auto items = [&](Index pixels) { return Items(lanes, divide_up(pixels, span), strips); };
    count("correlate_events", product, items, group, lists_, events_, strips_,
          narrow(product.b.first * strips), words(), narrow(span));
  }

  void multiply_digits(const Product& product) {
    const Index slice = std::min(digit_words, divide_up(frames_, 32) - product.first_word);
    const auto make = [&](const Histories& side, const Digit& digit, Buffer& digits) {
      reserve<Count>(tile_, digits, side.padded() * slice * 16);
      program_.launch("make_digits",
                      {gpu_ ? round_up(side.pixels(), 64) : side.padded() / 16, slice},
                      gpu_ ? 64 : 1, side.bits(), words(), narrow(side.padded()), digit,
                      &side == &a_ ? 1 : 0, narrow(product.first_word), digits);
    };
    if (product.b.first == 0) make(a_, product.a, digits_a_);
    make(b_, product.b, digits_b_);
    count_blocks("correlate_integers", product, 128, 128, digits_a_, digits_b_, narrow(slice * 16));
  }

  const Correlation& correlation_;
  Box box_;
  Tile& tile_;
  BufferRef gamma_;
  double share_;
  CountingProgram kernels_;
  const Program& program_ = kernels_.program;
  bool gpu_ = kernels_.gpu;
  bool real_tensors_ = has_tensor_cores(correlation_, tile_, true);
  Method method_ = usable_method();
  Histories a_;
  Histories b_;
  Buffer windows_;
  std::optional<DeviceDrift> drift_;
  TallyArgument tally_{};
  double most_count_ = 0;
  int most_planes_a_ = 1;
  int most_planes_b_ = 1;
  Buffer highs_;
  Buffer sums_;
  Buffer lists_, events_, strips_, digits_a_, digits_b_;

  // Of the current chunk.
  Index frames_ = 0;
  double chunk_cost_ = 0;
  double spent_ = 0;
  double reported_ = 0;
  bool has_strips_ = false;
};

}  // namespace

void declare_device_scratch(const Correlation& correlation, const Box& box, Index frames,
                            const Device& device, Footprint& footprint) {
  const Acquisition& acquisition = correlation.acquisition;
  Histories::declare(acquisition.a, box.a, box.a.columns, frames, footprint);
  Histories::declare(acquisition.b, box.b, box.pitch(), frames, footprint);
  box.declare_windows(footprint);
  if (correlation.block > 0) DeviceDrift::declare(correlation, box, footprint);
  const int planes_a = Histories::most_planes(acquisition.a);
  const int planes_b = Histories::most_planes(acquisition.b);
  const Index padded_a = round_up(box.a.pixels(), strip_pixels);
  const Index padded_b = round_up(box.b.rows * box.pitch(), strip_pixels);
  footprint.allocates<std::uint64_t>(4 * padded_a + 2 * padded_b);  // sums, darks and lists
  const double product = (std::ldexp(1, planes_a) - 1) * (std::ldexp(1, planes_b) - 1);
  if (product * static_cast<double>(acquisition.frames) >= 0x1p32) {
    footprint.allocates<Count>(box.cells());
  }

  // Only a trial tells whether the tensor cores count, so there is room for the other methods too.
  const Method method = correlation.method;
  const bool chooses = method == Method::automatic || method == Method::tensor;
  if (method == Method::tensor || (chooses && TensorProduct::may_be_on(device))) {
    for (const Index padded : {padded_a, padded_b}) {
      footprint.allocates<std::byte>(
          TensorProduct::fragment_bytes(padded, history_words(frames), product > 1));
    }
  }
  if (method == Method::integers || (chooses && product > 1)) {
    const Index slice = std::min(digit_words, divide_up(frames, 32));
    for (const Index padded : {padded_a, padded_b}) footprint.allocates<Count>(padded * slice * 16);
  }
  if (method == Method::dense || method == Method::integers) return;
  const double lit = method == Method::events || wants_gpu_kernels(device) ? 1 : most_events;
  footprint.allocates<std::uint16_t>(most_listed(box.a.pixels(), static_cast<Index>(lit * frames)));
  footprint.allocates<std::uint32_t>(planes_b * strip_words(box, frames));
}

Sums correlate_on_device(const Correlation& correlation, Tile& tile, BufferRef gamma,
                         double share) {
  return Correlator(correlation, tile, gamma, share).run();
}

}  // namespace plenor::cpi
