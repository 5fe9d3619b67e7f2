// plenor._native: ACC for the package's Python code, which is all that users see.
#include "plenor/acc/calls.hpp"
#include "plenor/acc/catalogue.hpp"
#include "plenor/acc/checkpoint.hpp"
#include "plenor/acc/streams.hpp"
#include "plenor/core/system.hpp"
#include "plenor/core/xml.hpp"
#include "shortcut.hpp"

namespace plenor::python {
namespace {

using namespace nb::literals;

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    try {
      const nb::object raised =
          nb::module_::import_("plenor._errors")
              .attr("error_of")(static_cast<int>(error.status()), str_of(error.what()));
      PyErr_SetObject(raised.type().ptr(), raised.ptr());
    } catch (nb::python_error& interrupt) {
      // A Ctrl-C that is still pending arrives here, and may be what made the call fail.
      interrupt.restore();
    }
  }
}

nb::list devices(Runtime& runtime) {
  const Devices* found = nullptr;
  Job(runtime).run(Job::Length::unknown, [&](Observer& observer) {
    found = &runtime.registry.devices();
    for (const std::string& problem : found->problems) observer.log(Level::warning, problem);
  });
  nb::list rows;
  for (const auto& accelerator : found->accelerators) {
    const plenor_device& device = accelerator->device();
    rows.append(nb::make_tuple(rows.size(), str_of(device.name), str_of(device.platform),
                               kind_name(device), device.memory, device.compute_units,
                               *device.unusable == '\0', str_of(device.unusable)));
  }
  return rows;
}

nb::list targets(const Runtime& runtime, nb::handle operation, nb::handle output, nb::handle path) {
  const Registry& registry = runtime.registry;
  const OperationDescriptor& descriptor = registry.operation(text_of(operation)).descriptor;
  nb::list found;
  for (const Target& target : targets_for(registry, descriptor, text_of(output), text_of(path))) {
    found.append(nb::make_tuple(str_of(target.output), str_of(target.path), str_of(target.inside)));
  }
  return found;
}

nb::set format_options(const Runtime& runtime) {
  nb::set names;
  const auto add = [&](const auto& entries) {
    for (const auto& entry : entries) {
      for (const Parameter& option : entry.descriptor.options) names.add(str_of(option.name));
    }
  };
  add(runtime.registry.formats());
  add(runtime.registry.sources());
  return names;
}

void load_plugin(Runtime& runtime, nb::handle path) {
  if (runtime.jobs > 0) refuse("a plugin cannot be loaded while an operation runs");
  runtime.registry.load(text_of(path));
}

void bind_runtime(nb::module_& module) {
  nb::class_<Runtime>(module, "Runtime")
      // Never destroyed: values that refer to its formats may outlive the interpreter's clean-up.
      .def_static(
          "start", [] { return new Runtime(); }, nb::rv_policy::reference)
      .def("describe", [](const Runtime& self) { return from_attributes(describe(self.registry)); })
      .def("format_options", &format_options)
      .def("devices", &devices)
      .def("targets", &targets)
      .def("load", &load_plugin)
      .def("close", &Runtime::close)
      .def("forget_jobs", [](Runtime& self) { self.jobs = 0; });
}

Value relabelled(const Value& value, nb::handle axes, nb::handle attributes) {
  Spec spec = value.spec();
  if (!attributes.is_none()) spec.attributes = to_attributes(attributes);
  if (!axes.is_none()) spec = Spec::array(spec.dtype, spec.shape, text_of(axes), spec.attributes);
  return value.relabelled(std::move(spec));
}

nb::object content(const Value& loaded) {
  if (loaded.spec().kind == Kind::table) return from_columns(loaded.content());
  return from_attributes(loaded.content());
}

Value reader(nb::handle dtype, nb::handle shape, nb::object read) {
  return wrap_reader(parse_dtype(text_of(dtype)).value(), to_shape(shape), std::move(read));
}

