// Files by their handles, for File and SharedMemory. Failures throw Error.
#pragma once

#include <cstdint>

#include "win32.hpp"

namespace plenor::win32 {

constexpr DWORD read_and_write = GENERIC_READ | GENERIC_WRITE;

/// Others may rename or delete the open file, as elsewhere. It is overlapped, or the threads that
/// share it would take turns. Null if it cannot be opened, and GetLastError() tells why.
Handle try_to_open(const std::string& path, DWORD access, DWORD disposition, DWORD flags = 0);
Handle open_handle(const std::string& path, DWORD access, DWORD disposition, DWORD flags = 0);

std::uint64_t size_of(HANDLE file);
void set_size(HANDLE file, std::uint64_t bytes);
OVERLAPPED at_offset(std::uint64_t offset, HANDLE event);

/// Takes one of a file's numbered locks, which bar no reading or writing, without waiting.
bool lock(HANDLE file, int number, bool alone);
void unlock(HANDLE file, int number);

std::shared_ptr<std::byte> map_view(HANDLE file, std::size_t bytes, bool writable);

/// It is this user's own.
std::string temporary_folder();

}  // namespace plenor::win32
