#include "writer.hpp"

#include <cmath>

#include "cells.hpp"

namespace plenor::csv {
namespace {

/// Quoted if any program might split it, whichever separator that program expects.
std::string text_cell(const std::string& text) {
  std::string cell = guarded(text);
  if (!cell.empty() && cell.find_first_of(",;|\t\"\r\n ") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string real_cell(double real, char decimal, bool quoted) {
  if (std::isnan(real)) return "NaN";
  std::string cell = to_text(real);
  // A whole real keeps a fraction, so that its column reads back as reals.
  if (cell.find_first_not_of("-0123456789") == std::string::npos) cell += ".0";
  std::replace(cell.begin(), cell.end(), '.', decimal);
  return quoted ? '"' + cell + '"' : cell;
}

}  // namespace

std::string table_text(const Attributes& table, char delimiter, char decimal) {
  // A lone column shows no separator, so a reader would take its decimal commas for that.
  const bool quotes_reals = decimal == ',' && (delimiter == ',' || table.size() == 1);
  const auto cell = [&](const Attributes& column, std::size_t row) {
    if (column.type() == Attributes::Type::integers) return to_text(column.integers()[row]);
    if (column.type() == Attributes::Type::texts) return text_cell(column.texts()[row]);
    return real_cell(column.reals()[row], decimal, quotes_reals);
  };
  std::string text;
  const auto add_row = [&](auto&& cell_of) {
    for (const Attributes::Member& column : table.members()) text += cell_of(column) + delimiter;
    if (!text.empty()) text.back() = '\n';
  };
  add_row([](const Attributes::Member& column) { return text_cell(column.name); });
  for (std::size_t row = 0; row < table.rows(); ++row) {
    add_row([&](const Attributes::Member& column) { return cell(column.value, row); });
  }
  return text;
}

}  // namespace plenor::csv
