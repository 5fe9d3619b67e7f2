#include "opencv_storage.hpp"

#include <yaml-cpp/binary.h>
#include <zlib.h>

#include <cstring>
#include <memory>

#include "plenor/abi/error.hpp"

namespace plenor::stereo {
namespace {

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

class YamlRewriter {
 public:
  explicit YamlRewriter(bool has_aliases) : has_aliases_(has_aliases) {}

  std::string rewrite(std::string_view text) {
    while (!text.empty()) {
      line_ = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(line_.size() + 1, text.size()));
      if (open_brackets_ == 0) block_line();
      if (open_brackets_ > 0) flow();
      copy(line_.size());
      result_ += '\n';
    }
    return result_;
  }

 private:
  void copy(std::size_t count) {
    result_ += line_.substr(0, count);
    line_.remove_prefix(std::min(count, line_.size()));
  }
  /// Says whether more than a comment follows.
  bool copy_spaces() {
    copy(line_.find_first_not_of(" \t"));
    return !line_.empty() && line_[0] != '#';
  }
  void copy_mark() {
    copy(1);
    if (!line_.empty() && line_[0] != ' ') result_ += ' ';
  }

  void block_line() {
    if (line_.rfind('%', 0) == 0) result_ += '#';
    if (line_.rfind('%', 0) == 0 || line_.rfind("---", 0) == 0) return;
    while (copy_spaces() && line_[0] == '-' &&
           (line_.size() == 1 || !is_one_of(line_[1], ".0123456789"))) {
      copy_mark();
    }
    if (!copy_spaces()) return;
    const std::size_t colon = line_.find(':');
    if (!is_one_of(line_[0], "[{\"'!") && colon < line_.find(" #")) {
      copy(colon);
      copy_mark();
    }
    value();
  }

  void value() {
    while (copy_spaces() && (line_[0] == '!' || (has_aliases_ && line_[0] == '&'))) {
      // Tags say nothing that the content does not, and OpenCV's are not all well-formed.
      if (line_[0] == '&') copy(line_.find(' '));
      line_.remove_prefix(line_.rfind('!', 0) == 0 ? std::min(line_.find(' '), line_.size()) : 0);
    }
    if (!copy_spaces()) return;
    if (is_one_of(line_[0], "[{")) {
      copy(1);
      ++open_brackets_;
    } else if (line_[0] == '"') {
      quoted();
    } else if (is_one_of(line_[0], "@%`,]}") || (!has_aliases_ && is_one_of(line_[0], "&*")) ||
               (line_[0] != '\'' && line_.find(':') < line_.find('#'))) {
      result_ += "text";
      line_ = {};
    } else if (is_one_of(line_[0], "+-.0123456789")) {
      line_ = line_.substr(0, line_.find('#'));
    }
  }

  /// OpenCV lets a backslash stand before any letter, as in a Windows path.
  void quoted() {
    const char quote = line_[0];
    copy(1);
    while (!line_.empty() && line_[0] != quote) {
      if (quote == '"' && line_[0] == '\\') {
        line_.remove_prefix(line_.size() > 1 && is_one_of(line_[1], "\"\\") ? 2 : 1);
      } else {
        copy(1);
      }
    }
    copy(1);
  }

  void flow() {
    while (open_brackets_ > 0 && copy_spaces()) {
      if (is_one_of(line_[0], "\"'")) {
        quoted();
      } else if (line_[0] == ':') {
        copy_mark();
      } else {
        open_brackets_ += is_one_of(line_[0], "[{") ? 1 : is_one_of(line_[0], "]}") ? -1 : 0;
        copy(std::max<std::size_t>(line_.find_first_of("[]{}:, #"), 1));
      }
    }
    if (line_.rfind('#', 0) == 0) line_ = {};
  }

  bool has_aliases_;
  std::string_view line_;
  std::string result_;
  int open_brackets_ = 0;
};

template <class Number>
std::vector<std::string> numbers_in(const std::vector<unsigned char>& bytes, std::size_t start) {
  std::vector<std::string> words;
  for (; start + sizeof(Number) <= bytes.size(); start += sizeof(Number)) {
    Number number{};
    std::memcpy(&number, &bytes[start], sizeof(number));
    words.push_back(to_text(static_cast<double>(number)));
  }
  return words;
}

}  // namespace

std::string unzipped(std::string bytes, std::size_t limit) {
  if (bytes.rfind("\x1F\x8B", 0) != 0) return bytes;
  z_stream stream{};
  constexpr int gzip_header = 16;
  if (inflateInit2(&stream, MAX_WBITS + gzip_header) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, &inflateEnd);
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  std::string content;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    std::array<char, 1 << 14> piece{};
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) fail("this gzip file is damaged or cut short");
    content.append(piece.data(), piece.size() - stream.avail_out);
    if (content.size() > limit) fail("unzipped, it is beyond the limit of ", bytes_text(limit));
  }
  return content;
}

std::string as_standard_yaml(std::string_view text) {
  return YamlRewriter(text.find("%YAML:") == std::string_view::npos).rewrite(text);
}

std::optional<std::vector<std::string>> base64_numbers(std::string_view text) {
  // The header names the elements' type, as in "1d", and is padded with spaces.
  constexpr std::size_t header_bytes = 24;
  constexpr std::string_view json_mark = "$base64$";
  if (text.rfind(json_mark, 0) == 0) text.remove_prefix(json_mark.size());
  if (text.find("ICAgICAgICAg") == std::string_view::npos) return std::nullopt;
  const std::vector<unsigned char> bytes = YAML::DecodeBase64(join(split(text, " \t\n"), ""));
  if (bytes.size() < header_bytes) return std::nullopt;
  const std::string header(bytes.begin(), bytes.begin() + header_bytes);
  const std::string_view type = trim(header);
  switch (type.empty() ? ' ' : type.back()) {
    case 'd': return numbers_in<double>(bytes, header_bytes);
    case 'f': return numbers_in<float>(bytes, header_bytes);
    case 'i': return numbers_in<std::int32_t>(bytes, header_bytes);
    default: return std::nullopt;
  }
}

}  // namespace plenor::stereo
