#include "files/inputs.hpp"

#include "files/image_series.hpp"

namespace plenor {
namespace {

class PaletteStorage : public Storage {
 public:
  PaletteStorage(std::shared_ptr<Storage> colours, Value indices)
      : colours_(std::move(colours)), indices_(std::move(indices)) {}

  void read(const Region& region, void* data) const override { colours_->read(region, data); }
  const Value& indices() const { return indices_; }

 private:
  std::shared_ptr<Storage> colours_;
  Value indices_;
};

/// Whether at most one axis is longer than 1.
bool is_vector(const Shape& shape) {
  return shape.rank() > 0 && shape.volume() == *std::max_element(shape.begin(), shape.end());
}

/// Named as the column of a CSV file without a heading is.
Value as_column(const Value& vector) {
  const Attributes column = visit_dtype(vector.dtype(), [&](auto zero) {
    std::vector<decltype(zero)> numbers(vector.shape().volume());
    if (!numbers.empty()) vector.read(Region::whole(vector.shape()), numbers.data());
    return std::vector<double>(numbers.begin(), numbers.end());
  });
  return Value(Spec::table(), Attributes::group({{"column_1", column}}))
      .with_origin(vector.origin());
}

}  // namespace

Value with_indices(const Value& colours, Value indices) {
  return Value(colours.spec(),
               std::make_shared<PaletteStorage>(colours.storage(), std::move(indices)))
      .with_origin(colours.origin());
}

Value fitted_to_input(const OperationDescriptor& operation, const Attributes& parameters,
                      const Argument& argument) {
  const Value& value = argument.value;
  if (value.spec().kind != Kind::array) return value;
  if (parameters["3d"] == true) require_all_planes(value.spec());
  if (value.pending()) return value;
  const bool takes_table =
      std::any_of(operation.inputs.begin(), operation.inputs.end(), [&](const Input& input) {
        return input.name == argument.input && input.kind == Kind::table;
      });
  if (takes_table && is_vector(value.shape()) && value.dtype() != DType::bit) {
    return as_column(value);
  }
  if (argument.input == "labels") {
    const auto* palette = dynamic_cast<const PaletteStorage*>(value.storage().get());
    return palette != nullptr ? palette->indices() : value;
  }
  const bool takes_frames = std::any_of(operation.inputs.begin(), operation.inputs.end(),
                                        [](const Input& input) { return input.name == "frames"; });
  return takes_frames ? as_one_run(value) : value;
}

}  // namespace plenor
