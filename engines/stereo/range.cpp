#include "range.hpp"

namespace plenor::stereo {
namespace {

constexpr Index usual_count = 64;
/// Far points fall a little below 0 in any real pair.
constexpr float clearly_negative = -1.5F;

/// `seen` is sorted. A lone landmark may be wrong, so an end of the scene needs two close together.
Range widened(Range range, const std::vector<float>& seen, bool may_go_lower) {
  const auto are_close = [](float a, float b) { return std::abs(a - b) <= 4 + 0.1F * std::abs(a); };
  const auto lowest = std::adjacent_find(seen.begin(), seen.end(), are_close);
  if (lowest == seen.end()) return range;
  const float highest = *std::adjacent_find(seen.rbegin(), seen.rend(), are_close);
  // The nearest and the furthest things may well have no landmark.
  const float room = 4 + (highest - *lowest) / 3;
  const auto beyond = [&](float distance) { return round_up(std::lround(distance + room), 16); };
  const float needed = highest - static_cast<float>(range.first);
  if (needed > static_cast<float>(range.count - 2)) range.count = beyond(needed);
  if (!may_go_lower || *lowest >= clearly_negative) return range;
  return {-beyond(-*lowest), range.count + beyond(-*lowest)};
}

}  // namespace

Range range_for(Job& job, Index recommended, const std::optional<Views>& views,
                const std::vector<Landmark>& landmarks) {
  const Attributes& given = job.parameters();
  const bool has_first = given.has("min_disparity");
  const Index count = given.has("disparities") ? given["disparities"].integer() : recommended;
  // A reversed rig's disparities run the other way, so this works with their negatives.
  const bool is_reversed = views && views->is_reversed() && !has_first;
  std::vector<float> seen(landmarks.size());
  std::transform(landmarks.begin(), landmarks.end(), seen.begin(), [&](const Landmark& mark) {
    return is_reversed ? -mark.disparity : mark.disparity;
  });
  std::sort(seen.begin(), seen.end());
  if (!seen.empty() && !has_first && seen[seen.size() * 19 / 20] < clearly_negative) {
    refuse("the views seem to be swapped: most disparities are about ",
           std::lround(seen[seen.size() / 2]),
           ". Give the left view first or, if the cameras converge, a negative --min-disparity");
  }
  Range range{has_first ? given["min_disparity"].integer() : 0, count > 0 ? count : usual_count};
  if (count == 0) range = widened(range, seen, !has_first && !views);
  if (is_reversed) range.first = 1 - range.first - range.count;
  if (count == 0 && range.count != usual_count) {
    job.note(concat("the scene needs more than ", usual_count, " disparities, so those from ",
                    range.first, " to ", range.first + range.count - 1, " are tried"));
  }
  return range;
}

}  // namespace plenor::stereo
