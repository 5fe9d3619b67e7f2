// XML as text. parse_xml and xml_text use pugixml, or on Windows the system's own XmlLite.
#pragma once

#include "plenor/core/xml.hpp"

namespace plenor {

// The rules that both parsers keep. They throw Error with the element's place.
inline void require_shallow(const XmlElement& element, int depth) {
  constexpr int deepest = 64;
  if (depth > deepest) fail(element.place, ": elements are nested more than ", deepest, " deep");
}

inline void add_attribute(XmlElement& element, const std::string& name, const std::string& value) {
  // Names are looked up one by one, so an element costs the square of its attributes.
  constexpr std::size_t most = 1024;
  if (element.find(name) != nullptr) fail(element.place, ": '", name, "' is given twice");
  if (element.attributes.size() == most) {
    fail(element.place, ": <", element.name, "> is beyond the limit of ", most, " attributes");
  }
  element.attributes.emplace_back(name, value);
}

/// An indented UTF-8 document.
std::string xml_text(const XmlElement& root);

}  // namespace plenor
