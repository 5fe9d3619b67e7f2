// Point operations: each output pixel follows from the input pixels at the same place.
//
//     PLENOR_PLUGIN("acme", plugin) {
//       plenor::OperationDescriptor gain;
//       gain.name = "acme.gain";
//       gain.summary = "Multiplies each pixel by a factor";
//       gain.parameters = {plenor::Parameter::real("factor", "The gain").by_default(2)};
//       plugin.add(plenor::plugin::point_operation(
//           gain, "image * factor", [](auto image, auto factor) { return image * factor; }));
//     }
//
// That runs on every device, on any type and size, and fuses with the point steps around it.
#pragma once

#include <optional>

#include "plenor/plugin/operation.hpp"
#include "plenor/plugin/point_pass.hpp"

namespace plenor::plugin {

struct PointStep {
  /// Scalar OpenCL C over the operands and numbers, which are all of the type `real`. Write 0.5f
  /// rather than 0.5, since some devices have no doubles. Never build it from a user's text.
  /// exact_divide(a, b) and exact_sqrt(a) round correctly on every device.
  std::string expression;
  /// The same for the host, from on_host(). Without it the step needs a device.
  PointFunction on_host{};
  /// A group of named numbers. They are kernel arguments, so other values need no new build.
  Attributes numbers{};
  /// Of the result, which is rounded (ties to even) and clamped; NaN gives 0 in an integer type.
  /// By default it is the first operand's.
  std::optional<DType> dtype{};
  /// What `real` is. By default float32, unless that cannot hold an operand or the result.
  std::optional<DType> working{};
};

/// Whether float32 holds every value of the type.
constexpr bool fits_float32(DType dtype) {
  return traits(dtype).bytes <= 2 || dtype == DType::float32;
}

namespace detail {

template <class Function, class Real, std::size_t... Row>
void apply_to_rows(const Function& function, const void* const* rows, Real* results,
                   std::size_t count, std::index_sequence<Row...> /*arity*/) {
  if constexpr (std::is_invocable_v<Function, decltype(static_cast<void>(Row), Real{})...>) {
    const std::array<const Real*, sizeof...(Row)> reals{static_cast<const Real*>(rows[Row])...};
    for (std::size_t i = 0; i < count; ++i) {
      results[i] = static_cast<Real>(function(reals[Row][i]...));
    }
  } else {
    static_assert(sizeof...(Row) < 16, "the function takes a real for each operand and number");
    apply_to_rows(function, rows, results, count, std::make_index_sequence<sizeof...(Row) + 1>());
  }
}

/// Lines the axes of `part` up with those of `whole`: by their letters, or else from the last one.
inline std::optional<Shape> line_up(const Spec& part, const Spec& whole) {
  Shape by_letter;
  Shape from_last;
  std::size_t next = 0;
  for (int axis = 0; axis < part.shape.rank(); ++axis) {
    from_last.push_back(whole.shape.rank() - part.shape.rank() + axis);
    next = whole.axes.find(part.axes[static_cast<std::size_t>(axis)], next);
    if (next != std::string::npos) by_letter.push_back(static_cast<Index>(next++));
  }
  for (const Shape& axes : {by_letter, from_last}) {
    bool fits = axes.rank() == part.shape.rank();
    for (int axis = 0; fits && axis < axes.rank(); ++axis) {
      const Index extent = whole.shape[static_cast<int>(axes[axis])];
      fits = part.shape[axis] == extent || part.shape[axis] == 1 || extent == 1;
    }
    if (fits) return axes;
  }
  return std::nullopt;
}

/// Gives the operands as sources, and the shape, axes and attributes of their result.
inline Spec broadcast(const std::vector<Argument>& operands,
                      std::vector<PointChain::Source>& sources) {
  const auto name = [](const Argument& operand) {
    return concat(operand.value.origin(operand.label.empty() ? operand.input : operand.label),
                  " (a ", operand.value.spec(), ')');
  };
  const auto smaller = [](const Argument& a, const Argument& b) {
    return std::pair(a.value.shape().rank(), a.value.shape().volume()) <
           std::pair(b.value.shape().rank(), b.value.shape().volume());
  };
  const Argument& largest = *std::max_element(operands.begin(), operands.end(), smaller);
  Spec whole = largest.value.spec();
  for (const Argument& operand : operands) {
    const Spec& part = operand.value.spec();
    const std::optional<Shape> axes = line_up(part, whole);
    if (!axes) fail(name(operand), " does not fit ", name(largest));
    if (part.dtype == DType::bit) fail(name(operand), " must be converted to uint8 first");
    for (int axis = 0; axis < axes->rank(); ++axis) {
      if (part.shape[axis] != 1) whole.shape[static_cast<int>((*axes)[axis])] = part.shape[axis];
    }
    if (!whole.attributes.has("pixel_size") && part.attributes.has("pixel_size")) {
      whole.attributes.set("pixel_size", part.attributes["pixel_size"]);
    }
    sources.push_back({part.dtype, part.shape, *axes});
  }
  return Spec::array(whole.dtype, whole.shape, whole.axes, whole.attributes);
}

/// A chain of one step, which it describes to the host.
class FusablePass final : public PointPass {
 public:
  FusablePass(PointChain one_step, Spec output)
      : PointPass(std::move(one_step), std::move(output)), numbers_(step().numbers) {
    for (const PointChain::Operand& operand : step().operands) {
      operands_.push_back({operand.name.c_str(), abi::lend(chain().sources[operand.number].axes)});
    }
    point_ = {sizeof(point_),
              step().expression.c_str(),
              static_cast<std::int32_t>(step().working),
              operands_.data(),
              numbers_.get(),
              step().on_host ? &evaluate : nullptr};
  }

