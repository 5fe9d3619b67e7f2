#include "streams/feeds.hpp"

#include <filesystem>
#include <thread>

#include "files/request.hpp"
#include "plenor/core/frame_ring.hpp"

namespace plenor {
namespace {

using namespace std::chrono_literals;

/// Few enough to stay in the processor's cache, and to free a ring's slots in good time.
Index frames_per_delivery(std::size_t frame_bytes) {
  return std::clamp<Index>((Index{2} << 20) / static_cast<Index>(frame_bytes), 1, 4096);
}

class ArrayFeed : public plugin::Feed {
 public:
  explicit ArrayFeed(Value frames) : frames_(std::move(frames)) {
    frame = FrameCutter::frame_of(frames_);
  }

  Delivery next(const Region& wanted, double /*seconds*/) override {
    Delivery delivery = cutter_.cut(frames_, taken_, wanted, taken_);
    taken_ = delivery.region.end(0);
    if (taken_ == FrameCutter::count_of(frames_)) delivery.flow = Flow::ended;
    return delivery;
  }

 private:
  Value frames_;
  FrameCutter cutter_;
  Index taken_ = 0;
};

/// Polls, so that a camera's program needs nothing but stores to memory.
class RingFeed : public plugin::Feed {
 public:
  explicit RingFeed(std::string name) : name_(std::move(name)) {
    awaited = "a living producer of this ring";
  }

  void connect(double /*seconds*/) override {
    ring_ = RingReader::open(name_);
    if (!ring_) return std::this_thread::sleep_for(10ms);
    frame = ring_->frame();
    awaited = "frames from a producer that is still running";
  }

  Delivery next(const Region& /*wanted*/, double /*seconds*/) override {
    const Spec& each = ring_->frame();
    const RingReader::Frames frames = ring_->next(frames_per_delivery(each.bytes()));
    if (frames.count == 0 && !frames.ended) std::this_thread::sleep_for(1ms);
    return {{{frames.first, 0, 0}, {frames.count, each.shape[0], each.shape[1]}},
            frames.data,
            frames.ended ? Flow::ended : Flow::flowing};
  }

 private:
  std::string name_;
  std::unique_ptr<RingReader> ring_;
};

class PluginFeed : public plugin::Feed {
 public:
  PluginFeed(const SourceEntry& source, const FeedRequest& request)
      : request_({{}, {}, {}, true, {}, {}, source.descriptor.options},
                 {request.address, request.address, ""}, request.options, std::size_t{64} << 20U,
                 request.monitor) {
    feed_.size = sizeof(feed_);
    abi::call(source.functions->open, source.functions->self, &request_, &feed_);
    if (feed_.close != nullptr) closer_.reset(feed_.self, feed_.close);
    if (feed_.next == nullptr) fail("its source gave no way to take frames");
  }

  void connect(double seconds) override {
    const plenor_delivery lent = ask(nullptr, seconds);
    if (lent.frame != nullptr) frame = abi::copy(lent.frame);
  }

  Delivery next(const Region& wanted, double seconds) override {
    const plenor_region region = abi::lend(wanted);
    const plenor_delivery lent = ask(&region, seconds);
    return {abi::copy(lent.region), lent.data, static_cast<Flow>(lent.flow)};
  }

 private:
  plenor_delivery ask(const plenor_region* wanted, double seconds) {
    plenor_delivery lent{};
    lent.size = sizeof(lent);
    abi::call(feed_.next, feed_.self, wanted, seconds, &lent);
    awaited = abi::text(lent.awaited);
    return lent;
  }

  FileRequest request_;
  plenor_feed feed_{};
  std::shared_ptr<void> closer_;
};

}  // namespace

std::unique_ptr<plugin::Feed> open_feed(const FeedRequest& request) {
  const SourceEntry* best = nullptr;
  int most = 0;
  for (const SourceEntry& source : request.registry.sources()) {
    const int confidence = source.functions->probe(source.functions->self, request.address.c_str());
    if (confidence <= most) continue;
    most = confidence;
    best = &source;
  }
  if (best != nullptr) return std::make_unique<PluginFeed>(*best, request);
  if (const auto name = ring_name(request.address)) return std::make_unique<RingFeed>(*name);
  if (request.address == "-") fail("no loaded plugin reads the standard input; see `plenor list`");

  std::error_code ignored;
  const auto found = std::filesystem::status(std::filesystem::u8path(request.address), ignored);
  return exists(found) && !is_directory(found) ? nullptr : folder_feed(request);
}

std::unique_ptr<plugin::Feed> array_feed(const Value& frames) {
  return std::make_unique<ArrayFeed>(frames);
}

Spec FrameCutter::frame_of(const Value& array) {
  const Spec& spec = array.spec();
  const int rank = spec.shape.rank();
  if (spec.kind != Kind::array || rank < 2 || rank > 3 || spec.axis('C') == 2 ||
      spec.shape.volume() == 0) {
    fail("frames have the axes (time, rows, columns), but this is a ", spec);
  }
  Attributes attributes = spec.attributes;
  for (const char* name : {"coordinates", "files", "gaps", "first_number", "missing_planes"}) {
    attributes.erase(name);
  }
  return Spec::array(spec.dtype, {spec.shape[rank - 2], spec.shape.back()}, "YX", attributes);
}

Index FrameCutter::count_of(const Value& array) {
  return array.shape().rank() == 3 ? array.shape()[0] : 1;
}

Delivery FrameCutter::cut(const Value& array, Index first, const Region& wanted, Index number) {
  // Whole rows are one run of a file, and so cost less than a part of each.
  const Region rows = wanted.with(1, 0, array.shape().back());
  const std::size_t bytes = byte_size(array.dtype(), rows.size);
  const Index count = std::min(count_of(array) - first, frames_per_delivery(bytes));
  const Shape size{count, rows.size[0], rows.size[1]};
  buffer_.resize(std::max(buffer_.size(), bytes * static_cast<std::size_t>(count)));
  array.read(array.shape().rank() == 3 ? Region{{first, rows.start[0], 0}, size} : rows,
             buffer_.data());
  return {{{number, rows.start[0], 0}, size}, buffer_.data()};
}

}  // namespace plenor
