#pragma once

#include <vector>

#include "plenor/abi/error.hpp"
#include "plenor/core/process.hpp"
#include "win32.hpp"

namespace plenor::win32 {

/// A running program, which is killed if it outlives this.
class Program {
 public:
  /// It shares this process's streams and console. Given `output`, it has only that, and all that
  /// it starts is killed with it, also if this process dies.
  explicit Program(const std::vector<std::string>& command, HANDLE output = nullptr);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Whether it has ended.
  bool wait(DWORD milliseconds) const;
  Ending ending() const;

 private:
  Handle family_;
  Handle process_;
};

}  // namespace plenor::win32
