// What the faulty driver is told to do, and its diary.
//
// FAULTY_ICD holds settings like "kind=gpu lose_at=3". FAULTY_UNSEEN holds more, under a name that
// plenor does not take for a driver's, so that a cached verdict goes stale.
//
//   start=crash|hang|exit   as it is loaded
//   context=hang            as a device is started
//   clash=1                 crashes if another copy of it is in the process
//   devices=N               how many it lists; 1 by default
//   kind=gpu, version=TEXT, language=TEXT
//   integrated=N            device N, from 1, shares the host's memory and has more compute units
//   copy_rate=BYTES         a second, each way. It then poses as a discrete GPU: see discrete.hpp
//   kernel_time=N           microseconds for each launch of such a GPU
//   basic=1                 no extension, and so no fp64 or 64-bit atomics
//   extension=NAME          but this one
//   memory=BYTES            as reported and as enforced; real_memory=BYTES is only enforced.
//                           Allocating always succeeds: it is the launch that fails.
//   group=N                 the device's limit; kernel_group=N is each kernel's
//   build=crash|hang|fail   in every build
//   binaries=refuse         takes no built program back
//   crash_in, hang_in, wrong_in=KERNEL
//   wrong_at=N              the byte of each result that is wrong; the last by default
//   idle_in=KERNEL          is not run, to save time; * stands for all but the probe's
//   fail_at=N               that launch is refused
//   lose_at=N               that launch and every later command fails
//   drop_at=N               that launch does not run, and only its event tells
//   watchdog=N              a launch of more items is stopped
//
// It always lacks images, fills new buffers with rubbish, and crashes if it is unloaded, torn down,
// or called during exit. FAULTY_DIARY names a folder for diary.txt, and for the options and source
// of each build.
#pragma once

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace faulty {

inline std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

inline std::string setting(const std::string& name) {
  const std::string all = ' ' + variable("FAULTY_UNSEEN") + ' ' + variable("FAULTY_ICD") + ' ';
  const std::size_t found = all.find(' ' + name + '=');
  if (found == std::string::npos) return "";
  const std::size_t start = found + name.size() + 2;
  return all.substr(start, all.find(' ', start) - start);
}

inline std::size_t number(const std::string& name, std::size_t otherwise = 0) {
  return setting(name).empty() ? otherwise : std::stoull(setting(name));
}

inline void misbehave(const std::string& how) {
  if (how == "exit") _exit(0);
  if (how == "crash") {
    std::fputs("faulty driver: internal error\n", stderr);
    // A sanitiser or the real driver's compiler may have a handler.
    std::signal(SIGSEGV, SIG_DFL);
    std::raise(SIGSEGV);
  }
  while (how == "hang") pause();
}

inline void write_in_diary(const std::string& name, const char* mode, const std::string& text) {
  const std::string folder = variable("FAULTY_DIARY");
  if (std::FILE* file =
          folder.empty() ? nullptr : std::fopen((folder + '/' + name).c_str(), mode)) {
    std::fputs(text.c_str(), file);
    std::fclose(file);
  }
}

/// A line of the program's name, the process and the event.
inline void note(const std::string& event) {
  write_in_diary("diary.txt", "a",
                 std::string(program_invocation_short_name) + ' ' + std::to_string(getpid()) + ' ' +
                     event + '\n');
}

}  // namespace faulty
