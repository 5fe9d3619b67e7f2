#include "files/output_file.hpp"

#include <filesystem>

#include "files/image_series.hpp"
#include "files/read_log.hpp"
#include "files/request.hpp"
#include "plenor/acc/checkpoint.hpp"
#include "plenor/core/file.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

bool has(const std::vector<std::string>& words, const std::string& word) {
  return std::count(words.begin(), words.end(), word) > 0;
}

PendingFile::Type draft_type(const Registry& registry, const std::string& path) {
  const bool is_store = has(format_for_output(registry, path).descriptor.holds, "folder");
  return is_store || names_folder(registry, path) ? PendingFile::Type::folder
                                                  : PendingFile::Type::file;
}

std::string extension_of(const std::string& file) {
  return lower_case(fs::u8path(file).extension().u8string());
}

/// "/a/b" for "lab.h5:a//b/", or "" if the path names no item.
std::string item_of(const Registry& registry, const std::string& path) {
  const std::size_t colon = file_of_output(registry, path).size();
  if (colon == path.size() || path[colon] != ':') return "";
  std::string item;
  for (const std::string_view part : split(std::string_view(path).substr(colon + 1), "/")) {
    if (!part.empty() && part != ".") item += concat('/', part);
  }
  if (item.empty()) refuse(path, ": the name of a dataset must follow the colon");
  return item;
}

/// Whether `inner` is `outer`, or lies below it.
bool is_within(const std::string& inner, const std::string& outer) {
  return (inner + '/').rfind(outer + '/', 0) == 0;
}

}  // namespace

class FileSink : public Sink {
 public:
  /// `begin` runs before anything is written.
  FileSink(const FormatEntry& format, const FileRequest& request, const Spec& spec,
           std::function<void()> begin)
      : name_(request.name), begin_(std::move(begin)) {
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
    begin();
    const plenor_region lent = abi::lend(region);
    about(name_, [&] { abi::call(writer_.write, writer_.self, &lent, data); });
  }

  void write_content(const Attributes& content) const {
    const abi::AttributesView view(content);
    about(name_, [&] { abi::call(writer_.write_content, writer_.self, view.get()); });
  }

  void finish() {
    begin();
    if (writer_.finish != nullptr) about(name_, [&] { abi::call(writer_.finish, writer_.self); });
    open_.reset();
  }

 private:
  void begin() {
    if (begin_) about(name_, std::exchange(begin_, {}));
  }

  std::string name_;
  std::function<void()> begin_;
  plenor_writer writer_{};
  std::shared_ptr<void> open_;
  Shape block_;
  std::mutex mutex_;
};

std::string file_of_output(const Registry& registry, const std::string& path) {
  for (auto colon = path.find(':'); colon != std::string::npos; colon = path.find(':', colon + 1)) {
    for (const FormatEntry& format : registry.formats()) {
      if (has(format.descriptor.holds, "items") &&
          has(format.descriptor.extensions, extension_of(path.substr(0, colon)))) {
        return path.substr(0, colon);
      }
    }
  }
  std::string bare = path.substr(0, path.find_last_not_of('/') + 1);
  for (const FormatEntry& format : registry.formats()) {
    if (has(format.descriptor.holds, "folder") &&
        has(format.descriptor.extensions, extension_of(bare)))
      return bare;
  }
  return path;
}

bool names_folder(const Registry& registry, const std::string& path) {
  return extension_of(file_of_output(registry, path)).empty();
}

std::string partial_output(const Registry& registry, const std::string& path) {
  const std::string file = file_of_output(registry, path);
  if (extension_of(file).empty()) return "";
  std::size_t end = file.size() - extension_of(file).size();
  if (extension_of(file.substr(0, end)) == ".ome") end -= 4;
  return std::string(path).insert(end, ".partial");
}

