#include "refocus/planes.hpp"

#include <array>

namespace plenor::cpi {
namespace {

std::string why_unusable(const Plane& plane) {
  if (!std::isfinite(plane.z + plane.p + plane.q)) return "z, p or q is missing or not finite";
  return concat("the plane z = ", plane.z, " has p = ", plane.p, " and q = ", plane.q,
                ", but the larger of their sizes must lie between 0.0001 and 10000");
}

/// The column of that name, or the one at `place` if the table does not name its three columns.
std::vector<double> column(const Attributes& table, const std::string& name, std::size_t place) {
  const auto named = [&](std::string_view wanted) {
    return std::find_if(table.members().begin(), table.members().end(),
                        [&](const auto& member) { return lower_case(member.name) == wanted; });
  };
  auto found = named(name);
  if (named("p") == table.members().end() || named("q") == table.members().end()) {
    if (table.size() != 3) fail("expected the three columns z,p,q, but found ", table.size());
    found = table.members().begin() + static_cast<Index>(place);
  }
  if (found == table.members().end()) fail("there is no column named ", name);
  if (found->value.type() != Attributes::Type::texts) return found->value.numbers();
  const std::vector<std::string>& cells = found->value.texts();
  const auto wrong = std::find_if(cells.begin(), cells.end(),
                                  [](const auto& cell) { return !parse_number<double>(cell); });
  if (wrong == cells.end()) fail("the column ", name, " holds text, not numbers");
  fail("row ", wrong - cells.begin() + 1, ": ", name, " is '", *wrong, "', not a number");
}

std::vector<Plane> planes_of_table(const Attributes& table) {
  if (table.rows() == 0) fail("there are no rows of z,p,q");
  const std::array columns{column(table, "z", 0), column(table, "p", 1), column(table, "q", 2)};
  std::vector<Plane> planes;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    planes.push_back({columns[0][row], columns[1][row], columns[2][row]});
    if (!is_usable(planes.back())) fail("row ", row + 1, ": ", why_unusable(planes.back()));
  }
  return planes;
}

std::vector<Plane> planes_of_rays(plugin::Job& job) {
  const Attributes& given = job.parameters();
  if (given.has("z") || given.has("z_a") || given.has("z_b") || given.has("focal") ||
      given["mag_a"].real() != 1 || given["mag_b"].real() != 1) {
    refuse("--rays describes the planes fully: leave out --z, --z-a, --z-b, --focal, --mag-a and ",
           "--mag-b");
  }
  const plugin::Value rays = job.input("rays");
  return about(rays.origin("--rays"), [&] { return planes_of_table(job.read_content(rays)); });
}

std::vector<Plane> around_axes(const plugin::Job& job, std::vector<Plane> planes, Index bin_a,
                               Index bin_b) {
  const std::array<double, 2> a = axis_offset(job, 'a', bin_a);
  const std::array<double, 2> b = axis_offset(job, 'b', bin_b);
  for (Plane& plane : planes) {
    plane.shift_x = (1 - plane.p) * a[0] - plane.q * b[0];
    plane.shift_y = (1 - plane.p) * a[1] - plane.q * b[1];
  }
  return planes;
}

}  // namespace

// Kernels hold positions in fixed point, which sets these limits far beyond any real optics.
bool is_usable(const Plane& plane) {
  const double shift = std::max(std::abs(plane.shift_x), std::abs(plane.shift_y));
  return std::isfinite(plane.z + plane.p + plane.q + plane.shift_x + plane.shift_y) &&
         plane.reach() >= 1e-4 && plane.reach() <= 1e4 && shift <= 4e8 * plane.reach();
}

std::array<double, 2> axis_offset(const plugin::Job& job, char sensor, Index bin) {
  const Attributes& given = job.parameter(concat("axis_", sensor));
  if (given.is_none()) return {};
  const std::vector<double> offset = given.numbers();
  if (offset.size() != 2) refuse("--axis-", sensor, " takes two numbers, x,y");
  return {offset[0] / static_cast<double>(bin), offset[1] / static_cast<double>(bin)};
}

