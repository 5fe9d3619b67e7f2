// A graph of named steps, built in C++ or read from XML. See docs/pipelines.md.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plenor/acc/analyser.hpp"

namespace plenor {

using Variables = std::map<std::string, std::string>;

/// Steps name the earlier steps that they take: "smooth", or "match.picture" for one output of
/// several. `${name}` in a file name or a text parameter stands for a variable; `stem` is the
/// variable `input` without its folder and extension.
///
///     Pipeline()
///         .read("raw", "${input}")
///         .step("smooth", "improc.gaussian", {"raw"}, Attributes::group({{"sigma", 2}}))
///         .write("smooth", "out/${stem}.tif")
///         .run(analyser, {{{"input", "cells.tif"}}}, observer);
///
/// The const members are thread-safe. Failures throw Error with the place of the step at fault.
class Pipeline {
 public:
  struct Variable {
    std::string name;
    std::optional<std::string> fallback;  ///< may name earlier variables
    std::string summary;
  };

  struct Step {
    enum class Role { input, read, operation, write };
    Role role;
    std::string name;
    std::string subject;  ///< the operation, or the file
    /// Each is "step[.output]", or "input=step[.output]" to name or label the input.
    std::vector<std::string> sources;
    Attributes parameters;
    std::string place;  ///< for messages
  };

  /// What one run is given.
  struct Bindings {
    Variables variables{};
    std::map<std::string, Value> inputs{};
    /// For every file; they win over a step's own.
    OpenOptions options{};
  };

  /// A value that a write step with no file hands back.
  struct Result {
    std::string name;
    Value value;
  };

  static Pipeline from_file(const std::string& path);

  Pipeline& variable(Variable declared);
  /// A value that the caller gives in Bindings::inputs.
  Pipeline& input(std::string name);
  /// `options` are `select`, `axes` and those of the formats.
  Pipeline& read(std::string name, std::string file, Attributes options = {});
  Pipeline& step(std::string name, std::string operation, std::vector<std::string> sources,
                 Attributes parameters = {});
  /// With no file, run() returns the value.
  Pipeline& write(std::string source, std::string file = {}, Attributes options = {});

  const std::vector<Variable>& variables() const { return variables_; }

  /// Checks every name, connection and parameter without touching a file, and gives the files that
  /// a run would write.
  std::vector<std::string> check(const Registry& registry, const Variables& given) const;

  /// For runs over many inputs. A table whose file does not depend on the variable `input` is from
  /// now on handed back by run(), so that the caller can join the runs' rows. Gives a target for
  /// each of run()'s results in turn; the path is empty for those that had no file before.
  std::vector<Target> hand_back_shared_tables(const Registry& registry, Variables given);

  /// Checks, opens the inputs, plans every step, and only then computes. Makes the outputs'
  /// folders. The files appear together or not at all. The results may still be pending.
  std::vector<Result> run(const Analyser& analyser, const Bindings& bindings,
                          Observer& observer) const;

 private:
  Pipeline& add(Step step);

  std::vector<Variable> variables_;
  std::vector<Step> steps_;
};

}  // namespace plenor
