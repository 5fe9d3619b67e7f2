// The pass that runs a chain of point steps: one launch on a device, and row by row on the host.
#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "plenor/math/interpolation.hpp"
#include "plenor/plugin/pass.hpp"
#include "plenor/plugin/point_chain.hpp"

namespace plenor::plugin {
namespace detail {

/// A tile as the fewest and longest rows. Axes join where every array runs on across them.
struct PointRows {
  static constexpr std::size_t output = PointChain::max_sources;

  PointRows(const PointChain& chain, const Shape& domain, const Tile& tile) {
    const Shape extents = tile.region().size;
    std::array<Shape, output + 1> full;
    full.fill(Shape::filled(extents.rank(), 0));
    full[output] = extents.strides();
    for (std::size_t i = 0; i < chain.sources.size(); ++i) {
      const Shape own = tile.input(i).region.size.strides();
      for (int axis = 0; axis < extents.rank(); ++axis) {
        const int along = chain.sources[i].axis_along(domain, axis);
        if (along >= 0) full[i][axis] = own[along];
      }
    }
    size = Shape::filled(std::max(extents.rank(), 3), 1);
    strides.fill(Shape::filled(size.rank(), 0));
    int to = size.rank();
    for (int axis = extents.rank() - 1; axis >= 0; --axis) {
      bool joins = to < size.rank();
      for (std::size_t i = 0; joins && extents[axis] > 1 && i <= output; ++i) {
        joins = full[i][axis] == strides[i][to] * size[to];
      }
      if (!joins) {
        --to;
        for (std::size_t i = 0; i <= output; ++i) strides[i][to] = full[i][axis];
      }
      size[to] *= extents[axis];
    }
  }

  Index offset(std::size_t array, const Shape& position) const {
    Index sum = 0;
    for (int axis = 0; axis < size.rank(); ++axis) sum += position[axis] * strides[array][axis];
    return sum;
  }

  Shape size;                             ///< of three axes or more
  std::array<Shape, output + 1> strides;  ///< of each source, and of the output
};

/// Copies `count` elements that lie `step` (0 or 1) apart into a row of the working type.
inline void widen(DType dtype, const void* from, Index step, DType working, void* row,
                  Index count) {
  visit_dtype(dtype, [&](auto zero) {
    const auto* elements = static_cast<const decltype(zero)*>(from);
    const auto into = [&](auto* reals) {
      if (step == 0) std::fill_n(reals, count, *elements);
      if (step != 0) std::copy_n(elements, count, reals);
    };
    working == DType::float32 ? into(static_cast<float*>(row)) : into(static_cast<double*>(row));
  });
}

inline void narrow(DType working, const void* row, DType dtype, void* to, Index count) {
  visit_dtype(dtype, [&](auto zero) {
    using T = decltype(zero);
    const auto from = [&](const auto* reals) {
      for (Index i = 0; i < count; ++i) static_cast<T*>(to)[i] = saturate<T>(reals[i]);
    };
    working == DType::float32 ? from(static_cast<const float*>(row))
                              : from(static_cast<const double*>(row));
  });
}

/// Takes pieces of rows, short enough to stay in the cache, through every step of a chain.
class HostChain {
 public:
  static constexpr Index piece = 1024;

  HostChain(const PointChain& chain, Index width) : chain_(chain) {
    const Index length = std::min(width, piece);
    std::size_t row_count = 1 + chain.number_count();
    for (const PointChain::Step& step : chain.steps) row_count += step.operands.size() + 1;
    storage_.reset(new double[row_count * static_cast<std::size_t>(length)]);
    auto make_row = [length, next = storage_.get()]() mutable -> void* {
      return std::exchange(next, next + length);
    };
    unrounded_ = make_row();
    for (const PointChain::Step& step : chain.steps) {
      std::vector<void*>& rows = arguments_.emplace_back();
      for (std::size_t i = 0; i < step.operands.size(); ++i) rows.push_back(make_row());
      for (const auto& member : step.numbers.members()) {
        const double number = member.value.real();
        widen(DType::float64, &number, 0, step.working, rows.emplace_back(make_row()), length);
      }
      results_.push_back(make_row());
    }
  }

  /// `sources` and `steps` give each source's first element and the distance to its next.
  void run(const void* const* sources, const Index* steps, void* output, Index count) {
    results_.back() = output;
    for (std::size_t s = 0; s < chain_.steps.size(); ++s) {
      const PointChain::Step& step = chain_.steps[s];
      for (std::size_t i = 0; i < step.operands.size(); ++i) {
        const std::size_t from = step.operands[i].number;
        void* row = arguments_[s][i];
        if (step.operands[i].is_step) {
          widen(chain_.steps[from].result, results_[from], 1, step.working, row, count);
        } else {
          widen(chain_.sources[from].dtype, sources[from], steps[from], step.working, row, count);
        }
      }
      step.on_host(step.working, arguments_[s].data(), unrounded_, static_cast<std::size_t>(count));
      narrow(step.working, unrounded_, step.result, results_[s], count);
    }
  }

