// What one cell says: a number as some country writes it, or text that must stay text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/bytes.hpp"
#include "plenor/abi/text.hpp"

namespace plenor::csv {

using formats::starts_with;

/// The cell with a plain minus, a decimal point and no marks between thousands, if `decimal` is its
/// decimal mark. Empty if its marks stand where that reading does not allow them.
inline std::string plain_spelling(std::string_view cell, char decimal) {
  constexpr std::string_view typographic_minus = "\xE2\x88\x92";
  const std::array<std::string_view, 6> group_marks{
      decimal == '.' ? "," : ".", " ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99"};
  const auto count_digits = [](std::string_view text) {
    return std::min(text.find_first_not_of("0123456789"), text.size());
  };
  std::string plain;
  const auto take = [&](std::size_t count) {
    plain += cell.substr(0, count);
    cell.remove_prefix(count);
  };
  cell = trim(cell);
  if (starts_with(cell, typographic_minus)) {
    plain = "-";
    cell.remove_prefix(typographic_minus.size());
  } else if (starts_with(cell, "-") || starts_with(cell, "+")) {
    take(1);
  }
  const std::size_t leading = count_digits(cell);
  const bool may_group = leading >= 1 && leading <= 3 && cell[0] != '0';
  take(leading);
  for (const std::string_view mark : group_marks) {
    while (may_group && starts_with(cell, mark) && count_digits(cell.substr(mark.size())) == 3) {
      cell.remove_prefix(mark.size());
      take(3);
    }
  }
  if (!cell.empty() && cell[0] == decimal) {
    plain += '.';
    cell.remove_prefix(1);
  }
  return cell.find_first_of(".,") == std::string_view::npos ? plain.append(cell) : "";
}

inline std::optional<double> number_in(std::string_view cell, char decimal) {
  return parse_number<double>(plain_spelling(cell, decimal));
}

inline bool looks_like_number(std::string_view cell) {
  return number_in(cell, '.') || number_in(cell, ',');
}

/// Whether a spreadsheet would take this text for a formula or a number. It is then written after
/// an apostrophe, and so is text that only looks guarded, so that reading can undo the guard.
inline bool needs_guard(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  if (starts_with(text, "\t") || starts_with(text, "\r")) return true;
  return trim(text).find_first_of("=+-@") == 0 || looks_like_number(text);
}

inline std::string guarded(const std::string& text) {
  return needs_guard(text) ? '\'' + text : text;
}

inline std::string unguarded(const std::string& cell) {
  return starts_with(cell, "'") && needs_guard(cell) ? cell.substr(1) : cell;
}

}  // namespace plenor::csv
