#include "section/minimise.hpp"

#include <LBFGS.h>

#include <optional>

#include "plenor/abi/error.hpp"

namespace plenor::cpi {

std::vector<float> minimise(const Objective& objective, std::vector<float> start, Index steps) {
  LBFGSpp::LBFGSParam<float> settings;
  settings.max_iterations = static_cast<int>(steps);
  settings.epsilon = settings.epsilon_rel = 0;
  settings.linesearch = LBFGSpp::LBFGS_LINESEARCH_BACKTRACKING_WOLFE;
  settings.max_linesearch = 12;

  Eigen::VectorXf point = Eigen::VectorXf::Map(start.data(), static_cast<Index>(start.size()));
  std::vector<float> best = std::move(start);
  std::optional<double> first;
  double least = 0;
  // A float holds the change from the first value far better than the value.
  auto change = [&](const Eigen::VectorXf& at, Eigen::VectorXf& gradient) {
    const double value = objective(at.data(), gradient.data());
    if (!first) first = least = value;
    if (value < least) {
      least = value;
      std::copy_n(at.data(), at.size(), best.begin());
    }
    return static_cast<float>(value - *first);
  };
  try {
    float reached = 0;
    LBFGSpp::LBFGSSolver<float, LBFGSpp::LineSearchBacktracking>(settings).minimize(change, point,
                                                                                    reached);
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error&) {  // The line search finds nothing lower,
  } catch (const std::logic_error&) {    // or rounding has turned its direction uphill.
  }
  return best;
}

}  // namespace plenor::cpi
