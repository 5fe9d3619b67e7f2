// XML as text, through pugixml.
#pragma once

#include "plenor/core/xml.hpp"

namespace plenor {

/// An indented UTF-8 document.
std::string xml_text(const XmlElement& root);

}  // namespace plenor
