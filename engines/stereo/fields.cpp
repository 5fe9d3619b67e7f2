#include "fields.hpp"

#include <yaml-cpp/yaml.h>

#include <pugixml.hpp>

#include "plenor/abi/text_file.hpp"

namespace plenor::stereo {
namespace {

/// Deeper members are no part of a calibration, and YAML's aliases could make them endless.
constexpr int deepest = 3;
constexpr std::size_t most_words = 1 << 16;
constexpr std::size_t longest_text = 1 << 20;

/// A file may also hold whole rectification maps, which are of no use here and would take a parser
/// minutes. They are the long runs with no mark of structure, between brackets or tags.
std::string without_maps(std::string_view text) {
  constexpr std::size_t longest_matrix = 1 << 14;
  std::string kept;
  while (!text.empty() && kept.size() <= longest_text) {
    const auto* const mark = std::find_if(text.begin(), text.end(), [](char letter) {
      return letter == '[' || letter == ']' || letter == '<' || letter == '>' || letter == ':';
    });
    const auto run = static_cast<std::size_t>(mark - text.begin());
    const bool is_map =
        run > longest_matrix && mark != text.end() && (*mark == ']' || *mark == '<');
    kept += is_map ? text.substr(run, 1) : text.substr(0, std::min(run, longest_text) + 1);
    text.remove_prefix(std::min(run + 1, text.size()));
  }
  if (kept.size() > longest_text) {
    fail("even without its maps it is beyond the limit of ", bytes_text(longest_text),
         " for a calibration");
  }
  return kept;
}

/// A matrix keeps its numbers in a member named data.
std::string member_name(const std::string& parent, std::string_view member) {
  std::string name;
  for (const char letter : lower_case(member.substr(0, 200))) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9')) name += letter;
  }
  return name == "data" ? parent : parent + name;
}

void add_words(std::string_view text, std::string_view separators,
               std::vector<std::string>& words) {
  for (const std::string_view word : split(text, separators)) {
    if (!word.empty()) words.emplace_back(word);
  }
}

void collect(const pugi::xml_node& node, const std::string& name, int depth, Fields& fields) {
  for (const pugi::xml_node& child : node.children()) {
    if (child.type() != pugi::node_element) {
      add_words(child.value(), " \t\n", fields[name]);
    } else if (depth < deepest) {
      collect(child, member_name(name, child.name()), depth + 1, fields);
    }
  }
}

void collect(const YAML::Node& node, const std::string& name, int depth, Fields& fields,
             std::size_t& visited) {
  if (node.IsScalar()) fields[name].push_back(node.Scalar().substr(0, 100));
  if (depth > deepest) return;
  for (const auto& child : node) {
    if (node.IsSequence() && node.size() > 16) return;
    if (++visited > most_words)
      fail("it is beyond the limit of ", most_words, " fields for a calibration");
    if (node.IsMap()) {
      collect(child.second, member_name(name, child.first.Scalar()), depth + 1, fields, visited);
    } else {
      collect(child, name, depth + 1, fields, visited);
    }
  }
}

void read_xml(const std::string& text, const std::string& prefix, Fields& fields) {
  pugi::xml_document document;
  const pugi::xml_parse_result result =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!result) {
    const auto offset = std::min<std::ptrdiff_t>(result.offset, text.size());
    fail("line ", std::count(text.begin(), text.begin() + offset, '\n') + 1,
         " is not well-formed XML: ", result.description());
  }
  collect(document.document_element(), prefix, 0, fields);
}

/// The first document that is a map, if one of the first few is. YAML::LoadAll would find empty
/// documents without end at a stray comma.
YAML::Node first_map(std::string text) {
  for (int tries = 16; tries > 0; --tries) {
    const YAML::Node document = YAML::Load(text);
    const std::size_t next = text.find("\n---");
    if (document.IsMap() || next == std::string::npos) return document;
    // Messages keep their line numbers.
    const auto lines = std::count(text.data(), text.data() + next + 1, '\n');
    text.replace(0, next + 4, static_cast<std::size_t>(lines), '\n');
  }
  return {};
}

void read_yaml(std::string text, const std::string& prefix, Fields& fields) {
  // OpenCV starts with "%YAML:1.0", which is not YAML.
  const std::size_t directive = text.find("%YAML:");
  if (directive != std::string::npos) text[directive] = '#';
  try {
    const YAML::Node first = first_map(std::move(text));
    if (!first.IsMap()) {
      fail(
          "it is not a calibration: OpenCV's XML or YAML, ROS camera_info or Middlebury's "
          "calib.txt");
    }
    std::size_t visited = 0;
    collect(first, prefix, 0, fields, visited);
  } catch (const YAML::Exception& fault) {
    fail("line ", fault.mark.line + 1, " is not well-formed YAML: ", fault.msg);
  }
}

bool is_assignment(std::string_view line) {
  const std::size_t mark = line.find_first_of("=:#");
  return mark != std::string_view::npos && line[mark] == '=';
}

void read_assignments(const std::vector<std::string_view>& lines, const std::string& prefix,
                      Fields& fields) {
  for (std::string_view line : lines) {
    if (!is_assignment(line)) continue;
    line = line.substr(0, line.find('#'));
    const std::size_t mark = line.find('=');
    const std::string_view value = line.substr(mark + 1);
    const bool is_matrix = value.find('[') != std::string_view::npos;
    add_words(value, is_matrix ? " \t[];," : " \t",
              fields[member_name(prefix, line.substr(0, mark))]);
  }
}

}  // namespace

void read_fields(const std::string& path, const std::string& prefix, Fields& fields) {
  const std::string whole = read_text_file(path);
  Fields found;
  about(path, [&] {
    if (whole.find('\0') != std::string::npos) fail("it is not text, so it is not a calibration");
    const std::string text = without_maps(whole);
    if (trim(text).empty()) fail("the file is empty");
    const std::vector<std::string_view> lines = split(text, "\n");
    if (trim(text).front() == '<') {
      read_xml(std::string(trim(text)), prefix, found);
    } else if (std::count_if(lines.begin(), lines.end(), is_assignment) >
               std::count(text.begin(), text.end(), ':') / 2) {
      read_assignments(lines, prefix, found);
    } else {
      read_yaml(text, prefix, found);
    }
  });
  fields.merge(found);
}

}  // namespace plenor::stereo
