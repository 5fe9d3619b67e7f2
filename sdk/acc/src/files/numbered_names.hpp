// The numbers that put the files of a series in order.
#pragma once

#include <string>
#include <utility>

#include "plenor/acc/value.hpp"

namespace plenor {

inline constexpr const char* decimal_digits = "0123456789";

/// A stem without its last number, and that number, or 0 if it has none.
inline std::pair<std::string, Index> split_number(std::string stem) {
  const std::size_t end = stem.find_last_of(decimal_digits) + 1;
  const std::size_t first = end == 0 ? 0 : stem.find_last_not_of(decimal_digits, end - 1) + 1;
  const Index number = parse_number<Index>(stem.substr(first, end - first)).value_or(0);
  return {stem.erase(first, end - first), number};
}

}  // namespace plenor
