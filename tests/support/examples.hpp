// An operation's example, as a call on seeded noise.
#pragma once

#include "plenor/acc/conformance.hpp"

namespace plenor::test {

inline Call example_call(const OperationDescriptor& operation, std::uint64_t seed = 0) {
  Call call{operation.name, {}, operation.example.parameters};
  for (const Spec& spec : operation.example.inputs) {
    const Input& input =
        operation.inputs[std::min(call.arguments.size(), operation.inputs.size() - 1)];
    call.arguments.push_back({input.name, spec.kind == Kind::array ? random_array(spec, seed++)
                                                                   : Value(spec, spec.attributes)});
  }
  return call;
}

}  // namespace plenor::test