 private:
  const PointChain& chain_;
  std::unique_ptr<double[]> storage_;  ///< not cleared
  void* unrounded_ = nullptr;
  std::vector<std::vector<void*>> arguments_;
  std::vector<void*> results_;
};

}  // namespace detail

/// Its inputs are the chain's sources, in order.
class PointPass : public Pass {
 public:
  PointPass(PointChain chain, Spec output) : chain_(std::move(chain)), output_(std::move(output)) {
    std::size_t next = 0;
    for (const PointChain::Step& step : chain_.steps) {
      for (const auto& member : step.numbers.members()) {
        numbers_.at(next++) = bits_of(member.value.real(), step.working);
      }
    }
  }

  const PointChain& chain() const { return chain_; }

  Layout layout() const override {
    Layout layout;
    layout.label = "computing pixels";
    layout.domain = output_.shape;
    layout.pullable = true;
    layout.cost = static_cast<double>(chain_.steps.size());
    layout.has_host_map = chain_.runs_on_host();
    layout.has_device_map = true;
    layout.outputs = {{output_}};
    if (chain_.uses_doubles()) layout.extension = "cl_khr_fp64";
    return layout;
  }

  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    for (std::size_t i = 0; i < chain_.sources.size(); ++i) {
      Region read = Region::whole(chain_.sources[i].shape);
      for (int axis = 0; axis < region.rank(); ++axis) {
        const int along = chain_.sources[i].axis_along(output_.shape, axis);
        if (along >= 0) read = read.with(along, region.start[axis], region.end(axis));
      }
      footprint.reads(i, read);
    }
  }

  void map_host(Tile& tile) const override {
    const detail::PointRows rows(chain_, output_.shape, tile);
    const Blocks blocks = blocks_of(tile);
    detail::HostChain host(chain_, rows.size.back());
    std::array<const void*, PointChain::max_sources> sources{};
    std::array<Index, PointChain::max_sources> steps{};
    for_each_position(Region::whole(rows.size), rows.size.rank() - 1, [&](Shape position) {
      const auto address = [&](std::size_t i) {
        return blocks[i].data<std::byte>() +
               rows.offset(i, position) * traits(blocks[i].dtype).bytes;
      };
      for (Index& x = position.back(); x < rows.size.back(); x += detail::HostChain::piece) {
        for (std::size_t i = 0; i < chain_.sources.size(); ++i) {
          sources[i] = address(i);
          steps[i] = rows.strides[i].back();
        }
        host.run(sources.data(), steps.data(), address(detail::PointRows::output),
                 std::min(detail::HostChain::piece, rows.size.back() - x));
      }
    });
  }

  void map_device(Tile& tile) const override {
    const bool gpu = wants_gpu_kernels(tile.device());
    const Program program = tile.build(kernel().c_str(), Defines()("GPU", gpu));
    const detail::PointRows rows(chain_, output_.shape, tile);
    const Blocks b = blocks_of(tile);
    const int planes = rows.size.rank() - 3;
    Geometry at{rows.size.back(), rows.size[planes + 1], gpu ? 1024 : 32768, 1, {}};
    if (!gpu) at.rows = std::max<Index>(1, at.strip / at.width);
    const Items group = !gpu ? Items(1) : at.width > 32 ? Items(256) : Items(4, 64);
    const Items items(divide_up(at.width, at.strip) * group.counts[0],
                      divide_up(at.height, at.rows), rows.size[planes]);
    for_each_position(Region::whole(rows.size), planes, [&](const Shape& position) {
      for (std::size_t i = 0; i < at.walks.size(); ++i) {
        const Shape& strides = rows.strides[i];
        at.walks[i] = {rows.offset(i, position), strides[planes + 1], strides[planes]};
      }
      program.launch("points", items, group, b.back(), b[0], b[1], b[2], b[3], b[4], b[5], b[6],
                     b[7], at, numbers_);
    });
  }

 private:
  using Blocks = std::array<Block, PointChain::max_sources + 1>;
  struct Geometry {
    Index width, height, strip, rows;
    std::array<std::array<Index, 3>, PointChain::max_sources + 1> walks;
  };

  /// Written when it is first needed, since a small job on the host would notice the time. Not by
  /// std::call_once, whose code a plugin exports, so that the host's copy would run in its place.
  const std::string& kernel() const {
    const std::lock_guard lock(kernel_mutex_);
    if (kernel_.empty()) kernel_ = kernel_text(chain_, output_.shape);
    return kernel_;
  }

  Blocks blocks_of(const Tile& tile) const {
    Blocks blocks;
    for (std::size_t i = 0; i < chain_.sources.size(); ++i) blocks[i] = tile.input(i);
    blocks.back() = tile.output();
    return blocks;
  }

  static std::uint64_t bits_of(double number, DType working) {
    std::uint64_t wide = 0;
    std::uint32_t half = 0;
    const auto single = static_cast<float>(number);
    std::memcpy(&wide, &number, sizeof(wide));
    std::memcpy(&half, &single, sizeof(half));
    return working == DType::float32 ? half : wide;
  }

  PointChain chain_;
  Spec output_;
  mutable std::mutex kernel_mutex_;
  mutable std::string kernel_;
  std::array<std::uint64_t, PointChain::max_numbers> numbers_{};
};

}  // namespace plenor::plugin
