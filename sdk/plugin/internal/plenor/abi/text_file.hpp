// Text files as people save them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "plenor/abi/encodings.hpp"

namespace plenor {

/// UTF-8, UTF-16 or Windows-1252 with any line ending, as UTF-8 with "\n" and no byte-order mark.
/// Bytes that are none of these are left as they are.
inline std::string normalise_text(std::string bytes) {
  const std::string_view head = std::string_view(bytes).substr(0, 2);
  const bool big_endian = head == "\xFE\xFF" || head.find('\0') == 0;
  const bool utf16 = big_endian || head == "\xFF\xFE" || head.find('\0') == 1;
  for (const char* encoding : {!utf16 ? "UTF-8" : big_endian ? "UTF-16BE" : "UTF-16LE", "CP1252"}) {
    if (std::optional<std::string> decoded = to_utf8(bytes, encoding)) {
      bytes = std::move(*decoded);
      break;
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
