// Convolution with the user's own kernel.
#include <cmath>
#include <numeric>
#include <optional>

#include "alpha.hpp"
#include "filters/kernel_setup.hpp"
#include "filters/parameters.hpp"
#include "filters/weighted_sum.hpp"
#include "operations.hpp"
#include "plenor/abi/text_file.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

constexpr Index most_weights = 1 << 22;
/// Each weight takes two bytes or more, so this keeps a text file to most_weights.
constexpr Index largest_file = 2 * most_weights;

struct Kernel {
  Index depth = 1, height = 0, width = 0;
  std::vector<double> weights;  ///< indexed by z, y, x
  std::string origin;
};

std::vector<double> parse_row(std::string_view row, const std::string& place) {
  const auto has = [&](char letter) { return row.find(letter) != std::string_view::npos; };
  const std::string_view separators = has(';') ? ";" : has(',') ? "," : " \t";
  // Spreadsheets pad rows with empty cells.
  row = row.substr(0, row.find_last_not_of(",; \t") + 1);
  std::vector<double> weights;
  if (row.empty()) return weights;
  for (std::string_view word : split(row, separators)) {
    if (word.empty() && separators[0] == ' ') continue;
    if (word.size() > 2 && word.front() == '"' && word.back() == '"')
      word = word.substr(1, word.size() - 2);
    const std::optional<double> weight = parse_number<double>(word);
    if (!weight) {
      fail(place, ": '", word.substr(0, 40),
           "' is not a number; use a decimal point, and one kind of separator between weights");
    }
    weights.push_back(*weight);
  }
  return weights;
}

/// A # starts a comment, unless it starts a cell that a spreadsheet could not work out or show.
std::string_view without_comment(std::string_view line) {
  const std::size_t mark = std::min(line.find('#'), line.size());
  const std::string_view cell = line.substr(mark, line.find_first_of(",;\t \r\"", mark) - mark);
  const bool capitals = cell.find_first_not_of("#ABCDEFGHIJKLMNOPQRSTUVWXYZ/0_!?") == cell.npos;
  const bool is_error =
      cell.size() > 2 && capitals &&
      (cell.back() == '!' || cell.back() == '?' || cell.find('/') != cell.npos || cell == "#NV");
  // A row of #### alone, or before words, is an ornament.
  const std::string_view others = ",;\t";
  const bool is_too_narrow = cell.size() > 2 && cell.find_first_not_of('#') == cell.npos &&
                             line.find_first_of(others) != line.npos &&
                             line.find_first_not_of("#0123456789+-.eE,;\t \r\"") == line.npos;
  return is_error || is_too_narrow ? line : line.substr(0, mark);
}

/// Rows end at any of `row_ends`.
Kernel parse_kernel(std::string_view text, std::string_view row_ends, const std::string& origin) {
  Kernel kernel{1, 0, 0, {}, origin};
  int number = 0;
  for (const std::string_view line : split(text, row_ends)) {
    const std::string place = concat(origin, ", row ", ++number);
    const std::vector<double> row = parse_row(without_comment(line), place);
    if (row.empty()) continue;
    if (kernel.height++ > 0 && static_cast<Index>(row.size()) != kernel.width) {
      fail(place, ": it has ", row.size(), " weights, but the rows before have ", kernel.width);
    }
    kernel.width = static_cast<Index>(row.size());
    kernel.weights.insert(kernel.weights.end(), row.begin(), row.end());
  }
  return kernel;
}

/// `--weights` holds the numbers themselves, or names a text file of them.
Kernel kernel_from_text(const std::string& text) {
  if (text.find_first_not_of("0123456789+-.eE,; \t\r\n") != std::string::npos) {
    return parse_kernel(read_text_file(text, largest_file), "\n", text);
  }
  try {
    return parse_kernel(text, ";\n", "--weights");
  } catch (const Error& error) {
    refuse(error.what());
  }
}

Kernel kernel_from_array(Job& job, const Value& array) {
  const Shape& shape = array.shape();
  const int rank = shape.rank();
  const std::string origin = array.origin("the kernel");
  if (rank < 1 || rank > 3 || shape.volume() > most_weights) {
    fail(origin, " is ", shape, ", but a kernel has 1 to 3 axes and at most ", most_weights,
         " weights");
  }
  if (rank == 3 && !job.parameter("3d").boolean()) {
    refuse(origin, " is ", shape, ": a kernel with three axes needs --3d");
  }
  Kernel kernel{rank == 3 ? shape[0] : 1, rank > 1 ? shape[rank - 2] : 1, shape.back(), {}, origin};
  visit_dtype(array.dtype(), [&](auto type) {
    const auto weights = job.read<decltype(type)>(array);
    kernel.weights.assign(weights.begin(), weights.end());
  });
  return kernel;
}

