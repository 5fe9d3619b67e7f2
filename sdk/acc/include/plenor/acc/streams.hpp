// Inputs whose frames are still arriving.
#pragma once

#include <algorithm>
#include <string>

#include "plenor/abi/descriptor.hpp"
#include "plenor/acc/value.hpp"

namespace plenor {

/// A file of this name in a folder that is being followed says that no more frames will come.
inline constexpr const char* end_of_stream_file = "end-of-stream";

/// The value for an input of Kind::stream. `address` is a folder, "-", "shm:NAME" or whatever a
/// plugin's source knows, and `options` are those of formats and sources. Nothing is opened until
/// an operation's plan takes the frames.
inline Value stream_at(const std::string& address, const Attributes& options = {}) {
  const Attributes content = Attributes::group({{"address", address}, {"options", options}});
  return Value(Spec{Kind::stream, {}, {}, {}, {}}, content).with_origin(address);
}

/// Frames go by once, so a call of such an operation cannot be repeated, resumed, or run by several
/// processes alike.
inline bool takes_stream(const OperationDescriptor& operation) {
  return std::any_of(operation.inputs.begin(), operation.inputs.end(),
                     [](const Input& input) { return input.kind == Kind::stream; });
}

}  // namespace plenor
