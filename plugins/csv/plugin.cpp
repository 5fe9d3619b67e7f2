// CSV and its relatives: one table, with the column names in the first row.
#include <cmath>
#include <filesystem>

#include "cells.hpp"
#include "plenor/abi/text_file.hpp"
#include "plenor/plugin/entry.hpp"
#include "table.hpp"

namespace plenor::csv {
namespace {

/// The character that an option names, or 0 for "auto".
char chosen_mark(const plugin::FileRequest& request, std::string_view option) {
  constexpr std::array<std::pair<std::string_view, char>, 6> marks{{{"comma", ','},
                                                                    {"semicolon", ';'},
                                                                    {"tab", '\t'},
                                                                    {"bar", '|'},
                                                                    {"space", ' '},
                                                                    {"point", '.'}}};
  for (const auto& [name, mark] : marks) {
    if (request.options[option].text() == name) return mark;
  }
  return 0;
}

class CsvWriter : public plugin::Writer {
 public:
  explicit CsvWriter(const plugin::FileRequest& request)
      : file_(request.file(plugin::File::Mode::create)),
        delimiter_(chosen_mark(request, "csv_delimiter")),
        decimal_(chosen_mark(request, "csv_decimal") == ',' ? ',' : '.') {
    const std::string extension = std::filesystem::u8path(request.name).extension().u8string();
    if (delimiter_ == 0 && lower_case(extension) == ".tsv") delimiter_ = '\t';
    if (delimiter_ == 0) delimiter_ = decimal_ == ',' ? ';' : ',';
  }

  void write_content(const Attributes& table) override {
    std::string text;
    const auto add_row = [&](auto&& cell_of) {
      for (const Attributes::Member& column : table.members()) text += cell_of(column) + delimiter_;
      if (!text.empty()) text.back() = '\n';
    };
    add_row([](const Attributes::Member& column) { return text_cell(column.name); });
    for (std::size_t row = 0; row < table.rows(); ++row) {
      add_row([&](const Attributes::Member& column) { return cell(column.value, row); });
    }
    file_.write(0, text.data(), text.size());
  }

 private:
  /// Quoted if any program might split it, whichever separator that program expects.
  static std::string text_cell(const std::string& text) {
    std::string cell = guarded(text);
    if (!cell.empty() && cell.find_first_of(",;|\t\"\r\n ") == std::string::npos) return cell;
    std::string quoted = "\"";
    for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
    return quoted + '"';
  }

  std::string real_cell(double real) const {
    if (std::isnan(real)) return "NaN";
    std::string cell = to_text(real);
    // A whole real keeps a fraction, so that its column reads back as reals.
    if (cell.find_first_not_of("-0123456789") == std::string::npos) cell += ".0";
    std::replace(cell.begin(), cell.end(), '.', decimal_);
    return delimiter_ == decimal_ ? '"' + cell + '"' : cell;
  }

  std::string cell(const Attributes& column, std::size_t row) const {
    if (column.type() == Attributes::Type::integers) return to_text(column.integers()[row]);
    if (column.type() == Attributes::Type::reals) return real_cell(column.reals()[row]);
    return text_cell(column.texts()[row]);
  }

  plugin::File file_;
  char delimiter_;
  char decimal_;
};

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  auto reader = std::make_unique<plugin::Reader>();
  reader->spec = Spec::table();
  reader->content =
      to_table(split_records(read_text_file(request.path), chosen_mark(request, "csv_delimiter")),
               chosen_mark(request, "csv_decimal"),
               [&](const std::string& message) { request.warn(message); });
  return reader;
}

std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec) {
  if (spec.kind != Kind::table) refuse("CSV holds a table, not a ", spec);
  return std::make_unique<CsvWriter>(request);
}

plugin::Format format() {
  plugin::Format csv;
  csv.descriptor.name = "csv";
  csv.descriptor.summary = "A table as separated text, also as spreadsheets save it";
  csv.descriptor.extensions = {".csv", ".tsv"};
  csv.descriptor.writes = {Kind::table};
  csv.descriptor.holds = {"table"};
  csv.descriptor.options = {
      Parameter::choice("csv_delimiter", "What separates the cells of a CSV file",
                        {"auto", "comma", "semicolon", "tab", "bar", "space"}),
      Parameter::choice("csv_decimal", "The decimal mark of a CSV file",
                        {"auto", "point", "comma"})};
  csv.open = &open;
  csv.create = &create;
  return csv;
}

}  // namespace
}  // namespace plenor::csv

PLENOR_PLUGIN("csv", plugin) { plugin.add(plenor::csv::format()); }
