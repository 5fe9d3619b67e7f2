// Writing a table or a tree as one text.
#pragma once

#include <functional>
#include <string>
#include <utility>

#include "plenor/plugin/format.hpp"

namespace plenor::formats {

class TextWriter : public plugin::Writer {
 public:
  using Spell = std::function<std::string(const Attributes& content)>;

  TextWriter(const plugin::FileRequest& request, Spell spell)
      : file_(request.file(plugin::File::Mode::create)), spell_(std::move(spell)) {}

  void write_content(const Attributes& content) override {
    const std::string text = spell_(content);
    file_.write(0, text.data(), text.size());
  }

 private:
  plugin::File file_;
  Spell spell_;
};

}  // namespace plenor::formats
