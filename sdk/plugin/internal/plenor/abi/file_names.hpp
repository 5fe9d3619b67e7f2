// The numbers in the names of files, as cameras and people write them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plenor/abi/text.hpp"

namespace plenor {

/// "12", "-0.25", or a date and time such as "2024-01-05_12-30-45".
struct NameNumber {
  std::size_t begin = 0;  ///< of its first digit
  std::size_t end = 0;
  long double whole = 0;
  long double fraction = 0;
  int decimals = 0;
  int dashes = 0;  ///< right before it: separators, or a minus sign
  bool is_clock = false;
};

/// A file's name or relative path, apart from its numbers. Those in the extension do not count.
struct NumberedName {
  explicit NumberedName(std::string path) : text(std::move(path)) {
    const std::size_t dot = text.rfind('.');
    const bool has_extension = dot != std::string::npos && text.find('/', dot) == std::string::npos;
    extension = has_extension ? dot : text.size();
    std::size_t passed = 0;
    for (std::size_t at = 0; (at = text.find_first_of(digits, passed)) < extension;) {
      NameNumber number = read_number(at);
      for (; at > passed && (text[at - 1] == '-' || text[at - 1] == '+'); --at) {
        number.dashes += text[at - 1] == '-' ? 1 : 0;
      }
      pattern += lower_case(text.substr(passed, at - passed)) + '\0';
      passed = numbers.emplace_back(number).end;
    }
    pattern += lower_case(text.substr(passed));
  }

  /// The letters before a number, in lower case: "ch" in "a_ch01", and "z" in "z_-2".
  std::string label(std::size_t number) const {
    const std::string before = lower_case(text.substr(0, numbers[number].begin));
    const std::size_t end = before.find_last_not_of("_-+= ") + 1;
    const std::size_t first = before.substr(0, end).find_last_not_of("abcdefghijklmnopqrstuvwxyz");
    return before.substr(first + 1, end - (first + 1));
  }

  std::string text;
  std::string pattern;    ///< the same for all names that differ only in their numbers
  std::size_t extension;  ///< where it starts
  std::vector<NameNumber> numbers;

 private:
  static constexpr const char* digits = "0123456789";

  std::size_t digits_at(std::size_t at) const {
    return at >= extension ? 0 : std::min(text.find_first_not_of(digits, at), extension) - at;
  }

  /// The end of runs of digits of those lengths, one of `marks` apart; or 0 if they are not there.
  std::size_t runs_at(std::size_t at, std::initializer_list<std::size_t> lengths,
                      std::string_view marks) const {
    const std::size_t first = at;
    for (const std::size_t length : lengths) {
      if (at != first) {
        if (marks.find(text[at]) == std::string_view::npos) return 0;
        ++at;
      }
      if (digits_at(at) != length) return 0;
      at += length;
    }
    return at;
  }

  /// The end of a date, a time of day or both; or 0.
  std::size_t clock_at(std::size_t at) const {
    const std::string year = text.substr(at, 4);
    const std::size_t date = std::max(runs_at(at, {4, 2, 2}, "-_."), runs_at(at, {8}, ""));
    if (date == 0 || year < "1970" || year > "2099") return runs_at(at, {2, 2, 2}, "-.:hm");
    if (text[date] == '/') return date;
    return std::max({date, runs_at(date + 1, {2, 2, 2}, "-_.:hm"), runs_at(date + 1, {6}, "")});
  }

  NameNumber read_number(std::size_t at) const {
    const std::size_t clock = clock_at(at);
    NameNumber number{at, clock > 0 ? clock : at + digits_at(at)};
    for (; at < number.end; ++at) {
      if (digits_at(at) > 0) number.whole = number.whole * 10 + (text[at] - '0');
    }
    // No camera counts to ten million files, but clocks count seconds since 1970.
    number.is_clock = clock > 0 || number.whole >= 1e7L;
    const std::size_t decimals = text[at] == '.' ? digits_at(at + 1) : 0;
    if (decimals == 0) return number;
    number.decimals = static_cast<int>(decimals);
    number.end += 1 + decimals;
    for (std::size_t digit = number.end - 1; digit > at; --digit) {
      number.fraction = (number.fraction + (text[digit] - '0')) / 10;
    }
    return number;
  }
};

/// Like natural_less, but the digits after a decimal point count as a fraction.
inline bool decimal_less(std::string_view a, std::string_view b) {
  const auto padded = [](std::string_view name) {
    constexpr std::size_t places = 18;
    std::string text;
    for (std::size_t at = 0; at < name.size();) {
      const std::size_t end = std::min(name.find_first_not_of("0123456789", at), name.size());
      const bool fraction =
          end > at && at > 1 && name[at - 1] == '.' && name[at - 2] >= '0' && name[at - 2] <= '9';
      text += name.substr(at, std::max<std::size_t>(end - at, 1));
      if (fraction) text.append(places - std::min(places, end - at), '0');
      at = std::max(end, at + 1);
    }
    return text;
  };
  const std::string left = padded(a);
  const std::string right = padded(b);
  return left == right ? a < b : natural_less(left, right);
}

}  // namespace plenor
