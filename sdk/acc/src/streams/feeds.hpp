// The sources of a stream's frames: those of plugins, and the host's own.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "plenor/acc/files.hpp"
#include "plenor/plugin/source.hpp"

namespace plenor {

using plugin::Delivery;
using plugin::Flow;

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// All of it must outlive the feed.
struct FeedRequest {
  const Registry& registry;
  const Files& files;
  Monitor& monitor;
  std::string address;
  Attributes options;  ///< of any format or source
  double timeout;      ///< after which silence ends the stream; 0 means never
};

/// Picks the source by the address. Null if that is a file, which is not a stream but an array.
std::unique_ptr<plugin::Feed> open_feed(const FeedRequest& request);

/// Replays an array that is not pending.
std::unique_ptr<plugin::Feed> array_feed(const Value& frames);

/// Follows a folder, which need not exist yet.
std::unique_ptr<plugin::Feed> folder_feed(const FeedRequest& request);

/// Reads frames a few at a time from arrays (T, Y, X), or single images (Y, X).
class FrameCutter {
 public:
  /// Throw Error if the array holds no frames.
  static Spec frame_of(const Value& array);
  static Index count_of(const Value& array);

  /// Frames from `first` on, as many as suit one delivery, numbered from `number`.
  Delivery cut(const Value& array, Index first, const Region& wanted, Index number);

 private:
  std::vector<std::byte> buffer_;
};

}  // namespace plenor
