// An installable OpenCL driver that passes its work on to PoCL, with the faults of faults.hpp.
// Its platform and devices are its own. Other objects are PoCL's, pointed at this driver's table.
#include <CL/cl_icd.h>
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>

#include "discrete.hpp"
#include "faults.hpp"

namespace faulty {
namespace {

using std::size_t;

struct Object {
  const cl_icd_dispatch* functions;
};

struct State {
  cl_icd_dispatch own{};
  Object platform{&own};
  std::array<Object, 2> devices{{{&own}, {&own}}};
  Object dropped_event{&own};
  const cl_icd_dispatch* real = nullptr;
  cl_device_id real_device = nullptr;

  std::atomic<size_t> launches = 0;
  std::atomic<size_t> allocated = 0;
  std::atomic<bool> lost = false, stopped = false, wrong = false, exiting = false;
  Discrete discrete;
  std::mutex mutex;
  std::map<const void*, std::string> sources;  ///< of programs
  std::map<cl_mem, std::pair<const char*, size_t>> wraps;
  std::map<const void*, std::string> names;  ///< of programs in the diary
};

State& state() {
  static auto* const all = new State;
  return *all;
}

const cl_icd_dispatch& real() {
  if (state().exiting) misbehave("crash");
  return *state().real;
}

template <class Handle>
Handle adopt(Handle handle) {
  if (handle != nullptr) reinterpret_cast<Object*>(handle)->functions = &state().own;
  return handle;
}

std::string& entry(std::map<const void*, std::string>& map, const void* key) {
  const std::lock_guard lock(state().mutex);
  return map[key];
}

/// Where the answer to a question goes.
struct Reply {
  size_t room;
  void* place;
  size_t* size;

  cl_int bytes(const void* data, size_t count) const {
    if (size != nullptr) *size = count;
    if (place != nullptr && room < count) return CL_INVALID_VALUE;
    if (place != nullptr) std::memcpy(place, data, count);
    return CL_SUCCESS;
  }
  cl_int text(const std::string& text) const { return bytes(text.c_str(), text.size() + 1); }
  template <class T>
  cl_int value(T value) const {
    return bytes(&value, sizeof(value));
  }
};

cl_int platform_info(cl_platform_id, cl_platform_info what, size_t room, void* to, size_t* size) {
  const Reply reply{room, to, size};
  if (what == CL_PLATFORM_EXTENSIONS) return reply.text("cl_khr_icd");
  return reply.text(what == CL_PLATFORM_VERSION ? "OpenCL 1.2" : "Faulty");
}

cl_int list_devices(cl_platform_id, cl_device_type, cl_uint room, cl_device_id* to, cl_uint* all) {
  const size_t count = number("devices", 1);
  if (all != nullptr) *all = count;
  for (size_t i = 0; i < room && i < count; ++i) {
    to[i] = reinterpret_cast<cl_device_id>(&state().devices.at(i));
  }
  return count == 0 ? CL_DEVICE_NOT_FOUND : CL_SUCCESS;
}

cl_int device_info(cl_device_id device, cl_device_info what, size_t room, void* to, size_t* size) {
  const Reply reply{room, to, size};
  const size_t memory = number("memory");
  const size_t group = number("group");
  const bool integrated =
      number("integrated") != 0 &&
      device == reinterpret_cast<cl_device_id>(&state().devices.at(number("integrated") - 1));
  if (what == CL_DEVICE_NAME) return reply.text(integrated ? "faulty integrated" : "faulty device");
  if (what == CL_DEVICE_PLATFORM) return reply.value<void*>(&state().platform);
  if (what == CL_DEVICE_MAX_COMPUTE_UNITS && integrated) return reply.value<cl_uint>(4096);
  if (what == CL_DEVICE_HOST_UNIFIED_MEMORY && setting("kind") == "gpu")
    return reply.value<cl_bool>(integrated ? CL_TRUE : CL_FALSE);
  if (what == CL_DEVICE_IMAGE_SUPPORT) return reply.value<cl_bool>(CL_FALSE);
  if (what == CL_DRIVER_VERSION) return reply.text("1.0" + setting("version"));
  if (what == CL_DEVICE_OPENCL_C_VERSION && !setting("language").empty())
    return reply.text("OpenCL C " + setting("language"));
  if (what == CL_DEVICE_TYPE && setting("kind") == "gpu")
    return reply.value<cl_device_type>(CL_DEVICE_TYPE_GPU);
  if (what == CL_DEVICE_EXTENSIONS && number("basic") != 0) return reply.text(setting("extension"));
  if (what == CL_DEVICE_GLOBAL_MEM_SIZE && memory != 0) return reply.value<cl_ulong>(memory);
  if (what == CL_DEVICE_MAX_MEM_ALLOC_SIZE && memory != 0) return reply.value<cl_ulong>(memory / 4);
  if (what == CL_DEVICE_MAX_WORK_GROUP_SIZE && group != 0) return reply.value(group);
  if (what == CL_DEVICE_MAX_WORK_ITEM_SIZES && group != 0)
    return reply.value(std::array{group, group, group});
  return real().clGetDeviceInfo(state().real_device, what, room, to, size);
}

cl_mem make_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void* memory,
                   cl_int* code) {
  if (number("memory") != 0 && bytes > number("memory") / 4) {
    note("short");
    *code = CL_INVALID_BUFFER_SIZE;
    return nullptr;
  }
  note("buffer " + std::to_string(bytes));
  if ((flags & CL_MEM_ALLOC_HOST_PTR) == 0) state().allocated += bytes;
  if (memory == nullptr) {
    std::vector<unsigned char> rubbish(bytes, 0xA5);
    return adopt(
        real().clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, bytes, rubbish.data(), code));
  }
  cl_mem buffer = adopt(real().clCreateBuffer(context, flags, bytes, memory, code));
  const auto* start = static_cast<const char*>(memory);
  const std::lock_guard lock(state().mutex);
  for (const auto& [other, range] : state().wraps) {
    if (range.first < start + bytes && start < range.first + range.second) note("overlap");
  }
  state().wraps[buffer] = {start, bytes};
  return buffer;
}

