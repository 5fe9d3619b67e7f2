// Sources of frames that are still arriving, such as a camera:
//
//     PLENOR_PLUGIN("acme", plugin) { plugin.add(offer(camera())); }
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "plenor/abi/descriptor_tree.hpp"
#include "plenor/abi/stream.h"
#include "plenor/plugin/format.hpp"

namespace plenor::plugin {

/// Throws Error if the host is too old to have them.
inline const plenor_streams& streams_of(const plenor_host* host) {
  const void* table = host->extension(PLENOR_STREAMS_EXTENSION, 1);
  if (table == nullptr) fail("streams need a newer plenor");
  return *static_cast<const plenor_streams*>(table);
}

enum class Flow {
  flowing = PLENOR_FLOWING,
  resting = PLENOR_RESTING,  ///< silence until the timeout would be the end, and no fault
  ended = PLENOR_ENDED,      ///< these frames, if any, are the last
};

struct Delivery {
  /// What `data` holds, as (T, Y, X), where T counts frame numbers: those that it skips are dropped
  /// frames. It covers at least the wanted pixels. Rank 0, or no frames, if none came.
  Region region{};
  const void* data = nullptr;  ///< dense, and valid until the next call
  Flow flow = Flow::flowing;
};

/// One open source. Calls come one at a time, and each returns within about `seconds`.
class Feed {
 public:
  virtual ~Feed() = default;
  /// Called until it has set `frame`, unless the constructor did.
  virtual void connect(double /*seconds*/) {}
  /// `wanted` is the (Y, X) region in use. The first call is the moment to start a camera. If the
  /// producer has died, deliver what is left and then throw.
  virtual Delivery next(const Region& wanted, double seconds) = 0;

  std::optional<Spec> frame;  ///< an array (Y, X)
  std::string awaited;        ///< for messages: "the rest of 7.bin"
};

struct Source {
  SourceDescriptor descriptor;
  /// How sure it is, 0 to 100, that an address is its own.
  int (*probe)(const std::string& address) = nullptr;
  /// The request's path is the address. Its `warn` works for as long as the feed lives.
  std::unique_ptr<Feed> (*open)(const FileRequest& request) = nullptr;
};

/// A named pipe, or "-" for the standard input. Throws Error with the system's reason.
class Pipe {
 public:
  Pipe(const plenor_host* host, const std::string& path) : streams_(streams_of(host)) {
    plenor_pipe* pipe = nullptr;
    abi::call(streams_.open_pipe, path.c_str(), &pipe);
    pipe_.reset(pipe, streams_.close_pipe);
  }

  /// How many bytes came within `seconds`; nothing at the end.
  std::optional<std::size_t> read(void* data, std::size_t bytes, double seconds) {
    std::int64_t got = 0;
    abi::call(streams_.read_pipe, pipe_.get(), data, bytes, seconds, &got);
    return got < 0 ? std::nullopt : std::optional(static_cast<std::size_t>(got));
  }

 private:
  const plenor_streams& streams_;
  std::shared_ptr<plenor_pipe> pipe_;
};

namespace detail {

struct OpenFeed {
  void next(const plenor_region* wanted, double seconds, plenor_delivery& lent) {
    if (wanted != nullptr) {
      const Delivery delivery = feed->next(abi::copy(*wanted), seconds);
      lent.region = abi::lend(delivery.region);
      lent.data = delivery.data;
      lent.flow = static_cast<std::int32_t>(delivery.flow);
    } else if (!feed->frame) {
      feed->connect(seconds);
    }
    if (feed->frame && !frame) frame.emplace(*feed->frame);
    lent.frame = frame ? frame->get() : nullptr;
    lent.awaited = feed->awaited.c_str();
  }

  std::unique_ptr<Feed> feed;
  std::optional<abi::SpecView> frame;
};

inline plenor_status open_source(void* self, const plenor_file_request* lent, plenor_feed* feed,
                                 plenor_error* error) {
  feed->next = [](void* open, const plenor_region* wanted, double seconds,
                  plenor_delivery* delivery, plenor_error* fault) {
    return abi::guard(fault,
                      [&] { static_cast<OpenFeed*>(open)->next(wanted, seconds, *delivery); });
  };
  feed->close = [](void* open) { delete static_cast<OpenFeed*>(open); };
  return abi::guard(error, [&] {
    auto open = std::make_unique<OpenFeed>();
    open->feed = static_cast<Source*>(self)->open(
        {lent->host, lent->path, lent->name, "", abi::copy(lent->options), lent->memory, lent});
    feed->self = open.release();
  });
}

inline std::int32_t probe_source(void* self, const char* address) {
  int confidence = 0;
  abi::ErrorSlot ignored;
  abi::guard(&ignored, [&] { confidence = static_cast<Source*>(self)->probe(address); });
  return confidence;
}

struct OfferedSource {
  Source source;
  Attributes tree = abi::to_tree(source.descriptor);
  abi::AttributesView view{tree};
  plenor_source functions{sizeof(plenor_source), &source, view.get(), &probe_source, &open_source};
};

}  // namespace detail

/// The interface to add to a Plugin. Like the Plugin, it is never destroyed.
inline plenor_interface offer(Source source) {
  if (source.probe == nullptr || source.open == nullptr) fail("a source needs probe and open");
  const auto* offered = new detail::OfferedSource{std::move(source)};
  return {PLENOR_SOURCE_INTERFACE, 1, &offered->functions};
}

}  // namespace plenor::plugin
