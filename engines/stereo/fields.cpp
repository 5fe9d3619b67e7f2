#include "fields.hpp"

#include <yaml-cpp/yaml.h>

#include <pugixml.hpp>
#include <set>

#include "opencv_storage.hpp"
#include "plenor/abi/text_file.hpp"

namespace plenor::stereo {
namespace {

/// Deeper members are no part of a calibration, and YAML's aliases could make them endless.
constexpr int deepest = 3;
constexpr std::size_t most_words = 1 << 16;
constexpr std::size_t longest_text = 1 << 20;
constexpr std::size_t longest_matrix = 1 << 14;
constexpr std::size_t largest_file = 256 << 20;

/// A file may also hold whole rectification maps, which are of no use here and would take a parser
/// minutes. They are the long runs with no mark of structure, between brackets or tags.
std::string without_maps(std::string_view text) {
  std::string kept;
  while (!text.empty() && kept.size() <= longest_text) {
    const auto* const mark = std::find_if(text.begin(), text.end(), [](char letter) {
      return letter == '[' || letter == ']' || letter == '<' || letter == '>' || letter == ':';
    });
    const auto run = static_cast<std::size_t>(mark - text.begin());
    if (run > longest_matrix && text.substr(0, 200).find("ICAgICAgICAg") != std::string::npos &&
        (mark == text.end() || *mark != '<')) {
      // A map in base64 ends with its quotes or, in YAML, before the next name's line.
      const std::size_t quote = text.substr(0, run).find('"');
      const std::size_t end =
          quote == std::string::npos ? text.rfind('\n', run) : text.find('"', quote + 1) + 1;
      kept += " 0";
      text.remove_prefix(end > longest_matrix && end <= run ? end : run);
      continue;
    }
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

void add_value(std::string_view text, std::vector<std::string>& words) {
  const auto numbers = base64_numbers(text);
  if (numbers) words.insert(words.end(), numbers->begin(), numbers->end());
  if (!numbers) add_words(text, " \t\n", words);
}

void collect(const pugi::xml_node& node, const std::string& name, int depth, Fields& fields) {
  for (const pugi::xml_node& child : node.children()) {
    if (child.type() != pugi::node_element) {
      add_value(child.value(), fields[name]);
    } else if (depth < deepest) {
      collect(child, member_name(name, child.name()), depth + 1, fields);
    }
  }
}

/// As in OpenCV, the first of two members with one name counts. `seen` has the earlier ones.
void collect(const YAML::Node& node, const std::string& name, int depth, Fields& fields,
             std::size_t& visited, std::set<std::string>& seen) {
  if (node.IsScalar()) {
    // An alias repeats its text for free, so long ones count for more.
    visited += node.Scalar().size() / 32;
    add_value(std::string_view(node.Scalar()).substr(0, longest_matrix), fields[name]);
  }
  if (depth > deepest) return;
  for (const auto& child : node) {
    if (node.IsSequence() && node.size() > 16) return;
    if (++visited > most_words)
      fail("it is beyond the limit of ", most_words, " fields for a calibration");
    std::set<std::string> members;
    if (!node.IsMap()) {
      collect(child, name, depth + 1, fields, visited, members);
    } else if (seen.insert(child.first.Scalar()).second) {
      collect(child.second, member_name(name, child.first.Scalar()), depth + 1, fields, visited,
              members);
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

/// OpenCV appends to a file by starting another document. YAML::LoadAll would find empty ones
/// without end at a stray comma.
void read_yaml(std::string text, const std::string& prefix, Fields& fields) {
  std::size_t visited = 0;
  std::set<std::string> seen;
  try {
    for (int documents = 0; documents < 64; ++documents) {
      const YAML::Node document = YAML::Load(text);
      if (document.IsMap()) collect(document, prefix, 0, fields, visited, seen);
      const std::size_t next = text.find("\n---");
      if (next == std::string::npos) break;
      // Messages keep their line numbers.
      const auto lines = std::count(text.data(), text.data() + next + 1, '\n');
      text.replace(0, next + 4, static_cast<std::size_t>(lines), '\n');
    }
  } catch (const YAML::Exception& fault) {
    fail("line ", fault.mark.line + 1, " is not well-formed YAML: ", fault.msg, ". ", known_kinds);
  }
}

bool is_assignment(std::string_view line) {
  const std::size_t mark = line.find_first_of("=:#");
  return mark != std::string_view::npos && line[mark] == '=';
}

/// Its files look like YAML, but some of their lines lack the colon.
bool is_kitti_projection(std::string_view line) {
  return (line.rfind("P0:", 0) == 0 || line.rfind("P_rect_0", 0) == 0) &&
         line.find_first_of("[!") == std::string_view::npos && split(line, " \t").size() > 12;
}

/// Lines of a name, one of `marks`, and a value.
void read_lines(const std::vector<std::string_view>& lines, std::string_view marks,
                const std::string& prefix, Fields& fields) {
  for (std::string_view line : lines) {
    line = line.substr(0, line.find('#'));
    const std::size_t mark = line.find_first_of(marks);
    if (mark == std::string_view::npos) continue;
    const std::string_view value = line.substr(mark + 1);
    const bool is_matrix = value.find('[') != std::string_view::npos;
    add_words(value, is_matrix ? " \t[];," : " \t",
              fields[member_name(prefix, line.substr(0, mark))]);
  }
}

}  // namespace

void read_fields(const std::string& path, const std::string& prefix, Fields& fields) {
  std::string bytes = read_file_bytes(path, largest_file);
  Fields found;
  about(path, [&] {
    const std::string whole = normalise_text(unzipped(std::move(bytes), largest_file));
    if (whole.find('\0') != std::string::npos)
      fail("it is not text, so it is not a calibration. ", known_kinds);
    const std::string text = without_maps(whole);
    if (trim(text).empty()) fail("the file is empty");
    const std::vector<std::string_view> lines = split(text, "\n");
    if (trim(text).front() == '<') {
      read_xml(std::string(trim(text)), prefix, found);
    } else if (std::count_if(lines.begin(), lines.end(), is_assignment) >
               std::count(text.begin(), text.end(), ':') / 2) {
      read_lines(lines, "=", prefix, found);
    } else if (std::any_of(lines.begin(), lines.end(), is_kitti_projection)) {
      read_lines(lines, ":", prefix, found);
    } else {
      read_yaml(as_standard_yaml(text), prefix, found);
    }
  });
  fields.merge(found);
}

}  // namespace plenor::stereo
