// Comparing a result with its reference.
#pragma once

#include "plenor/abi/descriptor.hpp"
#include "plenor/acc/value.hpp"

namespace plenor {

/// Calls `visit(first, count)` with an array's elements. Packed bits count as their bytes.
template <class Visit>
void visit_elements(const Value& dense, const Visit& visit) {
  std::byte* data = dense.storage()->address(Region::whole(dense.shape()));
  visit_dtype(dense.dtype() == DType::bit ? DType::uint8 : dense.dtype(), [&](auto zero) {
    visit(reinterpret_cast<decltype(zero)*>(data), dense.spec().bytes() / sizeof(zero));
  });
}

/// How `result` breaks the agreement, or "". Both are loaded.
std::string disagreement(const Value& reference, const Value& result, const Agreement& agreement);

}  // namespace plenor
