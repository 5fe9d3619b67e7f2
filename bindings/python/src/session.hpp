// An Analyser as the package's Python code drives it.
#pragma once

#include "job.hpp"
#include "plenor/acc/run.hpp"

namespace plenor::python {

/// Where a call leaves its results.
enum class Place { numpy, device, lazy };

/// Call each member with the GIL. Each works without it, as a Job, which `listener` is for.
class Session {
 public:
  /// `settings` has those members of Settings that are given, as the command line spells them.
  Session(Runtime& runtime, nb::handle settings);

  std::vector<Value> compute(const Request& request, Place place, nb::handle listener) const;
  /// The same from Python's objects. `arguments` are (input, Value, label), and `targets` are
  /// (output, path, inside, options).
  nb::list call(nb::handle operation, const nb::list& arguments, nb::handle parameters,
                nb::handle outputs, nb::handle targets, Place place, nb::handle listener) const;
  /// Unless the result is lazy, it shares its memory with nothing.
  Value move(const Value& value, Place place, nb::handle listener) const;
  /// The part from `start` on that is as large as `size`, into dense memory.
  void read(const Value& array, nb::handle start, nb::handle size,
            const nb::ndarray<nb::c_contig, nb::device::cpu>& target) const;
  /// The whole, into a wrapped array of any strides that the work does not read. `arguments` are
  /// those of the call that planned it.
  void write(const Value& array, const Value& target, const nb::list& arguments,
             nb::handle listener) const;

  /// (Value, format's name) for each path.
  nb::list open(nb::handle paths, nb::handle options, nb::handle select, nb::handle axes) const;
  /// `destinations` are (path, output's name, Value, name inside a folder).
  void save(const nb::list& destinations, nb::handle options, nb::handle listener) const;
  /// (name, Value) for each write step with no file.
  nb::list run(Pipeline pipeline, const nb::dict& variables, const nb::dict& inputs,
               nb::handle options, nb::handle select, nb::handle axes, nb::handle listener) const;

  /// After a fork: its locks may be held by threads that the child lacks, so it is never destroyed.
  void abandon();

 private:
  const Analyser& analyser() const;

  Runtime& runtime_;
  std::unique_ptr<const Analyser> analyser_;
};

}  // namespace plenor::python
