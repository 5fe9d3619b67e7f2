// cpi.live: the host captures frames into a queue, this plan turns each batch into a new stack, and
// the host shows or saves what is published. The three run side by side.
#include <chrono>
#include <cmath>

#include "live/live_stack.hpp"
#include "operations.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// Beyond this, a record of the frames in the stack would outgrow its use.
constexpr std::size_t most_recorded_runs = 1000;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// The first `count` pairs.
Runs first_of(const Runs& runs, Index count) {
  Runs some;
  for (auto run = runs.begin(); run != runs.end() && count > 0; count -= some.back().count) {
    some.push_back({run->first, std::min(run->count, count)});
    ++run;
  }
  return some;
}

class Live {
 public:
  explicit Live(Job& job)
      : job_(job),
        window_(job.parameter("window").is_none() ? 0 : job.parameter("window").integer()),
        cameras_(job),
        stack_(job, cameras_, window_),
        done_(cameras_.wanted().front().first) {}

  void run() {
    if (window_ > 0 && window_ < 2 * cameras_.unit() - 1) {
      refuse("--window ", window_,
             " must hold two blocks or sums of --detrend and --bin-t, which is ",
             2 * cameras_.unit(), " frames");
    }
    stack_.rehearse(cameras_.rehearse());
    cameras_.start(window_);
    try {
      take_all();
    } catch (const Error&) {
      if (updates_ > 0) job_.note(summary());
      throw;
    }
    if (stack_.empty()) {
      fail(arrival_.failure.empty() ? "the stream ended before any frame that could be used"
                                    : arrival_.failure);
    }
    stack_.fill_window();
    const auto outputs = make_outputs();
    job_.note(summary());
    for (const auto& [name, value] : outputs) {
      job_.publish(name, value);
      job_.set_output(name, value);
    }
    if (!arrival_.failure.empty()) fail(arrival_.failure);
    if (job_.parameter("duration").is_none() && asked_for() > used_ + dropped_) {
      job_.warn(concat("the stream ended after ", used_ + dropped_, " of the ", asked_for(),
                       " frames that --frames asks for"));
    }
  }

 private:
  /// A batch is whatever has come since the last. So when the work falls behind, batches grow, and
  /// the cost of refocusing each is spread over more frames.
  void take_all() {
    const double period = 1 / job_.parameter("updates").real();
    for (double due = 0; !arrival_.ended || done_ < arrival_.end;) {
      show_progress();
      arrival_ = cameras_.wait(std::max(done_, seen_) + 1, 0.25);
      if (arrival_.batch < cameras_.unit()) {
        refuse("the queue must hold two blocks or sums of --detrend and --bin-t: give --queue ",
               2 * cameras_.unit());
      }
      if (arrival_.end <= done_) continue;
      if (started_ == 0) due = (started_ = now()) + std::min(period, 0.1);
      arrival_ = cameras_.wait(done_ + arrival_.batch, due - now());
      due = std::max(std::min(due, now()) + period, now());
      take_batch();
    }
  }

  void take_batch() {
    Runs pairs = first_of(cameras_.held(done_, arrival_.end), arrival_.batch);
    Index end = total(pairs) == arrival_.batch ? pairs.back().end() : arrival_.end;
    if (!pairs.empty() && !(arrival_.ended && end == arrival_.end)) {
      const Index whole = total(pairs) / cameras_.unit() * cameras_.unit();
      if (whole < cameras_.enough() && arrival_.end - done_ < arrival_.batch) {
        seen_ = arrival_.end;
        return;
      }
      if (whole > 0 && whole < total(pairs)) end = (pairs = first_of(pairs, whole)).back().end();
    }
    const Index missing =
        total(intersection(cameras_.wanted(), {{done_, end - done_}})) - total(pairs);
    if (missing > 0 && dropped_ == 0) {
      job_.warn(arrival_.lost > 0 ? "frames are being dropped by the source"
                                  : "frames are being dropped, because the queue is full");
    }
    if (!pairs.empty()) {
      stack_.add(pairs);
      ++updates_;
    }
    dropped_ += missing;
    used_ += total(pairs);
    done_ = end;
    cameras_.advance(done_, std::min(done_, stack_.oldest_needed()));
    if (pairs.empty() || stack_.empty()) return;
    seconds_ = now() - started_;
    for (const auto& [name, value] : make_outputs()) job_.publish(name, value);
  }

  /// The counts depend on the frames alone, and the rest on the clock.
  Attributes counts() const {
    const Runs pairs = stack_.pairs();
    Attributes counts = Attributes::group({{"in_stack", total(pairs)},
                                           {"received", used_},
                                           {"dropped", dropped_},
                                           {"dropped_by_source", arrival_.lost}});
    if (pairs.size() <= most_recorded_runs) counts.set("ranges", spans_of(pairs));
    return counts;
  }

