#include "plenor/core/wildcard.hpp"

#include <fnmatch.h>

namespace plenor {

bool matches_wildcard(const std::string& name, const std::string& wildcard) {
  return fnmatch(wildcard.c_str(), name.c_str(), 0) == 0;
}

}  // namespace plenor
