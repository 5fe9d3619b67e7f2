// Inputs are first copied with their halo filled in, so that the user's code has no border to test
// for and its loops vectorise.
#include "loading/kernel_files/program_text.hpp"

#include "plenor/plugin/point_chain.hpp"
#include "plenor/plugin/stencil_geometry.hpp"

namespace plenor::kernel_files {
namespace {

using Type = Parameter::Type;

constexpr const char* tile_text = R"(
typedef struct {
  long row, plane, slice;
  int width, height, planes, channels;
  int x, y, z, image_width, image_height;
  int depth, between, unused;
} Tile;

long input_index(Tile t, int x, int y, int plane) {
  const int stack = plane / t.between;
  const long slices = (long)(stack / t.depth) * (t.depth + 2 * HALO_Z) + stack % t.depth + HALO_Z;
  return slices * t.slice + plane % t.between * t.plane + (y + HALO_Y) * t.row +
         (x + HALO_X) * t.channels;
}

long output_index(Tile t, int x, int y, int plane) {
  return (((long)plane * t.height + y) * t.width + x) * t.channels;
}
)";

// With constant offsets, the tests against the halo fold away.
constexpr const char* stencil_reads = R"(
#if !PLENOR_GPU && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#pragma clang diagnostic ignored "-Wpass-failed"
#define PLENOR_WIDE_VECTORS 1
#define PLENOR_INLINE static __attribute__((always_inline))
#else
#define PLENOR_INLINE
#endif

typedef struct { int x, y, z, channel, width, height; } Pixel;
typedef struct { long centre, row, slice; int channels, beyond_x, beyond_y, beyond_z; } Cursor;

PLENOR_INLINE int within(int offset, int halo, int* beyond) {
  const int inside = offset < -halo ? -halo : offset > halo ? halo : offset;
  *beyond = inside == offset ? *beyond : offset;
  return inside;
}

PLENOR_INLINE long neighbour(Cursor* c, int dx, int dy, int dz) {
  return c->centre + within(dx, HALO_X, &c->beyond_x) * c->channels +
         within(dy, HALO_Y, &c->beyond_y) * c->row + within(dz, HALO_Z, &c->beyond_z) * c->slice;
}
)";

constexpr const char* stencil_loop = R"(, global int* plenor_beyond) {
  const int plenor_y = get_global_id(1), plenor_plane = get_global_id(2);
  const long plenor_in = input_index(tile, 0, plenor_y, plenor_plane);
  const long plenor_out = output_index(tile, 0, plenor_y, plenor_plane);
  const int plenor_z = tile.z + plenor_plane / tile.between % tile.depth;
  Cursor plenor_at = {0, tile.row, tile.slice, tile.channels, 0, 0, 0};
#if PLENOR_WIDE_VECTORS
#pragma clang loop vectorize_width(32)
#endif
  ALONG_ROW(plenor_x, 0, tile.width * tile.channels) {
    const Pixel pixel = {tile.x + plenor_x / tile.channels, tile.y + plenor_y, plenor_z,
                         plenor_x % tile.channels, tile.image_width, tile.image_height};
    plenor_at.centre = plenor_in + plenor_x;
    PLENOR_STORE(plenor_out + plenor_x);
  }
  if (plenor_at.beyond_x) atomic_max(plenor_beyond, (int)abs(plenor_at.beyond_x));
  if (plenor_at.beyond_y) atomic_max(plenor_beyond + 1, (int)abs(plenor_at.beyond_y));
  if (plenor_at.beyond_z) atomic_max(plenor_beyond + 2, (int)abs(plenor_at.beyond_z));
}
)";

/// The variables of a function: as it declares them, and as a caller passes them.
struct Signature {
  void add(const std::string& type, const std::string& name) {
    declared.push_back(concat(type, ' ', name));
    passed.push_back(name);
  }

  std::vector<std::string> declared;
  std::vector<std::string> passed;
};

void add_parameters(const Recipe& recipe, Signature& signature) {
  for (const Parameter& parameter : kernel_parameters(recipe)) {
    if (parameter.type == Type::reals || parameter.type == Type::integers) {
      signature.add(concat("global const ", parameter.type == Type::reals ? "real" : "int", '*'),
                    parameter.name);
      signature.add("int", parameter.name + "_count");
    } else {
      signature.add(parameter.type == Type::real ? "real" : "int", parameter.name);
    }
  }
}

