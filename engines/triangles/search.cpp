#include "search.hpp"

#include <cmath>
#include <cstring>

namespace plenor::triangles {
namespace {

using plugin::Tile;

constexpr Index floats_per_facet = sizeof(Facet) / sizeof(float);

/// Each triangle depends on the last, so the domain is a single point.
class Search : public plugin::Pass {
 public:
  Search(Stretch stretch, std::vector<Facet> facets)
      : stretch_(std::move(stretch)),
        facets_(std::move(facets)),
        total_(static_cast<Index>(facets_.size()) + stretch_.placements) {}

  plugin::Layout layout() const override {
    plugin::Layout layout;
    layout.label = "searching";
    layout.domain = {1};
    layout.cost = 1e9;
    layout.has_device_map = true;
    layout.outputs = {{Spec::array(DType::float32, {total_, floats_per_facet})}};
    return layout;
  }

  void footprint(const Region& /*region*/, const plugin::Device& device,
                 plugin::Footprint& footprint) const override {
    if (plugin::is_host(device)) {
      declare_host_scratch(stretch_, footprint);
    } else {
      declare_device_scratch(stretch_, total_, footprint);
    }
  }

  void map_host(Tile& tile) const override {
    const std::vector<Facet> facets = search_on_host(tile, stretch_, facets_);
    std::memcpy(tile.output().data<float>(), facets.data(), tile.output().bytes());
  }

  void map_device(Tile& tile) const override {
    tile.upload(tile.output(), search_on_device(tile, stretch_, facets_).data(), total_);
  }

 private:
  Stretch stretch_;
  std::vector<Facet> facets_;
  Index total_;
};

}  // namespace

Bounds Stretch::bounds() const {
  const auto width = static_cast<float>(rules.width);
  const auto height = static_cast<float>(rules.height);
  return {-width / 2 - 1, -height / 2 - 1, 1.5F * width + 1, 1.5F * height + 1};
}

float Stretch::size_after(std::size_t placed) const {
  const float share =
      static_cast<float>(rules.width * rules.height) / static_cast<float>(placed + 1);
  return std::max(std::sqrt(share), 2.0F);
}

Window Stretch::window_of(const Facet& facet) const {
  const Corners& c = facet.corners;
  const auto [left, right] = std::minmax({c[0], c[2], c[4]});
  const auto [top, bottom] = std::minmax({c[1], c[3], c[5]});
  const float reach = 5 + 0.15F * std::max(right - left, bottom - top);
  const Bounds all = bounds();
  const auto across = [&](float x) { return std::clamp(x, all.left, all.right); };
  const auto down = [&](float y) { return std::clamp(y, all.top, all.bottom); };
  const Bounds room{across(left - reach), down(top - reach), across(right + reach),
                    down(bottom + reach)};
  const int x = std::clamp(static_cast<int>(room.left), 0, rules.width - 1);
  const int y = std::clamp(static_cast<int>(room.top), 0, rules.height - 1);
  const int width = std::clamp(static_cast<int>(room.right) + 1, x + 1, rules.width) - x;
  const int height = std::clamp(static_cast<int>(room.bottom) + 1, y + 1, rules.height) - y;
  return {room, reach, x, y, width, height, 0};
}

std::vector<Facet> search(plugin::Job& job, const Stretch& stretch, std::vector<Facet> facets,
                          const plugin::Value& target, const plugin::Value& goal) {
  if (facets.empty() && stretch.placements == 0) return facets;
  const std::vector<float> numbers =
      job.read<float>(job.add<Search>({target, goal}, stretch, std::move(facets)));
  std::vector<Facet> found(numbers.size() / floats_per_facet);
  std::memcpy(static_cast<void*>(found.data()), numbers.data(), numbers.size() * sizeof(float));
  return found;
}

}  // namespace plenor::triangles
