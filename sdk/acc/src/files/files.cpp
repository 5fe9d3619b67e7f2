#include "plenor/acc/files.hpp"

#include <filesystem>

#include "files/reader_storage.hpp"
#include "files/request.hpp"
#include "plenor/core/file.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

fs::file_type type_of(const std::string& path) {
  std::error_code ignored;
  return fs::status(fs::u8path(path), ignored).type();
}

/// Splits "file:item" at the first colon that ends the name of a file.
FileRequest::Names split_item(const std::string& name) {
  if (type_of(name) == fs::file_type::not_found) {
    for (auto colon = name.find(':'); colon != std::string::npos;
         colon = name.find(':', colon + 1)) {
      if (type_of(name.substr(0, colon)) == fs::file_type::regular) {
        return {name.substr(0, colon), name, name.substr(colon + 1)};
      }
    }
  }
  return {name, name, ""};
}

std::vector<std::uint8_t> head_of(const std::string& path) {
  const fs::file_type type = type_of(path);
  if (type == fs::file_type::directory || type == fs::file_type::not_found) return {};
  if (type != fs::file_type::regular && type != fs::file_type::none) {
    fail("this is a pipe or a device, not a file");
  }
  const File file(path, File::Mode::read);
  if (file.size() == 0) fail("the file is empty");
  std::vector<std::uint8_t> head(std::min<std::uint64_t>(file.size(), 4096));
  file.read(0, head.data(), head.size());
  return head;
}

const FormatEntry& format_of(const Registry& registry, const std::string& path) {
  const std::vector<std::uint8_t> head = head_of(path);
  const std::string extension = lower_case(fs::u8path(path).extension().u8string());
  const FormatEntry* best = nullptr;
  int most = 0;
  std::vector<std::string> names;
  for (const FormatEntry& format : registry.formats()) {
    if (!format.descriptor.reads) continue;
    names.push_back(format.descriptor.name);
    const plenor_format& functions = *format.functions;
    const std::vector<std::string>& extensions = format.descriptor.extensions;
    int confidence = functions.probe == nullptr
                         ? 0
                         : functions.probe(functions.self, path.c_str(), head.data(), head.size());
    if (!head.empty() && std::count(extensions.begin(), extensions.end(), extension) > 0) {
      confidence += 10;
    }
    if (confidence > most) {
      most = confidence;
      best = &format;
    }
  }
  if (best != nullptr) return *best;
  if (type_of(path) == fs::file_type::not_found) fail("no such file or folder");
  if (head.empty()) fail("the folder holds no sensor files or images");
  fail("the file is in none of the known formats (", join(names, ", "), ')');
}

}  // namespace

Files::Files(const Registry& registry, std::size_t memory)
    : registry_(registry), memory_(memory), cache_(std::make_shared<BlockCache>(memory / 4)) {}

std::size_t Files::cache_bytes() const { return cache_->capacity(); }

OpenFile Files::open(const std::string& path, const OpenOptions& options, Monitor& monitor) const {
  const Monitor::Timed timed(monitor, Phase::read);
  return about(path, [&]() -> OpenFile {
    const FileRequest::Names names = split_item(path);
    const FormatEntry& format = format_of(registry_, names.path);
    const FileRequest request(format.descriptor, names, options.format_options, memory_ / 4,
                              monitor);
    plenor_reader opened{};
    opened.size = sizeof(opened);
    abi::call(format.functions->open, format.functions->self, &request, &opened);
    const std::shared_ptr<plenor_reader> reader(new plenor_reader(opened), [](plenor_reader* done) {
      if (done->close != nullptr) done->close(done->self);
      delete done;
    });

    const Spec spec = abi::copy(reader->spec);
    const Value value = spec.kind == Kind::array
                            ? Value(spec, reader_storage(reader, spec, path, cache_))
                            : Value(spec, abi::copy(reader->content));
    return {value.with_origin(path), &format};
  });
}

}  // namespace plenor