  Layout layout() const override {
    Layout layout = PointPass::layout();
    layout.point = &point_;
    return layout;
  }

 private:
  const PointChain::Step& step() const { return chain().steps.front(); }

  static plenor_status evaluate(void* self, const void* const* rows, void* results,
                                std::size_t count, plenor_error* error) {
    const PointChain::Step& step = static_cast<const FusablePass&>(pass_of(self)).step();
    return abi::guard(error, [&] { step.on_host(step.working, rows, results, count); });
  }

  abi::AttributesView numbers_;
  std::vector<plenor_operand> operands_;
  plenor_point point_{};
};

}  // namespace detail

/// `function` takes each operand and then each number, as floats or as doubles.
template <class Function>
PointFunction on_host(Function function) {
  return [function](DType working, const void* const* rows, void* results, std::size_t count) {
    const std::index_sequence<0> one;
    if (working == DType::float32) {
      detail::apply_to_rows(function, rows, static_cast<float*>(results), count, one);
    } else {
      detail::apply_to_rows(function, rows, static_cast<double*>(results), count, one);
    }
  };
}

/// Adds a point step to a plan. An operand's `input` is its name in the expression.
///
/// A smaller operand repeats over the largest, as a plane does over a stack, and the result has the
/// largest one's axes and attributes. Throws Error if they do not fit.
inline Value add_point(Job& job, const PointStep& step, const std::vector<Argument>& operands) {
  if (operands.empty() || operands.size() > PointChain::max_sources ||
      step.numbers.size() > PointChain::max_numbers) {
    refuse("a step over pixels takes 1 to ", PointChain::max_sources, " images and at most ",
           PointChain::max_numbers, " numbers");
  }
  PointChain chain;
  Spec output = detail::broadcast(operands, chain.sources);
  output.dtype = step.dtype.value_or(operands.front().value.dtype());
  bool single = fits_float32(output.dtype);
  std::vector<PointChain::Operand> names;
  std::vector<Value> inputs;
  for (const Argument& operand : operands) {
    single = single && fits_float32(operand.value.dtype());
    names.push_back({operand.input, false, inputs.size()});
    inputs.push_back(operand.value);
  }
  const DType working = step.working.value_or(single ? DType::float32 : DType::float64);
  chain.steps.push_back(
      {step.expression, names, step.numbers, working, output.dtype, step.on_host});
  return job.add<detail::FusablePass>(inputs, std::move(chain), std::move(output));
}

/// An operation whose expression names the descriptor's inputs and its numeric parameters. The
/// optional `function` takes them in that order. The result has the first input's type, or the one
/// that a parameter called `dtype` names.
///
/// Left empty, the descriptor gets an input and an output called `image`, and an example.
template <class Function = std::nullptr_t>
Operation point_operation(OperationDescriptor descriptor, const std::string& expression,
                          Function function = nullptr) {
  if (descriptor.inputs.empty()) descriptor.inputs = {{"image", "Any image or stack"}};
  if (descriptor.outputs.empty()) descriptor.outputs = {{"image", "The result"}};
  if (descriptor.example.inputs.empty()) {
    descriptor.example.inputs.assign(descriptor.inputs.size(), Spec::array(DType::uint8, {37, 53}));
    descriptor.agreement = {Agreement::Rule::relative, 1e-5};
  }
  if (descriptor.example.command.empty()) {
    for (const Input& input : descriptor.inputs) descriptor.example.command += input.name + ".tif ";
    descriptor.example.command += "-o result.tif";
  }
  PointStep model{expression};
  if constexpr (!std::is_null_pointer_v<Function>) model.on_host = on_host(std::move(function));
  return {descriptor, [descriptor, model](Job& job) {
            PointStep step = model;
            for (const Parameter& parameter : descriptor.parameters) {
              const Attributes& value = job.parameter(parameter.name);
              if (parameter.name == "dtype") {
                if (value.is_text()) step.dtype = parse_dtype(value.text());
              } else if (parameter.type == Parameter::Type::flag) {
                step.numbers.set(parameter.name, value.boolean() ? 1 : 0);
              } else {
                step.numbers.set(parameter.name,
                                 about(parameter.name, [&] { return value.real(); }));
              }
            }
            std::vector<Argument> operands;
            operands.reserve(descriptor.inputs.size());
            for (const Input& input : descriptor.inputs) {
              operands.push_back({input.name, job.input(input.name)});
            }
            job.set_output(descriptor.outputs.front().name.c_str(), add_point(job, step, operands));
          }};
}

}  // namespace plenor::plugin
