#include "plenor/core/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace plenor {

struct Checksum::State : XXH3_state_t {};

void Checksum::Delete::operator()(State* state) const { delete state; }

Checksum::Checksum() : state_(new State{}) { XXH3_64bits_reset(state_.get()); }

Checksum& Checksum::add(const void* data, std::size_t bytes) {
  if (bytes > 0) XXH3_64bits_update(state_.get(), data, bytes);
  return *this;
}

Checksum& Checksum::add_text(std::string_view text) {
  const std::string length = std::to_string(text.size()) + ':';
  return add(length.data(), length.size()).add(text.data(), text.size());
}

std::uint64_t Checksum::value() const { return XXH3_64bits_digest(state_.get()); }

std::string Checksum::text() const {
  const std::uint64_t sum = value();
  std::string digits;
  for (int shift = 60; shift >= 0; shift -= 4) digits += "0123456789abcdef"[(sum >> shift) & 15];
  return digits;
}

}  // namespace plenor
