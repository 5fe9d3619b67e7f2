#include "analyser/graph/node.hpp"

#include "analyser/graph/fusion.hpp"
#include "plenor/plugin/tile.hpp"

namespace plenor {
namespace {

/// The tile's own region of an array that has the domain's shape, and all of any other.
plenor_region usual_region(const Spec& spec, const Shape& domain, const Region& region) {
  return abi::lend(spec.shape == domain ? region : Region::whole(spec.shape));
}

/// Steps of whole bytes.
Shape byte_grain(const Spec& spec) {
  Shape grain = Shape::filled(spec.shape.rank(), 1);
  if (spec.dtype == DType::bit && grain.rank() > 0) grain.back() = 8;
  return grain;
}

}  // namespace

Node::Node(const plenor_pass& lent, std::vector<Value> arrays) : pass{}, inputs(std::move(arrays)) {
  // A pass from an older plugin is shorter, and its missing fields are zero.
  std::memcpy(&pass, &lent, std::min(lent.size, sizeof(pass)));
  if (pass.destroy != nullptr) owner_.reset(pass.self, pass.destroy);
  label = abi::text(pass.label);
  extension_ = abi::text(pass.extension);
  domain = Spec::array(DType::uint8, abi::copy(pass.domain)).shape;
  grain = pass.grain.rank == 0 ? Shape::filled(domain.rank(), 1) : abi::copy(pass.grain);
  for (int axis = 0; axis < grain.rank(); ++axis) grain[axis] = std::max<Index>(grain[axis], 1);
  for (std::size_t i = 0; i < pass.region_count; ++i) regions.push_back(abi::copy(pass.regions[i]));
  for (std::size_t i = 0; i < pass.output_count; ++i) {
    const plenor_pass_output& output = pass.outputs[i];
    outputs.push_back({abi::copy(output.spec), output.combine, abi::copy(output.columns)});
  }
  results.resize(outputs.size());
  pullable = pass.pullable != 0;
  about(concat("the pass '", label, '\''), [&] { check(); });
  if (regions.empty()) regions.push_back(Region::whole(domain));
}

Node::Node(const Node& other)
    : pass(other.pass),
      label(other.label),
      operation(other.operation),
      domain(other.domain),
      grain(other.grain),
      regions(other.regions),
      inputs(other.inputs),
      outputs(other.outputs),
      pullable(other.pullable),
      phase(other.phase),
      results(outputs.size()),
      owner_(other.owner_),
      extension_(other.extension_) {}

void Node::check() const {
  if (pass.map_host == nullptr && pass.map_device == nullptr) fail("it has no map");
  if (outputs.empty()) fail("it has no output");
  if (grain.rank() != domain.rank() || pass.chunk_axis < -1 || pass.chunk_axis >= domain.rank()) {
    fail("its grain or chunk axis does not fit its domain of ", domain);
  }
  for (const Region& region : regions) {
    if (!Region::whole(domain).contains(region)) {
      refuse("a region of ", region.size, " at (", join(region.start, ", "), ") is outside ",
             domain);
    }
  }
  for (const Value& input : inputs) {
    if (input.spec().kind != Kind::array) fail("its inputs must be arrays");
  }
  for (const NodeOutput& output : outputs) {
    const bool fits = output.combine == PLENOR_APPEND
                          ? output.spec.kind == Kind::table && output.columns.is_group()
                          : output.spec.kind == Kind::array && output.combine >= PLENOR_PLACE &&
                                output.combine <= PLENOR_REDUCE;
    if (!fits || (output.combine == PLENOR_REDUCE && pass.reduce == nullptr)) {
      fail("an output's kind does not suit the way that it is combined");
    }
    if (pullable && (output.combine != PLENOR_PLACE || output.spec.shape != domain ||
                     pass.chunk_axis >= 0 || !regions.empty())) {
      fail("to be pullable, it must place outputs of its domain's shape, without chunks");
    }
  }
  if (pass.point != nullptr) check_point_step(*this);
}

bool Node::maps_on(const plenor_device& device) const {
  if (pass.map_device == nullptr || device.kind == PLENOR_HOST) return false;
  if (extension_.empty() || plugin::has_extension(device, extension_)) return true;
  if (pass.map_host == nullptr)
    fail(label, " needs ", extension_, ", which ", device.name, " lacks");
  return false;
}

Footprint Node::footprint(const Region& region, const plenor_device& device) const {
  std::vector<plenor_region> lent;
  lent.reserve(inputs.size() + outputs.size());
  for (const Value& input : inputs) lent.push_back(usual_region(input.spec(), domain, region));
  for (const NodeOutput& output : outputs) {
    const bool whole = output.combine == PLENOR_REDUCE;
    lent.push_back(usual_region(output.spec, domain, whole ? Region::whole(domain) : region));
  }
  plenor_footprint stated{sizeof(stated), lent.data(), lent.data() + inputs.size(), 0, 0};
  if (pass.footprint != nullptr) {
    const plenor_region tile = abi::lend(region);
    abi::call(pass.footprint, pass.self, &device, &tile, &stated);
  }

  Footprint footprint{{},
                      {},
                      stated.scratch,
                      stated.largest_scratch != 0 ? stated.largest_scratch : stated.scratch};
  footprint.inputs.reserve(inputs.size());
  footprint.outputs.reserve(outputs.size());
  try {
    if (stated.inputs != lent.data() || stated.outputs != lent.data() + inputs.size()) {
      fail("it must fill in the host's regions, not point to others");
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Spec& spec = inputs[i].spec();
      Region read = abi::copy(lent[i]);
      if (read.rank() == spec.shape.rank() && read.empty())
        read.start = Region::whole(spec.shape).start;
      if (spec.dtype == DType::bit && Region::whole(spec.shape).contains(read)) {
        read = read.aligned(byte_grain(spec)).clipped(spec.shape);
      }
      require_inside(spec, footprint.inputs.emplace_back(read));
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Region& written = footprint.outputs.emplace_back(abi::copy(lent[inputs.size() + i]));
      if (outputs[i].spec.kind == Kind::array) require_inside(outputs[i].spec, written);
    }
  } catch (const Error& error) {
    fail("the footprint of the pass '", label, "': ", error.what());
  }
  return footprint;
}

Shape Node::preferred_tile(const plenor_device& device) const {
  plenor_shape tile{};
  if (pass.prefer != nullptr) pass.prefer(pass.self, &device, &tile);
  return tile.rank == domain.rank() ? abi::copy(tile) : Shape();
}

std::vector<Value> outputs_of(const std::shared_ptr<Node>& node) {
  std::vector<Value> values;
  for (std::size_t i = 0; i < node->outputs.size(); ++i) {
    values.emplace_back(node->outputs[i].spec, node, i);
  }
  return values;
}

Value copied(const Value& array, const char* label) {
  const abi::SpecView spec(array.spec());
  const plenor_pass_output output{spec.get(), PLENOR_PLACE, nullptr};
  plenor_pass pass{};
  pass.size = sizeof(pass);
  pass.label = label;
  pass.domain = spec.get()->shape;
  pass.grain = abi::lend(byte_grain(array.spec()));
  pass.chunk_axis = -1;
  pass.pullable = 1;
  pass.cost = 1;
  pass.outputs = &output;
  pass.output_count = 1;
  pass.map_host = [](void* /*self*/, plenor_tile* tile, plenor_error* /*error*/) -> plenor_status {
    const plenor_buffer& from = *tile->inputs[0].buffer;
    std::memcpy(tile->outputs[0].buffer->data, from.data, from.bytes);
    return PLENOR_OK;
  };
  const auto node = std::make_shared<Node>(pass, std::vector{array});
  node->phase = Phase::idle;
  return outputs_of(node).front();
}

}  // namespace plenor
