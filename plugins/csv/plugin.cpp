// CSV and its relatives: one table, with the column names in the first row.
#include "common/bytes.hpp"
#include "common/text_writer.hpp"
#include "plenor/abi/text_file.hpp"
#include "plenor/plugin/entry.hpp"
#include "table.hpp"
#include "writer.hpp"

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
  const char decimal = chosen_mark(request, "csv_decimal") == ',' ? ',' : '.';
  char delimiter = chosen_mark(request, "csv_delimiter");
  if (delimiter == 0 && formats::ends_with(lower_case(request.name), ".tsv")) delimiter = '\t';
  if (delimiter == 0) delimiter = decimal == ',' ? ';' : ',';
  return std::make_unique<formats::TextWriter>(
      request, [=](const Attributes& table) { return table_text(table, delimiter, decimal); });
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
