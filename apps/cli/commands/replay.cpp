// plenor replay: stands in for a camera.
#include <fmt/core.h>

#include <thread>

#include "commands/commands.hpp"
#include "commands/outlets.hpp"
#include "plenor/core/parameters.hpp"

namespace plenor::cli {
namespace {

using namespace std::chrono_literals;

/// Sends each frame when it is due, about a millisecond's worth at a time. Returns how many.
Index play(const Value& frames, const Attributes& settings, Outlet& outlet, Monitor& monitor) {
  const Region whole = Region::whole(frames.shape());
  const Attributes& count = settings["count"];
  const Index total = count.is_none()   ? whole.size[0]
                      : count.is_text() ? std::numeric_limits<Index>::max()
                                        : count.integer();
  const std::size_t bytes = frames.spec().bytes() / whole.size[0];
  const Index burst = std::max<Index>((2 << 20) / bytes, 1);
  std::vector<std::byte> buffer(burst * bytes);
  const auto start = std::chrono::steady_clock::now();
  Index sent = 0;
  while (sent < total && !monitor.cancelled()) {
    const Index first = sent % whole.size[0];
    const Index most = std::min({total - sent, whole.size[0] - first, burst});
    const Attributes& rate = settings["rate"];
    const Index due =
        rate.is_text() ? most : static_cast<Index>(seconds_since(start) * rate.real()) + 1 - sent;
    const Region part = whole.with(0, first, first + std::min(due, most));
    if (!part.empty()) {
      const std::byte* data = frames.storage()->address(part);
      if (data == nullptr) frames.read(part, buffer.data());
      if (!outlet.send(data != nullptr ? data : buffer.data(), part.size[0])) break;
      sent += part.size[0];
      monitor.status(concat(sent, " frames sent, ", outlet.dropped, " dropped"));
    }
    if (due < most) std::this_thread::sleep_for(1ms);
  }
  return sent;
}

}  // namespace

std::vector<Parameter> replay_parameters() {
  return {
      Parameter::real("rate", "Frames a second, or max for as fast as they are taken")
          .above(0)
          .at_most(1e9)
          .or_words({"max"})
          .by_default(100000),
      Parameter::integer("count", "Send this many frames, going round the input; by default once")
          .at_least(1)
          .or_words({"forever"})
          .optional(),
      Parameter::choice("when_full", "What to do with frames for which a ring has no room",
                        {"wait", "drop"}),
      Parameter::integer("slots", "The frames that a ring holds; by default a tenth of a second's")
          .between(1, 1 << 30)
          .optional(),
      Parameter::real("timeout", "How long a ring waits for its reader to come")
          .above(0)
          .unit("seconds")
          .or_words({"never"})
          .by_default(60),
      Parameter::integer("per_file", "The frames in each file of a folder")
          .between(1, 1 << 30)
          .by_default(512),
  };
}

int replay(const Invocation& invocation) {
  Session session(invocation, replay_parameters());
  const Arguments& arguments = session.arguments();
  if (arguments.positional.size() != 1 || arguments.outputs.size() != 1) {
    refuse("usage: plenor replay FRAMES -o shm:NAME|FOLDER|- [--rate N]");
  }
  const Attributes settings = check_parameters(replay_parameters(), session.parameters());
  Value frames = session.open(arguments.positional.front()).value;
  if (frames.shape().rank() != 3 || frames.shape().volume() == 0) {
    fail(frames.origin(), ": frames have the axes (time, rows, columns), but this is a ",
         frames.spec());
  }
  Observer& observer = session.observer();
  if (frames.spec().bytes() <= std::size_t{1} << 30U) {
    frames = session.analyser().load(frames, observer);
  }
  const Spec frame = Spec::array(frames.dtype(), {frames.shape()[1], frames.shape()[2]});
  const std::string& target = arguments.outputs.front();
  about(target == "-" ? "the standard output" : target, [&] {
    const std::unique_ptr<Outlet> outlet = open_outlet(target, frame, settings, session);
    const auto start = std::chrono::steady_clock::now();
    Index sent = 0;
    try {
      sent = play(frames, settings, *outlet, observer);
    } catch (const Error& error) {
      if (error.status() == Status::cancelled) outlet->end();
      throw;
    }
    outlet->end();
    const double seconds = seconds_since(start);
    session.report(fmt::format("sent {} frames in {:.2f} s, {:.0f} a second; {} of them dropped",
                               sent, seconds, sent / seconds, outlet->dropped));
  });
  observer.throw_if_cancelled();
  session.finish();
  return 0;
}

}  // namespace plenor::cli
