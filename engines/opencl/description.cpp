#include "description.hpp"

#include "plenor/abi/faults.hpp"

namespace plenor::opencl {
namespace {

template <class Described, class Visit>
void fields(Described& is, const Visit& visit) {
  visit(is.name), visit(is.platform), visit(is.vendor), visit(is.driver);
  visit(is.extensions), visit(is.unusable), visit(is.fault);
  visit(is.kind), visit(is.compute_units), visit(is.vector_bytes);
  visit(is.memory), visit(is.largest_buffer), visit(is.local_memory), visit(is.largest_group);
}

class Questions {
 public:
  explicit Questions(const Handles& handles) : handles_(handles) {}

  template <class Answer>
  Answer ask(cl_device_info question) const {
    return handles_.api.ask<Answer>(&Cl::clGetDeviceInfo, handles_.device, question);
  }
  std::string text(cl_device_info question) const { return printable(ask<std::string>(question)); }
  bool denies(cl_device_info question) const { return ask<cl_bool>(question) == CL_FALSE; }

 private:
  const Handles& handles_;
};

std::string shortcoming(const Questions& device) {
  if (device.denies(CL_DEVICE_AVAILABLE)) return "its driver says that it is not available";
  if (device.denies(CL_DEVICE_COMPILER_AVAILABLE)) return "its driver has no compiler";
  if (const std::string language = device.text(CL_DEVICE_OPENCL_C_VERSION);
      language < "OpenCL C 1.2") {
    return concat("its driver compiles only ", language, ", and 1.2 is needed");
  }
  return device.denies(CL_DEVICE_ENDIAN_LITTLE) ? "it is big-endian" : "";
}

void fill(Description& is, const Handles& handles) {
  const Questions device(handles);
  is.name = device.text(CL_DEVICE_NAME);
  is.driver = device.text(CL_DRIVER_VERSION);
  const auto platform =
      handles.api.ask<std::string>(&Cl::clGetPlatformInfo, handles.platform, CL_PLATFORM_NAME);
  is.platform = printable(concat(platform, ' ', is.driver));
  is.vendor = device.text(CL_DEVICE_VENDOR);
  is.extensions = device.text(CL_DEVICE_EXTENSIONS);
  const auto type = device.ask<cl_device_type>(CL_DEVICE_TYPE);
  if ((type & CL_DEVICE_TYPE_CPU) != 0) is.kind = PLENOR_CPU;
  if ((type & CL_DEVICE_TYPE_GPU) != 0) is.kind = PLENOR_GPU;
  is.compute_units = std::max<cl_uint>(device.ask<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS), 1);
  is.vector_bytes = 4 * device.ask<cl_uint>(CL_DEVICE_NATIVE_VECTOR_WIDTH_INT);
  is.memory = device.ask<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
  is.largest_buffer = device.ask<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  is.local_memory = device.ask<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE);
  is.largest_group = device.ask<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE);
  is.unusable = shortcoming(device);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string plain(text);
  for (char& letter : plain) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || code > '~') letter = code < ' ' ? ' ' : '?';
  }
  return std::string(trim(plain));
}

Description Description::of(const Handles& handles) {
  Description is;
  try {
    fill(is, handles);
  } catch (const Error& error) {
    is.unusable = error.what();
  }
  return is;
}

Description Description::from_line(std::string_view line) {
  const std::vector<std::string_view> pieces = split(line, "\t");
  Description is;
  std::size_t next = 0;
  fields(is, [&](auto& field) {
    using Field = std::decay_t<decltype(field)>;
    const std::string_view piece = next < pieces.size() ? pieces[next++] : "";
    if constexpr (std::is_same_v<Field, std::string>) {
      field = piece;
    } else {
      field = parse_number<Field>(piece).value_or(0);
    }
  });
  return is;
}

std::string Description::line() const {
  std::vector<std::string> pieces;
  fields(*this, [&](const auto& field) { pieces.push_back(printable(to_text(field))); });
  return join(pieces, "\t");
}

std::string Description::identity() const {
  return concat(name, '\t', platform, '\t', vendor, '\t', extensions, '\t', vector_bytes, '\t',
                largest_group);
}

plenor_device Description::lend() {
  lent_extensions = fault.empty() ? extensions : concat(extensions, ' ', fault_extension(fault));
  plenor_device is{};
  is.size = sizeof(is);
  is.name = name.c_str();
  is.platform = platform.c_str();
  is.vendor = vendor.c_str();
  is.driver = driver.c_str();
  is.language = "opencl-c";
  is.extensions = lent_extensions.c_str();
  is.unusable = unusable.c_str();
  is.kind = kind;
  // Mesa's llvmpipe runs on the CPU, but with a work-item in each lane, as a GPU does.
  const bool takes_cpu_kernels = kind == PLENOR_CPU && name.rfind("llvmpipe", 0) != 0;
  is.variant = takes_cpu_kernels ? PLENOR_CPU : PLENOR_GPU;
  is.shares_memory = takes_cpu_kernels ? 1 : 0;
  is.compute_units = compute_units;
  is.vector_bytes = vector_bytes;
  is.memory = memory;
  is.largest_buffer = largest_buffer;
  is.local_memory = local_memory;
  is.largest_group = largest_group;
  return is;
}

}  // namespace plenor::opencl
