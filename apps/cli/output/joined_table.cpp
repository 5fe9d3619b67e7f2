#include "output/joined_table.hpp"

#include <cmath>

namespace plenor::cli {
namespace {

/// `column` in the plainest type that also holds `other`. One that is missing gets `rows` blanks.
Attributes widened(const Attributes& column, const Attributes& other, std::size_t rows) {
  if (column.type() == other.type() || column.type() == Attributes::Type::texts) return column;
  if (other.type() != Attributes::Type::texts) {
    return column.is_none() ? std::vector(rows, std::nan("")) : column.numbers();
  }
  std::vector<std::string> texts(rows);
  for (std::size_t row = 0; row < column.size(); ++row) {
    texts[row] = column.type() == Attributes::Type::integers ? to_text(column.integers()[row])
                                                             : to_text(column.reals()[row]);
  }
  return texts;
}

}  // namespace

void join_rows(Attributes& joined, const std::string& file, const Attributes& table) {
  Attributes more = Attributes::group({{"file", std::vector(table.rows(), file)}});
  for (const auto& [name, column] : table.members()) {
    more.set(name == "file" ? "file_2" : name, column);
  }
  if (joined.is_none()) {
    joined = std::move(more);
    return;
  }
  const std::size_t rows = joined.rows();
  for (const auto& [name, column] : more.members()) {
    if (joined[name].type() != column.type()) joined.set(name, widened(joined[name], column, rows));
  }
  for (const auto& [name, column] : joined.members()) {
    more.set(name, widened(more[name], column, table.rows()));
  }
  joined.append_rows(more);
}

}  // namespace plenor::cli
