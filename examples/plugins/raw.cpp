// A file format: bare bytes, one per pixel, with the width as an option. It reads and writes by
// region, so its files may be larger than memory.
#include <plenor/plugin/entry.hpp>

using namespace plenor;
using namespace plenor::plugin;

namespace {

struct RawReader : Reader {
  explicit RawReader(const FileRequest& request) : file(request.file()) {
    if (!request.options.has("raw_width")) refuse("a raw file needs --raw-width");
    const Index width = request.options["raw_width"].integer();
    const auto size = static_cast<Index>(file.size());
    if (size % width != 0) fail("its ", size, " bytes are no whole number of rows of ", width);
    spec = Spec::array(DType::uint8, {size / width, width});
    concurrent = true;
  }

  void read(const Region& region, void* data) override {
    for_each_shared_run(spec.dtype, Region::whole(spec.shape), region,
                        [&](auto offset, auto at, auto count) {
                          file.read(offset, static_cast<char*>(data) + at, count);
                        });
  }

  File file;
};

struct RawWriter : Writer {
  RawWriter(const FileRequest& request, const Spec& spec)
      : file(request.file(File::Mode::create)), whole(Region::whole(spec.shape)) {
    if (spec.dtype != DType::uint8 || spec.shape.rank() != 2) fail("it cannot hold a ", spec);
    bytes = spec.bytes();
  }

  void write(const Region& region, const void* data) override {
    for_each_shared_run(DType::uint8, whole, region, [&](auto offset, auto at, auto count) {
      file.write(offset, static_cast<const char*>(data) + at, count);
    });
  }

  File file;
  Region whole;
};

}  // namespace

PLENOR_PLUGIN("raw", plugin) {
  Format raw;
  raw.descriptor.name = "raw";
  raw.descriptor.summary = "Bare bytes, one per pixel";
  raw.descriptor.extensions = {".raw"};
  raw.descriptor.writes = {Kind::array};
  raw.descriptor.options = {
      Parameter::integer("raw_width", "The pixels in a row").at_least(1).optional()};
  raw.open = [](const FileRequest& request) -> std::unique_ptr<Reader> {
    return std::make_unique<RawReader>(request);
  };
  raw.create = [](const FileRequest& request, const Spec& spec) -> std::unique_ptr<Writer> {
    return std::make_unique<RawWriter>(request, spec);
  };
  plugin.add(raw);
}
