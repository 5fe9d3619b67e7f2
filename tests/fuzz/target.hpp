// Every parser, behind one function of bytes. libFuzzer and the replay program share them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "plenor/acc/analyser.hpp"

namespace plenor::fuzz {

class Target;
using Parser = void (*)(const Target&, const std::string& bytes);

/// Throws Error if there is none of that name.
Parser find_parser(std::string_view name);
/// One thread of the host, and little memory.
Settings small_host();

/// Loads the plugins, and works in a temporary folder of its own.
class Target {
 public:
  explicit Target(std::string_view name);
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  ~Target();

  /// Gives the message of a refusal, or "" if the input was taken. Aborts where the refusal is an
  /// accident, such as an index out of range.
  std::string feed(std::string_view bytes) const;

  const Analyser& analyser() const { return analyser_; }
  /// Makes a file in the folder, and gives its path.
  std::string write(const std::string& name, std::string_view bytes) const;

 private:
  Parser parse_;
  Registry registry_;
  Analyser analyser_;
  std::filesystem::path folder_;
};

}  // namespace plenor::fuzz
