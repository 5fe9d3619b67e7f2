// What a command-line program does first.
#pragma once

#include <string>
#include <vector>

namespace plenor {

/// Makes the terminal take UTF-8 and escape sequences, and gives main's arguments, without the
/// program's name, in UTF-8.
std::vector<std::string> start_in_terminal(int count, char** words);

}  // namespace plenor
