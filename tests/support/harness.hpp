// What tests that run operations inside their own process have in common.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "plenor/acc/conformance.hpp"

namespace plenor::test {

/// The plugins of the build. Kernels are built once per registry, so tests share this one.
Registry& registry();

/// The host, then OpenCL with each variant of the kernels. Without a device, the latter fail.
std::vector<Settings> every_device();
Settings on_host(int threads = 2);
/// For SCOPED_TRACE.
std::string describe(const Settings& settings);

template <class T>
Value array_of(const Shape& shape, const std::vector<T>& elements, const std::string& axes = {}) {
  Value array = Value::zeros(Spec::array(dtype_of<T>(), shape, axes));
  if (static_cast<Index>(elements.size()) != shape.volume())
    fail("the elements do not fill ", shape);
  array.storage()->write(Region::whole(shape), elements.data());
  return array;
}

template <class T>
std::vector<T> elements_of(const Value& array) {
  if (array.dtype() != dtype_of<T>()) fail("expected ", dtype_of<T>(), ", not a ", array.spec());
  std::vector<T> elements(static_cast<std::size_t>(array.shape().volume()));
  array.read(Region::whole(array.shape()), elements.data());
  return elements;
}

/// Whether `body` throws an Error of that status whose message holds `words`.
testing::AssertionResult throws(Status status, const std::string& words,
                                const std::function<void()>& body);

/// An empty folder that goes with the object.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  std::string operator/(const std::string& name) const { return (path_ / name).string(); }
  /// Makes a file, and gives its path.
  std::string write(const std::string& name, const std::string& content) const;
  /// Sorted; hidden ones too.
  std::vector<std::string> entries() const;

 private:
  std::filesystem::path path_;
};

}  // namespace plenor::test
