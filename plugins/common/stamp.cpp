#include "common/stamp.hpp"

#include <cmath>

#include "common/json_limits.hpp"
#include "common/json_tree.hpp"

namespace plenor::formats {
namespace {

constexpr int stamp_version = 1;

Json encode_real(double real) {
  return std::isfinite(real) ? Json(real) : Json::object({{"real", to_text(real)}});
}

std::optional<double> decode_real(const Json& json) {
  if (json.is_number()) return json.get<double>();
  const auto spelled = json.find("real");
  if (spelled == json.end() || json.size() != 1 || !spelled->is_string()) return std::nullopt;
  const auto real = parse_number<double>(spelled->get<std::string>());
  return real && !std::isfinite(*real) ? real : std::nullopt;
}

std::vector<std::int64_t> extents(const Shape& shape) { return {shape.begin(), shape.end()}; }

}  // namespace

std::string to_json(const Attributes& value) {
  std::string text =
      encode_json(value, encode_real).dump(-1, ' ', true, Json::error_handler_t::replace);
  about("its metadata could not be read back", [&] { require_json_limits(text); });
  return text;
}

Attributes from_json(std::string_view text) {
  if (trim(text).find_first_of("{[") != 0) return {};
  return about("its metadata", [&] {
    require_json_limits(text);
    return to_tree(Json::parse(text, nullptr, false), decode_real);
  });
}

Attributes make_stamp(const Spec& spec) {
  return Attributes::group({{"version", stamp_version},
                            {"shape", extents(spec.shape)},
                            {"axes", spec.axes},
                            {"attributes", spec.attributes}});
}

bool apply_stamp(const plugin::FileRequest& request, const Attributes& stamp, Spec& spec) {
  if (stamp.is_none()) return false;
  if (stamp["version"] != stamp_version) {
    request.warn(concat("plenor's metadata in it is of version '", stamp["version"],
                        "', and is left out: this plenor reads version ", stamp_version));
    return false;
  }
  const bool is_scalar = spec.shape.rank() == 0 && stamp["shape"] == Attributes::list();
  if ((!is_scalar && stamp["shape"] != extents(spec.shape)) || !stamp["axes"].is_text() ||
      stamp["axes"].text().size() != spec.axes.size()) {
    request.warn("plenor's metadata in it describes another size, and is left out");
    return false;
  }
  spec.axes = stamp["axes"].text();
  spec.attributes = stamp["attributes"].is_group() ? stamp["attributes"] : Attributes();
  // These are a reader's words to the host.
  for (const char* name : {"stored_order", "has_palette", "file_set"}) spec.attributes.erase(name);
  return true;
}

}  // namespace plenor::formats
