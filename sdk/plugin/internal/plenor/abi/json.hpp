// Attributes as JSON. The one header here that needs a library: nlohmann/json.
#pragma once

#include <nlohmann/json.hpp>

#include "plenor/abi/attributes.hpp"

namespace plenor {

using Json = nlohmann::ordered_json;

/// JSON has no NaN or infinity, so `encode_real` says what stands for a real.
template <class EncodeReal>
Json encode_json(const Attributes& value, const EncodeReal& encode_real) {
  using Type = Attributes::Type;
  Json json = value.is_group() ? Json::object() : Json::array();
  switch (value.type()) {
    case Type::none: return nullptr;
    case Type::boolean: return value.boolean();
    case Type::integer: return value.integer();
    case Type::real: return encode_real(value.real());
    case Type::text: return value.text();
    case Type::integers: return value.integers();
    case Type::texts: return value.texts();
    case Type::reals:
      for (const double real : value.reals()) json.push_back(encode_real(real));
      break;
    case Type::group:
      for (const auto& [name, item] : value.members()) json[name] = encode_json(item, encode_real);
      break;
    case Type::list:
      for (const auto& item : value.members()) json.push_back(encode_json(item.value, encode_real));
  }
  return json;
}

}  // namespace plenor
