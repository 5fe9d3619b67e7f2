// The host's side of a plugin's values and jobs.
#pragma once

#include <atomic>
#include <map>
#include <optional>

#include "analyser/context.hpp"

namespace plenor {

class ValueHandle : public plenor_value {
 public:
  /// With one reference.
  static plenor_value* make(Value value) { return new ValueHandle(std::move(value)); }
  /// Throws Error for a null pointer.
  static ValueHandle& of(plenor_value* handle);

  void retain() { ++references_; }
  void release() {
    if (--references_ == 0) delete this;
  }

  const Value& value() const { return value_; }
  /// Lends the content of `computed`, which is this value, for as long as the handle lives.
  const plenor_attribute* lend_content(const Value& computed);

 private:
  explicit ValueHandle(Value value);

  Value value_;
  abi::SpecView spec_view_;
  std::atomic<int> references_ = 1;
  std::once_flag lent_;
  std::optional<Value> computed_;
  std::optional<abi::AttributesView> content_view_;
};

struct JobHandle : plenor_job {
  JobHandle(Context& shared, Observer& watching, int nesting);
  JobHandle(const JobHandle&) = delete;
  JobHandle& operator=(const JobHandle&) = delete;
  ~JobHandle();

  void report(double fraction);
  /// Starts the output's files and drops them, the first time. Throws Error if a save would.
  void try_targets(std::string_view output, const Spec& spec);

  Context& context;
  Observer& observer;
  /// How many plans have called each other to get here.
  int depth;
  std::string operation;
  /// Shared with the plans that it calls. Null in a job on a stream, whose frames do not last.
  std::shared_ptr<Mirrors> mirrors;
  std::map<std::string, Value> outputs;
  std::vector<Target> untried_targets;
  bool reports = false;
};

struct PlannedCall {
  Attributes parameters;  ///< checked, with the defaults
  std::vector<Value> outputs{};
  std::vector<const char*> output_names{};
};

/// Checks a call against its descriptor, and runs the operation's plan. The thread must be timed
/// in Phase::compute. `caller` is null unless a plan makes the call.
PlannedCall plan_call(const Call& call, Context& context, Observer& observer,
                      const JobHandle* caller);

}  // namespace plenor
