// One-bit frames from photon-counting sensors, as (T, Y, X) packed bits.
#include <filesystem>
#include <optional>

#include "acquisition.hpp"
#include "common/dense.hpp"
#include "layout.hpp"
#include "pipe.hpp"
#include "plenor/plugin/entry.hpp"

namespace plenor::spad {
namespace {

using formats::Byte;
using plugin::File;

bool ends_in_trailer(const plugin::FileRequest& request, const std::string& path, Index size,
                     const Layout& layout) {
  const auto length = static_cast<Index>(layout.trailer.size());
  if (size <= length || size % layout.frame_bytes() != length) return false;
  std::string end(length, '\0');
  File(request.host, path, File::Mode::read).read(size - length, end.data(), end.size());
  return end == layout.trailer;
}

Index count_frames(const plugin::FileRequest& request, const std::string& path,
                   const Layout& layout) {
  std::error_code fault;
  const auto size =
      static_cast<Index>(std::filesystem::file_size(std::filesystem::u8path(path), fault));
  if (fault) fail(fault.message());
  if (size == 0) fail("the file is empty");
  if (size % layout.frame_bytes() != 0 && !ends_in_trailer(request, path, size, layout)) {
    fail("the file is cut off, or of another --layout: its ", size, " bytes are ",
         size / layout.frame_bytes(), " ", layout.name, " frames of ", layout.frame_bytes(),
         " bytes, and ", size % layout.frame_bytes(), " bytes more");
  }
  return size / layout.frame_bytes();
}

/// Bare bits do not tell their sensor, and one SPAD512 frame has the size of two of SwissSPAD2. But
/// the SPAD512's program names its files RAW00000.bin and so on, and its dumps end in a trailer.
Layout layout_for(const plugin::FileRequest& request, const std::string& first_file) {
  Layout chosen = chosen_layout(request.options);
  if (request.options.has("layout") || request.options.has("frame_size")) return chosen;
  Layout spad512 = chosen_layout(Attributes::group({{"layout", "spad512"}}));
  const std::filesystem::path file = std::filesystem::u8path(first_file);
  std::error_code fault;
  const auto size = static_cast<Index>(std::filesystem::file_size(file, fault));
  if (!fault && ends_in_trailer(request, first_file, size, spad512)) return spad512;
  const NumberedName name(file.filename().u8string());
  if (name.numbers.empty() || size % spad512.frame_bytes() != 0) return chosen;
  const std::size_t last = name.numbers.size() - 1;
  if (name.label(last) != "raw" && name.label(0) != "raw") return chosen;
  if (name.text.size() == 12 && formats::starts_with(name.text, "RAW0")) return spad512;
  refuse(
      "it is named like a SPAD512's file, but nothing in it tells its sensor; give --layout "
      "spad512 or --layout swissspad2");
}

/// Holds a path and a number per file, and opens only the file that it is reading.
class FrameReader : public plugin::Reader {
 public:
  FrameReader(const plugin::FileRequest& request, const FileSeries& files)
      : request_(request), layout_(layout_for(request, files.names.front())), paths_(files.names) {
    std::vector<Index> lengths;
    for (const std::string& path : paths_) {
      naming(path, [&] { lengths.push_back(count_frames(request_, path, layout_)); });
      starts_.push_back(starts_.back() + lengths.back());
    }
    spec = Spec::array(DType::bit, layout_.shape(starts_.back()), "TYX",
                       Attributes::group({{"layout", layout_.name}}));
    const std::string gaps = describe_gaps(files, lengths, spec.attributes);
    if (!gaps.empty()) request.warn(gaps);
    concurrent = true;
  }

