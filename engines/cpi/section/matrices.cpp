#include "section/matrices.hpp"

#include <array>

#include "narrow.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// Computes run_pixels elements of one row, from `column` on.
void multiply_run(const Product& product, Index batch, Index row, Index column) {
  const auto& [left, right, result, batches, rows, inner, columns, adds] = product;
  const Index from_left = left.first + batch * left.batch + row * left.row;
  const Index from_right = right.first + batch * right.batch + column;
  const Index to = result.first + batch * result.batch + row * result.row + column;
  const float* left_real = left.array->real() + from_left;
  const float* left_imaginary = left.array->imaginary() + from_left;
  const float* right_real = right.array->real() + from_right;
  const float* right_imaginary = right.array->imaginary() + from_right;
  const float sign = left.conjugated ? -1 : 1;
  std::array<float, run_pixels> real{};
  std::array<float, run_pixels> imaginary{};
  if (adds) {
    std::copy_n(result.array->real() + to, run_pixels, real.begin());
    std::copy_n(result.array->imaginary() + to, run_pixels, imaginary.begin());
  }
  for (Index k = 0; k < inner; ++k, right_real += right.row, right_imaginary += right.row) {
    const float a = left_real[k * left.column];
    const float b = sign * left_imaginary[k * left.column];
    // Unrolled early, this loop would not be vectorised.
#pragma GCC unroll 4
    for (Index i = 0; i < run_pixels; ++i) {
      real[i] += a * right_real[i] - b * right_imaginary[i];
      imaginary[i] += a * right_imaginary[i] + b * right_real[i];
    }
  }
  std::copy(real.begin(), real.end(), result.array->real() + to);
  std::copy(imaginary.begin(), imaginary.end(), result.array->imaginary() + to);
}

/// `Steps` in section_product.cl.
std::array<std::int32_t, 5> steps_of(const Matrices& matrices) {
  return {narrow(ComplexArray::guard + matrices.first), narrow(matrices.array->apart),
          narrow(matrices.batch), narrow(matrices.row), narrow(matrices.column)};
}

}  // namespace

ComplexArray::ComplexArray(Tile& tile, Index count)
    : apart(round_up(count, guard) + guard), buffer(tile.allocate<float>(floats(count))) {
  tile.clear(buffer);
}

ComplexArray::ComplexArray(Tile& tile, const Shape& shape,
                           const std::function<std::complex<double>(Index, Index, Index)>& value)
    : apart(round_up(shape.volume(), guard) + guard) {
  std::vector<float> parts(floats(shape.volume()));
  Index next = guard;
  for_each_position(Region::whole(shape), 3, [&](const Shape& at) {
    const std::complex<double> element = value(at[0], at[1], at[2]);
    parts[next + apart] = static_cast<float>(element.imag());
    parts[next++] = static_cast<float>(element.real());
  });
  buffer = tile.upload(parts);
}

void Product::run(const std::optional<Program>& kernels, bool is_gpu) const {
  if (kernels) {
    const Items items = is_gpu ? Items(columns, divide_up(rows, 4), batches)
                               : Items(columns / run_pixels, 1, batches);
    kernels->launch("multiply", items, is_gpu ? Items(run_pixels, 4) : Items(1), left.array->buffer,
                    steps_of(left), right.array->buffer, steps_of(right), result.array->buffer,
                    steps_of(result), narrow(rows), narrow(inner), narrow(left.conjugated ? 1 : 0),
                    narrow(adds ? 1 : 0));
    return;
  }
  for (Index batch = 0; batch < batches; ++batch) {
    for (Index column = 0; column < columns; column += run_pixels) {
      for (Index row = 0; row < rows; ++row) multiply_run(*this, batch, row, column);
    }
  }
}

}  // namespace plenor::cpi