std::pair<double, double> magnifications(const plugin::Job& job, Index bin_a, Index bin_b) {
  // A microscope's images are inverted.
  const double sign = job.parameter("focal").is_none() ? 1 : -1;
  const double mag_a = sign * job.parameter("mag_a").real() / static_cast<double>(bin_a);
  const double mag_b = sign * job.parameter("mag_b").real() / static_cast<double>(bin_b);
  for (const auto& [flag, size] :
       {std::pair("--mag-a", std::abs(mag_a)), {"--mag-b", std::abs(mag_b)}}) {
    if (size == 0) refuse(flag, " cannot be 0");
    if (size < 1e-20 || size > 1e20) refuse(flag, " must lie between 1e-20 and 1e20 in size");
  }
  return {mag_a, mag_b};
}

Input rays_input() {
  return {"rays",
          "A CSV file with a row z,p,q for each plane, in place of depths and magnifications",
          Input::Use::named, Kind::table};
}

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
      Parameter::real(
          "focal",
          "A microscope's focal length, in place of z_a and z_b. The magnifications are "
          "then those of its inverted images")
          .optional(),
      Parameter::of(Type::reals, "axis_a",
                    "Where the optical axis meets A, as x,y from the centre of the mirrored region")
          .between(-1e4, 1e4)
          .unit("unbinned pixels")
          .optional(),
      Parameter::of(Type::reals, "axis_b", "The same for B")
          .between(-1e4, 1e4)
          .unit("unbinned pixels")
          .optional(),
      Parameter::flag("area", "Divide each voxel by the pairs inside --aperture that reached it"),
  };
}

std::vector<Parameter> optics_parameters() {
  std::vector<Parameter> parameters = plane_parameters();
  const auto chooses_planes = [](const Parameter& one) {
    return one.name[0] == 'z' || one.name == "area";
  };
  parameters.erase(std::remove_if(parameters.begin(), parameters.end(), chooses_planes),
                   parameters.end());
  return parameters;
}

std::pair<double, double> sensor_depths(const plugin::Job& job) {
  const Attributes& given = job.parameters();
  if (given.has("focal")) {
    if (given.has("z_a") || given.has("z_b")) {
      refuse("--focal sets the sensors' depths: leave out --z-a and --z-b");
    }
    if (given["focal"].real() == 0) refuse("--focal cannot be 0");
    return {given["focal"].real(), 0};
  }
  if (!given.has("z_a") || !given.has("z_b")) {
    refuse(given.has("z_a") ? "--z-b" : "--z-a",
           " is missing: give --z-a, --z-b and --z, or --focal and --z, or else --rays");
  }
  if (given["z_a"].real() == given["z_b"].real()) {
    refuse("--z-a and --z-b are both ", given["z_a"].real(),
           ": the sensors must be focused on different depths");
  }
  return {given["z_a"].real(), given["z_b"].real()};
}

std::vector<Plane> planes_at(const plugin::Job& job, const std::vector<double>& depths, Index bin_a,
                             Index bin_b) {
  const auto [z_a, z_b] = sensor_depths(job);
  const auto [mag_a, mag_b] = magnifications(job, bin_a, bin_b);
  std::vector<Plane> planes;
  for (const double z : depths) {
    const double alpha = (z_b - z) / (z_b - z_a);
    planes.push_back({z, alpha * std::abs(mag_a) / mag_a, (1 - alpha) * std::abs(mag_a) / mag_b});
    if (!is_usable(planes.back())) refuse("--z: ", why_unusable(planes.back()));
  }
  if (planes.empty()) refuse("--z names no plane");
  return around_axes(job, planes, bin_a, bin_b);
}

std::vector<Plane> read_planes(plugin::Job& job, Index bin_a, Index bin_b) {
  if (job.has_input("rays")) return around_axes(job, planes_of_rays(job), bin_a, bin_b);
  sensor_depths(job);  // Their absence is the first thing to tell.
  if (job.parameter("z").is_none()) refuse("--z is missing: give the depths to focus on");
  return planes_at(job, job.parameter("z").numbers(), bin_a, bin_b);
}

}  // namespace plenor::cpi
