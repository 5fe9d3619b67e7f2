// Removing speckles. It follows runs of pixels, which is work for the host.
#include <cmath>
#include <cstring>

#include "disparity.hpp"

namespace plenor::stereo {
namespace {

/// Finds the patches of one block by joining runs: stretches of a row in which each pixel is close
/// to the last. Comparisons vectorise, and only where runs start or meet is there more to do.
class Patches {
 public:
  struct Run {
    std::uint32_t start;  ///< the number of its first pixel; it ends where the next run starts
    std::uint32_t parent;
    std::uint32_t size;  ///< of the patch, if this is its root
  };

  /// `runs` has room for one more than there are pixels.
  Patches(const float* pixels, Index rows, Index width, float range, Run* runs)
      : width_(width), range_(range), runs_(runs) {
    for (auto* row : {&starts_, &starts_above_, &joined_, &events_}) row->resize(width + 8);
    for (Index y = 0; y < rows; ++y) {
      compare(pixels + y * width, y > 0);
      join(static_cast<std::uint32_t>(y * width));
    }
    runs_[count_].start = static_cast<std::uint32_t>(rows * width);
    for (std::uint32_t run = 0; run < count_; ++run) {
      runs_[root(run)].size += runs_[run + 1].start - runs_[run].start;
    }
  }

  /// Calls `visit(first, end)` with the pixels of each run in a patch of at most `size`.
  template <class Visit>
  void for_each_small_run(Index size, Visit visit) {
    for (std::uint32_t run = 0; run < count_; ++run) {
      if (runs_[root(run)].size <= size) visit(runs_[run].start, runs_[run + 1].start);
    }
  }

 private:
  static constexpr std::uint8_t run_starts = 1, runs_meet = 2;

  PLENOR_ALSO_FOR_AVX2 void compare(const float* row, bool has_above) {
    starts_.swap(starts_above_);
    const Index width = width_;
    const float range = range_;
    std::uint8_t* __restrict starts = starts_.data();
    std::uint8_t* __restrict joined = joined_.data() + 1;
    std::uint8_t* __restrict events = events_.data();
    const std::uint8_t* starts_above = starts_above_.data();
    starts[0] = 1;
    for (Index x = 1; x < width; ++x) {
      const bool is_hole = std::isnan(row[x]);
      const bool was_hole = std::isnan(row[x - 1]);
      starts[x] = !((std::abs(row[x] - row[x - 1]) <= range) | (is_hole & was_hole));
    }
    for (Index x = 0; has_above && x < width; ++x) {
      joined[x] = std::abs(row[x] - row[x - width]) <= range;
    }
    for (Index x = 0; x < width; ++x) {
      const int first_contact = joined[x] & ((joined[x - 1] ^ 1) | starts[x] | starts_above[x]);
      events[x] = starts[x] * run_starts + first_contact * runs_meet;
    }
  }

  void join(std::uint32_t row_start) {
    std::uint32_t above = first_of_row_;
    first_of_row_ = count_;
    for (std::uint32_t block = 0; block < width_; block += 8) {
      std::uint64_t any = 0;
      std::memcpy(&any, &events_[block], sizeof(any));
      for (std::uint32_t x = block; any != 0 && x < block + 8; ++x) {
        if ((events_[x] & run_starts) != 0) {
          runs_[count_] = {row_start + x, count_, 0};
          ++count_;
        }
        if ((events_[x] & runs_meet) == 0) continue;
        while (runs_[above + 1].start <= row_start + x - width_) ++above;
        const std::uint32_t upper = root(above);
        const std::uint32_t lower = root(count_ - 1);
        runs_[std::max(upper, lower)].parent = std::min(upper, lower);
      }
    }
  }

  std::uint32_t root(std::uint32_t run) {
    while (runs_[run].parent != run) {
      run = runs_[run].parent = runs_[runs_[run].parent].parent;
    }
    return run;
  }

  Index width_;
  float range_;
  Run* runs_;
  std::uint32_t count_ = 0, first_of_row_ = 0;
  std::vector<std::uint8_t> starts_, starts_above_, joined_, events_;
};

/// A patch that reaches further than its size from the tile is too large anyway, so that halo
/// makes the result exact.
class SpecklePass : public plugin::Pass {
 public:
  SpecklePass(Spec spec, Index size, float range)
      : spec_(std::move(spec)), size_(size), range_(range) {}

  plugin::Layout layout() const override { return filling("removing speckles", spec_, 8); }
  Shape preferred_tile(const Device& device) const override {
    const Window whole(spec_);
    const Index bands =
        round_up(divide_up(whole.area(), 1 << 22), std::max(device.compute_units, 1U));
    return band_of(spec_, std::max(divide_up(whole.rows, bands), 2 * size_));
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    const Region block = with_halo(region, spec_, size_, size_);
    footprint.reads(0, block);
    footprint.allocates<Patches::Run>(Window(block, row_axis(spec_)).area() + 1);
  }

  void map_host(Tile& tile) const override {
    const Block input = tile.input();
    const Window part(tile.region(), row_axis(spec_));
    const Window block(input.region, row_axis(spec_));
    if (block.area() >= std::numeric_limits<std::uint32_t>::max()) {
      refuse("--speckle-size ", size_, " is too large for a picture of ", size_text(spec_));
    }
    auto* output = tile.output().data<float>();
    copy_shared(DType::float32, input.data<float>(), input.region, output, tile.region());
    const Buffer runs = tile.allocate<Patches::Run>(block.area() + 1);
    for (Index frame = 0; frame < part.frames; ++frame) {
      Patches patches(input.data<float>() + frame * block.area(), block.rows, block.columns, range_,
                      runs.data<Patches::Run>());
      patches.for_each_small_run(size_, [&](Index first, Index end) {
        const Index y = block.top + first / block.columns;
        const Index x = block.left + first % block.columns;
        const Index from = std::max(x, part.left);
        const Index to = std::min(x + end - first, part.left + part.columns);
        if (y < part.top || y >= part.top + part.rows || from >= to) return;
        std::fill_n(output + part.at(frame, y, from), to - from, unknown);
      });
    }
  }

 private:
  Spec spec_;
  Index size_;
  float range_;
};

}  // namespace

Value remove_speckles(Job& job, const Value& disparity, Index size, float range) {
  return job.add<SpecklePass>({disparity}, disparity.spec(), size, range);
}

}  // namespace plenor::stereo
