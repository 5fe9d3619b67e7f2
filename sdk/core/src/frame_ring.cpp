#include "plenor/core/frame_ring.hpp"

#include <atomic>
#include <cstddef>

#include "plenor/abi/ring.h"
#include "plenor/core/shared_memory.hpp"

namespace plenor {
namespace {

using Word = std::atomic<std::uint64_t>;
static_assert(Word::is_always_lock_free && sizeof(Word) == sizeof(std::uint64_t));
static_assert(offsetof(plenor_ring, written) == 64 && offsetof(plenor_ring, read) == 128);

constexpr int producer = PLENOR_RING_PRODUCER_BYTE;
constexpr int reader = PLENOR_RING_READER_BYTE;
constexpr std::uint64_t most_slots = std::uint64_t{1} << 30U;
constexpr std::uint64_t last_number = std::uint64_t{1} << 60U;

std::uint64_t magic_word() {
  std::uint64_t word = 0;
  std::memcpy(&word, PLENOR_RING_MAGIC, sizeof(word));
  return word;
}

Word& word_at(const SharedMemory& memory, std::size_t offset) {
  return *reinterpret_cast<Word*>(memory.data() + offset);
}

std::size_t frames_offset(Index slots) {
  return static_cast<std::size_t>(round_up(PLENOR_RING_NUMBERS + 8 * slots, PLENOR_RING_PAGE));
}

std::size_t ring_bytes(const Spec& frame, Index slots) {
  const Shape all{slots, frame.shape[0], frame.shape[1]};
  return frames_offset(slots) + Spec::array(frame.dtype, all).bytes();
}

}  // namespace

/// The sizes are copies, so that a faulty partner cannot lead this side out of the memory.
class MappedRing {
 public:
  MappedRing(std::unique_ptr<SharedMemory> mapped, Spec each, Index count)
      : memory(std::move(mapped)), frame(std::move(each)), slots(count), bytes(frame.bytes()) {}

  Word& written() const { return word_at(*memory, offsetof(plenor_ring, written)); }
  Word& made() const { return word_at(*memory, offsetof(plenor_ring, made)); }
  Word& ended() const { return word_at(*memory, offsetof(plenor_ring, ended)); }
  Word& read() const { return word_at(*memory, offsetof(plenor_ring, read)); }

  // These take a count of frames, such as `written`.
  Word& number(std::uint64_t place) const {
    return word_at(*memory, PLENOR_RING_NUMBERS + 8 * (place % slots));
  }
  std::byte* slot(std::uint64_t place) const {
    return memory->data() + frames_offset(static_cast<Index>(slots)) + place % slots * bytes;
  }
  std::uint64_t before_wrap(std::uint64_t place) const { return slots - place % slots; }

