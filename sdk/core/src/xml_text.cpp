#include "xml_text.hpp"

#include <pugixml.hpp>
#include <sstream>

namespace plenor {
namespace {

/// Names places in a text by line.
class Places {
 public:
  Places(std::string_view text, std::string source) : source_(std::move(source)) {
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (text[at] == '\n') breaks_.push_back(static_cast<std::ptrdiff_t>(at));
    }
  }
  std::string operator()(std::ptrdiff_t offset) const {
    const auto before = std::lower_bound(breaks_.begin(), breaks_.end(), offset) - breaks_.begin();
    return concat(source_, ':', before + 1);
  }

 private:
  std::string source_;
  std::vector<std::ptrdiff_t> breaks_;
};

void require_shallow(const XmlElement& element, int depth) {
  constexpr int deepest = 64;
  if (depth > deepest) fail(element.place, ": elements are nested more than ", deepest, " deep");
}

void add_attribute(XmlElement& element, const std::string& name, const std::string& value) {
  // Names are looked up one by one, so an element costs the square of its attributes.
  constexpr std::size_t most = 1024;
  if (element.find(name) != nullptr) fail(element.place, ": '", name, "' is given twice");
  if (element.attributes.size() == most) {
    fail(element.place, ": <", element.name, "> is beyond the limit of ", most, " attributes");
  }
  element.attributes.emplace_back(name, value);
}

XmlElement copy_element(const pugi::xml_node& node, const Places& places, int depth) {
  XmlElement element{node.name(), {}, {}, {}, places(node.offset_debug())};
  require_shallow(element, depth);
  for (const pugi::xml_attribute& attribute : node.attributes()) {
    add_attribute(element, attribute.name(), attribute.value());
  }
  for (const pugi::xml_node& child : node.children()) {
    if (child.type() == pugi::node_element) {
      element.children.push_back(copy_element(child, places, depth + 1));
    } else {
      element.text += child.value();
    }
  }
  return element;
}

void append(pugi::xml_node parent, const XmlElement& element) {
  pugi::xml_node node = parent.append_child(element.name.c_str());
  for (const auto& [name, value] : element.attributes) {
    node.append_attribute(name.c_str()) = value.c_str();
  }
  if (!element.text.empty()) node.text() = element.text.c_str();
  for (const XmlElement& child : element.children) append(node, child);
}

}  // namespace

XmlElement parse_xml(const std::string& text, const std::string& source) {
  const Places places(text, source);
  pugi::xml_document document;
  const pugi::xml_parse_result result =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!result) fail(places(result.offset), ": malformed XML: ", lower_case(result.description()));
  const pugi::xml_node root = document.document_element();
  if (const pugi::xml_node more = root.next_sibling()) {
    fail(places(more.offset_debug()), ": malformed XML: more follows the end of <", root.name(),
         '>');
  }
  return copy_element(root, places, 0);
}

std::string xml_text(const XmlElement& root) {
  pugi::xml_document document;
  append(document, root);
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace plenor
