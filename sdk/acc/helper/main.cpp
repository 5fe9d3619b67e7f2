// plenor-helper PLUGIN ERRAND REQUEST: runs a plugin's errand apart from the host program, which
// a crash or hang here cannot harm. The SDK starts it; users need not.
#include <cstdio>
#include <cstdlib>

#include "boundary/host_table.hpp"
#include "devices/system_table.hpp"
#include "plenor/core/child.hpp"
#include "plenor/core/library.hpp"
#include "plenor/plugin/system.hpp"

namespace plenor {
namespace {

const plenor_errand& find_errand(const std::string& library, const std::string& name) {
  auto* entry =
      reinterpret_cast<plenor_plugin_entry_function*>(load_symbol(library, "plenor_plugin_entry"));
  abi::ErrorSlot error;
  const plenor_plugin* plugin = entry(&host_table(), &error);
  if (plugin == nullptr) fail("it failed to start: ", error.message());
  for (std::size_t i = 0; i < plugin->interface_count; ++i) {
    const plenor_interface& offer = plugin->interfaces[i];
    if (offer.name == name && offer.version == 1) {
      return *static_cast<const plenor_errand*>(offer.functions);
    }
  }
  fail("it has no errand ", name);
}

/// In one piece, and on lines of its own, whatever a driver's threads print meanwhile.
void print(std::string_view text, std::string_view last_mark) {
  std::string lines = concat('\n', text.empty() ? "" : errand_marks::line);
  for (const char letter : text) {
    lines += letter;
    if (letter == '\n') lines += errand_marks::line;
  }
  lines += concat('\n', last_mark, '\n');
  std::fwrite(lines.data(), 1, lines.size(), stdout);
  std::fflush(stdout);
}

void run(const std::string& library, const std::string& name, const char* request) {
  end_with_parent();
  const plenor_errand& errand = find_errand(library, name);
  print("", errand_marks::started);
  abi::ReceiverSlot answer;
  abi::ErrorSlot error;
  if (errand.run(errand.self, request, &answer, &error) == PLENOR_OK) {
    print(answer.bytes(), errand_marks::done);
  } else {
    print(error.message(), errand_marks::failed);
  }
}

}  // namespace
}  // namespace plenor

int main(int count, char** words) {
  try {
    if (count != 4) plenor::refuse("this program is for plenor's own use");
    plenor::run(words[1], words[2], words[3]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plenor-helper: %s\n", error.what());
    return 2;
  }
  // Drivers are known to crash or hang while they are torn down.
  std::_Exit(0);
}