Signature input_signature(const Recipe& recipe, const char* prefix) {
  Signature signature;
  for (const Input& input : recipe.descriptor.inputs) {
    signature.add(concat("global const ", input.name, "_t* restrict"), prefix + input.name);
  }
  return signature;
}

std::string kernel_arguments(const Recipe& recipe, const char* prefix) {
  Signature signature = input_signature(recipe, prefix);
  for (const Output& output : recipe.descriptor.outputs) {
    signature.add(concat("global ", output.name, "_t* restrict"), prefix + output.name);
  }
  signature.add("Tile", "tile");
  add_parameters(recipe, signature);
  return join(signature.declared, ", ");
}

/// The type NAME_t, and to_NAME, which rounds and saturates a real to it.
std::string type_text(const std::string& name, DType dtype, DType real) {
  return concat("typedef ", traits(dtype).opencl, ' ', name, "_t;\n", name, "_t to_", name,
                "(real v) {\n", plugin::detail::rounding_text({"", {}, {}, real, dtype, {}}),
                "}\n");
}

std::string head_text(const Recipe& recipe, const Variant& variant) {
  const OperationDescriptor& operation = recipe.descriptor;
  std::string text = concat("#define HALO_X ", variant.halo[0], "\n#define HALO_Y ",
                            variant.halo[1], "\n#define HALO_Z ", variant.halo[2],
                            "\n#define GROUP_X ", recipe.group[0], "\n#define GROUP_Y ",
                            recipe.group[1], plugin::stencil_source, plugin::stencil_padding_source,
                            "typedef ", traits(variant.real).opencl, " real;", tile_text);
  for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
    const std::string& name = operation.inputs[i].name;
    text += concat(type_text(name, variant.seen[i], variant.real), "PAD_KERNEL(pad_", i, ", ",
                   traits(variant.stored[i]).opencl, ", ", name, "_t, ",
                   variant.seen[i] == variant.stored[i] ? concat('(', name, "_t)") : "to_" + name,
                   ")\n");
  }
  for (std::size_t i = 0; i < operation.outputs.size(); ++i) {
    text += type_text(operation.outputs[i].name, variant.outputs[i], variant.real);
  }
  for (const Parameter& parameter : kernel_parameters(recipe)) {
    for (const std::string& choice : parameter.choices) {
      text += concat("enum { ", constant_for(parameter, choice), " = ",
                     number_for(parameter, choice), " };\n");
    }
  }
  return text;
}

std::string stencil_text(const Recipe& recipe, const std::string& body) {
  const OperationDescriptor& operation = recipe.descriptor;
  Signature signature = input_signature(recipe, "plenor_array_");
  signature.add("Pixel", "pixel");
  add_parameters(recipe, signature);
  std::string reads = concat(stencil_reads, "#define PLENOR_READ(array, dx, dy, dz, ...) ",
                             "((real)array[neighbour(plenor_cursor, dx, dy, dz)])\n#define at ",
                             operation.inputs.front().name, "\n#define at3 at\n");
  std::string after;
  for (const Input& input : operation.inputs) {
    reads += concat("#define ", input.name, "(...) PLENOR_READ(plenor_array_", input.name,
                    ", __VA_ARGS__, 0, 0)\n");
    after += concat("#undef ", input.name, '\n');
  }
  const std::string& output = operation.outputs.front().name;
  return concat(reads, "PLENOR_INLINE real plenor_stencil(Cursor* plenor_cursor, ",
                join(signature.declared, ", "), ") {", body, "}\n", after,
                "#define PLENOR_STORE(i) plenor_array_", output, "[i] = to_", output,
                "(plenor_stencil(&plenor_at, ", join(signature.passed, ", "),
                "))\nkernel void run(", kernel_arguments(recipe, "plenor_array_"), stencil_loop);
}

}  // namespace

std::vector<Parameter> kernel_parameters(const Recipe& recipe) {
  std::vector<Parameter> parameters = recipe.descriptor.parameters;
  if (!parameters.empty() && parameters.back().name == "border") parameters.pop_back();
  return parameters;
}

std::string program_text(const Recipe& recipe, const Variant& variant, const std::string& source) {
  const std::string head = head_text(recipe, variant);
  if (recipe.form == Form::stencil) return head + stencil_text(recipe, source);
  return concat(head, "#define ARGUMENTS ", kernel_arguments(recipe, ""), source);
}

}  // namespace plenor::kernel_files