  std::unique_ptr<SharedMemory> memory;
  Spec frame;
  std::uint64_t slots;
  std::size_t bytes;
};

std::optional<std::string> ring_name(const std::string& address) {
  if (address.rfind("shm:", 0) != 0) return std::nullopt;
  std::string name = address.substr(address.rfind("shm:/", 0) == 0 ? 5 : 4);
  const auto stray = lower_case(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.");
  if (name.empty() || name.size() > 200 || name[0] == '.' || stray != std::string::npos) {
    refuse(address, ": a ring's name is made of letters, digits, '-', '_' and '.'");
  }
  return name;
}

RingWriter::RingWriter(const std::string& name, const Spec& frame, Index slots) {
  if (frame.shape.rank() != 2 || frame.shape.volume() == 0 || slots < 1 ||
      static_cast<std::uint64_t>(slots) > most_slots) {
    refuse("a ring cannot have ", slots, " slots for a ", frame);
  }
  ring_ = std::make_unique<MappedRing>(
      SharedMemory::create(name, ring_bytes(frame, slots), producer), frame, slots);
  auto& header = *reinterpret_cast<plenor_ring*>(ring_->memory->data());
  header.version = PLENOR_RING_VERSION;
  header.dtype = static_cast<std::uint32_t>(frame.dtype);
  header.rows = static_cast<std::uint32_t>(frame.shape[0]);
  header.columns = static_cast<std::uint32_t>(frame.shape[1]);
  header.slots = ring_->slots;
  // Faults on fresh pages would otherwise slow the first lap.
  std::memset(ring_->slot(0), 0, ring_->slots * ring_->bytes);
  word_at(*ring_->memory, 0) = magic_word();
}

RingWriter::~RingWriter() = default;

bool RingWriter::has_reader() const { return ring_->memory->is_claimed(reader); }

Index RingWriter::write(const void* frames, Index count) {
  const std::uint64_t room = ring_->slots - std::min(written_ - ring_->read(), ring_->slots);
  const std::uint64_t taken = std::min<std::uint64_t>(count, room);
  const auto* from = static_cast<const std::byte*>(frames);
  for (std::uint64_t i = 0; i < taken; ++i, from += ring_->bytes) {
    std::memcpy(ring_->slot(written_), from, ring_->bytes);
    ring_->number(written_++).store(made_++, std::memory_order_relaxed);
  }
  ring_->written() = written_;
  ring_->made() = made_;
  return static_cast<Index>(taken);
}

void RingWriter::drop(Index count) { ring_->made() = made_ += static_cast<std::uint64_t>(count); }

void RingWriter::end() { ring_->ended() = 1; }

std::unique_ptr<RingReader> RingReader::open(const std::string& name) {
  std::unique_ptr<SharedMemory> memory = SharedMemory::open(name);
  if (!memory) return nullptr;
  const bool has_header = memory->size() >= sizeof(plenor_ring);
  if (has_header && word_at(*memory, 0) == 0) return nullptr;
  if (!has_header || word_at(*memory, 0) != magic_word()) {
    fail("this shared memory is no ring of frames");
  }
  const auto header = *reinterpret_cast<const plenor_ring*>(memory->data());
  if (header.version != PLENOR_RING_VERSION) {
    fail("the ring is of version ", header.version, ", and this plenor reads version ",
         PLENOR_RING_VERSION);
  }
  if (header.dtype >= dtype_traits.size() || header.rows == 0 || header.columns == 0 ||
      header.slots == 0 || header.slots > most_slots) {
    fail("the ring's header is corrupt: it has ", header.slots, " slots of ", header.rows, " x ",
         header.columns, " pixels of type ", header.dtype);
  }
  const Spec frame = Spec::array(static_cast<DType>(header.dtype), {header.rows, header.columns});
  const auto slots = static_cast<Index>(header.slots);
  if (memory->size() < ring_bytes(frame, slots)) {
    fail("the ring has ", memory->size(), " bytes, but its header describes ",
         ring_bytes(frame, slots));
  }
  auto ring = std::make_unique<MappedRing>(std::move(memory), frame, slots);
  const bool alive = ring->memory->is_claimed(producer);
  const bool left_frames = ring->ended() != 0 && ring->read() == 0;
  return alive || left_frames ? std::make_unique<RingReader>(std::move(ring)) : nullptr;
}

RingReader::RingReader(std::unique_ptr<MappedRing> ring) : ring_(std::move(ring)) {}

RingReader::~RingReader() = default;

const Spec& RingReader::frame() const { return ring_->frame; }

void RingReader::join() {
  const std::uint64_t made = ring_->made();
  const std::uint64_t written = ring_->written();
  if (!ring_->memory->claim(reader)) fail("the ring has another reader");
  read_ = ring_->read();
  origin_ = read_ < written ? ring_->number(read_).load() : made;
  // A camera that ran with no reader has filled the ring, and dropped all since: join the present.
  const bool stale = read_ < written && made > ring_->number(written - 1) + 1;
  if (stale && ring_->ended() == 0) {
    read_ = written;
    origin_ = made;
  }
  expected_ = origin_;
  joined_ = true;
}

RingReader::Frames RingReader::next(Index most) {
  if (!joined_) join();
  ring_->read() = read_;
  // Each is looked at before those that the producer stores earlier.
  const bool alive = ring_->written() != read_ || ring_->memory->is_claimed(producer);
  const bool ended = ring_->ended() != 0;
  const std::uint64_t made = ring_->made();
  const std::uint64_t waiting = ring_->written() - read_;
  if (waiting == 0 && !alive && !ended) {
    fail("the producer died after ", std::max(made, expected_) - origin_,
         " frames, without ending the stream");
  }
  const std::uint64_t first = waiting > 0 ? ring_->number(read_).load() : std::max(made, expected_);
  if (waiting > ring_->slots) fail("the producer has overwritten frames that were not read yet");
  if (first < expected_ || first - origin_ > last_number) {
    fail("the producer's frame numbers must rise, but ", first, " came where ", expected_,
         " was next");
  }
  const std::uint64_t limit =
      std::min({waiting, ring_->before_wrap(read_), static_cast<std::uint64_t>(most)});
  std::uint64_t count = 0;
  while (count < limit && ring_->number(read_ + count) == first + count) ++count;
  const Frames frames{static_cast<Index>(first - origin_), static_cast<Index>(count),
                      ring_->slot(read_), ended && waiting == 0};
  read_ += count;
  expected_ = first + count;
  return frames;
}

}  // namespace plenor