Kernel kernel_of(Job& job) {
  const Attributes& text = job.parameter("weights");
  if (job.has_input("kernel") != text.is_none()) refuse("give either --kernel or --weights");
  Kernel kernel =
      text.is_none() ? kernel_from_array(job, job.input("kernel")) : kernel_from_text(text.text());
  std::vector<double>& weights = kernel.weights;
  if (weights.empty()) fail(kernel.origin, " holds no weights");
  if (!std::all_of(weights.begin(), weights.end(), [](double w) { return std::isfinite(w); })) {
    fail(kernel.origin, " holds a weight that is not finite");
  }
  if (job.parameter("normalize").boolean()) {
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    const double largest = *std::max_element(weights.begin(), weights.end());
    if (std::abs(sum) <= 1e-9 * std::abs(largest)) {
      refuse("--normalize: the weights in ", kernel.origin, " sum to zero");
    }
    for (double& weight : weights) weight /= sum;
  }
  return kernel;
}

/// The three lines through the largest weight, if their product gives the kernel back with errors
/// that sum to at most `tolerance` of its gain.
std::optional<SeparableWeights> separate(const Kernel& kernel, double tolerance) {
  const std::vector<double>& all = kernel.weights;
  const auto smaller = [](double a, double b) { return std::abs(a) < std::abs(b); };
  const Index peak = std::max_element(all.begin(), all.end(), smaller) - all.begin();
  if (all[peak] == 0) return std::nullopt;
  const auto line = [&](Index count, Index step, double divisor) {
    std::vector<double> weights(count);
    const Index first = peak - peak / step % count * step;
    for (Index i = 0; i < count; ++i) weights[i] = all[first + i * step] / divisor;
    return weights;
  };
  const Index area = kernel.width * kernel.height;
  SeparableWeights factors{line(kernel.width, 1, 1), line(kernel.height, kernel.width, all[peak]),
                           line(kernel.depth, area, all[peak])};
  double error = 0;
  double gain = 0;
  for (Index i = 0; i < area * kernel.depth; ++i) {
    const double product =
        factors.x[i % kernel.width] * factors.y[i % area / kernel.width] * factors.z[i / area];
    error += std::abs(product - all[i]);
    gain += std::abs(all[i]);
  }
  if (error > tolerance * gain) return std::nullopt;
  return factors;
}

/// Whether every result lies between 0 and the pixels' extremes.
bool averages(const Kernel& kernel) {
  const std::vector<double>& all = kernel.weights;
  return *std::min_element(all.begin(), all.end()) >= 0 &&
         std::accumulate(all.begin(), all.end(), 0.0) < 1 + 1e-5;
}

void plan_convolve(Job& job) {
  const Value image = intensity_input(job);
  is_3d(job);
  Kernel kernel = kernel_of(job);
  const DType output =
      chosen_dtype(job, averages(kernel) ? image.dtype() : float_for(image.dtype()));
  Neighbourhood around{Halo::of(kernel.width, kernel.height, kernel.depth), border_of(job)};
  if (!job.parameter("correlate").boolean()) {
    std::reverse(kernel.weights.begin(), kernel.weights.end());
    for (Reach* reach : {&around.halo.x, &around.halo.y, &around.halo.z}) {
      std::swap(reach->before, reach->after);
    }
  }
  // A kernel saved as float32 separates only to that precision, which wide pixels would show.
  const bool is_wide = real_type_for(image.dtype(), output) == DType::float64;
  const std::optional<SeparableWeights> factors = separate(kernel, is_wide ? 1e-14 : 2e-7);
  const Mix sum = [&](const Value& pixels, DType dtype) {
    return factors ? add_separable_sum(job, pixels, around, *factors, dtype)
                   : add_dense_sum(job, pixels, around, kernel.weights, dtype);
  };
  job.set_output("result", averages(kernel) ? mixed(job, image, output, sum) : sum(image, output));
}

}  // namespace

Operation convolve() {
  OperationDescriptor descriptor = filter_descriptor(
      "convolve", "Convolves with any kernel",
      "The kernel is an array or image (--kernel), or text (--weights). It is mirrored, as in "
      "SciPy's convolve, unless --correlate is given. One that is a product of a row and a column "
      "is found by itself, and costs their lengths instead of its area. The result keeps the "
      "image's type if the weights average, and is otherwise a float, so that nothing saturates.",
      {Parameter::of(Parameter::Type::text, "weights",
                     "The kernel as rows of numbers, \"1,2,1;2,4,2;1,2,1\", or a text file with a "
                     "row on each line")
           .optional(),
       Parameter::flag("normalize", "Divide the kernel by its sum"),
       Parameter::flag("correlate", "Do not mirror the kernel, as in OpenCV's filter2D"),
       dtype_parameter("Another type for the result; integers are rounded and saturated")});
  descriptor.inputs.push_back(
      {"kernel", "The weights: a row, a plane, or with --3d a stack", Input::Use::named});
  descriptor.example =
      filter_example("photo.png --weights \"0,1,0;1,-4,1;0,1,0\" --dtype float32 -o laplacian.tif",
                     Attributes::group({{"weights", "0,1,0;1,-4,1;0,1,0"}, {"dtype", "float32"}}));
  descriptor.agreement = agrees_but_for_rounding;
  return {descriptor, plan_convolve};
}

}  // namespace plenor::improc
