#include "views.hpp"

namespace plenor::stereo {
namespace {

constexpr int record_version = 1;

/// The focal length, the principal point and the disparity of infinity, all in pixels.
std::array<double, 4> pixel_values(const Views& views) {
  const Matrix4& q = views.q;
  return {views.focal(), -q[0][3] / q[0][0], -q[1][3] / q[1][1], views.horizon()};
}

std::string described(const Views& views) {
  const std::array<double, 4> pixels = pixel_values(views);
  const auto shown = [&](std::size_t i) { return std::round(pixels[i] * 100) / 100 + 0.0; };
  return concat("focal ", shown(0), ", cx ", shown(1), ", cy ", shown(2), ", doffs ", 0 - shown(3));
}

}  // namespace

bool Views::match(const Views& other) const {
  const std::array<double, 4> ours = pixel_values(*this);
  const std::array<double, 4> theirs = pixel_values(other);
  return std::equal(ours.begin(), ours.end(), theirs.begin(),
                    [](double a, double b) { return std::abs(a - b) <= 0.05; });
}

Value with_views(Job& job, const Value& array, const Views& views) {
  std::vector<double> entries;
  for (const auto& row : views.q) entries.insert(entries.end(), row.begin(), row.end());
  Attributes record = Attributes::group({{"version", record_version},
                                         {"width", static_cast<Index>(views.size[0])},
                                         {"height", static_cast<Index>(views.size[1])},
                                         {"q", entries}});
  if (!views.unit.empty()) record.set("unit", views.unit);
  for (const auto& [name, choice] : views.choices.members()) record.set(name, choice);
  Spec spec = array.spec();
  spec.attributes.set(views_attribute, record);
  return job.relabel(array, spec);
}

std::optional<Views> recorded_views(const Value& array) {
  const Attributes& record = array.spec().attributes[views_attribute];
  if (record.is_none()) return std::nullopt;
  return about(concat(array.origin(), ": its attribute ", views_attribute), [&] {
    if (record["version"] != record_version) {
      fail("it is of version '", record["version"], "', and this plenor reads ", record_version);
    }
    const std::vector<double> entries = record["q"].numbers();
    if (entries.size() != 16) fail("q has ", entries.size(), " numbers, but needs 16");
    return Views{Matrix4::from(entries.data()),
                 {{record["width"].real(), record["height"].real()}},
                 record.has("unit") ? record["unit"].text() : "",
                 recorded_choices(array.spec())};
  });
}

Attributes recorded_choices(const Spec& spec) {
  // A map without the record may still say how it was made.
  const Attributes& maker = spec.attributes["made_by"];
  const Attributes& source =
      spec.attributes.has(views_attribute) || maker["operation"] != "stereo.match"
          ? spec.attributes[views_attribute]
          : maker["parameters"];
  Attributes choices = Attributes::group();
  for (const char* name : {"alpha", "lens", "cameras"}) {
    if (source.has(name)) choices.set(name, source[name]);
  }
  return choices;
}

void require_unchanged_size(const Value& array, const Views& recorded) {
  const std::string size = concat(recorded.size[0], 'x', recorded.size[1]);
  if (size != size_text(array.spec())) {
    fail(array.origin(), " is ", size_text(array.spec()), ", but its views were ", size,
         ". After cropping or resizing, only --focal, --baseline, --cx and --cy can describe it");
  }
}

void require_same_views(const Value& array, const Views& recorded, const Views& stated,
                        const std::string& source) {
  if (recorded.match(stated)) return;
  refuse(array.origin(), " is in the views with ", described(recorded),
         recorded.choices.has("alpha") ? concat(" (--alpha ", recorded.choices["alpha"], ')') : "",
         ", but ", source, " would give ", described(stated),
         ". It records its own views, so leave those out");
}

}  // namespace plenor::stereo
