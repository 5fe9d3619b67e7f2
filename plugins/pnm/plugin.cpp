// The Netpbm family, in text and binary, and PFM, its form for floats.
#include "common/picture_writer.hpp"
#include "common/pictures.hpp"
#include "header.hpp"
#include "plenor/plugin/entry.hpp"

namespace plenor::pnm {
namespace {

using formats::Byte;
using formats::Bytes;

/// A bitmap's 1 is black.
Byte level_of(Index bit) { return bit == 0 ? 255 : 0; }

class TextDecoder : public formats::RowDecoder {
 public:
  explicit TextDecoder(Header header) : header_(std::move(header)), offset_(header_.size) {}

  void decode(const plugin::File& file, Byte* rows, Index count) override {
    Words words(file, offset_);
    for (Index i = 0; i < count * header_.spec.shape.strides()[0]; ++i) {
      const std::string word = header_.is_bitmap() ? words.next(1) : words.next();
      const Index value = parse_number<Index>(word).value_or(-1);
      if (value < 0 || value > header_.largest) {
        fail("the data is corrupt: before byte ", words.offset(),
             " stands something other than a number from 0 to ", header_.largest);
      }
      if (header_.spec.dtype == DType::uint16) {
        reinterpret_cast<std::uint16_t*>(rows)[i] = value;
      } else {
        rows[i] = header_.is_bitmap() ? level_of(value) : value;
      }
    }
    offset_ = words.offset();
  }

 private:
  Header header_;
  std::uint64_t offset_;
};

class BinaryReader : public plugin::Reader {
 public:
  BinaryReader(plugin::FileRequest request, Header header)
      : request_(std::move(request)), header_(std::move(header)) {
    spec = header_.spec;
    concurrent = true;
  }

  void read(const Region& region, void* data) override {
    auto* rows = static_cast<Byte*>(data);
    if (header_.is_bitmap()) return read_bitmap(region, rows);
    const formats::DenseArray array{header_.size, spec.dtype, spec.shape, header_.swapped()};
    if (!header_.is_float()) return array.read(request_.file(), region, data);
    // PFM stores the bottom row first.
    const Index height = spec.shape[0];
    array.read(request_.file(), region.with(0, height - region.end(0), height - region.start[0]),
               data);
    const std::size_t row_bytes = region.size.strides()[0] * sizeof(float);
    for (Index top = 0, bottom = region.size[0] - 1; top < bottom; ++top, --bottom) {
      std::swap_ranges(rows + top * row_bytes, rows + (top + 1) * row_bytes,
                       rows + bottom * row_bytes);
    }
  }

 private:
  void read_bitmap(const Region& region, Byte* pixels) const {
    const Region wider = region.with(1, region.start[1] / 8 * 8, region.end(1));
    Bytes packed(byte_size(DType::bit, wider.size));
    formats::DenseArray{header_.size, DType::bit, spec.shape}.read(request_.file(), wider,
                                                                   packed.data());
    for (Index y = 0; y < region.size[0]; ++y) {
      const Byte* row = &packed[y * divide_up(wider.size[1], 8)];
      for (Index x = region.start[1] % 8; x < wider.size[1]; ++x) {
        *pixels++ = level_of(row[x / 8] >> (7 - x % 8) & 1);
      }
    }
  }

  plugin::FileRequest request_;
  Header header_;
};

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  const plugin::File file = request.file();
  Header header = read_header(file);
  if (header.is_text()) {
    return std::make_unique<formats::RowReader>(
        request, header.spec, false,
        [header](const plugin::File&) { return std::make_unique<TextDecoder>(header); });
  }
  constexpr std::size_t most_pictures = std::size_t{1} << 18U;
  std::vector<std::unique_ptr<plugin::Reader>> pictures;
  while (true) {
    pictures.push_back(std::make_unique<BinaryReader>(request, header));
    std::uint64_t next = header.size + header.data_bytes();
    if (is_space(Words(file, next).peek())) ++next;
    if (Words(file, next).peek() != 'P') break;
    if (pictures.size() == most_pictures)
      fail("it is beyond the limit of ", most_pictures, " pictures");
    header = about(concat("picture ", pictures.size()), [&] { return read_header(file, next); });
    if (header.is_text()) fail("picture ", pictures.size(), " is text, after binary ones");
  }
  return formats::choose_pictures(request, std::move(pictures));
}

class Encoder : public formats::RowEncoder {
 public:
  Encoder(const plugin::FileRequest& request, const formats::Picture& picture, char kind,
          const Attributes& white = {})
      : file_(request.file(plugin::File::Mode::create)),
        picture_(picture),
        bitmap_(kind == '4'),
        lossy_(request.options["lossy"] == true || request.options["stretch"] == true),
        row_(bitmap_ ? divide_up(picture.width, 8) : picture.row_bytes()) {
    const char* range = picture.dtype == DType::uint8 ? "255\n" : "65535\n";
    if (is_float()) range = formats::machine_is_big_endian() ? "1.0\n" : "-1.0\n";
    const std::string header =
        concat('P', kind, '\n', picture.width, ' ', picture.height, '\n', bitmap_ ? "" : range);
    file_.write(0, header.data(), header.size());
    header_bytes_ = header.size();
    const Index top = picture.dtype == DType::uint8 ? UINT8_MAX : UINT16_MAX;
    if (!bitmap_ && white.type() == Attributes::Type::integer &&
        request.options["stretch"] != true && white.integer() > top / 256 &&
        white.integer() < top) {
      stated_white_ = white.integer();
    }
    least_bytes = header_bytes_ + picture.height * row_.size();
  }

