#include "correlate/finishing.hpp"

#include "kernels.hpp"
#include "narrow.hpp"

namespace plenor::cpi {

using namespace plugin;

void Finishing::run(Tile& tile, const Box& box, const Buffer& windows, BufferRef cells) const {
  constexpr Index columns_of_item = 4;
  const bool gpu = wants_gpu_kernels(tile.device());
  const Factors none;
  const Factors& first = drift != nullptr ? *drift : none;
  const Factors& second = given != nullptr ? *given : none;
  const auto sizes = [](const Factors& of) {
    return std::array{narrow(of.products), narrow(of.slots)};
  };
  const Items items =
      gpu ? Items(run_pixels, divide_up(box.a.columns, columns_of_item), box.slabs())
          : Items(1, 1, box.slabs());
  tile.build(kernels::finish, Defines()("GPU", gpu)("WINDOWS", true))
      .launch("finish_windows", items, gpu ? Items(run_pixels, 4) : Items(1), windows, tally, sums,
              cells, highs, carried, sizes(first), first.a, first.b, sizes(second), second.a,
              second.b, darks, per_sample);
}

}  // namespace plenor::cpi
