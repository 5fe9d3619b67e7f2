#include "convert.hpp"

#include <functional>

namespace plenor::python {
namespace {

using Type = Attributes::Type;
using Code = nb::dlpack::dtype_code;

constexpr int deepest_attributes = 64;

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

template <class Item, class Get>
std::vector<Item> each(const Attributes& list, const Get& get) {
  std::vector<Item> items;
  items.reserve(list.size());
  for (const auto& member : list.members()) items.push_back(std::invoke(get, member.value));
  return items;
}

/// A list of one type of item, as a typed array.
Attributes narrowed(Attributes list) {
  const auto all = [&](const auto& fits) {
    return list.size() > 0 && std::all_of(list.members().begin(), list.members().end(),
                                          [&](const auto& member) { return fits(member.value); });
  };
  if (all([](const Attributes& item) { return item.type() == Type::integer; })) {
    return each<std::int64_t>(list, &Attributes::integer);
  }
  if (all(std::mem_fn(&Attributes::is_number))) return each<double>(list, &Attributes::real);
  if (all(std::mem_fn(&Attributes::is_text))) return each<std::string>(list, &Attributes::text);
  return list;
}

Attributes attributes_at(nb::handle object, int depth) {
  if (depth > deepest_attributes) refuse("attributes may nest ", deepest_attributes, " deep");
  if (object.is_none()) return {};
  if (nb::isinstance<nb::str>(object)) return text_of(object);
  if (nb::isinstance<nb::bool_>(object)) return object.ptr() == Py_True;
  if (nb::isinstance<nb::float_>(object)) return PyFloat_AsDouble(object.ptr());
  if (nb::isinstance<nb::int_>(object)) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
    if (overflow != 0) refuse("an integer has more than 64 bits");
    return number;
  }
  if (nb::isinstance<nb::dict>(object)) {
    Attributes group = Attributes::group();
    for (const auto [name, member] : nb::borrow<nb::dict>(object)) {
      const std::string key = text_of(name);
      try {
        group.set(key, attributes_at(member, depth + 1));
      } catch (const nb::builtin_exception& error) {
        throw nb::type_error(concat('`', key, "`: ", error.what()).c_str());
      }
    }
    return group;
  }
  if (nb::hasattr(object, "tolist")) return attributes_at(object.attr("tolist")(), depth + 1);
  if (nb::hasattr(object, "__fspath__") || nb::isinstance<nb::bytes>(object)) {
    return text_of(nb::module_::import_("os").attr("fsdecode")(object));
  }
  if (!nb::isinstance<nb::sequence>(object)) {
    throw nb::type_error(
        concat("expected a number, text, list or dict, not ", nb::inst_name(object).c_str())
            .c_str());
  }
  Attributes list = Attributes::list();
  for (const nb::handle item : object) list.push_back(attributes_at(item, depth + 1));
  return narrowed(std::move(list));
}

template <class Items, class Convert>
nb::list list_of(const Items& items, const Convert& convert) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return list;
}

template <class Number>
nb::object column_of(const std::vector<Number>& numbers) {
  using Column = nb::ndarray<nb::numpy, Number>;
  return Column(const_cast<Number*>(numbers.data()), {numbers.size()}).cast(nb::rv_policy::copy);
}

nb::dlpack::dtype dlpack_type(DType dtype) {
  const DTypeTraits& type = traits(dtype);
  const Code code = type.is_float ? Code::Float : type.is_signed ? Code::Int : Code::UInt;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * type.bytes), 1};
}

std::optional<DType> find_type(nb::dlpack::dtype type) {
  if (type == nb::dtype<bool>()) return DType::uint8;
  for (std::size_t i = 1; i < dtype_traits.size(); ++i) {
    if (type == dlpack_type(static_cast<DType>(i))) return static_cast<DType>(i);
  }
  return std::nullopt;
}

DType plenor_type(nb::dlpack::dtype type) {
  if (const std::optional<DType> found = find_type(type)) return *found;
  throw nb::type_error("the elements must be integers of 8 to 64 bits, float32 or float64");
}

Shape shape_of(const Elements& elements) {
  if (elements.ndim() > Shape::max_rank) refuse("an array may have at most 16 axes");
  Shape shape;
  for (std::size_t axis = 0; axis < elements.ndim(); ++axis) {
    shape.push_back(static_cast<Index>(elements.shape(axis)));
  }
  return shape;
}

/// It may be read, and dropped, on any thread.
class ReaderStorage : public Storage {
 public:
  ReaderStorage(DType dtype, nb::object read) : dtype_(dtype), read_(std::move(read)) {}
  ReaderStorage(const ReaderStorage&) = delete;
  ReaderStorage& operator=(const ReaderStorage&) = delete;
  ~ReaderStorage() override {
    const nb::handle read = read_.release();
    if (const nb::gil_scoped_acquire gil; gil) read.dec_ref();
  }

  void read(const Region& region, void* data) const override {
    const nb::gil_scoped_acquire gil;
    if (!gil) fail("Python has ended");
    try {
      const auto part =
          nb::cast<Elements>(read_(from_shape(region.start), from_shape(region.size)));
      if (shape_of(part) != region.size || plenor_type(part.dtype()) != dtype_) {
        fail("asked for ", dtype_, " of ", region.size, ", an input gave ", shape_of(part));
      }
      std::memcpy(data, part.data(), part.nbytes());
    } catch (const nb::python_error& error) {
      fail("an input cannot be read: ", text_of(nb::repr(error.value())));
    }
  }

 private:
  DType dtype_;
  nb::object read_;
};

}  // namespace

