#include "session.hpp"

#include "output/printing.hpp"
#include "plenor/acc/calls.hpp"
#include "plenor/acc/checkpoint.hpp"
#include "plenor/acc/profile.hpp"
#include "plenor/core/parameters.hpp"
#include "plenor/core/system.hpp"
#include "plenor/core/xml.hpp"

namespace plenor::cli {
namespace {

std::vector<Parameter> all_parameters(const Registry& registry, std::vector<Parameter> own) {
  for (const auto& more : {common_options(), format_options(registry)}) {
    own.insert(own.end(), more.begin(), more.end());
  }
  return own;
}

/// A command's own parameter hides an option of the same name.
Attributes without(Attributes given, const std::vector<Parameter>& own) {
  for (const Parameter& parameter : own) given.erase(parameter.name);
  return given;
}

}  // namespace

std::vector<Parameter> common_options() {
  return {
      Parameter::of(Parameter::Type::text, "device",
                    "auto, host, opencl, all, indices like 1,2, or part of a device's name. Only "
                    "auto falls back to the host")
          .by_default("auto"),
      Parameter::integer("threads", "Host threads; one per core by default")
          .between(1, 4096)
          .optional(),
      Parameter::of(Parameter::Type::text, "memory",
                    "The budget for working memory, like 512M; half the machine's by default")
          .optional(),
      Parameter::of(Parameter::Type::path, "params", "An XML file of parameters; flags win")
          .optional(),
      Parameter::of(Parameter::Type::text, "select", "A part of each input, like c=1,z=10:20")
          .optional(),
      Parameter::of(Parameter::Type::text, "axes", "The axes of each input, like ZYX").optional(),
      Parameter::of(Parameter::Type::path, "checkpoint",
                    "A file from which the same command resumes if it is killed")
          .optional(),
      Parameter::of(Parameter::Type::text, "cluster",
                    "auto shares the job among the processes that mpirun or srun started; off runs "
                    "each on its own; any other word names a cluster plugin")
          .by_default("auto"),
      Parameter::flag("timing", "End with the times in seconds, as JSON on stderr"),
      Parameter::integer("repeat", "Compute this often, in memory; `compute` is then the median")
          .at_least(1)
          .by_default(1),
      Parameter::real("refresh",
                      "Replace the output files with each result that the operation publishes on "
                      "the way, at most this often")
          .between(0, 86400)
          .unit("seconds")
          .optional(),
      Parameter::flag("quiet", "Show no progress bar"),
      Parameter::flag("json", "Print results as JSON"),
      Parameter::choice("kernels", "The variant of the kernels to run", {"auto", "cpu", "gpu"}),
      Parameter::of(Parameter::Type::integers, "tile", "Force the size of tiles, like 64,512")
          .at_least(1)
          .optional(),
  };
}

std::vector<Parameter> format_options(const Registry& registry) {
  std::vector<Parameter> options;
  for (const FormatEntry& format : registry.formats()) {
    options.insert(options.end(), format.descriptor.options.begin(),
                   format.descriptor.options.end());
  }
  for (const SourceEntry& source : registry.sources()) {
    options.insert(options.end(), source.descriptor.options.begin(),
                   source.descriptor.options.end());
  }
  return options;
}

Session::Session(const Invocation& invocation, const std::vector<Parameter>& own)
    : invocation_(invocation),
      arguments_(parse_arguments(invocation.words, all_parameters(invocation.registry, own))),
      options_(
          check_parameters(common_options(), without(arguments_.given(common_options()), own))),
      console_(observer_, option("quiet").boolean()),
      interruption_(observer_) {
  if (option("timing").boolean()) observer_.profile = std::make_shared<Profile>();
  if (!option("params").is_none()) read_parameter_file(own);
  const Attributes given = arguments_.given(own);
  for (const auto& [name, text] : given.members()) parameters_.set(name, text);
  const Registry& registry = invocation.registry;
  const Attributes of_formats =
      check_format_options(registry, without(arguments_.given(format_options(registry)), own));
  for (const auto& [name, text] : of_formats.members())
    open_options_.format_options.set(name, text);
  open_options_.select = to_string(option("select"));
  open_options_.axes = to_string(option("axes"));
}

void Session::read_parameter_file(const std::vector<Parameter>& own) {
  const XmlElement root = read_xml(option("params").text());
  const Attributes file = from_xml(root);
  const std::vector<Parameter> of_formats = format_options(invocation_.registry);
  for (const auto& member : file.members()) {
    const std::string name = name_of(member.name);
    about(place_of(root, member.name), [&] {
      if (parameters_.has(name)) refuse(flag_of(name), " is given twice");
      if (const Parameter* parameter = find_parameter(own, name)) {
        parameters_.set(name, check_parameter(*parameter, member.value));
      } else if (find_parameter(of_formats, name) != nullptr) {
        check_format_options(invocation_.registry, Attributes::group({member}));
        open_options_.format_options.set(name, member.value);
      } else {
        refuse_unknown(own, name);
      }
    });
  }
}

std::shared_ptr<Cluster> Session::join_cluster() {
  const std::string& name = option("cluster").text();
  if (name == "off" || (name == "auto" && Cluster::launched() == 1)) return nullptr;
  if (options_.has("refresh")) refuse("--refresh does not work on a cluster");
  cluster_ = *invocation_.cluster = std::make_shared<Cluster>(name == "auto" ? "mpi" : name);
  // The Analyser compares the ranks' calls, but does not see how files are read and named.
  const std::string files =
      concat("--select '", open_options_.select, "' --axes '", open_options_.axes, "' ",
             open_options_.format_options, " -o '", join(arguments_.outputs, "' -o '"), '\'');
  const std::string first = cluster_->announce(-1, files, [this] { return observer_.cancelled(); });
  if (files != first) {
    refuse("its job is not that of rank 0: it has ", files, ", not ", first,
           ". Separate jobs need --cluster off");
  }
  if (!leads()) {
    observer_.on_progress = nullptr;
    // Rank 0 gives the notes that all have in common.
    observer_.on_message = [say = observer_.on_message, rank = cluster_->rank()](
                               Level level, const std::string& message) {
      if (level == Level::warning) say(level, concat("rank ", rank, ": ", message));
    };
  }
  return cluster_;
}

const Analyser& Session::analyser() {
  if (analyser_) return *analyser_;
  Settings settings;
  settings.device = option("device").text();
  settings.one_job = one_job && option("repeat").integer() == 1;
  settings.kernels = option("kernels").text();
  if (options_.has("threads")) settings.threads = static_cast<int>(option("threads").integer());
  if (options_.has("memory")) settings.memory = parse_bytes("--memory", option("memory").text());
  if (options_.has("tile")) {
    if (option("tile").size() > Shape::max_rank) refuse("--tile: an array has at most 16 axes");
    for (const Index extent : option("tile").integers()) settings.tile.push_back(extent);
  }
  const Monitor::Timed timed(observer_, Phase::build);
  settings.cluster = join_cluster();
  if (options_.has("checkpoint") && leads()) {
    if (option("repeat").integer() > 1) refuse("--checkpoint and --repeat exclude each other");
    observer_.checkpoint = std::make_shared<Checkpoint>(option("checkpoint").text());
    interruption_.be_patient();
  }
  analyser_ = std::make_unique<Analyser>(invocation_.registry, settings);
  return *analyser_;
}

OpenFile Session::open(const std::string& path) {
  return analyser().files().open(path, open_options_, observer_);
}

void Session::save(const std::vector<Destination>& destinations, Observer& observer) {
  analyser().save(destinations, open_options_.format_options, observer);
}

void Session::print(const Value& value) {
  const Value computed = analyser().keep(value, observer_);
  if (!leads()) return;
  console_.erase_bar();
  if (computed.spec().kind == Kind::table) {
    print_table(computed.content(), option("json").boolean());
  } else {
    print_tree(computed.content(), option("json").boolean());
  }
}

void Session::report(const std::string& message) {
  console_.erase_bar();
  if (leads()) say(message);
}

void Session::repeat(const std::function<void()>& compute) {
  for (std::int64_t round = 0; round < option("repeat").integer(); ++round) {
    const double before = observer_.seconds(Phase::compute);
    compute();
    compute_seconds_.push_back(observer_.seconds(Phase::compute) - before);
  }
}

void Session::finish(bool whole) {
  console_.erase_bar();
  if (whole && observer_.checkpoint) observer_.checkpoint->remove();
  if (!option("timing").boolean() || !leads()) return;
  double compute = observer_.seconds(Phase::compute);
  if (const std::size_t rounds = compute_seconds_.size(); rounds > 0) {
    std::sort(compute_seconds_.begin(), compute_seconds_.end());
    compute = (compute_seconds_[(rounds - 1) / 2] + compute_seconds_[rounds / 2]) / 2;
  }
  Words devices;
  for (const Accelerator* used : observer_.accelerators) devices.emplace_back(used->device().name);
  if (devices.empty()) devices.emplace_back("host");
  std::sort(devices.begin(), devices.end());
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - invocation_.start;
  Attributes timing = Attributes::group({{"wall", wall.count()},
                                         {"cpu", cpu_seconds()},
                                         {"read", observer_.seconds(Phase::read)},
                                         {"build", observer_.seconds(Phase::build)},
                                         {"compute", compute},
                                         {"write", observer_.seconds(Phase::write)},
                                         {"devices", devices}});
  if (const Attributes use = observer_.profile->report(); !use.is_none())
    timing.set("device_use", use);
  if (cluster_) timing.set("tiles_by_rank", observer_.tiles_by_rank);
  std::fputs((json_line(timing) + '\n').c_str(), stderr);
}

}  // namespace plenor::cli