cl_int release_buffer(cl_mem buffer) {
  size_t bytes = 0;
  cl_mem_flags flags = 0;
  real().clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(bytes), &bytes, nullptr);
  real().clGetMemObjectInfo(buffer, CL_MEM_FLAGS, sizeof(flags), &flags, nullptr);
  if ((flags & CL_MEM_ALLOC_HOST_PTR) == 0) state().allocated -= bytes;
  const std::lock_guard lock(state().mutex);
  state().wraps.erase(buffer);
  return real().clReleaseMemObject(buffer);
}

/// A command's queue, and the events that it waits for.
struct Turn {
  cl_command_queue queue;
  cl_uint waits;
  const cl_event* before;

  /// Calls `command(waits, before)`, which a discrete GPU holds back for as long as it would take.
  template <class Command>
  cl_int take(Engine engine, double seconds, const Command& command) const {
    if (state().lost) return CL_INVALID_COMMAND_QUEUE;
    if (number("copy_rate") == 0) return command(waits, before);
    cl_event gate = state().discrete.gate(real(), queue, engine, seconds, {before, before + waits});
    const cl_int code = command(1, &gate);
    real().clReleaseEvent(gate);
    return code;
  }

  template <class Command>
  cl_int copy(Engine engine, cl_bool blocks, size_t bytes, const Command& command) const {
    note((engine == Engine::upload ? "upload " : "download ") + std::to_string(bytes));
    if (blocks != CL_FALSE) note("block");
    return take(engine, static_cast<double>(bytes) / static_cast<double>(number("copy_rate", 1)),
                command);
  }
};

cl_program make_program(cl_context context, std::string source, const char* from, cl_int* code) {
  note(from);
  const char* text = source.c_str();
  cl_program program = adopt(real().clCreateProgramWithSource(context, 1, &text, nullptr, code));
  entry(state().sources, program) = std::move(source);
  return program;
}

/// Its binaries are their sources.
cl_program load_program(cl_context context, cl_uint, const cl_device_id*, const size_t* sizes,
                        const unsigned char** binaries, cl_int*, cl_int* code) {
  *code = CL_INVALID_BINARY;
  if (setting("binaries") == "refuse") return nullptr;
  return make_program(context, {binaries[0], binaries[0] + sizes[0]}, "binary", code);
}

cl_int program_info(cl_program program, cl_program_info what, size_t room, void* to, size_t* size) {
  const std::string& binary = entry(state().sources, program);
  if (what == CL_PROGRAM_BINARY_SIZES) return Reply{room, to, size}.value(binary.size());
  if (what != CL_PROGRAM_BINARIES) return real().clGetProgramInfo(program, what, room, to, size);
  binary.copy(*static_cast<char**>(to), binary.size());
  return CL_SUCCESS;
}

