#include "checks/conformance/trials.hpp"

#include <cmath>
#include <filesystem>

#include "checks/conformance/agreement.hpp"
#include "plenor/core/file.hpp"
#include "plenor/math/random.hpp"

namespace plenor {
namespace {

Trial grown(Trial trial, std::size_t bytes) {
  if (trial.inputs.empty() || trial.inputs.front().kind != Kind::array) return trial;
  const Spec first = trial.inputs.front();
  const bool is_stack = first.axis('T') == 0 || first.axis('Z') == 0;
  const double growth = static_cast<double>(bytes) / static_cast<double>(first.bytes());
  const double factor = std::max(1.0, is_stack ? growth : std::sqrt(growth));
  for (Spec& spec : trial.inputs) {
    for (const char letter : is_stack ? first.axes.substr(0, 1) : "YX") {
      if (spec.axis(letter) < 0) continue;
      Index& extent = spec.shape[spec.axis(letter)];
      // An even extent stays even, for pictures that are split in two.
      extent += 2 * static_cast<Index>(static_cast<double>(extent) * (factor - 1) / 2);
    }
  }
  return trial;
}

}  // namespace

Trial example_of(const OperationDescriptor& operation) {
  return {example_case, operation.example.inputs, operation.example.parameters};
}

Call call_of(const OperationDescriptor& operation, const Trial& trial, const Shape& size) {
  Call call{operation.name, {}, trial.parameters};
  for (Spec spec : trial.inputs) {
    if (operation.inputs.empty()) fail("its example has inputs, but it takes none");
    if (size.rank() > 0 && spec.axis('Y') >= 0 && spec.axis('X') >= 0) {
      spec.shape[spec.axis('Y')] = size[0];
      spec.shape[spec.axis('X')] = size[1];
    }
    const std::size_t number = call.arguments.size();
    const Input& input = operation.inputs[std::min(number, operation.inputs.size() - 1)];
    call.arguments.push_back({input.name, spec.kind == Kind::array
                                              ? random_array(spec, number, trial.density)
                                              : Value(spec, spec.attributes)});
  }
  return call;
}

std::list<PendingFile> write_files(Attributes& parameters) {
  std::list<PendingFile> files;
  const Attributes given = parameters;
  for (const auto& [name, value] : given.members()) {
    if (!value.is_group()) continue;
    const auto target =
        std::filesystem::temp_directory_path() / concat("plenor-trial-", value["file"].text());
    const std::string& path = files.emplace_back(target.u8string(), PendingFile::Type::file).path();
    const std::string& text = value["text"].text();
    File(path, File::Mode::create).write(0, text.data(), text.size());
    parameters.set(name, path);
  }
  return files;
}

Value random_array(const Spec& spec, std::uint64_t seed, double density) {
  Value array = Value::zeros(spec);
  Random random(seed);
  const auto is_kept = [&] { return density >= 1 || random.uniform() < density; };
  const auto kept_bits = [&] {
    std::uint64_t bits = 0;
    for (int bit = 0; bit < 8; ++bit) bits |= std::uint64_t{is_kept()} << bit;
    return bits;
  };
  visit_elements(array, [&](auto* first, std::size_t count) {
    using T = std::remove_pointer_t<decltype(first)>;
    std::generate_n(first, count, [&] {
      if (spec.dtype == DType::bit) {
        const std::uint64_t kept = kept_bits();
        return static_cast<T>(random.bits() & kept);
      }
      if (!is_kept()) return T{};
      return std::is_floating_point_v<T> ? static_cast<T>(random.uniform())
                                         : static_cast<T>(random.bits());
    });
  });
  return array;
}

Call example_call(const OperationDescriptor& operation, std::size_t bytes) {
  return call_of(operation, grown(example_of(operation), bytes));
}

}  // namespace plenor
