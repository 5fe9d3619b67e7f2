// stereo.score: how far a disparity map is from the truth.
#include <cmath>

#include "disparity.hpp"
#include "operations.hpp"
#include "pair.hpp"

namespace plenor::stereo {
namespace {

/// The places in the totals. A count of matched pixels that are off follows for each threshold.
enum Total : Index { scored, matched, error_sum, squared_error_sum, first_off };

/// Takes the map and the truth.
class ScorePass : public plugin::Pass {
 public:
  ScorePass(Spec map, std::vector<double> thresholds, Index first_column)
      : map_(std::move(map)), thresholds_(std::move(thresholds)), first_column_(first_column) {}

  plugin::Layout layout() const override {
    plugin::Layout layout = filling("scoring", map_, 8);
    const Shape totals{first_off + static_cast<Index>(thresholds_.size())};
    layout.outputs = {{Spec::array(DType::float64, totals), plugin::Combine::add}};
    return layout;
  }

  void map_host(Tile& tile) const override {
    const Window part(tile.region(), row_axis(map_));
    const auto* map = tile.input(0).data<float>();
    const auto* truth = tile.input(1).data<float>();
    auto* totals = tile.output().data<double>();
    for (Index i = 0; i < part.pixels(); ++i) {
      if (std::isnan(truth[i]) || part.left + i % part.columns < first_column_) continue;
      totals[scored] += 1;
      if (std::isnan(map[i])) continue;
      const double error = std::abs(static_cast<double>(map[i]) - truth[i]);
      totals[matched] += 1;
      totals[error_sum] += error;
      totals[squared_error_sum] += error * error;
      for (std::size_t t = 0; t < thresholds_.size(); ++t) {
        totals[first_off + t] += error > thresholds_[t] ? 1 : 0;
      }
    }
  }

 private:
  Spec map_;
  std::vector<double> thresholds_;
  Index first_column_;
};

/// Middlebury's masks are 255 where both cameras see a pixel, and 128 where only the left does.
Value masked(Job& job, const Value& truth, const Value& mask) {
  const auto apply = [channels = Window(mask.spec()).channels](Tile& tile, const Window& part) {
    visit_dtype(tile.input(1).dtype, [&](auto zero) {
      const auto* flags = tile.input(1).data<decltype(zero)>();
      const auto* values = tile.input(0).data<float>();
      auto* kept = tile.output().data<float>();
      for (Index i = 0; i < part.pixels(); ++i) {
        const auto flag = static_cast<double>(flags[i * channels]);
        kept[i] = flag == 0 || flag == 128 ? unknown : values[i];
      }
    });
  };
  return PixelPass::add(job, {truth, mask}, {"masking", truth.spec(), apply});
}

Attributes table_of(const std::vector<double>& totals, const std::vector<double>& thresholds) {
  const auto rounded = [](double value) { return std::round(value * 1e4) / 1e4; };
  const auto in_each_row = [&](double value) {
    return std::vector(thresholds.size(), rounded(value));
  };
  std::vector<double> bad;
  std::vector<double> bad_of_matched;
  for (auto off = totals.begin() + first_off; off != totals.end(); ++off) {
    bad.push_back(rounded(100 * (*off + totals[scored] - totals[matched]) / totals[scored]));
    bad_of_matched.push_back(rounded(100 * *off / totals[matched]));
  }
  return Attributes::group(
      {{"threshold", thresholds},
       {"bad_percent", bad},
       {"bad_of_matched_percent", bad_of_matched},
       {"matched_percent", in_each_row(100 * totals[matched] / totals[scored])},
       {"mean_error", in_each_row(totals[error_sum] / totals[matched])},
       {"rms_error", in_each_row(std::sqrt(totals[squared_error_sum] / totals[matched]))},
       {"pixels", std::vector(thresholds.size(), static_cast<std::int64_t>(totals[scored]))}});
}

void plan_score(Job& job) {
  Value map = read_disparity(job, "disparity", "scale");
  Value truth = read_disparity(job, "truth", "truth_scale");
  const std::string truth_name = job.input("truth").origin("the truth");
  require_same_pixels(map.spec(), job.input("disparity").origin("the disparity"), truth.spec(),
                      truth_name);
  if (job.has_input("mask")) {
    const Value mask = as_pictures(job, job.input("mask"), "--mask");
    require_same_pixels(mask.spec(), job.input("mask").origin("--mask"), truth.spec(), truth_name);
    truth = masked(job, truth, mask);
  }
  if (job.parameter("fill").boolean()) {
    map = job.keep(map);
    map = fill_holes(job, map, count_known(job, map));
  }
  const std::vector<double> thresholds = job.parameter("thresholds").numbers();
  const std::vector<double> totals = job.read<double>(job.add<ScorePass>(
      {map, truth}, map.spec(), thresholds, job.parameter("first_column").integer()));
  if (totals[scored] == 0) {
    fail(truth_name, " has no known disparity within --first-column and --mask to score against");
  }
  job.set_output("score", job.make_content(Spec::table(), table_of(totals, thresholds)));
}

}  // namespace

plugin::Operation score() {
  OperationDescriptor descriptor;
  descriptor.name = "stereo.score";
  descriptor.summary = "Measures a disparity map against ground truth";
  descriptor.details =
      "Only pixels with a true disparity count. One is bad if it is unknown, or off by more than "
      "the threshold. The mean and RMS errors are over the matched pixels.";
  descriptor.inputs = {
      {"disparity", "The map to judge"},
      {"truth", "The true map: NaN, infinite or integer 0 where unknown"},
      {"mask", "Leaves out pixels that are 0 here, or 128 (occluded)", Input::Use::named}};
  descriptor.outputs = {{"score", "A row for each threshold", Kind::table}};
  descriptor.parameters = {
      Parameter::of(Parameter::Type::reals, "thresholds", "The errors to count pixels beyond")
          .at_least(0)
          .unit("pixels")
          .by_default("0.5,1,2,4"),
      Parameter::integer("first_column", "Leave out the columns before this one")
          .at_least(0)
          .by_default(0),
      Parameter::flag("fill", "First give each hole the smaller of its row's nearest values"),
      scale_parameter("scale", "the map"),
      min_disparity_parameter(),
      scale_parameter("truth_scale", "the truth")};
  const Spec map = Spec::array(DType::float32, {37, 45});
  descriptor.example = {
      "disparity.tif truth.pfm --fill", {map, map}, Attributes::group({{"fill", true}})};
  descriptor.agreement = {Agreement::Rule::relative, 1e-4};
  return {descriptor, plan_score};
}

}  // namespace plenor::stereo