cl_int build(cl_program program, cl_uint, const cl_device_id*, const char* options,
             void (*)(cl_program, void*), void*) {
  misbehave(setting("build"));
  if (setting("build") == "fail") return CL_BUILD_PROGRAM_FAILURE;
  const std::string whole = options + ('\n' + entry(state().sources, program));
  const std::string name = std::to_string(std::hash<std::string>()(whole)) + ".cl";
  write_in_diary(entry(state().names, program) = name, "w", whole);
  return real().clBuildProgram(program, 1, &state().real_device, options, nullptr, nullptr);
}

cl_int build_info(cl_program program, cl_device_id, cl_program_build_info what, size_t room,
                  void* to, size_t* size) {
  if (setting("build") == "fail") return Reply{room, to, size}.text("error: unknown target CPU");
  return real().clGetProgramBuildInfo(program, state().real_device, what, room, to, size);
}

size_t group_limit() { return number("kernel_group", number("group")); }

cl_int kernel_info(cl_kernel kernel, cl_device_id, cl_kernel_work_group_info what, size_t room,
                   void* to, size_t* size) {
  if (what == CL_KERNEL_WORK_GROUP_SIZE && group_limit() != 0)
    return Reply{room, to, size}.value(group_limit());
  return real().clGetKernelWorkGroupInfo(kernel, state().real_device, what, room, to, size);
}

/// Returns the kernel's name.
std::string begin_launch(cl_kernel kernel, size_t items) {
  std::array<char, 256> name{};
  void* program = nullptr;
  real().clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  real().clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(program), &program, nullptr);
  note("launch " + entry(state().names, program) + ' ' + name.data() + ' ' + std::to_string(items));
  if (setting("crash_in") == name.data()) misbehave("crash");
  if (setting("hang_in") == name.data()) misbehave("hang");
  state().wrong = setting("wrong_in") == name.data();
  if (items > number("watchdog", items)) state().stopped = true;
  return name.data();
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
              const size_t* items, const size_t* group, cl_uint waits, const cl_event* before,
              cl_event* done) {
  State& now = state();
  const std::string name = begin_launch(kernel, items[0] * items[1] * items[2]);
  const size_t count = ++now.launches;
  if (count == number("lose_at")) now.lost = true;
  if (now.lost) return CL_INVALID_COMMAND_QUEUE;
  if (count == number("fail_at")) return CL_INVALID_OPERATION;
  if (group_limit() != 0 && group[0] * group[1] * group[2] > group_limit())
    return CL_INVALID_WORK_GROUP_SIZE;
  if (now.allocated > number("real_memory", number("memory", SIZE_MAX))) {
    note("short");
    return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  }
  if (count == number("drop_at") || now.stopped) {
    *done = reinterpret_cast<cl_event>(&now.dropped_event);
    return CL_SUCCESS;
  }
  const bool idle = name == setting("idle_in") || (setting("idle_in") == "*" && name != "probe");
  return Turn{queue, waits, before}.take(
      Engine::compute, 1e-6 * static_cast<double>(number("kernel_time")), [&](auto... after) {
        if (idle) return real().clEnqueueMarkerWithWaitList(queue, after..., done);
        return real().clEnqueueNDRangeKernel(queue, kernel, axes, offset, items, group, after...,
                                             done);
      });
}

cl_int finish(cl_command_queue queue) {
  note("block");
  const cl_int code = real().clFinish(queue);
  if (state().lost) return CL_INVALID_COMMAND_QUEUE;
  return state().stopped.exchange(false) ? CL_OUT_OF_RESOURCES : code;
}

cl_int read(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes,
            void* to, cl_uint waits, const cl_event* before, cl_event* done) {
  return Turn{queue, waits, before}.copy(Engine::download, blocks, bytes, [&](auto... after) {
    const bool wrong = state().wrong;
    const cl_int code = real().clEnqueueReadBuffer(queue, buffer, wrong ? CL_TRUE : blocks, offset,
                                                   bytes, to, after..., done);
    if (wrong) static_cast<unsigned char*>(to)[number("wrong_at", bytes - 1)] ^= 0x40U;
    return code;
  });
}

cl_int write(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes,
             const void* from, cl_uint waits, const cl_event* before, cl_event* done) {
  return Turn{queue, waits, before}.copy(Engine::upload, blocks, bytes, [&](auto... after) {
    return real().clEnqueueWriteBuffer(queue, buffer, blocks, offset, bytes, from, after..., done);
  });
}

template <auto Function, Engine Way, class Memory>
cl_int copy_box(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t* origin,
                const size_t* host_origin, const size_t* extent, size_t row, size_t plane,
                size_t host_row, size_t host_plane, Memory memory, cl_uint waits,
                const cl_event* before, cl_event* done) {
  return Turn{queue, waits, before}.copy(
      Way, blocks, extent[0] * extent[1] * extent[2], [&](auto... after) {
        return (real().*Function)(queue, buffer, blocks, origin, host_origin, extent, row, plane,
                                  host_row, host_plane, memory, after..., done);
      });
}

