#include "correlate/tensor_cores.hpp"

#include <map>
#include <mutex>
#include <numeric>
#include <random>

#include "kernel_sizes.hpp"
#include "kernels.hpp"
#include "narrow.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

// These mirror tensor.cl.
constexpr Index warp = 32;
constexpr Index warp_pixels = 64;

/// Random frames of one warp's pixels, with their counts worked out here.
class TensorTrial {
 public:
  explicit TensorTrial(bool of_bytes) : planes_(of_bytes ? 8 : 1) {
    std::minstd_rand random(planes_);
    for (std::vector<std::uint32_t>* side : {&a_, &b_}) {
      side->resize(planes_ * warp_pixels * words);
      for (std::uint32_t& word : *side)
        word = static_cast<std::uint32_t>(random() ^ random() << 1U);
    }
  }

  bool passes(Tile& tile, bool real) const {
    const Buffer a = tile.upload(a_);
    const Buffer b = tile.upload(b_);
    const Buffer counts = tile.allocate<std::uint32_t>(warp_pixels * warp_pixels);
    TallyArgument tally{};
    tally.pixels_a = tally.pixels_b = warp_pixels;
    TensorProduct(tile, real, false, {a, words, warp_pixels, {0, planes_}},
                  {b, words, warp_pixels, {0, planes_}})
        .count(0, warp_pixels, tally, Buffer(), counts, Buffer());
    return tile.download<std::uint32_t>(counts, warp_pixels * warp_pixels) == expected();
  }

 private:
  static constexpr Index words = 16;
  static constexpr Index frames = 32 * words;

  /// As [pixel][frame].
  std::vector<std::uint32_t> values(const std::vector<std::uint32_t>& histories) const {
    std::vector<std::uint32_t> all(warp_pixels * frames);
    for (Index row = 0; row < planes_ * warp_pixels; ++row) {
      for (Index frame = 0; frame < frames; ++frame) {
        const std::uint32_t word = histories[(row / 16 * words + frame / 32) * 16 + row % 16];
        all[row % warp_pixels * frames + frame] |= (word >> frame % 32 & 1U) << row / warp_pixels;
      }
    }
    return all;
  }

  std::vector<std::uint32_t> expected() const {
    const std::vector<std::uint32_t> a = values(a_);
    const std::vector<std::uint32_t> b = values(b_);
    std::vector<std::uint32_t> counts;
    for (auto of_a = a.begin(); of_a != a.end(); of_a += frames) {
      for (auto of_b = b.begin(); of_b != b.end(); of_b += frames) {
        counts.push_back(std::inner_product(of_a, of_a + frames, of_b, 0U));
      }
    }
    return counts;
  }

  int planes_;
  std::vector<std::uint32_t> a_, b_;
};

}  // namespace

TensorProduct::TensorProduct(Tile& tile, bool real, bool has_windows, const Operand& a,
                             const Operand& b)
    : of_bytes_(a.digit.bits > 1 || b.digit.bits > 1),
      warps_a_(real ? 2 : 1),
      warps_b_(real ? sizes::tensor_warps(tile) : 1),
      band_(sizes::tensor_band(tile)),
      steps_(of_bytes_ ? a.words : a.words / 8),
      program_(tile.build(kernels::tensor,
                          Defines()("GPU", true)("WINDOWS", has_windows)("PTX", real)(
                              "BYTES", of_bytes_)("WARPS_A", warps_a_)("WARPS_B", warps_b_))),
      a_(fragments(tile, a, true)),
      b_(fragments(tile, b, false)) {}

Buffer TensorProduct::fragments(Tile& tile, const Operand& operand, bool of_a) const {
  Buffer made = tile.allocate<std::byte>(fragment_bytes(operand.padded, operand.words, of_bytes_));
  program_.launch("make_fragments", {steps_ * warp, operand.padded / 16}, 128, operand.histories,
                  narrow(operand.words), narrow(operand.padded), operand.digit,
                  narrow(of_a ? 1 : 0), narrow(steps_), made);
  return made;
}

void TensorProduct::count(Index first, Index end, const TallyArgument& tally, const Buffer& sums,
                          BufferRef counts, const Buffer& highs) const {
  const Index group = warp * warps_a_ * warps_b_;
  const Index rows = divide_up(end - first, warps_a_ * warp_pixels);
  const Index band = std::min(band_, rows);
  const Items items(group * band, divide_up(tally.pixels_b, warps_b_ * warp_pixels),
                    divide_up(rows, band));
  program_.launch("correlate_tensor", items, group, a_, b_, narrow(steps_), narrow(first),
                  narrow(end), tally, sums, counts, highs);
}

bool passes_tensor_trial(Tile& tile, bool real, bool of_bytes) {
  static std::mutex mutex;
  static std::map<std::string, bool> verdicts;
  const Device& device = tile.device();
  const std::string key = concat(device.platform, device.name, real ? 1 : 0, of_bytes ? 1 : 0);
  {
    const std::lock_guard lock(mutex);
    if (const auto known = verdicts.find(key); known != verdicts.end()) return known->second;
  }
  bool passed = false;
  try {
    passed = TensorTrial(of_bytes).passes(tile, real);
  } catch (const Error& error) {
    // An older card lacks the instruction, so the build fails.
    if (error.status() == Status::cancelled || error.status() == Status::out_of_memory) throw;
  }
  const std::lock_guard lock(mutex);
  return verdicts[key] = passed;
}

}  // namespace plenor::cpi
