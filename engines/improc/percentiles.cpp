// Exact percentiles of an image of any size. Values are seen as unsigned keys that sort as they do,
// and each pass finds the next 16 bits of the wanted keys from a count of those that begin alike.
#include "distribution.hpp"
#include "plenor/math/interpolation.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

template <class T>
struct SortKeys {
  using Bits = std::conditional_t<
      sizeof(T) == 8, std::uint64_t,
      std::conditional_t<sizeof(T) == 4, std::uint32_t,
                         std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint8_t>>>;
  static constexpr Bits sign = std::is_signed_v<T> ? Bits{1} << (8 * sizeof(T) - 1) : 0;

  static std::uint64_t key_of(T value) {
    Bits bits = 0;
    std::memcpy(&bits, &value, sizeof(T));
    return static_cast<Bits>(std::is_floating_point_v<T> && bits >= sign ? ~bits : bits ^ sign);
  }
  static T value_of(std::uint64_t key) {
    const auto bits =
        static_cast<Bits>(std::is_floating_point_v<T> && key < sign ? ~key : key ^ sign);
    T value = 0;
    std::memcpy(&value, &bits, sizeof(T));
    return value;
  }
};

constexpr int digit_bits = 16;
constexpr Index digits = Index{1} << digit_bits;

/// For each prefix, counts the digit at `shift` of the finite values whose keys begin with it.
class CountingDigits final : public Pass {
 public:
  CountingDigits(const Shape& image, int shift, std::vector<std::uint64_t> prefixes)
      : image_(image), shift_(shift), prefixes_(std::move(prefixes)) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "ranking";
    layout.domain = image_;
    layout.cost = 4;
    layout.outputs = {{Spec::array(DType::int64, counts()), Combine::add}};
    return layout;
  }

  void footprint(const Region& /*region*/, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.writes(0, Region::whole(counts()));
  }

  void map_host(Tile& tile) const override {
    const Index count = tile.region().volume();
    auto* counts = tile.output().data<std::int64_t>();
    visit_dtype(tile.input().dtype, [&](auto zero) {
      const auto* values = tile.input().data<decltype(zero)>();
      for (const std::uint64_t prefix : prefixes_) {
        for (Index i = 0; i < count; ++i) {
          const std::uint64_t key = SortKeys<decltype(zero)>::key_of(values[i]) >> shift_;
          if (key >> digit_bits == prefix && std::isfinite(values[i])) ++counts[key % digits];
        }
        counts += digits;
      }
    });
  }

 private:
  Shape counts() const { return {static_cast<Index>(prefixes_.size()), digits}; }

  Shape image_;
  int shift_;
  std::vector<std::uint64_t> prefixes_;
};

/// A value that is being found: the start of its key, and its rank among those that start so.
struct Search {
  std::uint64_t prefix = 0;
  Index rank = 0;

  void narrow(const std::int64_t* counts) {
    Index digit = 0;
    for (; digit + 1 < digits && rank >= counts[digit]; ++digit) rank -= counts[digit];
    prefix = prefix << digit_bits | static_cast<std::uint64_t>(digit);
  }
};

}  // namespace

Range percentiles_of(Job& job, const Value& image, double low_share, double high_share) {
  const int top = std::max(8 * traits(image.dtype()).bytes - digit_bits, 0);
  // The two values that each percentile lies between, and how far along.
  std::array<Search, 4> searches;
  std::array<double, 2> fractions{};
  for (int shift = top; shift >= 0; shift -= digit_bits) {
    std::vector<std::uint64_t> prefixes;
    for (const Search& search : searches) prefixes.push_back(search.prefix);
    std::sort(prefixes.begin(), prefixes.end());
    prefixes.erase(std::unique(prefixes.begin(), prefixes.end()), prefixes.end());
    const Counts counts =
        job.read<std::int64_t>(job.add<CountingDigits>({image}, image.shape(), shift, prefixes));
    Index total = 0;
    for (const Index count : counts) total += require_count(count, image.shape().volume() - total);
    if (total == 0) return {};
    for (std::size_t end = 0; end < 2 && shift == top; ++end) {
      const double place = (end == 0 ? low_share : high_share) * static_cast<double>(total - 1);
      searches[2 * end].rank = static_cast<Index>(place);
      searches[2 * end + 1].rank = static_cast<Index>(std::ceil(place));
      fractions[end] = place - std::floor(place);
    }
    for (Search& search : searches) {
      const auto row =
          std::find(prefixes.begin(), prefixes.end(), search.prefix) - prefixes.begin();
      search.narrow(&counts[row * digits]);
    }
  }
  const auto value = [&](std::size_t number) {
    return visit_dtype(image.dtype(), [&](auto zero) {
      return static_cast<double>(SortKeys<decltype(zero)>::value_of(searches[number].prefix));
    });
  };
  return {lerp(value(0), value(1), fractions[0]), lerp(value(2), value(3), fractions[1])};
}

}  // namespace plenor::improc
