#include <gtest/gtest.h>

#include "plenor/math/interpolation.hpp"
#include "plenor/math/matrix.hpp"
#include "plenor/math/random.hpp"
#include "plenor/math/strided.hpp"

namespace plenor {
namespace {

TEST(TileGrid, CoversEveryPointOfARegionOnce) {
  Random random(1);
  const Shape whole{12, 12, 12};
  for (int round = 0; round < 200; ++round) {
    Region region;
    Shape tile;
    for (int axis = 0; axis < 3; ++axis) {
      region.start.push_back(random.integer(0, 5));
      region.size.push_back(random.integer(0, 7));
      tile.push_back(random.integer(1, 8));
    }
    std::vector<int> visits(static_cast<std::size_t>(whole.volume()));
    const TileGrid grid(region, tile, {0, 0, 0});
    for (Index i = 0; i < grid.count(); ++i) {
      ASSERT_FALSE(grid[i].empty());
      ASSERT_TRUE(region.contains(grid[i]));
      for_each_position(grid[i], 3,
                        [&](const Shape& at) { ++visits[offset_of(at, whole.strides())]; });
    }
    ASSERT_EQ(std::count(visits.begin(), visits.end(), 1), region.volume());
  }
}

TEST(Region, IsContiguousOnlyIfWholeBelowItsFirstThickAxis) {
  EXPECT_TRUE(is_contiguous({{2, 1, 0}, {1, 2, 5}}, {3, 4, 5}));
  EXPECT_TRUE(is_contiguous({{2, 1, 1}, {1, 1, 3}}, {3, 4, 5}));
  EXPECT_FALSE(is_contiguous({{0, 1, 0}, {2, 2, 5}}, {3, 4, 5}));
}

TEST(Matrix, TimesItsInverseIsTheIdentity) {
  Random random(2);
  for (int round = 0; round < 50; ++round) {
    std::array<double, 16> entries{};
    for (double& entry : entries) entry = random.normal();
    entries[0] = 0;
    const Matrix4 matrix = Matrix4::from(entries.data());
    const Matrix4 product = matrix * inverse(matrix).value_or(Matrix4{});
    for (std::size_t row = 0; row < 4; ++row)
      EXPECT_LT(norm(product[row] - Matrix4::identity()[row]), 1e-9);
  }
  const std::array<double, 4> singular{1, 2, 2, 4};
  EXPECT_FALSE(inverse(Matrix<double, 2>::from(singular.data())));
}

TEST(Vector, CrossProductFollowsTheRightHand) {
  EXPECT_EQ(cross(Vector3{{1, 2, 3}}, Vector3{{4, 5, 6}}), (Vector3{{-3, 6, -3}}));
}

TEST(Interpolation, RoundsTiesToEvenAndClamps) {
  EXPECT_EQ(saturate<std::uint8_t>(2.5F), 2);
  EXPECT_EQ(saturate<std::uint8_t>(300.0), 255);
  EXPECT_EQ(saturate<std::int32_t>(-1e20F), INT32_MIN);
  EXPECT_EQ(saturate<std::int32_t>(2147483648.0F), INT32_MAX);
  EXPECT_EQ(saturate<std::int16_t>(std::nan("")), 0);
}

TEST(Interpolation, FindsTheVertexOfAParabola) {
  const auto at = [](double x) { return 3 * (x - 0.25) * (x - 0.25) + 1; };
  EXPECT_DOUBLE_EQ(parabola_vertex(at(-1), at(0), at(1)), 0.25);
  EXPECT_DOUBLE_EQ(tent(0.5, 2.0) + tent(1.5, 2.0) + tent(-0.5, 2.0) + tent(-1.5, 2.0), 1);
}

TEST(Random, NormalNumbersHaveMeanZeroAndVarianceOne) {
  Random random(3, 1);
  constexpr int count = 100'000;
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < count; ++i) {
    const double number = random.normal();
    sum += number;
    squares += number * number;
  }
  EXPECT_NEAR(sum / count, 0, 0.015);
  EXPECT_NEAR(squares / count, 1, 0.02);
  EXPECT_NE(Random(3, 1).bits(), Random(3, 2).bits());
}

}  // namespace
}  // namespace plenor
