// From the text of a file to its rows of cells.
#pragma once

#include <string>
#include <vector>

namespace plenor::csv {

/// As many as a spreadsheet has.
inline constexpr std::size_t max_columns = 16384;

struct Record {
  std::size_t line = 0;  ///< where it starts, from 1
  std::vector<std::string> cells;
};

struct Records {
  char delimiter = ',';
  std::vector<Record> rows;  ///< without the blank ones
};

/// `text` has "\n" line ends. A `delimiter` of 0 is found from the text; a space stands for any run
/// of spaces. Throws Error if the text is binary or beyond the limits, or a quotation is left open.
Records split_records(std::string text, char delimiter);

/// The most common number of cells.
std::size_t usual_width(const std::vector<Record>& rows);

}  // namespace plenor::csv
