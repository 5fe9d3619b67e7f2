#include "loading/kernel_files/recipe.hpp"

#include <cmath>
#include <set>

#include "loading/offers.hpp"
#include "plenor/abi/descriptor_tree.hpp"
#include "plenor/core/parameters.hpp"
#include "plenor/core/xml.hpp"
#include "plenor/plugin/point_chain.hpp"
#include "plenor/plugin/stencil.hpp"

namespace plenor::kernel_files {
namespace {

using Type = Parameter::Type;
using Names = std::vector<std::string>;

constexpr int file_version = 1;
constexpr std::size_t most_arrays = plugin::PointChain::max_sources;
constexpr std::size_t most_parameters = 32;

constexpr std::string_view kernel_words =
    " at at3 auto bool break case char const constant continue default do double else enum extern "
    "false float for global goto half if inline int kernel local long pixel private real register "
    "restrict return run short signed sizeof static struct switch tile true typedef uchar uint "
    "ulong union unsigned ushort void volatile while ";
constexpr std::string_view command_options =
    " axes border checkpoint cluster device help json kernels memory output params quiet repeat "
    "select "
    "threads tile timing ";

bool is_among(std::string_view words, const std::string& name) {
  return words.find(concat(' ', name, ' ')) != std::string_view::npos;
}

bool is_identifier(std::string_view name) {
  return !name.empty() && name[0] >= 'a' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

/// An element that may have these attributes and no others.
class Fields {
 public:
  Fields(const XmlElement& element, const Names& known) : element_(element) {
    for (const auto& [name, text] : element.attributes) {
      if (std::count(known.begin(), known.end(), name) > 0) continue;
      fail('<', element.name, "> has no attribute '", name, "' (it has ",
           known.empty() ? "none" : join(known, ", "), ')', suggestion(name, known));
    }
    if (!trim(element.text).empty()) fail("stray text '", trim(element.text), '\'');
  }

  bool has(const char* name) const { return element_.find(name) != nullptr; }
  std::string text(const char* name, const std::string& otherwise) const {
    return has(name) ? *element_.find(name) : otherwise;
  }
  std::string text(const char* name) const {
    if (!has(name)) fail('<', element_.name, "> needs the attribute '", name, '\'');
    return *element_.find(name);
  }
  Attributes number(const char* name) const {
    if (!has(name)) return {};
    const std::optional<double> number = parse_number<double>(text(name));
    if (!number || !std::isfinite(*number)) fail(name, ": '", text(name), "' is not a number");
    return *number;
  }
  std::vector<Index> sizes(const char* name, const char* otherwise, std::size_t most_axes) const {
    std::vector<Index> sizes;
    const std::string given = text(name, otherwise);
    for (const std::string_view piece : split(given, ",")) {
      sizes.push_back(parse_number<Index>(piece).value_or(0));
      if (sizes.back() < 1 || sizes.back() > 4096 || sizes.size() > most_axes) {
        fail(name, ": '", given, "' is not like ", otherwise, ", with numbers from 1 to 4096");
      }
    }
    return sizes;
  }
  std::optional<DType> dtype() const {
    if (!has("dtype")) return std::nullopt;
    const std::optional<DType> dtype = parse_dtype(text("dtype"));
    if (dtype.value_or(DType::bit) != DType::bit) return dtype;
    fail("dtype: '", text("dtype"), "' is not a type like uint8, int16 or float32");
  }

 private:
  const XmlElement& element_;
};

class RecipeReader {
 public:
  Recipe read(const XmlElement& root) {
    about(root.place, [&] { read_root(root); });
    // Parameters come first, since a halo and the example name them.
    for (const bool parameters : {true, false}) {
      for (const XmlElement& child : root.children) {
        if ((child.name == "parameter") != parameters) continue;
        about(child.place, [&] { read_child(child); });
      }
    }
    about(root.place, [&] { complete(); });
    return recipe_;
  }

 private:
  void read_root(const XmlElement& root) {
    if (root.name != "operation") fail("the root element is <", root.name, ">, not <operation>");
    const std::string* version = root.find("version");
    if (version != nullptr && parse_number<int>(*version) != file_version) {
      fail("it is of version ", *version, ", and this plenor reads version ", file_version);
    }
    const Fields fields(root, {"version", "name", "summary"});
    operation_.name = fields.text("name");
    operation_.summary = fields.text("summary", "");
    operation_.agreement = {Agreement::Rule::relative, 1e-5};
    const std::vector<std::string_view> parts = split(operation_.name, ".");
    if (parts.size() != 2 || !is_identifier(parts[0]) || !is_identifier(parts[1])) {
      fail('\'', operation_.name, "' is not a name like lab.sharpen, in lower case");
    }
  }

  void read_child(const XmlElement& child) {
    const Names tags{"point",     "stencil", "kernel",  "input",    "output",
                     "parameter", "details", "example", "agreement"};
    const std::string& tag = child.name;
    if (std::count(tags.begin(), tags.end(), tag) == 0) {
      fail("there is no element <", tag, "> (there are ", join(tags, ", "), ')',
           suggestion(tag, tags));
    }
    if (!child.children.empty()) fail('<', tag, "> holds no other elements; end it with />");
    if (tag == "parameter") return read_parameter(child);
    if (tag == "input") return add_input(Fields(child, {"name", "summary", "dtype"}));
    if (tag == "output") return add_output(Fields(child, {"name", "summary", "dtype"}));
    if (!seen_.insert(tag).second) fail('<', tag, "> is given twice");
    if (tag == "example") return read_example(child);
    if (tag == "details") {
      operation_.details = trim(join(split(child.text, "\n"), " "));
    } else if (tag == "agreement") {
      const Fields fields(child, {"rule", "bound"});
      about("rule", [&] { abi::from_tree(fields.text("rule"), operation_.agreement.rule); });
      operation_.agreement.bound = fields.has("bound") ? fields.number("bound").real() : 0;
    } else {
      read_form(child);
    }
  }

  void read_form(const XmlElement& element) {
    if (!seen_.insert("form").second) fail("give just one of <point>, <stencil> and <kernel>");
    if (element.name == "point") return static_cast<void>(Fields(element, {}));
    recipe_.form = element.name == "stencil" ? Form::stencil : Form::kernel;
    const Fields fields(element, recipe_.form == Form::kernel ? Names{"halo", "border", "group"}
                                                              : Names{"halo", "border"});
    const std::vector<Index> group = fields.sizes("group", "64,4", 2);
    recipe_.group = {group[0], group.size() > 1 ? group[1] : 1};
    if (!fields.has("halo")) return;
    const std::string halo = fields.text("halo");
    const std::vector<std::string_view> terms = split(halo, ",");
    if (terms.size() > 3) fail("halo: '", halo, "' has more than x, y and z");
    for (std::size_t axis = 0; axis < std::max<std::size_t>(terms.size(), 2); ++axis) {
      recipe_.halo.at(axis) = halo_rule(terms[std::min(axis, terms.size() - 1)]);
    }
    border_ = plugin::border_parameter().by_default(fields.text("border", "reflect"));
    settle(*border_);
  }

  HaloRule halo_rule(std::string_view term) const {
    HaloRule rule{1, ""};
    for (const std::string_view factor : split(term, "*")) {
      const Parameter* named = find_parameter(operation_.parameters, factor);
      const double number = parse_number<double>(factor).value_or(-1);
      if (named != nullptr && rule.parameter.empty() &&
          (named->type == Type::integer || named->type == Type::real)) {
        rule.parameter = named->name;
      } else if (number >= 0 && std::isfinite(number)) {
        rule.factor *= number;
      } else {
        fail("halo: '", term, "' is not a number, a numeric parameter, or a product like 3*sigma");
      }
    }
    return rule;
  }

  void read_parameter(const XmlElement& element) {
    const Fields fields(element, {"name", "type", "summary", "default", "minimum", "above",
                                  "maximum", "unit", "choices"});
    const Names types{"real", "integer", "flag", "choice", "reals", "integers"};
    const std::string type = fields.text("type", fields.has("choices") ? "choice" : "real");
    if (std::count(types.begin(), types.end(), type) == 0) {
      fail("type: '", type, "' is none of ", join(types, ", "), suggestion(type, types));
    }
    Parameter parameter;
    abi::from_tree(type, parameter.type);
    parameter.name = claim(name_of(fields.text("name")));
    if (is_among(command_options, parameter.name)) {
      fail(flag_of(parameter.name), " is an option of plenor's own; choose another name");
    }
    parameter.summary = fields.text("summary", "");
    parameter.units = fields.text("unit", "");
    parameter.excludes_minimum = fields.has("above");
    parameter.minimum = fields.number(fields.has("above") ? "above" : "minimum");
    parameter.maximum = fields.number("maximum");
    if (parameter.type == Type::flag) parameter.default_value = false;
    if (parameter.type == Type::reals || parameter.type == Type::integers) {
      claim(parameter.name + "_count");
    }
    if (parameter.type == Type::choice) {
      const std::string choices = fields.text("choices");
      for (const std::string_view choice : split(choices, ",")) {
        if (choice.empty()) fail("choices: '", choices, "' is not a list like soft,hard");
        claim(constant_for(parameter, parameter.choices.emplace_back(choice)));
      }
      parameter.default_value = parameter.choices.front();
    } else if (fields.has("choices")) {
      fail("only a parameter of type choice has choices");
    }
    if (fields.has("default")) parameter.default_value = fields.text("default");
    settle(parameter);
    operation_.parameters.push_back(std::move(parameter));
  }

  void add_input(const Fields& fields) {
    operation_.inputs.push_back(
        {claim(fields.text("name", "image")), fields.text("summary", "Any image or stack")});
    recipe_.input_types.push_back(fields.dtype());
  }

  void add_output(const Fields& fields) {
    operation_.outputs.push_back(
        {claim(fields.text("name", "result")), fields.text("summary", "The result")});
    recipe_.output_types.push_back(fields.dtype());
  }

  void read_example(const XmlElement& element) {
    Names known{"shape", "dtype"};
    for (const Parameter& parameter : operation_.parameters) known.push_back(parameter.name);
    const Fields fields(element, known);
    Shape shape;
    for (const Index extent : fields.sizes("shape", "37,53", 5)) shape.push_back(extent);
    example_ = Spec::array(fields.dtype().value_or(DType::uint8), shape);
    for (const Parameter& parameter : operation_.parameters) {
      const std::string* given = element.find(parameter.name);
      if (given == nullptr) continue;
      operation_.example.parameters.set(parameter.name, check_parameter(parameter, *given));
    }
  }

  /// Inputs, outputs and parameters are all variables of one kernel.
  std::string claim(const std::string& name) {
    if (!is_identifier(name)) {
      fail('\'', name, "' cannot be a name: start with a letter, and use a to z, digits and _");
    }
    if (is_among(kernel_words, name)) fail('\'', name, "' has a meaning in kernels already");
    if (!names_.insert(name).second) fail("the name '", name, "' is used twice");
    return name;
  }

  void complete() {
    if (seen_.count("form") == 0) {
      fail("say what the .cl file holds, with <point/>, <stencil halo=\"N\"/> or <kernel/>");
    }
    const XmlElement bare;
    if (operation_.inputs.empty()) add_input(Fields(bare, {}));
    if (operation_.outputs.empty()) add_output(Fields(bare, {}));
    if (std::max(operation_.inputs.size(), operation_.outputs.size()) > most_arrays ||
        operation_.parameters.size() > most_parameters) {
      fail("it may have ", most_arrays, " inputs, as many outputs, and ", most_parameters,
           " parameters");
    }
    if (recipe_.form != Form::kernel) require_simple();
    if (border_) operation_.parameters.push_back(*border_);

    const bool deep = recipe_.halo[2].factor > 0;
    Example& example = operation_.example;
    example.inputs.assign(
        operation_.inputs.size(),
        example_.value_or(Spec::array(DType::uint8, deep ? Shape{7, 19, 23} : Shape{37, 53})));
    for (const Input& input : operation_.inputs) example.command += input.name + ".tif ";
    for (const auto& [name, value] : example.parameters.members()) {
      example.command += concat(flag_of(name), '=', value, ' ');
    }
    example.command += concat("-o ", operation_.outputs.front().name, ".tif");
  }

  void require_simple() const {
    if (operation_.outputs.size() > 1) fail("only a <kernel> may have several outputs");
    for (const std::optional<DType>& dtype : recipe_.input_types) {
      if (dtype) fail("only a <kernel> may give its inputs a dtype; here they are all `real`");
    }
    for (const Parameter& parameter : operation_.parameters) {
      if (recipe_.form == Form::point &&
          (parameter.type == Type::reals || parameter.type == Type::integers)) {
        fail("a <point> cannot take the list '", parameter.name, "'; use a <stencil/>");
      }
    }
  }

  Recipe recipe_;
  OperationDescriptor& operation_ = recipe_.descriptor;
  std::set<std::string> seen_;
  std::set<std::string> names_;
  std::optional<Parameter> border_;
  std::optional<Spec> example_;
};

}  // namespace

Recipe read_recipe(const std::string& path) { return RecipeReader().read(read_xml(path)); }

std::string constant_for(const Parameter& parameter, const std::string& choice) {
  return name_of(concat(parameter.name, '_', lower_case(choice)));
}

double number_for(const Parameter& parameter, const Attributes& value) {
  if (parameter.type == Type::flag) return value.boolean() ? 1 : 0;
  if (parameter.type != Type::choice) return value.real();
  const Names& choices = parameter.choices;
  return static_cast<double>(std::find(choices.begin(), choices.end(), value.text()) -
                             choices.begin());
}

}  // namespace plenor::kernel_files
