#include "model.hpp"

#include <cmath>
#include <pugixml.hpp>

#include "plenor/abi/error.hpp"

namespace plenor::cascade {
namespace {

/// The sum of a window's squared pixels must fit 32 bits.
constexpr int max_window_side = 256;
constexpr std::size_t max_stages = 1000;
constexpr std::size_t max_nodes = 1'000'000;
/// OpenCV lowers each stage's threshold by this, so that a total that ties with it passes.
constexpr float threshold_margin = 1e-5F;

using Element = pugi::xml_node;

Element child(Element parent, const char* name) {
  const Element found = parent.child(name);
  if (!found) fail("<", name, "> is missing");
  return found;
}

/// Calls `visit` on each item of a list, and names the item in what it throws.
template <class Visit>
void for_each_item(Element list, const char* noun, Visit&& visit) {
  int number = 0;
  for (const Element item : list.children("_")) {
    about(concat(noun, ' ', number++), [&] { visit(item); });
  }
  if (number == 0) fail("it has no ", noun);
}

/// The numbers in an element's text, taken one by one.
class Numbers {
 public:
  explicit Numbers(Element element) : name_(element.name()) {
    for (const Element part : element.children()) {
      for (const std::string_view word : split(part.value(), " \t\r\n")) {
        if (!word.empty()) words_.push_back(word);
      }
    }
  }

  bool done() const { return next_ == words_.size(); }
  float real() { return static_cast<float>(take(1e30)); }
  int integer() { return static_cast<int>(whole(max_nodes)); }
  std::uint32_t bits() { return static_cast<std::uint32_t>(whole(0xFFFFFFFF)); }

 private:
  double take(double limit) {
    if (done()) fail("<", name_, "> has too few numbers");
    const std::string_view word = words_[next_++];
    const double number = parse_number<double>(word).value_or(std::nan(""));
    if (std::isnan(number)) fail("'", word.substr(0, 40), "' in <", name_, "> is not a number");
    if (std::abs(number) > limit) fail(number, " in <", name_, "> is out of range");
    return number;
  }

  std::int64_t whole(double limit) {
    const double number = take(limit);
    if (number != std::floor(number)) fail(number, " in <", name_, "> is not a whole number");
    return static_cast<std::int64_t>(number);
  }

