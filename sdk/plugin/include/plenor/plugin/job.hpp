// What a plan works with: values, and the job that turns inputs into outputs.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "plenor/plugin/pass.hpp"

namespace plenor::plugin {

/// An array, table or tree that the host owns and computes when it is read. Copies share it.
class Value {
 public:
  /// Takes over one reference.
  explicit Value(plenor_value* value)
      : handle_(value, value->host->release),
        spec_(std::make_shared<const Spec>(abi::copy(value->spec))) {}

  const Spec& spec() const { return *spec_; }
  const Shape& shape() const { return spec_->shape; }
  DType dtype() const { return spec_->dtype; }
  /// The file that it came from, or `otherwise`: for messages.
  std::string origin(std::string_view otherwise = "the input") const {
    return std::string(*handle_->origin != '\0' ? handle_->origin : otherwise);
  }
  plenor_value* get() const { return handle_.get(); }

 private:
  std::shared_ptr<plenor_value> handle_;
  std::shared_ptr<const Spec> spec_;
};

struct Argument {
  std::string input;  ///< its name in the descriptor
  Value value;
  std::string label{};  ///< the user's name for one of a repeated input, or empty
};

/// One call of an operation, valid during its plan. Every call may throw Error.
///
/// Passes and calls only describe work. It runs when a value is read or kept, or after the plan,
/// when the outputs are saved. So check everything first, and read as little as possible.
class Job {
 public:
  explicit Job(plenor_job* job) : job_(job), parameters_(abi::copy(job->parameters)) {
    for (std::size_t i = 0; i < job->argument_count; ++i) {
      const plenor_argument& argument = job->arguments[i];
      host().retain(argument.value);
      arguments_.push_back({argument.input, Value(argument.value), argument.label});
    }
  }

  /// Checked against the descriptor, with defaults. An optional one that was not given is none.
  const Attributes& parameter(std::string_view name) const { return parameters_[name]; }
  const Attributes& parameters() const { return parameters_; }

  /// All that were given for an input.
  std::vector<Argument> inputs(std::string_view name) const {
    std::vector<Argument> found;
    for (const Argument& argument : arguments_) {
      if (argument.input == name) found.push_back(argument);
    }
    return found;
  }
  bool has_input(std::string_view name) const { return !inputs(name).empty(); }
  Value input(std::string_view name) const {
    std::vector<Argument> found = inputs(name);
    if (found.empty()) refuse("the input '", name, "' is missing");
    return std::move(found.front().value);
  }

  bool wants(std::string_view output) const {
    return std::count(job_->wanted, job_->wanted + job_->wanted_count, output) > 0;
  }
  /// Every wanted output must be set. Others may be, at no cost.
  void set_output(const char* name, const Value& value) {
    abi::call(host().set_output, job_, name, value.get());
  }
  /// Says what an output will be, before a plan computes for long. Throws Error if the user's file
  /// could not hold it.
  void promise(const char* name, const Spec& spec) {
    abi::call(host().promise, job_, name, abi::SpecView(spec).get());
  }
  /// An output published early: a viewer shows it, and it is the partial result after Ctrl-C.
  void publish(const char* name, const Value& value) {
    abi::call(host().publish, job_, name, value.get());
  }

  /// Adds a pass over arrays, and gives its outputs.
  std::vector<Value> add_pass(std::unique_ptr<const Pass> pass, const std::vector<Value>& inputs);
  /// Adds a `P(arguments...)`, and gives its first output.
  template <class P, class... Arguments>
  Value add(const std::vector<Value>& inputs, Arguments&&... arguments) {
    return add_pass(std::make_unique<P>(std::forward<Arguments>(arguments)...), inputs).front();
  }

  /// Calls any loaded operation, and gives its output named `output`, or its first.
  Value call(const char* operation, const std::vector<Argument>& arguments,
             const Attributes& parameters = {}, const char* output = "") {
    std::vector<plenor_argument> lent;
    lent.reserve(arguments.size());
    for (const Argument& argument : arguments) {
      lent.push_back({argument.input.c_str(), argument.label.c_str(), argument.value.get()});
    }
    return value_from(host().call, operation, lent.data(), lent.size(),
                      abi::AttributesView(parameters).get(), &output, std::size_t{1});
  }

  /// Copies dense elements.
  Value make_array(const Spec& spec, const void* elements) {
    return value_from(host().make, abi::SpecView(spec).get(), elements);
  }
  /// A table or a tree, as `spec` says.
  Value make_content(const Spec& spec, const Attributes& content) {
    return value_from(host().make, abi::SpecView(spec).get(), abi::AttributesView(content).get());
  }
  /// The same data with the axes and attributes of `spec`.
  Value relabel(const Value& value, const Spec& spec) {
    return value_from(host().relabel, value.get(), abi::SpecView(spec).get());
  }
  /// Computes or decodes now and holds the result, so that later readers do not repeat the work.
  Value keep(const Value& value) { return value_from(host().keep, value.get()); }

