#include "description.hpp"

#include "plenor/abi/faults.hpp"
#include "quirks.hpp"

namespace plenor::opencl {
namespace {

template <class Described, class Visit>
void fields(Described& is, const Visit& visit) {
  visit(is.name), visit(is.platform), visit(is.vendor), visit(is.driver);
  visit(is.extensions), visit(is.unusable), visit(is.fault);
  visit(is.kind), visit(is.unified), visit(is.compute_units), visit(is.vector_bytes);
  visit(is.memory), visit(is.largest_buffer), visit(is.local_memory), visit(is.largest_group);
}

std::string shortcoming(const cl::Device& device) {
  if (device.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE)
    return "its driver says that it is not available";
  if (device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE)
    return "its driver has no compiler";
  if (const std::string language = printable(device.getInfo<CL_DEVICE_OPENCL_C_VERSION>());
      language < "OpenCL C 1.2") {
    return concat("its driver compiles only ", language, ", and 1.2 is needed");
  }
  return device.getInfo<CL_DEVICE_ENDIAN_LITTLE>() == CL_FALSE ? "it is big-endian" : "";
}

void fill(Description& is, const cl::Device& device) {
  is.name = printable(device.getInfo<CL_DEVICE_NAME>());
  is.driver = printable(device.getInfo<CL_DRIVER_VERSION>());
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  is.platform = concat(printable(platform.getInfo<CL_PLATFORM_NAME>()), ' ', is.driver);
  is.vendor = printable(device.getInfo<CL_DEVICE_VENDOR>());
  is.extensions = printable(device.getInfo<CL_DEVICE_EXTENSIONS>());
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  if ((type & CL_DEVICE_TYPE_CPU) != 0) is.kind = PLENOR_CPU;
  if ((type & CL_DEVICE_TYPE_GPU) != 0) is.kind = PLENOR_GPU;
  cl_bool unified = CL_FALSE;
  device.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &unified);
  is.unified = is.kind == PLENOR_CPU || unified != CL_FALSE ? 1 : 0;
  is.compute_units = std::max<cl_uint>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>(), 1);
  is.vector_bytes = 4 * device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_INT>();
  is.memory = device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>();
  is.largest_buffer = device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  is.local_memory = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>();
  is.largest_group = device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>();
  is.unusable = shortcoming(device);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string plain(text.substr(0, text.find('\0')));
  for (char& letter : plain) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || code > '~') letter = code < ' ' ? ' ' : '?';
  }
  return std::string(trim(plain));
}

Description Description::of(const cl::Device& device) {
  Description is;
  try {
    attempt("answering a question", [&] { fill(is, device); });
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
  const bool like_a_gpu = Quirks::of(*this).works_like_a_gpu;
  is.variant = kind == PLENOR_CPU && !like_a_gpu ? PLENOR_CPU : PLENOR_GPU;
  is.shares_memory = like_a_gpu ? 0 : unified;
  is.compute_units = compute_units;
  is.vector_bytes = vector_bytes;
  is.memory = memory;
  is.largest_buffer = largest_buffer;
  is.local_memory = local_memory;
  is.largest_group = largest_group;
  return is;
}

}  // namespace plenor::opencl
