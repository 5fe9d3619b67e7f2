// Python's objects as plenor's, and back. All of these need the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string>

#include "plenor/acc/value.hpp"

namespace plenor::python {

namespace nb = nanobind;

/// Bytes that are no UTF-8, as in a file's name, survive the round trip.
std::string text_of(nb::handle text);
nb::object str_of(std::string_view text);

/// Takes None, booleans, numbers, text, paths, dicts, sequences, and NumPy's arrays and scalars.
Attributes to_attributes(nb::handle object);
/// Gives plain objects: a typed array becomes a list.
nb::object from_attributes(const Attributes& attributes);

/// The same for a table, whose columns of numbers are NumPy arrays.
Attributes to_columns(const nb::dict& columns);
nb::dict from_columns(const Attributes& table);

using Elements = nb::ndarray<nb::ro, nb::device::cpu>;

/// Whether they are aligned, and of a type that kernels read.
bool can_be_wrapped(const Elements& elements);
/// Shares the memory, and keeps its owner alive. `like` gives the axes and attributes.
Value wrap_elements(const Elements& elements, const Value* like);
/// Rows of `columns` bits each, packed into dense bytes.
Value wrap_bits(const Elements& bytes, Index columns);
/// An array that `read(start, size)` gives by region, as a dense NumPy array.
Value wrap_reader(DType dtype, const Shape& shape, nb::object read);

/// A NumPy array over a loaded value's memory. Bits stay packed.
nb::object share_elements(const Value& loaded);

Shape to_shape(nb::handle extents);
nb::tuple from_shape(const Shape& shape);

}  // namespace plenor::python
