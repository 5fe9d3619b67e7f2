#include "plenor/acc/files.hpp"

#include <filesystem>

#include "files/image_series.hpp"
#include "files/inputs.hpp"
#include "files/read_log.hpp"
#include "files/reader_storage.hpp"
#include "files/request.hpp"
#include "files/selection.hpp"
#include "files/stored_order.hpp"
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

/// Removes what a reader tells only the host.
Attributes take_attribute(Value& value, std::string_view name) {
  Attributes taken = value.spec().attributes[name];
  if (taken.is_none()) return taken;
  Spec spec = value.spec();
  spec.attributes.erase(name);
  value = value.relabelled(spec);
  return taken;
}

/// Whether a part has all the planes and channels, though perhaps not all of each.
bool has_all_planes(const Spec& part, const Spec& whole) {
  const auto planes = [](const Spec& spec) {
    return spec.shape.volume() / std::max<Index>(spec.extent('Y') * spec.extent('X'), 1);
  };
  return planes(part) == planes(whole);
}

}  // namespace

Files::Files(const Registry& registry, std::size_t memory)
    : registry_(registry),
      memory_(memory),
      cache_(std::make_shared<BlockCache>(memory / 4)),
      log_(std::make_shared<ReadLog>()) {}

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
  std::vector<OpenFile> indices;
  std::vector<Spec> wholes;
  for (const std::string& path : paths) {
    OpenFile& file = files.emplace_back(open_whole(path, options.format_options, monitor));
    take_attribute(file.value, "file_set");
    if (take_attribute(file.value, "has_palette") == true) {
      Monitor unheard;
      Attributes as_indices = options.format_options;
      indices.push_back(open_whole(path, as_indices.set("palette", "indices"), unheard));
    }
    wholes.push_back(file.value.spec());
  }
  apply(options, slices, files);
  for (std::size_t i = 0; i < files.size(); ++i) {
    Value& value = files[i].value;
    if (value.spec().kind != Kind::array) continue;
    for (const OpenFile& other : indices) {
      if (other.value.origin() != paths[i] || value.spec().extent('C') != wholes[i].extent('C')) {
        continue;
      }
      const std::string axes = options.axes.substr(0, other.value.spec().axes.size());
      Value part = axes.size() == other.value.spec().axes.size() ? with_axes(other.value, axes)
                                                                 : other.value;
      std::vector<Slice> own;
      std::copy_if(slices.begin(), slices.end(), std::back_inserter(own),
                   [&](const Slice& slice) { return slice.axis_in(part.spec()) >= 0; });
      value = with_indices(value, select(part, own));
    }
    const FileRequest::Names names = split_item(paths[i]);
    if (type_of(names.path) == fs::file_type::regular) {
      log_->add(names.path, names.item, value, has_all_planes(value.spec(), wholes[i]));
    }
  }
  return files;
}

OpenFile Files::open_whole(const std::string& path, const Attributes& options,
                           Monitor& monitor) const {
  monitor.throw_if_cancelled();
  return about(path, [&]() -> OpenFile {
    const FileRequest::Names names = split_item(path);
    const FormatEntry* format = format_of(registry_, names.path);
    if (format == nullptr) return open_series(path, options, monitor);
    if (type_of(path) == fs::file_type::directory) ImageFolder(registry_, path).require_no_rival();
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
    const Value value =
        spec.kind == Kind::array
            ? in_meant_order({spec, reader_storage(reader, spec, path, state, cache_)})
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
  const ImageFolder folder(registry_, path.substr(0, colon));
  if (folder.names().empty()) {
    fail(is_folder ? "the folder holds no sensor files or images" : "no such file or folder");
  }
  const auto open_layer = [&](const std::string& name) {
    const std::string image = folder.path_of(name);
    if (type_of(image) == fs::file_type::not_found) fail(image, ": no such file");
    return open_whole(image + item, options, monitor);
  };
  // Each file of an OME set reads as the whole set.
  const auto set_of = [](const OpenFile& file) -> const Attributes& {
    return file.value.spec().attributes["file_set"];
  };
  if (lower_case(folder.names().front()).find(".ome.") != std::string::npos) {
    const OpenFile first = open_layer(folder.names().front());
    if (set_of(first) == folder.names().size())
      return {first.value.with_origin(path), first.format};
  }
  FileSeries series = folder.choose_series(monitor);
  const FormatEntry* format = nullptr;
  std::vector<Value> layers;
  for (const std::string& name : series.names) {
    const OpenFile layer = open_layer(name);
    if (!set_of(layer).is_none()) {
      if (set_of(layer) == series.names.size())
        return {layer.value.with_origin(path), layer.format};
      fail(name, " is one of a set of ", set_of(layer),
           " files that make up an image; name one file to read its set");
    }
    layers.push_back(layer.value);
    if (format == nullptr) format = layer.format;
  }
  return {join_series(path, std::move(series), std::move(layers), options["gaps"], monitor)
              .with_origin(path),
          format};
}

}  // namespace plenor
