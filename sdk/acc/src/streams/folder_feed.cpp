// Follows a folder that another program is writing. No file system says when a file is whole, so a
// file is read as far as its format accepts it, and left only once it looks finished.
#include <thread>

#include "plenor/acc/streams.hpp"
#include "streams/folder_listing.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

/// The newest file is read once it has been unchanged this long, in case it was made at full size.
constexpr double settling_seconds = 0.25;
constexpr std::chrono::milliseconds between_looks(5);

/// How a file has changed while it was watched.
class Growth {
 public:
  /// True if it has changed since the last look.
  bool look(const fs::path& file) {
    std::error_code fault;
    const auto size = fs::file_size(file, fault);
    const auto modified = fs::last_write_time(file, fault);
    if (fault) fail(fault.message());
    if (size == size_ && modified == modified_) return false;
    grew_ = grew_ || (size_ > 0 && size > size_);
    size_ = size;
    modified_ = modified;
    since_change_ = {};
    return true;
  }

  std::uintmax_t size() const { return size_; }
  bool grew() const { return grew_; }
  /// The file's own time says so for one that was written before we came.
  double still_seconds() const {
    const std::chrono::duration<double> age = fs::file_time_type::clock::now() - modified_;
    return std::max(age.count(), since_change_.seconds());
  }

 private:
  std::uintmax_t size_ = 0;
  fs::file_time_type modified_;
  bool grew_ = false;
  Stopwatch since_change_;
};

class FolderFeed : public plugin::Feed {
 public:
  explicit FolderFeed(const FeedRequest& request)
      : request_(request),
        root_(fs::absolute(fs::u8path(request.address))),
        listing_(request.registry, root_),
        timeout_(request.timeout > 0 ? request.timeout / 2 : 5) {}

  void connect(double /*seconds*/) override {
    if (!find_frames() && flow_ == Flow::ended) fail("the stream has ended, with no frames");
  }

  Delivery next(const Region& wanted, double /*seconds*/) override {
    if (!find_frames()) return {{}, nullptr, flow_};
    try {
      const Delivery delivery = cutter_.cut(*file_.frames, file_.taken, wanted, delivered_);
      file_.taken += delivery.region.size[0];
      delivered_ += delivery.region.size[0];
      return delivery;
    } catch (const Error& error) {
      reject(error);
      awaited = concat("the rest of ", name(), " (", file_.fault, ')');
      std::this_thread::sleep_for(between_looks);
      return {};
    }
  }

 private:
  struct Current {
    Growth growth;
    Growth later;           ///< of the following file
    bool examined = false;  ///< since it last changed
    std::optional<Value> frames;
    Index count = 0;
    Index taken = 0;
    std::string fault;  ///< why it cannot be read, for now
  };

  std::string name() const { return listing_.current().generic_u8string(); }

  /// True if the current file has frames to take. Otherwise it has paused, and set the flow.
  bool find_frames() {
    while (file_.taken >= file_.count) {
      flow_ = Flow::flowing;
      // Looked for first: all that the writer did before it is then seen below.
      std::error_code ignored;
      const bool finished = fs::exists(root_ / end_of_stream_file, ignored);
      const fs::path* following = listing_.following(finished);
      if (!listing_.stranger().empty() && !std::exchange(told_of_stranger_, true)) {
        request_.monitor.log(Level::warning,
                             concat(request_.address, ": ", listing_.stranger().generic_u8string(),
                                    " is not named like the other files, and is left out"));
      }
      if (!listing_.current().empty()) examine(finished || following != nullptr);
      if (file_.taken < file_.count) break;
      check_last_file();
      if (!may_move_on(following, finished)) {
        if (flow_ != Flow::ended) std::this_thread::sleep_for(between_looks);
        return false;
      }
      // The frames of lost files count as dropped, so that a second camera stays in step.
      delivered_ += listing_.files_skipped(file_.count) * std::max(usual_count_, file_.count);
      usual_count_ = file_.count;
      last_file_ = listing_.current();
      last_size_ = file_.growth.size();
      file_ = {};
      listing_.advance();
    }
    return true;
  }

