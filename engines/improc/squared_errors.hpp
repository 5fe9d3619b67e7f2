// The mean square error between two images, in one sweep over both.
#pragma once

#include <array>

#include "images.hpp"
#include "kernels.hpp"
#include "shared_work.hpp"

namespace plenor::improc {

struct SquaredErrors {
  double sum = 0;
  Index ignored = 0;  ///< differences that are not finite

  void merge(const SquaredErrors& other) {
    sum += other.sum;
    ignored += other.ignored;
  }
};

/// Its inputs are the two images, as a single group.
class SummingErrors final : public plugin::Reduction<SquaredErrors> {
 public:
  SummingErrors(const plugin::Groups& groups, DType a, DType b)
      : Reduction(groups), sum_(sum_type(std::max(traits(a).bytes, traits(b).bytes))) {}

  plugin::Layout layout() const override {
    plugin::Layout layout = layout_over("comparing", groups().array_shape(), {sum_});
    layout.outputs = Reduction::layout().outputs;
    return layout;
  }

  void footprint(const Region& region, const plugin::Device& device,
                 plugin::Footprint& footprint) const override {
    Reduction::footprint(region, device, footprint);
    footprint.allocates<SquaredErrors>(divide_up(region.volume(), SharedWork::share_for(device)));
  }

 private:
  static DType sum_type(int bytes) {
    return bytes == 1 ? DType::uint32 : bytes == 2 ? DType::uint64 : DType::float64;
  }

  std::vector<SquaredErrors> on_host(plugin::Tile& tile, const plugin::Runs& runs) const override {
    constexpr Index piece = 1024;
    std::array<double, piece> errors{};
    SquaredErrors total;
    for (Index first = 0; first < runs.length; first += piece) {
      const Index count = std::min(piece, runs.length - first);
      visit_dtype(tile.input(0).dtype, [&](auto zero) {
        std::copy_n(tile.input(0).data<decltype(zero)>() + first, count, errors.begin());
      });
      visit_dtype(tile.input(1).dtype, [&](auto zero) {
        const auto* b = tile.input(1).data<decltype(zero)>() + first;
        for (Index i = 0; i < count; ++i) errors[i] -= static_cast<double>(b[i]);
      });
      for (Index i = 0; i < count; ++i) {
        total.merge(std::isfinite(errors[i]) ? SquaredErrors{errors[i] * errors[i], 0}
                                             : SquaredErrors{0, 1});
      }
    }
    return {total};
  }

  std::vector<SquaredErrors> on_device(plugin::Tile& tile,
                                       const plugin::Runs& runs) const override {
    const DType record = sum_ == DType::float64 ? sum_ : DType::int64;
    const SharedWork work(tile, kernels::squared_errors,
                          plugin::Defines()("A", tile.input(0).dtype)("B", tile.input(1).dtype)(
                              "SUM", sum_)("RECORD", record));
    const Index fields = 2 * divide_up(runs.length, SharedWork::share_for(tile.device()));
    const plugin::Buffer records = tile.allocate<double>(fields);
    work.share("squared_errors", runs.length, tile.input(0), tile.input(1), records, runs.length);
    return {record == DType::int64 ? total_of(tile.download<std::int64_t>(records, fields))
                                   : total_of(tile.download<double>(records, fields))};
  }

  template <class Field>
  static SquaredErrors total_of(const std::vector<Field>& fields) {
    SquaredErrors total;
    for (std::size_t i = 0; i < fields.size(); i += 2) {
      total.merge({static_cast<double>(fields[i]), static_cast<Index>(fields[i + 1])});
    }
    return total;
  }

  DType sum_;
};

}  // namespace plenor::improc
