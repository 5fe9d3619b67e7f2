// plenor_replay TARGET FILE...: prints a line for each file, with "taken" or why it was refused.
#include <cstdio>

#include "plenor/abi/text_file.hpp"
#include "target.hpp"

int main(int count, char** words) try {
  if (count < 3) plenor::refuse("usage: plenor_replay TARGET FILE...");
  std::vector<std::string> inputs;
  for (int i = 2; i < count; ++i) inputs.push_back(plenor::read_file_bytes(words[i], 1U << 30U));
  const plenor::fuzz::Target target(words[1]);
  for (const std::string& input : inputs) {
    std::string refusal = target.feed(input);
    std::replace(refusal.begin(), refusal.end(), '\n', ' ');
    std::puts(refusal.empty() ? "taken" : refusal.c_str());
    std::fflush(stdout);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