  /// Opens the current file again if it may hold more.
  void examine(bool followed) {
    const fs::path path = root_ / listing_.current();
    // A file may be deleted once it is read, to make room for more.
    std::error_code ignored;
    if (file_.taken > 0 && file_.fault.empty() && !fs::exists(path, ignored)) return;
    if (about(name(), [&] { return file_.growth.look(path); })) file_.examined = false;
    if (file_.examined && file_.fault.empty()) return;
    if (!followed && !file_.growth.grew() && file_.growth.still_seconds() < settling_seconds)
      return;
    file_.examined = true;
    try {
      // A format's warnings would come again for every file.
      Monitor unheard;
      file_.frames =
          request_.files.open(path.u8string(), {request_.options, "", ""}, unheard).value;
    } catch (const Error& error) {
      return reject(error);
    }
    file_.fault.clear();
    about(name(), [&] { accept(*file_.frames); });
  }

  void accept(const Value& frames) {
    const Spec each = FrameCutter::frame_of(frames);
    if (!frame) frame = each;
    if (each.shape != frame->shape || each.dtype != frame->dtype) {
      fail("each of its frames is a ", each, ", but earlier files hold a ", *frame);
    }
    file_.count = FrameCutter::count_of(frames);
    if (file_.count < file_.taken) fail("the file has shrunk since it was read");
  }

  void reject(const Error& error) {
    if (error.status() != Status::failed) throw error;
    const std::string_view message = error.what();
    const std::string subject = (root_ / listing_.current()).u8string() + ": ";
    file_.fault = message.substr(message.rfind(subject, 0) == 0 ? subject.size() : 0);
    file_.count = file_.taken;
  }

  void check_last_file() {
    std::error_code gone;
    if (last_file_.empty() || fs::file_size(root_ / last_file_, gone) <= last_size_ || gone) return;
    request_.monitor.log(Level::warning,
                         concat(request_.address, ": ", last_file_.generic_u8string(),
                                " grew after a later file was begun; its new frames are left out"));
    last_file_.clear();
  }

  bool may_move_on(const fs::path* following, bool finished) {
    const bool first = listing_.current().empty();
    if (!first && (!file_.examined || !file_.fault.empty())) {
      if (finished) fail(name(), ": ", file_.fault);
      awaited = concat("the rest of ", name(), file_.examined ? " (" + file_.fault + ')' : "");
      return false;
    }
    if (following == nullptr) {
      std::error_code ignored;
      awaited = !first                       ? "a file after " + name()
                : fs::exists(root_, ignored) ? "the first file of frames"
                                             : "a folder of this name";
      flow_ = finished ? Flow::ended : first ? Flow::flowing : Flow::resting;
      return false;
    }
    return first || is_left_behind(*following, finished);
  }

  /// A writer may start a file before it has finished the last, or even begun it.
  bool is_left_behind(const fs::path& following, bool finished) {
    // Nothing tells yet how long a file should be.
    if (usual_count_ == 0 && !finished && file_.growth.still_seconds() < settling_seconds) {
      return false;
    }
    std::error_code gone;
    const bool is_short = usual_count_ > 0
                              ? file_.count < usual_count_
                              : file_.growth.size() < fs::file_size(root_ / following, gone);
    const bool skips = listing_.skips_a_number();
    if (!is_short && !skips) return true;
    about(following.generic_u8string(), [&] { return file_.later.look(root_ / following); });
    const double waited = (is_short ? file_.growth : file_.later).still_seconds();
    const std::string between = concat("between ", name(), " and ", following.generic_u8string());
    awaited = is_short ? "the rest of " + name() : "the files " + between;
    if (!finished && waited < timeout_) return false;
    if (!std::exchange(skips ? told_of_gap_ : told_of_short_, true)) {
      const std::string what = skips ? "files are missing " + between
                                     : concat(name(), " has only ", file_.count, " frames");
      request_.monitor.log(Level::warning, concat(request_.address, ": ", what, "; going on"));
    }
    return true;
  }

  FeedRequest request_;
  fs::path root_;
  FolderListing listing_;
  /// How long a short or missing file is waited for once a later one is there.
  double timeout_;
  FrameCutter cutter_;
  Current file_;
  Index usual_count_ = 0;
  fs::path last_file_;
  std::uintmax_t last_size_ = 0;
  Index delivered_ = 0;
  Flow flow_ = Flow::flowing;
  bool told_of_gap_ = false;
  bool told_of_short_ = false;
  bool told_of_stranger_ = false;
};

}  // namespace

std::unique_ptr<plugin::Feed> folder_feed(const FeedRequest& request) {
  return std::make_unique<FolderFeed>(request);
}

}  // namespace plenor
