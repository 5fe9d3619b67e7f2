#include "section/wave_model.hpp"

#include <numeric>

#include "kernels.hpp"
#include "narrow.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// The elements of each stage of the model.
struct Stages {
  explicit Stages(const Patches& patches) {
    const PatchAxis& y = patches.y;
    const PatchAxis& x = patches.x;
    const auto views_x = static_cast<Index>(x.views.size());
    const Index line = views_x * x.samples();
    const Index most_rows = (Index{1} << 20) / (line * std::max(y.samples(), y.passed));
    // Each group adds to all of `columns`, so a very small one would spend its time on that.
    group_rows = even_pieces(static_cast<Index>(y.views.size()), std::max<Index>(most_rows, 8));
    layers = patches.planes() * y.grid * x.padded(x.grid);
    by_rows = patches.planes() * y.grid * x.padded(x.frequencies);
    spectra = patches.planes() * y.frequencies * x.padded(x.frequencies);
    passed = group_rows * y.passed * views_x * x.padded(x.passed);
    lines = group_rows * y.passed * line;
    images = group_rows * y.samples() * line;
    columns = y.offsets() * y.samples() * line;
    field = y.offsets() * y.samples() * x.offsets() * x.samples();
    sums = patches.pairs() / x.window;
  }

  Index group_rows, layers, by_rows, spectra, passed, lines, images, columns, field, sums;
};

/// to += factor · a · b, for `count` elements. A `sign` of -1 conjugates b.
void add_products(const ComplexArray& to, Index at, std::complex<float> factor,
                  const ComplexArray& a, Index at_a, const ComplexArray& b, Index at_b, float sign,
                  Index count) {
  float* __restrict real = to.real() + at;
  float* __restrict imaginary = to.imaginary() + at;
  const float* a_real = a.real() + at_a;
  const float* a_imaginary = a.imaginary() + at_a;
  const float* b_real = b.real() + at_b;
  const float* b_imaginary = b.imaginary() + at_b;
  for (Index i = 0; i < count; ++i) {
    const float u = a_real[i] * b_real[i] - a_imaginary[i] * sign * b_imaginary[i];
    const float v = a_imaginary[i] * b_real[i] + a_real[i] * sign * b_imaginary[i];
    real[i] += factor.real() * u - factor.imag() * v;
    imaginary[i] += factor.real() * v + factor.imag() * u;
  }
}

std::optional<Program> kernels_for(Tile& tile) {
  if (is_host(tile.device())) return std::nullopt;
  return tile.build(kernels::section, Defines()("GPU", wants_gpu_kernels(tile.device())));
}

}  // namespace

WaveModel::Sizes::Sizes(const Patches& patches)
    : planes(narrow(patches.planes())),
      views_y(static_cast<std::int32_t>(patches.y.views.size())),
      views_x(static_cast<std::int32_t>(patches.x.views.size())),
      frequencies_y(narrow(patches.y.frequencies)),
      frequencies_x(narrow(patches.x.padded(patches.x.frequencies))),
      passed_y(narrow(patches.y.passed)),
      passed_x(narrow(patches.x.padded(patches.x.passed))),
      window_y(narrow(patches.y.window)),
      window_x(narrow(patches.x.window)),
      pixels_y(narrow(patches.y.pixels)),
      pixels_x(narrow(patches.x.padded(patches.x.pixels))),
      points_a(static_cast<std::int32_t>(patches.x.points_a.size())),
      points_b(static_cast<std::int32_t>(patches.x.points_b.size())),
      edge(static_cast<float>(std::pow(patches.optics.cutoff(), 2))),
      // The edge fades over one step between samples, which then have the pupil's true area.
      wave_slope(static_cast<float>(std::max(patches.y.period, patches.x.period) /
                                    (2 * patches.optics.cutoff()))),
      view_slope(static_cast<float>(1 / (2 * patches.optics.cutoff() * patches.x.view_step))) {}

