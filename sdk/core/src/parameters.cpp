#include "plenor/core/parameters.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace plenor {
namespace {

constexpr std::int64_t longest_range = 1'000'000;

/// Insertions, deletions, changes and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above;
  std::vector<std::size_t> two_above;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t changed = above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, changed});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

double parse_real(std::string_view text) {
  const std::optional<double> number = parse_number<double>(text);
  if (number && std::isfinite(*number)) return *number;
  const bool comma = text.find(',') != std::string_view::npos;
  refuse('\'', text, "' is not a number", comma ? "; write a decimal point, not a comma" : "");
}

std::int64_t parse_integer(std::string_view text) {
  if (const auto number = parse_number<std::int64_t>(text)) return *number;
  const double real = parse_real(text);
  if (real != std::rint(real)) refuse('\'', text, "' is not a whole number");
  if (std::abs(real) > 0x1p53) refuse('\'', text, "' is too large");
  return static_cast<std::int64_t>(real);
}

std::vector<std::int64_t> parse_integers(std::string_view text, std::string_view separators) {
  std::vector<std::int64_t> numbers;
  for (const auto piece : split(text, separators)) numbers.push_back(parse_integer(piece));
  return numbers;
}

std::vector<double> parse_reals(std::string_view text) {
  std::vector<double> numbers;
  const std::vector<std::string_view> range = split(text, ":");
  if (range.size() == 1) {
    for (const auto piece : split(text, ",")) numbers.push_back(parse_real(piece));
    return numbers;
  }
  if (range.size() != 3) refuse('\'', text, "' is neither first:last:count nor a list like 1,2.5");
  const double first = parse_real(range[0]);
  const double last = parse_real(range[1]);
  const std::int64_t count = parse_integer(range[2]);
  if (count < 1 || count > longest_range) {
    refuse("the count in first:last:count must be from 1 to ", longest_range, ", not ", count);
  }
  const double step = count > 1 ? (last - first) / static_cast<double>(count - 1) : 0;
  for (std::int64_t i = 0; i < count; ++i) numbers.push_back(first + static_cast<double>(i) * step);
  if (count > 1) numbers.back() = last;
  return numbers;
}

bool parse_flag(const std::string& text) {
  const std::string word = lower_case(trim(text));
  if (word.empty() || word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  refuse('\'', text, "' is neither true nor false");
}

Attributes parse(Parameter::Type type, const std::string& text) {
  std::vector<std::int64_t> numbers;
  switch (type) {
    case Parameter::Type::flag: return parse_flag(text);
    case Parameter::Type::integer: return parse_integer(text);
    case Parameter::Type::real: return parse_real(text);
    case Parameter::Type::integers: return parse_integers(text, ",");
    case Parameter::Type::reals: return parse_reals(text);
    case Parameter::Type::region:
      numbers = parse_integers(text, ",");
      if (numbers.size() != 4) refuse('\'', text, "' is not a region x,y,width,height");
      if (numbers[2] < 1 || numbers[3] < 1) refuse("the region ", text, " has no width or height");
      return numbers;
    case Parameter::Type::size:
      numbers = parse_integers(text, "xX,");
      if (numbers.size() > 2) refuse('\'', text, "' is not a size like 30 or 640x480");
      return std::vector{numbers.front(), numbers.back()};
    case Parameter::Type::spans:
      numbers = parse_integers(text, ":,");
      if (numbers.size() % 2 != 0) refuse('\'', text, "' is not first:count");
      return numbers;
    default: return text;
  }
}

void check_range(const Parameter& parameter, const Attributes& value) {
  if (value.is_text() || parameter.type == Parameter::Type::flag) return;
  for (const double number : value.numbers()) {
    // Beyond this a sum of two, such as a region's end, could overflow.
    if (!value.is_number() && parameter.type != Parameter::Type::reals &&
        std::abs(number) > 0x1p53) {
      refuse(number, " is too large");
    }
    if (parameter.minimum.is_number()) {
      const double least = parameter.minimum.real();
      if (number < least || (parameter.excludes_minimum && number == least)) {
        refuse("must be ", parameter.excludes_minimum ? "above " : "at least ", least, ", not ",
               number);
      }
    }
    if (parameter.maximum.is_number() && number > parameter.maximum.real()) {
      refuse("must be at most ", parameter.maximum.real(), ", not ", number);
    }
  }
}

}  // namespace

