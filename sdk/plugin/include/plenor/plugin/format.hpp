// File formats. The host names the file in every message, and makes writing all-or-nothing.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "plenor/abi/descriptor.hpp"

namespace plenor::plugin {

/// A file read and written by offset, from any thread. Throws Error with the system's reason.
class File {
 public:
  enum class Mode { read, create };

  File(const plenor_host* host, const std::string& path, Mode mode) : host_(host) {
    plenor_file* file = nullptr;
    abi::call(host->open_file, path.c_str(), mode == Mode::create ? 1 : 0, &file, &size_);
    file_.reset(file, host->close_file);
  }

  /// When it was opened.
  std::uint64_t size() const { return size_; }
  /// Reading past the end is an error.
  void read(std::uint64_t offset, void* data, std::size_t bytes) const {
    abi::call(host_->read_file, file_.get(), offset, data, bytes);
  }
  void write(std::uint64_t offset, const void* data, std::size_t bytes) const {
    abi::call(host_->write_file, file_.get(), offset, data, bytes);
  }

 private:
  const plenor_host* host_;
  std::shared_ptr<plenor_file> file_;
  std::uint64_t size_ = 0;
};

/// What to open or create. It may be copied and kept, but `warn` works only in open and create.
struct FileRequest {
  const plenor_host* host;
  std::string path;  ///< A writer's is temporary and does not exist yet; the host renames it.
  std::string name;  ///< the path as the user knows it, with its extension
  std::string item;  ///< reading: what follows the colon in "file:item"; writing: the output's name
  Attributes options;
  std::uint64_t memory;  ///< bytes that the reader or writer may hold
  const plenor_file_request* lent;

  File file(File::Mode mode = File::Mode::read) const { return {host, path, mode}; }
  void warn(const std::string& message) const { lent->warn(lent, message.c_str()); }
};

/// Opening reads headers only, and checks them against the file's size.
class Reader {
 public:
  virtual ~Reader() = default;
  /// Fills `data`, dense and in the machine's byte order. A region of bits starts on a whole byte.
  virtual void read(const Region& /*region*/, void* /*data*/) { fail("it holds no array"); }

  Spec spec;
  Attributes content;  ///< of a table or tree
  /// Rank 0: read takes any region. Otherwise the host asks for one block at a time (clipped to
  /// the array), mostly in row-major order, and caches them.
  Shape block;
  bool concurrent = false;  ///< read may run on several threads at once
};

/// Creating one refuses a value that the format would not keep whole. Calls come one at a time.
class Writer {
 public:
  virtual ~Writer() = default;
  virtual void write(const Region& /*region*/, const void* /*data*/) { fail("it holds no array"); }
  /// Called once, for a table or tree.
  virtual void write_content(const Attributes& /*content*/) { fail("it holds only arrays"); }
  /// Completes and closes the file. After a failure the writer is destroyed without it.
  virtual void finish() {}

  /// Rank 0: write takes any region in any order. Otherwise each region is made of whole blocks
  /// (clipped to the array), and the regions visit the blocks in row-major order.
  Shape block;
  std::uint64_t bytes = 0;  ///< the least room that the file will need
};

struct Format {
  FormatDescriptor descriptor;
  /// How sure it is, 0 to 100, that it reads `path`, given up to 4096 first bytes (none for a
  /// folder). A signature is worth 100. With none, return 0: a matching extension still counts.
  int (*probe)(const std::string& path, std::string_view head) = nullptr;
  std::unique_ptr<Reader> (*open)(const FileRequest& request) = nullptr;
  std::unique_ptr<Writer> (*create)(const FileRequest& request, const Spec& spec) = nullptr;
};

}  // namespace plenor::plugin
