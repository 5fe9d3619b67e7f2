// What the files of this folder share: UTF-16, handles and the system's reasons.
#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

namespace plenor::win32 {

std::wstring wide(std::string_view utf8);
std::string utf8(std::wstring_view wide);

/// A path as the system takes it, also beyond 260 characters.
std::wstring system_path(const std::string& path);

std::string reason(DWORD code = GetLastError());
[[noreturn]] void fail_with_reason(DWORD code = GetLastError());

struct Close {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, Close>;

/// Takes what a call has just returned, or throws Error with the reason why it gave no handle.
Handle checked(HANDLE handle);

/// Calls one of the many functions that fill a buffer, and that return the text's length, or at
/// least the buffer's size if it is too small.
template <class Fill>
std::wstring filled_by(const Fill& fill) {
  for (std::wstring text(MAX_PATH, 0);; text.resize(2 * text.size())) {
    const DWORD length = fill(text.data(), static_cast<DWORD>(text.size()));
    if (length < text.size()) return text.substr(0, length);
  }
}

}  // namespace plenor::win32
