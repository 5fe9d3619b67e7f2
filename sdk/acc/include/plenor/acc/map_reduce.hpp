// Map and reduce with two lambdas, for hosts.
#pragma once

#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

#include "plenor/acc/analyser.hpp"
#include "plenor/acc/image.hpp"
#include "plenor/plugin/pass.hpp"

namespace plenor {

/// Cuts `regions` of an array (or all of it, if there are none) into tiles, calls
/// `map(const plugin::Block&) -> Result` for each on the host's threads, and folds the results in
/// tile order with `reduce(Result total, Result part) -> Result`. Result is trivially copyable.
template <class Map, class Reduce>
auto map_reduce(const Analyser& analyser, const Value& array, const std::vector<Region>& regions,
                const Map& map, const Reduce& reduce, Observer& observer) {
  using Result = std::invoke_result_t<Map, const plugin::Block&>;
  static_assert(std::is_trivially_copyable_v<Result>);

  struct Lambdas : plugin::Pass {
    Lambdas(plugin::Layout planned, const Map& mapper, const Reduce& reducer)
        : plan(std::move(planned)), map_block(mapper), fold(reducer) {}

    plugin::Layout layout() const override { return plan; }
    void map_host(plugin::Tile& tile) const override {
      *tile.output().data<Result>() = map_block(tile.input());
    }
    void reduce(std::size_t /*output*/, void* total, const void* part) const override {
      *static_cast<Result*>(total) =
          fold(*static_cast<const Result*>(total), *static_cast<const Result*>(part));
    }

    plugin::Layout plan;
    const Map& map_block;
    const Reduce& fold;
  };

  const Spec bytes = Spec::array(DType::uint8, {sizeof(Result)});
  plugin::Layout layout;
  layout.label = "mapping";
  layout.domain = array.shape();
  layout.regions = regions;
  layout.outputs = {{bytes, plugin::Combine::reduce}};
  auto pass = std::make_unique<Lambdas>(std::move(layout), map, reduce);
  const Value total = analyser.add_pass(std::move(pass), {array}, observer).front();
  Result result{};
  analyser.read(total, Region::whole(bytes.shape), &result, observer);
  return result;
}

/// The same over all of an image whose pixels are of type T, with `map(const View<const T>&)`.
/// Throws Error if they are of another.
template <class T, class Map, class Reduce>
auto map_reduce(const Analyser& analyser, const Image& image, const Map& map,
                const Reduce& reduce) {
  if (image.dtype() != dtype_of<T>()) fail("the image is ", image.dtype(), ", not ", dtype_of<T>());
  const auto map_block = [&](const plugin::Block& block) {
    return map(View<const T>(block.data<const T>(), block.region));
  };
  Observer unwatched;
  return map_reduce(analyser, image, {}, map_block, reduce, unwatched);
}

}  // namespace plenor
