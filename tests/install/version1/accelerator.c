/* Written against the first ABI, and never to be edited: it stands for accelerators in the field.
 * `--device relay` hands each call on to the first OpenCL device. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <plenor/abi/plugin.h>
#include <stdio.h>

typedef struct {
  cl_device_id id;
  cl_context context;
  plenor_device description;
  const plenor_device* list[1];
} Relay;

static plenor_status outcome(cl_int code, plenor_error* error) {
  if (code == CL_SUCCESS) return PLENOR_OK;
  char message[64];
  snprintf(message, sizeof message, "relay: OpenCL error %d", code);
  error->set(error, message);
  /* On this status, the host tries again with smaller tiles. */
  const int full = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_INVALID_BUFFER_SIZE;
  return full ? PLENOR_OUT_OF_MEMORY : PLENOR_DEVICE_FAILED;
}

/* The runtime starts here, not on loading, so that `plenor list` does not wait for it. */
static plenor_status list(void* self, const plenor_device* const** devices, size_t* count,
                          plenor_error* error) {
  Relay* relay = self;
  cl_platform_id platform = NULL;
  cl_int code = clGetPlatformIDs(1, &platform, NULL);
  if (!code) code = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &relay->id, NULL);
  if (!code && !relay->context) {
    relay->context = clCreateContext(NULL, 1, &relay->id, NULL, NULL, &code);
  }
  relay->list[0] = &relay->description;
  *devices = relay->list;
  *count = 1;
  return outcome(code, error);
}

static plenor_status build(void* self, size_t device, const char* source, const char* options,
                           void** program, plenor_error* error) {
  const Relay* relay = self;
  cl_int code = CL_SUCCESS;
  (void)device;
  *program = clCreateProgramWithSource(relay->context, 1, &source, NULL, &code);
  if (!code) code = clBuildProgram(*program, 1, &relay->id, options, NULL, NULL);
  if (code != CL_BUILD_PROGRAM_FAILURE) return outcome(code, error);
  char log[16384] = "a kernel does not build";
  clGetProgramBuildInfo(*program, relay->id, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
  error->set(error, log);
  return PLENOR_FAILED;
}

static plenor_status open_queue(void* self, size_t device, void** queue, plenor_error* error) {
  const Relay* relay = self;
  cl_int code = CL_SUCCESS;
  (void)device;
  *queue = clCreateCommandQueue(relay->context, relay->id, 0, &code);
  return outcome(code, error);
}

static void close_queue(void* queue) { clReleaseCommandQueue(queue); }

/* The device does not claim to share memory, so `memory` is NULL and `expose` has nothing to do. */
static plenor_status allocate(void* queue, uint64_t bytes, void* memory, int32_t read_only,
                              void** buffer, plenor_error* error) {
  cl_context context = NULL;
  cl_int code = clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
  const cl_mem_flags flags = read_only ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
  if (!code) *buffer = clCreateBuffer(context, flags, bytes, memory, &code);
  return outcome(code, error);
}

static void release(void* buffer) { clReleaseMemObject(buffer); }

static plenor_status wait_for(void* queue, plenor_error* error) {
  return outcome(clFinish(queue), error);
}

static plenor_status expose(void* queue, void* buffer, plenor_error* error) {
  (void)buffer;
  return wait_for(queue, error);
}

static plenor_status upload(void* queue, void* buffer, uint64_t offset, const void* data,
                            uint64_t bytes, plenor_error* error) {
  return outcome(clEnqueueWriteBuffer(queue, buffer, 1, offset, bytes, data, 0, NULL, NULL), error);
}

static plenor_status download(void* queue, void* buffer, uint64_t offset, void* data,
                              uint64_t bytes, plenor_error* error) {
  return outcome(clEnqueueReadBuffer(queue, buffer, 1, offset, bytes, data, 0, NULL, NULL), error);
}

static plenor_status clear(void* queue, void* buffer, plenor_error* error) {
  const cl_uchar zero = 0;
  size_t bytes = 0;
  cl_int code = clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
  if (!code) code = clEnqueueFillBuffer(queue, buffer, &zero, 1, 0, bytes, 0, NULL, NULL);
  return outcome(code, error);
}

static plenor_status group_limit(void* queue, void* program, const char* name, uint64_t* limit,
                                 plenor_error* error) {
  cl_int code = CL_SUCCESS;
  size_t most = 0;
  (void)queue;
  cl_kernel kernel = clCreateKernel(program, name, &code);
  if (code) return outcome(code, error);
  code =
      clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL);
  clReleaseKernel(kernel);
  *limit = most;
  return outcome(code, error);
}

static plenor_status launch(void* queue, const plenor_launch* launch, double* compiling,
                            plenor_error* error) {
  cl_int code = CL_SUCCESS;
  *compiling = 0;
  cl_kernel kernel = clCreateKernel(launch->program, launch->kernel, &code);
  if (code) return outcome(code, error);
  for (cl_uint i = 0; i < launch->argument_count && !code; ++i) {
    const plenor_kernel_argument* argument = &launch->arguments[i];
    code = argument->kind == PLENOR_BUFFER_ARGUMENT
               ? clSetKernelArg(kernel, i, sizeof(cl_mem), &argument->data)
               : clSetKernelArg(kernel, i, argument->bytes, argument->data);
  }
  size_t items[3], group[3];
  for (int axis = 0; axis < 3; ++axis) {
    group[axis] = launch->group[axis] > 0 ? launch->group[axis] : 1;
    items[axis] = (launch->items[axis] + group[axis] - 1) / group[axis] * group[axis];
  }
  if (!code) code = clEnqueueNDRangeKernel(queue, kernel, 3, NULL, items, group, 0, NULL, NULL);
  clReleaseKernel(kernel);
  return outcome(code, error);
}

/* The host plans its tiles inside these limits, which nearly every device meets. */
static Relay relay = {.description = {.size = sizeof(plenor_device),
                                      .name = "Relay",
                                      .platform = "example",
                                      .vendor = "",
                                      .driver = "",
                                      .language = "opencl-c",
                                      .extensions = "",
                                      .unusable = "",
                                      .kind = PLENOR_ACCELERATOR,
                                      .variant = PLENOR_GPU,
                                      .compute_units = 1,
                                      .vector_bytes = 4,
                                      .memory = 512 << 20,
                                      .largest_buffer = 128 << 20,
                                      .local_memory = 32 << 10,
                                      .largest_group = 256}};

/* Later headers have more entries. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
static const plenor_accelerator family = {
    sizeof family, &relay, "relay", list,     build, open_queue,  close_queue, allocate,
    release,       expose, upload,  download, clear, group_limit, launch,      wait_for};
static const plenor_interface offer = {PLENOR_ACCELERATOR_INTERFACE, 1, &family};
static const plenor_plugin plugin = {sizeof plugin, PLENOR_ABI_VERSION, 0, "relay", &offer, 1};

PLENOR_EXPORT const plenor_plugin* plenor_plugin_entry(const plenor_host* host,
                                                       plenor_error* error) {
  (void)host;
  (void)error;
  return &plugin;
}
