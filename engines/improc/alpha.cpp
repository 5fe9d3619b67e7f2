#include "alpha.hpp"

#include "kernels.hpp"
#include "shared_work.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// Multiplies or divides the colours of a float picture by its alpha.
class Weighting final : public Pass {
 public:
  Weighting(Spec picture, bool divides)
      : picture_(std::move(picture)), axis_(picture_.axis('C')), divides_(divides) {}

  Layout layout() const override {
    Layout layout = layout_over("weighting by alpha", picture_.shape, {picture_.dtype});
    layout.grain = Shape::filled(picture_.shape.rank(), 1);
    layout.grain[axis_] = picture_.shape[axis_];
    layout.pullable = true;
    layout.outputs = {{picture_}};
    return layout;
  }

  void map_host(Tile& tile) const override {
    picture_.dtype == DType::float32 ? weigh<float>(tile) : weigh<double>(tile);
  }

  void map_device(Tile& tile) const override {
    const Runs pixels = Runs::along(tile.region().size, axis_, axis_ + 1);
    SharedWork(tile, kernels::alpha, Defines()("T", picture_.dtype))
        .share("weigh", pixels.count(), tile.input(), tile.output(), pixels.count(), pixels.length,
               pixels.inner, int{divides_});
  }

 private:
  template <class Real>
  void weigh(Tile& tile) const {
    const Runs pixels = Runs::along(tile.region().size, axis_, axis_ + 1);
    const Index last = (pixels.length - 1) * pixels.inner;
    const Real* in = tile.input().data<Real>();
    Real* out = tile.output().data<Real>();
    for (Index outer = 0; outer < pixels.outer; ++outer) {
      const Index first = outer * pixels.length * pixels.inner;
      for (Index pixel = first; pixel < first + pixels.inner; ++pixel) {
        const Real alpha = out[pixel + last] = in[pixel + last];
        for (Index i = pixel; i < pixel + last; i += pixels.inner) {
          out[i] = alpha <= 0 ? 0 : divides_ ? in[i] / alpha : in[i] * alpha;
        }
      }
    }
  }

  Spec picture_;
  int axis_;
  bool divides_;
};

}  // namespace

Value mixed(Job& job, const Value& image, DType output, const Mix& mix) {
  if (!image.spec().attributes.has("alpha") || image.spec().extent('C') < 2) {
    return mix(image, output);
  }
  const DType real = std::max(float_for(image.dtype()), float_for(output));
  const Value reals = converted(job, image, real);
  const Value blend = mix(job.add<Weighting>({reals}, reals.spec(), false), real);
  return converted(job, job.add<Weighting>({blend}, blend.spec(), true), output);
}

}  // namespace plenor::improc
