#include "commands/outlets.hpp"

#include <csignal>
#include <filesystem>
#include <thread>

#include "plenor/acc/streams.hpp"
#include "plenor/core/file.hpp"
#include "plenor/core/frame_ring.hpp"
#include "plenor/core/pipe.hpp"

namespace plenor::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

class PipeOutlet : public Outlet {
 public:
  explicit PipeOutlet(const Spec& frame) : bytes_(frame.bytes()) {
#ifdef SIGPIPE
    std::signal(SIGPIPE, SIG_IGN);
#endif
  }
  bool send(const std::byte* frames, Index count) override {
    return write_standard_output(frames, count * bytes_);
  }

 private:
  std::size_t bytes_;
};

class RingOutlet : public Outlet {
 public:
  /// Returns once a reader has joined.
  RingOutlet(const std::string& name, const Spec& frame, const Attributes& settings,
             Monitor& monitor)
      : bytes_(frame.bytes()), drops_(settings["when_full"] == "drop"), monitor_(monitor) {
    const bool given = settings.has("slots");
    const double tenth = settings["rate"].is_number() ? settings["rate"].real() / 10 : 0;
    const auto most = static_cast<double>(std::max<std::size_t>((256 << 20) / bytes_, 64));
    Index slots = given ? settings["slots"].integer()
                        : static_cast<Index>(std::min(std::max(tenth, 1024.0), most));
    // A container often has only 64 MiB of shared memory.
    for (; !ring_; slots /= 2) {
      try {
        ring_ = std::make_unique<RingWriter>(name, frame, slots);
      } catch (const Error& error) {
        if (error.status() != Status::out_of_memory || given || slots < 4) throw;
      }
    }
    await_reader(settings["timeout"]);
  }

  bool send(const std::byte* frames, Index count) override {
    for (Index done = 0; ring_->has_reader(); std::this_thread::sleep_for(500us)) {
      done += ring_->write(frames + done * bytes_, count - done);
      if (done == count) return true;
      if (drops_) {
        ring_->drop(count - done);
        dropped += count - done;
        return true;
      }
      monitor_.throw_if_cancelled();
    }
    return false;
  }
  void end() override { ring_->end(); }

 private:
  void await_reader(const Attributes& timeout) {
    for (const auto start = Clock::now(); !ring_->has_reader(); std::this_thread::sleep_for(2ms)) {
      monitor_.throw_if_cancelled();
      if (seconds_since(start) > 1) monitor_.status("waiting for a reader");
      if (timeout.is_number() && seconds_since(start) > timeout.real()) {
        fail("no reader came within ", timeout, " s (--timeout)");
      }
    }
  }

  std::size_t bytes_;
  bool drops_;
  Monitor& monitor_;
  std::unique_ptr<RingWriter> ring_;
};

/// Sensor files grow in place, as the sensor's own software writes them. Frames that no sensor file
/// can hold go into npy files, each of which appears whole.
class FolderOutlet : public Outlet {
 public:
  FolderOutlet(const std::string& path, Spec frame, Index per_file, Session& session)
      : folder_(fs::u8path(path)),
        frame_(std::move(frame)),
        per_file_(per_file),
        session_(session) {
    std::error_code fault;
    fs::create_directories(folder_, fault);
    if (fault) fail(fault.message());
    if (!fs::is_empty(folder_)) refuse("the folder is not empty");
  }

  bool send(const std::byte* frames, Index count) override {
    const std::size_t bytes = frame_.bytes();
    while (count > 0) {
      const Index part = std::min(count, per_file_ - held_);
      if (frame_.dtype != DType::bit) {
        pending_.insert(pending_.end(), frames, frames + part * bytes);
      } else {
        if (!file_) file_ = std::make_unique<File>(path_with(".bin"), File::Mode::create);
        file_->write(held_ * bytes, frames, part * bytes);
      }
      frames += part * bytes;
      count -= part;
      held_ += part;
      if (held_ == per_file_) finish_file();
    }
    return true;
  }

  void end() override {
    finish_file();
    const File marker((folder_ / end_of_stream_file).u8string(), File::Mode::create);
  }

 private:
  std::string path_with(const char* extension) const {
    return (folder_ / concat("filename", files_, extension)).u8string();
  }

  void finish_file() {
    if (!pending_.empty()) {
      const Spec spec = Spec::array(frame_.dtype, {held_, frame_.shape[0], frame_.shape[1]}, "TYX");
      Observer unwatched;
      session_.save({{path_with(".npy"), "frames", Value::wrap(spec, pending_.data())}}, unwatched);
    }
    pending_.clear();
    file_.reset();
    held_ = 0;
    ++files_;
  }

  fs::path folder_;
  Spec frame_;
  Index per_file_;
  Session& session_;
  Index files_ = 0;
  Index held_ = 0;  ///< frames in the current file
  std::unique_ptr<File> file_;
  std::vector<std::byte> pending_;
};

}  // namespace

std::unique_ptr<Outlet> open_outlet(const std::string& target, const Spec& frame,
                                    const Attributes& settings, Session& session) {
  if (const auto name = ring_name(target)) {
    return std::make_unique<RingOutlet>(*name, frame, settings, session.observer());
  }
  if (settings["when_full"] == "drop") refuse("only a ring can drop frames: -o shm:NAME");
  if (target == "-") return std::make_unique<PipeOutlet>(frame);
  return std::make_unique<FolderOutlet>(target, frame, settings["per_file"].integer(), session);
}

}  // namespace plenor::cli
