// Reading PLY and PCD, into the arrays that cloud_writer.hpp describes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/dense.hpp"
#include "plenor/abi/text_file.hpp"

namespace plenor::formats {

using Words = std::vector<std::string_view>;

inline Words words_of(std::string_view line) {
  Words words = split(line, " \t");
  words.erase(std::remove(words.begin(), words.end(), ""), words.end());
  return words;
}

/// The lines of a file up to the one that starts with `last_word`, and where the rest begins.
struct TextHeader {
  TextHeader(const plugin::File& file, std::string_view last_word) {
    const std::string head = read_head(file, 1 << 16);
    const std::string text = normalise_text(head);
    for (const std::string_view line : split(text, "\n")) {
      lines.emplace_back(line);
      const Words words = words_of(line);
      if (words.empty() || words[0] != last_word) continue;
      bytes = head.find('\n', head.find(concat('\n', last_word)) + 1) + 1;
      return;
    }
    fail("its header is cut off, or has no line ", last_word, " within the limit of 64 KiB");
  }

  /// A count in the header.
  static Index count(const Words& words, std::size_t place) {
    const Index count = place < words.size() ? parse_number<Index>(words[place]).value_or(-1) : -1;
    if (count < 0 || count > Index{1} << 40)
      fail("its header has no usable count in '", join(words, " "), '\'');
    return count;
  }

  std::vector<std::string> lines;
  std::uint64_t bytes = 0;  ///< meaningful before binary data
};

/// Reads the coordinates and colours out of a list of records.
class CloudReader : public plugin::Reader {
 public:
  struct Property {
    std::string name;
    DType dtype;
  };
  struct Records {
    std::vector<Property> properties;
    Shape points;  ///< (points) or (rows, columns)
    bool ascii = false, big_endian = false;
  };

  CloudReader(plugin::FileRequest request, const TextHeader& header, Records records)
      : request_(std::move(request)), header_(header), records_(std::move(records)) {
    for (const Property& property : records_.properties) {
      offsets_.push_back(stride_);
      stride_ += traits(property.dtype).bytes;
    }
    pick_properties();
    Shape shape = records_.points;
    shape.push_back(picked_.size() == 3 ? 3 : 6);
    const bool narrow = std::all_of(picked_.begin(), picked_.begin() + 3, [&](std::size_t i) {
      return records_.properties[i].dtype == DType::float32;
    });
    spec = Spec::array(narrow ? DType::float32 : DType::float64, shape,
                       shape.rank() == 3 ? "YXC" : "XC");
    for (const std::string& line : header.lines) read_comment(line);
    block = shape;
    block[0] = std::max<Index>(1, (Index{1} << 18) / std::max<Index>(shape.strides()[0], 1));
  }

  Index record_bytes() const { return stride_; }

  /// Fails unless the file is long enough for its records.
  void require_records() const {
    const Index least = records_.ascii ? static_cast<Index>(offsets_.size()) : stride_;
    const std::uint64_t size = request_.file().size();
    if (static_cast<double>(records_.points.volume()) * static_cast<double>(least) >
        static_cast<double>(size - (records_.ascii ? 0 : header_.bytes))) {
      fail("the file is cut off: its ", size, " bytes cannot hold ", records_.points.volume(),
           " points");
    }
  }

  /// For a file that stores each property of all the points in turn.
  void set_columns(Bytes columns) { columns_ = std::move(columns); }

  void read(const Region& region, void* data) override {
    const Index channels = spec.shape.back();
    const Index first = region.start[0] * spec.shape.strides()[0] / channels;
    const Index count = region.volume() / channels;
    if (records_.ascii && !parsed_) parse_text();
    Bytes rows(columns_.empty() ? count * stride_ : 0);
    if (!rows.empty())
      request_.file().read(header_.bytes + first * stride_, rows.data(), rows.size());
    for (Index i = 0; i < count * channels; ++i) {
      const Index point = i / channels;
      const auto channel = static_cast<std::size_t>(i % channels);
      const std::size_t property = picked_[std::min(channel, picked_.size() - 1)];
      const double value = decode(columns_.empty() ? &rows[point * stride_ + offsets_[property]]
                                                   : in_columns(first + point, property),
                                  property, channel);
      if (spec.dtype == DType::float32) {
        static_cast<float*>(data)[i] = static_cast<float>(value);
      } else {
        static_cast<double*>(data)[i] = value;
      }
    }
  }

