// Calling OpenCL. Each object of an installable driver starts with a pointer to that driver's
// functions, so no loader is needed, and the loader would load every driver at once.
#pragma once

#include <CL/cl_icd.h>

#include <memory>
#include <string>

#include "plenor/abi/error.hpp"

namespace plenor::opencl {

using Cl = cl_icd_dispatch;

/// Throws the Error for a failed call: Status::out_of_memory where a smaller tile may succeed, and
/// otherwise Status::device_failed. `doing` is like "allocating a buffer".
[[noreturn]] void throw_failure(cl_int code, std::string_view doing);
/// The same for a command that was accepted, and failed as it ran.
[[noreturn]] void throw_late_failure(cl_int code);

struct Release {
  const Cl* exported = nullptr;
  void operator()(cl_context context) const;
  void operator()(cl_command_queue queue) const;
  void operator()(cl_mem buffer) const;
  void operator()(cl_program program) const;
  void operator()(cl_kernel kernel) const;
  void operator()(cl_event event) const;
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

class Api {
 public:
  /// With `exported`, calls go to those functions, as a loader exports them.
  explicit Api(const Cl* exported = nullptr) : exported_(exported) {}

  /// Gives what the function returns.
  template <class Function, class Handle, class... Arguments>
  auto attempt(Function Cl::*function, Handle handle, Arguments... arguments) const {
    const Cl* functions = exported_ != nullptr ? exported_ : *reinterpret_cast<Cl* const*>(handle);
    return (functions->*function)(handle, arguments...);
  }

  /// For a function that returns a code.
  template <class Function, class... Arguments>
  void call(std::string_view doing, Function Cl::*function, Arguments... arguments) const {
    const cl_int code = attempt(function, arguments...);
    if (code != CL_SUCCESS) throw_failure(code, doing);
  }

  /// For a function that returns an object, and takes the place for its code last.
  template <class Function, class... Arguments>
  auto make(std::string_view doing, Function Cl::*function, Arguments... arguments) const {
    cl_int code = CL_SUCCESS;
    auto made = own(attempt(function, arguments..., &code));
    if (code != CL_SUCCESS || !made) throw_failure(code, doing);
    return made;
  }

  /// For a function that answers a question. The arguments end with the question.
  template <class Answer, class Function, class... Arguments>
  Answer ask(Function Cl::*function, Arguments... arguments) const {
    constexpr std::string_view doing = "answering a question";
    Answer answer{};
    if constexpr (std::is_same_v<Answer, std::string>) {
      std::size_t bytes = 0;
      call(doing, function, arguments..., std::size_t{0}, nullptr, &bytes);
      answer.resize(bytes);
      if (bytes > 0) call(doing, function, arguments..., bytes, answer.data(), nullptr);
      return std::string(trim(answer.c_str()));
    } else {
      call(doing, function, arguments..., sizeof(answer), &answer, nullptr);
      return answer;
    }
  }

  template <class Handle>
  Owned<Handle> own(Handle handle) const {
    return {handle, Release{exported_}};
  }

  Owned<cl_context> make_context(cl_platform_id platform, cl_device_id device) const;

 private:
  const Cl* exported_;
};

}  // namespace plenor::opencl
