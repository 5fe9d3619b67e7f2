#pragma once

#include <QString>

#include "plenor/acc/value.hpp"

namespace plenor::viewer {

/// A file that was opened, or an output.
struct Document {
  QString title;
  std::string output;  ///< its name as an output, or ""
  Value value;
};

}  // namespace plenor::viewer
