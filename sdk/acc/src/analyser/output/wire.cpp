#include "analyser/output/wire.hpp"

namespace plenor {
namespace {

template <class Number>
std::vector<Number> get_numbers(const Get& get, std::size_t count) {
  std::vector<Number> numbers(count);
  get(numbers.data(), count * sizeof(Number));
  return numbers;
}

}  // namespace

void put_number(const Put& put, std::int64_t number) { put(&number, sizeof(number)); }

std::int64_t get_number(const Get& get) { return get_numbers<std::int64_t>(get, 1).front(); }

// A text goes in pieces, so that a wrong length cannot claim much memory.
constexpr std::size_t text_piece = 1 << 20;

void put_text(const Put& put, std::string_view text) {
  put_number(put, static_cast<std::int64_t>(text.size()));
  for (std::size_t done = 0; done < text.size(); done += text_piece) {
    put(text.data() + done, std::min(text_piece, text.size() - done));
  }
}

std::string get_text(const Get& get) {
  const auto length = static_cast<std::uint64_t>(get_number(get));
  std::string text;
  while (text.size() < length) {
    const std::size_t done = text.size();
    text.resize(done + std::min<std::uint64_t>(text_piece, length - done));
    get(text.data() + done, text.size() - done);
  }
  return text;
}

void put_shape(const Put& put, const Shape& shape) {
  put_number(put, shape.rank());
  for (const Index extent : shape) put_number(put, extent);
}

Shape get_shape(const Get& get) {
  const std::int64_t rank = get_number(get);
  if (rank < 0 || rank > Shape::max_rank) fail("a shape has ", rank, " axes");
  Shape shape;
  while (shape.rank() < rank) {
    const Index extent = get_number(get);
    if (extent < 0 || extent > max_elements) fail("a shape has an extent of ", extent);
    shape.push_back(extent);
  }
  return shape;
}

std::string packed_rows(const Attributes& table) {
  std::string packed;
  const Put put = appending_to(packed);
  put_number(put, static_cast<std::int64_t>(table.rows()));
  for (const auto& [name, column] : table.members()) {
    if (column.type() == Attributes::Type::integers) {
      put(column.integers().data(), column.size() * sizeof(std::int64_t));
    } else if (column.type() == Attributes::Type::reals) {
      put(column.reals().data(), column.size() * sizeof(double));
    } else {
      for (const std::string& text : column.texts()) put_text(put, text);
    }
  }
  return packed;
}

Attributes unpacked_rows(std::string_view packed, const Attributes& columns) {
  const Get get = taking_from(packed);
  const auto rows = static_cast<std::uint64_t>(get_number(get));
  if (rows > packed.size()) fail("a table claims ", rows, " rows");
  Attributes table = Attributes::group();
  for (const auto& [name, column] : columns.members()) {
    if (column.type() == Attributes::Type::integers) {
      table.set(name, get_numbers<std::int64_t>(get, rows));
    } else if (column.type() == Attributes::Type::reals) {
      table.set(name, get_numbers<double>(get, rows));
    } else {
      std::vector<std::string> texts;
      while (texts.size() < rows) texts.push_back(get_text(get));
      table.set(name, std::move(texts));
    }
  }
  return table;
}

Put appending_to(std::string& bytes) {
  return [&bytes](const void* data, std::size_t count) {
    if (count > 0) bytes.append(static_cast<const char*>(data), count);
  };
}

Get taking_from(std::string_view bytes) {
  return [bytes](void* data, std::size_t count) mutable {
    if (count > bytes.size()) fail("a record ends early");
    if (count > 0) std::memcpy(data, bytes.data(), count);
    bytes.remove_prefix(count);
  };
}

}  // namespace plenor
