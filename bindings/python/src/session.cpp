#include "session.hpp"

#include "plenor/acc/calls.hpp"
#include "plenor/core/parameters.hpp"

namespace plenor::python {
namespace {

using Length = Job::Length;

/// Up to this much input, no tile is long enough to keep Ctrl-C waiting.
constexpr std::size_t most_brief_bytes = std::size_t{16} << 20U;

Settings settings_from(const Attributes& given) {
  const auto checked = [&](const Parameter& parameter) {
    return check_parameter(parameter, given[parameter.name]);
  };
  Settings settings;
  if (given.has("device")) settings.device = to_string(given["device"]);
  if (given.has("kernels")) settings.kernels = to_string(given["kernels"]);
  if (given.has("memory")) settings.memory = parse_bytes("--memory", to_string(given["memory"]));
  if (given.has("threads")) {
    const Attributes threads = checked(Parameter::integer("threads", "").between(1, 4096));
    settings.threads = static_cast<int>(threads.integer());
  }
  if (given.has("tile")) {
    const Attributes tile =
        checked(Parameter::of(Parameter::Type::integers, "tile", "").at_least(1));
    for (const Index extent : tile.integers()) settings.tile.push_back(extent);
  }
  return settings;
}

bool is_brief(const Value& value) {
  if (value.pending() || !value.origin().empty()) return false;
  return value.spec().kind != Kind::array || value.spec().bytes() <= most_brief_bytes;
}

std::vector<Argument> arguments_of(const nb::list& triples) {
  std::vector<Argument> arguments;
  arguments.reserve(triples.size());
  for (const nb::handle one : triples) {
    arguments.push_back({text_of(one[0]), nb::cast<const Value&>(one[1]), text_of(one[2])});
  }
  return arguments;
}

Length length_of(const std::vector<Argument>& arguments) {
  const bool brief = std::all_of(arguments.begin(), arguments.end(),
                                 [](const Argument& argument) { return is_brief(argument.value); });
  return brief && !arguments.empty() ? Length::brief : Length::unknown;
}

/// An operation with nothing to do hands its input back, and a pending value remembers its result.
/// NumPy's users write to what they get, so such memory is copied.
Value unshared(const Value& loaded) {
  if (loaded.spec().kind != Kind::array) return loaded;
  const std::shared_ptr<Storage>& storage = loaded.storage();
  const Region whole = Region::whole(loaded.shape());
  const bool on_device = storage->address(whole) == nullptr;
  if (on_device || (storage.use_count() == 1 && storage->writable())) return loaded;
  Value copy = Value::zeros(loaded.spec());
  loaded.read(whole, copy.storage()->address(whole));
  return copy;
}

Value moved(const Analyser& analyser, const Value& value, Place place, Observer& observer) {
  if (place == Place::lazy) return value;
  return place == Place::device ? analyser.hold(value, observer) : analyser.load(value, observer);
}

/// A sum over tiles that looks like the output is that output so far.
void preview_partial_sums(const Spec& output, Observer& observer) {
  observer.on_partial_sum = [output, &observer](const Value& sum) {
    if (output.kind != Kind::array || sum.shape() != output.shape || sum.dtype() != output.dtype)
      return;
    observer.on_preview(output.attributes["made_by"]["output"].text(), sum.relabelled(output));
  };
}

OpenOptions open_options(const Registry& registry, nb::handle options, nb::handle select,
                         nb::handle axes) {
  return {check_format_options(registry, to_attributes(options)), text_of(select), text_of(axes)};
}

}  // namespace

Session::Session(Runtime& runtime, nb::handle settings) : runtime_(runtime) {
  const Settings given = settings_from(to_attributes(settings));
  Job(runtime).run(Length::brief, [&](Observer& /*observer*/) {
    analyser_ = std::make_unique<const Analyser>(runtime.registry, given);
  });
}

const Analyser& Session::analyser() const {
  if (!analyser_) fail("this session belongs to the process from before the fork");
  return *analyser_;
}

void Session::abandon() { [[maybe_unused]] const Analyser* leaked = analyser_.release(); }

std::vector<Value> Session::compute(const Request& request, Place place,
                                    nb::handle listener) const {
  std::vector<Value> values;
  Job(runtime_, listener)
      .run(length_of(std::get<Call>(request.work).arguments), [&](Observer& observer) {
        for (auto& result : plan(analyser(), request, observer))
          values.push_back(std::move(result.value));
        for (Value& value : values) {
          if (observer.on_preview) preview_partial_sums(value.spec(), observer);
          value = moved(analyser(), value, place, observer);
        }
        if (place == Place::lazy) return;
        for (Value& value : values) value = unshared(value);
      });
  return values;
}

nb::list Session::call(nb::handle operation, const nb::list& arguments, nb::handle parameters,
                       nb::handle outputs, nb::handle targets, Place place,
                       nb::handle listener) const {
  Call call{text_of(operation), arguments_of(arguments), to_attributes(parameters)};
  for (const nb::handle output : outputs) call.outputs.push_back(text_of(output));
  Request request{std::move(call)};
  for (const nb::handle target : targets) {
    request.deliveries.push_back(
        {text_of(target[0]), text_of(target[1]), text_of(target[2]),
         check_format_options(runtime_.registry, to_attributes(target[3]))});
  }
  nb::list results;
  for (Value& value : compute(request, place, listener)) results.append(std::move(value));
  return results;
}

Value Session::move(const Value& value, Place place, nb::handle listener) const {
  std::optional<Value> result;
  const Length length = is_brief(value) ? Length::brief : Length::unknown;
  Job(runtime_, listener).run(length, [&](Observer& observer) {
    const Value there = moved(analyser(), value, place, observer);
    result = place == Place::lazy ? there : unshared(there);
  });
  return result.value();
}

void Session::read(const Value& array, nb::handle start, nb::handle size,
                   const nb::ndarray<nb::c_contig, nb::device::cpu>& target) const {
  const Region region{to_shape(start), to_shape(size)};
  require_inside(array.spec(), region);
  if (target.nbytes() != byte_size(array.dtype(), region.size)) {
    refuse("the target does not fit a region of ", region.size);
  }
  Job(runtime_).run(Length::unknown, [&](Observer& observer) {
    analyser().read(array, region, target.data(), observer);
  });
}

void Session::write(const Value& array, const Value& target, const nb::list& arguments,
                    nb::handle listener) const {
  Job(runtime_, listener).run(length_of(arguments_of(arguments)), [&](Observer& observer) {
    analyser().write(array, target, observer);
  });
}

nb::list Session::open(nb::handle paths, nb::handle options, nb::handle select,
                       nb::handle axes) const {
  const Attributes names = to_attributes(paths);
  const OpenOptions how = open_options(runtime_.registry, options, select, axes);
  std::vector<OpenFile> files;
  Job(runtime_).run(Length::unknown, [&](Observer& observer) {
    files = analyser().files().open_together(names.texts(), how, observer);
  });
  nb::list opened;
  for (OpenFile& file : files) {
    opened.append(nb::make_tuple(std::move(file.value), str_of(file.format->descriptor.name)));
  }
  return opened;
}

void Session::save(const nb::list& destinations, nb::handle options, nb::handle listener) const {
  std::vector<Destination> files;
  for (const nb::handle file : destinations) {
    files.push_back(
        {text_of(file[0]), text_of(file[1]), nb::cast<const Value&>(file[2]), text_of(file[3])});
  }
  const Attributes how = check_format_options(runtime_.registry, to_attributes(options));
  Job(runtime_, listener).run(Length::unknown, [&](Observer& observer) {
    analyser().save(files, how, observer);
  });
}

nb::list Session::run(Pipeline pipeline, const nb::dict& variables, const nb::dict& inputs,
                      nb::handle options, nb::handle select, nb::handle axes,
                      nb::handle listener) const {
  Pipeline::Bindings bindings{{}, {}, open_options(runtime_.registry, options, select, axes)};
  for (const auto [name, value] : variables) {
    bindings.variables.emplace(text_of(name), to_string(to_attributes(value)));
  }
  for (const auto [name, value] : inputs) {
    bindings.inputs.emplace(text_of(name), nb::cast<const Value&>(value));
  }
  const Request request{PipelineCall{std::move(pipeline), std::move(bindings)}};
  Results results;
  Job(runtime_, listener).run(Length::unknown, [&](Observer& observer) {
    results = plan(analyser(), request, observer);
  });
  nb::list named;
  for (Pipeline::Result& result : results) {
    named.append(nb::make_tuple(str_of(result.name), std::move(result.value)));
  }
  return named;
}

}  // namespace plenor::python
