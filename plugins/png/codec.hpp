// PNG through libpng, a row at a time.
#pragma once

#include <png.h>

#include "common/jump.hpp"
#include "plenor/plugin/format.hpp"

namespace plenor::png {

inline constexpr std::string_view signature = "\x89PNG\r\n\x1A\n";
inline constexpr std::string_view stamp_keyword = "plenor";
inline constexpr Index longest_side = 1 << 24;

[[noreturn]] inline void on_error(png_structp png, png_const_charp message) {
  static_cast<formats::Jump*>(png_get_error_ptr(png))->leave(message);
}

/// libpng warns only of chunks that do not bear on the pixels.
inline void on_warning(png_structp /*png*/, png_const_charp /*message*/) {}

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request);
std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec);

}  // namespace plenor::png
