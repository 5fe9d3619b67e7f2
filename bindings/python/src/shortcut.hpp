// The usual call, without the Python that any other needs.
#pragma once

#include "session.hpp"

namespace plenor::python {

/// Runs an operation whose first output is an array, if it is given only NumPy arrays by position,
/// and plain numbers and texts by keyword. Matching those in Python would cost half as much again
/// as a call on a tiny image.
class Shortcut {
 public:
  /// `about` has the operation's `name`, the names of its leading `inputs` that are arrays, and its
  /// `parameters` by their keywords; the keywords that are `settings`, and `session_for(settings)`;
  /// and the classes `ndarray` and `Array`.
  explicit Shortcut(const nb::dict& about);

  /// The result, or None if the call is of another kind.
  nb::object call(const nb::tuple& arguments, const nb::dict& keywords) const;

 private:
  std::optional<Value> input_of(nb::handle given) const;

  std::string name_;
  std::vector<std::string> inputs_;
  nb::dict parameters_;
  nb::object settings_;
  nb::object session_for_;
  nb::object ndarray_;
  nb::object array_;
};

}  // namespace plenor::python