  const char* name_;
  std::vector<std::string_view> words_;
  std::size_t next_ = 0;
};

Numbers numbers(Element parent, const char* name) { return Numbers(child(parent, name)); }

Size checked_window(int width, int height) {
  if (std::min(width, height) < 3 || std::max(width, height) > max_window_side) {
    fail("its window of ", width, 'x', height, " is outside the limits of 3 to ", max_window_side,
         " pixels a side");
  }
  return {width, height};
}

/// `cells` is the number of such boxes that the feature spans along each side.
Box read_box(Numbers& values, Size window, bool tilted, int cells) {
  const Box box{values.integer(), values.integer(), values.integer(), values.integer()};
  const int left = tilted ? box.x - box.height : box.x;
  const int bottom = box.y + cells * box.height + (tilted ? box.width : 0);
  if (std::min({left, box.y, box.width, box.height}) < 0 ||
      box.x + cells * box.width > window.width || bottom > window.height) {
    fail("its rectangle ", box.x, ' ', box.y, ' ', box.width, ' ', box.height,
         " reaches outside the window of ", window.width, 'x', window.height);
  }
  return box;
}

Feature read_feature(Element element, const Model& model) {
  Feature feature;
  if (model.is_lbp) {
    Numbers values = numbers(element, "rect");
    feature.boxes[0] = read_box(values, model.window, false, 3);
    return feature;
  }
  feature.tilted = element.child("tilted") && numbers(element, "tilted").integer() != 0;
  std::size_t count = 0;
  for (const Element rectangle : child(element, "rects").children("_")) {
    if (count == feature.boxes.size()) fail("it has more than 3 rectangles");
    Numbers values(rectangle);
    feature.boxes[count] = read_box(values, model.window, feature.tilted, 1);
    feature.weights[count++] = values.real();
  }
  if (count == 0) fail("it has no rectangle");
  return feature;
}

/// As the file has it: a link above 0 numbers a node of this tree, and -k stands for leaf k.
struct Tree {
  std::vector<Node> nodes;
  std::vector<float> leaves;
};

Tree read_tree(Element element, const std::vector<Feature>& features, bool is_lbp) {
  Tree tree;
  for (Numbers values = numbers(element, "internalNodes"); !values.done();) {
    if (tree.nodes.size() == max_nodes) fail("it is beyond the limit of ", max_nodes, " nodes");
    Node& node = tree.nodes.emplace_back();
    node.left = values.integer();
    node.right = values.integer();
    const int feature = values.integer();
    if (feature < 0 || feature >= static_cast<int>(features.size())) {
      fail("the feature index ", feature, " is out of range: there are ", features.size());
    }
    node.feature = features[feature];
    if (is_lbp) {
      for (std::uint32_t& word : node.subset) word = values.bits();
    } else {
      node.threshold = values.real();
    }
  }
  for (Numbers values = numbers(element, "leafValues"); !values.done();) {
    tree.leaves.push_back(values.real());
  }
  return tree;
}

Tree read_old_tree(Element element, const Model& model) {
  Tree tree;
  for_each_item(element, "node", [&](Element item) {
    const auto link = [&](const char* leaf, const char* next) {
      if (!item.child(next)) {
        tree.leaves.push_back(numbers(item, leaf).real());
        return 1 - static_cast<int>(tree.leaves.size());
      }
      const int index = numbers(item, next).integer();
      if (index == 0) fail("it leads back to the root, in a loop");
      if (index < 0) fail("the node index ", index, " is out of range");
      return index;
    };
    Node& node = tree.nodes.emplace_back();
    node.feature = read_feature(child(item, "feature"), model);
    node.threshold = numbers(item, "threshold").real();
    node.left = link("left_val", "left_node");
    node.right = link("right_val", "right_node");
  });
  return tree;
}

/// The tree's nodes, root first, each after all that lead to it.
std::vector<int> forward_order(const Tree& tree) {
  const int count = static_cast<int>(tree.nodes.size());
  if (count == 0) fail("it has no node");
  std::vector<int> parents(count);
  for (const Node& node : tree.nodes) {
    for (const int link : {node.left, node.right}) {
      if (link >= count) fail("the node index ", link, " is out of range: there are ", count);
      if (-link >= static_cast<int>(tree.leaves.size())) {
        fail("the leaf index ", -link, " is out of range: there are ", tree.leaves.size());
      }
      if (link > 0) ++parents[link];
    }
  }
  std::vector<int> order;
  for (int index = 0; index < count; ++index) {
    if (parents[index] == 0) order.push_back(index);
  }
  for (std::size_t done = 0; done < order.size(); ++done) {
    const Node& node = tree.nodes[order[done]];
    for (const int link : {node.left, node.right}) {
      if (link > 0 && --parents[link] == 0) order.push_back(link);
    }
  }
  if (order.size() != tree.nodes.size()) fail("its nodes lead to each other in a loop");
  return order;
}

Link fixed_point(float vote, int shift) {
  return 2 * static_cast<Link>(std::lround(std::ldexp(double{vote}, shift)));
}

void add_tree(Model& model, const Tree& tree, int shift) {
  const std::vector<int> order = forward_order(tree);
  const int root = static_cast<int>(model.nodes.size());
  std::vector<Link> links(order.size());
  for (int place = 0; place < static_cast<int>(order.size()); ++place) {
    links[order[place]] = 2 * (root + place) + 1;
  }
  for (const int index : order) {
    Node& node = model.nodes.emplace_back(tree.nodes[index]);
    for (Link* link : {&node.left, &node.right}) {
      *link = *link > 0 ? links[*link] : fixed_point(tree.leaves[-*link], shift);
    }
    model.has_tilted = model.has_tilted || node.feature.tilted;
  }
  model.nodes[root].next_tree = static_cast<int>(model.nodes.size());
}

template <class ReadTree>
void add_stage(Model& model, Element list, float threshold, ReadTree&& read) {
  std::vector<Tree> trees;
  double largest_total = 0;
  std::size_t nodes = model.nodes.size();
  for_each_item(list, "tree", [&](Element item) {
    const Tree& tree = trees.emplace_back(read(item));
    float largest = 0;
    for (const float vote : tree.leaves) largest = std::max(largest, std::abs(vote));
    largest_total += largest;
    nodes += tree.nodes.size();
    if (nodes > max_nodes) fail("the model is beyond the limit of ", max_nodes, " nodes");
  });
  if (model.stages.size() == max_stages) fail("it is beyond the limit of ", max_stages, " stages");

  threshold -= threshold_margin;
  const int shift = 28 - std::ilogb(std::max({largest_total, std::abs(double{threshold}), 1e-9}));
  const int first = static_cast<int>(model.nodes.size());
  for (std::size_t i = 0; i < trees.size(); ++i) {
    about(concat("tree ", i), [&] { add_tree(model, trees[i], shift); });
  }
  model.stages.push_back({first, static_cast<int>(nodes), fixed_point(threshold, shift)});
}

Model read_model(Element root) {
  const std::string_view type = trim(child(root, "featureType").child_value());
  const std::string_view boosting = trim(child(root, "stageType").child_value());
  if (boosting != "BOOST" || (type != "HAAR" && type != "LBP")) {
    fail("it is a ", boosting, " cascade of ", type,
         " features; only BOOST with HAAR or LBP works");
  }
  Model model;
  model.is_lbp = type == "LBP";
  model.window =
      checked_window(numbers(root, "width").integer(), numbers(root, "height").integer());
  std::vector<Feature> features;
  for_each_item(child(root, "features"), "feature",
                [&](Element item) { features.push_back(read_feature(item, model)); });
  for_each_item(child(root, "stages"), "stage", [&](Element stage) {
    add_stage(model, child(stage, "weakClassifiers"), numbers(stage, "stageThreshold").real(),
              [&](Element tree) { return read_tree(tree, features, model.is_lbp); });
  });
  return model;
}

/// Stages run in the order of the file, whatever their <parent> and <next>, as in OpenCV 4.
Model read_old_model(Element root) {
  Model model;
  Numbers size = numbers(root, "size");
  const int width = size.integer();
  model.window = checked_window(width, size.integer());
  for_each_item(child(root, "stages"), "stage", [&](Element stage) {
    add_stage(model, child(stage, "trees"), numbers(stage, "stage_threshold").real(),
              [&](Element tree) { return read_old_tree(tree, model); });
  });
  return model;
}

}  // namespace

Model parse_model(const std::string& xml) {
  pugi::xml_document document;
  const pugi::xml_parse_result result =
      document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8);
  if (result.status == pugi::status_no_document_element) fail("it is not a cascade: it is not XML");
  if (!result) {
    const std::string_view before = std::string_view(xml).substr(0, result.offset);
    fail("its XML is cut off or damaged in line ",
         std::count(before.begin(), before.end(), '\n') + 1, " (", result.description(), ')');
  }
  for (const Element root : document.child("opencv_storage").children()) {
    const bool is_new = !root.child("featureType").empty();
    if (!is_new && !(root.child("size") && root.child("stages"))) continue;
    Model model = is_new ? read_model(root) : read_old_model(root);
    model.checksum = std::hash<std::string>()(xml);
    return model;
  }
  fail("it is XML, but not an OpenCV cascade: no <opencv_storage> holds stages and a window size");
}

}  // namespace plenor::cascade
