#include "checkpoint/record_file.hpp"

#include <array>
#include <filesystem>

#include "jobs/facts.hpp"
#include "plenor/acc/checkpoint.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view magic = "plenor checkpoint\n";
constexpr std::int64_t format_version = 1;
constexpr std::size_t unused_bytes = 16;
constexpr std::size_t stamp_bytes = magic.size() + sizeof(format_version) + unused_bytes;

struct Head {
  std::int64_t kind;
  std::uint64_t bytes;
  std::uint64_t checksum;
};
static_assert(sizeof(Head) == RecordFile::head_bytes);

/// With the offset, so that a record counts only where it was written.
std::uint64_t sealed(Checksum& content, std::int64_t kind, std::uint64_t offset) {
  return content.add(&kind, sizeof(kind)).add(&offset, sizeof(offset)).value();
}

}  // namespace

RecordFile::RecordFile(std::string path) : cursor(stamp_bytes), path_(std::move(path)) {
  about(path_, [&] {
    std::error_code ignored;
    const fs::path file = fs::absolute(fs::u8path(path_), ignored);
    if (!fs::is_directory(file.parent_path(), ignored)) fail("its folder does not exist");
    if (!fs::exists(file, ignored)) return;
    if (!fs::is_regular_file(file, ignored)) refuse("--checkpoint takes a file, not a folder");
    file_.emplace(path_, File::Mode::update);
    if (file_->size() > 0) read_stamp();
  });
}

void RecordFile::read_stamp() {
  std::string stamp(std::min<std::uint64_t>(stamp_bytes, file_->size()), '\0');
  file_->read(0, stamp.data(), stamp.size());
  if (stamp.size() < stamp_bytes || stamp.compare(0, magic.size(), magic) != 0) {
    fail("this is not a plenor checkpoint, so it is left alone; give --checkpoint another name");
  }
  if (get_number(taking_from(std::string_view(stamp).substr(magic.size()))) != format_version) {
    fail("this checkpoint is from a later plenor, or from a machine of another byte order");
  }
  stamped_ = worth_keeping = true;
}

void RecordFile::write_stamp() {
  if (!file_) file_.emplace(path_, File::Mode::update);
  if (file_->size() > 0) {
    file_.reset();
    fail("another job has begun to use the file");
  }
  std::string stamp(magic);
  put_number(appending_to(stamp), format_version);
  stamp.append(unused_bytes, '0');
  stamped_ = true;
  file_->write(0, stamp.data(), stamp.size());
}

std::optional<RecordFile::Record> RecordFile::at(std::uint64_t offset) const {
  return about(path_, [&]() -> std::optional<Record> {
    const std::uint64_t size = stamped_ ? file_->size() : 0;
    if (offset > size || size - offset < head_bytes) return std::nullopt;
    Head head{};
    file_->read(offset, &head, sizeof(head));
    const std::uint64_t start = offset + head_bytes;
    if (head.bytes > size - start) return std::nullopt;

    Checksum content = checksum_of_range(*file_, start, head.bytes);
    if (sealed(content, head.kind, offset) != head.checksum) return std::nullopt;
    return Record{static_cast<Kind>(head.kind), start, start + head.bytes};
  });
}

Get RecordFile::reader(const Record& record) const {
  return [this, next = record.start, end = record.end](void* data, std::size_t bytes) mutable {
    if (bytes > end - next) fail("a record ends early");
    file_->read(next, data, bytes);
    next += bytes;
  };
}

std::uint64_t RecordFile::write(std::uint64_t offset, Kind kind,
                                const std::function<void(const Put&)>& content) {
  return about(path_, [&] {
    if (!stamped_) write_stamp();
    Head head{static_cast<std::int64_t>(kind), 0, 0};
    Checksum sum;
    content([&](const void* data, std::size_t bytes) {
      file_->write(offset + head_bytes + head.bytes, data, bytes);
      sum.add(data, bytes);
      head.bytes += bytes;
    });
    head.checksum = sealed(sum, head.kind, offset);
    file_->write(offset, &head, sizeof(head));
    return offset + head_bytes + head.bytes;
  });
}

void RecordFile::end_at(std::uint64_t end) {
  if (stamped_) about(path_, [&] { file_->resize(end); });
}

void RecordFile::sync() const {
  if (stamped_) about(path_, [&] { file_->sync(); });
}

void RecordFile::remove() {
  if (!stamped_) return;
  stamped_ = false;
  file_.reset();
  std::error_code ignored;
  fs::remove(fs::u8path(path_), ignored);
}

Checkpoint::Checkpoint(const std::string& path) : records_(std::make_unique<RecordFile>(path)) {}

Checkpoint::~Checkpoint() {
  if (!records_->worth_keeping) records_->remove();
}

void Checkpoint::remove() { records_->remove(); }

}  // namespace plenor
