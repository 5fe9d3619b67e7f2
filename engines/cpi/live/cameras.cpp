#include "live/cameras.hpp"

#include "correlate/summary.hpp"
#include "operations.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

constexpr Index endless = Index{1} << 60;
constexpr Index longest_lag = 1 << 24;

Runs read_wanted(const Attributes& spans, Index lag) {
  if (lag < -longest_lag || lag > longest_lag) {
    refuse("--lag ", lag, ": a stream's is at most ", longest_lag, " frames");
  }
  const Index earliest = std::max<Index>(0, -lag);
  if (spans.is_none()) return {{earliest, endless}};
  Runs runs;
  for (std::size_t i = 0; i < spans.size(); i += 2) {
    const FrameRun run{spans.integers()[i], spans.integers()[i + 1]};
    const std::string flag = concat("--frames ", run.first, ':', run.count);
    if (run.first < 0 || run.count < 1 || run.first > endless || run.count > endless) {
      refuse(flag, " (first:count) selects no frames");
    }
    if (run.first < earliest) refuse(flag, " starts before B has a partner at --lag ", lag);
    if (!runs.empty() && run.first < runs.back().end()) {
      refuse(flag, " goes back: a stream's ranges must follow each other");
    }
    extend(runs, {run});
  }
  return runs;
}

Runs shifted(Runs runs, Index by) {
  for (FrameRun& run : runs) run.first += by;
  return runs;
}

}  // namespace

Runs intersection(const Runs& a, const Runs& b) {
  Runs both;
  for (auto i = a.begin(), j = b.begin(); i != a.end() && j != b.end();) {
    const Index first = std::max(i->first, j->first);
    const Index end = std::min(i->end(), j->end());
    if (first < end) both.push_back({first, end - first});
    ++(i->end() == end ? i : j);
  }
  return both;
}

void extend(Runs& runs, const Runs& later) {
  for (const FrameRun& run : later) {
    if (runs.empty() || runs.back().end() != run.first) runs.push_back({run.first, 0});
    runs.back().count += run.count;
  }
}

Index total(const Runs& runs) {
  Index sum = 0;
  for (const FrameRun& run : runs) sum += run.count;
  return sum;
}

std::vector<Index> spans_of(const Runs& runs) {
  std::vector<Index> spans;
  for (const FrameRun& run : runs) spans.insert(spans.end(), {run.first, run.count});
  return spans;
}

Cameras::Cameras(Job& job)
    : job_(job),
      lag_(job.parameter("lag").integer()),
      bin_t_(job.parameter("bin_t").integer()),
      block_(job.parameter("detrend").is_none() ? 0 : job.parameter("detrend").integer()),
      wanted_(read_wanted(job.parameter("frames"), lag_)) {
  const OperationDescriptor offline = cpi::reconstruct().descriptor;
  for (const Parameter& parameter : offline.parameters) {
    const Attributes& value = job.parameter(parameter.name);
    if (!value.is_none()) parameters_.set(parameter.name, value);
  }
  for (const Input& input : offline.inputs) {
    if (job.has_input(input.name)) others_.push_back({input.name, job.input(input.name)});
  }

  const Attributes& limit = job.parameter("timeout");
  const auto open = [&](const char* input) {
    return Stream(job, job.input(input), limit.is_number() ? limit.real() : 0);
  };
  if (!job.has_input("source_b")) {
    cameras_.push_back({open("source"), std::min<Index>(lag_, 0), std::max<Index>(lag_, 0)});
    return;
  }
  names_both_ = true;
  cameras_.push_back({open("source"), 0, 0});
  cameras_.push_back({open("source_b"), lag_, lag_});
}

// Linearising a short batch is biased, and a short one shows no aperture.
Index Cameras::enough() const {
  const Index sums = parameters_["aperture"] == "auto"    ? 4096
                     : parameters_["linearise"].boolean() ? 2048
                                                          : 1;
  return round_up(sums * bin_t_, unit());
}

Value Cameras::rehearse() {
  const Attributes aperture = parameters_["aperture"];
  // Any radius builds the same kernels.
  if (aperture == "auto")
    parameters_.set("aperture", 16 / std::max(std::abs(parameters_["mag_b"].real()), 1e-20));
  Value blank = reconstruct({{wanted_.front().first, round_up(1024, fewest())}});
  parameters_.set("aperture", aperture);
  const auto leaves_out = [](const Argument& other) {
    return other.value.spec().kind == Kind::array;
  };
  const auto rest = std::remove_if(others_.begin(), others_.end(), leaves_out);
  if (rest == others_.end()) return blank;
  others_.erase(rest, others_.end());
  fix_masks(blank.spec().attributes);
  const Summary summary = Summary::read(blank.spec());
  darks_ = {summary.a.dark, summary.b.dark};
  return blank;
}

