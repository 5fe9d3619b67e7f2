// OpenCL's failures, as Error.
#pragma once

#include <CL/opencl.hpp>

#include "plenor/abi/error.hpp"

namespace plenor::opencl {

/// Throws the Error for a failed call: Status::out_of_memory where a smaller tile may succeed, and
/// otherwise Status::device_failed. `doing` is like "allocating a buffer".
[[noreturn]] void throw_failure(cl_int code, std::string_view doing);
/// The same for a command that was accepted, and failed as it ran.
[[noreturn]] void throw_late_failure(cl_int code);

/// Gives what `body` returns, and turns a cl::Error into throw_failure.
template <class Body>
auto attempt(std::string_view doing, const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const cl::Error& error) {
    throw_failure(error.err(), doing);
  }
}

}  // namespace plenor::opencl
