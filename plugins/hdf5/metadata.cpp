#include "metadata.hpp"

#include <hdf5_hl.h>

#include "common/stamp.hpp"

namespace plenor::hdf5 {
namespace {

using Type = Attributes::Type;
using Texts = std::vector<std::string>;

constexpr const char* stamp_name = "plenor";
constexpr const char* companion_name = "plenor_companion";
constexpr const char* voxel_name = "element_size_um";  // z, y, x, as Fiji and ilastik have it
constexpr Index longest_attribute = 1 << 20;

std::string letter_of(const Spec& spec, int axis) { return lower_case(spec.axes.substr(axis, 1)); }

bool is_numbers(const Attributes& value) {
  return value.type() == Type::reals || value.type() == Type::integers;
}

Handle text_type(H5T_cset_t characters) {
  Handle type = H5Tcopy(H5T_C_S1);
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, characters));
  return type;
}

Texts read_texts(hid_t attribute, hid_t type, Index count) {
  Texts texts;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> pointers(count);
    check(H5Aread(attribute, text_type(H5Tget_cset(type)), pointers.data()));
    for (char* pointer : pointers) {
      texts.push_back(abi::text(pointer));
      H5free_memory(pointer);
    }
    return texts;
  }
  const std::size_t size = H5Tget_size(type);
  std::string letters(size * count, '\0');
  check(H5Aread(attribute, type, letters.data()));
  for (Index i = 0; i < count; ++i) texts.emplace_back(letters.substr(i * size, size).c_str());
  return texts;
}

template <class Number>
std::vector<Number> read_numbers(hid_t attribute, Index count) {
  std::vector<Number> numbers(count);
  check(H5Aread(attribute, native_type(dtype_of<Number>()), numbers.data()));
  return numbers;
}

/// None unless it holds numbers or text.
Attributes read_attribute(hid_t attribute) {
  const Handle type = H5Aget_type(attribute);
  const Handle space = H5Aget_space(attribute);
  const Index count = H5Sget_simple_extent_npoints(space);
  if (count < 1 || count > longest_attribute) return {};
  const auto shaped = [&](const auto& values) {
    return H5Sget_simple_extent_ndims(space) == 0 ? Attributes(values[0]) : Attributes(values);
  };
  switch (H5Tget_class(type)) {
    case H5T_ENUM:
    case H5T_INTEGER: return shaped(read_numbers<std::int64_t>(attribute, count));
    case H5T_FLOAT: return shaped(read_numbers<double>(attribute, count));
    case H5T_STRING: return shaped(read_texts(attribute, type, count));
    default: return {};
  }
}

Attributes read_attributes(hid_t dataset) {
  Texts names;
  const auto collect = [](hid_t, const char* name, const H5A_info_t*, void* kept) -> herr_t {
    static_cast<Texts*>(kept)->emplace_back(name);
    return 0;
  };
  check(H5Aiterate2(dataset, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &names));
  Attributes attributes = Attributes::group();
  for (const std::string& name : names) {
    Attributes value = read_attribute(Handle(H5Aopen(dataset, name.c_str(), H5P_DEFAULT)));
    if (!value.is_none()) attributes.set(name, std::move(value));
  }
  return attributes;
}

/// From labels such as "z", "Y", "time" and "channel". Empty unless each names another axis.
std::string axes_from(const Attributes& labels) {
  std::string letters = labels.is_text() ? lower_case(labels.text()) : "";
  if (labels.type() == Type::texts) {
    for (const std::string& label : labels.texts()) {
      const std::string word = lower_case(label);
      letters += word.size() == 1 || word == "time" || word == "channel" ? word[0] : '?';
    }
  }
  std::string axes;
  for (const char letter : letters) {
    const std::size_t known = std::string_view("tzcyx").find(letter);
    if (known == std::string_view::npos || axes.find("TZCYX"[known]) != std::string::npos)
      return {};
    axes += "TZCYX"[known];
  }
  return axes;
}

/// The values of an axis's first dimension scale, if it has one of its own length.
std::vector<double> read_scale(hid_t dataset, int axis, Index extent) {
  if (extent > longest_attribute || H5DSget_num_scales(dataset, axis) < 1) return {};
  std::vector<double> values(extent);
  const auto read = [](hid_t, unsigned, hid_t scale, void* kept) -> herr_t {
    auto& into = *static_cast<std::vector<double>*>(kept);
    const hid_t space = H5Dget_space(scale);
    const bool fits = H5Sget_simple_extent_npoints(space) == static_cast<hssize_t>(into.size());
    H5Sclose(space);
    if (!fits) return 0;
    return H5Dread(scale, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, into.data()) < 0 ? 0
                                                                                             : 1;
  };
  if (H5DSiterate_scales(dataset, axis, nullptr, read, &values) != 1) values.clear();
  return values;
}

Attributes pixel_size_from(const Attributes& voxel) {
  if (!is_numbers(voxel)) return {};
  const std::vector<double> sizes = voxel.numbers();
  if (sizes.size() != 2 && sizes.size() != 3) return {};
  Attributes pixel_size = Attributes::group({{"x", sizes.back()}, {"y", sizes[sizes.size() - 2]}});
  if (sizes.size() == 3) pixel_size.set("z", sizes[0]);
  return pixel_size.set("unit", "um");
}

void put(hid_t object, const std::string& name, hid_t type, const Shape& shape, const void* data) {
  if (name.empty() || H5Aexists(object, name.c_str()) > 0) return;
  const Handle attribute =
      H5Acreate2(object, name.c_str(), type, make_space(shape), H5P_DEFAULT, H5P_DEFAULT);
  if (shape.volume() > 0) check(H5Awrite(attribute, type, data));
}