WaveModel::WaveModel(Tile& tile, const Patches& patches, const Patch& patch,
                     const Observed& observed)
    : tile_(tile),
      patches_(patches),
      sizes_(patches),
      kernels_(kernels_for(tile)),
      is_gpu_(wants_gpu_kernels(tile.device())),
      y_(tile, patches.optics, patches.y, patch[0]),
      x_(tile, patches.optics, patches.x, patch[1]),
      group_rows_(Stages(patches).group_rows),
      layers_(tile, Stages(patches).layers),
      by_rows_(tile, Stages(patches).by_rows),
      spectra_(tile, Stages(patches).spectra),
      passed_(tile, Stages(patches).passed),
      lines_(tile, Stages(patches).lines),
      images_(tile, Stages(patches).images),
      columns_(tile, Stages(patches).columns),
      field_(tile, Stages(patches).field),
      response_(tile.upload(observed.response)),
      flicker_(tile.upload(observed.flicker)),
      target_(tile.upload(observed.gamma)),
      predicted_(tile.allocate<float>(patches.pairs())),
      sums_(tile.allocate<float>(2 * Stages(patches).sums)) {}

void WaveModel::declare(const Patches& patches, Footprint& footprint) {
  AxisFactors::declare(patches, patches.y, footprint);
  AxisFactors::declare(patches, patches.x, footprint);
  const Stages stages(patches);
  for (const Index count :
       {stages.layers, stages.layers, stages.by_rows, stages.spectra, stages.passed, stages.lines,
        stages.images, stages.columns, stages.field, stages.sums, stages.sums}) {
    footprint.allocates<float>(ComplexArray::floats(count));
  }
  for (int buffer = 0; buffer < 4; ++buffer) footprint.allocates<float>(patches.pairs());
}

double WaveModel::work(const Patches& patches) {
  const Stages stages(patches);
  const auto views = static_cast<double>(patches.y.views.size());
  const Index of_group = 2 * stages.passed * patches.planes() + stages.lines * patches.x.passed +
                         stages.images * (patches.y.passed + patches.y.offsets());
  return 2 * views * (static_cast<double>(of_group) / stages.group_rows + stages.field);
}

void WaveModel::set_target(const std::vector<float>& target) {
  tile_.upload(target_, target.data(), patches_.pairs());
}

std::array<Product, 2> WaveModel::to_spectra() const {
  const PatchAxis& y = patches_.y;
  const PatchAxis& x = patches_.x;
  const Index row = sizes_.frequencies_x;
  const Matrices layers{&layers_, 0, y.grid * x.padded(x.grid), x.padded(x.grid)};
  const Matrices by_rows{&by_rows_, 0, y.grid * row, row};
  const Matrices spectra{&spectra_, 0, y.frequencies * row, row};
  const Matrices along_x{&x_.to_spectrum, 0, x.grid * row, row};
  const Matrices along_y{&y_.to_spectrum, 0, y.grid * y.frequencies, 1, y.frequencies};
  return {Product{layers, along_x, by_rows, sizes_.planes, y.grid, x.grid, row},
          Product{along_y, by_rows, spectra, sizes_.planes, y.frequencies, y.grid, row}};
}

std::array<Product, 3> WaveModel::to_windows(const Group& group) const {
  const PatchAxis& y = patches_.y;
  const PatchAxis& x = patches_.x;
  const Index views_x = sizes_.views_x;
  const Index line = views_x * x.samples();
  const Index image = y.samples() * line;
  const Index of_view = y.passed * y.samples();
  return {Product{{&passed_, 0, sizes_.passed_x, views_x * sizes_.passed_x},
                  {&x_.to_a, 0, x.passed * x.samples(), x.samples()},
                  {&lines_, 0, x.samples(), line},
                  views_x,
                  group.count * y.passed,
                  x.passed,
                  x.samples()},
          Product{{&y_.to_a, group.first * of_view, of_view, 1, y.samples()},
                  {&lines_, 0, y.passed * line, line},
                  {&images_, 0, image, line},
                  group.count,
                  y.samples(),
                  y.passed,
                  line},
          Product{{&y_.to_b, group.first, 0, sizes_.views_y},
                  {&images_, 0, 0, image},
                  {&columns_, 0, 0, image},
                  1,
                  y.offsets(),
                  group.count,
                  image,
                  group.first > 0}};
}

Product WaveModel::to_field() const {
  const PatchAxis& x = patches_.x;
  return {{&x_.to_b, 0, 0, sizes_.views_x},
          {&columns_, 0, sizes_.views_x * x.samples(), x.samples()},
          {&field_, 0, x.offsets() * x.samples(), x.samples()},
          patches_.y.offsets() * patches_.y.samples(),
          x.offsets(),
          sizes_.views_x,
          x.samples()};
}

