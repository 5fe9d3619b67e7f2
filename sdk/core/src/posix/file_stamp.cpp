#include "plenor/core/file_stamp.hpp"

#include <sys/stat.h>

#include "plenor/abi/text.hpp"

namespace plenor {

std::string file_stamp(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return "";
  return concat(file.st_ino, ' ', file.st_size, ' ', file.st_mtim.tv_sec, '.', file.st_mtim.tv_nsec,
                ' ', file.st_ctim.tv_sec, '.', file.st_ctim.tv_nsec);
}

}  // namespace plenor
