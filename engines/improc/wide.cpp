#include "wide.hpp"

#include "distribution.hpp"
#include "plenor/plugin/point.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// Takes only the repeating of operands from PointPass.
class ExactStep final : public PointPass {
 public:
  ExactStep(PointChain sources, const Spec& output, WideFunction function, Wide number)
      : PointPass(std::move(sources), output),
        domain_(output.shape),
        function_(std::move(function)),
        number_(number) {}

  Layout layout() const override {
    Layout layout = PointPass::layout();
    layout.cost = 4;
    layout.has_device_map = false;
    return layout;
  }

  void map_host(Tile& tile) const override {
    constexpr Index piece = 512;
    const detail::PointRows rows(chain(), domain_, tile);
    const Block output = tile.output();
    std::vector<Block> inputs;
    for (std::size_t i = 0; i < chain().sources.size(); ++i) inputs.push_back(tile.input(i));
    std::array<std::array<Wide, piece>, 2> values{};
    values[1].fill(number_);
    for_each_position(Region::whole(rows.size), rows.size.rank() - 1, [&](Shape position) {
      for (Index& x = position.back(); x < rows.size.back(); x += piece) {
        const Index count = std::min(piece, rows.size.back() - x);
        for (std::size_t i = 0; i < inputs.size(); ++i) {
          load(inputs[i], rows.offset(i, position), rows.strides[i].back(), values[i].data(),
               count);
        }
        function_(values[0].data(), values[1].data(), count);
        store(values[0].data(), count, output, rows.offset(detail::PointRows::output, position));
      }
    });
  }

 private:
  static void load(const Block& block, Index first, Index step, Wide* values, Index count) {
    visit_dtype(block.dtype, [&](auto zero) {
      const auto* from = block.data<decltype(zero)>() + first;
      for (Index i = 0; i < count; ++i) values[i] = static_cast<Wide>(+from[i * step]);
    });
  }

  static void store(const Wide* values, Index count, const Block& block, Index first) {
    visit_dtype(block.dtype, [&](auto zero) {
      using T = decltype(zero);
      using Limits = std::numeric_limits<T>;
      std::transform(values, values + count, block.data<T>() + first, [](Wide value) {
        if constexpr (Limits::is_integer) {
          value = std::clamp<Wide>(value, Limits::min(), Limits::max());
        }
        return static_cast<T>(value);
      });
    });
  }

  Shape domain_;
  WideFunction function_;
  Wide number_;
};

}  // namespace

Value add_exact(Job& job, const std::vector<Argument>& operands, WideFunction function, DType dtype,
                Wide number) {
  PointChain chain;
  Spec output = detail::broadcast(operands, chain.sources);
  output.dtype = dtype;
  std::vector<Value> inputs;
  inputs.reserve(operands.size());
  for (const Argument& operand : operands) inputs.push_back(operand.value);
  return job.add<ExactStep>(inputs, std::move(chain), output, std::move(function), number);
}

double large_offset(Job& job, const Value& image) {
  if (!is_wide_integer(image.dtype())) return 0;
  const Moments values = moments_of(job, image);
  const bool helps = values.max - values.min < std::abs(values.min);
  return helps && std::max(-values.min, values.max) >= largest_exact ? values.min : 0;
}

Value minus_offset(Job& job, const Value& image, double offset) {
  if (offset == 0) return image;
  if (traits(image.dtype()).is_float) {
    const PointStep step{"a - offset", on_host(std::minus<>()),
                         Attributes::group({{"offset", offset}}), DType::float64};
    return add_point(job, step, {{"a", image}});
  }
  return add_exact(job, {{"a", image}}, on_wide(std::minus<>()), DType::int64,
                   static_cast<Wide>(offset));
}

}  // namespace plenor::improc
