#include "loading/plugin_trial.hpp"

#include "loading/system_table.hpp"
#include "plenor/core/cache.hpp"
#include "plenor/core/child.hpp"
#include "plenor/core/file_stamp.hpp"

namespace plenor {
namespace {

constexpr double seconds_to_load = 20;

struct Attempt {
  std::size_t begun = 0;  ///< how many libraries the helper began to load
  std::string accident;   ///< what befell the last of them, or ""
};

Attempt load_in_helper(const std::vector<std::string>& libraries) {
  std::vector<std::string> command{helper_program(), std::string(load_plugins_flag)};
  command.insert(command.end(), libraries.begin(), libraries.end());
  Attempt attempt;
  bool done = false;
  try {
    const Ending ending = follow_child(command, seconds_to_load, [&](std::string_view line) {
      done = done || trim(line) == helper_marks::done;
      const bool begins = trim(line) == helper_marks::started;
      if (begins && attempt.begun < libraries.size()) ++attempt.begun;
      return begins;
    });
    if (done || attempt.begun == 0) return attempt;
    attempt.accident =
        concat(ending.timed_out ? "it hangs" : "it crashes",
               " as it loads: ", ending.accident.empty() ? "it ends the process" : ending.accident);
  } catch (const Error&) {
    return {};
  }
  return attempt;
}

}  // namespace

std::vector<Rejection> find_crashing(const std::vector<std::string>& libraries, bool remember) {
  std::string stamps;
  for (const std::string& library : libraries) {
    stamps += concat(library, ' ', file_stamp(library), '\n');
  }
  if (remember && read_cache("plugins", stamps)) return {};

  std::vector<Rejection> found;
  for (std::vector<std::string> left = libraries; !left.empty();) {
    const Attempt attempt = load_in_helper(left);
    if (attempt.accident.empty()) {
      if (remember && found.empty() && attempt.begun > 0) write_cache("plugins", stamps, "load");
      break;
    }
    found.push_back({left[attempt.begun - 1], attempt.accident});
    left.erase(left.begin(), left.begin() + static_cast<std::ptrdiff_t>(attempt.begun));
  }
  return found;
}

}  // namespace plenor
