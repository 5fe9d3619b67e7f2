#include "records.hpp"

#include <csv.h>

#include <map>
#include <memory>

#include "cells.hpp"
#include "plenor/abi/text_file.hpp"

namespace plenor::csv {
namespace {

constexpr std::size_t max_cells = std::size_t{1} << 25U;

/// Collects what libcsv finds. Exceptions must not pass through the library.
struct Collector {
  char delimiter;
  std::vector<Record> rows{};
  Record open{};
  bool filled = false;
  bool out_of_memory = false;
  bool too_wide = false;

  template <class Body>
  void guard(Body&& body) noexcept {
    try {
      body();
    } catch (const std::bad_alloc&) {
      out_of_memory = true;
    }
  }

  static void add_cell(void* text, std::size_t bytes, void* user) {
    auto& self = *static_cast<Collector*>(user);
    if (text == nullptr && self.delimiter == ' ') return;
    if (self.open.cells.size() == max_columns) {
      self.too_wide = true;
      return;
    }
    // A lone "" is how a table of one column holds an empty cell.
    self.filled = text != nullptr && self.open.cells.empty();
    self.guard([&] {
      self.open.cells.emplace_back(text == nullptr ? "" : static_cast<const char*>(text), bytes);
    });
  }

  static void end_row(int /*terminator*/, void* user) {
    auto& self = *static_cast<Collector*>(user);
    for (const std::string& cell : self.open.cells) self.filled = self.filled || !cell.empty();
    if (self.filled) self.guard([&] { self.rows.push_back(std::move(self.open)); });
    self.open = {};
    self.filled = false;
  }
};

/// Stops at a row that is too wide. The open row's line is that of a quotation that never ends.
Collector split_by(std::string_view text, char delimiter) {
  csv_parser parser{};
  csv_init(&parser, CSV_EMPTY_IS_NULL);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, &csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(delimiter));
  csv_set_blk_size(&parser, std::size_t{1} << 16U);
  Collector found{delimiter};
  for (std::size_t line = 1; !text.empty() && !found.too_wide; ++line) {
    const std::size_t bytes = std::min(text.find('\n'), text.size() - 1) + 1;
    if (found.open.line == 0) found.open.line = line;
    const std::size_t taken =
        csv_parse(&parser, text.data(), bytes, &Collector::add_cell, &Collector::end_row, &found);
    if (taken != bytes || found.out_of_memory) throw std::bad_alloc();
    if (trim(text.substr(0, bytes)).empty() && found.open.line == line) found.open.line = 0;
    text.remove_prefix(bytes);
  }
  return found;
}

/// The one that gives the most rows of one width. A comma also serves in numbers, so it loses ties.
char likely_delimiter(std::string_view text) {
  const std::string_view sample = text.substr(0, std::size_t{1} << 16U);
  char best = ',';
  std::ptrdiff_t most = 0;
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    const std::vector<Record> rows = split_by(sample, delimiter).rows;
    const std::size_t width = usual_width(rows);
    const std::ptrdiff_t alike = std::count_if(rows.begin(), rows.end(), [&](const Record& row) {
      return row.cells.size() == width &&
             (delimiter != ' ' ||
              std::all_of(row.cells.begin(), row.cells.end(), looks_like_number));
    });
    if (width > 1 && alike > most) {
      best = delimiter;
      most = alike;
    }
  }
  return best;
}

/// At most: a separator may also stand inside quotes.
std::size_t count_cells(std::string_view text, char delimiter) {
  std::size_t cells = 0;
  char last = '\n';
  for (const char letter : text) {
    const bool pads = letter == last && (letter == ' ' || letter == '\n');
    if ((letter == delimiter || letter == '\n') && !pads) ++cells;
    last = letter;
  }
  return cells;
}

}  // namespace

std::size_t usual_width(const std::vector<Record>& rows) {
  std::map<std::size_t, std::size_t> counts;
  for (const Record& row : rows) ++counts[row.cells.size()];
  std::pair<std::size_t, std::size_t> most;
  for (const auto& [width, count] : counts) most = std::max(most, {count, width});
  return most.second;
}

Records split_records(std::string text, char delimiter) {
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    fail("line ", std::count(text.data(), text.data() + zero, '\n') + 1,
         " holds a zero byte, so it is not a text table; save it as CSV");
  }
  if (!to_utf8(text, "UTF-8"))
    fail("its text is not UTF-8, UTF-16 or Windows-1252; save it as UTF-8");
  text += '\n';
  if (starts_with(lower_case(text.substr(0, 4)), "sep=") && text.find('\n') == 5) {
    if (delimiter == 0) delimiter = text[4];
    text.erase(0, 5);
  }
  if (delimiter == 0) delimiter = likely_delimiter(text);
  if (count_cells(text, delimiter) > max_cells)
    fail("it is beyond the limit of ", max_cells, " cells");
  Collector found = split_by(text, delimiter);
  if (found.too_wide) fail("it is beyond the limit of ", max_columns, " columns");
  if (found.open.line != 0)
    fail("a quotation that opens in line ", found.open.line, " is never closed");
  return {delimiter, std::move(found.rows)};
}

}  // namespace plenor::csv
