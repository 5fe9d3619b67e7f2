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

/// Reads the coordinates, the colours and then any other fields out of a list of records.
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
    pick_channels();
    Shape shape = records_.points;
    shape.push_back(static_cast<Index>(channels_.size()));
    const bool narrow =
        std::all_of(channels_.begin(), channels_.end(), [&](const Channel& channel) {
          return channel.dtype == DType::float32 ||
                 (traits(channel.dtype).bytes <= 2 && &channel > &channels_[2]);
        });
    spec = Spec::array(narrow ? DType::float32 : DType::float64, shape,
                       shape.rank() == 3 ? "YXC" : "XC");
    name_channels();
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

  /// Once the data can be read. Colours that are not bytes are put on a scale of 0 to 255: reals
  /// run from 0 to 1 and 16 bits to 65,535, unless their values show that they are bytes after all.
  void find_colour_scale() {
    if (!has_colour_ || channels_[3].dtype == DType::uint8) return;
    double largest = 0;
    for (Index first = 0, points = records_.points.volume(); first < points; first += 1 << 16) {
      for_each_value(first, std::min<Index>(1 << 16, points - first),
                     [&](std::size_t channel, double value) {
                       if (channel >= 3 && channel < 6) largest = std::max(largest, value);
                     });
    }
    if (traits(channels_[3].dtype).is_float && largest <= 1.001) colour_gain_ = 255;
    if (channels_[3].dtype == DType::uint16 && largest > 255) colour_gain_ = 1.0 / 257;
  }

  void read(const Region& region, void* data) override {
    const Index channels = spec.shape.back();
    Index at = 0;
    for_each_value(region.start[0] * spec.shape.strides()[0] / channels, region.volume() / channels,
                   [&](std::size_t channel, double value) {
                     if (colour_gain_ != 1 && channel >= 3 && channel < 6) {
                       value *= colour_gain_;
                       if (std::abs(value - std::round(value)) < 1e-3) value = std::round(value);
                     }
                     if (spec.dtype == DType::float32) {
                       static_cast<float*>(data)[at++] = static_cast<float>(value);
                     } else {
                       static_cast<double*>(data)[at++] = value;
                     }
                   });
  }

  /// From the seven numbers of PCD's line: the sensor's position, and its turn as a quaternion.
  void read_viewpoint(const Words& words) {
    std::vector<double> pose;
    for (const std::string_view word : words) {
      if (const auto number = parse_number<double>(word)) pose.push_back(*number);
    }
    if (pose.size() == 7 && pose != std::vector<double>{0, 0, 0, 1, 0, 0, 0}) {
      spec.attributes.set("viewpoint", pose);
    }
  }

 private:
  struct Channel {
    std::string name;
    DType dtype;
    std::size_t property;
    int shift = -1;  ///< of its byte in a packed colour
  };

  template <class Visit>
  void for_each_value(Index first, Index count, const Visit& visit) {
    if (records_.ascii && !parsed_) parse_text();
    Bytes rows(columns_.empty() ? count * stride_ : 0);
    if (!rows.empty())
      request_.file().read(header_.bytes + first * stride_, rows.data(), rows.size());
    for (Index point = 0; point < count; ++point) {
      for (std::size_t i = 0; i < channels_.size(); ++i) {
        const std::size_t property = channels_[i].property;
        visit(i, decode(columns_.empty() ? &rows[point * stride_ + offsets_[property]]
                                         : in_columns(first + point, property),
                        channels_[i]));
      }
    }
  }

  /// As cloud_comment() writes it: "plenor cloud 1, unit mm".
  void read_comment(std::string_view line) {
    if (starts_with(line, "comment viewpoint ")) read_viewpoint(words_of(line));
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

  void pick_channels() {
    const std::vector<Property>& all = records_.properties;
    std::vector<bool> taken(all.size());
    const auto place_of = [&](std::string_view name) -> std::size_t {
      return std::find_if(all.begin(), all.end(),
                          [&](const Property& one) { return one.name == name; }) -
             all.begin();
    };
    const auto take = [&](const std::string& name, std::size_t place, int shift = -1) {
      if (place == all.size()) fail("its points have no ", name);
      channels_.push_back({name, shift < 0 ? all[place].dtype : DType::uint8, place, shift});
      taken[place] = true;
    };
    for (const char* name : {"x", "y", "z"}) take(name, place_of(name));
    const std::array<std::string, 3> colours{"red", "green", "blue"};
    for (const std::string prefix : {"", "diffuse_"}) {
      if (channels_.size() > 3 ||
          std::any_of(colours.begin(), colours.end(), [&](const std::string& name) {
            return place_of(prefix + name) == all.size();
          })) {
        continue;
      }
      for (const std::string& name : colours) take(name, place_of(prefix + name));
    }
    const std::size_t packed = std::min(place_of("rgb"), place_of("rgba"));
    if (channels_.size() == 3 && packed < all.size() && traits(all[packed].dtype).bytes == 4) {
      for (int i = 0; i < 3; ++i) take(colours.at(i), packed, 16 - 8 * i);
      if (all[packed].name == "rgba") take("alpha", packed, 24);
    }
    has_colour_ = channels_.size() > 3;
    for (std::size_t i = 0; i < all.size(); ++i) {
      // PCL pads its records with fields of this name.
      if (!taken[i] && all[i].name != "_") take(all[i].name, i);
    }
  }

  /// Unless they are the usual ones.
  void name_channels() {
    if (channels_.size() == 3 ||
        (channels_.size() == 6 && has_colour_ && channels_[3].dtype == DType::uint8))
      return;
    std::vector<std::string> names;
    std::vector<std::string> types;
    for (const Channel& channel : channels_) {
      names.push_back(channel.name);
      types.push_back(to_string(channel.dtype));
    }
    spec.attributes.set("channel_names", names).set("channel_types", types);
  }

  Byte* in_columns(Index point, std::size_t property) {
    return &columns_[offsets_[property] * records_.points.volume() +
                     point * traits(records_.properties[property].dtype).bytes];
  }

  double decode(const Byte* stored, const Channel& channel) const {
    const bool big_endian = records_.ascii ? machine_is_big_endian() : records_.big_endian;
    if (channel.shift >= 0) {
      return static_cast<double>(load_unsigned(stored, 4, big_endian) >> channel.shift & 255U);
    }
    return visit_dtype(channel.dtype, [&](auto number) {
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
      for (const Channel& channel : channels_) {
        const std::size_t property = channel.property;
        // A packed colour that is declared a float may be written as the integer of its bits.
        const bool as_bits = channel.shift >= 0 && parse_number<std::uint32_t>(words[property]);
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
  std::vector<Channel> channels_;
  bool has_colour_ = false;
  double colour_gain_ = 1;
  Bytes columns_;
  bool parsed_ = false;
};

}  // namespace plenor::formats
