#include "win32.hpp"

#include "plenor/abi/error.hpp"

namespace plenor::win32 {

std::wstring wide(std::string_view utf8) {
  const auto size = static_cast<int>(utf8.size());
  std::wstring text(utf8.size(), 0);
  text.resize(MultiByteToWideChar(CP_UTF8, 0, utf8.data(), size, text.data(), size));
  return text;
}

std::string utf8(std::wstring_view wide) {
  const auto size = static_cast<int>(wide.size());
  std::string text(3 * wide.size(), 0);
  text.resize(
      WideCharToMultiByte(CP_UTF8, 0, wide.data(), size, text.data(), 3 * size, nullptr, nullptr));
  return text;
}

std::wstring system_path(const std::string& path) {
  const std::wstring given = wide(path);
  const std::wstring full = filled_by([&](wchar_t* text, DWORD size) {
    return GetFullPathNameW(given.c_str(), size, text, nullptr);
  });
  if (full.size() < MAX_PATH || full.rfind(LR"(\\?\)", 0) == 0) return full;
  return full.rfind(LR"(\\)", 0) == 0 ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::string reason(DWORD code) {
  constexpr DWORD one_line =
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
  std::wstring text(1024, 0);
  text.resize(FormatMessageW(one_line, nullptr, code, 0, text.data(), text.size(), nullptr));
  text.erase(text.find_last_not_of(L". \r\n") + 1);
  return text.empty() ? concat("system error ", code) : utf8(text);
}

void fail_with_reason(DWORD code) { fail(reason(code)); }

Handle checked(HANDLE handle) {
  if (handle == nullptr || handle == INVALID_HANDLE_VALUE) fail_with_reason();
  return Handle(handle);
}

}  // namespace plenor::win32