  void read(const Region& region, void* data) override {
    auto* target = static_cast<Byte*>(data);
    const auto after = std::upper_bound(starts_.begin(), starts_.end(), region.start[0]);
    for (auto file = after - starts_.begin() - 1; starts_[file] < region.end(0); ++file) {
      const Shape frames = layout_.shape(starts_[file + 1] - starts_[file]);
      Region part = region;
      part.start[0] -= starts_[file];
      part = part.clipped(frames);
      naming(paths_[file], [&] {
        read_file(File(request_.host, paths_[file], File::Mode::read), frames, part, target);
      });
      target += byte_size(DType::bit, part.size);
    }
  }

 private:
  /// The host names the acquisition in a message; this adds which of its files is meant.
  template <class Body>
  void naming(const std::string& path, Body&& body) const {
    if (path == request_.path) return body();
    const std::string folder = (std::filesystem::u8path(request_.path) / "").u8string();
    about(formats::starts_with(path, folder) ? path.substr(folder.size()) : path, body);
  }

  void read_file(const File& file, const Shape& frames, const Region& region, Byte* target) const {
    if (layout_.is_row_by_row()) {
      formats::DenseArray{0, DType::bit, frames}.read(file, region, target);
      return formats::tidy_bits(target, region.size, layout_.order == Layout::Order::rows_reversed);
    }
    const formats::DenseArray lines{
        0, DType::uint8, {frames[0], layout_.lines(), layout_.line_bytes()}};
    const auto [first, end] = layout_.lines_of(region);
    constexpr Index batch = 8;
    formats::Bytes stored(batch * (end - first) * layout_.line_bytes());
    for (Index frame = region.start[0]; frame < region.end(0); frame += batch) {
      const Region part = region.with(0, frame, std::min(frame + batch, region.end(0)));
      lines.read(file, {{frame, first, 0}, {part.size[0], end - first, layout_.line_bytes()}},
                 stored.data());
      layout_.decode(stored.data(), part, target);
      target += byte_size(DType::bit, part.size);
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
        layout_(chosen_layout(request.options)),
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
    frames_per_file_ = to_folder_ ? Layout::frames_per_file : spec.shape.volume() / block.volume();
    if (to_folder_) std::filesystem::create_directory(std::filesystem::u8path(request.path));
  }

  void write(const Region& region, const void* data) override {
    const auto* source = static_cast<const Byte*>(data);
    formats::Bytes packed;
    if (!packed_) source = (packed = pack(source, region.volume())).data();
    formats::Bytes stored;
    if (layout_.order != Layout::Order::rows) {
      stored.resize(byte_size(DType::bit, region.size));
      for (std::size_t at = 0; at < stored.size(); at += layout_.frame_bytes()) {
        layout_.encode(source + at, stored.data() + at);
      }
      source = stored.data();
    }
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

  formats::Bytes pack(const Byte* pixels, Index count) const {
    const Byte largest = *std::max_element(pixels, pixels + count);
    if (largest > 1) refuse("sensor files hold only zeros and ones, not ", int{largest});
    const Index columns = layout_.columns;
    const Index row_bytes = divide_up(columns, 8);
    formats::Bytes packed(count / columns * row_bytes);
    for (Byte* row = packed.data(); row < packed.data() + packed.size(); row += row_bytes) {
      for (Index x = 0; x < columns; ++x) row[x >> 3] |= *pixels++ << (x & 7);
    }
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
      "spad",          "One-bit sensor frames: a .bin file, a folder tree of them, or a list",
      {".bin", "/"},   true,
      {Kind::array},   {"frames"},
      layout_options()};
  spad.probe = probe;
  spad.open = [](const plugin::FileRequest& request) -> std::unique_ptr<plugin::Reader> {
    return std::make_unique<FrameReader>(request, find_files(request.path));
  };
  spad.create = [](const plugin::FileRequest& request,
                   const Spec& spec) -> std::unique_ptr<plugin::Writer> {
    return std::make_unique<FrameWriter>(request, spec);
  };
  return spad;
}

}  // namespace
}  // namespace plenor::spad

PLENOR_PLUGIN("spad", plugin) {
  plugin.add(plenor::spad::format());
  plugin.add(offer(plenor::spad::pipe_source()));
}
