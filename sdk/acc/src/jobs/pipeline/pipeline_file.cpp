// The XML form of a pipeline.
#include "plenor/acc/pipeline.hpp"
#include "plenor/core/parameters.hpp"
#include "plenor/core/xml.hpp"

namespace plenor {
namespace {

using Role = Pipeline::Step::Role;

constexpr int file_version = 1;
constexpr std::size_t most_steps = 1000;

/// An element's attributes and children, each of which must be taken or passed on.
class Fields {
 public:
  explicit Fields(const XmlElement& element) : tag_(element.name) {
    if (!trim(element.text).empty())
      refuse("stray text '", trim(element.text), "' in <", tag_, '>');
    for (const auto& [name, text] : element.attributes) rest_.set(name, text);
    XmlElement children{element.name, {}, {}, element.children, element.place};
    const Attributes members = from_xml(children);
    for (const auto& [name, value] : members.members()) {
      if (rest_.has(name)) refuse('\'', name, "' is given twice");
      rest_.set(name, value);
    }
  }

  std::optional<std::string> take(const char* name) {
    if (!rest_.has(name)) return std::nullopt;
    std::string text = to_string(rest_[name]);
    rest_.erase(name);
    return text;
  }

  std::string require(const char* name) {
    if (std::optional<std::string> text = take(name)) return *text;
    for (const auto& other : rest_.members()) {
      const std::string nearest = suggestion(other.name, {name});
      if (!nearest.empty()) refuse('<', tag_, "> has no attribute '", other.name, '\'', nearest);
    }
    refuse('<', tag_, "> needs the attribute '", name, '\'');
  }

  const Attributes& rest() const { return rest_; }

  void require_no_more(const std::vector<std::string>& known) const {
    if (rest_.size() == 0) return;
    const std::string& name = rest_.members().front().name;
    refuse('<', tag_, "> has no attribute '", name, '\'', suggestion(name, known));
  }

 private:
  std::string tag_;
  Attributes rest_;
};

std::vector<std::string> words_of(const std::string& text) {
  std::vector<std::string> words;
  for (const std::string_view word : split(text, " ,\t\n")) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

Pipeline::Variable read_variable(Fields fields) {
  Pipeline::Variable variable{fields.require("name"), fields.take("default"),
                              fields.take("summary").value_or("")};
  fields.require_no_more({"name", "default", "summary"});
  return variable;
}

Pipeline::Step read_step(const XmlElement& element) {
  const std::vector<std::string> tags{"variable", "read", "step", "write", "print"};
  if (std::count(tags.begin(), tags.end(), element.name) == 0) {
    refuse("a pipeline has no element <", element.name, "> (it has ", join(tags, ", "), ')',
           suggestion(element.name, tags));
  }
  Fields fields(element);
  Pipeline::Step step{Role::write, {}, {}, {}, {}, element.place};
  if (element.name == "read") {
    step.role = Role::read;
    step.name = fields.require("name");
    step.subject = fields.require("file");
  } else if (element.name == "step") {
    step.role = Role::operation;
    step.name = fields.require("name");
    step.subject = fields.require("operation");
    step.sources = words_of(fields.take("from").value_or(""));
  } else {
    step.sources = {fields.require("from")};
    if (element.name == "print") fields.require_no_more({"from"});
    if (element.name == "write" && (step.subject = fields.require("file")).empty()) {
      refuse("<write> names no file");
    }
  }
  step.parameters = fields.rest();
  return step;
}

void check_root(const XmlElement& root) {
  if (root.name != "pipeline") refuse("the root element is <", root.name, ">, not <pipeline>");
  Fields fields(XmlElement{root.name, root.attributes, root.text, {}, root.place});
  const std::optional<std::string> version = fields.take("version");
  if (version && parse_number<int>(*version) != file_version) {
    fail("the pipeline is of version ", *version, ", and this plenor reads version ", file_version);
  }
  fields.take("summary");
  fields.require_no_more({"version", "summary"});
  if (root.children.size() > most_steps)
    refuse("the pipeline is beyond the limit of ", most_steps, " steps");
}

}  // namespace

Pipeline Pipeline::from_file(const std::string& path) {
  const XmlElement root = read_xml(path);
  about(root.place, [&] { check_root(root); });
  Pipeline pipeline;
  for (const XmlElement& element : root.children) {
    about(element.place, [&] {
      if (element.name == "variable") {
        pipeline.variable(read_variable(Fields(element)));
      } else {
        pipeline.add(read_step(element));
      }
    });
  }
  return pipeline;
}

}  // namespace plenor