std::string text_of(nb::handle text) {
  if (!nb::isinstance<nb::str>(text)) {
    throw nb::type_error(concat("expected text, not ", nb::inst_name(text).c_str()).c_str());
  }
  Py_ssize_t size = 0;
  const char* usual = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (usual != nullptr && std::strlen(usual) == static_cast<std::size_t>(size)) return usual;
  PyErr_Clear();
  const auto bytes = nb::borrow<nb::bytes>(
      checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
  if (std::strlen(bytes.c_str()) != bytes.size()) refuse("a text holds a null character");
  return {bytes.c_str(), bytes.size()};
}

nb::object str_of(std::string_view text) {
  return checked(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape"));
}

Attributes to_attributes(nb::handle object) { return attributes_at(object, 0); }

nb::object from_attributes(const Attributes& attributes) {
  const auto same = [](auto number) { return number; };
  switch (attributes.type()) {
    case Type::none: return nb::none();
    case Type::boolean: return nb::bool_(attributes.boolean());
    case Type::integer: return nb::int_(attributes.integer());
    case Type::real: return nb::float_(attributes.real());
    case Type::text: return str_of(attributes.text());
    case Type::integers: return list_of(attributes.integers(), same);
    case Type::reals: return list_of(attributes.reals(), same);
    case Type::texts: return list_of(attributes.texts(), str_of);
    case Type::list:
      return list_of(attributes.members(),
                     [](const auto& member) { return from_attributes(member.value); });
    case Type::group: break;
  }
  nb::dict group;
  for (const auto& [name, member] : attributes.members()) {
    group[str_of(name)] = from_attributes(member);
  }
  return std::move(group);
}

Attributes to_columns(const nb::dict& columns) {
  Attributes table = Attributes::group();
  for (const auto [name, column] : columns) {
    const auto copy = [&, column = column](auto zero) {
      const auto numbers = nb::cast<nb::ndarray<const decltype(zero), nb::c_contig>>(column);
      return Attributes(std::vector(numbers.data(), numbers.data() + numbers.size()));
    };
    if (nb::isinstance<nb::list>(column)) {
      std::vector<std::string> texts;
      for (const nb::handle text : column) texts.push_back(text_of(text));
      table.set(text_of(name), std::move(texts));
    } else {
      const bool reals = nb::cast<Elements>(column).dtype() == nb::dtype<double>();
      table.set(text_of(name), reals ? copy(double{}) : copy(std::int64_t{}));
    }
  }
  return table;
}

nb::dict from_columns(const Attributes& table) {
  nb::dict columns;
  for (const auto& [name, column] : table.members()) {
    columns[str_of(name)] = column.type() == Type::integers ? column_of(column.integers())
                            : column.type() == Type::reals  ? column_of(column.reals())
                                                            : from_attributes(column);
  }
  return columns;
}

bool can_be_wrapped(const Elements& elements) {
  return find_type(elements.dtype()) &&
         reinterpret_cast<std::uintptr_t>(elements.data()) % elements.itemsize() == 0;
}

Value wrap_elements(const Elements& elements, const Value* like) {
  const Shape shape = shape_of(elements);
  const DType dtype = plenor_type(elements.dtype());
  // The stride of an axis with one entry is arbitrary, and must not hide that an array is dense.
  Shape strides = shape.strides();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1) strides[axis] = elements.stride(static_cast<std::size_t>(axis));
  }
  Spec spec = like != nullptr && like->shape() == shape
                  ? Spec::array(dtype, shape, like->spec().axes, like->spec().attributes)
                  : Spec::array(dtype, shape);
  // Only an `out`, which Python has found writable, is ever written to.
  return Value::wrap(std::move(spec), const_cast<void*>(elements.data()),
                     std::make_shared<Elements>(elements), strides);
}

Value wrap_bits(const Elements& bytes, Index columns) {
  Shape shape = shape_of(bytes);
  if (shape.rank() == 0 || columns < 0 || divide_up(columns, 8) != shape.back()) {
    refuse("rows of ", columns, " bits do not fit bytes of ", shape);
  }
  shape.back() = columns;
  return Value::wrap(Spec::array(DType::bit, shape), const_cast<void*>(bytes.data()),
                     std::make_shared<Elements>(bytes));
}

Value wrap_reader(DType dtype, const Shape& shape, nb::object read) {
  return {Spec::array(dtype, shape), std::make_shared<ReaderStorage>(dtype, std::move(read))};
}

nb::object share_elements(const Value& loaded) {
  const Shape& shape = loaded.shape();
  std::array<std::size_t, Shape::max_rank> extents{};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool packed = loaded.dtype() == DType::bit && axis + 1 == shape.rank();
    extents.at(axis) = static_cast<std::size_t>(packed ? divide_up(shape[axis], 8) : shape[axis]);
  }
  using Owner = std::shared_ptr<Storage>;
  const nb::capsule owner(new Owner(loaded.storage()),
                          [](void* held) noexcept { delete static_cast<Owner*>(held); });
  return nb::ndarray<nb::numpy>(loaded.storage()->address(Region::whole(shape)),
                                static_cast<std::size_t>(shape.rank()), extents.data(), owner,
                                nullptr, dlpack_type(loaded.dtype()))
      .cast();
}

Shape to_shape(nb::handle extents) {
  if (nb::len(extents) > Shape::max_rank) refuse("an array may have at most 16 axes");
  Shape shape;
  for (const nb::handle extent : extents) shape.push_back(nb::cast<Index>(extent));
  return shape;
}

nb::tuple from_shape(const Shape& shape) {
  return nb::tuple(list_of(shape, [](Index extent) { return extent; }));
}

}  // namespace plenor::python
