#include "library.hpp"

#include "common/bytes.hpp"

namespace plenor::tiff {

Tiff::Tiff(plugin::File file, const char* mode)
    : file_(std::move(file)), end_(file_.size()), writing_(mode[0] == 'w') {
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t self) -> toff_t { return static_cast<Tiff*>(self)->end_; };
#if TIFFLIB_VERSION >= 20221213
  TIFFOpenOptions* options = TIFFOpenOptionsAlloc();
  if (options == nullptr) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, this);
  handle_ =
      TIFFClientOpenExt("", mode, this, read, write, seek, close, size, nullptr, nullptr, options);
  TIFFOpenOptionsFree(options);
#else
  // Before version 4.5 the handlers belong to the process, so errors go to stderr as they come.
  TIFFSetWarningHandler(nullptr);
  handle_ = TIFFClientOpen("", mode, this, read, write, seek, close, size, nullptr, nullptr);
#endif
  if (handle_ == nullptr) check(false);
}

Tiff::~Tiff() { TIFFCleanup(handle_); }

void Tiff::check(bool done) {
  if (!system_error_.empty()) fail(system_error_);
  // libtiff goes on without a tag whose value is cut off, be it the description of the axes.
  if (done && !damaged_ && !read_past_end_) return message_.clear();
  if (done && read_past_end_) fail("the file is cut off, or corrupt: a tag lies beyond its end");
  const std::string cause = message_.empty() ? "libtiff gives no reason" : message_;
  if (writing_) fail("libtiff: ", cause);
  fail(read_past_end_ ? "the file is cut off, or corrupt: " : "the TIFF data is corrupt: ", cause);
}

void Tiff::declare_strip(std::uint32_t strip, std::uint64_t offset, Index bytes) {
  // libtiff appends each strip, so it is told that the file ends there, and its write is dropped.
  declared_ = offset;
  char unread = 0;
  const tmsize_t written = TIFFWriteRawStrip(handle_, strip, &unread, bytes);
  declared_.reset();
  check(written == bytes);
}

tmsize_t Tiff::read(thandle_t self, void* data, tmsize_t bytes) {
  auto& tiff = *static_cast<Tiff*>(self);
  const std::uint64_t left = tiff.end_ - std::min(tiff.position_, tiff.end_);
  const auto count = static_cast<tmsize_t>(std::min<std::uint64_t>(bytes, left));
  if (count < bytes) tiff.read_past_end_ = true;
  try {
    if (count > 0) tiff.file_.read(tiff.position_, data, count);
  } catch (const std::exception& fault) {
    tiff.system_error_ = fault.what();
    return -1;
  }
  tiff.position_ += count;
  return count;
}

tmsize_t Tiff::write(thandle_t self, void* data, tmsize_t bytes) {
  auto& tiff = *static_cast<Tiff*>(self);
  try {
    if (!tiff.declared_) tiff.file_.write(tiff.position_, data, bytes);
  } catch (const std::exception& fault) {
    tiff.system_error_ = fault.what();
    return -1;
  }
  tiff.position_ += bytes;
  tiff.end_ = std::max(tiff.end_, tiff.position_);
  return bytes;
}

toff_t Tiff::seek(thandle_t self, toff_t offset, int whence) {
  auto& tiff = *static_cast<Tiff*>(self);
  if (whence == SEEK_CUR) offset += tiff.position_;
  if (whence == SEEK_END) offset += tiff.declared_.value_or(tiff.end_);
  return tiff.position_ = offset;
}

int Tiff::on_error(TIFF* /*handle*/, void* self, const char* /*module*/, const char* format,
                   va_list values) {
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, values);
  // Messages start with the handle's name, which is empty.
  const std::string_view message = text.data();
  std::string& kept = static_cast<Tiff*>(self)->message_;
  if (kept.empty()) kept = message.substr(formats::starts_with(message, ": ") ? 2 : 0);
  return 1;
}

int Tiff::on_warning(TIFF* handle, void* self, const char* module, const char* format,
                     va_list values) {
  // These codecs only warn of damage, and make up the pixels that they cannot decode.
  for (const char* codec : {"JPEGLib", "PackBitsDecode", "Fax3Decode", "Fax4Decode"}) {
    if (!formats::starts_with(abi::text(module), codec)) continue;
    static_cast<Tiff*>(self)->damaged_ = true;
    return on_error(handle, self, module, format, values);
  }
  return 1;
}

}  // namespace plenor::tiff
