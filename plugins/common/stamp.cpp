#include "common/stamp.hpp"

#include <cmath>

#include "common/json_limits.hpp"
#include "plenor/abi/json.hpp"

namespace plenor::formats {
namespace {

using Type = Attributes::Type;

constexpr int stamp_version = 1;
constexpr int deepest = 32;
constexpr std::size_t most_values = std::size_t{1} << 21U;

Json encode_real(double real) {
  return std::isfinite(real) ? Json(real) : Json::object({{"real", to_text(real)}});
}

/// A list of scalars of one type as a typed array, and any other list as it is.
Attributes as_array(const Attributes& list) {
  std::vector<std::int64_t> integers;
  std::vector<double> reals;
  std::vector<std::string> texts;
  for (const auto& [name, item] : list.members()) {
    if (item.type() == Type::integer) integers.push_back(item.integer());
    if (item.is_number()) reals.push_back(item.real());
    if (item.is_text()) texts.push_back(item.text());
  }
  if (integers.size() == list.size()) return integers;
  if (reals.size() == list.size()) return reals;
  return texts.size() == list.size() ? Attributes(texts) : list;
}

Attributes decode(const Json& json, int depth) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (!json.is_structured() || depth > deepest) return {};
  if (json.is_array()) {
    Attributes list = Attributes::list();
    for (const Json& item : json) list.push_back(decode(item, depth + 1));
    return as_array(list);
  }
  Attributes group = Attributes::group();
  for (const auto& member : json.items()) {
    group.set(member.key(), decode(member.value(), depth + 1));
  }
  if (group.size() == 1 && group["real"].is_text()) {
    const auto real = parse_number<double>(group["real"].text());
    if (real && !std::isfinite(*real)) return *real;
  }
  return group;
}

std::vector<std::int64_t> extents(const Shape& shape) { return {shape.begin(), shape.end()}; }

}  // namespace

std::string to_json(const Attributes& value) {
  return encode_json(value, encode_real).dump(-1, ' ', true, Json::error_handler_t::replace);
}

Attributes from_json(std::string_view text) {
  if (trim(text).find_first_of("{[") != 0) return {};
  about("its metadata", [&] { require_json_limits(text, most_values); });
  return decode(Json::parse(text, nullptr, false), 0);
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
  if (stamp["shape"] != extents(spec.shape) || !stamp["axes"].is_text() ||
      stamp["axes"].text().size() != spec.axes.size()) {
    request.warn("plenor's metadata in it describes another size, and is left out");
    return false;
  }
  spec.axes = stamp["axes"].text();
  spec.attributes = stamp["attributes"].is_group() ? stamp["attributes"] : Attributes();
  return true;
}

}  // namespace plenor::formats
