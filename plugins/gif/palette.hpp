// Chooses at most 256 colours for a frame. giflib has dropped its quantiser, which kept only five
// bits of a channel.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace plenor::gif {

/// Red in the lowest byte, then green and blue.
using Packed = std::uint32_t;

inline int channel(Packed colour, int c) { return static_cast<int>(colour >> (8 * c) & 255U); }

/// Splits the colours, again and again, where that lowers the square error most. A frame of few
/// enough colours keeps them exactly.
class Palette {
 public:
  Palette(const std::vector<Packed>& pixels, std::size_t most) {
    for (const Packed pixel : pixels) ++lookup_[pixel];
    std::vector<Use> uses(lookup_.begin(), lookup_.end());
    std::vector<Cluster> clusters;
    if (!uses.empty()) clusters.emplace_back(uses.begin(), uses.end());
    const auto tighter = [](const Cluster& a, const Cluster& b) { return a.spread < b.spread; };
    while (clusters.size() < std::min(most, uses.size())) {
      Cluster& widest = *std::max_element(clusters.begin(), clusters.end(), tighter);
      const auto middle = std::partition(widest.begin, widest.end, [&](const Use& use) {
        return channel(use.first, widest.axis) <= widest.mean[widest.axis];
      });
      const Cluster upper(middle, widest.end);
      widest = Cluster(widest.begin, middle);
      clusters.push_back(upper);
    }
    for (const Cluster& cluster : clusters) {
      for (auto use = cluster.begin; use != cluster.end; ++use)
        lookup_[use->first] = colours_.size();
      std::array<std::uint8_t, 3>& colour = colours_.emplace_back();
      for (int c = 0; c < 3; ++c)
        colour[c] = static_cast<std::uint8_t>(std::lround(cluster.mean[c]));
    }
  }

  const std::vector<std::array<std::uint8_t, 3>>& colours() const { return colours_; }
  /// How many different colours it was given.
  std::size_t given() const { return lookup_.size(); }
  std::uint8_t index_of(Packed pixel) const { return static_cast<std::uint8_t>(lookup_.at(pixel)); }

 private:
  /// A colour and its number of pixels.
  using Use = std::pair<Packed, std::uint64_t>;
  using Place = std::vector<Use>::iterator;

  struct Cluster {
    Place begin, end;
    std::array<double, 3> mean{};
    int axis = 0;       ///< the channel that varies most
    double spread = 0;  ///< the square error in that channel

    Cluster(Place first, Place last) : begin(first), end(last) {
      for (int c = 0; c < 3; ++c) {
        std::uint64_t pixels = 0;
        std::uint64_t sum = 0;
        for (auto use = begin; use != end; ++use) {
          pixels += use->second;
          sum += use->second * channel(use->first, c);
        }
        mean[c] = static_cast<double>(sum) / static_cast<double>(pixels);
        double error = 0;
        for (auto use = begin; use != end; ++use) {
          const double offset = channel(use->first, c) - mean[c];
          error += static_cast<double>(use->second) * offset * offset;
        }
        if (error > spread) axis = c;
        spread = std::max(spread, error);
      }
    }
  };

  /// For each colour, first its number of pixels, and in the end its index.
  std::unordered_map<Packed, std::uint64_t> lookup_;
  std::vector<std::array<std::uint8_t, 3>> colours_;
};

}  // namespace plenor::gif
