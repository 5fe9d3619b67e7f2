#include "streams/frame_windows.hpp"

namespace plenor {
namespace {

using plugin::FrameRun;

Region during(const FrameRun& run, const Region& window) {
  return {{run.first, window.start[0], window.start[1]},
          {run.count, window.size[0], window.size[1]}};
}

/// A row of a window is a few bytes, for which a call to memcpy costs more than the copy.
void copy_row(const std::byte* from, std::byte* to, Index bytes) {
  if (bytes >= 8 && bytes <= 16) {
    std::memcpy(to, from, 8);
    std::memcpy(to + bytes - 8, from + bytes - 8, 8);
  } else if (bytes >= 4 && bytes < 8) {
    std::memcpy(to, from, 4);
    std::memcpy(to + bytes - 4, from + bytes - 4, 4);
  } else {
    std::memcpy(to, from, bytes);
  }
}

/// As copy_shared, for blocks of frames.
void copy_frames(DType dtype, const void* from, const Region& from_region, void* to,
                 const Region& to_region) {
  const Region source = in_bytes(dtype, from_region);
  const Region target = in_bytes(dtype, to_region);
  const Region shared = source.intersection(target);
  if (shared.empty()) return;
  const Index bytes = shared.size[2];
  const Index source_pitch = source.size[2];
  const Index target_pitch = target.size[2];
  if (source_pitch == bytes && target_pitch == bytes) {
    return copy_shared(dtype, from, from_region, to, to_region);
  }
  const auto offset_in = [&](const Region& block, Index frame) {
    const Index row = (frame - block.start[0]) * block.size[1] + shared.start[1] - block.start[1];
    return row * block.size[2] + shared.start[2] - block.start[2];
  };
  for (Index frame = shared.start[0]; frame < shared.end(0); ++frame) {
    const std::byte* rows = static_cast<const std::byte*>(from) + offset_in(source, frame);
    std::byte* copies = static_cast<std::byte*>(to) + offset_in(target, frame);
    for (Index row = 0, count = shared.size[1]; row < count; ++row) {
      copy_row(rows + row * source_pitch, copies + row * target_pitch, bytes);
    }
  }
}

class WindowStorage : public Storage {
 public:
  WindowStorage(DType dtype, Index first, Windows windows, FrameBlocks blocks)
      : dtype_(dtype), first_(first), windows_(std::move(windows)), blocks_(std::move(blocks)) {}

  void read(const Region& region, void* data) const override {
    Region numbered = region;
    numbered.start[0] += first_;
    std::memset(data, 0, byte_size(dtype_, region.size));
    auto block = std::partition_point(blocks_.begin(), blocks_.end(), [&](const auto& earlier) {
      return earlier->run.end() <= numbered.start[0];
    });
    for (; block != blocks_.end() && (*block)->run.first < numbered.end(0); ++block) {
      for (std::size_t i = 0; i < windows_.size(); ++i) {
        copy_frames(dtype_, (*block)->windows[i].data(), during((*block)->run, windows_[i]), data,
                    numbered);
      }
    }
  }
  bool in_memory() const override { return true; }

 private:
  DType dtype_;
  Index first_;
  Windows windows_;
  FrameBlocks blocks_;
};

}  // namespace

Windows settle_windows(const Spec& frame, Windows windows) {
  const Region whole = Region::whole(frame.shape);
  for (Region& window : windows) {
    if (!whole.contains(window) || window.empty()) {
      refuse("a window of ", window.size, " is empty, or outside a frame of ", frame.shape);
    }
    if (frame.dtype == DType::bit) window = window.aligned({1, 8}).clipped(frame.shape);
  }
  return windows.empty() ? Windows{whole} : windows;
}

Region bounds_of(const Windows& windows) {
  Region bounds = windows.front();
  for (const Region& window : windows) {
    for (const int axis : {0, 1}) {
      bounds = bounds.with(axis, std::min(bounds.start[axis], window.start[axis]),
                           std::max(bounds.end(axis), window.end(axis)));
    }
  }
  return bounds;
}

std::size_t window_bytes(DType dtype, const Windows& windows) {
  std::size_t bytes = 0;
  for (const Region& window : windows) bytes += byte_size(dtype, window.size);
  return bytes;
}

std::shared_ptr<const FrameBlock> crop(DType dtype, const plugin::Delivery& delivery,
                                       const FrameRun& run, const Windows& windows) {
  FrameBlock block{run, {}};
  for (const Region& window : windows) {
    const Region part = during(run, window);
    std::vector<std::byte>& copy = block.windows.emplace_back(byte_size(dtype, part.size));
    copy_frames(dtype, delivery.data, delivery.region, copy.data(), part);
  }
  return std::make_shared<const FrameBlock>(std::move(block));
}

Value windowed_frames(const Spec& frame, const FrameRun& frames, Windows windows,
                      FrameBlocks blocks) {
  const Shape shape{frames.count, frame.shape[0], frame.shape[1]};
  return {Spec::array(frame.dtype, shape, "TYX", frame.attributes),
          std::make_shared<WindowStorage>(frame.dtype, frames.first, std::move(windows),
                                          std::move(blocks))};
}

}  // namespace plenor
