// The tables of a pipeline's runs, as one.
#pragma once

#include <string>

#include "plenor/abi/attributes.hpp"

namespace plenor::cli {

/// Appends the rows of `table` to `joined`, after a first column that names their `file`. Cells of
/// a column that only some files have are NaN or empty text.
void join_rows(Attributes& joined, const std::string& file, const Attributes& table);

}  // namespace plenor::cli
