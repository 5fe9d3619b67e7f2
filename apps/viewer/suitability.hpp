// Which operations to offer first for a document.
#pragma once

#include "plenor/abi/descriptor.hpp"

namespace plenor::viewer {

/// 0 if the operation's first input is not for such a value, and the higher the more it is made
/// for just that. It goes by the inputs of the operation's example and trials.
int suitability(const OperationDescriptor& operation, const Spec& value);

}  // namespace plenor::viewer
