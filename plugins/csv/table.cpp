#include "table.hpp"

#include <cmath>
#include <set>

#include "cells.hpp"

namespace plenor::csv {
namespace {

using Rows = std::vector<Record>;

bool is_missing(std::string_view cell) {
  const std::string word = lower_case(trim(cell));
  return word.empty() || word == "na" || word == "n/a" || word == "#n/a" || word == "null";
}

/// "007" and numbers too long to keep are names of things.
bool is_identifier(std::string_view cell) {
  return cell.size() > 1 && cell.find_first_not_of("0123456789") == std::string_view::npos &&
         (cell[0] == '0' || !parse_number<std::int64_t>(cell));
}

std::size_t filled_width(const Record& row) {
  std::size_t width = row.cells.size();
  while (width > 0 && row.cells[width - 1].empty()) --width;
  return width;
}

bool is_all_numbers(const Record& row) {
  return std::all_of(row.cells.begin(), row.cells.end(), [](const std::string& cell) {
    return cell.empty() || looks_like_number(cell);
  });
}

/// Drops titles and notes: the rows above one that names every column but perhaps the first.
void drop_preamble(Rows& rows, std::size_t width, const Warn& warn) {
  const auto header = std::find_if(rows.begin(), rows.end(), [&](const Record& row) {
    return is_all_numbers(row) ||
           (filled_width(row) == width &&
            std::count(row.cells.begin() + 1, row.cells.begin() + width, "") == 0);
  });
  if (header == rows.begin() || header == rows.end() ||
      std::any_of(header->cells.begin(), header->cells.end(), looks_like_number)) {
    return;
  }
  warn(concat("the column names are taken from line ", header->line,
              ", and the lines above it are skipped"));
  rows.erase(rows.begin(), header);
}

/// Leaves only the names and the data, in rows of one width.
void square_up(Rows& rows, const Warn& warn) {
  const std::size_t usual = usual_width(rows);
  const auto is_comment = [&](const Record& row) {
    return row.cells.size() != usual && starts_with(row.cells[0], "#");
  };
  rows.erase(std::remove_if(rows.begin(), rows.end(), is_comment), rows.end());
  std::size_t width = 1;
  for (const Record& row : rows) {
    if (row.cells.size() == usual) width = std::max(width, filled_width(row));
  }
  drop_preamble(rows, width, warn);
  const std::size_t named = rows[0].cells.size();
  width = std::min(named, std::max(width, filled_width(rows[0])));
  for (Record& row : rows) {
    if (row.cells.size() < width || filled_width(row) > width) {
      fail("line ", row.line, " has ", row.cells.size(), " cells, but line ", rows[0].line, " has ",
           width, "; if the separator was misjudged, give --csv-delimiter");
    }
    row.cells.resize(width);
  }
}

std::vector<std::string> take_names(Rows& rows) {
  std::vector<std::string> names(rows[0].cells.size());
  if (!is_all_numbers(rows[0])) {
    names = std::move(rows[0].cells);
    rows.erase(rows.begin());
    if (starts_with(names[0], "# ")) names[0].erase(0, 2);  // as numpy.savetxt writes it
  }
  std::set<std::string> seen;
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = names[i].empty() ? concat("column_", i + 1) : unguarded(names[i]);
    if (!seen.insert(names[i]).second) fail("two columns are named '", names[i], "'");
  }
  return names;
}

void point_out_total(const Record& last, const Warn& warn) {
  const std::string label = lower_case(last.cells[0]);
  if (label == "total" || label == "totals" || label == "grand total" || label == "sum") {
    warn(concat("line ", last.line, " looks like a row of totals, and is read as data"));
  }
}

/// One column, read with one decimal mark.
struct Reading {
  std::vector<double> numbers;  ///< NaN for missing and unreadable cells
  std::size_t read = 0;
  std::size_t unreadable = 0;
  const Record* first_unreadable = nullptr;

  Reading(const Rows& rows, std::size_t column, char decimal) {
    for (const Record& row : rows) {
      const std::string& cell = row.cells[column];
      const auto number = is_identifier(cell) ? std::nullopt : number_in(cell, decimal);
      numbers.push_back(number.value_or(std::nan("")));
      if (number) {
        ++read;
      } else if (!is_missing(cell) && unreadable++ == 0) {
        first_unreadable = &row;
      }
    }
  }

  bool is_numeric() const { return read > 0 && unreadable == 0; }
};

/// The decimal marks with which a whole column reads as numbers.
std::string possible_marks(const Rows& rows, std::size_t column) {
  std::string marks;
  for (const char mark : {'.', ','}) {
    if (Reading(rows, column, mark).is_numeric()) marks += mark;
  }
  return marks;
}

/// For a column such as "1,250" that reads both ways, when the other columns do not settle it.
char unsettled_mark(const Records& records, std::size_t column) {
  const char* doubtful = records.delimiter == ';' ? ".," : ",";
  for (const Record& row : records.rows) {
    if (row.cells[column].find_first_of(doubtful) != std::string::npos) {
      fail("'", row.cells[column], "' in line ", row.line,
           " may have a decimal mark or a mark between thousands; give --csv-decimal point or "
           "--csv-decimal comma");
    }
  }
  return '.';
}

std::string decimal_marks(const Records& records, std::size_t width) {
  std::vector<std::string> possible;
  std::set<char> certain;
  for (std::size_t column = 0; column < width; ++column) {
    possible.push_back(possible_marks(records.rows, column));
    if (possible.back().size() == 1) certain.insert(possible.back()[0]);
  }
  const bool settled = certain.size() == 1;
  std::string marks(width, settled ? *certain.begin() : '.');
  for (std::size_t column = 0; column < width; ++column) {
    if (possible[column].size() == 1) marks[column] = possible[column][0];
    if (possible[column].size() == 2 && !settled) marks[column] = unsettled_mark(records, column);
  }
  return marks;
}

Attributes typed_column(const Rows& rows, std::size_t column, const std::string& name, char decimal,
                        const Warn& warn) {
  Reading reading(rows, column, decimal);
  if (reading.is_numeric()) {
    std::vector<std::int64_t> integers;
    for (const Record& row : rows) {
      const auto integer = parse_number<std::int64_t>(plain_spelling(row.cells[column], decimal));
      if (!integer) return std::move(reading.numbers);
      integers.push_back(*integer);
    }
    return integers;
  }
  if (reading.unreadable > 0 && reading.read >= reading.unreadable) {
    warn(concat("the column '", name, "' is read as text, because '",
                reading.first_unreadable->cells[column], "' in line ",
                reading.first_unreadable->line, " is not a number"));
  }
  std::vector<std::string> texts;
  for (const Record& row : rows) texts.push_back(unguarded(row.cells[column]));
  return texts;
}

}  // namespace

Attributes to_table(Records records, char decimal, const Warn& warn) {
  if (records.rows.empty()) fail("it is empty");
  square_up(records.rows, warn);
  const std::vector<std::string> names = take_names(records.rows);
  if (!records.rows.empty()) point_out_total(records.rows.back(), warn);
  const std::string marks =
      decimal != 0 ? std::string(names.size(), decimal) : decimal_marks(records, names.size());
  Attributes table = Attributes::group();
  for (std::size_t i = 0; i < names.size(); ++i) {
    table.set(names[i], typed_column(records.rows, i, names[i], marks[i], warn));
  }
  return table;
}

}  // namespace plenor::csv
