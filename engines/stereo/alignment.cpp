#include "alignment.hpp"

#include <cmath>

namespace plenor::stereo {
namespace {

using Terms = VerticalOffset::Terms;

constexpr std::size_t least_support = 10;
/// Landmarks that are further than this from a fit do not support it.
constexpr double tolerance = 0.6;

double miss(const VerticalOffset& offset, const Landmark& mark) {
  return std::abs(offset.at(mark.x - mark.disparity, mark.y) - mark.drop);
}

/// Least squares with the first `count` terms, in which a landmark counts for less the further it
/// is from the last fit. `reach` is where it counts for nothing.
void refit(VerticalOffset& offset, const std::vector<Landmark>& landmarks, std::size_t count,
           double reach) {
  Matrix<double, 6> normal{};
  Terms sums{};
  for (const Landmark& mark : landmarks) {
    const Terms terms = offset.terms_at(mark.x - mark.disparity, mark.y);
    const double share = (dot(offset.coefficients, terms) - mark.drop) / reach;
    const double weight = std::max(1 - share * share, 0.0);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j < count; ++j) normal[i][j] += weight * weight * terms[i] * terms[j];
      sums[i] += weight * weight * terms[i] * mark.drop;
    }
  }
  // This holds at 0 the terms that the landmarks' places leave open.
  for (std::size_t i = 1; i < sums.size(); ++i) normal[i][i] += 0.02;
  if (const auto inverted = inverse(normal)) offset.coefficients = *inverted * sums;
}

/// Wrong landmarks count no more than the tolerance.
double loss(const VerticalOffset& offset, const std::vector<Landmark>& landmarks) {
  double sum = 0;
  for (const Landmark& mark : landmarks) sum += std::min(miss(offset, mark), tolerance);
  return sum;
}

/// Cubic, since a linear blend would blur one view and not the other. The offset changes slowly, so
/// a run of columns shares its weights.
class LevelPass : public plugin::Pass {
 public:
  LevelPass(Spec picture, VerticalOffset offset)
      : picture_(std::move(picture)),
        offset_(std::move(offset)),
        limit_(std::ceil(2 * std::max(-offset_.least, offset_.most))) {}

  plugin::Layout layout() const override { return filling("levelling rows", picture_, 4); }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.reads(0, with_halo(region, picture_, static_cast<Index>(limit_) + 2, 0));
  }
  void map_host(Tile& tile) const override {
    picture_.dtype == DType::uint16 ? resample<std::uint16_t>(tile) : resample<std::uint8_t>(tile);
  }

 private:
  static constexpr Index run = 16;

  /// Catmull and Rom's, in 256ths.
  static std::array<int, 4> weights_for(double t) {
    const auto fixed = [](double weight) {
      return static_cast<int>(std::floor(128 * weight + 0.5));
    };
    std::array weights{fixed(((2 - t) * t - 1) * t), 0, fixed(((4 - 3 * t) * t + 1) * t),
                       fixed((t - 1) * t * t)};
    weights[1] = 256 - weights[0] - weights[2] - weights[3];
    return weights;
  }

  template <class Pixel>
  PLENOR_ALSO_FOR_AVX2 void resample(Tile& tile) const {
    const Window part(tile.region(), row_axis(picture_));
    const Window block(tile.input().region, row_axis(picture_));
    const auto* pixels = tile.input().data<Pixel>();
    Pixel* __restrict result = tile.output().data<Pixel>();
    for (Index row = 0; row < part.frames * part.rows; ++row) {
      const Index y = part.top + row % part.rows;
      for (Index x = part.left; x < part.left + part.columns;) {
        const Index run_end = (x / run + 1) * run;
        const Index count = std::min(run_end, part.left + part.columns) - x;
        const double drop =
            std::clamp(offset_.at(static_cast<double>(run_end) - run / 2.0, static_cast<double>(y)),
                       -limit_, limit_);
        const std::array weights = weights_for(drop - std::floor(drop));
        std::array<const Pixel*, 4> rows{};
        for (Index i = 0; i < 4; ++i) {
          const Index source = y + static_cast<Index>(std::floor(drop)) + i - 1;
          rows[i] = pixels + block.at(row / part.rows,
                                      std::clamp(source, block.top, block.top + block.rows - 1), x);
        }
        for (Index i = 0; i < count; ++i) {
          const int sum = weights[0] * rows[0][i] + weights[1] * rows[1][i] +
                          weights[2] * rows[2][i] + weights[3] * rows[3][i];
          result[i] = static_cast<Pixel>(
              std::min<int>(std::max((sum + 128) >> 8, 0), std::numeric_limits<Pixel>::max()));
        }
        result += count;
        x += count;
      }
    }
  }

  Spec picture_;
  VerticalOffset offset_;
  double limit_;  ///< keeps a corner that is far from any landmark from running wild
};

}  // namespace

Terms VerticalOffset::terms_at(double x, double y) const {
  const double u = 2 * x / size[0] - 1;
  const double v = 2 * y / size[1] - 1;
  return {{1, u, v, u * v, v * v, u * u}};
}

std::optional<VerticalOffset> fit_offset(const std::vector<Landmark>& landmarks,
                                         const Spec& picture) {
  if (landmarks.size() < least_support) return std::nullopt;
  const Window whole(picture);
  VerticalOffset offset;
  offset.size = {{static_cast<double>(whole.columns), static_cast<double>(whole.rows)}};
  std::vector<float> drops(landmarks.size());
  std::transform(landmarks.begin(), landmarks.end(), drops.begin(),
                 [](const Landmark& mark) { return mark.drop; });
  const auto middle = drops.begin() + static_cast<std::ptrdiff_t>(drops.size() / 2);
  std::nth_element(drops.begin(), middle, drops.end());
  offset.coefficients[0] = *middle;

  // More terms must earn their place, or they would only follow the noise.
  for (const std::size_t count : {1, 3, 6}) {
    if (landmarks.size() < 5 * count) break;
    VerticalOffset finer = offset;
    for (const double reach : {12.0, 6.0, 3.0, 1.5, 1.0, 1.0})
      refit(finer, landmarks, count, reach);
    if (loss(finer, landmarks) < (count == 1 ? 1 : 0.85) * loss(offset, landmarks)) offset = finer;
  }
  std::copy_if(landmarks.begin(), landmarks.end(), std::back_inserter(offset.support),
               [&](const Landmark& mark) { return miss(offset, mark) < tolerance; });
  if (offset.support.size() < std::max(least_support, landmarks.size() / 2)) return std::nullopt;
  offset.least = std::numeric_limits<double>::infinity();
  offset.most = -offset.least;
  for (const Landmark& mark : offset.support) {
    offset.least = std::min(offset.least, offset.at(mark.x - mark.disparity, mark.y));
    offset.most = std::max(offset.most, offset.at(mark.x - mark.disparity, mark.y));
  }
  return offset;
}

Value remove_offset(Job& job, const Value& right, const VerticalOffset& offset) {
  return job.add<LevelPass>({right}, right.spec(), offset);
}

}  // namespace plenor::stereo
