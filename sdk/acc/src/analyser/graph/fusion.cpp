#include "analyser/graph/fusion.hpp"

#include <set>

#include "plenor/plugin/job.hpp"
#include "plenor/plugin/point_pass.hpp"

namespace plenor {
namespace {

using plugin::PointChain;

/// Beyond this, a longer build outweighs the memory traffic saved.
constexpr std::size_t max_steps = 32;

bool is_point_step(const Node& node) { return node.pass.point != nullptr && node.pullable; }

bool same_data(const Value& a, const Value& b) {
  if (a.pending() || b.pending()) return a.node() == b.node() && a.output() == b.output();
  return a.storage() == b.storage();
}

plugin::PointFunction host_function(const std::shared_ptr<Node>& node) {
  if (node->pass.point->evaluate == nullptr) return {};
  return [node](DType /*working*/, const void* const* rows, void* results, std::size_t count) {
    abi::call(node->pass.point->evaluate, node->pass.self, rows, results, count);
  };
}

/// A chosen set of point steps, written out as one chain that ends in `last`. A step or an array
/// that feeds several others appears once.
class Fusion {
 public:
  Fusion(const std::shared_ptr<Node>& last, const std::set<const Node*>& members) {
    Shape axes;
    for (int axis = 0; axis < last->domain.rank(); ++axis) axes.push_back(axis);
    add_step(last, axes, members);
  }

  bool fits() const {
    return chain.steps.size() <= max_steps && chain.sources.size() <= PointChain::max_sources &&
           chain.number_count() <= PointChain::max_numbers;
  }

  PointChain chain;
  std::vector<Value> sources;

 private:
  /// `axes` gives, for each axis of the node's domain, that of the last step's.
  std::size_t add_step(const std::shared_ptr<Node>& node, const Shape& axes,
                       const std::set<const Node*>& members) {
    const auto known = std::find(added_.begin(), added_.end(), std::pair(node.get(), axes));
    if (known != added_.end()) return static_cast<std::size_t>(known - added_.begin());

    const plenor_point& point = *node->pass.point;
    std::vector<PointChain::Operand> operands;
    for (std::size_t i = 0; i < node->inputs.size(); ++i) {
      const Value& input = node->inputs[i];
      Shape along;
      for (const Index axis : abi::copy(point.operands[i].axes)) {
        along.push_back(axes[static_cast<int>(axis)]);
      }
      const bool is_step = members.count(input.node().get()) > 0;
      operands.push_back(
          {point.operands[i].name, is_step,
           is_step ? add_step(input.node(), along, members) : add_source(input, along)});
    }
    chain.steps.push_back({point.expression, std::move(operands), abi::copy(point.numbers),
                           static_cast<DType>(point.working_dtype), node->outputs[0].spec.dtype,
                           host_function(node)});
    added_.emplace_back(node.get(), axes);
    return added_.size() - 1;
  }

  std::size_t add_source(const Value& array, const Shape& axes) {
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (same_data(sources[i], array) && chain.sources[i].axes == axes) return i;
    }
    sources.push_back(array);
    chain.sources.push_back({array.dtype(), array.shape(), axes});
    return sources.size() - 1;
  }

  std::vector<std::pair<Node*, Shape>> added_;
};

std::shared_ptr<Node> node_of(Fusion fusion, const Node& last) {
  auto joined = std::make_unique<plugin::PointPass>(std::move(fusion.chain), last.outputs[0].spec);
  const plugin::Layout layout = joined->layout();
  const abi::SpecView spec(layout.outputs[0].spec);
  const plenor_pass_output output{spec.get(), PLENOR_PLACE, nullptr};
  plenor_pass pass = last.pass;
  pass.label = last.label.c_str();
  pass.cost = layout.cost;
  pass.outputs = &output;
  pass.extension = layout.extension.c_str();
  pass.point = nullptr;
  plugin::detail::set_callbacks(pass, layout);
  pass.self = static_cast<plugin::Pass*>(joined.release());
  auto node = std::make_shared<Node>(pass, std::move(fusion.sources));
  node->operation = last.operation;
  node->serial = last.serial;
  node->mirrors = last.mirrors;
  return node;
}

}  // namespace

void check_point_step(const Node& node) {
  const plenor_point& point = *node.pass.point;
  bool fits = point.size >= offsetof(plenor_point, evaluate) + sizeof(point.evaluate) &&
              point.expression != nullptr && point.operands != nullptr &&
              node.outputs.size() == 1 &&
              (point.working_dtype == PLENOR_FLOAT32 || point.working_dtype == PLENOR_FLOAT64);
  for (std::size_t i = 0; fits && i < node.inputs.size(); ++i) {
    const Shape axes = abi::copy(point.operands[i].axes);
    const Shape& shape = node.inputs[i].shape();
    fits = point.operands[i].name != nullptr && axes.rank() == shape.rank();
    for (int axis = 0; fits && axis < axes.rank(); ++axis) {
      fits = axes[axis] > (axis > 0 ? axes[axis - 1] : -1) && axes[axis] < node.domain.rank() &&
             (shape[axis] == 1 || shape[axis] == node.domain[static_cast<int>(axes[axis])]);
    }
  }
  if (!fits) fail("its point step does not fit its inputs and output");
}

std::shared_ptr<Node> fused(const std::shared_ptr<Node>& node) {
  if (!is_point_step(*node)) return node;
  // Nearest first, each step joins if the kernel still has room.
  std::vector<const Node*> joined{node.get()};
  std::set<const Node*> members{node.get()};
  for (std::size_t next = 0; next < joined.size(); ++next) {
    for (const Value& input : joined[next]->inputs) {
      const Node* before = input.node().get();
      if (before == nullptr || !is_point_step(*before) || !members.insert(before).second) continue;
      if (Fusion(node, members).fits()) {
        joined.push_back(before);
      } else {
        members.erase(before);
      }
    }
  }
  return members.size() > 1 ? node_of(Fusion(node, members), *node) : node;
}

}  // namespace plenor
