#include "plenor/core/wildcard.hpp"

#include <shlwapi.h>

#include "win32.hpp"

namespace plenor {

bool matches_wildcard(const std::string& name, const std::string& wildcard) {
  return PathMatchSpecW(win32::wide(name).c_str(), win32::wide(wildcard).c_str());
}

}  // namespace plenor