void bind_value(nb::module_& module) {
  nb::class_<Value>(module, "Value")
      .def_static("array", &wrap_elements, "elements"_a.noconvert(), "like"_a.none() = nb::none())
      .def_static("bits", &wrap_bits)
      .def_static("reader", &reader)
      .def_static("table",
                  [](const nb::dict& table) { return Value(Spec::table(), to_columns(table)); })
      .def_static("tree", [](nb::handle tree) { return Value(Spec::tree(), to_attributes(tree)); })
      .def_prop_ro("kind", [](const Value& self) { return str_of(to_string(self.spec().kind)); })
      .def_prop_ro("dtype", [](const Value& self) { return traits(self.dtype()).name; })
      .def_prop_ro("shape", [](const Value& self) { return from_shape(self.shape()); })
      .def_prop_ro("axes", [](const Value& self) { return str_of(self.spec().axes); })
      .def_prop_ro("origin", [](const Value& self) { return str_of(self.origin()); })
      .def("attributes", [](const Value& self) { return from_attributes(self.spec().attributes); })
      .def("attribute",
           [](const Value& self, nb::handle name) {
             return from_attributes(self.spec().attributes[text_of(name)]);
           })
      .def("relabelled", &relabelled, "axes"_a.none(), "attributes"_a.none())
      .def("elements", &share_elements)
      .def("content", &content);
}

void bind_session(nb::module_& module) {
  nb::enum_<Place>(module, "Place")
      .value("numpy", Place::numpy)
      .value("device", Place::device)
      .value("lazy", Place::lazy);
  const auto any = nb::arg();
  const auto listener = nb::arg().none();
  nb::class_<Session>(module, "Session", nb::is_weak_referenceable())
      .def(nb::init<Runtime&, nb::handle>())
      .def("call", &Session::call, any, any, any, any, any, any, listener)
      .def("move", &Session::move, any, any, listener)
      .def("read", &Session::read, any, any, any, nb::arg().noconvert())
      .def("write", &Session::write, any, any, any, listener)
      .def("open", &Session::open)
      .def("save", &Session::save, any, any, listener)
      .def("run", &Session::run, any, any, any, any, any, any, listener)
      .def("abandon", &Session::abandon);
  nb::class_<Shortcut>(module, "Shortcut")
      .def(nb::init<const nb::dict&>())
      .def("call", &Shortcut::call);
}

void bind_checkpoint(nb::module_& module) {
  nb::class_<OpenCheckpoint>(module, "Checkpoint")
      .def_static("open",
                  [](nb::handle path) {
                    return OpenCheckpoint{std::make_shared<Checkpoint>(text_of(path))};
                  })
      .def("close", [](OpenCheckpoint& self, bool finished) {
        const std::shared_ptr<Checkpoint> file = std::move(self.file);
        if (finished && file) file->remove();
      });
}

void add_step(Pipeline& self, nb::handle name, nb::handle operation, const nb::list& sources,
              nb::handle parameters) {
  std::vector<std::string> names;
  for (const nb::handle source : sources) names.push_back(text_of(source));
  self.step(text_of(name), text_of(operation), std::move(names), to_attributes(parameters));
}

void add_variable(Pipeline& self, nb::handle name, nb::handle fallback) {
  Pipeline::Variable variable{text_of(name), std::nullopt, ""};
  if (!fallback.is_none()) variable.fallback = to_string(to_attributes(fallback));
  self.variable(std::move(variable));
}

nb::list variables(const Pipeline& self) {
  nb::list names;
  for (const Pipeline::Variable& variable : self.variables()) names.append(str_of(variable.name));
  return names;
}

void bind_pipeline(nb::module_& module) {
  nb::class_<Pipeline>(module, "Pipeline")
      .def(nb::init<>())
      .def_static("from_file", [](nb::handle path) { return Pipeline::from_file(text_of(path)); })
      .def("variable", &add_variable, nb::arg(), nb::arg().none())
      .def("variables", &variables)
      .def("input", [](Pipeline& self, nb::handle name) { self.input(text_of(name)); })
      .def("read",
           [](Pipeline& self, nb::handle name, nb::handle file, nb::handle options) {
             self.read(text_of(name), text_of(file), to_attributes(options));
           })
      .def("step", &add_step)
      .def("write", [](Pipeline& self, nb::handle source, nb::handle file, nb::handle options) {
        self.write(text_of(source), text_of(file), to_attributes(options));
      });
}

}  // namespace
}  // namespace plenor::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's
  using namespace plenor;
  using namespace plenor::python;
  nb::set_leak_warnings(false);
  nb::register_exception_translator(&translate_error);
  bind_runtime(module);
  bind_value(module);
  bind_session(module);
  bind_checkpoint(module);
  bind_pipeline(module);
  module.attr("version") = version();
  module.def("usual_axes", [](nb::handle shape) { return str_of(usual_axes(to_shape(shape))); });
  module.def("stream_at", [](nb::handle address, nb::handle options) {
    return stream_at(text_of(address), to_attributes(options));
  });
  module.def("read_parameters",
             [](nb::handle path) { return from_attributes(from_xml(read_xml(text_of(path)))); });
}
