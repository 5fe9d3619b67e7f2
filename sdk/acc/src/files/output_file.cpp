#include "files/output_file.hpp"

#include <filesystem>

#include "checkpoint/record_file.hpp"
#include "files/request.hpp"
#include "plenor/acc/checkpoint.hpp"
#include "plenor/core/file.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

PendingFile::Type type_of(const std::string& path) {
  return names_folder(path) ? PendingFile::Type::folder : PendingFile::Type::file;
}

/// What names a job's unfinished files, if it may be run again after it was killed.
std::string job_of(const Observer& observer, const std::string& output) {
  if (!observer.checkpoint) return "";
  const RecordFile& checkpoint = observer.checkpoint->records();
  const auto identity = [](const std::string& path) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(fs::u8path(path), ignored), ignored);
  };
  if (identity(checkpoint.path()) == identity(output)) refuse("an output cannot be the checkpoint");
  return checkpoint.job();
}

}  // namespace

class FileSink : public Sink {
 public:
  FileSink(const FormatEntry& format, const FileRequest& request, const Spec& spec)
      : name_(request.name) {
    const std::vector<Kind>& kinds = format.descriptor.writes;
    if (std::count(kinds.begin(), kinds.end(), spec.kind) == 0) {
      refuse("the format ", format.descriptor.name, " cannot hold this ", spec);
    }
    writer_.size = sizeof(writer_);
    abi::call(format.functions->create, format.functions->self, &request, abi::SpecView(spec).get(),
              &writer_);
    if (writer_.close != nullptr) open_.reset(writer_.self, writer_.close);
    block_ = abi::copy(writer_.block);
    for (int axis = 0; axis < block_.rank(); ++axis)
      block_[axis] = std::max<Index>(block_[axis], 1);
    const bool can_write =
        spec.kind == Kind::array ? writer_.write != nullptr : writer_.write_content != nullptr;
    if (!can_write || (block_.rank() != 0 && block_.rank() != spec.shape.rank())) {
      fail("the format ", format.descriptor.name, " gave an unusable writer");
    }
  }

  std::uint64_t bytes() const { return writer_.bytes; }
  bool is_file() const override { return true; }
  bool ordered() const override { return block_.rank() > 0; }
  Shape block() const override { return block_; }

  void commit(const Region& region, const void* data) override {
    const std::lock_guard lock(mutex_);
    const plenor_region lent = abi::lend(region);
    about(name_, [&] { abi::call(writer_.write, writer_.self, &lent, data); });
  }

  void write_content(const Attributes& content) const {
    const abi::AttributesView view(content);
    about(name_, [&] { abi::call(writer_.write_content, writer_.self, view.get()); });
  }

  void finish() {
    if (writer_.finish != nullptr) about(name_, [&] { abi::call(writer_.finish, writer_.self); });
    open_.reset();
  }

 private:
  std::string name_;
  plenor_writer writer_{};
  std::shared_ptr<void> open_;
  Shape block_;
  std::mutex mutex_;
};

bool names_folder(const std::string& path) { return !fs::u8path(path).has_extension(); }

const FormatEntry& format_for_output(const Registry& registry, const std::string& path) {
  if (path.empty()) refuse("the name of an output is empty");
  const std::string extension =
      names_folder(path) ? "/" : lower_case(fs::u8path(path).extension().u8string());
  std::vector<std::string> known;
  for (const FormatEntry& format : registry.formats()) {
    if (format.descriptor.writes.empty()) continue;
    for (const std::string& written : format.descriptor.extensions) {
      if (written == extension) return format;
      if (written != "/") known.push_back(written);
    }
  }
  refuse(path, ": no format writes this extension; there are ", join(known, " "),
         suggestion(extension, known));
}

void require_writable(const Registry& registry, const std::string& path) {
  format_for_output(registry, path);
  about(path, [&] { const PendingFile trial(path, type_of(path)); });
}

void require_kind(const Registry& registry, const std::string& path, const Output& output) {
  const FormatDescriptor& format = format_for_output(registry, path).descriptor;
  if (std::count(format.writes.begin(), format.writes.end(), output.kind) > 0) return;
  refuse(path, ": the format ", format.name, " cannot hold this ", output.kind, ", the output '",
         output.name, '\'');
}

OutputFiles::OutputFiles(const Registry& registry, const Attributes& format_options,
                         std::size_t memory, Observer& observer)
    : registry_(registry), format_options_(format_options), memory_(memory), observer_(observer) {}

void OutputFiles::add(const Target& target, const Spec& spec) {
  const Monitor::Timed timed(observer_, Phase::write);
  const bool companion = !target.inside.empty();
  const auto inside = [&](const std::string& folder) {
    return companion ? (fs::u8path(folder) / fs::u8path(target.inside)).u8string() : folder;
  };
  const std::string name = inside(target.path);
  const FormatEntry& format = format_for_output(registry_, name);
  about(name, [&] {
    auto pending = std::find_if(pending_.begin(), pending_.end(),
                                [&](const Pending& one) { return one.name == target.path; });
    if (companion == (pending == pending_.end())) {
      refuse(companion ? "its folder is not being written" : "two outputs cannot share one file");
    }
    if (companion) {
      fs::create_directory(fs::u8path(pending->file.path()));
    } else {
      pending = pending_.emplace(pending_.end(), name, type_of(name), job_of(observer_, name));
      observer_.drafts.add(pending->file.path());
    }
    Attributes options = target.options;
    for (const auto& [option, value] : format_options_.members()) options.set(option, value);
    const FileRequest request(format.descriptor,
                              {inside(pending->file.path()), name, target.output}, options,
                              memory_ / 4, observer_);
    sinks_.push_back(std::make_shared<FileSink>(format, request, spec));
    require_room(pending->file.folder(), promised_bytes_ += sinks_.back()->bytes());
  });
}

std::shared_ptr<Sink> OutputFiles::sink(std::size_t file) const { return sinks_[file]; }

void OutputFiles::write_content(std::size_t file, const Attributes& content) const {
  const Monitor::Timed timed(observer_, Phase::write);
  sinks_[file]->write_content(content);
}

void OutputFiles::finish(std::size_t file) const {
  const Monitor::Timed timed(observer_, Phase::write);
  sinks_[file]->finish();
}

void OutputFiles::commit() {
  const Monitor::Timed timed(observer_, Phase::write);
  observer_.drafts.publish([&] {
    for (Pending& pending : pending_) about(pending.name, [&] { pending.file.commit(); });
  });
}

}  // namespace plenor
