// The products that make up a chunk's counts on a device, chosen by their cost for its data.
#pragma once

#include <vector>

#include "correlate/correlation.hpp"
#include "correlate/histories.hpp"

namespace plenor::cpi {

/// The words of a history that become digits at once.
inline constexpr Index digit_words = 128;
/// The rows of B in a strip, with windows.
inline constexpr Index patch_rows = strip_pixels / run_pixels;
/// Above this share of lit pixels, `auto` never lists events.
inline constexpr double most_events = 0.55;

/// A list of events has at most so many entries beyond its frames: see events.cl.
inline constexpr Index event_batch = 16;
inline constexpr Index event_slack = 8;
inline Index most_listed(Index pixels, Index frames) {
  return pixels * (frames + event_batch + event_slack);
}
inline bool lists_fit(Index pixels, Index frames) {
  return most_listed(pixels, frames) < Index{1} << 32;
}

/// Some planes of a sensor.
struct Digit {
  int first = 0;
  int bits = 1;
};

struct Product {
  Method method;
  Digit a;
  Digit b;
  /// For one pixel of A, in units of one pair and one frame of the dense method.
  double cost;
  Index first_word = 0;  ///< of integers
};

/// Those that share a digit of A follow each other, from B's lowest on.
std::vector<Product> schedule(Method method, const plugin::Device& device, const Box& box,
                              const Histories& a, const Histories& b, Index frames);
double total_cost(const std::vector<Product>& products);

}  // namespace plenor::cpi
