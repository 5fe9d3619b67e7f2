// Writes a flat tree as a parameter file, which --params reads.
#include <pugixml.hpp>
#include <sstream>

#include "common/text_writer.hpp"
#include "plenor/plugin/entry.hpp"

namespace plenor::xml {
namespace {

bool is_parameter_name(const std::string& name) {
  return !name.empty() && name[0] >= 'a' && name[0] <= 'z' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos;
}

std::string document(const Attributes& parameters) {
  if (!parameters.is_group()) refuse("a parameter file holds named values, and this tree has none");
  pugi::xml_document xml;
  pugi::xml_node root = xml.append_child("parameters");
  root.append_attribute("version") = 1;
  for (const auto& [name, value] : parameters.members()) {
    if (!is_parameter_name(name) || value.is_group() || value.type() == Attributes::Type::list) {
      refuse("a parameter file holds plain values with names like z_a, and '", name,
             "' is not one; write JSON");
    }
    std::string flag = name;
    std::replace(flag.begin(), flag.end(), '_', '-');
    root.append_child(flag.c_str()).text() = to_string(value).c_str();
  }
  std::ostringstream text;
  xml.save(text, "  ");
  return text.str();
}

std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec) {
  if (spec.kind != Kind::tree) refuse("XML holds parameters, not a ", spec);
  return std::make_unique<formats::TextWriter>(request, document);
}

plugin::Format format() {
  plugin::Format xml;
  xml.descriptor.name = "xml";
  xml.descriptor.summary = "Parameter files, as --params takes them";
  xml.descriptor.extensions = {".xml"};
  xml.descriptor.reads = false;
  xml.descriptor.writes = {Kind::tree};
  xml.descriptor.holds = {"parameters"};
  xml.create = &create;
  return xml;
}

}  // namespace
}  // namespace plenor::xml

PLENOR_PLUGIN("xml", plugin) { plugin.add(plenor::xml::format()); }
