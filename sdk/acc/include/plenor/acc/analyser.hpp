// The Analyser runs operations: it cuts their passes into tiles, and maps and reduces those on host
// threads and devices, inside a memory budget.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "plenor/acc/files.hpp"
#include "plenor/acc/observer.hpp"

namespace plenor {

namespace plugin {
class Pass;
}

class Cluster;
class Tuning;

struct Settings {
  /// "auto": where each pass is expected to end first. "host". A family such as "opencl": its best
  /// device. "all": every device, or the host if there is none. Indices: "1,2". Part of a name.
  std::string device = "auto";
  /// The variant of the kernels: "auto", "cpu" or "gpu". With "gpu" a CPU copies data, as a GPU
  /// does.
  std::string kernels = "auto";
  /// Host threads. 0 means one per core.
  int threads = 0;
  /// Bytes of working memory: tiles, caches and intermediate results. 0 means half the machine's.
  std::size_t memory = 0;
  /// Forces the tile size along the last axes that may be cut; the first entry serves those before.
  Shape tile;
  /// The other processes that share each job's tiles, if any. The defaults of `threads` and
  /// `memory` are then divided among those on one machine, and they take its best devices in turn.
  std::shared_ptr<Cluster> cluster{};
  /// What picks devices, variants and tiles. Null means what `plenor tune` has stored.
  std::shared_ptr<const Tuning> tuning{};
  /// The process ends after one job, so "auto" counts the start of a driver against that job.
  bool one_job = false;
};

struct Argument {
  std::string input;  ///< its name in the descriptor
  Value value;
  std::string label{};  ///< the user's name for one of a repeated input
};

/// An output, and the file that it is to go to.
struct Target {
  std::string output;
  std::string path;
  std::string inside{};  ///< see Destination
  Attributes options{};  ///< of its format
};

struct Call {
  std::string operation;
  std::vector<Argument> arguments;
  Attributes parameters{};  ///< typed or as text
  /// The outputs to make, in order. None means the first.
  std::vector<std::string> outputs{};
  /// Where the caller will save them, if it knows. A plan that computes then fails before its work
  /// if a file could not hold the result.
  std::vector<Target> targets{};
};

struct Destination {
  std::string path;
  std::string name;  ///< of the output; HDF5 names the dataset after it
  Value value;
  /// If not empty, the value goes under this name into the folder that `path` names, which an
  /// earlier destination writes.
  std::string inside{};
  /// Format options for this file alone. Those given to save win.
  Attributes options{};
};

struct Context;

/// Many threads may use one Analyser at once, each with its own Observer; they share its budget.
/// The registry must outlive it. Every call throws Error when it fails or is cancelled.
class Analyser {
 public:
  /// Throws Error if the settings name a device that is not there.
  explicit Analyser(const Registry& registry, const Settings& settings = {});
  Analyser(const Analyser&) = delete;
  Analyser& operator=(const Analyser&) = delete;
  ~Analyser();

  const Registry& registry() const;
  const Files& files() const;
  /// The most working memory that was in use at once, apart from the files' cache.
  std::size_t peak_memory() const;

  /// Checks a call and gives its outputs, mostly still pending: they are computed when they are
  /// loaded, read or saved. Pending values may be the inputs of further calls.
  std::vector<Value> plan(const Call& call, Observer& observer) const;
  /// The pending outputs of a pass of the host's own.
  std::vector<Value> add_pass(std::unique_ptr<const plugin::Pass> pass,
                              const std::vector<Value>& inputs, Observer& observer) const;

  /// The value, dense in memory that does not count against the budget.
  Value load(const Value& value, Observer& observer) const;
  /// The value, computed and held: inside the budget, or else in a temporary file.
  Value keep(const Value& value, Observer& observer) const;
  /// The array in the best device's own memory, where later passes use it without a transfer, and
  /// reading it is a download. The same as load() where the device shares the host's or is full.
  Value hold(const Value& value, Observer& observer) const;
  /// Computes what is needed for one region, and copies it out, dense.
  void read(const Value& array, const Region& region, void* data, Observer& observer) const;
  /// Computes an array into `target`, a writable one of the same type and shape. Where they can,
  /// tiles are placed there directly.
  void write(const Value& array, const Value& target, Observer& observer) const;
  /// Streams values to files, whose extensions pick the formats. All are checked before the work
  /// starts, and none appears until all are whole.
  void save(const std::vector<Destination>& destinations, const Attributes& format_options,
            Observer& observer) const;

  /// Plans a call and loads its first output.
  Value run(const Call& call) const;

 private:
  std::shared_ptr<Context> context_;
};

}  // namespace plenor