  std::vector<std::pair<const char*, Value>> make_outputs() {
    const Value stack = stack_.stack();
    Spec spec = stack.spec();
    spec.attributes.set("live", counts().set("updates", updates_).set("seconds", seconds_));
    std::vector<std::pair<const char*, Value>> outputs{{"stack", job_.relabel(stack, spec)}};
    if (job_.wants("report"))
      outputs.emplace_back("report", job_.make_content(Spec::tree(), counts()));
    for (const char* name : {"sheet", "mean_a", "mean_b", "g2"}) {
      if (!job_.wants(name)) continue;
      outputs.emplace_back(name, job_.keep(job_.call("cpi.merge", {{"parts", stack}}, {}, name)));
    }
    return outputs;
  }

  /// 0 without --frames.
  Index asked_for() const {
    return job_.parameter("frames").is_none() ? 0 : total(cameras_.wanted());
  }

  std::string summary() const {
    const double seconds = std::max(seconds_, 1e-3);
    const std::string by_source =
        arrival_.lost > 0 ? concat(" (", arrival_.lost, " by the source)") : "";
    return concat(used_, " frames in ", std::round(100 * seconds) / 100, " s, ", dropped_,
                  " dropped", by_source, "; ", std::llround(used_ / seconds), " frames and ",
                  std::round(10 * updates_ / seconds) / 10, " stacks a second");
  }

  void show_progress() {
    double fraction = asked_for() > 0 ? static_cast<double>(used_ + dropped_) / asked_for() : 0;
    if (const Attributes& limit = job_.parameter("duration"); !limit.is_none()) {
      fraction = std::max(fraction, seconds_ / limit.real());
    }
    job_.report(fraction);
    show_status(job_, updates_ > 0 ? summary() : "waiting for frames");
  }

  Job& job_;
  Index window_;
  Cameras cameras_;
  LiveStack stack_;
  Cameras::Arrival arrival_;
  Index done_;      ///< every pair before this one is used or dropped
  Index seen_ = 0;  ///< the pairs before this one were too few for a batch
  Index used_ = 0;
  Index dropped_ = 0;
  Index updates_ = 0;
  double started_ = 0;
  double seconds_ = 0;  ///< from the first frame to the last update
};

std::vector<Parameter> live_parameters() {
  constexpr double year = 3.2e7;
  return {
      Parameter::integer("window", "Keep only the last frames in the stack; by default all")
          .between(1, 1e12)
          .unit("frames")
          .optional(),
      Parameter::real("updates", "New stacks a second; fewer if the work takes longer")
          .between(1e-4, 1000)
          .by_default(10),
      Parameter::choice("when_full",
                        "When the queue is full: hold the source up, or drop and count new frames",
                        {"wait", "drop"}),
      Parameter::integer("queue", "How many frames may wait; by default 262144, or 512 MiB")
          .between(2, 1e12)
          .unit("frames")
          .optional(),
      Parameter::real("duration", "End this long after the first frame")
          .above(0)
          .at_most(year)
          .unit("seconds")
          .optional(),
      Parameter::real("timeout", "End when the source has been silent this long")
          .above(0)
          .at_most(year)
          .unit("seconds")
          .or_words({"never"})
          .by_default(10),
  };
}

template <class Named>
void erase_named(std::vector<Named>& items, const std::string& name) {
  const auto is_it = [&](const Named& item) { return item.name == name; };
  items.erase(std::remove_if(items.begin(), items.end(), is_it), items.end());
}

}  // namespace

Operation live() {
  OperationDescriptor about = reconstruct().descriptor;
  about.name = "cpi.live";
  about.summary = "Keeps a stack up to date while the frames arrive";
  about.details =
      "The stack is that of cpi.reconstruct on the same frames: all so far, or the last --window. "
      "It ends with the stream, with the last of --frames, after --duration, or on Ctrl-C, which "
      "leaves the stack so far in OUT.partial.EXT. --refresh SECONDS replaces OUT as it goes, and "
      "`plenor view` shows it sharpen. `plenor replay` stands in for a camera.";
  erase_named(about.inputs, "frames");
  erase_named(about.inputs, "frames_b");
  about.inputs.insert(
      about.inputs.begin(),
      {{"source",
        "A folder that is being written, - for the standard input, shm:NAME for a ring in shared "
        "memory, or a source that a plugin adds",
        Input::Use::required, Kind::stream},
       {"source_b", "A second camera, which then holds sensor B", Input::Use::optional,
        Kind::stream}});
  erase_named(about.outputs, "error");
  about.outputs.push_back({"report",
                           "How many frames were received and dropped, and which are in the stack",
                           Kind::tree});
  erase_named(about.parameters, "batches");
  for (const Parameter& parameter : live_parameters()) about.parameters.push_back(parameter);
  about.example.command =
      "shm:camera --roi-a 96,96,64,64 --roi-b 352,96,64,64 --z-a 0 --z-b 400 --z 50:350:7 "
      "--refresh 1 -o stack.h5";
  about.example.inputs = {Spec::array(DType::bit, {700, 9, 22}, "TYX")};
  about.example.parameters = Attributes::group({{"roi_a", "1,0,5,4"},
                                                {"roi_b", "12,1,9,3"},
                                                {"z_a", 0.0},
                                                {"z_b", 100.0},
                                                {"z", "-50:150:5"},
                                                {"window", 600},
                                                {"queue", 512}});
  about.trials.clear();
  return {about, [](Job& job) { Live(job).run(); }};
}

}  // namespace plenor::cpi
