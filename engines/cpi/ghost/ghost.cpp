// cpi.ghost: each pixel's covariance with a bucket signal.
//
// That is the sum of the frames, each weighted by the bucket less its mean. So drift and the
// differential form only change the weights.
#include <numeric>

#include "acquisition/moments.hpp"
#include "acquisition/one_sensor.hpp"
#include "correlate/correlation.hpp"
#include "ghost/bucket.hpp"
#include "ghost/frame_sums.hpp"
#include "operations.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;
using Signal = std::vector<double>;

double dot(const Signal& a, const Signal& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Less the mean of each block; 0 makes it all one block.
Signal centred(Signal signal, Index block) {
  for (auto first = signal.begin(); first != signal.end();) {
    const auto end = block > 0 && block < signal.end() - first ? first + block : signal.end();
    // The first value comes off first, so that a constant becomes exactly 0.
    std::transform(first, end, first, [level = *first](double value) { return value - level; });
    const double mean = std::accumulate(first, end, 0.0) / static_cast<double>(end - first);
    for (; first != end; ++first) *first -= mean;
  }
  return signal;
}

/// Takes off its least-squares fit by the frames' totals. Both are centred.
void take_off_totals(Signal& bucket, const Signal& totals) {
  const double before = dot(bucket, bucket);
  if (before == 0 || dot(totals, totals) == 0) return;
  const double slope = dot(bucket, totals) / dot(totals, totals);
  for (std::size_t t = 0; t < bucket.size(); ++t) bucket[t] -= slope * totals[t];
  if (dot(bucket, bucket) < 1e-20 * before) {
    refuse("--differential can only give zero here: the bucket is the frames' own total");
  }
}

/// A one-bit pixel that fires in a share p of thermal frames keeps (1 − p)² of its covariance with
/// a detector that does not saturate.
void undo_saturation(Job& job, const Acquisition& acquisition, const Value& frames, Signal& image) {
  const Signal sums = measure(job, {acquisition.a}, {frames}, acquisition.frames, false)[0].sums;
  for (std::size_t i = 0; i < image.size(); ++i) {
    const double dark =
        1 - sums[i] / static_cast<double>(acquisition.frames) / acquisition.a.most();
    image[i] = dark > 0 ? image[i] / (dark * dark) : 0;
  }
}

void check_one_bucket(const Job& job) {
  const bool is_table = job.has_input("bucket");
  const bool is_region = job.has_input("frames_b") || job.parameters().has("roi_b");
  if (is_table == is_region) {
    refuse("cpi.ghost needs one bucket: either a file with a number for each frame, or pixels ",
           "whose total it is (--roi-b or --frames-b)");
  }
  if (!is_table && job.parameters().has("column")) refuse("--column is for a bucket from a file");
  if (!job.parameter("linearise").boolean()) return;
  if (job.parameter("differential").boolean())
    refuse("--differential does not go with --linearise");
  if (is_region) refuse("--linearise needs a bucket from a file, whose detector does not saturate");
}

void plan_ghost(Job& job) {
  check_one_bucket(job);
  Attributes parameters = completed_parameters(job, false);
  const Acquisition acquisition = read_acquisition(job, parameters.set("rotate_b", 0.0), false);
  const Index count = acquisition.frames;
  const Index block = parameters.has("detrend") ? parameters["detrend"].integer() : 0;
  if (count < 2) refuse("a covariance needs two frames or more");

  Attributes attributes = image_attributes(acquisition);
  for (const char* name : {"bin_b", "mirror_b"}) attributes.erase(name);
  if (job.has_input("bucket")) attributes.erase("roi_b");
  const Spec spec =
      Spec::array(DType::float32, {acquisition.a.rows, acquisition.a.columns}, "YX", attributes);
  job.promise("image", spec);
  if (!job.has_input("bucket") && sensors_overlap(job, acquisition)) {
    job.warn(
        "the bucket's pixels lie inside the image, where they show their own variance: "
        "leave them out with --roi-a");
  }

  const std::vector<Value> frames = selected_frames(job, acquisition);
  Signal bucket =
      centred(job.has_input("bucket") ? read_bucket(job, acquisition)
                                      : frame_totals(job, frames[1], acquisition.b, count),
              block);
  if (dot(bucket, bucket) == 0) job.warn("the bucket never changes, so the image is 0");
  if (parameters["differential"].boolean()) {
    take_off_totals(bucket, centred(frame_totals(job, frames[0], acquisition.a, count), block));
  }
  Signal image = weighted_frames(job, frames[0], acquisition.a, bucket);
  const Index freedom = count - (block > 0 ? divide_up(count, block) : 0);
  for (double& value : image) value /= static_cast<double>(freedom);
  if (parameters["linearise"].boolean()) undo_saturation(job, acquisition, frames[0], image);
  job.set_output("image", make_image(job, spec, image.data()));
}

std::vector<Parameter> ghost_parameters() {
  std::vector<Parameter> parameters = experiment_parameters();
  const auto shapes_b = [](const Parameter& one) {
    return one.name == "bin_b" || one.name == "mirror_b" || one.name == "rotate_b";
  };
  parameters.erase(std::remove_if(parameters.begin(), parameters.end(), shapes_b),
                   parameters.end());
  for (const Parameter& own :
       {Parameter::of(Parameter::Type::region, "roi_b", "Pixels whose total is the bucket")
            .optional(),
        Parameter::integer("lag", "Pair frame t with the bucket of frame t + lag")
            .unit("frames")
            .by_default(0),
        Parameter::flag("differential",
                        "First take from the bucket what follows the frame's total")}) {
    replace_parameter(parameters, own);
  }
  parameters.push_back(Parameter::of(Parameter::Type::text, "column",
                                     "The bucket's; by default the only one, or that named bucket")
                           .optional());
  return parameters;
}

}  // namespace

Operation ghost() {
  OperationDescriptor about;
  about.name = "cpi.ghost";
  about.summary = "Gives the ghost image: each pixel's covariance with a bucket signal";
  about.details =
      "The camera sees the light before it meets the object, and the bucket is all the light "
      "after it. A bucket from a file may have fractions, and must have one number for each of "
      "the camera's frames. In the swissspad2 layout, --roi-b makes the left half the default "
      "image.";
  about.inputs = acquisition_inputs();
  about.inputs[1] = {"frames_b", "A second camera, whose total is the bucket", Input::Use::named};
  about.inputs.insert(about.inputs.begin() + 1,
                      {"bucket", "A number for each frame: a table, or an array with one axis",
                       Input::Use::optional, Kind::table});
  about.outputs = {{"image", "The covariances, float32 (rows, columns)"}};
  about.parameters = ghost_parameters();
  about.example = {
      "frames/ bucket.csv --differential -o ghost.tif",
      {Spec::array(DType::bit, {21, 3, 21}, "TYX")},
      Attributes::group({{"roi_a", "1,0,19,3"}, {"roi_b", "20,0,1,3"}, {"differential", true}})};
  const Attributes bucket = Attributes::group({{"bucket", std::vector{0.5, 2.25, 1.0, -3.5, 7.0}}});
  about.trials = {{"a table, uint16",
                   {Spec::array(DType::uint16, {5, 2, 19}, "TYX"), Spec::table(bucket)},
                   Attributes::group({{"differential", true}})}};
  return {about, plan_ghost};
}

}  // namespace plenor::cpi
