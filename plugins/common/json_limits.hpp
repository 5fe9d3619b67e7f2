// What a JSON text may hold, checked before a parser spends stack, memory or time on it.
#pragma once

#include <array>
#include <string_view>

#include "plenor/abi/error.hpp"

namespace plenor::formats {

/// Throws Error beyond a limit. Whether the text is JSON at all is left to the parser.
inline void require_json_limits(std::string_view text) {
  constexpr std::size_t most_values = std::size_t{1} << 25U;
  constexpr std::size_t deepest = 60;
  // Names are looked up one by one, so an object costs the square of its members.
  constexpr std::size_t most_members = 16384;
  std::array<std::size_t, deepest + 1> members{};
  std::size_t depth = 0;
  std::size_t values = 1;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quoted && letter == '\\') ++at;
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    const bool opens = letter == '[' || letter == '{';
    if (opens && ++depth > deepest) fail("it is nested beyond the limit of ", deepest, " levels");
    if (opens) members[depth] = 0;
    if ((letter == ']' || letter == '}') && depth > 0) --depth;
    if (letter == ':' && ++members[depth] > most_members) {
      fail("an object is beyond the limit of ", most_members, " members");
    }
    if ((opens || letter == ',') && ++values > most_values) {
      fail("it is beyond the limit of ", most_values, " values");
    }
  }
}

}  // namespace plenor::formats
