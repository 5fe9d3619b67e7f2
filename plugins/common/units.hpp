// Units of length and time, as ImageJ, OME and MetaMorph spell them.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "plenor/abi/text.hpp"

namespace plenor::formats {

/// Micrometres are "um", whichever letter stood for micro.
inline std::string plain_unit(const std::string& unit) {
  for (const std::string_view micro : {"\u00B5", "\u03BC"}) {
    if (unit.rfind(micro, 0) == 0) return 'u' + unit.substr(micro.size());
  }
  return unit;
}

struct Unit {
  std::string_view names;  ///< with a space on both sides of each
  double size;
};

/// 0 for a unit that is not among them.
template <std::size_t Count>
double size_of(const std::array<Unit, Count>& units, const std::string& name) {
  for (const auto& [names, size] : units) {
    if (names.find(concat(' ', plain_unit(name), ' ')) != std::string_view::npos) return size;
  }
  return 0;
}

inline double picometres_in(const std::string& unit) {
  constexpr std::array<Unit, 8> lengths{
      {{" pm picometer ", 1},
       {" \u00C5 \u212B angstrom Angstrom ", 1e2},
       {" nm nanometer nanometers nanometre nanometres ", 1e3},
       {" um micron microns Micron Microns micrometer micrometers micrometre micrometres ", 1e6},
       {" mm millimeter millimeters millimetre millimetres ", 1e9},
       {" cm centimeter centimeters centimetre centimetres ", 1e10},
       {" in inch inches ", 2.54e10},
       {" m meter meters metre metres ", 1e12}}};
  return size_of(lengths, unit);
}

/// OME-Zarr spells its units out.
inline constexpr std::array<std::pair<std::string_view, std::string_view>, 8> unit_names{
    {{"pm", "picometer"},
     {"\u00C5", "angstrom"},
     {"nm", "nanometer"},
     {"um", "micrometer"},
     {"mm", "millimeter"},
     {"cm", "centimeter"},
     {"inch", "inch"},
     {"m", "meter"}}};

inline std::string short_unit(const std::string& unit) {
  for (const auto& [symbol, name] : unit_names) {
    if (unit == name) return std::string(symbol);
  }
  return plain_unit(unit);
}

/// Empty if it is no known length.
inline std::string long_unit(const std::string& unit) {
  for (const auto& [symbol, name] : unit_names) {
    if (picometres_in(unit) == picometres_in(std::string(symbol))) return std::string(name);
  }
  return "";
}

/// Nothing if the units differ and one is not known.
inline std::optional<double> convert_length(double length, const std::string& from,
                                            const std::string& to) {
  if (plain_unit(from) == plain_unit(to)) return length;
  if (picometres_in(from) == 0 || picometres_in(to) == 0) return {};
  return length * picometres_in(from) / picometres_in(to);
}

/// Nothing if the unit is not known.
inline std::optional<double> in_seconds(double time, const std::string& unit) {
  constexpr std::array<Unit, 8> times{{{" ps psec picosecond ", 1},
                                       {" ns nsec nanosecond ", 1e3},
                                       {" us usec microsecond ", 1e6},
                                       {" ms msec millisecond milliseconds ", 1e9},
                                       {" s sec secs second seconds ", 1e12},
                                       {" min mins minute minutes ", 60e12},
                                       {" h hr hrs hour hours ", 3600e12},
                                       {" d day days ", 86400e12}}};
  const double size = size_of(times, unit);
  if (size == 0) return {};
  return size >= 1e12 ? time * (size / 1e12) : time / (1e12 / size);
}

}  // namespace plenor::formats
