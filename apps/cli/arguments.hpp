// The words of a command line, sorted by a list of parameters.
#pragma once

#include <string>
#include <vector>

#include "plenor/abi/descriptor.hpp"

namespace plenor::cli {

using Words = std::vector<std::string>;

struct Arguments {
  Words positional;
  Words outputs;  ///< each -o
  /// The texts given for each parameter, by its name.
  Attributes flags;

  /// The last text given for each of `parameters`; for a list of spans, all of them joined.
  Attributes given(const std::vector<Parameter>& parameters) const;
};

/// Of parameters with one name, the first counts. Throws Error with Status::wrong_call, and the
/// nearest flag if one is unknown.
Arguments parse_arguments(const Words& words, const std::vector<Parameter>& parameters);

}  // namespace plenor::cli
