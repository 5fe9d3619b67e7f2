// One-bit frames from photon-counting sensors, as (T, Y, X) packed bits.
#include <filesystem>
#include <optional>

#include "acquisition.hpp"
#include "common/dense.hpp"
#include "layout.hpp"
#include "plenor/plugin/entry.hpp"

namespace plenor::spad {
namespace {

using formats::Byte;
using plugin::File;

Index count_frames(const std::string& path, const Layout& layout) {
  std::error_code fault;
  const auto size = static_cast<Index>(std::filesystem::file_size(path, fault));
  if (fault) fail(fault.message());
  if (size == 0) fail("the file is empty");
  if (size % layout.frame_bytes() != 0) {
    fail("the file is cut off, or of another --layout: its ", size, " bytes are ",
         size / layout.frame_bytes(), " ", layout.name, " frames of ", layout.frame_bytes(),
         " bytes, and ", size % layout.frame_bytes(), " bytes more");
  }
  return size / layout.frame_bytes();
}

/// Holds a path and a number per file, and opens only the file that it is reading.
class FrameReader : public plugin::Reader {
 public:
  explicit FrameReader(const plugin::FileRequest& request)
      : request_(request), layout_(chosen_layout(request)), paths_(find_files(request.path)) {
    for (const std::string& path : paths_) {
      naming(path, [&] { starts_.push_back(starts_.back() + count_frames(path, layout_)); });
    }
    spec = Spec::array(DType::bit, layout_.shape(starts_.back()), "TYX",
                       Attributes::group({{"layout", layout_.name}}));
    concurrent = true;
  }

  void read(const Region& region, void* data) override {
    auto* target = static_cast<Byte*>(data);
    const auto after = std::upper_bound(starts_.begin(), starts_.end(), region.start[0]);
    for (auto file = after - starts_.begin() - 1; starts_[file] < region.end(0); ++file) {
      const formats::DenseArray frames{0, DType::bit,
                                       layout_.shape(starts_[file + 1] - starts_[file])};
      Region part = region;
      part.start[0] -= starts_[file];
      part = part.clipped(frames.shape);
      naming(paths_[file], [&] {
        frames.read(File(request_.host, paths_[file], File::Mode::read), part, target);
      });
      target += byte_size(DType::bit, part.size);
    }
    clear_padding(static_cast<Byte*>(data), region.size);
  }

 private:
  /// The host names the acquisition in a message; this adds which of its files is meant.
  template <class Body>
  void naming(const std::string& path, Body&& body) const {
    if (path == request_.path) return body();
    const std::string folder = (std::filesystem::u8path(request_.path) / "").u8string();
    about(formats::starts_with(path, folder) ? path.substr(folder.size()) : path, body);
  }

  static void clear_padding(Byte* rows, const Shape& size) {
    if (size[2] % 8 == 0) return;
    const Index row_bytes = divide_up(size[2], 8);
    for (Index row = 1; row <= size[0] * size[1]; ++row) {
      rows[row * row_bytes - 1] &= (1U << size[2] % 8) - 1;
    }
  }

  plugin::FileRequest request_;
  Layout layout_;
  std::vector<std::string> paths_;
  std::vector<Index> starts_{0};  ///< the first frame of each file, and then the total
};

/// Writes one .bin file, or a folder of them as the sensor would.
class FrameWriter : public plugin::Writer {
 public:
  FrameWriter(const plugin::FileRequest& request, const Spec& spec)
      : request_(request),
        layout_(chosen_layout(request)),
        packed_(spec.dtype == DType::bit),
        to_folder_(!is_sensor_file(request.name)) {
    const int rank = spec.shape.rank();
    if (rank < 2 || rank > 3 || spec.shape[rank - 2] != layout_.rows ||
        spec.shape.back() != layout_.columns || spec.shape.volume() == 0 ||
        (!packed_ && spec.dtype != DType::uint8)) {
      refuse(to_folder_ ? "a name with no extension stands for a folder of sensor files. " : "",
             layout_.name, " files hold one-bit frames of ", layout_.rows, " x ", layout_.columns,
             ", but this is a ", spec, "; write TIFF, HDF5 or npy");
    }
    block = rank == 2 ? spec.shape : layout_.shape(1);
    bytes = byte_size(DType::bit, spec.shape);
    frames_per_file_ = to_folder_ ? layout_.frames_per_file : spec.shape.volume() / block.volume();
    if (to_folder_) std::filesystem::create_directory(request.path);
  }

  void write(const Region& region, const void* data) override {
    const auto* source = static_cast<const Byte*>(data);
    formats::Bytes packed;
    if (!packed_) source = (packed = pack(source, region.volume())).data();
    for (Index left = region.volume() / block.volume(); left > 0;) {
      const Index within = written_ % frames_per_file_;
      if (within == 0) file_.emplace(request_.host, next_path(), File::Mode::create);
      const Index frames = std::min(left, frames_per_file_ - within);
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the first frame opens a file
      file_->write(within * layout_.frame_bytes(), source, frames * layout_.frame_bytes());
      source += frames * layout_.frame_bytes();
      written_ += frames;
      left -= frames;
    }
  }

 private:
  std::string next_path() const {
    if (!to_folder_) return request_.path;
    return concat(request_.path, "/filename", written_ / frames_per_file_, ".bin");
  }

  static formats::Bytes pack(const Byte* pixels, Index count) {
    const Byte largest = *std::max_element(pixels, pixels + count);
    if (largest > 1) refuse("sensor files hold only zeros and ones, not ", int{largest});
    formats::Bytes packed(count / 8);
    for (Index i = 0; i < count; ++i) packed[i >> 3] |= pixels[i] << (i & 7);
    return packed;
  }

  plugin::FileRequest request_;
  Layout layout_;
  bool packed_;
  bool to_folder_;
  Index frames_per_file_ = 0;
  Index written_ = 0;
  std::optional<File> file_;
};

plugin::Format format() {
  plugin::Format spad;
  spad.descriptor = {
      "spad",           "One-bit sensor frames: a .bin file, a folder tree of them, or a list",
      {".bin", "/"},    true,
      {Kind::array},    {"frames"},
      {layout_option()}};
  spad.probe = probe;
  spad.open = [](const plugin::FileRequest& request) -> std::unique_ptr<plugin::Reader> {
    return std::make_unique<FrameReader>(request);
  };
  spad.create = [](const plugin::FileRequest& request,
                   const Spec& spec) -> std::unique_ptr<plugin::Writer> {
    return std::make_unique<FrameWriter>(request, spec);
  };
  return spad;
}

}  // namespace
}  // namespace plenor::spad

PLENOR_PLUGIN("spad", plugin) { plugin.add(plenor::spad::format()); }
