// Telling whether bytes have changed. It guards against accidents, not forgery.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace plenor {

/// XXH3, 64 bits: the same on every machine, however the bytes are cut into calls.
class Checksum {
 public:
  Checksum();

  Checksum& add(const void* data, std::size_t bytes);
  /// With its length, so that "ab", "c" differs from "a", "bc".
  Checksum& add_text(std::string_view text);

  std::uint64_t value() const;
  /// 16 hexadecimal digits.
  std::string text() const;

 private:
  struct State;
  struct Delete {
    void operator()(State* state) const;
  };
  std::unique_ptr<State, Delete> state_;
};

}  // namespace plenor
