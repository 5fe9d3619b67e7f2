// What the GIF reader and writer share.
#pragma once

#include <gif_lib.h>

#include <memory>
#include <string>

#include "plenor/plugin/format.hpp"

namespace plenor::gif {

inline std::string reason(int code) {
  const char* text = GifErrorString(code);
  return text != nullptr ? lower_case(text) : concat("error ", code);
}

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request);
std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec);

}  // namespace plenor::gif
