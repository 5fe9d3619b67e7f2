// Checks on the pointers that a plugin passes, so that a slip is an error and not a crash.
#pragma once

#include "plenor/abi/error.hpp"

namespace plenor {

/// With a `count` of 0, null will do.
template <class T>
T* present(T* pointer, const char* what, std::uint64_t count = 1) {
  if (pointer == nullptr && count > 0) fail("a plugin passed NULL for ", what);
  return pointer;
}

/// A struct that starts with its size, which must reach `least`: where it ended in version 1.
template <class Struct>
const Struct& sized(const Struct* lent, const char* what, std::size_t least) {
  if (present(lent, what)->size < least) {
    fail(what, " has a size of ", lent->size, "; a plugin must set it to sizeof the struct");
  }
  return *lent;
}

}  // namespace plenor
