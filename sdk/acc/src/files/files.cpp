#include "plenor/acc/files.hpp"

#include <filesystem>

#include "files/image_series.hpp"
#include "files/reader_storage.hpp"
#include "files/request.hpp"
#include "files/selection.hpp"
#include "plenor/core/file.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

fs::file_type type_of(const std::string& path) {
  std::error_code ignored;
  return fs::status(fs::u8path(path), ignored).type();
}

/// Readers open their files again later, perhaps after the working directory has changed.
std::string absolute(const std::string& path) { return fs::absolute(fs::u8path(path)).u8string(); }

/// Splits "file:item" at the first colon that ends the name of a file.
FileRequest::Names split_item(const std::string& name) {
  if (type_of(name) == fs::file_type::not_found) {
    for (auto colon = name.find(':'); colon != std::string::npos;
         colon = name.find(':', colon + 1)) {
      if (type_of(name.substr(0, colon)) == fs::file_type::regular) {
        return {absolute(name.substr(0, colon)), name.substr(0, colon), name.substr(colon + 1)};
      }
    }
  }
  return {type_of(name) == fs::file_type::regular ? absolute(name) : name, name, ""};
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

/// Null for a folder or a missing path that no format claims.
const FormatEntry* format_of(const Registry& registry, const std::string& path) {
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
  if (best != nullptr || head.empty()) return best;
  fail("the file is in none of the known formats (", join(names, ", "), ')');
}

/// Applies to each array what fits it. What fits none is an error, given for the first.
void apply(const OpenOptions& options, const std::vector<Slice>& slices,
           std::vector<OpenFile>& files) {
  std::vector<Value*> arrays;
  for (OpenFile& file : files) {
    if (file.value.spec().kind == Kind::array) arrays.push_back(&file.value);
  }
  if (arrays.empty() && !files.empty() && !(slices.empty() && options.axes.empty())) {
    refuse(files.front().value.origin(), ": --select and --axes need an array, not a ",
           files.front().value.spec());
  }
  const auto is_for = [&](const Value* array, const auto& fits) {
    return fits(array) ||
           (array == arrays.front() && std::none_of(arrays.begin(), arrays.end(), fits));
  };
  const auto has_rank = [&](const Value* array) {
    return array->spec().axes.size() == options.axes.size();
  };
  for (Value* array : arrays) {
    if (options.axes.empty() || !is_for(array, has_rank)) continue;
    *array = about(array->origin(), [&] { return with_axes(*array, options.axes); });
  }
  std::vector<Value> parts;
  for (const Value* array : arrays) {
    std::vector<Slice> own;
    std::copy_if(slices.begin(), slices.end(), std::back_inserter(own), [&](const Slice& slice) {
      return is_for(array, [&](const Value* other) { return slice.axis_in(other->spec()) >= 0; });
    });
    parts.push_back(about(array->origin(), [&] { return select(*array, own); }));
  }
  for (std::size_t i = 0; i < arrays.size(); ++i) *arrays[i] = parts[i];
}

}  // namespace

Files::Files(const Registry& registry, std::size_t memory)
    : registry_(registry), memory_(memory), cache_(std::make_shared<BlockCache>(memory / 4)) {}

std::size_t Files::cache_bytes() const { return cache_->capacity(); }

OpenFile Files::open(const std::string& path, const OpenOptions& options, Monitor& monitor) const {
  return open_together({path}, options, monitor).front();
}

std::vector<OpenFile> Files::open_together(const std::vector<std::string>& paths,
                                           const OpenOptions& options, Monitor& monitor) const {
  const Monitor::Timed timed(monitor, Phase::read);
  const std::vector<Slice> slices = Slice::parse(options.select);
  std::vector<OpenFile> files;
  files.reserve(paths.size());
  for (const std::string& path : paths)
    files.push_back(open_whole(path, options.format_options, monitor));
  apply(options, slices, files);
  return files;
}

OpenFile Files::open_whole(const std::string& path, const Attributes& options,
                           Monitor& monitor) const {
  monitor.throw_if_cancelled();
  return about(path, [&]() -> OpenFile {
    const FileRequest::Names names = split_item(path);
    const FormatEntry* format = format_of(registry_, names.path);
    if (format == nullptr) return open_series(path, options, monitor);
    const FileRequest request(format->descriptor, names, options, memory_ / 4, monitor);
    const FileState state(names.path);
    plenor_reader opened{};
    opened.size = sizeof(opened);
    abi::call(format->functions->open, format->functions->self, &request, &opened);
    const std::shared_ptr<plenor_reader> reader(new plenor_reader(opened), [](plenor_reader* done) {
      if (done->close != nullptr) done->close(done->self);
      delete done;
    });

    const Spec spec = abi::copy(reader->spec);
    const Value value = spec.kind == Kind::array
                            ? Value(spec, reader_storage(reader, spec, path, state, cache_))
                            : Value(spec, abi::copy(reader->content));
    return {value.with_origin(path), format};
  });
}

OpenFile Files::open_series(const std::string& path, const Attributes& options,
                            Monitor& monitor) const {
  const bool is_folder = type_of(path) == fs::file_type::directory;
  // A folder is taken whole, while "scan/*.h5:/data" names an item of each file.
  const std::size_t colon =
      is_folder ? std::string::npos : path.find(':', path.find_first_of("*?"));
  const std::string item = colon == std::string::npos ? "" : path.substr(colon);
  const FormatEntry* format = nullptr;
  std::vector<Value> layers;
  for (const std::string& image : find_image_series(registry_, path.substr(0, colon), monitor)) {
    if (type_of(image) == fs::file_type::not_found) fail(image, ": no such file");
    const OpenFile layer = open_whole(image + item, options, monitor);
    layers.push_back(layer.value);
    if (format == nullptr) format = layer.format;
  }
  if (layers.empty())
    fail(is_folder ? "the folder holds no sensor files or images" : "no such file or folder");
  return {stack_layers(layers).with_origin(path), format};
}

}  // namespace plenor
