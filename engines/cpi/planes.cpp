#include "planes.hpp"

#include <array>
#include <optional>

#include "plenor/abi/text_file.hpp"

namespace plenor::cpi {
namespace {

/// Kernels hold positions in fixed point, which sets these limits far beyond any real optics.
bool is_usable(const Plane& plane) {
  return std::isfinite(plane.z + plane.p + plane.q) && plane.reach() >= 1e-4 &&
         plane.reach() <= 1e4;
}

std::string why_unusable(const Plane& plane) {
  return concat("the plane z = ", plane.z, " has p = ", plane.p, " and q = ", plane.q,
                ", but the larger of their sizes must lie between 0.0001 and 10000");
}

/// A line's fields, without quotes. Where semicolons or tabs separate them, a comma is decimal.
std::vector<std::string> fields_of(std::string_view line) {
  const std::size_t found = std::min(line.find_first_of(";\t"), line.size());
  const bool tabbed = found < line.size() && (line[found] == ';' || split(line, "\t").size() >= 3);
  const bool commas = !tabbed && line.find(',') != std::string_view::npos;
  std::vector<std::string> fields;
  for (const std::string_view piece : split(line, tabbed ? ";\t" : commas ? "," : " \t")) {
    if (piece.empty() && !tabbed && !commas) continue;
    std::string& field = fields.emplace_back(lower_case(piece));
    field.erase(std::remove(field.begin(), field.end(), '"'), field.end());
    std::replace(field.begin(), field.end(), ',', '.');
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

/// Where z, p and q stand in a row, if `fields` name them.
std::optional<std::array<std::size_t, 3>> header_columns(const std::vector<std::string>& fields) {
  std::array<std::size_t, 3> columns{};
  for (std::size_t i = 0; i < 3; ++i) {
    const auto found = std::find(fields.begin(), fields.end(), std::string(1, "zpq"[i]));
    if (found == fields.end()) return std::nullopt;
    columns[i] = found - fields.begin();
  }
  return columns;
}

std::vector<Plane> read_rays(const std::string& path) {
  const std::string text = read_text_file(path);
  std::vector<Plane> planes;
  std::array<std::size_t, 3> columns{0, 1, 2};
  std::size_t width = 3;
  Index number = 0;
  for (const std::string_view line : split(text, "\n")) {
    const std::string place = concat(path, ", line ", ++number, ": ");
    const std::vector<std::string> fields = fields_of(trim(line.substr(0, line.find('#'))));
    if (fields.empty()) continue;
    if (const auto named = header_columns(fields); named && planes.empty()) {
      columns = *named;
      width = fields.size();
      continue;
    }
    if (fields.size() != width) {
      fail(place, "expected ", width, " values (z,p,q), but found ", fields.size());
    }
    const auto value = [&](std::size_t i) {
      const auto parsed = parse_number<double>(fields[columns[i]]);
      if (!parsed) fail(place, "zpq"[i], " is not a number");
      return *parsed;
    };
    planes.push_back({value(0), value(1), value(2)});
    if (!is_usable(planes.back())) fail(place, why_unusable(planes.back()));
  }
  if (planes.empty()) fail(path, ": there are no rows of z,p,q");
  return planes;
}

std::vector<Plane> planes_between_sensors(const plugin::Job& job, Index bin_a, Index bin_b) {
  for (const auto& [name, flag] : {std::pair("z_a", "--z-a"), {"z_b", "--z-b"}, {"z", "--z"}}) {
    if (job.parameter(name).is_none()) {
      refuse(flag, " is missing: give --z-a, --z-b and --z, or else --rays");
    }
  }
  const double z_a = job.parameter("z_a").real();
  const double z_b = job.parameter("z_b").real();
  if (z_a == z_b) {
    refuse("--z-a and --z-b are both ", z_a, ": the sensors must be focused on different depths");
  }
  const double mag_a = job.parameter("mag_a").real() / static_cast<double>(bin_a);
  const double mag_b = job.parameter("mag_b").real() / static_cast<double>(bin_b);
  if (mag_a == 0 || mag_b == 0) refuse(mag_a == 0 ? "--mag-a" : "--mag-b", " cannot be 0");

  std::vector<Plane> planes;
  for (const double z : job.parameter("z").numbers()) {
    const double alpha = (z_b - z) / (z_b - z_a);
    planes.push_back({z, alpha * std::abs(mag_a) / mag_a, (1 - alpha) * std::abs(mag_a) / mag_b});
    if (!is_usable(planes.back())) refuse("--z: ", why_unusable(planes.back()));
  }
  if (planes.empty()) refuse("--z names no plane");
  return planes;
}

}  // namespace

std::vector<Parameter> plane_parameters() {
  using Type = Parameter::Type;
  return {
      Parameter::real("z_a", "The depth that sensor A is focused on").optional(),
      Parameter::real("z_b", "The depth that sensor B is focused on").optional(),
      Parameter::real("mag_a",
                      "A's unbinned pixels per unit of object length; negative if mirrored")
          .by_default(1.0),
      Parameter::real("mag_b", "The same for B").by_default(1.0),
      Parameter::of(Type::reals, "z", "The depths to focus on, as first:last:count or a list")
          .optional(),
      Parameter::of(Type::path, "rays",
                    "A CSV file with a row z,p,q for each plane, in place of "
                    "the depths and magnifications")
          .optional(),
  };
}

std::vector<Plane> read_planes(const plugin::Job& job, Index bin_a, Index bin_b) {
  if (job.parameter("rays").is_none()) return planes_between_sensors(job, bin_a, bin_b);
  const Attributes& given = job.parameters();
  if (given.has("z") || given.has("z_a") || given.has("z_b") || given["mag_a"].real() != 1 ||
      given["mag_b"].real() != 1) {
    refuse("--rays describes the planes fully: leave out --z, --z-a, --z-b, --mag-a and --mag-b");
  }
  return read_rays(given["rays"].text());
}

}  // namespace plenor::cpi
