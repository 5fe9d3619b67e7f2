// Positive definite matrices whose size is known only at run time.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace plenor::cpi {

class Symmetric {
 public:
  explicit Symmetric(std::size_t size) : size_(size), entries_(size * size) {}

  /// Only the entries with row <= column need to be set.
  double* operator[](std::size_t row) { return entries_.data() + row * size_; }
  const double* operator[](std::size_t row) const { return entries_.data() + row * size_; }

  /// Replaces the matrix with its whole inverse, by sweeping each pivot in turn. Returns the
  /// logarithm of the determinant that it had.
  double invert() {
    double log_determinant = 0;
    std::vector<double> line(size_);
    for (std::size_t k = 0; k < size_; ++k) {
      for (std::size_t i = 0; i < size_; ++i) line[i] = (*this)[std::min(i, k)][std::max(i, k)];
      const double pivot = std::max(line[k], 1e-100);
      log_determinant += std::log(pivot);
      for (std::size_t i = 0; i < size_; ++i) {
        double* row = (*this)[i];
        const double factor = line[i] / pivot;
        if (factor == 0) continue;
        for (std::size_t j = i; j < size_; ++j) row[j] -= factor * line[j];
      }
      for (std::size_t i = 0; i < size_; ++i) {
        (*this)[std::min(i, k)][std::max(i, k)] = (i == k ? -1 : line[i]) / pivot;
      }
    }
    for (std::size_t i = 0; i < size_; ++i) {
      for (std::size_t j = i; j < size_; ++j) (*this)[j][i] = (*this)[i][j] = -(*this)[i][j];
    }
    return log_determinant;
  }

  /// After invert().
  std::vector<double> operator*(const std::vector<double>& vector) const {
    std::vector<double> product(size_);
    for (std::size_t i = 0; i < size_; ++i) {
      for (std::size_t j = 0; j < size_; ++j) product[j] += (*this)[i][j] * vector[i];
    }
    return product;
  }

 private:
  std::size_t size_;
  std::vector<double> entries_;
};

}  // namespace plenor::cpi
