// JSON: a table is a list of row objects, and any other document is a tree.
#include <cmath>
#include <limits>
#include <optional>
#include <unordered_map>

#include "common/json_limits.hpp"
#include "plenor/abi/json.hpp"
#include "plenor/abi/text_file.hpp"
#include "plenor/plugin/entry.hpp"

namespace plenor::json {
namespace {

constexpr std::size_t most_values = std::size_t{1} << 25U;
/// Of a tree. An array of numbers or of texts counts as one.
constexpr std::size_t most_nodes = std::size_t{1} << 20U;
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
  formats::require_json_limits(text, most_values);
  try {
    return Json::parse(standard_json(text));
  } catch (const Json::exception& fault) {
    const std::string_view message = fault.what();
    fail("it is not valid JSON: ", message.substr(message.find("] ") + 2));
  }
}

const std::string& checked(const std::string& text) {
  if (text.find('\0') != std::string::npos) fail("a text holds the character \\u0000");
  return text;
}

bool is_integer(const Json& value) {
  constexpr std::uint64_t largest = std::numeric_limits<std::int64_t>::max();
  return value.is_number_unsigned() ? value.get<std::uint64_t>() <= largest
                                    : value.is_number_integer();
}

std::optional<double> real_of(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_null()) return std::numeric_limits<double>::quiet_NaN();
  if (value == "Infinity") return infinity;
  if (value == "-Infinity") return -infinity;
  return std::nullopt;
}

/// Integers, reals or texts; none if the items are of no one such type.
Attributes typed_array(const Json& items) {
  const auto all = [&](auto test) { return std::all_of(items.begin(), items.end(), test); };
  if (all(is_integer)) return items.get<std::vector<std::int64_t>>();
  if (all([](const Json& item) { return real_of(item).has_value(); })) {
    std::vector<double> reals;
    for (const Json& item : items) reals.push_back(real_of(item).value_or(0));
    return reals;
  }
  if (!all([](const Json& item) { return item.is_string(); })) return {};
  std::vector<std::string> texts;
  for (const Json& item : items) texts.push_back(checked(item.get<std::string>()));
  return texts;
}

Attributes to_tree(const Json& value, std::size_t& nodes) {
  if (++nodes > most_nodes)
    fail("it is no table, and beyond the limit of ", most_nodes, " nodes for a tree");
  if (value.is_null()) return {};
  if (value.is_boolean()) return value.get<bool>();
  if (is_integer(value)) return value.get<std::int64_t>();
  if (const std::optional<double> real = real_of(value)) return *real;
  if (value.is_string()) return checked(value.get<std::string>());
  if (value.is_object()) {
    Attributes group = Attributes::group();
    for (const auto& member : value.items()) {
      group.set(checked(member.key()), to_tree(member.value(), nodes));
    }
    return group;
  }
  Attributes items = value.empty() ? Attributes::list() : typed_array(value);
  if (items.is_none()) {
    for (const Json& item : value) items.push_back(to_tree(item, nodes));
  }
  return items;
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
    Attributes column = typed_array(cells);
    if (column.is_none()) {
      std::replace(cells.begin(), cells.end(), Json(), Json(""));
      column = typed_array(cells);
    }
    if (column.is_none()) return {};
    table.set(checked(name), std::move(column));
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
  return text + (table.rows() == 0 ? "]" : "\n]");
}

class JsonWriter : public plugin::Writer {
 public:
  JsonWriter(const plugin::FileRequest& request, Kind kind)
      : file_(request.file(plugin::File::Mode::create)), kind_(kind) {}

  void write_content(const Attributes& content) override {
    const std::string text =
        (kind_ == Kind::table ? table_text(content) : text_of(encode(content), 2)) + '\n';
    file_.write(0, text.data(), text.size());
  }

 private:
  plugin::File file_;
  Kind kind_;
};

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  const Json document = parse(read_text_file(request.path));
  auto reader = std::make_unique<plugin::Reader>();
  reader->content = to_table(document);
  reader->spec = reader->content.is_none() ? Spec::tree() : Spec::table();
  std::size_t nodes = 0;
  if (reader->content.is_none()) reader->content = to_tree(document, nodes);
  return reader;
}

std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec) {
  if (spec.kind == Kind::array) refuse("JSON holds tables and trees, not a ", spec);
  return std::make_unique<JsonWriter>(request, spec.kind);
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
