// What every command that computes has in common: its options, its Analyser and its timing.
#pragma once

#include <chrono>

#include "arguments.hpp"
#include "output/console.hpp"
#include "plenor/acc/analyser.hpp"
#include "plenor/acc/cluster.hpp"

namespace plenor::cli {

/// What every command is given.
struct Invocation {
  const Registry& registry;
  Words words;  ///< those after the command's name
  std::chrono::steady_clock::time_point start;
  /// Where a command puts the cluster that it joins, which the program must leave or abort.
  std::shared_ptr<Cluster>* cluster = nullptr;
};

std::vector<Parameter> common_options();

/// Every format's and source's options; several may have one of the same name.
std::vector<Parameter> format_options(const Registry& registry);

class Session {
 public:
  /// Parses the words with the command's `own` parameters, the common options and the formats'.
  Session(const Invocation& invocation, const std::vector<Parameter>& own);

  const Arguments& arguments() const { return arguments_; }
  /// A common option, checked.
  const Attributes& option(std::string_view name) const { return options_[name]; }
  /// The texts of the `own` parameters, from --params and the flags.
  const Attributes& parameters() const { return parameters_; }
  const OpenOptions& open_options() const { return open_options_; }
  Observer& observer() { return observer_; }
  Interruption& interruption() { return interruption_; }
  /// To be cleared, before analyser(), by a command that goes through many inputs.
  bool one_job = true;
  /// Made at the first call, which may start a driver.
  const Analyser& analyser();
  /// Null unless analyser() has joined one.
  Cluster* cluster() const { return cluster_.get(); }
  /// Whether this process writes and prints the results.
  bool leads() const { return !cluster_ || cluster_->rank() == 0; }

  OpenFile open(const std::string& path);
  void save(const std::vector<Destination>& destinations, Observer& observer);
  /// Prints a table or a tree on stdout.
  void print(const Value& value);
  void report(const std::string& message);

  /// Calls `compute` as often as --repeat says, and notes the median for the timing.
  void repeat(const std::function<void()>& compute);
  /// Prints the timing, if it was asked for. The checkpoint goes if the job is `whole`.
  void finish(bool whole = true);

 private:
  void read_parameter_file(const std::vector<Parameter>& own);
  std::shared_ptr<Cluster> join_cluster();

  const Invocation& invocation_;
  Arguments arguments_;
  Attributes options_;
  Attributes parameters_;
  OpenOptions open_options_;
  Observer observer_;
  Console console_;
  Interruption interruption_;
  std::shared_ptr<Cluster> cluster_;
  std::unique_ptr<Analyser> analyser_;
  std::vector<double> compute_seconds_;
};

}  // namespace plenor::cli
