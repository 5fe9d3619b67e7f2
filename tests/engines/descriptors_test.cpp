// Holds every loaded operation to its descriptor: its example must give the same result, as closely
// as it promises, on every device and with any tiling.
#include <cmath>

#include "support/harness.hpp"

namespace plenor::test {
namespace {

std::vector<std::string> operation_names() {
  std::vector<std::string> names;
  for (const OperationEntry& entry : registry().operations())
    names.push_back(entry.descriptor.name);
  return names;
}

Call example_of(const OperationDescriptor& operation) {
  Call call{operation.name, {}, operation.example.parameters};
  for (std::size_t i = 0; i < operation.example.inputs.size(); ++i) {
    const Input& input = operation.inputs.at(std::min(i, operation.inputs.size() - 1));
    call.arguments.push_back({input.name, random_array(operation.example.inputs[i], i)});
  }
  return call;
}

void collect_numbers(const Attributes& content, std::vector<double>& numbers) {
  using Type = Attributes::Type;
  for (const auto& member : content.members()) collect_numbers(member.value, numbers);
  if (content.is_number() || content.type() == Type::integers || content.type() == Type::reals) {
    for (const double number : content.numbers()) numbers.push_back(number);
  }
}

std::vector<double> numbers_of(const Value& value) {
  std::vector<double> numbers;
  if (value.spec().kind != Kind::array) {
    collect_numbers(value.content(), numbers);
    return numbers;
  }
  const std::byte* data = value.storage()->address(Region::whole(value.shape()));
  visit_dtype(value.dtype() == DType::bit ? DType::uint8 : value.dtype(), [&](auto zero) {
    const auto* first = reinterpret_cast<const decltype(zero)*>(data);
    numbers.assign(first, first + value.spec().bytes() / sizeof(zero));
  });
  return numbers;
}

void expect_agreement(const Value& reference, const Value& result, const Agreement& agreement) {
  using Rule = Agreement::Rule;
  ASSERT_EQ(to_string(result.spec()), to_string(reference.spec()));
  if (agreement.rule == Rule::score) return;
  const std::vector<double> expected = numbers_of(reference);
  const std::vector<double> actual = numbers_of(result);
  ASSERT_EQ(actual.size(), expected.size());

  double tolerance = agreement.rule == Rule::share ? 1 : 0;
  if (agreement.rule == Rule::relative) {
    if (reference.spec().kind == Kind::array && !traits(reference.dtype()).is_float) tolerance = 1;
    for (const double number : expected) {
      if (std::isfinite(number))
        tolerance = std::max(tolerance, agreement.bound * std::abs(number));
    }
  }
  double differing = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const bool same =
        actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]));
    if (!same && !(std::abs(actual[i] - expected[i]) <= tolerance)) ++differing;
  }
  const double allowed = agreement.rule == Rule::share ? agreement.bound : 0;
  EXPECT_LE(differing, allowed * static_cast<double>(expected.size()));
}

class EveryOperation : public testing::TestWithParam<std::string> {};

TEST_P(EveryOperation, AgreesAcrossDevicesAndTilingsAsItPromises) {
  const OperationDescriptor& operation = registry().operation(GetParam()).descriptor;
  EXPECT_FALSE(operation.summary.empty());
  EXPECT_FALSE(operation.example.command.empty());
  const Call call = example_of(operation);
  const Value reference = Analyser(registry(), on_host(1)).run(call);
  for (Settings settings : every_device()) {
    for (const Shape& tile : {Shape(), Shape{3, 7, 13}}) {
      settings.tile = tile;
      SCOPED_TRACE(describe(settings));
      expect_agreement(reference, Analyser(registry(), settings).run(call), operation.agreement);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Loaded, EveryOperation, testing::ValuesIn(operation_names()),
                         [](const testing::TestParamInfo<std::string>& operation) {
                           return join(split(operation.param, "."), "_");
                         });

}  // namespace
}  // namespace plenor::test
