// Viola and Jones's detector, one window at a time.
#include <cstring>

#include "plenor/math/colour.hpp"
#include "search.hpp"
#include "tables.hpp"

namespace plenor::cascade {
namespace {

/// Sums wrap around, which leaves the sum over any box of a window right in an image of any size.
using Sum = std::uint32_t;

Sum box_sum(const Sum* window, const std::array<std::int32_t, 4>& corners) {
  return window[corners[0]] - window[corners[1]] - window[corners[2]] + window[corners[3]];
}

/// Newton's method from a guess at the exponent: the kernels do the same, to the last bit.
float inverse_root(float value) {
  std::int32_t bits = 0;
  std::memcpy(&bits, &value, sizeof(bits));
  bits = 0x5F375A86 - (bits >> 1);
  float root = 0;
  std::memcpy(&root, &bits, sizeof(root));
  for (int step = 0; step < 3; ++step) root += root * (0.5F - 0.5F * value * root * root);
  return root;
}

/// 1 / (area × standard deviation), or 0 if the deviation is 10 grey levels or less. Moments are
/// taken about a whole number near the mean, so that floats lose nothing to cancellation.
float contrast_norm(Sum sum, Sum squares, Sum count) {
  const auto area = static_cast<float>(count);
  const auto mean = static_cast<Sum>(static_cast<float>(sum) * (1 / area));
  const Sum rest = sum - mean * count;
  const auto offset = static_cast<float>(static_cast<std::int32_t>(rest));
  const float spread = area * static_cast<float>(squares - mean * (sum + rest)) - offset * offset;
  return spread > 100 * area * area ? inverse_root(spread) : 0;
}

bool haar_goes_left(const PlacedNode& node, const Sum* window, float norm) {
  const auto term = [&](int box) {
    const auto sum = static_cast<std::int32_t>(box_sum(window, node.haar.corners[box]));
    return node.haar.weights[box] * static_cast<float>(sum);
  };
  float value = term(0) + term(1);
  if (node.shape == HaarShape::three_boxes) value += term(2);
  return value * norm < node.haar.threshold;
}

/// The code has a bit for each outer cell, clockwise from the top left, that is no darker than
/// the centre.
bool lbp_goes_left(const PlacedNode& node, const Sum* window, float /*norm*/) {
  const auto& [x, y, subset] = node.lbp;
  const auto cell = [window, &x = x, &y = y](int column, int row) {
    return box_sum(window, {x[column] + y[row], x[column + 1] + y[row], x[column] + y[row + 1],
                            x[column + 1] + y[row + 1]});
  };
  const Sum centre = cell(1, 1);
  unsigned code = 0;
  for (const Sum outer : {cell(0, 0), cell(1, 0), cell(2, 0), cell(2, 1), cell(2, 2), cell(1, 2),
                          cell(0, 2), cell(0, 1)}) {
    code = 2 * code + (outer >= centre ? 1 : 0);
  }
  return (subset[code / 32] >> code % 32 & 1U) != 0;
}

template <auto GoesLeft>
std::size_t stages_passed(const std::vector<Stage>& stages, const PlacedNode* nodes,
                          const Sum* window, float norm) {
  for (std::size_t passed = 0; passed < stages.size(); ++passed) {
    const Stage& stage = stages[passed];
    std::int32_t votes = 0;
    for (int root = stage.first; root < stage.end; root = nodes[root].next_tree) {
      Link link = 2 * root + 1;
      while (is_node(link)) {
        const PlacedNode& node = nodes[link >> 1];
        link = GoesLeft(node, window, norm) ? node.left : node.right;
      }
      votes += link;
    }
    if (votes < stage.threshold) return passed;
  }
  return stages.size();
}

/// Three planes, each large enough for any band of the tile: sums, tilted sums, and squares.
TableLayout planes_for(const SearchWork& work) {
  int height = 0;
  for (const Band& band : work.bands) height = std::max(height, band.height(work.model.window));
  const int row = work.bands.front().level->size.width + 1;
  return {row, 1, 0, row * (height + 1)};
}

class BandSearch {
 public:
  BandSearch(const SearchWork& work, plugin::Tile& tile)
      : work_(work),
        layout_(planes_for(work)),
        tables_(tile.allocate<Sum>(Index{3} * layout_.tilted)),
        sums_(tables_.data<Sum>()),
        tilted_(sums_ + layout_.tilted),
        squares_(tilted_ + layout_.tilted) {
    place_nodes(work.model, layout_, nodes_);
    for (Sum* plane : {sums_, tilted_, squares_}) std::fill_n(plane, layout_.row, 0);
  }

