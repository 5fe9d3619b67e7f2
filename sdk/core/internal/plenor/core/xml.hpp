// XML files, and the XML form of attributes.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "plenor/abi/attributes.hpp"

namespace plenor {

struct XmlElement {
  std::string name;
  std::vector<std::pair<std::string, std::string>> attributes;
  std::string text;
  std::vector<XmlElement> children;
  std::string place;  ///< "file.xml:12", for messages

  /// The attribute of that name, or null.
  const std::string* find(std::string_view attribute) const;
};

/// The root element. Throws Error with `source` and the line if the text is not well formed.
XmlElement parse_xml(const std::string& text, const std::string& source);
/// Reads UTF-8, UTF-16 or Latin-1, with or without a byte-order mark.
XmlElement read_xml(const std::string& path);

/// Attributes as a document, stamped with the version of this form:
///
///     <attributes version="1">
///       <z_a type="real">0</z_a>
///       <method>dense</method>
///       <item name="no XML name" type="integers">1,2</item>
///     </attributes>
std::string to_xml(const Attributes& attributes, const std::string& root = "attributes");

/// The reverse. Without a type, an element is text, or a group if it has children. It may give its
/// name and text as `name` and `value`, and any other XML attribute is a text member.
/// Throws Error with the place of what is malformed or repeated.
Attributes from_xml(const XmlElement& root);

/// The place of the child that gives a member of `parent`, or else the parent's own.
const std::string& place_of(const XmlElement& parent, const std::string& member);

}  // namespace plenor
