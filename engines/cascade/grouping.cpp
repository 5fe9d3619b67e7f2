#include "grouping.hpp"

#include <numeric>
#include <tuple>

#include "pyramid.hpp"

namespace plenor::cascade {
namespace {

/// The share of a box's size by which the edges of a similar box may differ.
constexpr double tolerance = 0.2;

class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }
  std::size_t root(std::size_t item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }
  void unite(std::size_t a, std::size_t b) { parents_[root(b)] = root(a); }

 private:
  std::vector<std::size_t> parents_;
};

bool by_size_and_place(const Box& a, const Box& b) {
  return std::tie(a.width, a.height, a.y, a.x) < std::tie(b.width, b.height, b.y, b.x);
}

/// Joins boxes whose four edges all lie close. Among sorted boxes of one size those near a given
/// box form a few runs, so bisection finds them without trying every pair.
DisjointSets cluster(const std::vector<Box>& boxes) {
  DisjointSets sets(boxes.size());
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const Box& box = boxes[i];
    auto other = boxes.begin() + static_cast<std::ptrdiff_t>(i) + 1;
    const auto skip_to = [&](const Box& key) {
      other = std::lower_bound(other, boxes.end(), key, by_size_and_place);
    };
    while (other != boxes.end()) {
      const auto [x, y, width, height] = *other;
      const int reach =
          static_cast<int>(tolerance * (box.width + std::min(box.height, height)) / 2);
      if (width - box.width > tolerance * (box.width + box.height)) break;
      const int left = box.x - reach + std::max(0, box.width - width);
      const int right = box.x + reach + std::min(0, box.width - width);
      const int top = box.y - reach + std::max(0, box.height - height);
      const int bottom = box.y + reach + std::min(0, box.height - height);
      if (y > bottom) {
        skip_to({0, 0, width, height + 1});
      } else if (y < top || x < left) {
        skip_to({left, std::max(y, top), width, height});
      } else if (x > right) {
        skip_to({left, y + 1, width, height});
      } else {
        sets.unite(i, other++ - boxes.begin());
      }
    }
  }
  return sets;
}

std::vector<Detection> strong_clusters(std::vector<Box> boxes, Index frame, int min_neighbors) {
  std::sort(boxes.begin(), boxes.end(), by_size_and_place);
  DisjointSets sets = cluster(boxes);
  struct Total {
    Index x, y, width, height;
    int count;
  };
  std::vector<Total> totals(boxes.size());
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const Box& box = boxes[i];
    Total& sum = totals[sets.root(i)];
    sum = {sum.x + box.x, sum.y + box.y, sum.width + box.width, sum.height + box.height,
           sum.count + 1};
  }
  std::vector<Detection> clusters;
  for (const Total& sum : totals) {
    if (sum.count <= min_neighbors) continue;
    const float share = 1 / static_cast<float>(sum.count);
    const auto mean = [&](Index total) { return nearest(static_cast<float>(total) * share); };
    clusters.push_back(
        {frame, {mean(sum.x), mean(sum.y), mean(sum.width), mean(sum.height)}, sum.count});
  }
  return clusters;
}

bool hides(const Detection& outer, const Detection& inner) {
  if (&outer == &inner || (inner.score >= 3 && outer.score <= inner.score)) return false;
  const Box& a = outer.box;
  const Box& b = inner.box;
  const Size margin{nearest(a.width * tolerance), nearest(a.height * tolerance)};
  return b.x >= a.x - margin.width && b.x + b.width <= a.x + a.width + margin.width &&
         b.y >= a.y - margin.height && b.y + b.height <= a.y + a.height + margin.height;
}

/// `windows` is sorted by frame.
std::vector<Detection> merged(const std::vector<Detection>& windows, int min_neighbors) {
  std::vector<Detection> kept;
  for (auto window = windows.begin(); window != windows.end();) {
    const Index frame = window->frame;
    std::vector<Box> boxes;
    for (; window != windows.end() && window->frame == frame; ++window)
      boxes.push_back(window->box);
    const std::vector<Detection> clusters = strong_clusters(std::move(boxes), frame, min_neighbors);
    for (const Detection& inner : clusters) {
      const auto hides_it = [&](const Detection& outer) { return hides(outer, inner); };
      if (std::none_of(clusters.begin(), clusters.end(), hides_it)) kept.push_back(inner);
    }
  }
  return kept;
}

void sort_by_rank(std::vector<Detection>& detections) {
  const auto rank = [](const Detection& found) {
    const Box& box = found.box;
    return std::tuple(found.frame, -found.score, box.y, box.x, box.width, box.height);
  };
  std::sort(detections.begin(), detections.end(),
            [&](const Detection& a, const Detection& b) { return rank(a) < rank(b); });
}

}  // namespace

std::vector<Detection> group_windows(std::vector<Detection> windows, int min_neighbors,
                                     Size image) {
  sort_by_rank(windows);
  if (min_neighbors > 0) {
    windows = merged(windows, min_neighbors);
    sort_by_rank(windows);
  }
  for (Detection& found : windows) {
    found.box.width = std::min(found.box.width, image.width - found.box.x);
    found.box.height = std::min(found.box.height, image.height - found.box.y);
  }
  return windows;
}

}  // namespace plenor::cascade
