#include <hdf5_hl.h>

#include "common/bytes.hpp"
#include "common/stamp.hpp"
#include "metadata.hpp"

namespace plenor::hdf5 {
namespace {

using Type = Attributes::Type;

void put(hid_t object, const std::string& name, hid_t type, const Shape& shape, const void* data) {
  if (name.empty() || H5Aexists(object, name.c_str()) > 0) return;
  const Handle attribute =
      H5Acreate2(object, name.c_str(), type, make_space(shape), H5P_DEFAULT, H5P_DEFAULT);
  if (shape.volume() > 0) check(H5Awrite(attribute, type, data));
}

void write_attribute(hid_t object, const std::string& name, const Attributes& value) {
  const Shape length{static_cast<Index>(value.size())};
  switch (value.type()) {
    case Type::integer:
      return put(object, name, H5T_NATIVE_INT64, {}, std::array{value.integer()}.data());
    case Type::real: return put(object, name, H5T_NATIVE_DOUBLE, {}, value.numbers().data());
    case Type::integers:
      return put(object, name, H5T_NATIVE_INT64, length, value.integers().data());
    case Type::reals: return put(object, name, H5T_NATIVE_DOUBLE, length, value.reals().data());
    case Type::text:
      return put(object, name, text_type(H5T_CSET_UTF8), {},
                 std::array{value.text().c_str()}.data());
    case Type::texts: {
      std::vector<const char*> pointers;
      for (const std::string& text : value.texts()) pointers.push_back(text.c_str());
      return put(object, name, text_type(H5T_CSET_UTF8), length, pointers.data());
    }
    default: return;
  }
}

void flatten(const std::string& name, const Attributes& value, Attributes& plain) {
  if (value.is_group()) {
    for (const auto& [member_name, member] : value.members()) {
      if (name.empty() && member_name == "arrays") continue;
      flatten(name.empty() ? member_name : concat(name, '.', member_name), member, plain);
    }
  } else if (value.type() == Type::boolean) {
    plain.set(name, value.boolean() ? 1 : 0);
  } else if (!value.is_none() && !plain.has(name)) {
    plain.set(name, value.type() == Type::list ? formats::to_json(value) : value);
  }
}

/// The datasets beside an array, for other programs: a scale for each axis, which is how xarray
/// knows the axes' names, and each of its `arrays`.
class Companions {
 public:
  Companions(hid_t group, std::string owner) : group_(group), owner_(std::move(owner)) {
    H5G_info_t info{};
    check(H5Gget_info(group, &info));
    if (info.nlinks > 1) prefix_ = owner_ + '_';
  }

  /// Without values, it only names the axis.
  void add_scale(hid_t dataset, int axis, const std::string& name, Index extent,
                 const std::vector<double>& values, bool is_derived) {
    Handle scale = create(name, {extent}, values);
    const std::string mark = concat(bare_axis_mark, std::string(10, ' '));
    check(H5DSset_scale(scale, values.empty() ? mark.c_str() : name.c_str()));
    if (is_derived) write_attribute(scale, companion_name, 1);
    check(H5DSattach_scale(dataset, scale, axis));
    scales_.push_back({name, extent, std::move(scale)});
  }

  void add_array(const std::string& name, const Attributes& array) {
    const Attributes& values = array["values"];
    if (array["shape"].type() != Type::integers || array["shape"].size() != 2 ||
        !is_numbers(values) || name.empty() || name.find_first_of("/.") != std::string::npos) {
      return;
    }
    const Shape shape{array["shape"].integers()[0], array["shape"].integers()[1]};
    const auto count = static_cast<Index>(values.size());
    if (std::min(shape[0], shape[1]) < 1 || std::max(shape[0], shape[1]) > count ||
        shape.volume() != count || (prefix_.empty() && name == owner_)) {
      return;
    }
    const Handle dataset = create(name, shape, values.numbers());
    write_attribute(dataset, companion_name, 1);
    for (int axis = 0; axis < 2; ++axis) {
      // Those of a second sensor end in _b.
      const std::string letter = concat("yx"[axis], formats::ends_with(name, "_b") ? "2" : "");
      const auto shared = std::find_if(scales_.begin(), scales_.end(), [&](const Scale& scale) {
        return scale.name == letter && scale.extent == shape[axis];
      });
      if (shared != scales_.end()) {
        check(H5DSattach_scale(dataset, shared->dataset, axis));
      } else {
        add_scale(dataset, axis, concat(name, '_', "yx"[axis]), shape[axis], {}, true);
      }
    }
  }

 private:
  struct Scale {
    std::string name;
    Index extent;
    Handle dataset;
  };

  Handle create(const std::string& wanted, const Shape& shape,
                const std::vector<double>& values) const {
    std::string name = prefix_ + wanted;
    while (H5Lexists(group_, name.c_str(), H5P_DEFAULT) > 0) name += '_';
    Handle dataset = H5Dcreate2(group_, name.c_str(), H5T_NATIVE_DOUBLE, make_space(shape),
                                H5P_DEFAULT, undated(H5P_DATASET_CREATE), H5P_DEFAULT);
    if (!values.empty()) {
      check(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
    }
    write_attribute(dataset, owner_name, owner_);
    return dataset;
  }

  hid_t group_;
  std::string owner_;
  std::string prefix_;  ///< where the group holds more than the owner
  std::vector<Scale> scales_;
};

}  // namespace

Attributes plain_attributes(const Attributes& attributes) {
  Attributes plain = Attributes::group();
  const Attributes& pixel_size = attributes["pixel_size"];
  if (pixel_size["unit"] == "um" || pixel_size["unit"] == "micron") {
    std::vector<double> sizes;
    for (const char* axis : {"z", "y", "x"}) {
      sizes.push_back(pixel_size[axis].is_number() ? pixel_size[axis].real() : 1);
    }
    plain.set(voxel_name, sizes);
  }
  flatten("", attributes, plain);
  return plain;
}

void write_metadata(hid_t group, const std::string& name, hid_t dataset, const Spec& spec) {
  write_attribute(dataset, stamp_name, formats::to_json(formats::make_stamp(spec)));
  Companions companions(group, name);
  for (int axis = 0; axis < spec.shape.rank(); ++axis) {
    const char letter = spec.axes[axis];
    const Index extent = spec.shape[axis];
    std::string label = lower_case({&letter, 1});
    if (label[0] == letter) label += '2';
    check(H5DSset_label(dataset, axis, label.c_str()));

    const Attributes& coordinates = spec.attributes["coordinates"][label];
    const Attributes& step =
        letter == 'T' ? spec.attributes["frame_interval"] : spec.attributes["pixel_size"][label];
    const bool given = is_numbers(coordinates) && static_cast<Index>(coordinates.size()) == extent;
    std::vector<double> values = given ? coordinates.numbers() : std::vector<double>();
    for (Index i = 0; !given && step.is_number() && i < extent && extent <= longest_attribute;
         ++i) {
      values.push_back(static_cast<double>(i) * step.real());
    }
    companions.add_scale(dataset, axis, letter == 'Q' ? concat('q', axis) : label, extent, values,
                         !given);
  }
  for (const auto& [array_name, array] : spec.attributes["arrays"].members()) {
    companions.add_array(array_name, array);
  }
  const Attributes plain = plain_attributes(spec.attributes);
  for (const auto& [attribute, value] : plain.members()) write_attribute(dataset, attribute, value);
}

}  // namespace plenor::hdf5
