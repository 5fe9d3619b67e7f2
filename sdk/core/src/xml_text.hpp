// XML as text. parse_xml and xml_text use pugixml, or on Windows the system's own XmlLite.
#pragma once

#include "plenor/core/xml.hpp"

namespace plenor {

constexpr int deepest_xml = 64;

/// An indented UTF-8 document.
std::string xml_text(const XmlElement& root);

}  // namespace plenor
