#include "program.hpp"

#include <array>
#include <cstdio>
#include <filesystem>

namespace plenor::win32 {
namespace {

/// Quotes a word so that CommandLineToArgvW gives it back: backslashes count only before a quote.
std::string quoted(const std::string& word) {
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') text.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    text += letter;
  }
  return text.append(backslashes, '\\') + '"';
}

std::wstring command_line(const std::vector<std::string>& command) {
  std::vector<std::string> words;
  for (const std::string& word : command) words.push_back(quoted(word));
  return wide(join(words, " "));
}

/// Copies of the three standard streams, as the only handles that a child inherits: another
/// thread's child would otherwise hold this one's pipe open.
class Streams {
 public:
  explicit Streams(HANDLE output) {
    start.StartupInfo.cb = sizeof(start);
    start.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    start.StartupInfo.hStdInput = output ? nullptr : copy(GetStdHandle(STD_INPUT_HANDLE));
    start.StartupInfo.hStdOutput = copy(output ? output : GetStdHandle(STD_OUTPUT_HANDLE));
    start.StartupInfo.hStdError = copy(output ? output : GetStdHandle(STD_ERROR_HANDLE));
    SIZE_T bytes = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &bytes);
    list_.resize(bytes);
    start.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(list_.data());
    InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &bytes);
    if (copies_.empty()) return;
    UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                              copies_.data(), copies_.size() * sizeof(HANDLE), nullptr, nullptr);
  }
  Streams(const Streams&) = delete;
  Streams& operator=(const Streams&) = delete;
  ~Streams() {
    DeleteProcThreadAttributeList(start.lpAttributeList);
    for (const HANDLE handle : copies_) CloseHandle(handle);
  }

  bool any() const { return !copies_.empty(); }

  STARTUPINFOEXW start{};

 private:
  /// Null for a stream that is not there, as in a program with windows.
  HANDLE copy(HANDLE stream) {
    const HANDLE self = GetCurrentProcess();
    HANDLE inheritable = nullptr;
    if (stream == INVALID_HANDLE_VALUE ||
        !DuplicateHandle(self, stream, self, &inheritable, 0, TRUE, DUPLICATE_SAME_ACCESS)) {
      return nullptr;
    }
    return copies_.emplace_back(inheritable);
  }

  std::vector<HANDLE> copies_;
  std::vector<std::byte> list_;
};

/// A job whose processes are killed when it is closed.
Handle family() {
  Handle job = checked(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof(limits));
  return job;
}

std::string accident_of(DWORD code) {
  if (code == EXCEPTION_ACCESS_VIOLATION) return "Access violation";
  if (code == EXCEPTION_STACK_OVERFLOW) return "Stack overflow";
  if (code == EXCEPTION_ILLEGAL_INSTRUCTION) return "Illegal instruction";
  if (code == STATUS_DLL_NOT_FOUND) return "a DLL that it needs is missing";
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "exception 0x%08lX", code);
  return text.data();
}

}  // namespace

Program::Program(const std::vector<std::string>& command, HANDLE output) {
  std::string program = command.at(0);
  if (!std::filesystem::u8path(program).has_extension()) program += ".exe";
  about(program, [&] {
    Streams streams(output);
    if (output) family_ = family();
    const DWORD flags =
        EXTENDED_STARTUPINFO_PRESENT | CREATE_SUSPENDED | (output ? CREATE_NO_WINDOW : 0);
    PROCESS_INFORMATION started{};
    if (!CreateProcessW(system_path(program).c_str(), command_line(command).data(), nullptr,
                        nullptr, streams.any(), flags, nullptr, nullptr, &streams.start.StartupInfo,
                        &started)) {
      fail_with_reason();
    }
    if (family_) AssignProcessToJobObject(family_.get(), started.hProcess);
    ResumeThread(started.hThread);
    CloseHandle(started.hThread);
    process_.reset(started.hProcess);
  });
}

Program::~Program() {
  if (!wait(0) && TerminateProcess(process_.get(), 1)) wait(1000);
}

bool Program::wait(DWORD milliseconds) const {
  return WaitForSingleObject(process_.get(), milliseconds) == WAIT_OBJECT_0;
}

Ending Program::ending() const {
  DWORD code = 1;
  GetExitCodeProcess(process_.get(), &code);
  // An exception that nobody caught becomes the status, and has the highest severity.
  if (code >> 28U == 0xC) return {1, accident_of(code)};
  return {static_cast<int>(code), ""};
}

}  // namespace plenor::win32
