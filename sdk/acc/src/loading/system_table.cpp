#include "loading/system_table.hpp"

#include <filesystem>

#include "plenor/core/cache.hpp"
#include "plenor/core/child.hpp"
#include "plenor/core/library.hpp"
#include "plenor/core/surroundings.hpp"
#include "plenor/core/system.hpp"
#include "plenor/plugin/system.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> entries_of(std::int32_t what) {
  switch (what) {
    case PLENOR_MACHINE: return {boot_identity(), concat(usable_cores(), ' ', usable_memory())};
    case PLENOR_ENVIRONMENT: return environment_entries();
    case PLENOR_LIBRARIES: return loaded_libraries();
    case PLENOR_SPARE_CACHE: return {spare_cache_folder()};
    default: refuse("the system has no description ", what);
  }
}

void describe(std::int32_t what, plenor_receiver* receiver) {
  std::string list;
  for (const std::string& entry : entries_of(what)) {
    if (!entry.empty()) list += entry + '\0';
  }
  abi::give(receiver, list);
}

void load(const char* library, const char* symbol, void** address) {
  *address = find_symbol(library, symbol);
}

/// What the helper program has printed.
struct Report {
  bool started = false;
  std::string verdict;
  std::vector<std::string> lines;
  std::string last_words;

  void hear(std::string_view line) {
    namespace marks = helper_marks;
    if (line.back() == '\r') line.remove_suffix(1);
    if (line.substr(0, marks::line.size()) == marks::line) {
      lines.emplace_back(line.substr(marks::line.size()));
    } else if (line == marks::started) {
      started = true;
    } else if (line == marks::done || line == marks::failed) {
      verdict = line;
    } else if (!trim(line).empty()) {
      last_words = trim(line).substr(0, 200);
    }
  }
};

void run_isolated(const void* inside, const char* name, const char* request, double seconds,
                  plenor_receiver* answer) {
  Report report;
  const Ending ending = follow_child({helper_program(), library_holding(inside), name, request},
                                     seconds, [&](std::string_view line) {
                                       report.hear(line);
                                       return line == helper_marks::started;
                                     });
  if (report.verdict == helper_marks::done) return abi::give(answer, join(report.lines, "\n"));
  if (!report.verdict.empty()) throw Error(Status::device_failed, join(report.lines, " "));

  std::string how = ending.timed_out          ? "it hangs: " + ending.accident
                    : ending.accident.empty() ? "it crashes: it ended its process"
                                              : "it crashes: " + ending.accident;
  if (!report.last_words.empty()) how += concat(", after printing \"", report.last_words, '"');
  throw Error(report.started || ending.timed_out ? Status::device_failed : Status::failed, how);
}

constexpr plenor_system system_entries{
    sizeof(plenor_system),
    &process_id,
    abi::guarded<describe>,
    &set_default_environment,
    abi::guarded<load>,
    abi::guarded<run_isolated>,
    [](const char* section, const char* key, plenor_receiver* receiver) {
      if (const auto content = read_cache(section, key)) abi::give(receiver, *content);
    },
    [](const char* section, const char* key, const void* content, std::uint64_t bytes) {
      write_cache(section, key, {static_cast<const char*>(content), bytes});
    },
};

}  // namespace

std::string helper_program() {
  const fs::path plugins = fs::u8path(plugin_folders().front());
  const fs::path for_windows = plugins.parent_path() / "plenor-helper.exe";
  std::error_code ignored;
  return (fs::exists(for_windows, ignored) ? for_windows : plugins / "plenor-helper").u8string();
}

const plenor_system& system_table() { return system_entries; }

}  // namespace plenor
