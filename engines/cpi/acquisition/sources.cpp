#include "acquisition/sources.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

std::vector<FrameRange> ranges_in(const Attributes& spans) {
  std::vector<FrameRange> ranges;
  if (spans.type() != Attributes::Type::integers) return ranges;
  for (std::size_t i = 0; i + 1 < spans.size(); i += 2) {
    const auto sane = [](Index number) { return std::clamp<Index>(number, 0, max_elements); };
    ranges.push_back({sane(spans.integers()[i]), sane(spans.integers()[i + 1])});
  }
  return ranges;
}

std::vector<Index> spans_of(const std::vector<FrameRange>& ranges) {
  std::vector<Index> spans;
  for (const FrameRange& range : ranges) spans.insert(spans.end(), {range.first, range.count});
  return spans;
}

/// FNV-1a, over bytes. It also tells whether they were varied enough to name an acquisition.
struct Checksum {
  std::uint64_t value = 0xCBF29CE484222325;
  Index changes = 0;
  std::uint8_t last = 0;

  template <class T>
  void add(const std::vector<T>& elements) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(elements.data());
    for (std::size_t i = 0; i < elements.size() * sizeof(T); ++i) {
      value = (value ^ bytes[i]) * 0x100000001B3;
      changes += bytes[i] != std::exchange(last, bytes[i]) ? 1 : 0;
    }
  }
};

/// The frames that a camera has lost before one that it has.
Index lost_before(const Value& camera, Index frame) {
  Index lost = 0;
  for (const auto& gap : camera.spec().attributes["gaps"].members()) {
    if (gap.value["at"].integer() <= frame)
      lost += std::max<Index>(gap.value["count"].integer(), 1);
  }
  return lost;
}

}  // namespace

// The first frames stay the same when a folder grows. If they are dark, later ones have to tell.
Attributes sources_of(Job& job, const Value& frames, const std::vector<FrameRange>& ranges) {
  constexpr Index enough_changes = 256;
  const Shape& shape = frames.shape();
  const Index rows = std::clamp<Index>((1 << 18) / shape[2], 1, shape[1]);
  Checksum sum;
  for (Index t = 0; t < shape[0] && (t < 4 || sum.changes < enough_changes); t += 1 + t / 4) {
    const Region part{{t, (shape[1] - rows) / 2, 0}, {1, rows, shape[2]}};
    if (frames.dtype() == DType::bit) {
      sum.add(job.read<std::uint8_t>(frames, part));
    } else {
      visit_dtype(frames.dtype(),
                  [&](auto zero) { sum.add(job.read<decltype(zero)>(frames, part)); });
    }
  }
  Attributes sources = Attributes::group();
  if (sum.changes >= enough_changes / 8) sources.set(concat("run_", sum.value), spans_of(ranges));
  return sources;
}

std::optional<FrameRange> shared_frames(const Attributes& sources, const Attributes& others) {
  for (const auto& [name, spans] : sources.members()) {
    for (const FrameRange& ours : ranges_in(spans)) {
      for (const FrameRange& theirs : ranges_in(others[name])) {
        const Index first = std::max(ours.first, theirs.first);
        const Index end = std::min(ours.first + ours.count, theirs.first + theirs.count);
        if (first < end) return FrameRange{first, end - first};
      }
    }
  }
  return std::nullopt;
}

void add_sources(Attributes& sources, const Attributes& others) {
  for (const auto& [name, spans] : others.members()) {
    std::vector<FrameRange> ranges = ranges_in(sources[name]);
    for (const FrameRange& range : ranges_in(spans)) ranges.push_back(range);
    sources.set(name, spans_of(ranges));
  }
}

// B is right if it has lost as many frames as A. A user who has counted them may say so with --lag.
void check_gaps(const std::vector<Value>& cameras, const std::vector<FrameRange>& ranges,
                Index lag) {
  const auto shift = [&](Index frame) {
    return lost_before(cameras[0], frame) - lost_before(cameras[1], frame + lag);
  };
  const Index first = ranges.front().first;
  const Index allowed = lag != 0 && std::abs(lag - shift(first)) < std::abs(lag) ? shift(first) : 0;
  for (const std::size_t camera : {0, 1}) {
    for (const auto& member : cameras[camera].spec().attributes["gaps"].members()) {
      const Attributes& gap = member.value;
      const Index at = gap["at"].integer() - (camera == 1 ? lag : 0);
      for (const FrameRange& range : ranges) {
        const Index frame = std::max(at, range.first);
        if (frame >= range.first + range.count || shift(frame) == allowed) continue;
        // Where both have the same gap, only the few pairs that --lag takes across it are wrong.
        if (lag != 0 && shift(frame + std::abs(lag)) == allowed) continue;
        fail(cameras[camera].origin(), " lacks ", gap["missing"], ", so from frame ", frame,
             " on, the cameras' frames would be paired wrongly: restore it, take the same files ",
             "out of both, or choose the frames before it with --frames");
      }
    }
  }
}

// Cameras may also count differently, or by the clock, so this is no proof.
void warn_of_other_starts(Job& job, const std::vector<Value>& cameras) {
  constexpr double most_lost = 3;
  const Attributes& a = cameras[0].spec().attributes["first_number"];
  const Attributes& b = cameras[1].spec().attributes["first_number"];
  if (!a.is_number() || !b.is_number() || a == b || std::abs(a.real() - b.real()) > most_lost)
    return;
  job.warn(concat("the files of ", cameras[0].origin(), " start at number ", a, ", and those of ",
                  cameras[1].origin(), " at ", b,
                  ": if one camera has lost its first, the frames are ",
                  "paired wrongly. cpi.inspect measures the lag"));
}

}  // namespace plenor::cpi