WaveModel::Misfit WaveModel::misfit(const std::vector<float>& layers, float level,
                                    const std::function<void()>& check) {
  const PatchAxis& x = patches_.x;
  std::vector<float> padded(ComplexArray::floats(Stages(patches_).layers));
  for (Index row = 0; row < patches_.voxels() / x.grid; ++row) {
    std::copy_n(&layers[row * x.grid], x.grid,
                &padded[ComplexArray::guard + row * x.padded(x.grid)]);
  }
  tile_.upload(layers_.buffer, padded.data(), static_cast<Index>(padded.size()));
  for (const Product& product : to_spectra()) run(product);
  for (Index first = 0; first < sizes_.views_y; first += group_rows_) {
    const Group group{first, std::min(group_rows_, sizes_.views_y - first)};
    sum_layers(group);
    pass_pupil(group);
    for (const Product& product : to_windows(group)) run(product);
    check();
  }
  run(to_field());
  compare(level);
  const Index count = Stages(patches_).sums;
  const std::vector<float> sums = tile_.download<float>(sums_, 2 * count);
  return {std::accumulate(sums.begin(), sums.begin() + count, 0.0),
          std::accumulate(sums.begin() + count, sums.end(), 0.0)};
}

std::vector<float> WaveModel::gradient(const std::function<void()>& check) {
  const PatchAxis& x = patches_.x;
  run(to_field().adjoint());
  tile_.clear(spectra_.buffer);
  for (Index first = 0; first < sizes_.views_y; first += group_rows_) {
    const Group group{first, std::min(group_rows_, sizes_.views_y - first)};
    const std::array<Product, 3> steps = to_windows(group);
    run(steps[2].adjoint());
    run(steps[1].adjoint());
    run(steps[0].adjoint({&x_.from_a, 0, x.samples() * sizes_.passed_x, sizes_.passed_x}));
    pass_pupil(group);
    spread_to_layers(group);
    check();
  }
  const std::array<Product, 2> steps = to_spectra();
  const Index row = x.padded(x.grid);
  run(steps[1].adjoint());
  run(steps[0].adjoint({&x_.from_spectrum, 0, sizes_.frequencies_x * row, row}));
  const auto padded =
      tile_.download<float>(layers_.buffer, Stages(patches_).layers, ComplexArray::guard);
  std::vector<float> voxels(patches_.voxels());
  for (Index i = 0; i < patches_.voxels() / x.grid; ++i) {
    std::copy_n(&padded[i * row], x.grid, &voxels[i * x.grid]);
  }
  return voxels;
}

template <class... Arguments>
void WaveModel::launch(const char* kernel, Index row, Index y, Index z,
                       const Arguments&... arguments) const {
  kernels_->launch(kernel, {is_gpu_ ? row : 1, y, z}, is_gpu_ ? Items(run_pixels, 4) : Items(1),
                   sizes_, arguments...);
}

void WaveModel::sum_layers(const Group& group) {
  const Sizes& n = sizes_;
  if (kernels_) {
    return launch("sum_layers", n.passed_x, n.passed_y, group.count, narrow(group.first),
                  y_.device_firsts, x_.device_firsts, y_.defocus.buffer, narrow(y_.defocus.apart),
                  x_.defocus.buffer, narrow(x_.defocus.apart), spectra_.buffer,
                  narrow(spectra_.apart), passed_.buffer, narrow(passed_.apart));
  }
  tile_.clear(passed_.buffer);
  const Region all = Region::whole({group.count, n.passed_y, n.views_x});
  for_each_position(all, 3, [&](const Shape& at) {
    const Index gy = group.first + at[0];
    const Index ky = y_.firsts[gy] + at[1];
    const Index kx = x_.firsts[at[2]];
    for (Index z = 0; z < n.planes; ++z) {
      const Index along_y = (z * n.views_y + gy) * n.frequencies_y + ky;
      add_products(passed_, ((at[0] * n.passed_y + at[1]) * n.views_x + at[2]) * n.passed_x,
                   {y_.defocus.real()[along_y], y_.defocus.imaginary()[along_y]}, spectra_,
                   (z * n.frequencies_y + ky) * n.frequencies_x + kx, x_.defocus,
                   (z * n.views_x + at[2]) * n.frequencies_x + kx, 1, patches_.x.passed);
    }
  });
}

