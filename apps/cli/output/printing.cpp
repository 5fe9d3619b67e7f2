#include "output/printing.hpp"

#include <fmt/core.h>

#include <utility>

#include "plenor/abi/json.hpp"

namespace plenor::cli {
namespace {

std::string dump(const Attributes& tree, int indent) {
  // File names need not be UTF-8.
  const Json json = encode_json(tree, [](double real) { return Json(real); });
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Attributes cell(const Attributes& column, std::size_t row) {
  if (column.type() == Attributes::Type::integers) return column.integers()[row];
  if (column.type() == Attributes::Type::reals) return column.reals()[row];
  return column.texts()[row];
}

void print_members(const Attributes& tree, std::size_t indent) {
  constexpr std::size_t most_items = 12;
  for (const auto& [name, value] : tree.members()) {
    fmt::print("{:{}}{}", "", indent, name.empty() ? "-" : name + ':');
    if (!value.members().empty()) {
      fmt::print("\n");
      print_members(value, indent + 2);
    } else if (value.size() > most_items) {
      fmt::print(" {} values, from {} to {}\n", value.size(), to_string(cell(value, 0)),
                 to_string(cell(value, value.size() - 1)));
    } else {
      fmt::print(" {}\n", to_string(value));
    }
  }
}

}  // namespace

std::string json_line(const Attributes& tree) { return dump(tree, -1); }

void print_tree(const Attributes& tree, bool as_json) {
  if (as_json) {
    fmt::print("{}\n", dump(tree, 2));
  } else if (tree.members().empty()) {
    fmt::print("{}\n", to_string(tree));
  } else {
    print_members(tree, 0);
  }
}

void print_table(const Attributes& table, bool as_json) {
  if (as_json) {
    Attributes rows = Attributes::list();
    for (std::size_t row = 0; row < table.rows(); ++row) {
      Attributes cells;
      for (const auto& [name, column] : table.members()) cells.set(name, cell(column, row));
      rows.push_back(std::move(cells));
    }
    return print_tree(rows, true);
  }
  std::vector<std::string> lines(table.rows() + 1);
  for (const auto& [name, column] : table.members()) {
    std::vector<std::string> cells{name};
    std::size_t width = name.size();
    for (std::size_t row = 0; row < table.rows(); ++row) {
      width = std::max(width, cells.emplace_back(to_string(cell(column, row))).size());
    }
    for (std::size_t line = 0; line < lines.size(); ++line) {
      lines[line] += fmt::format("{:<{}}  ", cells[line], width);
    }
  }
  for (const std::string& line : lines)
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
}

void print_entry(const std::string& term, const std::string& text, std::size_t indent) {
  constexpr std::size_t columns = 100;
  std::string line = term.empty() ? "" : "  " + term;
  const auto end_line = [&] { fmt::print("{}\n", std::exchange(line, "")); };
  if (!line.empty() && line.size() + 2 > indent) end_line();
  for (const std::string_view paragraph : split(text, "\n")) {
    for (const std::string_view word : split(paragraph, " ")) {
      if (line.size() > indent && line.size() + 1 + word.size() > columns) end_line();
      line.resize(line.size() > indent ? line.size() + 1 : indent, ' ');
      line += word;
    }
    end_line();
  }
}

}  // namespace plenor::cli
