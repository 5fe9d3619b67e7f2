#include "boundary/host_table.hpp"

#include "analyser/evaluation.hpp"
#include "analyser/tile_run.hpp"
#include "boundary/job_handle.hpp"
#include "boundary/stream_table.hpp"
#include "devices/system_table.hpp"
#include "plenor/core/file.hpp"

struct plenor_file {
  plenor::File file;
};

namespace plenor {
namespace {

JobHandle& job_of(plenor_job* job) { return *static_cast<JobHandle*>(job); }
TileRun& tile_of(plenor_tile* tile) { return *static_cast<TileRun*>(tile); }
const Value& value_of(plenor_value* value) { return ValueHandle::of(value).value(); }

/// The accelerator's name for a buffer, of which a range is about to be used.
void* handle_of(const plenor_buffer* buffer, std::uint64_t offset = 0, std::uint64_t bytes = 0) {
  if (buffer == nullptr || offset > buffer->bytes || bytes > buffer->bytes - offset) {
    fail("a plugin reached beyond the end of a buffer");
  }
  return static_cast<const Buffer*>(buffer)->handle();
}

/// A plan is timed as computing, but an evaluation times itself.
template <class Body>
auto evaluate(plenor_job* job, const Body& body) {
  const Monitor::Timed timed(job_of(job).observer, Phase::idle, Phase::compute);
  Evaluation evaluation(job_of(job).workshop, job_of(job).observer);
  return body(evaluation);
}

Value kept(plenor_job* job, plenor_value* value) {
  return evaluate(job, [&](Evaluation& evaluation) {
    return evaluation.hold(value_of(value), Evaluation::Holding::working);
  });
}

// Each of these is an entry of the table, less its last argument: failures are exceptions.

void make(plenor_job* job, const plenor_spec* lent, const void* data, plenor_value** value) {
  Spec spec = abi::copy(lent);
  if (spec.kind != Kind::array) {
    *value = ValueHandle::make({spec, abi::copy(static_cast<const plenor_attribute*>(data))});
    return;
  }
  // The plugin holds as much itself, so the budget would not have saved anything.
  const auto memory = job_of(job).workshop.budget.allocate_uncounted(spec.bytes());
  if (spec.bytes() > 0) std::memcpy(memory.get(), data, spec.bytes());
  *value = ValueHandle::make(Value::wrap(std::move(spec), memory.get(), memory));
}

void relabel(plenor_job* /*job*/, plenor_value* value, const plenor_spec* spec,
             plenor_value** relabelled) {
  *relabelled = ValueHandle::make(value_of(value).relabelled(abi::copy(spec)));
}

void add_pass(plenor_job* /*job*/, const plenor_pass* pass, plenor_value* const* inputs,
              std::size_t input_count, plenor_value** outputs) {
  std::vector<Value> arrays;
  for (std::size_t i = 0; i < input_count; ++i) arrays.push_back(value_of(inputs[i]));
  for (const Value& output : outputs_of(std::make_shared<Node>(*pass, std::move(arrays)))) {
    *outputs++ = ValueHandle::make(output);
  }
}

void call(plenor_job* job, const char* operation, const plenor_argument* arguments,
          std::size_t argument_count, const plenor_attribute* parameters, const char* const* wanted,
          std::size_t wanted_count, plenor_value** outputs) {
  Call call{abi::text(operation), {}, abi::copy(parameters), {wanted, wanted + wanted_count}};
  for (std::size_t i = 0; i < argument_count; ++i) {
    const plenor_argument& lent = arguments[i];
    call.arguments.push_back({abi::text(lent.input), value_of(lent.value), abi::text(lent.label)});
  }
  const JobHandle& caller = job_of(job);
  const PlannedCall planned = plan_call(call, caller.workshop, caller.observer, caller.depth + 1);
  for (std::size_t i = 0; i < wanted_count; ++i) outputs[i] = ValueHandle::make(planned.outputs[i]);
}

void keep(plenor_job* job, plenor_value* value, plenor_value** held) {
  *held = ValueHandle::make(kept(job, value));
}

void read(plenor_job* job, plenor_value* array, const plenor_region* region, void* data) {
  job_of(job).observer.throw_if_cancelled();
  evaluate(job, [&](Evaluation& evaluation) {
    evaluation.read(value_of(array), abi::copy(*region), data);
  });
}

void read_content(plenor_job* job, plenor_value* value, const plenor_attribute** content) {
  *content = ValueHandle::of(value).lend_content(kept(job, value));
}

void set_output(plenor_job* job, const char* name, plenor_value* value) {
  job_of(job).outputs.insert_or_assign(abi::text(name), value_of(value));
}

void publish(plenor_job* job, const char* name, plenor_value* value) {
  // The outputs of an inner call are not the user's.
  const Observer& observer = job_of(job).observer;
  if (job_of(job).depth == 0 && observer.on_preview) observer.on_preview(name, value_of(value));
}

void report_job(plenor_job* job, double fraction) { job_of(job).report(fraction); }

void next_chunk(plenor_tile* tile, std::int32_t* found) {
  *found = tile_of(tile).next_chunk() ? 1 : 0;
}

void append(plenor_tile* tile, std::size_t output, const plenor_attribute* rows) {
  tile_of(tile).append(output, abi::copy(rows));
}

void report_tile(plenor_tile* tile, double fraction) { tile_of(tile).report(fraction); }

void allocate(plenor_tile* tile, std::uint64_t bytes, plenor_buffer** buffer) {
  *buffer = tile_of(tile).allocate(bytes);
}

void upload(plenor_tile* tile, plenor_buffer* buffer, std::uint64_t offset, const void* data,
            std::uint64_t bytes) {
  if (bytes > 0)
    tile_of(tile).queue().upload(handle_of(buffer, offset, bytes), offset, data, bytes);
}

void download(plenor_tile* tile, const plenor_buffer* buffer, std::uint64_t offset, void* data,
              std::uint64_t bytes) {
  if (bytes == 0) return;
  tile_of(tile).queue().download(handle_of(buffer, offset, bytes), offset, data, bytes);
}

void clear(plenor_tile* tile, plenor_buffer* buffer) {
  void* handle = handle_of(buffer);
  tile_of(tile).queue().clear(handle, buffer->bytes);
}

void build(plenor_tile* tile, const char* source, const char* options, void** program) {
  *program = tile_of(tile).build(source, options != nullptr ? options : "");
}

void group_limit(plenor_tile* tile, void* program, const char* kernel, std::uint64_t* limit) {
  *limit = tile_of(tile).queue().group_limit(program, kernel);
}

void launch(plenor_tile* tile, const plenor_launch* request) { tile_of(tile).launch(*request); }

void open_file(const char* path, std::int32_t create, plenor_file** file, std::uint64_t* bytes) {
  const File::Mode mode = create != 0 ? File::Mode::create : File::Mode::read;
  File opened = create != 0 && *path == 0 ? File::temporary(0) : File(path, mode);
  *bytes = opened.size();
  *file = new plenor_file{std::move(opened)};
}

void read_file(plenor_file* file, std::uint64_t offset, void* data, std::uint64_t bytes) {
  file->file.read(offset, data, bytes);
}

void write_file(plenor_file* file, std::uint64_t offset, const void* data, std::uint64_t bytes) {
  file->file.write(offset, data, bytes);
}

const void* extension(const char* name, std::uint32_t version) {
  const std::string wanted = version == 1 ? abi::text(name) : "";
  if (wanted == PLENOR_STREAMS_EXTENSION) return &stream_table();
  if (wanted == PLENOR_SYSTEM_EXTENSION) return &system_table();
  return nullptr;
}

constexpr plenor_host table{
    sizeof(plenor_host),
    [](plenor_value* value) { static_cast<ValueHandle*>(value)->retain(); },
    [](plenor_value* value) { static_cast<ValueHandle*>(value)->release(); },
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
      job_of(job).observer.log(level == PLENOR_NOTE ? Level::note : Level::warning, message);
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
};

}  // namespace

const plenor_host& host_table() { return table; }

}  // namespace plenor
