#include "correlate/results.hpp"

#include <array>
#include <limits>

#include "correlate/saturation.hpp"
#include "render/sheet.hpp"
#include "voxels.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

constexpr float least_lit_share = 1e-6F;
constexpr Index run_length = 1024;
using Run = std::array<double, run_length>;

/// Calls `visit(first, count, sums)` for each run of the voxels, with the inputs' weighted sums.
template <class Visit>
void for_each_sum(const Voxels& voxels, const std::vector<double>& weights, Visit visit) {
  const Index volume = voxels.region.volume();
  for (Index first = 0; first < volume; first += run_length) {
    const Index count = std::min(run_length, volume - first);
    Run sums{};
    for (std::size_t k = 0; k < weights.size(); ++k) {
      for (Index i = 0; i < count; ++i) sums[i] += weights[k] * voxels.inputs[k][first + i];
    }
    visit(first, count, sums);
  }
}

Value weighted_sum(Job& job, const std::vector<Value>& parts, const std::vector<double>& weights) {
  return map_voxels(job, "merging", parts, [weights](const Voxels& voxels) {
    for_each_sum(voxels, weights, [&](Index first, Index count, const Run& sums) {
      std::copy_n(sums.begin(), count, voxels.output + first);
    });
  });
}

/// Of the weighted mean. For K equal shares it is the parts' sample deviation over √K.
Value standard_error(Job& job, const std::vector<Value>& parts, const std::vector<double>& shares) {
  return map_voxels(job, "comparing the parts", parts, [shares](const Voxels& voxels) {
    for_each_sum(voxels, shares, [&](Index first, Index count, const Run& means) {
      Run squares{};
      for (std::size_t k = 0; k < shares.size(); ++k) {
        for (Index i = 0; i < count; ++i) {
          const double excess = voxels.inputs[k][first + i] - means[i];
          squares[i] += shares[k] * excess * excess;
        }
      }
      const auto freedom = static_cast<double>(shares.size() - 1);
      std::transform(squares.begin(), squares.begin() + count, voxels.output + first,
                     [&](double square) { return std::sqrt(square / freedom); });
    });
  });
}

/// Replaces each value of a Γ by `map(value, pixel of A, pixel of B)`.
template <class Map>
Value map_pairs(Job& job, const char* label, const Value& gamma, Map map) {
  return map_voxels(job, label, {gamma}, [map, shape = gamma.shape()](const Voxels& voxels) {
    Index i = 0;
    for_each_position(voxels.region, 3, [&](const Shape& at) {
      for (Index xb = voxels.region.start[3]; xb < voxels.region.end(3); ++xb, ++i) {
        voxels.output[i] =
            map(voxels.inputs[0][i], at[0] * shape[1] + at[1], at[2] * shape[3] + xb);
      }
    });
  });
}

/// Applies `linearised` or `saturated` to a Γ.
Value with_saturation(Job& job, const Value& gamma, const Summary& summary,
                      float (*convert)(double, double, double)) {
  return map_pairs(
      job, "linearising", gamma,
      [convert, a = summary.a.mean, b = summary.b.mean, per_a = 1 / summary.samples('a'),
       per_b = 1 / summary.samples('b')](float value, Index j, Index k) {
        return convert(value, (1 - a[j] * per_a) * (1 - b[k] * per_b), per_a * per_b);
      });
}

/// Linearising is curved, so the shot noise of a Γ of n frames lowers it by var(A) var(B) / (n
/// dark³) for each pair of samples. Adds `weight` times that.
void add_curvature(double weight, const Summary& summary, OuterProducts& products) {
  const auto factors = [](std::vector<double> means, double samples) {
    for (double& mean : means)
      mean = mean < samples ? mean / samples / std::pow(1 - mean / samples, 2) : 0;
    return means;
  };
  products.add(weight / static_cast<double>(summary.frames - summary.blocks),
               factors(summary.a.mean, summary.samples('a')),
               factors(summary.b.mean, summary.samples('b')));
}

/// What linearised stacks lack of the whole's. They cannot go back to Γ, so they merge as
/// covariances of photon numbers, and each part's bias is exchanged for the smaller one of all the
/// frames.
OuterProducts linearised_rest(const std::vector<Summary>& parts, const Union& all) {
  std::vector<Summary> photons(parts.size());
  std::transform(parts.begin(), parts.end(), photons.begin(), std::mem_fn(&Summary::in_photons));
  OuterProducts rest = Union(photons).rest;
  for (std::size_t i = 0; i < parts.size(); ++i) add_curvature(all.shares[i], parts[i], rest);
  add_curvature(-1, all.whole, rest);
  return rest;
}

Value in_form_of(Job& job, const Result& result, const OuterProducts& products) {
  if (result.refocusing) return result.refocusing->of(job, products);
  const Shape shape = result.summary.gamma_shape();
  Value gamma = products.as_gamma(job, shape);
  const SharedWindows windows = windows_for(shape, Aperture::recorded(result.summary.settings));
  if (!windows) return gamma;
  return map_pairs(job, "cutting to the aperture", gamma, [windows](float value, Index j, Index k) {
    return windows->is_inside(j, k) ? value : 0.0F;
  });
}

