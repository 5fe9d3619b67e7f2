// Arithmetic on pixels: the four operations, and a user's formula.
#include "formula.hpp"
#include "images.hpp"
#include "operations.hpp"
#include "wide.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

constexpr const char* rounding_rule =
    "A smaller input repeats over a larger one, as a plane does over a stack. An integer result is "
    "rounded (ties to even) and clamped to its type's range, and NaN gives 0.";

/// The smallest type that holds the values of both.
DType common_dtype(DType a, DType b) {
  if (traits(a).is_float || traits(b).is_float) {
    return fits_float32(a) && fits_float32(b) ? DType::float32 : DType::float64;
  }
  for (const DType both : {DType::uint8, DType::int8, DType::uint16, DType::int16, DType::uint32,
                           DType::int32, DType::uint64, DType::int64}) {
    const auto holds = [&](DType one) {
      return range_of(both).low <= range_of(one).low && range_of(both).high >= range_of(one).high;
    };
    if (holds(a) && holds(b)) return both;
  }
  return DType::float64;
}

/// Whether all that goes in is whole, and float64 could round it or the result.
bool needs_wide(const std::vector<Argument>& operands, double number, DType result) {
  bool wide = is_wide_integer(result);
  for (const Argument& operand : operands) {
    if (traits(operand.value.dtype()).is_float) return false;
    wide = wide || is_wide_integer(operand.value.dtype());
  }
  return wide && number == std::rint(number) && std::abs(number) <= 0x1p64;
}

/// A product beyond 128 bits is beyond every type's range.
Wide clamped_product(Wide a, Wide b) {
  Wide product = 0;
  if (!__builtin_mul_overflow(a, b, &product)) return product;
  return (Wide{1} << 126) * ((a < 0) == (b < 0) ? 1 : -1);
}

struct Arithmetic {
  const char* name;
  const char* summary;
  const char* example;
  PointStep step;
  /// The same for 64-bit integers. There is none if the results are fractions.
  WideFunction exact{};

  bool gives_fractions() const { return !exact; }

  void operator()(Job& job) const {
    const Attributes& value = job.parameter("value");
    if (job.has_input("b") != value.is_none()) {
      refuse("improc.", name, " takes either a second image or --value");
    }
    PointStep chosen = step;
    std::vector<Argument> operands{{"a", image_input(job, "a")}};
    if (value.is_none()) {
      operands.push_back({"b", image_input(job, "b")});
    } else {
      chosen.numbers.set("b", value);
    }
    DType dtype = common_dtype(operands.front().value.dtype(), operands.back().value.dtype());
    if (gives_fractions()) dtype = common_dtype(dtype, DType::float32);
    chosen.dtype = chosen_dtype(job, dtype);
    const double number = value.is_none() ? 0 : value.real();
    job.set_output("image",
                   exact && needs_wide(operands, number, *chosen.dtype)
                       ? add_exact(job, operands, exact, *chosen.dtype, static_cast<Wide>(number))
                       : add_point(job, chosen, operands));
  }
};

Operation operation_of(const Arithmetic& arithmetic) {
  OperationDescriptor about;
  about.name = concat("improc.", arithmetic.name);
  about.summary = arithmetic.summary;
  about.details = rounding_rule;
  about.inputs = {{"a", "An image or stack"},
                  {"b", "A second one, unless --value is given", Input::Use::optional}};
  about.outputs = {
      {"image", concat("For each pixel, ",
                       arithmetic.gives_fractions() ? "a / b" : arithmetic.step.expression)}};
  about.parameters = {
      Parameter::real("value", "A number to use in place of a second image").optional(),
      dtype_parameter(arithmetic.gives_fractions()
                          ? "The result's type; by default a float type that holds both inputs"
                          : "The result's type; by default the smallest that holds both inputs")};
  about.example = {arithmetic.example,
                   {Spec::array(DType::uint16, {5, 37, 53}), Spec::array(DType::uint16, {37, 53})}};
  about.agreement = {Agreement::Rule::relative, 1e-6};
  return {about, arithmetic};
}

