#include "shortcut.hpp"

namespace plenor::python {
namespace {

bool is_plain(nb::handle value) {
  PyObject* object = value.ptr();
  return PyUnicode_CheckExact(object) || PyLong_CheckExact(object) || PyFloat_CheckExact(object) ||
         PyBool_Check(object);
}

}  // namespace

Shortcut::Shortcut(const nb::dict& about)
    : name_(text_of(about["name"])),
      parameters_(nb::cast<nb::dict>(about["parameters"])),
      settings_(about["settings"]),
      session_for_(about["session_for"]),
      ndarray_(about["ndarray"]),
      array_(about["Array"]) {
  for (const nb::handle input : about["inputs"]) inputs_.push_back(text_of(input));
}

std::optional<Value> Shortcut::input_of(nb::handle given) const {
  nb::object source = nb::none();
  if (given.type().is(array_)) {
    if (!given.attr("_axes").is_none() || !given.attr("_attributes").is_none()) return std::nullopt;
    source = given.attr("_source");
  } else if (!given.type().is(ndarray_)) {
    return std::nullopt;
  }
  Elements elements;
  if (!nb::try_cast(given, elements, false) || !can_be_wrapped(elements)) return std::nullopt;
  return wrap_elements(elements, source.is_none() ? nullptr : nb::cast<const Value*>(source));
}

nb::object Shortcut::call(const nb::tuple& arguments, const nb::dict& keywords) const {
  if (arguments.empty() || arguments.size() > inputs_.size()) return nb::none();
  Call call{name_, {}};
  nb::dict settings;
  for (const auto [word, value] : keywords) {
    if (!is_plain(value)) return nb::none();
    if (PyObject* name = PyDict_GetItem(parameters_.ptr(), word.ptr())) {
      call.parameters.set(text_of(name), to_attributes(value));
    } else if (PySequence_Contains(settings_.ptr(), word.ptr()) == 1) {
      settings[word] = value;
    } else {
      return nb::none();
    }
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    std::optional<Value> input = input_of(arguments[i]);
    if (!input) return nb::none();
    call.arguments.push_back({inputs_[i], std::move(*input)});
  }

  const nb::object session = session_for_(settings);
  Value result = std::move(nb::cast<const Session&>(session)
                               .compute({std::move(call)}, Place::numpy, nb::none())
                               .front());
  if (result.dtype() == DType::bit) {
    return nb::module_::import_("plenor._arrays").attr("array_of")(std::move(result));
  }
  nb::object array = share_elements(result).attr("view")(array_);
  array.attr("_source") = nb::cast(std::move(result));
  return array;
}

}  // namespace plenor::python
