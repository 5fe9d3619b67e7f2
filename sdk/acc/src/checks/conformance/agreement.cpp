#include "checks/conformance/agreement.hpp"

#include <cmath>

namespace plenor {
namespace {

using Rule = Agreement::Rule;

void collect_numbers(const Attributes& content, std::vector<double>& numbers) {
  using Type = Attributes::Type;
  for (const auto& member : content.members()) collect_numbers(member.value, numbers);
  if (content.is_number() || content.type() == Type::integers || content.type() == Type::reals) {
    for (const double number : content.numbers()) numbers.push_back(number);
  }
}

std::vector<double> numbers_of(const Value& value) {
  std::vector<double> numbers;
  if (value.spec().kind == Kind::array) {
    visit_elements(value,
                   [&](auto* first, std::size_t count) { numbers.assign(first, first + count); });
  } else {
    collect_numbers(value.content(), numbers);
  }
  return numbers;
}

double tolerance_of(const Agreement& agreement, const Spec& spec,
                    const std::vector<double>& numbers) {
  if (agreement.rule != Rule::relative) return agreement.rule == Rule::share ? 1 : 0;
  double tolerance = spec.kind == Kind::array && !traits(spec.dtype).is_float ? 1 : 0;
  for (const double number : numbers) {
    if (std::isfinite(number)) tolerance = std::max(tolerance, agreement.bound * std::abs(number));
  }
  return tolerance;
}

}  // namespace

std::string disagreement(const Value& reference, const Value& result, const Agreement& agreement) {
  if (to_string(result.spec()) != to_string(reference.spec())) {
    return concat("it is a ", result.spec(), ", not a ", reference.spec());
  }
  if (agreement.rule == Rule::score) return "";
  const std::vector<double> expected = numbers_of(reference);
  const std::vector<double> actual = numbers_of(result);
  if (actual.size() != expected.size()) {
    return concat("it has ", actual.size(), " numbers, not ", expected.size());
  }
  const double tolerance = tolerance_of(agreement, reference.spec(), expected);
  std::vector<std::size_t> differing;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const bool same =
        actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]));
    if (!same && !(std::abs(actual[i] - expected[i]) <= tolerance)) differing.push_back(i);
  }
  const double share = agreement.rule == Rule::share ? agreement.bound : 0;
  if (static_cast<double>(differing.size()) <= share * static_cast<double>(expected.size()))
    return "";
  const std::size_t first = differing.front();
  return concat(differing.size(), " of ", expected.size(), " numbers differ; number ", first,
                " is ", actual[first], ", not ", expected[first]);
}

}  // namespace plenor
