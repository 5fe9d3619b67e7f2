// From named, typed columns to the text of a file.
#pragma once

#include "plenor/abi/attributes.hpp"

namespace plenor::csv {

/// The names, then a line for each row. It reads back as the same table.
std::string table_text(const Attributes& table, char delimiter, char decimal);

}  // namespace plenor::csv
