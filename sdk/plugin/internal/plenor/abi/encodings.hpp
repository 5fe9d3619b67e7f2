// Bytes to text, by the system's own converter.
#pragma once

#include <optional>
#include <string>

#include "plenor/abi/error.hpp"

#ifdef _WIN32
// As windows.h has them. It would bring thousands of macros into every plugin.
extern "C" {
__declspec(dllimport) int __stdcall MultiByteToWideChar(unsigned, unsigned long, const char*, int,
                                                        wchar_t*, int);
__declspec(dllimport) int __stdcall WideCharToMultiByte(unsigned, unsigned long, const wchar_t*,
                                                        int, char*, int, const char*, int*);
}
#else
#include <iconv.h>
#endif

namespace plenor {

/// Text in "UTF-8", "UTF-16LE", "UTF-16BE" or "CP1252" as UTF-8, or nothing if it is not valid.
#ifndef _WIN32
inline std::optional<std::string> to_utf8(std::string bytes, const char* encoding) {
  std::string text(3 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) fail("iconv cannot read ", encoding);
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  return unread == 0 ? std::optional(std::move(text)) : std::nullopt;
}

#else
inline std::optional<std::string> to_utf8(std::string bytes, std::string_view encoding) {
  constexpr unsigned utf8 = 65001;
  constexpr unsigned long strict_bytes = 0x8;
  constexpr unsigned long strict_units = 0x80;
  const int size = static_cast<int>(bytes.size());
  std::wstring wide(size, 0);
  int units = size % 2 == 0 ? size / 2 : 0;
  if (encoding.substr(0, 6) == "UTF-16") {
    for (int i = 0; encoding == "UTF-16BE" && i < units; ++i)
      std::swap(bytes[2 * i], bytes[2 * i + 1]);
    bytes.copy(reinterpret_cast<char*>(wide.data()), bytes.size());
  } else {
    units = MultiByteToWideChar(encoding == "UTF-8" ? utf8 : 1252, strict_bytes, bytes.data(), size,
                                wide.data(), size);
  }
  std::string text(3 * wide.size(), '\0');
  text.resize(WideCharToMultiByte(utf8, strict_units, wide.data(), units, text.data(), 3 * size,
                                  nullptr, nullptr));
  return text.empty() == bytes.empty() ? std::optional(std::move(text)) : std::nullopt;
}
#endif

}  // namespace plenor
