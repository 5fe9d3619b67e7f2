// Small vectors and matrices of fixed size, for geometry.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>

namespace plenor {

template <class T, std::size_t N>
struct Vector : std::array<T, N> {
  friend Vector operator+(Vector a, const Vector& b) {
    for (std::size_t i = 0; i < N; ++i) a[i] += b[i];
    return a;
  }
  friend Vector operator*(Vector a, T factor) {
    for (T& entry : a) entry *= factor;
    return a;
  }
  friend Vector operator-(const Vector& a, const Vector& b) { return a + b * T{-1}; }
  friend T dot(const Vector& a, const Vector& b) {
    T sum{};
    for (std::size_t i = 0; i < N; ++i) sum += a[i] * b[i];
    return sum;
  }
  friend auto norm(const Vector& a) { return std::sqrt(dot(a, a)); }
};

template <class T>
Vector<T, 3> cross(const Vector<T, 3>& a, const Vector<T, 3>& b) {
  return {{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]}};
}

/// Row-major: `matrix[row][column]`.
template <class T, std::size_t Rows, std::size_t Columns = Rows>
struct Matrix : std::array<Vector<T, Columns>, Rows> {
  /// From Rows * Columns entries, row by row.
  static Matrix from(const T* entries) {
    Matrix matrix{};
    for (auto& row : matrix) {
      for (T& entry : row) entry = *entries++;
    }
    return matrix;
  }
  static Matrix identity() {
    Matrix matrix{};
    for (std::size_t i = 0; i < std::min(Rows, Columns); ++i) matrix[i][i] = 1;
    return matrix;
  }

  Matrix<T, Columns, Rows> transposed() const {
    Matrix<T, Columns, Rows> result{};
    for (std::size_t row = 0; row < Rows; ++row) {
      for (std::size_t column = 0; column < Columns; ++column) {
        result[column][row] = (*this)[row][column];
      }
    }
    return result;
  }

  Vector<T, Rows> operator*(const Vector<T, Columns>& vector) const {
    Vector<T, Rows> result{};
    for (std::size_t row = 0; row < Rows; ++row) result[row] = dot((*this)[row], vector);
    return result;
  }

  template <std::size_t Width>
  Matrix<T, Rows, Width> operator*(const Matrix<T, Columns, Width>& other) const {
    const auto columns = other.transposed();
    Matrix<T, Rows, Width> result{};
    for (std::size_t row = 0; row < Rows; ++row) result[row] = columns * (*this)[row];
    return result;
  }
};

/// By Gauss-Jordan elimination with row pivoting. Nothing if a pivot is zero or not a number.
template <class T, std::size_t N>
std::optional<Matrix<T, N>> inverse(Matrix<T, N> matrix) {
  auto result = Matrix<T, N>::identity();
  for (std::size_t column = 0; column < N; ++column) {
    std::size_t pivot = column;
    for (std::size_t row = column + 1; row < N; ++row) {
      if (std::abs(matrix[row][column]) > std::abs(matrix[pivot][column])) pivot = row;
    }
    if (!(std::abs(matrix[pivot][column]) > 0)) return std::nullopt;
    std::swap(matrix[pivot], matrix[column]);
    std::swap(result[pivot], result[column]);
    const T scale = 1 / matrix[column][column];
    matrix[column] = matrix[column] * scale;
    result[column] = result[column] * scale;
    for (std::size_t row = 0; row < N; ++row) {
      const T factor = row == column ? 0 : matrix[row][column];
      matrix[row] = matrix[row] - matrix[column] * factor;
      result[row] = result[row] - result[column] * factor;
    }
  }
  return result;
}

using Vector2 = Vector<double, 2>;
using Vector3 = Vector<double, 3>;
using Vector4 = Vector<double, 4>;
using Matrix3 = Matrix<double, 3>;
using Matrix4 = Matrix<double, 4>;

}  // namespace plenor
