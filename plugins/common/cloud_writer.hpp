// Writing PLY and PCD. A cloud is an array of (points, C) or (rows, columns, C),
// where C is x, y and z, and perhaps red, green and blue from 0 to 255.
#pragma once

#include <string>
#include <vector>

#include "common/dense.hpp"

namespace plenor::formats {

inline Parameter ascii_option() {
  return Parameter::flag("ascii", "Write PLY and PCD as text, not binary");
}

/// "plenor cloud 1, unit mm": what wrote the file, for a comment in its header.
inline std::string cloud_comment(const Spec& spec) {
  const std::string unit = to_string(spec.attributes["unit"]);
  return "plenor cloud 1" + (unit == "m" || unit == "cm" || unit == "mm" ? ", unit " + unit : "");
}

/// Turns the points into records, in order, after a header that `finish` may rewrite.
class CloudWriter : public plugin::Writer {
 public:
  struct Style {
    bool keeps_holes;   ///< as NaN; else points that are not finite are left out
    bool packs_colour;  ///< as one 32-bit 0xRRGGBB; else as three bytes
  };

  CloudWriter(const plugin::FileRequest& request, const Spec& spec, Style style)
      : spec_(checked(spec)),
        style_(style),
        ascii_(request.options["ascii"].boolean()),
        file_(request.file(plugin::File::Mode::create)) {
    block = spec.shape;
    block[0] = 1;
  }

  void write(const Region& region, const void* data) final {
    if (end_ == 0) end_ = header(points_).size();
    std::string records;
    const Index channels = spec_.shape.back();
    for (Index at = 0, values = region.volume(); at < values; at += channels) {
      spec_.dtype == DType::float32 ? encode(static_cast<const float*>(data) + at, records)
                                    : encode(static_cast<const double*>(data) + at, records);
      if (records.size() < 1 << 18 && at + channels < values) continue;
      file_.write(end_, records.data(), records.size());
      end_ += records.size();
      records.clear();
    }
  }
  void finish() final {
    const std::string text = header(points_);
    file_.write(0, text.data(), text.size());
  }

 protected:
  /// Its length must not depend on `points`.
  virtual std::string header(Index points) const = 0;

  const Spec& spec() const { return spec_; }
  bool is_ascii() const { return ascii_; }
  bool has_colour() const { return spec_.shape.back() == 6; }

 private:
  static Spec checked(const Spec& spec) {
    const int rank = spec.shape.rank();
    if (spec.kind != Kind::array || rank < 2 || !traits(spec.dtype).is_float ||
        (spec.shape.back() != 3 && spec.shape.back() != 6)) {
      refuse(
          "a cloud is floats of (points, C) or (rows, columns, C), where C is 3, or 6 with "
          "colour; this is a ",
          spec);
    }
    if (rank > 3) {
      refuse("it holds one cloud, not a recording of ", spec.shape[0],
             ": write a file for each frame, or npy or HDF5");
    }
    return spec;
  }

  template <class Number>
  void put(Number number, std::string& records) const {
    if (ascii_) {
      records += to_text(number) + ' ';
      return;
    }
    if (machine_is_big_endian()) swap_bytes(&number, sizeof(number), sizeof(number));
    records.append(reinterpret_cast<const char*>(&number), sizeof(number));
  }

  template <class Real>
  void encode(const Real* point, std::string& records) {
    const bool exists = std::all_of(point, point + 3, [](Real v) { return std::isfinite(v); });
    if (!exists && !style_.keeps_holes) return;
    ++points_;
    for (int i = 0; i < 3; ++i)
      put(exists ? point[i] : std::numeric_limits<Real>::quiet_NaN(), records);
    std::uint32_t packed = 0;
    for (int i = 3; has_colour() && i < 6; ++i) {
      const bool is_byte =
          point[i] >= 0 && point[i] <= 255 && point[i] == static_cast<Byte>(point[i]);
      if (!is_byte && exists)
        refuse("a colour of ", point[i], " is not a whole number from 0 to 255");
      const Byte level = is_byte ? static_cast<Byte>(point[i]) : 0;
      packed = packed << 8U | level;
      if (!style_.packs_colour) put(level, records);
    }
    if (has_colour() && style_.packs_colour) put(packed, records);
    if (ascii_) records.back() = '\n';
  }

  Spec spec_;
  Style style_;
  bool ascii_;
  plugin::File file_;
  std::uint64_t end_ = 0;
  Index points_ = 0;
};

}  // namespace plenor::formats