void plan_expression(Job& job) {
  std::vector<std::string> names;
  std::vector<Argument> operands;
  DType dtype = DType::float32;
  for (const Argument& input : job.inputs("images")) {
    const std::string name =
        input.label.empty() ? std::string(1, static_cast<char>('a' + names.size())) : input.label;
    if (!is_formula_name(name)) {
      refuse("a formula cannot use the name '", name,
             "': take letters, digits and _, and no digit first");
    }
    if (std::count(names.begin(), names.end(), name) > 0)
      refuse("two inputs are named '", name, '\'');
    operands.push_back({operand_name(names.size()), as_image(job, input.value), name});
    names.push_back(name);
    dtype = common_dtype(dtype, operands.back().value.dtype());
  }
  PointStep step = parse_formula(job.parameter("formula").text(), names);
  step.dtype = chosen_dtype(job, dtype);
  job.set_output("image", add_point(job, step, operands));
}

}  // namespace

Value converted(Job& job, const Value& image, DType dtype) {
  if (image.dtype() == dtype) return image;
  if (is_wide_integer(image.dtype()) && is_wide_integer(dtype)) {
    return add_exact(job, {{"a", image}}, on_wide(std::plus<>()), dtype);
  }
  return add_point(job, {"a", on_host([](auto a) { return a; }), {}, dtype}, {{"a", image}});
}

Operation add() {
  return operation_of({"add",
                       "Adds an image or a number to an image",
                       "first.tif second.tif --dtype uint32 -o total.tif",
                       {"a + b", on_host([](auto a, auto b) { return a + b; })},
                       on_wide(std::plus<>())});
}

Operation subtract() {
  return operation_of({"subtract",
                       "Subtracts an image or a number from an image",
                       "stack.tif dark.tif -o corrected.tif",
                       {"a - b", on_host([](auto a, auto b) { return a - b; })},
                       on_wide(std::minus<>())});
}

Operation multiply() {
  return operation_of({"multiply",
                       "Multiplies an image by an image or a number",
                       "dim.png --value 1.5 -o bright.png",
                       {"a * b", on_host([](auto a, auto b) { return a * b; })},
                       on_wide([](Wide a, Wide b) { return clamped_product(a, b); })});
}

Operation divide() {
  return operation_of({"divide",
                       "Divides an image by an image or a number",
                       "stack.tif flat.tif -o even.tif",
                       {"exact_divide(a, b)", on_host([](auto a, auto b) { return a / b; })}});
}

Operation expression() {
  OperationDescriptor about;
  about.name = "improc.expression";
  about.summary = "Computes a formula for each pixel of one or more images";
  about.details = concat(
      "Name an input as NAME=FILE; unnamed ones are a, b, c and so on, by their place. A formula "
      "has numbers, pi, nan, inf, + - * / % ^, < <= > >= == != (true is 1), && || !, c ? x : y, "
      "and the functions where, clamp, min, max, pow, hypot, atan2, abs, sqrt, exp, log, log2, "
      "log10, sin, cos, tan, floor, ceil, round and isnan. It is worked out in float32, or in "
      "float64 if an input or the result needs that. ",
      rounding_rule);
  about.inputs = {{"images", "Up to eight images or stacks", Input::Use::repeated}};
  about.outputs = {{"image", "The formula's value at each pixel"}};
  about.parameters = {
      Parameter::of(Parameter::Type::text, "formula", "What to compute"),
      dtype_parameter("The result's type; by default a float type that holds every input")};
  about.example = {
      "raw=raw.tif dark=dark.tif flat=flat.tif --formula '(raw-dark)/(flat-dark)' -o even.tif",
      {Spec::array(DType::uint16, {37, 53})},
      Attributes::group({{"formula", "sqrt(a) * 2 - 1"}})};
  about.agreement = {Agreement::Rule::relative, 1e-5};
  return {about, plan_expression};
}

}  // namespace plenor::improc
