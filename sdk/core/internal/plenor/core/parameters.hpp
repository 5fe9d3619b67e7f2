// Turning what users write into checked, typed parameters.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plenor/abi/descriptor.hpp"

namespace plenor {

/// "--z-a" for "z_a".
std::string flag_of(std::string_view name);
/// "z_a" for "--z-a", "z-a" or "z_a".
std::string name_of(std::string_view flag);

/// "; did you mean X?" for the nearest of `known`, or "" if none is near.
std::string suggestion(std::string_view given, const std::vector<std::string>& known);

const Parameter* find_parameter(const std::vector<Parameter>& parameters, std::string_view name);

/// `value`, given as text or typed, in the parameter's own type. Throws Error with
/// Status::wrong_call, naming the flag, if it is malformed or out of range.
Attributes check_parameter(const Parameter& parameter, const Attributes& value);

/// The same for a group, with the defaults filled in. Unknown and missing names are refused too.
Attributes check_parameters(const std::vector<Parameter>& parameters, const Attributes& given);

/// Throws Error with Status::wrong_call, and the nearest of `parameters`.
[[noreturn]] void refuse_unknown(const std::vector<Parameter>& parameters, std::string_view name);

/// How to write a value: "X,Y,WIDTH,HEIGHT", "sad|sgm". Empty for a flag.
std::string form_of(const Parameter& parameter);
/// Its unit, range and default: "pixels; above 0; default 1". May be empty.
std::string rules_of(const Parameter& parameter);

/// Bytes for "512M", "1.5GiB" or "4096". K, M, G and T are powers of 1024. Throws as above.
std::uint64_t parse_bytes(std::string_view flag, std::string_view text);

}  // namespace plenor
