// JSON: a table is a list of row objects, and any other document is a tree.
#include <cmath>
#include <limits>
#include <optional>
#include <unordered_map>

#include "common/json_limits.hpp"
#include "common/json_tree.hpp"
#include "common/text_writer.hpp"
#include "plenor/abi/text_file.hpp"
#include "plenor/plugin/entry.hpp"

namespace plenor::json {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Respells the bare NaN and Infinity that Python writes.
std::string standard_json(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> spellings{
      {{"NaN", "null"}, {"Infinity", "\"Infinity\""}, {"-Infinity", "\"-Infinity\""}}};
  std::string standard;
  standard.reserve(text.size());
  bool quoted = false;
  while (!text.empty()) {
    const char letter = text[0];
    std::string_view taken = text.substr(0, quoted && letter == '\\' ? 2 : 1);
    std::string_view given = taken;
    if (letter == '\0') fail("it holds a zero byte, so it is not JSON");
    if (letter == '"') quoted = !quoted;
    if (!quoted) {
      for (const auto& [bare, respelled] : spellings) {
        if (letter == bare[0] && text.substr(0, bare.size()) == bare) {
          taken = bare;
          given = respelled;
        }
      }
    }
    standard += given;
    text.remove_prefix(taken.size());
  }
  return standard;
}

Json parse(const std::string& text) {
  formats::require_json_limits(text);
  try {
    return Json::parse(standard_json(text));
  } catch (const Json::exception& fault) {
    const std::string_view message = fault.what();
    fail("it is not valid JSON: ", message.substr(message.find("] ") + 2));
  }
}

std::optional<double> real_of(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_null()) return std::numeric_limits<double>::quiet_NaN();
  if (value == "Infinity") return infinity;
  if (value == "-Infinity") return -infinity;
  return std::nullopt;
}

/// None unless `rows` is a list of objects in which each name has only numbers or only texts.
Attributes to_table(const Json& rows) {
  if (!rows.is_array()) return {};
  // Rows with few names in common would make a huge table of empty cells.
  std::size_t most_cells = std::size_t{1} << 20U;
  for (const Json& row : rows) most_cells += 2 * row.size();
  std::vector<std::string> names;
  std::unordered_map<std::string, Json> columns;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!rows[row].is_object() || rows[row].empty()) return {};
    for (const auto& cell : rows[row].items()) {
      if (cell.value().is_structured()) return {};
      if (columns.count(cell.key()) == 0) {
        names.push_back(cell.key());
        if (names.size() * rows.size() > most_cells) return {};
        columns[cell.key()] = Json::array_t(rows.size());
      }
      columns[cell.key()][row] = cell.value();
    }
  }
  Attributes table = Attributes::group();
  for (const std::string& name : names) {
    Json& cells = columns[name];
    Attributes column = formats::typed_array(cells, real_of);
    if (column.is_none()) {
      std::replace(cells.begin(), cells.end(), Json(), Json(""));
      column = formats::typed_array(cells, real_of);
    }
    if (column.is_none()) return {};
    table.set(formats::checked_text(name), std::move(column));
  }
  return table;
}

Json encode(const Attributes& value) {
  return encode_json(value, [](double real) {
    return std::isinf(real) ? Json(real > 0 ? "Infinity" : "-Infinity") : Json(real);
  });
}

std::string text_of(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// One row to a line.
std::string table_text(const Attributes& table) {
  const Json columns = encode(table);
  std::string text = "[";
  for (std::size_t row = 0; row < table.rows(); ++row) {
    std::vector<std::string> cells;
    for (const auto& column : columns.items()) {
      cells.push_back(text_of(column.key(), -1) + ": " + text_of(column.value().at(row), -1));
    }
    text += concat(row == 0 ? "" : ",", "\n  {", join(cells, ", "), '}');
  }
  return text + (table.rows() == 0 ? "]\n" : "\n]\n");
}

std::string tree_text(const Attributes& tree) { return text_of(encode(tree), 2) + '\n'; }

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  const Json document = parse(read_text_file(request.path));
  auto reader = std::make_unique<plugin::Reader>();
  reader->content = to_table(document);
  reader->spec = reader->content.is_none() ? Spec::tree() : Spec::table();
  if (reader->content.is_none()) reader->content = formats::to_tree(document, real_of);
  return reader;
}

std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec) {
  if (spec.kind == Kind::array) refuse("JSON holds tables and trees, not a ", spec);
  return std::make_unique<formats::TextWriter>(request,
                                               spec.kind == Kind::table ? table_text : tree_text);
}

plugin::Format format() {
  plugin::Format json;
  json.descriptor.name = "json";
  json.descriptor.summary = "JSON: a table as a list of row objects, or a tree";
  json.descriptor.extensions = {".json"};
  json.descriptor.writes = {Kind::table, Kind::tree};
  json.descriptor.holds = {"table", "tree"};
  json.open = &open;
  json.create = &create;
  return json;
}

}  // namespace
}  // namespace plenor::json

PLENOR_PLUGIN("json", plugin) { plugin.add(plenor::json::format()); }
