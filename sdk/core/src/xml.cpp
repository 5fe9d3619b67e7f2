#include "plenor/core/xml.hpp"

#include "plenor/abi/descriptor_tree.hpp"
#include "plenor/abi/text_file.hpp"
#include "xml_text.hpp"

namespace plenor {
namespace {

using Type = Attributes::Type;

constexpr int form_version = 1;
constexpr std::size_t most_members = 1024;

bool is_plain_name(const std::string& name) {
  const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  return !name.empty() && is_letter(name[0]) && std::all_of(name.begin(), name.end(), [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_' || c == '-';
  });
}

XmlElement& add_child(XmlElement& parent, const std::string& name) {
  return parent.children.emplace_back(XmlElement{name, {}, {}, {}, {}});
}

void write_value(XmlElement& element, const Attributes& value) {
  const bool implied = value.is_text() || (value.is_group() && value.size() > 0);
  if (!implied) element.attributes.emplace_back("type", to_string(value.type()));
  if (value.type() == Type::texts) {
    for (const std::string& text : value.texts()) write_value(add_child(element, "item"), text);
  } else if (value.is_group() || value.type() == Type::list) {
    for (const auto& [name, member] : value.members()) {
      const bool plain = is_plain_name(name);
      XmlElement& child = add_child(element, plain ? name : "item");
      if (!plain && value.is_group()) child.attributes.emplace_back("name", name);
      write_value(child, member);
    }
  } else if (const std::string text = to_string(value); trim(text) != text) {
    element.attributes.emplace_back("value", text);
  } else {
    element.text = text;
  }
}

template <class Number>
Number read_number(std::string_view text, const XmlElement& element) {
  const std::optional<Number> number = parse_number<Number>(text);
  if (!number) fail(element.place, ": '", text, "' is not a number of the stated type");
  return *number;
}

template <class Number>
std::vector<Number> read_numbers(std::string_view text, const XmlElement& element) {
  std::vector<Number> numbers;
  if (text.empty()) return numbers;
  for (const auto piece : split(text, ",")) numbers.push_back(read_number<Number>(piece, element));
  return numbers;
}

bool is_member(const std::string& attribute, bool root) {
  return attribute != "name" && attribute != "type" && attribute != "value" &&
         !(root && (attribute == "version" || attribute.rfind("xmlns", 0) == 0));
}

const std::string& member_name(const XmlElement& element) {
  return element.find("name") != nullptr ? *element.find("name") : element.name;
}

Attributes read_value(const XmlElement& element, bool root);

Attributes read_group(const XmlElement& element, bool root) {
  if (!trim(element.text).empty()) {
    fail(element.place, ": stray text '", trim(element.text), "' in <", element.name, '>');
  }
  Attributes group = Attributes::group();
  for (const auto& [name, text] : element.attributes) {
    if (is_member(name, root)) group.set(name, text);
  }
  for (const XmlElement& child : element.children) {
    const std::string& name = member_name(child);
    if (group.has(name)) fail(child.place, ": '", name, "' is given twice");
    if (group.size() >= most_members) {
      fail(element.place, ": <", element.name, "> is beyond the limit of ", most_members,
           " members");
    }
    group.set(name, read_value(child, false));
  }
  return group;
}

Attributes read_value(const XmlElement& element, bool root) {
  const bool has_members =
      std::any_of(element.attributes.begin(), element.attributes.end(),
                  [&](const auto& attribute) { return is_member(attribute.first, root); });
  Type type = root || has_members || !element.children.empty() ? Type::group : Type::text;
  if (const std::string* stated = element.find("type")) {
    about(element.place + ": the type", [&] { abi::from_tree(*stated, type); });
  }
  const std::string* value = element.find("value");
  const std::string text = value != nullptr ? *value : std::string(trim(element.text));
  Attributes list = Attributes::list();
  std::vector<std::string> texts;
  switch (type) {
    case Type::none: return {};
    case Type::boolean:
      if (text != "true" && text != "false") fail(element.place, ": expected true or false");
      return text == "true";
    case Type::integer: return read_number<std::int64_t>(text, element);
    case Type::real: return read_number<double>(text, element);
    case Type::text: return text;
    case Type::integers: return read_numbers<std::int64_t>(text, element);
    case Type::reals: return read_numbers<double>(text, element);
    case Type::texts:
      for (const auto& child : element.children) texts.push_back(read_value(child, false).text());
      return texts;
    case Type::list:
      for (const auto& child : element.children) list.push_back(read_value(child, false));
      return list;
    default: return read_group(element, root);
  }
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// XML has no names that start with a digit, so `3d` becomes `_3d` wherever it stands as a name.
std::string with_legal_names(std::string_view text) {
  std::string legal;
  const auto pass_beyond = [&](std::string_view end) {
    const std::size_t found = text.find(end, 1);
    const std::size_t count = found == std::string_view::npos ? text.size() : found + end.size();
    legal += text.substr(0, count);
    text.remove_prefix(count);
  };
  for (bool in_tag = false; !text.empty();) {
    const char letter = text.front();
    if (text.substr(0, 4) == "<!--") {
      pass_beyond("-->");
    } else if (text.substr(0, 9) == "<![CDATA[") {
      pass_beyond("]]>");
    } else if (in_tag && (letter == '"' || letter == '\'')) {
      pass_beyond({&letter, 1});
    } else {
      const bool starts_name =
          in_tag && std::string_view("</ \t\r\n").find(legal.back()) != std::string_view::npos;
      if (starts_name && is_digit(letter)) legal += '_';
      in_tag = letter == '<' || (in_tag && letter != '>');
      legal += letter;
      text.remove_prefix(1);
    }
  }
  return legal;
}

/// `_3d` stands for `3d`, as it does in Python.
void restore_names(XmlElement& element) {
  const auto restore = [](std::string& name) {
    if (name.size() > 1 && name[0] == '_' && is_digit(name[1])) name.erase(0, 1);
  };
  restore(element.name);
  for (auto& attribute : element.attributes) restore(attribute.first);
  for (XmlElement& child : element.children) restore_names(child);
}

}  // namespace

const std::string* XmlElement::find(std::string_view attribute) const {
  for (const auto& [key, value] : attributes) {
    if (key == attribute) return &value;
  }
  return nullptr;
}

XmlElement read_xml(const std::string& path) {
  constexpr std::size_t largest_file = std::size_t{4} << 20U;
  XmlElement root = parse_xml(with_legal_names(read_text_file(path, largest_file)), path);
  restore_names(root);
  return root;
}

std::string to_xml(const Attributes& attributes, const std::string& root) {
  XmlElement element{root, {{"version", concat(form_version)}}, {}, {}, {}};
  if (attributes.is_text()) element.attributes.emplace_back("type", "text");
  write_value(element, attributes);
  return xml_text(element);
}

Attributes from_xml(const XmlElement& root) {
  const std::string* stamp = root.find("version");
  if (stamp != nullptr && parse_number<int>(*stamp) != form_version) {
    fail(root.place, ": the file is of version ", *stamp, ", and this plenor reads version ",
         form_version);
  }
  return read_value(root, true);
}

const std::string& place_of(const XmlElement& parent, const std::string& member) {
  for (const XmlElement& child : parent.children) {
    if (member_name(child) == member) return child.place;
  }
  return parent.place;
}

}  // namespace plenor
