// NumPy's .npy files, read and written by region.
#include "common/options.hpp"
#include "common/packed_bits.hpp"
#include "header.hpp"
#include "plenor/plugin/entry.hpp"

namespace plenor::npy {
namespace {

using formats::Byte;
using formats::Bytes;

Shape reversed(Shape shape) {
  for (int axis = 0; axis < shape.rank() / 2; ++axis) {
    std::swap(shape[axis], shape[shape.rank() - 1 - axis]);
  }
  return shape;
}

/// Copies a column-major block of two or more axes to row-major order.
template <std::size_t Size>
void reverse_axes(const Byte* from, const Shape& shape, Byte* to) {
  const int last = shape.rank() - 1;
  const Shape from_strides = reversed(reversed(shape).strides());
  const Shape to_strides = shape.strides();
  // Squares of the first and last axes keep both sides in the cache.
  constexpr Index side = 32;
  const Region middle = Region::whole(shape).with(0, 0, 1);
  for_each_position(middle, last, [&](const Shape& position) {
    const Byte* source = from;
    Byte* target = to;
    for (int axis = 1; axis < last; ++axis) {
      source += position[axis] * from_strides[axis] * Size;
      target += position[axis] * to_strides[axis] * Size;
    }
    for (Index left = 0; left < shape[last]; left += side) {
      const Index right = std::min(left + side, shape[last]);
      for (Index row = 0; row < shape[0]; ++row) {
        for (Index column = left; column < right; ++column) {
          std::memcpy(target + (row * to_strides[0] + column) * Size,
                      source + (column * from_strides[last] + row) * Size, Size);
        }
      }
    }
  });
}

class NpyReader : public plugin::Reader {
 public:
  explicit NpyReader(plugin::FileRequest request) : request_(std::move(request)) {
    const plugin::File file = request_.file();
    const Header header = parse_header(formats::read_head(file, 64 << 10));
    spec = Spec::array(header.half ? DType::float32 : header.stored, header.shape);
    half_ = header.half;
    boolean_ = header.boolean;
    column_major_ = header.fortran_order && header.shape.rank() > 1;
    array_ = {header.size, header.stored, column_major_ ? reversed(header.shape) : header.shape,
              header.swapped};
    formats::require_bytes(file.size(), header.size, array_.bytes());
    concurrent = true;
    if (request_.options["layout"] == "cube" && spec.shape.rank() == 3) describe_cube();
  }

  void read(const Region& region, void* data) override {
    if (spec.dtype == DType::bit) {
      read_stored(in_bytes(DType::bit, region), data);
      return formats::tidy_bits(static_cast<Byte*>(data), region.size, true);
    }
    if (boolean_) {
      read_stored(region, data);
      return formats::tidy_booleans(data, region.volume());
    }
    if (!half_) return read_stored(region, data);
    std::vector<std::uint16_t> halves(region.volume());
    read_stored(region, halves.data());
    std::transform(halves.begin(), halves.end(), static_cast<float*>(data),
                   [](std::uint16_t half) { return formats::widen_float(half, 16); });
  }

 private:
  /// Frames as numpy.packbits leaves them.
  void describe_cube() {
    if (spec.dtype != DType::uint8) {
      fail("a --layout cube is uint8 (frames, rows, columns / 8), but this is ", spec.dtype);
    }
    spec = Spec::array(DType::bit, {spec.shape[0], spec.shape[1], spec.shape[2] * 8}, "TYX",
                       Attributes::group({{"layout", "cube"}}));
  }

  void read_stored(const Region& region, void* data) const {
    if (!column_major_) return array_.read(request_.file(), region, data);
    Bytes columns(byte_size(array_.dtype, region.size));
    array_.read(request_.file(), {reversed(region.start), reversed(region.size)}, columns.data());
    visit_dtype(array_.dtype, [&](auto element) {
      reverse_axes<sizeof element>(columns.data(), region.size, static_cast<Byte*>(data));
    });
  }

  plugin::FileRequest request_;
  formats::DenseArray array_;
  bool half_ = false;
  bool boolean_ = false;
  bool column_major_ = false;
};

class NpyWriter : public plugin::Writer {
 public:
  NpyWriter(const plugin::FileRequest& request, const Spec& spec)
      : file_(request.file(plugin::File::Mode::create)) {
    const std::string header = make_header(spec);
    file_.write(0, header.data(), header.size());
    array_ = {header.size(), spec.dtype, spec.shape};
    bytes = header.size() + array_.bytes();
  }

  void write(const Region& region, const void* data) override { array_.write(file_, region, data); }

 private:
  plugin::File file_;
  formats::DenseArray array_;
};

plugin::Format format() {
  plugin::Format npy;
  npy.descriptor = {"npy",
                    "NumPy arrays",
                    {".npy"},
                    true,
                    {Kind::array},
                    {"array", "picture", "frames"},
                    {formats::layout_option(), formats::gaps_option()}};
  npy.probe = [](const std::string&, std::string_view head) {
    return formats::starts_with(head, signature) ? 100 : 0;
  };
  npy.open = [](const plugin::FileRequest& request) -> std::unique_ptr<plugin::Reader> {
    return std::make_unique<NpyReader>(request);
  };
  npy.create = [](const plugin::FileRequest& request, const Spec& spec) {
    return formats::create_unpacked(
        spec, [&](const Spec& unpacked) { return std::make_unique<NpyWriter>(request, unpacked); });
  };
  return npy;
}

}  // namespace
}  // namespace plenor::npy

PLENOR_PLUGIN("npy", plugin) { plugin.add(plenor::npy::format()); }
