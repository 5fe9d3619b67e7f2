#include "cache_places.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "plenor/abi/text.hpp"
#include "plenor/core/system.hpp"

namespace plenor::platform {

namespace fs = std::filesystem;

fs::path cache_home() {
  if (fs::path chosen = environment("XDG_CACHE_HOME"); !chosen.empty()) return chosen;
  const fs::path home = environment("HOME");
  return home.empty() ? home : home / ".cache";
}

fs::path private_temporary_folder() {
  for (const std::string& parent : {environment("TMPDIR"), std::string("/tmp")}) {
    if (parent.empty()) continue;
    fs::path folder = fs::path(parent) / concat("plenor-cache-", geteuid());
    mkdir(folder.c_str(), S_IRWXU);
    // The cache holds code, so a folder that someone else put there is not to be trusted.
    struct stat found {};
    if (lstat(folder.c_str(), &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid() &&
        (found.st_mode & (S_IRWXG | S_IRWXO)) == 0 && access(folder.c_str(), W_OK) == 0) {
      return folder;
    }
  }
  return {};
}

}  // namespace plenor::platform