  /// Computes what is needed, and copies a region out. Packed bits are read as std::uint8_t.
  template <class T>
  std::vector<T> read(const Value& array, const Region& region) {
    const DType stored = array.dtype() == DType::bit ? DType::uint8 : array.dtype();
    if (stored != dtype_of<T>()) fail(array.origin(), " is ", stored, ", not ", dtype_of<T>());
    std::vector<T> elements(byte_size(array.dtype(), region.size) / sizeof(T));
    const plenor_region lent = abi::lend(region);
    abi::call(host().read, job_, array.get(), &lent, elements.data());
    return elements;
  }
  template <class T>
  std::vector<T> read(const Value& array) {
    return read<T>(array, Region::whole(array.shape()));
  }
  /// Of a table or a tree.
  Attributes read_content(const Value& value) {
    const plenor_attribute* content = nullptr;
    abi::call(host().read_content, job_, value.get(), &content);
    return abi::copy(content);
  }

  /// For a plan that runs many passes: its progress replaces theirs. Throws if cancelled.
  void report(double fraction) { abi::call(host().report_job, job_, fraction); }
  void note(const std::string& message) { host().log(job_, PLENOR_NOTE, message.c_str()); }
  void warn(const std::string& message) { host().log(job_, PLENOR_WARNING, message.c_str()); }

  plenor_job* get() const { return job_; }

 private:
  const plenor_host& host() const { return *job_->host; }

  template <class Function, class... Arguments>
  Value value_from(Function function, Arguments... arguments) {
    plenor_value* value = nullptr;
    abi::call(function, job_, arguments..., &value);
    return Value(value);
  }

  plenor_job* job_;
  Attributes parameters_;
  std::vector<Argument> arguments_;
};

namespace detail {

inline const Pass& pass_of(void* self) { return *static_cast<const Pass*>(self); }

template <void (Pass::*Map)(Tile&) const>
plenor_status run_map(void* self, plenor_tile* lent, plenor_error* error) {
  return abi::guard(error, [&] {
    Tile tile(lent, pass_of(self));
    (pass_of(self).*Map)(tile);
  });
}

inline void set_callbacks(plenor_pass& pass, const Layout& layout) {
  pass.prefer = [](void* self, const Device* device, plenor_shape* tile) noexcept {
    *tile = abi::lend(pass_of(self).preferred_tile(*device));
  };
  pass.footprint = [](void* self, const Device* device, const plenor_region* region,
                      plenor_footprint* lent, plenor_error* error) {
    return abi::guard(error, [&] {
      Footprint footprint(lent);
      pass_of(self).footprint(abi::copy(*region), *device, footprint);
    });
  };
  pass.map_host = layout.has_host_map ? &run_map<&Pass::map_host> : nullptr;
  pass.map_device = layout.has_device_map ? &run_map<&Pass::map_device> : nullptr;
  pass.reduce = [](void* self, std::size_t output, void* total, const void* part,
                   plenor_error* error) {
    return abi::guard(error, [&] { pass_of(self).reduce(output, total, part); });
  };
  pass.destroy = [](void* self) { delete &pass_of(self); };
}

}  // namespace detail

inline std::vector<Value> Job::add_pass(std::unique_ptr<const Pass> pass,
                                        const std::vector<Value>& inputs) {
  const Layout layout = pass->layout();
  std::list<abi::SpecView> specs;
  std::list<abi::AttributesView> columns;
  std::vector<plenor_pass_output> outputs;
  outputs.reserve(layout.outputs.size());
  for (const PassOutput& output : layout.outputs) {
    outputs.push_back({specs.emplace_back(output.spec).get(),
                       static_cast<std::int32_t>(output.combine),
                       columns.emplace_back(output.columns).get()});
  }
  std::vector<plenor_region> regions(layout.regions.size());
  std::transform(layout.regions.begin(), layout.regions.end(), regions.begin(),
                 [](const Region& region) { return abi::lend(region); });
  std::vector<plenor_value*> handles(inputs.size());
  std::transform(inputs.begin(), inputs.end(), handles.begin(),
                 [](const Value& input) { return input.get(); });
  std::vector<plenor_value*> results(outputs.size());

  plenor_pass lent{};
  lent.size = sizeof(lent);
  lent.label = layout.label.c_str();
  lent.domain = abi::lend(layout.domain);
  lent.grain = abi::lend(layout.grain);
  lent.regions = regions.data();
  lent.region_count = regions.size();
  lent.chunk_axis = layout.chunk_axis;
  lent.pullable = layout.pullable ? 1 : 0;
  lent.cost = layout.cost;
  lent.outputs = outputs.data();
  lent.output_count = outputs.size();
  lent.extension = layout.extension.empty() ? nullptr : layout.extension.c_str();
  lent.point = layout.point;
  lent.takes_wider_inputs = layout.takes_wider_inputs ? 1 : 0;
  detail::set_callbacks(lent, layout);
  lent.self = const_cast<Pass*>(pass.release());
  abi::call(host().add_pass, job_, &lent, handles.data(), handles.size(), results.data());
  return {results.begin(), results.end()};
}

}  // namespace plenor::plugin
