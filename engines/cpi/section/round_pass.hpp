// One round of the fit, for every patch that has not settled.
#pragma once

#include <memory>

#include "section/patch_fit.hpp"

namespace plenor::cpi {

/// Over (patches along y, patches along x). Its inputs are the two Halves, and after the first
/// round the last one's layers. Its outputs are the blended sections, and each patch's layers and
/// figures.
class RoundPass : public plugin::Pass {
 public:
  struct Setting {
    Patches patches;
    std::array<PixelTerms, 2> terms;
    Spec sections;
  };

  /// `figures` has those of each patch so far.
  RoundPass(std::shared_ptr<const Setting> setting, const Round& round,
            std::vector<Figures> figures)
      : setting_(std::move(setting)), round_(round), figures_(std::move(figures)) {}

  plugin::Layout layout() const override;
  Shape preferred_tile(const plugin::Device& /*device*/) const override { return {1, 1}; }
  void footprint(const Region& tile, const plugin::Device& device,
                 plugin::Footprint& footprint) const override;
  void map_host(plugin::Tile& tile) const override;
  void map_device(plugin::Tile& tile) const override { map_host(tile); }

 private:
  std::shared_ptr<const Setting> setting_;
  Round round_;
  std::vector<Figures> figures_;
};

}  // namespace plenor::cpi
