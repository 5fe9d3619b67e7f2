#include <pugixml.hpp>
#include <sstream>

#include "common/stamp.hpp"
#include "ome.hpp"
#include "plenor/abi/text_file.hpp"

namespace plenor::tiff {
namespace {

using Node = pugi::xml_node;

template <class Value>
void set(Node node, const std::string& name, const Value& value) {
  // XML has no place for control characters, or for bytes that are not UTF-8.
  std::string text = to_text(value);
  const bool valid = to_utf8(text, "UTF-8").has_value();
  std::replace_if(
      text.begin(), text.end(),
      [&](unsigned char letter) { return letter < ' ' || (letter > 127 && !valid); }, '?');
  node.append_attribute(name.c_str()) = text.c_str();
}

std::string type_name(DType dtype) {
  if (traits(dtype).is_float) return dtype == DType::float32 ? "float" : "double";
  if (traits(dtype).bytes == 8) refuse("OME-TIFF cannot hold ", dtype, "; write .tif or HDF5");
  return to_string(dtype);
}

void set_calibration(Node pixels, const Attributes& attributes) {
  const Attributes& pixel_size = attributes["pixel_size"];
  const std::string unit = to_string(pixel_size["unit"]);
  const bool as_it_is = unit == "nm" || unit == "mm" || unit == "cm" || unit == "m";
  for (const char* axis : {"X", "Y", "Z"}) {
    const Attributes& size = pixel_size[lower_case(axis)];
    if (!size.is_number() || !(size.real() > 0)) continue;
    const std::optional<double> length = convert_length(size.real(), unit, as_it_is ? unit : "um");
    if (!length) continue;
    set(pixels, concat("PhysicalSize", axis), *length);
    set(pixels, concat("PhysicalSize", axis, "Unit"), as_it_is ? unit : "\u00B5m");
  }
  if (attributes["frame_interval"].is_number()) {
    set(pixels, "TimeIncrement", attributes["frame_interval"]);
    set(pixels, "TimeIncrementUnit", "s");
  }
}

void add_channels(Node pixels, const Attributes& names, Index count, Index samples) {
  const bool named = names.type() == Attributes::Type::texts;
  for (Index number = 0; number < count; ++number) {
    const Node channel = pixels.append_child("Channel");
    set(channel, "ID", concat("Channel:0:", number));
    if (named && Index(names.size()) == count) {
      set(channel, "Name", names.texts()[number]);
    } else if (named && count == 1) {
      set(channel, "Name", join(names.texts(), ", "));
    }
    set(channel, "SamplesPerPixel", samples);
  }
}

}  // namespace

std::string ome_description(const Spec& spec, int page_rank, const Page& page) {
  std::string order = "XY";
  std::array<Index, 3> sizes{1, 1, 1};
  constexpr std::string_view letters = "ZCT";
  for (int axis = page_rank - 1; axis >= 0; --axis) {
    if (spec.shape[axis] == 1) continue;
    // Channels of several samples each are read with the letter Q.
    const char letter = spec.axes[axis] == 'Q' && page.samples > 1 ? 'C' : spec.axes[axis];
    if (letters.find(letter) == std::string_view::npos || order.find(letter) != std::string::npos) {
      refuse("OME-TIFF holds planes of Y and X along T, Z and C, but this is a ", spec,
             "; name its axes with --axes, or write .tif or HDF5");
    }
    order += letter;
    sizes.at(letters.find(letter)) = spec.shape[axis];
  }
  for (const char letter : letters) {
    if (order.find(letter) == std::string::npos) order += letter;
  }

  constexpr const char* schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06";
  pugi::xml_document document;
  const Node declaration = document.append_child(pugi::node_declaration);
  set(declaration, "version", "1.0");
  set(declaration, "encoding", "UTF-8");
  Node root = document.append_child("OME");
  set(root, "xmlns", schema);
  set(root, "xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance");
  set(root, "xsi:schemaLocation", concat(schema, ' ', schema, "/ome.xsd"));
  set(root, "Creator", "plenor");
  Node image = root.append_child("Image");
  set(image, "ID", "Image:0");
  Node pixels = image.append_child("Pixels");
  set(pixels, "ID", "Pixels:0");
  set(pixels, "DimensionOrder", order);
  set(pixels, "Type", type_name(spec.dtype));
  set(pixels, "SizeX", page.width);
  set(pixels, "SizeY", page.height);
  set(pixels, "SizeZ", sizes[0]);
  set(pixels, "SizeC", sizes[1] * page.samples);
  set(pixels, "SizeT", sizes[2]);
  if (page.samples > 1) set(pixels, "Interleaved", true);
  set_calibration(pixels, spec.attributes);
  add_channels(pixels, spec.attributes["channel_names"], sizes[1], page.samples);
  const Node data = pixels.append_child("TiffData");
  set(data, "IFD", 0);
  set(data, "PlaneCount", sizes[0] * sizes[1] * sizes[2]);

  set(image.append_child("AnnotationRef"), "ID", "Annotation:0");
  Node stamp = root.append_child("StructuredAnnotations").append_child("CommentAnnotation");
  set(stamp, "ID", "Annotation:0");
  set(stamp, "Namespace", stamp_namespace);
  stamp.append_child("Value").text() = formats::to_json(formats::make_stamp(spec)).c_str();
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

}  // namespace plenor::tiff
