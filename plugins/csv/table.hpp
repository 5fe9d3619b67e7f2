// From rows of cells to named, typed columns.
#pragma once

#include <functional>

#include "plenor/abi/attributes.hpp"
#include "records.hpp"

namespace plenor::csv {

using Warn = std::function<void(const std::string&)>;

/// A `decimal` mark of 0 is found from the numbers. Throws Error for ragged rows, and for numbers
/// that can be read in two ways.
Attributes to_table(Records records, char decimal, const Warn& warn);

}  // namespace plenor::csv
