// A pass with its inputs: what stands behind a pending value.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "plenor/acc/value.hpp"
#include "plenor/core/monitor.hpp"

namespace plenor {

struct NodeOutput {
  Spec spec;
  std::int32_t combine;
  Attributes columns;
};

/// What one tile of a pass touches. Regions of bits are widened to whole bytes.
struct Footprint {
  std::vector<Region> inputs;
  std::vector<Region> outputs;
  std::uint64_t scratch = 0;
  std::uint64_t largest_scratch = 0;
};

class Mirrors;

class Node {
 public:
  /// Takes over the pass, even if it throws Error because the pass makes no sense.
  Node(const plenor_pass& lent, std::vector<Value> arrays);
  /// The same pass and inputs, without the results.
  Node(const Node& other);
  Node& operator=(const Node&) = delete;
  ~Node() = default;

  /// Throws Error if the pass asks for a region outside an array.
  Footprint footprint(const Region& region, const plenor_device& device) const;
  /// Rank 0 if the pass has no preference.
  Shape preferred_tile(const plenor_device& device) const;
  /// Whether its tiles run on that device rather than on the host. Throws Error if neither can.
  bool maps_on(const plenor_device& device) const;

  /// Only its callbacks, `self`, `point` and scalars are still valid.
  plenor_pass pass;
  std::string label;
  /// The one whose plan added it.
  std::string operation;
  /// Tells it from passes that look alike, in a job that is replayed: see next_serial.
  Index serial = 0;
  Shape domain;
  Shape grain;
  std::vector<Region> regions;
  std::vector<Value> inputs;
  std::vector<NodeOutput> outputs;
  bool pullable = false;
  /// What its maps count as in the timing.
  Phase phase = Phase::compute;

  /// The copies of inputs that its plan has put on a device, or null.
  std::shared_ptr<Mirrors> mirrors;

  /// Held while a pass that is not pullable runs; its results are then kept for later readers.
  std::mutex mutex;
  std::vector<std::optional<Value>> results;

 private:
  void check() const;

  std::shared_ptr<void> owner_;
  std::string extension_;
};

/// The pending outputs of a node.
std::vector<Value> outputs_of(const std::shared_ptr<Node>& node);

/// A pullable pass that copies an array, so that stored values stream like pending ones.
Value copied(const Value& array, const char* label);

}  // namespace plenor