void require_distinct(const Registry& registry, const std::vector<Target>& targets) {
  if (targets.size() < 2) return;
  std::vector<std::pair<std::string, const Target*>> places;
  for (const Target& target : targets) {
    if (!target.inside.empty()) continue;
    const std::string file =
        about(target.path, [&] { return resolved_path(file_of_output(registry, target.path)); });
    const std::string place = fs::u8path(file).generic_u8string() + item_of(registry, target.path);
    for (const auto& [earlier, other] : places) {
      if (!is_within(place, earlier) && !is_within(earlier, place)) continue;
      refuse(target.path, ": two outputs cannot share one file",
             other->path == target.path ? "" : ", and the other goes to " + other->path);
    }
    places.emplace_back(place, &target);
  }
}

const FormatEntry& format_for_output(const Registry& registry, const std::string& path) {
  if (path.empty()) refuse("the name of an output is empty");
  const std::string extension =
      names_folder(registry, path) ? "/" : extension_of(file_of_output(registry, path));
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
  about(path, [&] {
    const PendingFile trial(file_of_output(registry, path), draft_type(registry, path));
  });
}

void require_kind(const Registry& registry, const std::string& path, const Output& output) {
  const FormatDescriptor& format = format_for_output(registry, path).descriptor;
  if (std::count(format.writes.begin(), format.writes.end(), output.kind) > 0) return;
  refuse(path, ": the format ", format.name, " cannot hold this ", output.kind, ", the output '",
         output.name, '\'');
}

OutputFiles::OutputFiles(const Registry& registry, const Files& inputs,
                         const Attributes& format_options, const Settings& settings,
                         Observer& observer)
    : registry_(registry),
      inputs_(inputs),
      format_options_(format_options),
      settings_(settings),
      observer_(observer) {}

void OutputFiles::add(const Target& target, const Spec& spec) {
  const Monitor::Timed timed(observer_, Phase::write);
  const bool companion = !target.inside.empty();
  const auto inside = [&](const std::string& folder) {
    return companion ? (fs::u8path(folder) / fs::u8path(target.inside)).u8string() : folder;
  };
  const std::string name = inside(target.path);
  const FormatEntry& format = format_for_output(registry_, name);
  targets_.push_back(target);
  require_distinct(registry_, targets_);
  require_all_planes(spec);
  const std::string item = item_of(registry_, target.path);
  const std::string file = file_of_output(registry_, target.path);
  about(name, [&] {
    const std::string resolved = resolved_path(file);
    if (observer_.checkpoint && resolved_path(observer_.checkpoint->path()) == resolved) {
      refuse("an output cannot be the checkpoint");
    }
    auto pending = std::find_if(pending_.begin(), pending_.end(), [&](const Pending& one) {
      return resolved_path(one.name) == resolved;
    });
    if (companion && pending == pending_.end()) refuse("its folder is not being written");
    if (companion) fs::create_directory(fs::u8path(pending->file.path()));
    if (pending == pending_.end()) {
      pending = pending_.emplace(pending_.end(), file, draft_type(registry_, file));
    }
    const auto note_drafts = [this, &draft = pending->file] {
      for (const std::string& path : draft.hidden_paths()) observer_.drafts.add(path);
    };
    note_drafts();

    Attributes from_host = Attributes::group({{"threads", settings_.threads}});
    std::function<void()> begin;
    std::error_code ignored;
    if (fs::is_regular_file(fs::u8path(resolved), ignored)) {
      from_host.set("existing_file", resolved);
      if (item.empty()) from_host.set("items_read", inputs_.log().whole_items(resolved));
    }
    if (!item.empty()) {
      from_host.set("adds_item", true);
      begin = [this, note_drafts, &draft = pending->file] {
        draft.start_from_target([&] { observer_.throw_if_cancelled(); });
        note_drafts();
      };
    }
    Attributes options = target.options;
    for (const auto& [option, value] : format_options_.members()) options.set(option, value);
    const FileRequest request(
        format.descriptor,
        {inside(pending->file.path()), inside(file), item.empty() ? target.output : item}, options,
        settings_.memory / 4, observer_, from_host);
    sinks_.push_back(std::make_shared<FileSink>(format, request, spec, begin));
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