std::string flag_of(std::string_view name) {
  std::string flag = concat("--", name);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

std::string name_of(std::string_view flag) {
  std::string name(flag.substr(std::min(flag.find_first_not_of('-'), flag.size())));
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

std::string suggestion(std::string_view given, const std::vector<std::string>& known) {
  const std::string word = lower_case(given.substr(0, 100));
  const std::string* nearest = nullptr;
  std::size_t least = 2 + word.size() / 4;
  for (const std::string& candidate : known) {
    std::size_t distance = edit_distance(word, lower_case(candidate));
    if (word.size() > 3 && candidate.find(word) != std::string::npos) {
      distance = std::min<std::size_t>(distance, 2);
    }
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? concat("; did you mean ", *nearest, '?') : "";
}

const Parameter* find_parameter(const std::vector<Parameter>& parameters, std::string_view name) {
  for (const Parameter& parameter : parameters) {
    if (parameter.name == name) return &parameter;
  }
  return nullptr;
}

Attributes check_parameter(const Parameter& parameter, const Attributes& value) {
  // Typed values go through text too, which keeps every digit, so that there is one set of rules.
  const std::string text = to_string(value);
  const std::vector<std::string>& words = parameter.choices;
  if (std::find(words.begin(), words.end(), text) != words.end()) return text;
  try {
    if (value.is_group() || value.type() == Attributes::Type::list)
      refuse("expected a plain value");
    if (parameter.type == Parameter::Type::choice) {
      refuse('\'', text, "' is none of ", join(words, ", "), suggestion(text, words));
    }
    Attributes typed = parse(parameter.type, text);
    check_range(parameter, typed);
    return typed;
  } catch (const Error& error) {
    const bool has_words = parameter.type != Parameter::Type::choice && !words.empty();
    refuse(flag_of(parameter.name), ": ", error.what(),
           has_words ? concat(" (it also takes ", join(words, ", "), ')') : "");
  }
}

Attributes check_parameters(const std::vector<Parameter>& parameters, const Attributes& given) {
  Attributes named;
  for (const auto& [name, value] : given.members()) {
    if (find_parameter(parameters, name_of(name)) == nullptr) refuse_unknown(parameters, name);
    named.set(name_of(name), value);
  }
  Attributes checked = Attributes::group();
  for (const Parameter& parameter : parameters) {
    const Attributes& value =
        named.has(parameter.name) ? named[parameter.name] : parameter.default_value;
    if (!value.is_none()) {
      checked.set(parameter.name, check_parameter(parameter, value));
    } else if (parameter.required()) {
      refuse(flag_of(parameter.name), " is missing: ", parameter.summary);
    }
  }
  return checked;
}

void refuse_unknown(const std::vector<Parameter>& parameters, std::string_view name) {
  std::vector<std::string> flags(parameters.size());
  std::transform(parameters.begin(), parameters.end(), flags.begin(),
                 [](const Parameter& parameter) { return flag_of(parameter.name); });
  refuse("there is no parameter ", flag_of(name), suggestion(flag_of(name), flags));
}

std::string form_of(const Parameter& parameter) {
  constexpr std::array forms{"",
                             "N",
                             "X",
                             "TEXT",
                             "",
                             "FILE",
                             "X,Y,W,H",
                             "WxH",
                             "FIRST:COUNT",
                             "N,N...",
                             "X,X...|FIRST:LAST:COUNT"};
  std::vector<std::string> ways = parameter.choices;
  const std::string form = forms.at(static_cast<std::size_t>(parameter.type));
  if (!form.empty()) ways.insert(ways.begin(), form);
  return join(ways, "|");
}

std::string rules_of(const Parameter& parameter) {
  std::vector<std::string> rules;
  if (!parameter.units.empty()) rules.push_back(parameter.units);
  if (parameter.minimum.is_number()) {
    rules.push_back(concat(parameter.excludes_minimum ? "above " : "at least ", parameter.minimum));
  }
  if (parameter.maximum.is_number()) rules.push_back(concat("at most ", parameter.maximum));
  if (parameter.required()) rules.emplace_back("required");
  if (!parameter.default_value.is_none() && parameter.type != Parameter::Type::flag) {
    rules.push_back(concat("default ", parameter.default_value));
  }
  return join(rules, "; ");
}

std::uint64_t parse_bytes(std::string_view flag, std::string_view text) {
  const std::string lower = lower_case(trim(text));
  const std::size_t digits = std::min(lower.find_first_not_of("0123456789."), lower.size());
  std::optional<double> amount = parse_number<double>(lower.substr(0, digits));
  std::string_view unit = trim(std::string_view(lower).substr(digits));
  const std::size_t power = unit.empty() ? 0 : std::string_view("kmgt").find(unit[0]) + 1;
  if (power > 0) unit.remove_prefix(unit.substr(1) == "ib" ? 2 : 1);
  if (amount) amount = std::ldexp(*amount, static_cast<int>(10 * power));
  if (!amount || !(unit.empty() || unit == "b") || *amount < 1 || *amount > 0x1p60) {
    refuse(flag, ": '", text, "' is not a size like 512M or 2G");
  }
  return static_cast<std::uint64_t>(*amount);
}

}  // namespace plenor