void WaveModel::spread_to_layers(const Group& group) {
  const Sizes& n = sizes_;
  if (kernels_) {
    return launch("spread_to_layers", n.frequencies_x, n.planes, n.frequencies_y,
                  narrow(group.first), narrow(group.count), y_.device_firsts, x_.device_firsts,
                  y_.defocus.buffer, narrow(y_.defocus.apart), x_.defocus.buffer,
                  narrow(x_.defocus.apart), spectra_.buffer, narrow(spectra_.apart), passed_.buffer,
                  narrow(passed_.apart));
  }
  const Region all = Region::whole({group.count, n.passed_y, n.views_x});
  for_each_position(all, 3, [&](const Shape& at) {
    const Index gy = group.first + at[0];
    const Index ky = y_.firsts[gy] + at[1];
    const Index kx = x_.firsts[at[2]];
    for (Index z = 0; z < n.planes; ++z) {
      const Index along_y = (z * n.views_y + gy) * n.frequencies_y + ky;
      add_products(spectra_, (z * n.frequencies_y + ky) * n.frequencies_x + kx,
                   {y_.defocus.real()[along_y], -y_.defocus.imaginary()[along_y]}, passed_,
                   ((at[0] * n.passed_y + at[1]) * n.views_x + at[2]) * n.passed_x, x_.defocus,
                   (z * n.views_x + at[2]) * n.frequencies_x + kx, -1, patches_.x.passed);
    }
  });
}

void WaveModel::pass_pupil(const Group& group) {
  const Sizes& n = sizes_;
  if (kernels_) {
    return launch("pass_pupil", n.passed_x, n.passed_y, group.count, narrow(group.first),
                  y_.device_squares, x_.device_squares, passed_.buffer, narrow(passed_.apart));
  }
  const auto pupil = [&](float square, float slope) {
    return std::clamp(0.5F + (n.edge - square) * slope, 0.0F, 1.0F);
  };
  float* real = passed_.real();
  float* imaginary = passed_.imaginary();
  const Region all = Region::whole({group.count, n.passed_y, n.views_x});
  for_each_position(all, 3, [&](const Shape& at) {
    const float* along_y = &y_.squares[(group.first + at[0]) * (n.passed_y + 1)];
    const float* along_x = &x_.squares[at[2] * (n.passed_x + 1)];
    const float of_view = pupil(along_y[0] + along_x[0], n.view_slope);
    for (Index kx = 0; kx < n.passed_x; ++kx) {
      const float factor = of_view * pupil(along_y[1 + at[1]] + along_x[1 + kx], n.wave_slope);
      *real++ *= factor;
      *imaginary++ *= factor;
    }
  });
}

// It also turns G into the gradient by G.
void WaveModel::compare(float level) {
  const Sizes& n = sizes_;
  if (kernels_) {
    return launch("compare", n.pixels_x, n.pixels_y, n.window_y, level, response_, flicker_,
                  target_, field_.buffer, narrow(field_.apart), predicted_, sums_);
  }
  const Shape field{n.points_b, n.window_y, n.points_a, n.pixels_y,
                    n.points_b, n.window_x, n.points_a, n.pixels_x};
  const Shape steps = field.strides();
  std::vector<Index> points;
  for_each_position(
      Region::whole({n.points_b, n.points_a, n.points_b, n.points_a}), 4, [&](const Shape& at) {
        points.push_back(at[0] * steps[0] + at[1] * steps[2] + at[2] * steps[4] + at[3] * steps[6]);
      });
  tile_.clear(sums_);
  const Index sums = Stages(patches_).sums;
  const auto count = static_cast<float>(points.size());
  Index pair = 0;
  for_each_position(Region::whole({n.window_y, n.pixels_y, n.window_x}), 3, [&](const Shape& at) {
    const Index first = at[0] * steps[1] + at[1] * steps[3] + at[2] * steps[5];
    float* real = field_.real() + first;
    float* imaginary = field_.imaginary() + first;
    float* sum = sums_.data<float>() + (at[0] * n.pixels_y + at[1]) * n.pixels_x;
    for (Index xa = 0; xa < n.pixels_x; ++xa, ++pair, ++real, ++imaginary) {
      float power = 0;
      for (const Index i : points) power += real[i] * real[i] + imaginary[i] * imaginary[i];
      const float response = response_.data<float>()[pair] / count;
      const float flicker = flicker_.data<float>()[pair];
      const float residual = response * power + flicker * level - target_.data<float>()[pair];
      predicted_.data<float>()[pair] = response * power;
      sum[xa] += residual * residual;
      sum[sums + xa] += 2 * residual * flicker;
      for (const Index i : points) {
        real[i] *= 4 * residual * response;
        imaginary[i] *= 4 * residual * response;
      }
    }
  });
}

}  // namespace plenor::cpi
