// A Γ or a stack with its summary: how several make one, and the outputs that follow from one.
#pragma once

#include <optional>
#include <vector>

#include "acquisition/acquisition.hpp"
#include "correlate/summary.hpp"
#include "refocus/refocusing.hpp"

namespace plenor::cpi {

struct Result {
  plugin::Value values;
  Summary summary;
  std::optional<Refocusing> refocusing{};  ///< of a stack
  std::optional<plugin::Value> error{};    ///< of one that was made from parts
};

/// The result of all the parts' frames. The parts agree in all but their frames.
Result merged(plugin::Job& job, const std::vector<Result>& parts);

/// `values` plus `products` in the same form: refocused, if the values are a stack.
plugin::Value plus_products(plugin::Job& job, const Result& result, const OuterProducts& products);

/// `first`, then for a stack its sheet, then the means and g2.
std::vector<Output> result_outputs(Output first, bool is_stack);
Output error_output();
/// Before the work: `values` describes the output `name`, and with it g2 and the error.
void promise_outputs(plugin::Job& job, const char* name, const Acquisition& acquisition,
                     const Spec& values);
/// Sets those of them that are wanted, with the values as the output `name`.
void set_outputs(plugin::Job& job, const char* name, const Result& result);

}  // namespace plenor::cpi
