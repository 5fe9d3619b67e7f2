// Computing pending values: what is pulled through a chain, and what is held in between.
#pragma once

#include <map>

#include "analyser/tiling.hpp"

namespace plenor {

/// For one thread, which is in no timed phase.
class Evaluation {
 public:
  enum class Holding {
    working,  ///< inside the budget, or else in a temporary file
    callers,  ///< in memory, outside the budget
  };

  Evaluation(Workshop& workshop, Observer& observer) : workshop_(workshop), observer_(observer) {}

  /// The value, computed or decoded, and held.
  Value hold(const Value& value, Holding holding);
  Value hold_on_device(const Value& value);
  void read(const Value& array, const Region& region, void* data);
  /// Sends all of an array to a writer's sink. If it is `needed_again` and fits, it is held too.
  void stream(const Value& array, const std::shared_ptr<Sink>& sink, bool needed_again);

 private:
  /// Runs a pass that is not pullable, unless the output is there already. With a sink, the output
  /// goes there and is not held.
  std::optional<Value> complete(const Value& value, Holding holding,
                                const std::shared_ptr<Sink>& sink = {});
  /// Computes a region of a pullable value. False if no tile that the sink allows fits.
  bool try_pull(const Value& array, const Region& region, const std::shared_ptr<Sink>& sink,
                bool must_fit);
  bool pull(const Step& step, std::size_t output, const Region& region,
            const std::shared_ptr<Sink>& sink, bool must_fit);
  Step make_step(const std::shared_ptr<Node>& node);
  Feed make_feed(const Value& input, int maps_left);
  bool run(const Task& task, bool must_fit);

  bool fits_in_memory(const Spec& spec) const;
  Value make_array(const Spec& spec, Holding holding, bool zeroed);
  std::function<void()> partial_sum_reporter(const Value& sum);

  Workshop& workshop_;
  Observer& observer_;
  /// Where long chains were cut, so that one which forks and joins computes each cut once.
  std::map<std::pair<const Node*, std::size_t>, std::weak_ptr<Storage>> cuts_;
  /// Those that were let go and then needed again, each beside the value that its key points at.
  std::vector<std::pair<Value, Value>> kept_cuts_;
};

}  // namespace plenor