  void encode(const Byte* row) override {
    if (bitmap_) {
      pack(row);
    } else {
      std::memcpy(row_.data(), row, row_.size());
      if (stated_white_ > 0 && largest_in_row() > stated_white_) stated_white_ = 0;
      if (picture_.dtype == DType::uint16 && !formats::machine_is_big_endian()) {
        formats::swap_bytes(row_.data(), row_.size(), 2);
      }
    }
    const Index place = is_float() ? picture_.height - 1 - y_ : y_;
    file_.write(header_bytes_ + place * row_.size(), row_.data(), row_.size());
    ++y_;
  }

  /// The input's white stays white, unless a value has gone beyond it.
  void finish() override {
    if (stated_white_ == 0) return;
    std::string digits = to_text(stated_white_);
    digits.insert(0, (picture_.dtype == DType::uint8 ? 3 : 5) - digits.size(), ' ');
    file_.write(header_bytes_ - 1 - digits.size(), digits.data(), digits.size());
  }

 private:
  Index largest_in_row() const {
    if (picture_.dtype == DType::uint8) return *std::max_element(row_.begin(), row_.end());
    const auto* values = reinterpret_cast<const std::uint16_t*>(row_.data());
    return *std::max_element(values, values + row_.size() / 2);
  }

  bool is_float() const { return picture_.dtype == DType::float32; }

  void pack(const Byte* pixels) {
    std::fill(row_.begin(), row_.end(), 0);
    for (Index x = 0; x < picture_.width; ++x) {
      if (pixels[x] == 0) {
        row_[x / 8] |= 0x80U >> x % 8;
        continue;
      }
      if (white_ == 0) white_ = pixels[x] == 1 ? 1 : 255;
      if (pixels[x] != white_ && !lossy_) {
        refuse("PBM holds black and white, not the grey ", int{pixels[x]},
               "; --lossy makes all but 0 white, and PGM keeps it");
      }
    }
  }

  plugin::File file_;
  formats::Picture picture_;
  bool bitmap_;
  bool lossy_;
  Bytes row_;
  std::uint64_t header_bytes_ = 0;
  Index y_ = 0;
  int white_ = 0;  ///< of a bitmap
  Index stated_white_ = 0;
};

std::unique_ptr<plugin::Writer> create_pnm(const plugin::FileRequest& request, const Spec& spec) {
  const bool bitmap = formats::ends_with(lower_case(request.name), ".pbm");
  const bool grey = bitmap || formats::ends_with(lower_case(request.name), ".pgm");
  const formats::Capacity capacity{bitmap ? "PBM" : "PNM", bitmap ? DType::uint8 : DType::uint16,
                                   false, INT32_MAX};
  return formats::create_picture(request, spec, capacity, [&](const formats::Picture& picture) {
    if (grey && picture.channels > 1) {
      refuse("PGM and PBM hold one channel; pick one with --select c=0, or write .ppm");
    }
    return std::make_unique<Encoder>(request, picture,
                                     bitmap ? '4' : (picture.channels == 1 ? '5' : '6'),
                                     spec.attributes["white"]);
  });
}

std::unique_ptr<plugin::Writer> create_pfm(const plugin::FileRequest& request, const Spec& spec) {
  return formats::create_picture(request, spec, {"PFM", DType::float32, false, INT32_MAX},
                                 [&](const formats::Picture& picture) {
                                   return std::make_unique<Encoder>(
                                       request, picture, picture.channels == 1 ? 'f' : 'F');
                                 });
}

/// The signature is so short that it counts only with a number or a comment after it.
int probe(std::string_view head, std::string_view kinds) {
  if (kinds.find(kind_of(head)) == std::string_view::npos) return 0;
  return trim(head.substr(mark_bytes(head) + 2)).find_first_of("#0123456789") == 0 ? 90 : 0;
}

plugin::Format pnm_format() {
  plugin::Format pnm;
  pnm.descriptor = {"pnm",
                    "PBM, PGM and PPM pictures of up to 16 bits",
                    {".pgm", ".ppm", ".pbm", ".pnm"},
                    true,
                    {Kind::array},
                    {"picture"},
                    {formats::lossy_option(), formats::stretch_option()}};
  pnm.probe = [](const std::string&, std::string_view head) { return probe(head, "123456"); };
  pnm.open = open;
  pnm.create = create_pnm;
  return pnm;
}

plugin::Format pfm_format() {
  plugin::Format pfm;
  pfm.descriptor = {"pfm",
                    "Portable float maps, grey or colour",
                    {".pfm"},
                    true,
                    {Kind::array},
                    {"picture", "array"},
                    {formats::lossy_option()}};
  pfm.probe = [](const std::string&, std::string_view head) { return probe(head, "fF"); };
  pfm.open = open;
  pfm.create = create_pfm;
  return pfm;
}

}  // namespace
}  // namespace plenor::pnm

PLENOR_PLUGIN("pnm", plugin) {
  plugin.add(plenor::pnm::pnm_format());
  plugin.add(plenor::pnm::pfm_format());
}