/// Nothing, unless a pixel is dark. Then 1 for each pair of lit pixels.
OuterProducts lit_pairs(const Summary& summary) {
  std::array images{summary.a.net_mean(), summary.b.net_mean()};
  bool all_lit = true;
  for (std::vector<double>& image : images) {
    for (double& mean : image) mean = mean > 0 ? 1 : 0;
    all_lit = all_lit && std::count(image.begin(), image.end(), 0.0) == 0;
  }
  OuterProducts pairs;
  if (!all_lit) pairs.add(1, images[0], images[1]);
  return pairs;
}

/// <AB> / (<A><B>), where for a stack each of the two is refocused.
Value g2(Job& job, const Result& result) {
  OuterProducts means;
  const Summary light = result.summary.in_photons();
  means.add(1, light.a.net_mean(), light.b.net_mean());
  std::vector<Value> terms{result.values, in_form_of(job, result, means)};
  if (result.refocusing) {
    // Beside lit voxels, a dark one may hold rounding in place of 0. Its rays' lit share tells.
    const OuterProducts lit = lit_pairs(light);
    if (!lit.empty()) terms.push_back(in_form_of(job, result, lit));
    // This leaves the ratio as it is, but clears the voxels that rays reach only by rounding.
    if (!result.refocusing->by_area) terms = result.refocusing->divided_by_area(job, terms);
  }
  return map_voxels(job, "normalising", terms, [](const Voxels& voxels) {
    const std::vector<const float*>& in = voxels.inputs;
    for (Index i = 0, volume = voxels.region.volume(); i < volume; ++i) {
      const bool lit = in[1][i] > 0 && (in.size() == 2 || in[2][i] > least_lit_share);
      voxels.output[i] = lit ? 1 + in[0][i] / in[1][i] : std::numeric_limits<float>::quiet_NaN();
    }
  });
}

Value mean_image(Job& job, const Summary& summary, const SensorSummary& sensor) {
  const std::vector<double> net = sensor.net_mean();
  const std::vector<float> mean(net.begin(), net.end());
  const Attributes attributes = Attributes::group({{"frames", summary.frames}});
  return job.make_array(Spec::array(DType::float32, sensor.shape, "YX", attributes), mean.data());
}

Value labelled(Job& job, const Value& values, const Result& result, const Attributes& attributes) {
  return job.relabel(values, result.refocusing
                                 ? result.refocusing->stack(attributes).spec
                                 : Spec::array(DType::float32, values.shape(), "YXyx", attributes));
}

}  // namespace

Value plus_products(Job& job, const Result& result, const OuterProducts& products) {
  if (products.empty()) return result.values;
  return weighted_sum(job, {result.values, in_form_of(job, result, products)}, {1, 1});
}

Result merged(Job& job, const std::vector<Result>& parts) {
  if (parts.size() == 1) return parts.front();
  std::vector<Summary> summaries;
  std::vector<Value> values;
  for (const Result& part : parts) {
    summaries.push_back(part.summary);
    values.push_back(part.values);
  }
  const Union all(summaries);
  Result result{values.front(), all.whole, parts.front().refocusing,
                standard_error(job, values, all.shares)};
  const bool is_linearised = all.whole.is_linearised();
  const bool relinearises = is_linearised && !result.refocusing;
  for (std::size_t i = 0; relinearises && i < parts.size(); ++i) {
    values[i] = with_saturation(job, values[i], summaries[i], saturated);
  }
  result.values = weighted_sum(job, values, all.shares);
  result.values = plus_products(
      job, result, is_linearised && !relinearises ? linearised_rest(summaries, all) : all.rest);
  if (relinearises) result.values = with_saturation(job, result.values, all.whole, linearised);
  return result;
}

std::vector<Output> result_outputs(Output first, bool is_stack) {
  std::vector<Output> outputs{
      std::move(first),
      {"mean_a", "The mean image of sensor A, float32"},
      {"mean_b", "The mean image of sensor B, float32"},
      {"g2", "The normalised correlation <AB> / (<A><B>); NaN where there was no light"}};
  if (is_stack) outputs.insert(outputs.begin() + 1, sheet_output());
  return outputs;
}

Output error_output() {
  return {"error", "The standard error of each value, from the scatter of the batches or parts"};
}

void promise_outputs(Job& job, const char* name, const Acquisition& acquisition,
                     const Spec& values) {
  for (const char* output : {name, "g2", "error"}) job.promise(output, values);
  const Shape gamma = acquisition.gamma_shape();
  job.promise("mean_a", Spec::array(DType::float32, {gamma[0], gamma[1]}, "YX"));
  job.promise("mean_b", Spec::array(DType::float32, {gamma[2], gamma[3]}, "YX"));
}

void set_outputs(Job& job, const char* name, const Result& result) {
  const Summary& summary = result.summary;
  const Value values = labelled(job, result.values, result, summary.attributes());
  job.set_output(name, values);

  std::vector<Value> means;
  if (summary.has_means() && (job.wants("mean_a") || job.wants("mean_b") || job.wants("sheet"))) {
    means = {mean_image(job, summary, summary.a), mean_image(job, summary, summary.b)};
    job.set_output("mean_a", means[0]);
    job.set_output("mean_b", means[1]);
  }
  if (job.wants("sheet")) job.set_output("sheet", contact_sheet(job, values, means));

  // These record no means, so that they cannot be merged by mistake.
  Attributes plain = summary.settings;
  plain.set("frames", summary.frames).erase("arrays");
  if (job.wants("g2")) job.set_output("g2", labelled(job, g2(job, result), result, plain));
  if (job.wants("error") && result.error) {
    job.set_output("error", labelled(job, *result.error, result, plain));
  }
}

}  // namespace plenor::cpi
