// cascade.detect: search each image, merge its windows, and list the boxes.
#include "model_store.hpp"
#include "operations.hpp"
#include "outlines.hpp"
#include "search.hpp"
#include "trials.hpp"

namespace plenor::cascade {
namespace {

using plugin::Argument;
using plugin::Job;
using plugin::Value;

Size size_parameter(const Job& job, std::string_view name) {
  if (job.parameter(name).is_none()) return {};
  const std::vector<std::int64_t>& sides = job.parameter(name).integers();
  return {static_cast<int>(sides[0]), static_cast<int>(sides[1])};
}

SizeLimits size_limits(const Job& job) {
  const SizeLimits limits{size_parameter(job, "min_size"), size_parameter(job, "max_size")};
  if (!limits.admit(limits.least)) refuse("--min-size is larger than --max-size");
  return limits;
}

std::vector<Level> plan_levels(Job& job, const Value& image, Size window) {
  const Size size = Frames(image).size;
  const SizeLimits limits = size_limits(job);
  const std::vector<float> scales =
      choose_scales(size, window, job.parameter("scale_factor").real(), limits);
  if (!scales.empty() && !limits.admit(scaled(window, scales[0]))) {
    const Size searched = scaled(window, scales[0]);
    job.note(concat(image.origin(),
                    ": no scale lies within the size limits, so the nearest is "
                    "searched, ",
                    searched.width, 'x', searched.height));
  }
  return make_levels(size, window, scales);
}

/// The table of all the inputs' boxes.
class Report {
 public:
  void add(const Argument& input, const std::vector<Detection>& detections) {
    const Frames frames(input.value);
    has_frames_ = has_frames_ || frames.stack.rank() > 0;
    const Attributes& files = input.value.spec().attributes["files"];
    const bool named_frames = input.label.empty() && files.type() == Attributes::Type::texts &&
                              static_cast<Index>(files.size()) == frames.stack.volume();
    const std::string name = input.label.empty() ? input.value.origin("image") : input.label;
    for (const Detection& found : detections) {
      names_.push_back(named_frames ? files.texts()[found.frame] : name);
      detections_.push_back(found);
    }
  }

  Attributes table() const {
    Attributes table = Attributes::group({{"image", names_}});
    const auto add_column = [&](const char* name, auto&& cell_of) {
      std::vector<std::int64_t> cells(detections_.size());
      std::transform(detections_.begin(), detections_.end(), cells.begin(), cell_of);
      table.set(name, std::move(cells));
    };
    add_column("x", [](const Detection& found) { return found.box.x; });
    add_column("y", [](const Detection& found) { return found.box.y; });
    add_column("width", [](const Detection& found) { return found.box.width; });
    add_column("height", [](const Detection& found) { return found.box.height; });
    add_column("score", [](const Detection& found) { return found.score; });
    if (has_frames_) add_column("frame", [](const Detection& found) { return found.frame; });
    return table;
  }

 private:
  std::vector<std::string> names_;
  std::vector<Detection> detections_;
  bool has_frames_ = false;
};

void plan(Job& job, ModelStore& models) {
  const std::vector<Argument> inputs = job.inputs("image");
  if (job.wants("picture") && inputs.size() > 1) {
    refuse("a picture shows one image or stack, but ", inputs.size(),
           " were given; write their boxes to .json or .csv, or draw each in a call of its own");
  }
  const std::shared_ptr<const Model> model = models.load(job.parameter("cascade").text());
  std::vector<std::vector<Level>> levels;
  levels.reserve(inputs.size());
  for (const Argument& input : inputs)
    levels.push_back(plan_levels(job, input.value, model->window));
  std::optional<double> white;
  if (job.parameter("white").is_number()) white = job.parameter("white").real();

  Report report;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs.size() > 1) job.report(static_cast<double>(i) / static_cast<double>(inputs.size()));
    const Value image = to_eight_bits(job, inputs[i].value, white);
    std::vector<Detection> detections = group_windows(
        find_windows(job, image, model, std::move(levels[i])),
        static_cast<int>(job.parameter("min_neighbors").integer()), Frames(image).size);
    report.add(inputs[i], detections);
    if (job.wants("picture"))
      job.set_output("picture", draw_boxes(job, image, std::move(detections)));
  }
  job.set_output("boxes", job.make_content(Spec::table(), report.table()));
}

}  // namespace

plugin::Operation detect() {
  using Type = Parameter::Type;
  constexpr double largest = 1e9;
  OperationDescriptor descriptor;
  descriptor.name = "cascade.detect";
  descriptor.summary = "Finds faces and other objects with OpenCV's Haar and LBP cascades";
  descriptor.details =
      "Viola-Jones detection, with the options and the boxes of OpenCV's detectMultiScale. A box's "
      "score is the number of windows that were merged into it. A stack adds the column 'frame'.";
  descriptor.inputs = {{"image", "Grey or colour images, or stacks of them", Input::Use::repeated}};
  descriptor.outputs = {{"boxes", "image, x, y, width, height and score", Kind::table},
                        {"picture", "The image with its boxes drawn", Kind::array, "picture"}};
  descriptor.parameters = {
      Parameter::of(Type::path, "cascade", "The model: an XML file, or a short name")
          .or_words(stock_model_names())
          .by_default("frontalface_alt2"),
      Parameter::real("scale_factor", "The ratio between the sizes that are searched")
          .above(1)
          .by_default(1.1),
      Parameter::integer("min_neighbors",
                         "A box needs more windows than this; 0 lists every window, unmerged")
          .between(0, largest)
          .by_default(3),
      Parameter::of(Type::size, "min_size", "The smallest object to look for")
          .between(0, largest)
          .unit("pixels")
          .optional(),
      Parameter::of(Type::size, "max_size", "The largest object to look for")
          .between(0, largest)
          .unit("pixels")
          .optional(),
      Parameter::real("white",
                      "The sample value that counts as white; found from the image if absent")
          .above(0)
          .optional()};
  descriptor.example = {"photo.jpg --min-size 30 -o faces.json -o picture=faces.png",
                        {Spec::array(DType::uint8, {61, 83, 3})},
                        Attributes::group({{"min_neighbors", 0}})};
  descriptor.trials = trials::all();
  return {descriptor, [models = std::make_shared<ModelStore>()](Job& job) { plan(job, *models); }};
}

}  // namespace plenor::cascade
