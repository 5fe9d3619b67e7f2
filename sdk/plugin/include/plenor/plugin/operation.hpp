// An operation: a descriptor, and a plan that turns inputs into outputs.
#pragma once

#include <functional>

#include "plenor/abi/descriptor.hpp"
#include "plenor/plugin/job.hpp"

namespace plenor::plugin {

struct Operation {
  OperationDescriptor descriptor;
  /// May run on several threads at once, each with its own job.
  std::function<void(Job&)> plan;
};

}  // namespace plenor::plugin
