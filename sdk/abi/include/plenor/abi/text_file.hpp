// Text files as people save them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "plenor/abi/error.hpp"

namespace plenor {

inline void append_utf8(std::string& text, std::uint32_t code) {
  const auto put = [&](std::uint32_t byte) { text += static_cast<char>(byte); };
  if (code < 0x80) return put(code);
  const unsigned tail = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  put((0xFF80U >> tail) | (code >> (6 * tail)));
  for (unsigned left = tail; left-- > 0;) put(0x80U | ((code >> (6 * left)) & 0x3FU));
}

inline std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) {
    const std::uint32_t high = static_cast<std::uint8_t>(bytes[at + (big_endian ? 0 : 1)]);
    return high << 8U | static_cast<std::uint8_t>(bytes[at + (big_endian ? 1 : 0)]);
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::uint32_t code = unit(at);
    if ((code & 0xFC00U) == 0xD800 && at + 3 < bytes.size()) {
      code = 0x10000 + ((code & 0x3FFU) << 10U) + (unit(at += 2) & 0x3FFU);
    }
    append_utf8(text, code);
  }
  return text;
}

/// UTF-8 or UTF-16 with any line ending, as UTF-8 with "\n" and no byte-order mark.
inline std::string normalise_text(std::string bytes) {
  const std::string_view head = std::string_view(bytes).substr(0, 2);
  if (head.size() == 2) {
    const bool big_endian = head == "\xFE\xFF" || head[0] == '\0';
    if (big_endian || head == "\xFF\xFE" || head[1] == '\0') {
      bytes = utf16_to_utf8(bytes, big_endian);
    }
  }
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t at = bytes.rfind("\xEF\xBB\xBF", 0) == 0 ? 3 : 0; at < bytes.size(); ++at) {
    if (bytes[at] != '\r') {
      text += bytes[at];
    } else if (bytes[at + 1] != '\n') {
      text += '\n';
    }
  }
  // DOS ends a text file with Ctrl-Z.
  if (!text.empty() && text.back() == '\x1A') text.pop_back();
  return text;
}

/// A text file as it is stored. Throws Error, naming it, if it is unreadable or too large.
inline std::string read_file_bytes(const std::string& path, std::uintmax_t limit) {
  std::error_code fault;
  const std::uintmax_t size = std::filesystem::file_size(std::filesystem::u8path(path), fault);
  if (fault) fail(path, ": ", fault.message());
  if (size > limit) fail(path, ": this text file is beyond the limit of ", bytes_text(limit));
  std::string bytes(size, '\0');
  std::ifstream stream(std::filesystem::u8path(path), std::ios::binary);
  if (!stream.read(bytes.data(), static_cast<std::streamsize>(size))) {
    fail(path, ": the file cannot be read");
  }
  return bytes;
}

/// The normalised text of a file. Throws as read_file_bytes does.
inline std::string read_text_file(const std::string& path, std::uintmax_t limit = 256U << 20U) {
  return normalise_text(read_file_bytes(path, limit));
}

}  // namespace plenor
