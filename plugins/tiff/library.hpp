// A libtiff handle on a plenor File, with errors as exceptions. One thread at a time.
#pragma once

#include <tiffio.h>

#include <cstdarg>
#include <optional>
#include <string>

#include "plenor/plugin/format.hpp"

namespace plenor::tiff {

class Tiff {
 public:
  /// `mode` is libtiff's.
  Tiff(plugin::File file, const char* mode);
  Tiff(const Tiff&) = delete;
  Tiff& operator=(const Tiff&) = delete;
  ~Tiff();

  operator TIFF*() const { return handle_; }
  const plugin::File& file() const { return file_; }

  /// Throws what went wrong since the last check, if the call failed or met damaged pixels.
  void check(bool done);

  template <class Value>
  Value get(std::uint32_t tag, Value absent = {}) const {
    TIFFGetField(handle_, tag, &absent);
    return absent;
  }
  template <class... Values>
  void set(std::uint32_t tag, Values... values) {
    check(TIFFSetField(handle_, tag, values...) == 1);
  }

  /// Keeps libtiff's own writing beyond `end`.
  void reserve(std::uint64_t end) { end_ = end; }
  /// Enters a strip that lies in the reserved part, and that libtiff does not write itself.
  void declare_strip(std::uint32_t strip, std::uint64_t offset, Index bytes);

 private:
  static tmsize_t read(thandle_t self, void* data, tmsize_t bytes);
  static tmsize_t write(thandle_t self, void* data, tmsize_t bytes);
  static toff_t seek(thandle_t self, toff_t offset, int whence);
  static int on_error(TIFF*, void* self, const char* module, const char* format, va_list values);
  static int on_warning(TIFF*, void* self, const char* module, const char* format, va_list values);

  plugin::File file_;
  std::uint64_t position_ = 0;
  std::uint64_t end_;
  std::optional<std::uint64_t> declared_;
  bool writing_;
  bool damaged_ = false;
  bool read_past_end_ = false;
  std::string system_error_;
  std::string message_;
  TIFF* handle_ = nullptr;
};

/// For decoding: it reads no directory until asked, and the offsets of only the chunks it needs.
inline constexpr const char* lazy_mode = "rmchO";

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request);
std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec);

}  // namespace plenor::tiff
