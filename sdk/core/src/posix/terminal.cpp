#include "plenor/core/terminal.hpp"

namespace plenor {

std::vector<std::string> start_in_terminal(int count, char** words) {
  return {words + 1, words + count};
}

}  // namespace plenor