/// Puts the masks that a result records in place of the masks and dark frames that led to them,
/// which every batch would otherwise read again.
void Cameras::fix_masks(const Attributes& recorded) {
  names_both_ = true;
  for (const auto& [letter, camera] :
       {std::pair('a', &cameras_.front()), {'b', &cameras_.back()}}) {
    const Attributes& roi = recorded[concat("roi_", letter)];
    parameters_.set(concat("roi_", letter), roi);
    const Attributes& values = recorded["arrays"][concat("mask_", letter)]["values"];
    if (values.is_none()) continue;
    const Shape& frame = camera->stream.frame().shape;
    const std::vector<Index>& place = roi.integers();
    std::vector<std::uint8_t> mask(frame.volume());
    for (Index y = 0; y < place[3]; ++y) {
      std::copy_n(values.integers().begin() + y * place[2], place[2],
                  mask.begin() + (place[1] + y) * frame[1] + place[0]);
    }
    others_.push_back({letter == 'a' ? "mask" : "mask_b",
                       job_.make_array(Spec::array(DType::uint8, frame), mask.data())});
  }
}

std::vector<Region> Cameras::windows_of(std::size_t camera) const {
  std::vector<Region> windows;
  for (const std::size_t sensor : {0, 1}) {
    if (cameras_.size() == 2 && sensor != camera) continue;
    const Attributes& given = job_.parameter(sensor == 0 ? "roi_a" : "roi_b");
    if (given.is_none()) return {};
    const std::vector<Index>& roi = given.integers();
    windows.push_back({{roi[1], roi[0]}, {roi[3], roi[2]}});
  }
  return windows;
}

void Cameras::start(Index history) {
  const auto or_zero = [&](const char* name) {
    return job_.parameter(name).is_none() ? Attributes(0) : job_.parameter(name);
  };
  for (std::size_t i = 0; i < cameras_.size(); ++i) {
    Camera& camera = cameras_[i];
    Capture capture;
    capture.windows = windows_of(i);
    capture.first = wanted_.front().first + camera.earliest;
    capture.end = wanted_.back().end() + camera.latest;
    capture.seconds = or_zero("duration").real();
    capture.queue = or_zero("queue").integer();
    capture.history = history + camera.latest - camera.earliest;
    capture.drops = job_.parameter("when_full") == "drop";
    camera.stream.advance(wanted_.front().first + camera.latest, 0);
    camera.stream.start(capture);
  }
}

Cameras::Arrival Cameras::wait(Index end, double seconds) {
  Arrival arrival{2 * endless, 0, endless};
  for (Camera& camera : cameras_) {
    const StreamState state = camera.stream.wait(end + camera.latest, seconds);
    const Index reach = state.arrived - camera.latest;
    // Once one camera falls short, waiting for the other would gain nothing.
    if (reach < end) seconds = 0;
    if (reach < arrival.end || (reach == arrival.end && state.ended && arrival.failure.empty())) {
      arrival.end = reach;
      arrival.ended = state.ended;
      arrival.failure = state.failure;
    }
    arrival.lost += state.lost;
    arrival.batch = std::min(arrival.batch, divide_up(state.capacity, 2));
  }
  return arrival;
}

Runs Cameras::held(Index first, Index end) const {
  const Runs pairs = intersection(wanted_, {{first, end - first}});
  return intersection(intersection(pairs, cameras_.front().stream.held()),
                      shifted(cameras_.back().stream.held(), -lag_));
}

Value Cameras::reconstruct(const Runs& pairs) {
  const Index first = pairs.front().first + std::min<Index>(lag_, 0);
  const FrameRun frames{first, pairs.back().end() + std::max<Index>(lag_, 0) - first};
  std::vector<Argument> arguments{{"frames", cameras_.front().stream.view(frames)}};
  if (names_both_) arguments.push_back({"frames_b", cameras_.back().stream.view(frames)});
  arguments.insert(arguments.end(), others_.begin(), others_.end());
  Attributes parameters = parameters_;
  parameters.set("frames", spans_of(shifted(pairs, -first)));
  const Value stack = job_.keep(job_.call("cpi.reconstruct", arguments, parameters));

  Spec spec = stack.spec();
  if (parameters_["aperture"] == "auto") {
    parameters_.set("aperture",
                    spec.attributes.has("aperture") ? spec.attributes["aperture"] : "all");
  }
  // A batch numbers its frames from 0, and a replayed stream may well repeat itself.
  spec.attributes.erase("sources");
  if (!darks_[0].empty() || !darks_[1].empty()) {
    Summary summary = Summary::read(spec);
    summary.a.dark = darks_[0];
    summary.b.dark = darks_[1];
    spec.attributes.set("arrays", summary.attributes()["arrays"]);
  }
  return job_.relabel(stack, spec);
}

// A frame leaves the queue with the first pair that needs it, so a lag never fills the queue.
void Cameras::advance(Index used, Index forgotten) {
  for (Camera& camera : cameras_) {
    camera.stream.advance(used + camera.latest, forgotten + camera.earliest);
  }
}

}  // namespace plenor::cpi