void write_attribute(hid_t object, const std::string& name, const Attributes& value) {
  const Shape length{static_cast<Index>(value.size())};
  switch (value.type()) {
    case Type::none: return;
    case Type::boolean: return write_attribute(object, name, value.boolean() ? 1 : 0);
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
    case Type::list: return write_attribute(object, name, formats::to_json(value));
    case Type::group:
      for (const auto& [member_name, member] : value.members()) {
        write_attribute(object, name.empty() ? member_name : concat(name, '.', member_name),
                        member);
      }
  }
}

Handle write_reals(hid_t file, const std::string& name, const Shape& shape,
                   const Attributes& values) {
  Handle dataset = H5Dcreate2(file, name.c_str(), H5T_NATIVE_DOUBLE, make_space(shape), H5P_DEFAULT,
                              undated(H5P_DATASET_CREATE), H5P_DEFAULT);
  check(
      H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.numbers().data()));
  return dataset;
}

void write_scale(hid_t file, hid_t dataset, const Spec& spec, int axis) {
  const std::string letter = letter_of(spec, axis);
  const Attributes& coordinates = spec.attributes["coordinates"][letter];
  if (!is_numbers(coordinates)) return;
  if (static_cast<Index>(coordinates.size()) != spec.shape[axis] || coordinates.size() == 0) return;
  std::string name = letter;
  while (H5Lexists(file, name.c_str(), H5P_DEFAULT) > 0) name += '_';
  const Handle scale = write_reals(file, name, {spec.shape[axis]}, coordinates);
  check(H5DSset_scale(scale, letter.c_str()));
  check(H5DSattach_scale(dataset, scale, axis));
}

void write_voxel(hid_t dataset, const Attributes& pixel_size) {
  if (pixel_size["unit"] != "um" && pixel_size["unit"] != "micron") return;
  std::vector<double> sizes;
  for (const char* axis : {"z", "y", "x"}) {
    sizes.push_back(pixel_size[axis].is_number() ? pixel_size[axis].real() : 1);
  }
  write_attribute(dataset, voxel_name, sizes);
}

/// As datasets of their own in the root, where other programs look for them.
void write_arrays(hid_t file, const Attributes& arrays) {
  for (const auto& [name, array] : arrays.members()) {
    const Attributes& values = array["values"];
    if (array["shape"].type() != Type::integers || array["shape"].size() != 2 ||
        !is_numbers(values) || name.empty() || name.find_first_of("/.") != std::string::npos ||
        H5Lexists(file, name.c_str(), H5P_DEFAULT) != 0) {
      continue;
    }
    const Shape shape{array["shape"].integers()[0], array["shape"].integers()[1]};
    const auto count = static_cast<Index>(values.size());
    if (std::min(shape[0], shape[1]) < 1 || std::max(shape[0], shape[1]) > count ||
        shape.volume() != count) {
      continue;
    }
    write_attribute(write_reals(file, name, shape, values), companion_name, 1);
  }
}

}  // namespace

bool is_companion(hid_t dataset) { return H5Aexists(dataset, companion_name) > 0; }

void read_metadata(const plugin::FileRequest& request, hid_t dataset, Spec& spec) {
  Attributes attributes = read_attributes(dataset);
  const Attributes& stamp = attributes[stamp_name];
  if (stamp.is_text() && formats::apply_stamp(request, formats::from_json(stamp.text()), spec)) {
    return;
  }
  for (const char* name : {"axes", "DIMENSION_LABELS"}) {
    const std::string axes = axes_from(attributes[name]);
    if (axes.size() == spec.axes.size()) spec.axes = axes;
    attributes.erase(name);
  }
  Attributes coordinates;
  for (int axis = 0; axis < spec.shape.rank(); ++axis) {
    std::vector<double> values = read_scale(dataset, axis, spec.shape[axis]);
    if (!values.empty()) coordinates.set(letter_of(spec, axis), std::move(values));
  }
  const Attributes pixel_size = pixel_size_from(attributes[voxel_name]);
  // These names have an agreed form in plenor, which another program's attribute does not keep to.
  for (const char* name : {"coordinates", "pixel_size", "made_by"}) {
    if (attributes.has(name)) attributes.set(concat("hdf5_", name), attributes[name]).erase(name);
  }
  if (!coordinates.is_none()) attributes.set("coordinates", coordinates);
  if (!pixel_size.is_none()) attributes.set("pixel_size", pixel_size).erase(voxel_name);
  attributes.erase(stamp_name);
  attributes.erase(companion_name);
  spec.attributes = std::move(attributes);
}

void write_metadata(hid_t file, hid_t dataset, const Spec& spec) {
  write_attribute(dataset, stamp_name, formats::to_json(formats::make_stamp(spec)));
  for (int axis = 0; axis < spec.shape.rank(); ++axis) {
    const std::string letter = spec.axes.substr(axis, 1);
    const bool second_sensor = letter == letter_of(spec, axis);
    check(
        H5DSset_label(dataset, axis, (second_sensor ? letter + "2" : lower_case(letter)).c_str()));
    if (!second_sensor) write_scale(file, dataset, spec, axis);
  }
  write_voxel(dataset, spec.attributes["pixel_size"]);
  write_arrays(file, spec.attributes["arrays"]);
  Attributes plain = spec.attributes;
  plain.erase("arrays");
  write_attribute(dataset, "", plain);
}

}  // namespace plenor::hdf5
