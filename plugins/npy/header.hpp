// The header of a NumPy .npy file: a signature, a version, and a Python dictionary.
#pragma once

#include <string>
#include <string_view>

#include "common/dense.hpp"

namespace plenor::npy {

inline constexpr std::string_view signature = "\x93NUMPY";

struct Header {
  Shape shape;
  DType stored = DType::uint8;  ///< uint16 for half floats
  bool half = false;
  bool boolean = false;
  bool swapped = false;
  bool fortran_order = false;
  std::uint64_t size = 0;
};

namespace detail {

/// The dictionary from the value of `key` on.
inline std::string_view value_of(std::string_view dictionary, std::string_view key) {
  std::size_t at = dictionary.find(concat('\'', key, '\''));
  if (at == std::string_view::npos) at = dictionary.find(concat('"', key, '"'));
  at = dictionary.find(':', at);
  if (at == std::string_view::npos) fail("the npy header is corrupt: it has no '", key, "'");
  return trim(dictionary.substr(at + 1));
}

inline void parse_type(std::string_view value, Header& header) {
  if (formats::starts_with(value, "[")) fail("it holds records, and not an array of numbers");
  const auto pieces = split(value, "'\"");
  std::string_view name = pieces.size() > 2 ? pieces[1] : "";
  const std::string written(name);
  header.swapped = formats::starts_with(name, formats::machine_is_big_endian() ? "<" : ">");
  if (name.find_first_of("<>|=") == 0) name.remove_prefix(1);
  header.half = name == "f2";
  if (header.half) name = "u2";
  header.boolean = name == "b1" || name == "?";
  if (header.boolean) name = "u1";
  for (std::size_t i = 1; i < dtype_traits.size(); ++i) {
    const DTypeTraits& type = dtype_traits[i];
    if (name == concat(type.name[0], type.bytes)) {
      header.stored = static_cast<DType>(i);
      return;
    }
  }
  fail("its type '", written, "' is not a boolean, an integer, or a real of up to 64 bits");
}

inline Shape parse_shape(std::string_view value) {
  const std::size_t end = value.find(')');
  if (!formats::starts_with(value, "(") || end == std::string_view::npos) {
    fail("the npy header is corrupt: its shape is not a tuple");
  }
  auto pieces = split(value.substr(1, end - 1), ",");
  if (pieces.back().empty()) pieces.pop_back();
  if (pieces.size() > Shape::max_rank) fail("it has more than the limit of 16 axes");
  Shape shape;
  for (std::string_view piece : pieces) {
    if (formats::ends_with(piece, "L")) piece.remove_suffix(1);  // Python 2
    const auto extent = parse_number<Index>(piece);
    if (!extent) fail("the npy header is corrupt: '", piece, "' is not a size within the limit");
    shape.push_back(*extent);
  }
  return shape;
}

}  // namespace detail

/// Parses the first bytes of a file.
inline Header parse_header(std::string_view head) {
  if (!formats::starts_with(head, signature)) fail("it does not start as an npy file does");
  if (head.size() < 12) fail("the file is cut off inside its header");
  if (head[6] < 1 || head[6] > 3) fail("npy version ", int{head[6]}, " is not known");
  const int length_bytes = head[6] == 1 ? 2 : 4;
  Header header;
  header.size = 8 + length_bytes + formats::load_unsigned(&head[8], length_bytes, false);
  if (header.size > head.size()) fail("the file is cut off inside its header, or that is corrupt");
  const std::string_view dictionary = head.substr(0, header.size).substr(8 + length_bytes);
  detail::parse_type(detail::value_of(dictionary, "descr"), header);
  header.shape = detail::parse_shape(detail::value_of(dictionary, "shape"));
  const std::string_view order = detail::value_of(dictionary, "fortran_order");
  header.fortran_order = formats::starts_with(order, "True");
  if (!header.fortran_order && !formats::starts_with(order, "False")) {
    fail("the npy header is corrupt: its order is neither True nor False");
  }
  return header;
}

inline std::string make_header(const Spec& spec) {
  const DTypeTraits& type = traits(spec.dtype);
  const char order = type.bytes == 1 ? '|' : (formats::machine_is_big_endian() ? '>' : '<');
  std::string text = concat("{'descr': '", order, type.name[0], type.bytes,
                            "', 'fortran_order': False, 'shape': (", join(spec.shape, ", "),
                            spec.shape.rank() == 1 ? "," : "", "), }");
  constexpr Index preamble = 10;
  const Index length = round_up(preamble + static_cast<Index>(text.size()) + 1, 64) - preamble;
  text.resize(length - 1, ' ');
  return concat(signature, '\1', '\0', static_cast<char>(length % 256),
                static_cast<char>(length / 256), text, '\n');
}

}  // namespace plenor::npy
