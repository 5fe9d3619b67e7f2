// A file format: farbfeld is a header of 16 bytes, then big-endian 16-bit RGBA pixels. It reads and
// writes by region, so its files may be larger than memory.
#include <plenor/plugin/entry.hpp>

using namespace plenor;
using namespace plenor::plugin;

namespace {

constexpr std::string_view signature = "farbfeld";
using Header = std::array<std::uint8_t, 16>;

Index big_endian(const std::uint8_t* bytes, std::size_t count) {
  Index number = 0;
  for (std::size_t i = 0; i < count; ++i) number = number * 256 + bytes[i];
  return number;
}

void put_big_endian(Index number, std::uint8_t* bytes, std::size_t count) {
  for (; count-- > 0; number /= 256) bytes[count] = static_cast<std::uint8_t>(number);
}

struct FarbfeldReader : Reader {
  explicit FarbfeldReader(const FileRequest& request) : file(request.file()) {
    Header header{};
    file.read(0, header.data(), header.size());
    if (!std::equal(signature.begin(), signature.end(), header.begin())) fail("it is not farbfeld");
    spec = Spec::array(DType::uint16, {big_endian(&header[12], 4), big_endian(&header[8], 4), 4});
    if (file.size() < header.size() + spec.bytes()) fail("it is too short for a ", spec);
    concurrent = true;
  }

  void read(const Region& region, void* data) override {
    auto* bytes = static_cast<std::uint8_t*>(data);
    for_each_shared_run(spec.dtype, Region::whole(spec.shape), region,
                        [&](auto offset, auto at, auto count) {
                          file.read(sizeof(Header) + offset, bytes + at, count);
                        });
    for (Index i = 0; i < region.volume(); ++i) {
      static_cast<std::uint16_t*>(data)[i] = big_endian(bytes + 2 * i, 2);
    }
  }

  File file;
};

struct FarbfeldWriter : Writer {
  FarbfeldWriter(const FileRequest& request, const Spec& spec)
      : file(request.file(File::Mode::create)), whole(Region::whole(spec.shape)) {
    if (spec.dtype != DType::uint16 || spec.axes != "YXC" || spec.shape[2] != 4 ||
        std::max(spec.shape[0], spec.shape[1]) > UINT32_MAX) {
      refuse("farbfeld holds uint16 RGBA, not a ", spec);
    }
    Header header{};
    std::copy(signature.begin(), signature.end(), header.begin());
    put_big_endian(spec.shape[1], &header[8], 4);
    put_big_endian(spec.shape[0], &header[12], 4);
    file.write(0, header.data(), header.size());
    bytes = header.size() + spec.bytes();
  }

  void write(const Region& region, const void* data) override {
    std::vector<std::uint8_t> stored(byte_size(DType::uint16, region.size));
    for (std::size_t i = 0; i < stored.size() / 2; ++i) {
      put_big_endian(static_cast<const std::uint16_t*>(data)[i], &stored[2 * i], 2);
    }
    for_each_shared_run(DType::uint16, whole, region, [&](auto offset, auto at, auto count) {
      file.write(sizeof(Header) + offset, &stored[at], count);
    });
  }

  File file;
  Region whole;
};

}  // namespace

PLENOR_PLUGIN("farbfeld", plugin) {
  Format format;
  format.descriptor.name = "farbfeld";
  format.descriptor.summary = "Plain 16-bit RGBA";
  format.descriptor.extensions = {".ff"};
  format.descriptor.writes = {Kind::array};
  format.probe = [](const std::string& /*path*/, std::string_view head) {
    return head.substr(0, signature.size()) == signature ? 100 : 0;
  };
  format.open = [](const FileRequest& request) -> std::unique_ptr<Reader> {
    return std::make_unique<FarbfeldReader>(request);
  };
  format.create = [](const FileRequest& request, const Spec& spec) -> std::unique_ptr<Writer> {
    return std::make_unique<FarbfeldWriter>(request, spec);
  };
  plugin.add(format);
}