 private:
  /// As cloud_comment() writes it: "plenor cloud 1, unit mm".
  void read_comment(std::string_view line) {
    constexpr std::string_view title = "plenor cloud ";
    const std::size_t start = line.find(title);
    if (start == std::string_view::npos) return;
    const Words parts = split(line.substr(start + title.size()), ",");
    if (parts[0] != "1") {
      request_.warn(concat("plenor's comment in it is of version '", parts[0],
                           "', and is left out: this plenor reads version 1"));
    } else if (starts_with(parts.back(), "unit ")) {
      spec.attributes.set("unit", std::string(words_of(parts.back()).back()));
    }
  }

  void pick_properties() {
    std::vector<std::string> unused;
    const auto place_of = [&](std::string_view name) -> std::optional<std::size_t> {
      for (std::size_t i = 0; i < offsets_.size(); ++i) {
        if (records_.properties[i].name == name) return i;
      }
      return std::nullopt;
    };
    for (const char* name : {"x", "y", "z"}) {
      const std::optional<std::size_t> place = place_of(name);
      if (!place) fail("its points have no ", name);
      picked_.push_back(*place);
    }
    const auto red = place_of("red"), green = place_of("green"), blue = place_of("blue");
    const auto packed = place_of("rgb") ? place_of("rgb") : place_of("rgba");
    if (red && green && blue) {
      picked_.insert(picked_.end(), {*red, *green, *blue});
    } else if (packed && traits(records_.properties[*packed].dtype).bytes == 4) {
      picked_.push_back(*packed);
    }
    for (std::size_t i = 0; i < offsets_.size(); ++i) {
      const std::string& name = records_.properties[i].name;
      const bool known = name == "_" || std::count(unused.begin(), unused.end(), name) > 0;
      if (!known && std::count(picked_.begin(), picked_.end(), i) == 0) unused.push_back(name);
    }
    if (!unused.empty())
      request_.warn("only positions and colours are read, not " + join(unused, ", "));
  }

  bool is_packed_colour(std::size_t property) const {
    return picked_.size() == 4 && property == picked_.back();
  }

  Byte* in_columns(Index point, std::size_t property) {
    return &columns_[offsets_[property] * records_.points.volume() +
                     point * traits(records_.properties[property].dtype).bytes];
  }

  double decode(const Byte* stored, std::size_t property, std::size_t channel) const {
    const bool big_endian = records_.ascii ? machine_is_big_endian() : records_.big_endian;
    if (is_packed_colour(property)) {
      return static_cast<double>(load_unsigned(stored, 4, big_endian) >> (8 * (5 - channel)) &
                                 255U);
    }
    return visit_dtype(records_.properties[property].dtype, [&](auto number) {
      std::memcpy(&number, stored, sizeof(number));
      if (big_endian != machine_is_big_endian())
        swap_bytes(&number, sizeof(number), sizeof(number));
      return static_cast<double>(number);
    });
  }

  void parse_text() {
    constexpr std::size_t longest_line = std::size_t{1} << 20U;
    const std::string text = read_text_file(request_.path, request_.memory);
    const Index points = records_.points.volume();
    columns_.resize(points * stride_);
    Index point = 0;
    for (std::size_t line = 0, start = 0; start < text.size() && point < points; ++line) {
      const std::size_t end = std::min(text.find('\n', start), text.size());
      const std::string_view row = trim(std::string_view(text).substr(start, end - start));
      start = end + 1;
      if (line < header_.lines.size() || row.empty()) continue;
      if (row.size() > longest_line)
        fail("line ", line + 1, " is beyond the limit of ", bytes_text(longest_line));
      const Words words = words_of(row);
      if (words.size() != offsets_.size()) {
        fail("line ", line + 1, " has ", words.size(), " values, not ", offsets_.size());
      }
      for (const std::size_t property : picked_) {
        // A packed colour that is declared a float may be written as the integer of its bits.
        const bool as_bits =
            is_packed_colour(property) && parse_number<std::uint32_t>(words[property]);
        visit_dtype(as_bits ? DType::uint32 : records_.properties[property].dtype, [&](auto zero) {
          const auto number = parse_number<decltype(zero)>(words[property]);
          if (!number)
            fail("line ", line + 1, ": '", words[property], "' is not a ",
                 dtype_of<decltype(zero)>());
          std::memcpy(in_columns(point, property), &*number, sizeof(zero));
        });
      }
      ++point;
    }
    if (point < points) fail("the file is cut off after ", point, " of its ", points, " points");
    parsed_ = true;
  }

  plugin::FileRequest request_;
  TextHeader header_;
  Records records_;
  std::vector<Index> offsets_;
  Index stride_ = 0;
  std::vector<std::size_t> picked_;  ///< x, y and z; then one packed colour, or three, or none
  Bytes columns_;
  bool parsed_ = false;
};

}  // namespace plenor::formats
