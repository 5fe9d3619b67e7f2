// Where the files of OpenCV's FileStorage depart from plain text and from standard YAML.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace plenor::stereo {

/// The content of a gzip file, up to `limit` bytes, or else `bytes` as they are.
std::string unzipped(std::string bytes, std::size_t limit);

/// The same document in standard YAML, line for line. OpenCV needs no space after a colon or a
/// dash, and no quotes around text. Standard YAML keeps its numbers and its structure.
std::string as_standard_yaml(std::string_view text);

/// The numbers of a matrix that was written in base64, or nothing if `text` is not one.
std::optional<std::vector<std::string>> base64_numbers(std::string_view text);

}  // namespace plenor::stereo
