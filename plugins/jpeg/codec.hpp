// JPEG through libjpeg, a row at a time.
#pragma once

#include "common/bytes.hpp"
#include "common/jump.hpp"
#include "plenor/plugin/format.hpp"

// It needs <cstdio> first.
#include <jpeglib.h>

#include <jerror.h>

namespace plenor::jpeg {

inline constexpr std::string_view signature = "\xFF\xD8\xFF";
inline constexpr int usual_quality = 95;

/// libjpeg only warns of damaged data, and makes the pixels up. Here that is an error.
struct Errors : jpeg_error_mgr {
  explicit Errors(const char* subject) : jpeg_error_mgr{}, jump(subject) {
    jpeg_std_error(this);
    error_exit = leave;
    emit_message = [](j_common_ptr codec, int level) {
      if (level < 0 && !is_harmless(*codec->err)) leave(codec);
    };
  }

  static bool is_harmless(const jpeg_error_mgr& warning) {
    constexpr int longest_padding = 16;  // some cameras pad before a marker
    const int code = warning.msg_code;
    return code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL ||
           (code == JWRN_EXTRANEOUS_DATA && warning.msg_parm.i[0] <= longest_padding);
  }

  [[noreturn]] static void leave(j_common_ptr codec) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    codec->err->format_message(codec, message.data());
    static_cast<Errors*>(codec->err)->jump.leave(message.data());
  }

  formats::Jump jump;
};

/// A libjpeg object, destroyed even if its owner's constructor throws.
template <class Codec>
struct Owned : Codec {
  Owned() : Codec{} {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<Codec*>(this))); }
};

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request);
std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec);

}  // namespace plenor::jpeg
