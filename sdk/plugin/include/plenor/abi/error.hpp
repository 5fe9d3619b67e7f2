// The one exception that plenor throws, and its passage through the C boundary.
#pragma once

#include <new>
#include <stdexcept>
#include <string>

#include "plenor/abi/plugin.h"
#include "plenor/abi/text.hpp"

namespace plenor {

enum class Status : plenor_status {
  failed = PLENOR_FAILED,
  wrong_call = PLENOR_WRONG_CALL,
  cancelled = PLENOR_CANCELLED,
  out_of_memory = PLENOR_OUT_OF_MEMORY,
  device_failed = PLENOR_DEVICE_FAILED,
};

class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

/// The work cannot be done: a bad file, a full disk.
template <class... Parts>
[[noreturn]] void fail(const Parts&... message) {
  throw Error(Status::failed, concat(message...));
}

/// The caller asked for something that makes no sense: a bad name or parameter.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... message) {
  throw Error(Status::wrong_call, concat(message...));
}

/// Runs `body`, and puts `subject` before the message of an Error that does not name it yet.
template <class Body>
auto about(const std::string& subject, Body&& body) -> decltype(body()) {
  try {
    return body();
  } catch (const Error& error) {
    const bool named = std::string_view(error.what()).substr(0, subject.size()) == subject;
    if (named || error.status() == Status::cancelled) throw;
    throw Error(error.status(), concat(subject, ": ", error.what()));
  }
}

namespace abi {

/// Receives the message of one call through the boundary.
class ErrorSlot : public plenor_error {
 public:
  ErrorSlot() : plenor_error{sizeof(plenor_error), &store} {}
  const std::string& message() const { return message_; }

 private:
  static void store(plenor_error* error, const char* message) noexcept {
    static_cast<ErrorSlot*>(error)->message_ = message != nullptr ? message : "";
  }
  std::string message_;
};

/// Calls `function(arguments..., error)`, and throws Error if it fails.
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  ErrorSlot error;
  const plenor_status status = function(arguments..., &error);
  if (status == PLENOR_OK) return;
  const bool known = status >= PLENOR_FAILED && status <= PLENOR_DEVICE_FAILED;
  throw Error(known ? static_cast<Status>(status) : Status::failed,
              error.message().empty() ? "failed without saying why" : error.message());
}

/// The other side of `call`: runs `body`, and turns an exception into a status and a message.
template <class Body>
plenor_status guard(plenor_error* error, Body&& body) noexcept {
  try {
    body();
    return PLENOR_OK;
  } catch (const Error& fault) {
    error->set(error, fault.what());
    return static_cast<plenor_status>(fault.status());
  } catch (const std::bad_alloc&) {
    error->set(error, "out of memory");
    return PLENOR_OUT_OF_MEMORY;
  } catch (const std::exception& fault) {
    error->set(error, fault.what());
  } catch (...) {
    error->set(error, "an unknown exception was thrown");
  }
  return PLENOR_FAILED;
}

template <auto Function>
struct Guarded;

template <class... Arguments, void (*Function)(Arguments...)>
struct Guarded<Function> {
  static plenor_status entry(Arguments... arguments, plenor_error* error) {
    return guard(error, [&] { Function(arguments...); });
  }
};

/// A function that throws, as one that takes an error last and returns a status.
template <auto Function>
constexpr auto guarded = &Guarded<Function>::entry;

/// Text from the other side, where NULL means none.
inline std::string text(const char* text) { return text != nullptr ? text : ""; }

}  // namespace abi
}  // namespace plenor
