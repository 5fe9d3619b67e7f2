#include "errors.hpp"

namespace plenor::opencl {
namespace {

const char* reason_for(cl_int code) {
  switch (code) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory";
    case CL_OUT_OF_RESOURCES: return "the device is out of resources";
    case CL_OUT_OF_HOST_MEMORY: return "the driver is out of memory";
    case CL_INVALID_BUFFER_SIZE: return "the buffer is too large for the device";
    case CL_INVALID_KERNEL_NAME: return "the program has no such kernel";
    case CL_INVALID_ARG_INDEX: return "the kernel takes fewer arguments";
    case CL_INVALID_KERNEL_ARGS: return "the kernel takes more arguments";
    case CL_INVALID_ARG_SIZE:
    case CL_INVALID_ARG_VALUE:
    case CL_INVALID_MEM_OBJECT: return "the argument is of another type";
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE: return "the kernel cannot have this work-group size";
    case CL_INVALID_BUILD_OPTIONS: return "the build options are malformed";
    case CL_INVALID_COMMAND_QUEUE:
    case CL_INVALID_CONTEXT: return "the device was lost";
    default: return "the driver reports a failure";
  }
}

Status status_for(cl_int code) {
  switch (code) {
    // Some drivers allocate at a buffer's first use, and give this if they then cannot.
    case CL_OUT_OF_RESOURCES:
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
    case CL_INVALID_BUFFER_SIZE: return Status::out_of_memory;
    // The operation is at fault, and would be on every device.
    case CL_INVALID_KERNEL_NAME:
    case CL_INVALID_ARG_INDEX:
    case CL_INVALID_KERNEL_ARGS:
    case CL_INVALID_ARG_SIZE:
    case CL_INVALID_ARG_VALUE:
    case CL_INVALID_BUILD_OPTIONS: return Status::failed;
    default: return Status::device_failed;
  }
}

}  // namespace

void throw_failure(cl_int code, std::string_view doing) {
  throw Error(status_for(code),
              concat("OpenCL: ", doing, ": ", reason_for(code), " (error ", code, ')'));
}

void throw_late_failure(cl_int code) {
  if (code != CL_OUT_OF_RESOURCES) throw_failure(code, "running a kernel");
  throw Error(Status::device_failed,
              concat("OpenCL: a kernel crashed, or a watchdog stopped it (error ", code, ')'));
}

}  // namespace plenor::opencl
