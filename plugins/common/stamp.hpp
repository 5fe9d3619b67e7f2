// plenor's own metadata inside other people's formats: one line of JSON, with a version.
#pragma once

#include <string>
#include <string_view>

#include "plenor/plugin/format.hpp"

namespace plenor::formats {

/// One line of ASCII. Reals that are not finite become {"real": "nan"} and the like.
/// Throws Error beyond the limits of from_json.
std::string to_json(const Attributes& value);

/// A value of type none unless `text` is a JSON object or list. Throws Error beyond the limits.
Attributes from_json(std::string_view text);

/// The version, shape, axes and attributes of an array.
Attributes make_stamp(const Spec& spec);

/// Gives `spec` the stamp's axes and attributes, and says whether it did. A stamp of a later
/// version, or of another shape (some other program edited the file), is left out with a warning.
bool apply_stamp(const plugin::FileRequest& request, const Attributes& stamp, Spec& spec);

}  // namespace plenor::formats