  /// Shrinks the frame bilinearly, and sums each entry's pixels above and to the left.
  void integrate(const Band& band, const std::uint8_t* frame) {
    const int width = band.level->size.width;
    std::vector<Tap> taps(width);
    for (int x = 0; x < width; ++x) taps[x] = work_.column_tap(*band.level, x);
    for (int y = 0; y < band.height(work_.model.window); ++y) {
      const Tap down = work_.row_tap(band, y);
      const std::uint8_t* upper = frame + first_pixel(down) * work_.frames.size.width;
      const std::uint8_t* lower = frame + second_pixel(down) * work_.frames.size.width;
      const auto blend = [](Sum a, Sum b, Tap tap) { return 256 * a + (b - a) * (tap % 256); };
      const auto column = [&](Index x) { return blend(upper[x], lower[x], down); };
      const Index row = layout_.row;
      Sum* sums = sums_ + (y + 1) * row;
      Sum* squares = squares_ + (y + 1) * row;
      Sum row_sum = sums[0] = 0;
      Sum row_squares = squares[0] = 0;
      for (int x = 0; x < width; ++x) {
        const Tap tap = taps[x];
        const Sum pixel =
            (blend(column(first_pixel(tap)), column(second_pixel(tap)), tap) + 32768) >> 16U;
        sums[x + 1] = sums[x + 1 - row] + (row_sum += pixel);
        squares[x + 1] = squares[x + 1 - row] + (row_squares += pixel * pixel);
      }
    }
  }

  /// A tilted entry sums the triangle above it: in each row, all that lies left of one diagonal,
  /// less all that lies left of the other. What a diagonal misses outside the band cancels in a
  /// box.
  void tilt(const Band& band) {
    const int width = band.level->size.width;
    const int height = band.height(work_.model.window);
    std::vector<Sum> rising(width + height + 1);
    std::vector<Sum> falling(width + height + 1);
    for (int y = 1; y <= height; ++y) {
      Sum previous = 0;
      for (int x = 0; x <= width; ++x) {
        const Sum prefix = sums_[layout_.at(x, y)] - sums_[layout_.at(x, y - 1)];
        rising[x + y] += prefix;
        falling[x - y + height] += std::exchange(previous, prefix);
        tilted_[layout_.at(x, y)] = rising[x + y] - falling[x - y + height];
      }
    }
  }

  void slide(const Band& band, std::vector<Hit>& hits) const {
    const Model& model = work_.model;
    const Box inner = inner_box(model.window);
    const auto corners = layout_.corners(inner);
    const auto classify =
        model.is_lbp ? stages_passed<lbp_goes_left> : stages_passed<haar_goes_left>;
    for (int row = 0; row < band.rows; ++row) {
      for (int column = 0; column < band.level->columns; ++column) {
        const int place = layout_.at(column, row) * band.level->step;
        const float norm = model.is_lbp ? 1
                                        : contrast_norm(box_sum(sums_ + place, corners),
                                                        box_sum(squares_ + place, corners),
                                                        inner.width * inner.height);
        if (norm == 0) continue;
        const std::size_t passed = classify(model.stages, nodes_.data(), sums_ + place, norm);
        if (passed == model.stages.size()) hits.push_back({&band, row, column});
        // As in OpenCV, a window that fails the very first stage speaks for the next one too.
        if (passed == 0) ++column;
      }
    }
  }

 private:
  const SearchWork& work_;
  TableLayout layout_;
  std::vector<PlacedNode> nodes_;
  plugin::Buffer tables_;
  Sum* sums_;
  Sum* tilted_;
  Sum* squares_;
};

}  // namespace

void declare_host_scratch(const SearchWork& work, plugin::Footprint& footprint) {
  if (work.frames.channels > 1) footprint.allocates<std::uint8_t>(work.pixels());
  footprint.allocates<Sum>(Index{3} * planes_for(work).tilted);
}

std::vector<Hit> search_on_host(const SearchWork& work, plugin::Tile& tile) {
  const auto* gray = tile.input().data<std::uint8_t>();
  plugin::Buffer converted;
  if (const int channels = work.frames.channels; channels > 1) {
    converted = tile.allocate<std::uint8_t>(work.pixels());
    auto* pixels = converted.data<std::uint8_t>();
    for (Index i = 0, count = work.pixels(); i < count; ++i) {
      const std::uint8_t* pixel = gray + i * channels;
      pixels[i] = channels < 3 ? pixel[0] : gray_of(pixel[0], pixel[1], pixel[2]);
    }
    gray = pixels;
  }
  BandSearch search(work, tile);
  std::vector<Hit> hits;
  double done = 0;
  for (const Band& band : work.bands) {
    search.integrate(band, gray + band.frame * work.image_rows * work.frames.size.width);
    if (work.model.has_tilted) search.tilt(band);
    search.slide(band, hits);
    tile.report(++done / static_cast<double>(work.bands.size()));
  }
  return hits;
}

}  // namespace plenor::cascade
