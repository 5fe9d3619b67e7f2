// plenor new NAME
#include <fmt/core.h>

#include <filesystem>

#include "commands/commands.hpp"
#include "plenor/core/file.hpp"
#include "plenor/core/pending_file.hpp"
#include "plenor/core/process.hpp"

namespace plenor::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* cmake_template = R"(cmake_minimum_required(VERSION 3.21)
project(@NAME@ CXX)

# The hint is where plenor was when this folder was made. CMAKE_PREFIX_PATH wins over it.
find_package(plenor REQUIRED HINTS [==[@PREFIX@]==])
plenor_add_module(@NAME@ @NAME@.cpp)

enable_testing()
add_test(NAME conforms COMMAND plenor::cli check $<TARGET_FILE:@NAME@>)
add_test(NAME inverts COMMAND ${CMAKE_COMMAND}
  -DPLENOR=$<TARGET_FILE:plenor::cli> -P ${CMAKE_CURRENT_SOURCE_DIR}/invert_test.cmake)
set_tests_properties(inverts PROPERTIES ENVIRONMENT PLENOR_PATH=$<TARGET_FILE_DIR:@NAME@>)
)";

constexpr const char* source_template = R"(#include <plenor/plugin/entry.hpp>
#include <plenor/plugin/point.hpp>

PLENOR_PLUGIN("@NAME@", plugin) {
  plenor::OperationDescriptor invert;
  invert.name = "@NAME@.invert";
  invert.summary = "255 minus each pixel";
  // The expression is OpenCL C, for devices. The lambda is the same for the host.
  plugin.add(plenor::plugin::point_operation(invert, "255 - image",
                                             [](auto image) { return 255 - image; }));
}
)";

constexpr const char* test_template =
    R"(# Inverts an image of two pixels, and compares the last bytes of the result.
file(WRITE in.pgm "P2\n2 1\n255\n0 200\n")
execute_process(COMMAND ${PLENOR} @NAME@.invert in.pgm -o out.pgm COMMAND_ERROR_IS_FATAL ANY)
file(READ out.pgm bytes HEX)
if(NOT bytes MATCHES "ff37$")
  message(FATAL_ERROR "expected the pixels 255 and 55, but the file is ${bytes}")
endif()
)";

constexpr const char* steps_template = R"(cmake -S . -B build && cmake --build build
ctest --test-dir build
export PLENOR_PATH=$PWD/build
plenor @NAME@.invert picture.png -o inverted.png
)";

std::string filled(std::string text, const std::string& name) {
  const std::string prefix =
      fs::u8path(program_path()).parent_path().parent_path().generic_u8string();
  for (const auto& [mark, value] : {std::pair("@NAME@", name), std::pair("@PREFIX@", prefix)}) {
    for (auto at = text.find(mark); at != std::string::npos;
         at = text.find(mark, at + value.size())) {
      text.replace(at, std::string_view(mark).size(), value);
    }
  }
  return text;
}

void check_name(const Registry& registry, const std::string& name) {
  const std::string lower = lower_case(name);
  if (name.empty() || lower[0] < 'a' ||
      lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    refuse('\'', name,
           "' cannot name a plugin: start with a letter, then use letters, digits and _");
  }
  Words taken{"all", "clean", "help", "install", "test", "plenor"};
  for (const OperationEntry& operation : registry.operations()) taken.push_back(operation.plugin);
  if (std::count(taken.begin(), taken.end(), name) > 0) {
    refuse("the name '", name, "' is taken by a plugin or by CMake");
  }
}

}  // namespace

int new_plugin(const Invocation& invocation) {
  const Arguments arguments = parse_arguments(invocation.words, {});
  if (arguments.positional.size() != 1 || !arguments.outputs.empty())
    refuse("usage: plenor new NAME");
  const std::string& path = arguments.positional.front();
  const fs::path given = fs::u8path(path);
  const std::string name =
      (given.has_filename() ? given : given.parent_path()).filename().u8string();
  check_name(invocation.registry, name);
  if (fs::exists(given)) fail(path, ": it exists already");

  about(path, [&] {
    PendingFile folder(path, PendingFile::Type::folder);
    fs::create_directory(fs::u8path(folder.path()));
    const auto write = [&](const std::string& file, const std::string& model) {
      const std::string text = filled(model, name);
      File(folder.path() + '/' + file, File::Mode::create).write(0, text.data(), text.size());
    };
    write("CMakeLists.txt", cmake_template);
    write(name + ".cpp", source_template);
    write("invert_test.cmake", test_template);
    write("README.md", concat("# @NAME@\n\nA plenor plugin.\n\n```sh\n", steps_template, "```\n"));
    folder.commit(PendingFile::Later::users);
  });
  fmt::print("Made {}. In that folder:\n\n{}", path, filled(steps_template, name));
  return 0;
}

}  // namespace plenor::cli
