// Writing PLY and PCD. A cloud is an array of (points, C) or (rows, columns, C),
// where C is x, y and z, and perhaps red, green and blue from 0 to 255. The attributes
// `channel_names` and `channel_types` describe any further fields.
#pragma once

#include <string>
#include <vector>

#include "common/picture_writer.hpp"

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
        lossy_(request.options["lossy"] == true),
        file_(request.file(plugin::File::Mode::create)) {
    if (spec.attributes.has("left_out") && !lossy_) {
      refuse("its input has more than points (", spec.attributes["left_out"],
             "); --lossy writes the points alone");
    }
    name_fields();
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
  struct Field {
    std::string name;
    DType dtype;
  };
  /// Those of a record. A packed colour is one, of type uint32.
  const std::vector<Field>& fields() const { return fields_; }
  /// The seven numbers of the attribute, or "".
  std::string viewpoint() const {
    const Attributes& pose = spec_.attributes["viewpoint"];
    const bool numeric =
        pose.type() == Attributes::Type::reals || pose.type() == Attributes::Type::integers;
    return numeric && pose.size() == 7 ? join(pose.numbers(), " ") : "";
  }

 private:
  static std::vector<std::string> texts_of(const Spec& spec, const char* name) {
    const Attributes& texts = spec.attributes[name];
    const bool fits =
        texts.type() == Attributes::Type::texts && Index(texts.size()) == spec.shape.back();
    return fits ? texts.texts() : std::vector<std::string>();
  }

  void name_fields() {
    std::vector<std::string> names = texts_of(spec_, "channel_names");
    if (names.empty()) names = {"x", "y", "z", "red", "green", "blue"};
    names.resize(spec_.shape.back());
    const std::vector<std::string> types = texts_of(spec_, "channel_types");
    colours_ =
        names.size() >= 6 && names[3] == "red" && names[4] == "green" && names[5] == "blue" ? 3 : 0;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const DType usual = i >= 3 && i < 3 + colours_ ? DType::uint8 : spec_.dtype;
      const DType stated = i < 3 || types.empty() ? usual : parse_dtype(types[i]).value_or(usual);
      std::string name = i < 3 ? concat("xyz"[i]) : names[i].substr(0, 256);
      std::replace_if(
          name.begin(), name.end(), [](unsigned char letter) { return letter <= ' '; }, '_');
      fields_.push_back(
          {name.empty() ? concat("field_", i) : name, stated == DType::bit ? usual : stated});
    }
    if (colours_ == 0 || !style_.packs_colour) return;
    if (names.size() > 6 && names[6] == "alpha" && fields_[6].dtype == DType::uint8) colours_ = 4;
    fields_.erase(fields_.begin() + 4, fields_.begin() + 3 + static_cast<Index>(colours_));
    fields_[3] = {colours_ == 3 ? "rgb" : "rgba", DType::uint32};
  }

  static Spec checked(const Spec& spec) {
    const int rank = spec.shape.rank();
    if (spec.kind != Kind::array || rank < 2 || !traits(spec.dtype).is_float ||
        (spec.shape.back() != 3 && spec.shape.back() != 6 &&
         (spec.shape.back() < 3 || texts_of(spec, "channel_names").empty()))) {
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

  template <class Number>
  Number checked_as(double value, const Field& field, bool matters) const {
    using Limits = std::numeric_limits<Number>;
    if constexpr (Limits::is_integer) {
      const double top = std::floor(std::nextafter(double(Limits::max()) + 1, 0.0));
      const double whole =
          std::isnan(value) ? 0 : std::clamp(std::round(value), double(Limits::lowest()), top);
      if (whole != value && matters && !lossy_) {
        refuse(field.name, " is ", value, ", not a whole number from ", double(Limits::lowest()),
               " to ", top, "; --lossy rounds it");
      }
      return static_cast<Number>(whole);
    } else {
      return static_cast<Number>(value);
    }
  }

  template <class Real>
  void encode(const Real* point, std::string& records) {
    const bool exists = std::all_of(point, point + 3, [](Real v) { return std::isfinite(v); });
    if (!exists && !style_.keeps_holes) return;
    ++points_;
    for (int i = 0; i < 3; ++i)
      put(exists ? point[i] : std::numeric_limits<Real>::quiet_NaN(), records);
    point += 3;
    for (std::size_t i = 3; i < fields_.size(); ++i) {
      const DType dtype = fields_[i].dtype;
      if (style_.packs_colour && colours_ > 0 && i == 3) {
        std::uint32_t packed = 0;
        for (std::size_t c = 0; c < colours_; ++c) {
          packed |= std::uint32_t{checked_as<Byte>(*point++, fields_[i], exists)}
                    << (c == 3 ? 24 : 16 - 8 * c);
        }
        put(packed, records);
        continue;
      }
      double value = *point++;
      if (!style_.packs_colour && i < 3 + colours_) {
        if (traits(dtype).is_float) value /= 255;
        if (dtype == DType::uint16) value = std::round(value * 257);
      }
      visit_dtype(dtype, [&](auto zero) {
        put(checked_as<decltype(zero)>(value, fields_[i], exists), records);
      });
    }
    if (ascii_) records.back() = '\n';
  }

  Spec spec_;
  Style style_;
  bool ascii_;
  bool lossy_;
  std::vector<Field> fields_;
  std::size_t colours_ = 0;  ///< channels after x, y and z
  plugin::File file_;
  std::uint64_t end_ = 0;
  Index points_ = 0;
};

}  // namespace plenor::formats
