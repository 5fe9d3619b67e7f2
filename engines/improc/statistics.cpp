// The count, range, mean and spread of an image's values.
#include <numeric>

#include "distribution.hpp"
#include "kernels.hpp"
#include "operations.hpp"
#include "shared_work.hpp"
#include "wide.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

class Summarising final : public Reduction<Moments> {
 public:
  Summarising(const Groups& groups, DType dtype)
      : Reduction(groups), sum_(is_narrow(dtype) ? DType::int64 : DType::float64) {}

  Layout layout() const override {
    Layout layout = layout_over("summing", groups().array_shape(), {sum_});
    layout.outputs = Reduction::layout().outputs;
    return layout;
  }

  void footprint(const Region& region, const Device& device, Footprint& footprint) const override {
    Reduction::footprint(region, device, footprint);
    const Runs runs = groups().runs(region);
    footprint.allocates<double>(record_size * runs.count() * divide_up(runs.length, part));
  }

 private:
  static constexpr Index part = 32768;
  static constexpr Index record_size = 8;

  std::vector<Moments> on_host(Tile& tile, const Runs& runs) const override {
    std::vector<Moments> parts;
    visit_dtype(tile.input().dtype, [&](auto zero) {
      for (Index run = 0; run < runs.count(); ++run) {
        const auto* values = tile.input().data<decltype(zero)>() + runs.start(run);
        for (Index i = 0; i < runs.length; i += part) {
          parts.push_back(
              Moments::of(values + i * runs.inner, std::min(part, runs.length - i), runs.inner));
        }
      }
    });
    return parts;
  }

  std::vector<Moments> on_device(Tile& tile, const Runs& runs) const override {
    const SharedWork work(tile, kernels::moments, Defines()("T", tile.input().dtype)("SUM", sum_));
    const Index parts = divide_up(runs.length, part);
    const Index count = record_size * parts * runs.count();
    const Index group = work.group_size("moments", 64);
    const Buffer records = tile.allocate<double>(count);
    work.launch("moments", {parts * group, runs.count()}, group, tile.input(), records, runs.length,
                runs.inner, part);
    return sum_ == DType::int64 ? from_records(tile.download<std::int64_t>(records, count))
                                : from_records(tile.download<double>(records, count));
  }

  template <class Sum>
  static std::vector<Moments> from_records(const std::vector<Sum>& records) {
    std::vector<Moments> parts;
    for (auto record = records.begin(); record != records.end(); record += record_size) {
      parts.push_back(
          Moments::from_sums(record[0], record[3], record[1], record[2], record[4], record[5]));
    }
    return parts;
  }

  DType sum_;
};

void plan_statistics(Job& job) {
  const Value image = image_input(job);
  const Groups groups = groups_per(job, image);
  std::vector<Moments> moments = moments_of(job, image, groups);
  // Beyond 2^53 the values were rounded, which would hide a small spread.
  if (const double offset = large_offset(job, image); offset != 0) {
    const std::vector<Moments> near = moments_of(job, minus_offset(job, image, offset), groups);
    for (std::size_t i = 0; i < near.size(); ++i) {
      if (near[i].max < std::abs(moments[i].min)) moments[i].spread = near[i].spread;
    }
  }
  std::vector<Index> numbers(moments.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  Attributes table = position_columns(image.spec(), groups, numbers);
  const auto add_column = [&](const char* name, auto of) {
    std::vector<decltype(of(Moments()))> column(moments.size());
    std::transform(moments.begin(), moments.end(), column.begin(), of);
    table.set(name, std::move(column));
  };
  const Index size = image.shape().volume() / groups.count();
  add_column("count", [](const Moments& m) { return m.count; });
  add_column("ignored", [&](const Moments& m) { return size - m.count; });
  add_column("min", [](const Moments& m) { return m.count > 0 ? m.min : std::nan(""); });
  add_column("max", [](const Moments& m) { return m.count > 0 ? m.max : std::nan(""); });
  add_column("mean", [](const Moments& m) { return m.mean(); });
  add_column("std", [](const Moments& m) { return std::sqrt(m.variance()); });
  add_column("sum", [](const Moments& m) { return m.sum; });
  job.set_output("statistics", job.make_content(Spec::table(), table));
}

}  // namespace

std::vector<Moments> moments_of(Job& job, const Value& image, const Groups& groups) {
  return reduce<Summarising>(job, {image}, groups, image.dtype());
}

Groups groups_per(const Job& job, const Value& image) {
  const Attributes& per = job.parameter("per");
  if (per.is_none()) return {image.spec(), "C"};
  if (lower_case(per.text()) == "none") return {image.spec(), ""};
  const std::string letters = lower_case(image.spec().axes);
  std::string kept;
  for (const char letter : lower_case(per.text())) {
    const std::size_t axis = letters.find(letter);
    if (axis != std::string::npos) {
      kept += image.spec().axes[axis];
    } else if (letter != ',') {
      refuse("--per ", per, " names an axis that ", image.origin(), " lacks: it has ",
             image.spec().axes);
    }
  }
  return {image.spec(), kept};
}

Operation statistics() {
  OperationDescriptor about;
  about.name = "improc.statistics";
  about.summary = "Gives the count, range, mean, standard deviation and sum of the pixels";
  about.details =
      "NaN and infinite pixels are left out, and counted as ignored. The standard deviation "
      "divides by the count.";
  about.inputs = {{"image", "An image or stack"}};
  about.outputs = {{"statistics", "count, ignored, min, max, mean, std and sum", Kind::table}};
  about.parameters = {per_parameter()};
  about.example = {"stack.tif --per z -o planes.csv", {Spec::array(DType::uint16, {37, 53})}};
  about.agreement = {Agreement::Rule::relative, 1e-9};
  return {about, plan_statistics};
}

}  // namespace plenor::improc
