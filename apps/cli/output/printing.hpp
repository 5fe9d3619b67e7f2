// Results on stdout, for people or as JSON.
#pragma once

#include <string>

#include "plenor/abi/attributes.hpp"

namespace plenor::cli {

std::string json_line(const Attributes& tree);
void print_tree(const Attributes& tree, bool as_json);
/// As JSON, a list with an object per row.
void print_table(const Attributes& table, bool as_json);
/// Prints `term`, and `text` wrapped into a column beside it.
void print_entry(const std::string& term, const std::string& text, std::size_t indent = 26);

}  // namespace plenor::cli
