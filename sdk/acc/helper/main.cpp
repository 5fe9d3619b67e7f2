// plenor-helper PLUGIN TASK REQUEST: runs a plugin's task apart from the host program, which
// a crash or hang here cannot harm. plenor-helper --load PLUGIN... only loads plugins. The SDK
// starts it; users need not.
#include <cstdio>
#include <cstdlib>

#include "loading/system_table.hpp"
#include "plenor/acc/host_table.hpp"
#include "plenor/acc/registry.hpp"
#include "plenor/core/child.hpp"
#include "plenor/core/library.hpp"
#include "plenor/plugin/system.hpp"

namespace plenor {
namespace {

const plenor_plugin* start(const std::string& library) {
  auto* entry =
      reinterpret_cast<plenor_plugin_entry_function*>(load_symbol(library, "plenor_plugin_entry"));
  abi::ErrorSlot error;
  const plenor_plugin* plugin = entry(&host_table(), &error);
  if (plugin == nullptr) fail("it failed to start: ", error.message());
  return plugin;
}

const plenor_isolated_task& find_task(const std::string& library, const std::string& name) {
  const plenor_plugin* plugin = start(library);
  for (std::size_t i = 0; i < plugin->interface_count; ++i) {
    const plenor_interface& offer = plugin->interfaces[i];
    if (offer.name == name && offer.version == 1) {
      return *static_cast<const plenor_isolated_task*>(offer.functions);
    }
  }
  fail("it has no task ", name);
}

/// In one piece, and on lines of its own, whatever a driver's threads print meanwhile.
void print(std::string_view text, std::string_view last_mark) {
  std::string lines = concat('\n', text.empty() ? "" : helper_marks::line);
  for (const char letter : text) {
    lines += letter;
    if (letter == '\n') lines += helper_marks::line;
  }
  lines += concat('\n', last_mark, '\n');
  std::fwrite(lines.data(), 1, lines.size(), stdout);
  std::fflush(stdout);
}

void run(const std::string& library, const std::string& name, const char* request) {
  end_with_parent();
  const plenor_isolated_task& task = find_task(library, name);
  print("", helper_marks::started);
  abi::ReceiverSlot answer;
  abi::ErrorSlot error;
  if (task.run(task.self, request, &answer, &error) == PLENOR_OK) {
    print(answer.bytes(), helper_marks::done);
  } else {
    print(error.message(), helper_marks::failed);
  }
}

/// The host program finds and reports any failure that a plugin survives.
void load_all(const std::vector<std::string>& libraries) {
  end_with_parent();
  for (const std::string& library : libraries) {
    print("", helper_marks::started);
    abi::ErrorSlot ignored;
    abi::guard(&ignored,
               [&] { Registry(std::vector<std::string>()).add(*start(library), library); });
  }
  print("", helper_marks::done);
}

}  // namespace
}  // namespace plenor

int main(int count, char** words) {
  try {
    if (count > 1 && words[1] == plenor::load_plugins_flag) {
      plenor::load_all({words + 2, words + count});
    } else if (count == 4) {
      plenor::run(words[1], words[2], words[3]);
    } else {
      plenor::refuse("this program is for plenor's own use");
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plenor-helper: %s\n", error.what());
    return 2;
  }
  // Drivers are known to crash or hang while they are torn down.
  std::_Exit(0);
}
