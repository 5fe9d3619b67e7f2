#include "plenor/acc/conformance.hpp"

#include <cmath>
#include <future>

#include "plenor/math/random.hpp"

namespace plenor {
namespace {

using Rule = Agreement::Rule;

/// Packed bits count as their bytes.
template <class Visit>
void visit_elements(const Value& dense, const Visit& visit) {
  std::byte* data = dense.storage()->address(Region::whole(dense.shape()));
  visit_dtype(dense.dtype() == DType::bit ? DType::uint8 : dense.dtype(), [&](auto zero) {
    visit(reinterpret_cast<decltype(zero)*>(data), dense.spec().bytes() / sizeof(zero));
  });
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

/// How `result` breaks the agreement, or "".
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

class Checker {
 public:
  Checker(const Registry& registry, const OperationEntry& entry)
      : registry_(registry), entry_(entry), operation_(entry.descriptor) {}

  void check_descriptor() const {
    if (operation_.name.rfind(entry_.plugin + '.', 0) != 0) {
      fail("start its name with '", entry_.plugin,
           ".', so that it cannot clash with another plugin's");
    }
    const auto require_summaries = [](const auto& parts) {
      for (const auto& part : parts) {
        if (part.summary.empty()) fail("give '", part.name, "' a summary");
      }
    };
    require_summaries(std::vector{operation_});
    require_summaries(operation_.inputs);
    require_summaries(operation_.outputs);
    require_summaries(operation_.parameters);
    if (operation_.example.command.empty()) fail("give it an example.command, for help");
  }

  void check_example() const { compare_everywhere(example({})); }

  void check_odd_sizes() const {
    for (const Shape& size : {Shape{1, 1}, Shape{1, 67}, Shape{35, 1}, Shape{33, 31}}) {
      const Call call = example(size);
      if (accepts(call)) about(concat("at ", size), [&] { compare_everywhere(call); });
    }
  }

  void check_cancelling() const {
    using namespace std::chrono_literals;
    const Call call = example({1500, 1500});
    if (!accepts(call)) return;
    const Analyser analyser(registry_, places().back());
    // Otherwise a driver's compiler would be timed.
    analyser.run(example({}));
    Observer observer;
    auto job = std::async(std::launch::async,
                          [&] { analyser.load(analyser.plan(call, observer).front(), observer); });
    job.wait_for(20ms);
    observer.cancel();
    if (job.wait_for(2s) != std::future_status::ready) {
      fail("it runs on for seconds after a cancel: call Tile::report or Job::report in long loops");
    }
    try {
      job.get();
    } catch (const Error& error) {
      if (error.status() != Status::cancelled) throw;
    }
  }

 private:
  /// With a `size`, that is the rows and columns of every input.
  Call example(const Shape& size) const {
    Call call{operation_.name, {}, operation_.example.parameters};
    for (Spec spec : operation_.example.inputs) {
      if (operation_.inputs.empty()) fail("its example has inputs, but it takes none");
      if (size.rank() > 0 && spec.axis('Y') >= 0 && spec.axis('X') >= 0) {
        spec.shape[spec.axis('Y')] = size[0];
        spec.shape[spec.axis('X')] = size[1];
      }
      const std::size_t number = call.arguments.size();
      const Input& input = operation_.inputs[std::min(number, operation_.inputs.size() - 1)];
      const bool is_array = spec.kind == Kind::array;
      call.arguments.push_back(
          {input.name, is_array ? random_array(spec, number) : Value(spec, spec.attributes)});
    }
    return call;
  }

  /// An operation may refuse a size, as long as its plan does.
  bool accepts(const Call& call) const {
    try {
      Observer observer;
      Analyser(registry_, places().back()).plan(call, observer);
      return !call.arguments.empty();
    } catch (const Error& error) {
      if (error.status() == Status::device_failed) throw;
      return false;
    }
  }

  /// The host first, then every usable device with each variant of the kernels.
  std::vector<Settings> places() const {
    std::vector<Settings> places{{"host", "auto", 0, 0, {}}};
    const auto& accelerators = registry_.devices().accelerators;
    for (std::size_t index = 1; index < accelerators.size(); ++index) {
      if (*accelerators[index]->device().unusable != '\0') continue;
      for (const char* kernels : {"gpu", "cpu"})
        places.push_back({to_text(index), kernels, 0, 0, {}});
    }
    return places;
  }

  /// Nothing if the operation has only kernels and the place is the host.
  std::optional<Value> run_at(const Settings& place, const Call& call) const {
    try {
      return Analyser(registry_, place).run(call);
    } catch (const Error& error) {
      if (error.status() == Status::device_failed && place.device == "host") return std::nullopt;
      throw;
    }
  }

  void compare_everywhere(const Call& call) const {
    std::optional<Value> reference;
    const auto compare = [&](const std::optional<Value>& result, const char* advice) {
      if (!reference) reference = result;
      if (!reference || !result) return;
      const std::string how = disagreement(*reference, *result, operation_.agreement);
      if (!how.empty()) fail(how, ". ", advice);
    };
    for (Settings place : places()) {
      const std::string name = place.device == "host" ? "on host"
                                                      : concat("on device ", place.device, " with ",
                                                               place.kernels, " kernels");
      about(name, [&] {
        place.tile = {max_elements};
        compare(run_at(place, call),
                "Check that the kernels and the host map compute the same, or state a looser "
                "agreement");
        place.tile = {3, 7, 13};
        compare(
            run_at(place, call),
            "That is in small tiles, and the whole is right: the halo or footprint is probably too "
            "small, or a map ignores where its tile starts");
      });
    }
    if (!reference) fail("it has only kernels, and there is no device to run them on");
  }

  const Registry& registry_;
  const OperationEntry& entry_;
  const OperationDescriptor& operation_;
};

}  // namespace

Value random_array(const Spec& spec, std::uint64_t seed) {
  Value array = Value::zeros(spec);
  Random random(seed);
  visit_elements(array, [&](auto* first, std::size_t count) {
    using T = std::remove_pointer_t<decltype(first)>;
    std::generate_n(first, count, [&] {
      return std::is_floating_point_v<T> ? static_cast<T>(random.uniform())
                                         : static_cast<T>(random.bits());
    });
  });
  return array;
}

std::vector<Check> checks_of(const Registry& registry, const OperationEntry& operation) {
  const Checker checker(registry, operation);
  return {{"descriptor", [checker] { checker.check_descriptor(); }},
          {"example", [checker] { checker.check_example(); }},
          {"odd sizes", [checker] { checker.check_odd_sizes(); }},
          {"cancelling", [checker] { checker.check_cancelling(); }}};
}

}  // namespace plenor
