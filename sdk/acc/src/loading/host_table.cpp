#include "plenor/acc/host_table.hpp"

#include <cmath>

#include "analyser/execute/attachments.hpp"
#include "analyser/execute/evaluation.hpp"
#include "analyser/execute/tile.hpp"
#include "loading/job_handle.hpp"
#include "loading/lent.hpp"
#include "loading/stream_table.hpp"
#include "loading/system_table.hpp"
#include "plenor/core/file.hpp"

struct plenor_file {
  plenor::File file;
};

namespace plenor {
namespace {

JobHandle& job_of(plenor_job* job) { return *static_cast<JobHandle*>(present(job, "the job")); }
Tile& tile_of(plenor_tile* tile) { return *static_cast<Tile*>(present(tile, "the tile")); }
const Value& value_of(plenor_value* value) { return ValueHandle::of(value).value(); }

/// A buffer of which a range is about to be used.
Buffer& buffer_of(const plenor_buffer* buffer, std::uint64_t offset = 0, std::uint64_t bytes = 0) {
  if (buffer == nullptr || offset > buffer->bytes || bytes > buffer->bytes - offset) {
    fail("a plugin reached beyond the end of a buffer");
  }
  return *static_cast<Buffer*>(const_cast<plenor_buffer*>(buffer));
}

const plenor_spec* whole_spec(const plenor_spec* lent) {
  return &sized(lent, "a spec", offsetof(plenor_spec, attributes) + sizeof(void*));
}

/// What must hold before a Node may read the pass. The pass is destroyed if it does not.
std::vector<Value> inputs_of(const plenor_pass* lent, plenor_value* const* inputs,
                             std::size_t input_count, plenor_value** outputs) {
  const plenor_pass& pass = sized(lent, "the pass", offsetof(plenor_pass, extension));
  try {
    present(inputs, "the inputs", input_count);
    present(outputs, "the outputs' values", pass.output_count);
    present(pass.outputs, "the outputs", pass.output_count);
    present(pass.regions, "the regions", pass.region_count);
    for (std::size_t i = 0; i < pass.output_count; ++i) whole_spec(pass.outputs[i].spec);
    if (!std::isfinite(pass.cost) || pass.cost < 0)
      fail("a pass cannot have a cost of ", pass.cost);
    std::vector<Value> arrays;
    for (std::size_t i = 0; i < input_count; ++i) arrays.push_back(value_of(inputs[i]));
    return arrays;
  } catch (const Error&) {
    if (pass.destroy != nullptr) pass.destroy(pass.self);
    throw;
  }
}

/// A plan is timed as computing, but an evaluation times itself.
template <class Body>
auto evaluate(plenor_job* job, const Body& body) {
  const Monitor::Timed timed(job_of(job).observer, Phase::idle, Phase::compute);
  Evaluation evaluation(
      job_of(job).context, job_of(job).observer,
      job_of(job).mirrors ? Evaluation::Purpose::plan : Evaluation::Purpose::host_only);
  return body(evaluation);
}

Value kept(plenor_job* job, plenor_value* value, Holding holding) {
  return evaluate(
      job, [&](Evaluation& evaluation) { return evaluation.hold(value_of(value), holding); });
}

// Each of these is an entry of the table, less its last argument: failures are exceptions.

void make(plenor_job* job, const plenor_spec* lent, const void* data, plenor_value** value) {
  Spec spec = abi::copy(whole_spec(lent));
  present(value, "the result");
  if (spec.kind != Kind::array) {
    *value = ValueHandle::make({spec, abi::copy(static_cast<const plenor_attribute*>(data))});
    return;
  }
  // The plugin holds as much itself, so the budget would not have saved anything.
  const auto memory = job_of(job).context.budget.allocate_uncounted(spec.bytes());
  if (spec.bytes() > 0) std::memcpy(memory.get(), present(data, "the data"), spec.bytes());
  *value = ValueHandle::make(Value::wrap(std::move(spec), memory.get(), memory));
}

void relabel(plenor_job* /*job*/, plenor_value* value, const plenor_spec* spec,
             plenor_value** relabelled) {
  present(relabelled, "the result");
  *relabelled = ValueHandle::make(value_of(value).relabelled(abi::copy(whole_spec(spec))));
}

/// The same in every run of a job with a checkpoint, and on every rank.
Index next_serial(Context& context, Observer& observer) {
  if (context.ranks() > 1) return ++context.passes;
  return observer.checkpoint ? journal_of(context, observer)->next_serial() : 0;
}

void add_pass(plenor_job* job, const plenor_pass* pass, plenor_value* const* inputs,
              std::size_t input_count, plenor_value** outputs) {
  std::vector<Value> arrays = inputs_of(pass, inputs, input_count, outputs);
  const auto node = std::make_shared<Node>(*pass, std::move(arrays));
  node->operation = job_of(job).operation;
  node->mirrors = job_of(job).mirrors;
  node->serial = next_serial(job_of(job).context, job_of(job).observer);
  for (const Value& output : outputs_of(node)) {
    *outputs++ = ValueHandle::make(output);
  }
}

void call(plenor_job* job, const char* operation, const plenor_argument* arguments,
          std::size_t argument_count, const plenor_attribute* parameters, const char* const* wanted,
          std::size_t wanted_count, plenor_value** outputs) {
  present(arguments, "the arguments", argument_count);
  present(wanted, "the wanted outputs", wanted_count);
  present(outputs, "the outputs", wanted_count);
  Call call{abi::text(operation), {}, abi::copy(parameters)};
  for (std::size_t i = 0; i < wanted_count; ++i) call.outputs.push_back(abi::text(wanted[i]));
  for (std::size_t i = 0; i < argument_count; ++i) {
    const plenor_argument& lent = arguments[i];
    call.arguments.push_back({abi::text(lent.input), value_of(lent.value), abi::text(lent.label)});
  }
  const JobHandle& caller = job_of(job);
  const PlannedCall planned = plan_call(call, caller.context, caller.observer, &caller);
  for (std::size_t i = 0; i < wanted_count; ++i) outputs[i] = ValueHandle::make(planned.outputs[i]);
}

void keep(plenor_job* job, plenor_value* value, plenor_value** held) {
  present(held, "the result");
  *held = ValueHandle::make(kept(job, value, Holding::for_passes));
}

void read(plenor_job* job, plenor_value* array, const plenor_region* region, void* data) {
  job_of(job).observer.throw_if_cancelled();
  const Region part = abi::copy(*present(region, "the region"));
  require_inside(value_of(array).spec(), part);
  present(data, "the data", part.volume());
  evaluate(job, [&](Evaluation& evaluation) { evaluation.read(value_of(array), part, data); });
}

void read_content(plenor_job* job, plenor_value* value, const plenor_attribute** content) {
  present(content, "the result");
  *content = ValueHandle::of(value).lend_content(kept(job, value, Holding::working));
}

void set_output(plenor_job* job, const char* name, plenor_value* value) {
  job_of(job).outputs.insert_or_assign(abi::text(name), value_of(value));
}

void publish(plenor_job* job, const char* name, plenor_value* value) {
  present(name, "the output's name");
  job_of(job).try_targets(name, value_of(value).spec());
  // The outputs of an inner call are not the user's.
  const Observer& observer = job_of(job).observer;
  if (job_of(job).depth == 0 && observer.on_preview) observer.on_preview(name, value_of(value));
}

void promise(plenor_job* job, const char* name, const plenor_spec* spec) {
  job_of(job).try_targets(present(name, "the output's name"), abi::copy(whole_spec(spec)));
}

void report_job(plenor_job* job, double fraction) { job_of(job).report(fraction); }

void next_chunk(plenor_tile* tile, std::int32_t* found) {
  *present(found, "the result") = tile_of(tile).next_chunk() ? 1 : 0;
}

void append(plenor_tile* tile, std::size_t output, const plenor_attribute* rows) {
  tile_of(tile).append(output, abi::copy(rows));
}

void report_tile(plenor_tile* tile, double fraction) { tile_of(tile).report(fraction); }

void allocate(plenor_tile* tile, std::uint64_t bytes, plenor_buffer** buffer) {
  *present(buffer, "the result") = tile_of(tile).allocate(bytes);
}

void upload(plenor_tile* /*tile*/, plenor_buffer* buffer, std::uint64_t offset, const void* data,
            std::uint64_t bytes) {
  if (bytes == 0) return;
  present(data, "the data");
  buffer_of(buffer, offset, bytes).upload(offset, data, bytes);
}

void download(plenor_tile* /*tile*/, const plenor_buffer* buffer, std::uint64_t offset, void* data,
              std::uint64_t bytes) {
  if (bytes == 0) return;
  present(data, "the data");
  buffer_of(buffer, offset, bytes).download(offset, data, bytes);
}

void clear(plenor_tile* /*tile*/, plenor_buffer* buffer) { buffer_of(buffer).clear(); }

void build(plenor_tile* tile, const char* source, const char* options, void** program) {
  present(source, "the source");
  *present(program, "the result") = tile_of(tile).build(source, options != nullptr ? options : "");
}

void group_limit(plenor_tile* tile, void* program, const char* kernel, std::uint64_t* limit) {
  *present(limit, "the result") = tile_of(tile).queue().group_limit(
      present(program, "the program"), present(kernel, "the kernel's name"));
}

void tuned(plenor_tile* tile, const char* name, const std::int64_t* choices, std::size_t count,
           std::int64_t* size) {
  present(choices, "the choices", count);
  tile_of(tile).tune(present(name, "the size's name"), {choices, choices + count},
                     *present(size, "the size"));
}

void launch(plenor_tile* tile, const plenor_launch* request) {
  const plenor_launch& lent =
      sized(request, "the launch", offsetof(plenor_launch, argument_count) + sizeof(std::size_t));
  present(lent.program, "the program");
  present(lent.kernel, "the kernel's name");
  present(lent.arguments, "the kernel's arguments", lent.argument_count);
  for (std::size_t i = 0; i < lent.argument_count; ++i) {
    const plenor_kernel_argument& argument = lent.arguments[i];
    if (argument.kind == PLENOR_SCALAR_ARGUMENT) present(argument.data, "a scalar argument");
    if (argument.kind < PLENOR_BUFFER_ARGUMENT || argument.kind > PLENOR_LOCAL_ARGUMENT) {
      fail("argument ", i, " of the kernel ", lent.kernel, " is of no known kind");
    }
  }
  tile_of(tile).launch(lent);
}

void open_file(const char* path, std::int32_t create, plenor_file** file, std::uint64_t* bytes) {
  present(path, "the path");
  present(file, "the result");
  present(bytes, "the size");
  const File::Mode mode = create != 0 ? File::Mode::create : File::Mode::read;
  File opened = create != 0 && *path == 0 ? File::temporary(0) : File(path, mode);
  *bytes = opened.size();
  *file = new plenor_file{std::move(opened)};
}

void read_file(plenor_file* file, std::uint64_t offset, void* data, std::uint64_t bytes) {
  present(file, "the file")->file.read(offset, present(data, "the data", bytes), bytes);
}

void write_file(plenor_file* file, std::uint64_t offset, const void* data, std::uint64_t bytes) {
  present(file, "the file")->file.write(offset, present(data, "the data", bytes), bytes);
}

const void* extension(const char* name, std::uint32_t version) {
  const std::string wanted = version == 1 ? abi::text(name) : "";
  if (wanted == PLENOR_STREAMS_EXTENSION) return &stream_table();
  if (wanted == PLENOR_SYSTEM_EXTENSION) return &system_table();
  return nullptr;
}

constexpr plenor_host host_entries{
    sizeof(plenor_host),
    [](plenor_value* value) {
      if (value != nullptr) static_cast<ValueHandle*>(value)->retain();
    },
    [](plenor_value* value) {
      if (value != nullptr) static_cast<ValueHandle*>(value)->release();
    },
    abi::guarded<make>,
    abi::guarded<relabel>,
    abi::guarded<add_pass>,
    abi::guarded<call>,
    abi::guarded<keep>,
    abi::guarded<read>,
    abi::guarded<read_content>,
    abi::guarded<set_output>,
    abi::guarded<publish>,
    abi::guarded<report_job>,
    [](plenor_job* job, std::int32_t level, const char* message) {
      job_of(job).observer.log(level == PLENOR_NOTE ? Level::note : Level::warning,
                               abi::text(message));
    },
    abi::guarded<next_chunk>,
    abi::guarded<append>,
    abi::guarded<report_tile>,
    abi::guarded<allocate>,
    [](plenor_tile* tile, plenor_buffer* buffer) { tile_of(tile).free(buffer); },
    abi::guarded<upload>,
    abi::guarded<download>,
    abi::guarded<clear>,
    abi::guarded<build>,
    abi::guarded<group_limit>,
    abi::guarded<launch>,
    abi::guarded<open_file>,
    abi::guarded<read_file>,
    abi::guarded<write_file>,
    [](plenor_file* file) { delete file; },
    extension,
    abi::guarded<promise>,
    abi::guarded<tuned>,
};

}  // namespace

const plenor_host& host_table() { return host_entries; }

}  // namespace plenor
