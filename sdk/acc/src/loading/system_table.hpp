// The host's side of plenor/abi/system.h.
#pragma once

#include <string>
#include <string_view>

#include "plenor/abi/system.h"

namespace plenor {

const plenor_system& system_table();

/// Among the SDK's own plugins; on Windows beside the libraries that it needs.
std::string helper_program();

/// Asks the helper program only to load the plugins that follow. It marks the start of each.
inline constexpr std::string_view load_plugins_flag = "--load";

/// The helper program prints each line of its answer, or of its error, behind one of these, since
/// drivers print there too. Only the last mark shows that all has come.
namespace helper_marks {
inline constexpr std::string_view line = "plenor-helper says:";
inline constexpr std::string_view done = "plenor-helper is done";
inline constexpr std::string_view failed = "plenor-helper has failed";
inline constexpr std::string_view started = "plenor-helper has started";
}  // namespace helper_marks

}  // namespace plenor
