#include "correlate/schedule.hpp"

#include <numeric>

namespace plenor::cpi {
namespace {

using namespace plugin;

// These mirror integers.cl.
constexpr int most_bits_a = 16;
constexpr int most_bits_b = 15;
constexpr int most_product_bits = 24;

/// How many times as fast as dense counting the tensor cores multiply bits.
constexpr double tensor_gain = 25;

/// Costs are measured on CPUs, where dense counting gains the most from wide vectors, and estimated
/// for GPUs.
class Chooser {
 public:
  Chooser(const Device& device, const Box& box, const Histories& a, const Histories& b,
          Index frames)
      : a_(a),
        b_(b),
        frames_(static_cast<double>(frames)),
        partners_(box.height * box.width()),
        in_strips_(box.windows == nullptr ? b.padded()
                                          : box.width() * std::min(round_up(box.b.rows, patch_rows),
                                                                   box.height + patch_rows - 1)),
        gpu_(wants_gpu_kernels(device)),
        narrow_vectors_(!gpu_ && device.vector_bytes < 64) {}

  std::vector<Product> of_planes(Method method) const {
    const double listing = narrow_vectors_ ? 500 : 1000;
    const double adding = gpu_ ? 4 : narrow_vectors_ ? 0.75 : 1.5;
    const double dense = frames_ * partners_;
    std::vector<Product> products;
    for (int i = 0; i < a_.planes(); ++i) {
      if (i > 0 && a_.is_dark(i)) continue;
      const double events = a_.lit_share(i) * frames_;
      const double sparse = events * (listing / b_.planes() + adding * in_strips_);
      const bool lists = method == Method::automatic
                             ? lists_fit(a_.pixels(), static_cast<Index>(frames_)) &&
                                   events <= most_events * frames_ && sparse < dense
                             : method == Method::events;
      for (int j = 0; j < b_.planes(); ++j) {
        products.push_back({lists ? Method::events : Method::dense,
                            {i},
                            {j},
                            (lists ? sparse : dense) + recording()});
      }
    }
    return products;
  }

  /// The fewest products whose sums over 256 frames fit in 32 bits.
  std::vector<Product> of_digits() const {
    const auto count = [&](int bits_a) {
      return divide_up(a_.planes(), bits_a) * divide_up(b_.planes(), most_product_bits - bits_a);
    };
    int bits_a = most_bits_a;
    for (int bits = most_product_bits - most_bits_b; bits < most_bits_a; ++bits) {
      if (count(bits) < count(bits_a)) bits_a = bits;
    }
    const int bits_b = most_product_bits - bits_a;
    const double multiplying = gpu_ ? 8 : 6;
    std::vector<Product> products;
    for (Index word = 0; word * 32 < frames_; word += digit_words) {
      const double frames = std::min<double>(digit_words * 32, frames_ - word * 32.0);
      for (int i = 0; i < a_.planes(); i += bits_a) {
        for (int j = 0; j < b_.planes(); j += bits_b) {
          products.push_back({Method::integers,
                              {i, std::min(bits_a, a_.planes() - i)},
                              {j, std::min(bits_b, b_.planes() - j)},
                              multiplying * frames * round_up(partners_, 64) + recording(),
                              word});
        }
      }
    }
    return products;
  }

  /// In digits of one bit or of eight.
  std::vector<Product> on_tensor_cores(int bits) const {
    std::vector<Product> products;
    for (int i = 0; i < a_.planes(); i += bits) {
      for (int j = 0; j < b_.planes(); j += bits) {
        products.push_back({Method::tensor,
                            {i, std::min(bits, a_.planes() - i)},
                            {j, std::min(bits, b_.planes() - j)},
                            frames_ * partners_ * bits / tensor_gain + recording()});
      }
    }
    return products;
  }

 private:
  double recording() const { return 250.0 * partners_; }

  const Histories& a_;
  const Histories& b_;
  double frames_;
  /// The pixels of B that each of A is counted with: densely, and by events.
  Index partners_;
  Index in_strips_;
  bool gpu_;
  bool narrow_vectors_;
};

std::vector<Product> cheaper(const std::vector<Product>& one, const std::vector<Product>& other) {
  return total_cost(other) < total_cost(one) ? other : one;
}

}  // namespace

double total_cost(const std::vector<Product>& products) {
  return std::accumulate(products.begin(), products.end(), 0.0,
                         [](double sum, const Product& product) { return sum + product.cost; });
}

std::vector<Product> schedule(Method method, const Device& device, const Box& box,
                              const Histories& a, const Histories& b, Index frames) {
  const Chooser chooser(device, box, a, b, frames);
  if (method == Method::tensor)
    return cheaper(chooser.on_tensor_cores(1), chooser.on_tensor_cores(8));
  if (method == Method::integers) return chooser.of_digits();
  if (method != Method::automatic) return chooser.of_planes(method);
  return cheaper(chooser.of_planes(method), chooser.of_digits());
}

}  // namespace plenor::cpi