void fill_table(cl_icd_dispatch& own) {
  own = real();
  own.clCreateImage = nullptr;
  own.clGetPlatformInfo = platform_info;
  own.clGetDeviceIDs = list_devices;
  own.clGetDeviceInfo = device_info;
  own.clCreateContext = [](auto, auto, auto, auto, auto, cl_int* code) {
    misbehave(setting("context"));
    return adopt(real().clCreateContext(nullptr, 1, &state().real_device, nullptr, nullptr, code));
  };
  own.clReleaseContext = [](cl_context) { return misbehave("crash"), 0; };
  own.clCreateCommandQueue = [](cl_context context, auto, auto properties, cl_int* code) {
    return adopt(real().clCreateCommandQueue(context, state().real_device, properties, code));
  };
  own.clCreateBuffer = make_buffer;
  own.clReleaseMemObject = release_buffer;
  own.clCreateProgramWithSource = [](cl_context context, auto, auto texts, auto, cl_int* code) {
    return make_program(context, texts[0], "source", code);
  };
  own.clCreateProgramWithBinary = load_program;
  own.clGetProgramInfo = program_info;
  own.clBuildProgram = build;
  own.clGetProgramBuildInfo = build_info;
  own.clCreateKernel = [](cl_program program, const char* name, cl_int* code) {
    return adopt(real().clCreateKernel(program, name, code));
  };
  own.clGetKernelWorkGroupInfo = kernel_info;
  own.clEnqueueNDRangeKernel = launch;
  own.clFinish = finish;
  own.clEnqueueReadBuffer = read;
  own.clEnqueueWriteBuffer = write;
  own.clEnqueueReadBufferRect =
      copy_box<&cl_icd_dispatch::clEnqueueReadBufferRect, Engine::download>;
  own.clEnqueueWriteBufferRect =
      copy_box<&cl_icd_dispatch::clEnqueueWriteBufferRect, Engine::upload>;
  own.clRetainDevice = own.clReleaseDevice = [](cl_device_id) { return CL_SUCCESS; };
  // Only the dropped event is this driver's.
  own.clGetEventInfo = [](cl_event, auto, size_t room, void* to, size_t* size) {
    return Reply{room, to, size}.value<cl_int>(CL_OUT_OF_RESOURCES);
  };
  own.clGetEventProfilingInfo = [](auto...) { return CL_PROFILING_INFO_NOT_AVAILABLE; };
  own.clRetainEvent = own.clReleaseEvent = [](cl_event) { return CL_SUCCESS; };
}

cl_int list_platforms(cl_uint room, cl_platform_id* to, cl_uint* count) {
  if (State& now = state(); now.real == nullptr) {
    void* find = dlsym(dlopen("libpocl.so.2", RTLD_LAZY), "clGetExtensionFunctionAddress");
    void* list = reinterpret_cast<void* (*)(const char*)>(find)("clIcdGetPlatformIDsKHR");
    cl_platform_id platform = nullptr;
    reinterpret_cast<decltype(&list_platforms)>(list)(1, &platform, nullptr);
    now.real = reinterpret_cast<Object*>(platform)->functions;
    real().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &now.real_device, nullptr);
    fill_table(now.own);
  }
  if (count != nullptr) *count = 1;
  if (room > 0) *to = reinterpret_cast<cl_platform_id>(&state().platform);
  return CL_SUCCESS;
}

[[gnu::constructor]] void on_load() {
  note("load");
  misbehave(setting("start"));
  if (const std::string process = std::to_string(getpid()); number("clash") != 0) {
    if (variable("FAULTY_LOADED_BY") == process) misbehave("crash");
    setenv("FAULTY_LOADED_BY", process.c_str(), 1);
  }
  // Unlike atexit, this does not run when the library is unloaded.
  on_exit([](int, void*) { state().exiting = true; }, nullptr);
}

[[gnu::destructor]] void on_unload() {
  if (!state().exiting) misbehave("crash");
}

}  // namespace
}  // namespace faulty

extern "C" [[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(const char* name) {
  if (std::strcmp(name, "clGetPlatformInfo") == 0)
    return reinterpret_cast<void*>(&faulty::platform_info);
  const bool lists = std::strcmp(name, "clIcdGetPlatformIDsKHR") == 0;
  return lists ? reinterpret_cast<void*>(&faulty::list_platforms) : nullptr;
}
