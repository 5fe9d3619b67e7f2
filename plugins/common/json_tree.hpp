// JSON as attributes. Dialects differ in what stands for a real, which `real_of` says: it takes a
// Json, and gives a std::optional<double>.
#pragma once

#include <limits>
#include <optional>

#include "plenor/abi/json.hpp"

namespace plenor::formats {

inline std::string checked_text(std::string text) {
  if (text.find('\0') != std::string::npos) fail("a text holds the character \\u0000");
  return text;
}

inline bool is_integer(const Json& value) {
  constexpr std::uint64_t largest = std::numeric_limits<std::int64_t>::max();
  return value.is_number_unsigned() ? value.get<std::uint64_t>() <= largest
                                    : value.is_number_integer();
}

/// Integers, reals or texts; none if the items are of no one such type.
template <class RealOf>
Attributes typed_array(const Json& items, RealOf real_of) {
  const auto all = [&](auto test) { return std::all_of(items.begin(), items.end(), test); };
  if (all(is_integer)) return items.get<std::vector<std::int64_t>>();
  if (all([&](const Json& item) { return real_of(item).has_value(); })) {
    std::vector<double> reals;
    for (const Json& item : items) reals.push_back(real_of(item).value_or(0));
    return reals;
  }
  if (!all([](const Json& item) { return item.is_string(); })) return {};
  std::vector<std::string> texts;
  for (const Json& item : items) texts.push_back(checked_text(item.get<std::string>()));
  return texts;
}

/// Counts into `nodes`, where an array of numbers or of texts is one.
template <class RealOf>
Attributes counted_tree(const Json& value, RealOf real_of, std::size_t& nodes) {
  constexpr std::size_t most_nodes = std::size_t{1} << 20U;
  if (++nodes > most_nodes) {
    fail("it is no table, and beyond the limit of ", most_nodes, " nodes for a tree");
  }
  if (value.is_null() || value.is_discarded()) return {};
  if (value.is_boolean()) return value.get<bool>();
  if (is_integer(value)) return value.get<std::int64_t>();
  if (const std::optional<double> real = real_of(value)) return *real;
  if (value.is_string()) return checked_text(value.get<std::string>());
  if (value.is_object()) {
    Attributes group = Attributes::group();
    for (const auto& member : value.items()) {
      group.set(checked_text(member.key()), counted_tree(member.value(), real_of, nodes));
    }
    return group;
  }
  if (value.empty()) return Attributes::list();
  Attributes items = typed_array(value, real_of);
  if (items.is_none()) {
    for (const Json& item : value) items.push_back(counted_tree(item, real_of, nodes));
  }
  return items;
}

/// Throws Error beyond the limit of nodes. The text must have passed require_json_limits(), which
/// bounds the depth.
template <class RealOf>
Attributes to_tree(const Json& value, RealOf real_of) {
  std::size_t nodes = 0;
  return counted_tree(value, real_of, nodes);
}

}  // namespace plenor::formats
