// A ring of frames in shared memory, from one process to one other. plenor/abi/ring.h has its
// layout. Neither side ever blocks, and each belongs to one thread at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "plenor/abi/spec.hpp"

namespace plenor {

class MappedRing;

/// "NAME" for "shm:NAME", and nothing for any other address. Refuses a name that cannot be used.
std::optional<std::string> ring_name(const std::string& address);

class RingWriter {
 public:
  /// `frame` is an array (Y, X). Throws Error if the name has a living producer, and with
  /// Status::out_of_memory if there is no room.
  RingWriter(const std::string& name, const Spec& frame, Index slots);
  RingWriter(const RingWriter&) = delete;
  RingWriter& operator=(const RingWriter&) = delete;
  /// Without end(), the reader reports a dead producer.
  ~RingWriter();

  bool has_reader() const;
  /// Copies as many of `count` dense frames as there is room for, and says how many.
  Index write(const void* frames, Index count);
  /// Passes over frame numbers, so that the reader counts them as dropped.
  void drop(Index count);
  void end();

 private:
  std::unique_ptr<MappedRing> ring_;
  std::uint64_t written_ = 0;
  std::uint64_t made_ = 0;
};

class RingReader {
 public:
  /// Null while there is no ring of that name, or only what a dead producer left. Throws Error if
  /// it is of another version, or is no ring.
  static std::unique_ptr<RingReader> open(const std::string& name);

  explicit RingReader(std::unique_ptr<MappedRing> ring);
  RingReader(const RingReader&) = delete;
  RingReader& operator=(const RingReader&) = delete;
  ~RingReader();

  const Spec& frame() const;

  /// Frames with consecutive numbers, which count from where this reader joined.
  struct Frames {
    Index first = 0;  ///< also with no frames: all before it have come, or were dropped
    Index count = 0;
    const std::byte* data = nullptr;
    bool ended = false;
  };

  /// Frees the slots of the last call, and lends up to `most` frames. The first call joins the
  /// ring. Throws Error if it has another reader, or is empty and its producer has died.
  Frames next(Index most);

 private:
  void join();

  std::unique_ptr<MappedRing> ring_;
  bool joined_ = false;
  std::uint64_t read_ = 0;
  std::uint64_t origin_ = 0;
  std::uint64_t expected_ = 0;
};

}  // namespace plenor
