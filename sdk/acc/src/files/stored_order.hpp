// Arrays that a file stores turned, mirrored, or with their axes in another order.
#pragma once

#include "plenor/acc/value.hpp"

namespace plenor {

/// Applies and removes a reader's attribute `stored_order`: axis i of the result is the stored axis
/// `axes[i]`, and the stored axes in `reversed` run backwards. Nothing is read yet.
Value in_meant_order(const Value& stored);

}  // namespace plenor
