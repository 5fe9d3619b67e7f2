// The text header that PBM, PGM, PPM and PFM share: P, a letter, the size, and a range or scale.
#pragma once

#include <optional>

#include "common/dense.hpp"
#include "common/row_stream.hpp"

namespace plenor::pnm {

inline bool is_space(int letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

/// The bytes of the mark with which some editors start a text file.
inline std::size_t mark_bytes(std::string_view head) {
  return formats::starts_with(head, "\xEF\xBB\xBF") ? 3 : 0;
}

/// The letter after the P, or 0 if the file does not start as one of this family.
inline char kind_of(std::string_view head) {
  head.remove_prefix(mark_bytes(head));
  if (head.size() < 3 || head[0] != 'P' || !(is_space(head[2]) || head[2] == '#')) return 0;
  return std::string_view("123456fF").find(head[1]) != std::string_view::npos ? head[1] : '\0';
}

/// Words between spaces and comments, through a small window on the file.
class Words {
 public:
  Words(plugin::File file, std::uint64_t offset) : file_(std::move(file)), offset_(offset) {}

  /// At most `longest` letters. Throws Error at the end of the file.
  std::string next(std::size_t longest = 40) {
    while (is_space(peek()) || peek() == '#') {
      if (peek() == '#') skip_comment();
      ++offset_;
    }
    std::string word;
    for (; word.size() < longest && peek() >= 0 && !is_space(peek()) && peek() != '#'; ++offset_) {
      word += static_cast<char>(peek());
    }
    if (peek() < 0 && word.empty()) fail("the file is cut off");
    return word;
  }

  /// Stops on the end of the line.
  void skip_comment() {
    while (peek() >= 0 && peek() != '\n' && peek() != '\r') ++offset_;
  }

  /// -1 at the end of the file.
  int peek() {
    if (offset_ >= file_.size()) return -1;
    if (offset_ >= window_start_ + window_.size()) {
      window_start_ = offset_;
      window_.resize(std::min<std::uint64_t>(file_.size() - offset_, 16 << 10));
      file_.read(offset_, window_.data(), window_.size());
    }
    return window_[offset_ - window_start_];
  }

  std::uint64_t offset() const { return offset_; }

 private:
  plugin::File file_;
  std::uint64_t offset_;
  std::uint64_t window_start_ = 0;
  formats::Bytes window_;
};

struct Header {
  char kind = 0;
  Spec spec;
  Index largest = 1;
  bool big_endian = true;
  std::uint64_t size = 0;  ///< where it ends in the file

  bool is_text() const { return kind >= '1' && kind <= '3'; }
  bool is_bitmap() const { return kind == '1' || kind == '4'; }
  bool is_float() const { return kind == 'f' || kind == 'F'; }
  bool swapped() const { return big_endian != formats::machine_is_big_endian(); }
  /// Of text, the least.
  std::uint64_t data_bytes() const {
    if (is_text()) return spec.shape.volume();
    return kind == '4' ? byte_size(DType::bit, spec.shape) : spec.bytes();
  }
};

inline Index read_count(Words& words, const char* name, Index limit) {
  const std::string word = words.next();
  const Index count = parse_number<Index>(word).value_or(0);
  if (count < 1 || count > limit) {
    fail("its header is corrupt: the ", name, " is not a number from 1 to the limit of ", limit);
  }
  return count;
}

inline Header read_header(const plugin::File& file, std::uint64_t start = 0) {
  Header header;
  if (file.size() == 0) fail("the file is empty");
  std::string head(std::min<std::uint64_t>(6, file.size() - start), '\0');
  file.read(start, head.data(), head.size());
  header.kind = kind_of(head);
  if (header.kind == 0) fail("it does not start as a PBM, PGM, PPM or PFM file does");
  Words words(file, start + mark_bytes(head) + 2);
  const Index width = read_count(words, "width", INT32_MAX);
  const Index height = read_count(words, "height", INT32_MAX);
  DType dtype = DType::float32;
  if (header.is_float()) {
    const double scale = parse_number<double>(words.next()).value_or(0);
    if (!std::isnormal(scale)) fail("its header is corrupt: the scale is zero, or not a number");
    header.big_endian = scale > 0;
  } else {
    if (!header.is_bitmap()) header.largest = read_count(words, "largest value", UINT16_MAX);
    dtype = header.largest > UINT8_MAX ? DType::uint16 : DType::uint8;
  }
  const bool colour = header.kind == '3' || header.kind == '6' || header.kind == 'F';
  header.spec = formats::picture_spec(dtype, height, width, colour ? 3 : 1);
  if (!header.is_bitmap() && !header.is_float() && header.largest != UINT8_MAX &&
      header.largest != UINT16_MAX) {
    header.spec.attributes.set("white", header.largest);
  }

  // One space ends the header. Windows may have made it two, which the file's size gives away.
  if (words.peek() == '#') words.skip_comment();
  header.size = words.offset() + 1;
  if (words.peek() == '\r' && file.size() > header.size + header.data_bytes() &&
      Words(file, header.size).peek() == '\n') {
    ++header.size;
  }
  formats::require_bytes(file.size(), header.size, header.data_bytes());
  return header;
}

}  // namespace plenor::pnm
