// libpng and libjpeg report errors with longjmp. This turns one into an Error.
#pragma once

#include <array>
#include <csetjmp>
#include <cstdio>
#include <exception>

#include "plenor/abi/error.hpp"

namespace plenor::formats {

class Jump {
 public:
  /// `subject` goes before the library's own messages.
  explicit Jump(const char* subject) : subject_(subject) {}

  /// Runs calls into the library. `body` must hold no object with a destructor.
  template <class Body>
  void run(Body&& body) {
    if (setjmp(target_) == 0) {
      body();
    } else if (thrown_) {
      std::rethrow_exception(thrown_);
    } else {
      fail(subject_, ": ", message_.data());
    }
  }

  /// For the library's error handler.
  [[noreturn]] void leave(const char* message) {
    std::snprintf(message_.data(), message_.size(), "%s", message);
    std::longjmp(target_, 1);
  }

  /// For the library's other callbacks, whose exceptions must not unwind through C.
  template <class Body>
  void callback(Body&& body) {
    try {
      body();
      return;
    } catch (...) {
      thrown_ = std::current_exception();
    }
    std::longjmp(target_, 1);
  }

 private:
  const char* subject_;
  std::jmp_buf target_{};
  std::array<char, 256> message_{};
  std::exception_ptr thrown_;
};

}  // namespace plenor::formats
