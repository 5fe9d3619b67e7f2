// Bytes from and to other programs. Failures throw Error with the system's reason.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

namespace plenor {

class InputPipe {
 public:
  /// A named pipe, which need not have a writer yet, or "-" for the standard input.
  static std::unique_ptr<InputPipe> open(const std::string& path);

  virtual ~InputPipe() = default;

  /// How many bytes came within `seconds`; nothing once the writer has closed it.
  virtual std::optional<std::size_t> read(void* data, std::size_t bytes, double seconds) = 0;
};

/// Writes all the bytes, unbuffered and as they are. False if the reader has gone, for which the
/// program must ignore SIGPIPE. Refuses a terminal.
bool write_standard_output(const void* data, std::size_t bytes);

}  // namespace plenor
