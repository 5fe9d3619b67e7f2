// Grey from colour, cropping, and unpacking bits: operations that only move or mix samples.
#include "images.hpp"
#include "kernels.hpp"
#include "operations.hpp"
#include "plenor/math/colour.hpp"
#include "shared_work.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// A pass that makes any region of one output from a region of one input.
class Conversion : public Pass {
 public:
  Conversion(const char* label, Spec output, DType working = DType::uint8)
      : label_(label), output_(std::move(output)), working_(working) {}

  Layout layout() const override {
    Layout layout = layout_over(label_, output_.shape, {working_});
    layout.pullable = true;
    layout.outputs = {{output_}};
    return layout;
  }

 private:
  const char* label_;
  Spec output_;
  DType working_;
};

class Unpacking final : public Conversion {
 public:
  explicit Unpacking(const Spec& bits)
      : Conversion("unpacking", Spec::array(DType::uint8, bits.shape, bits.axes, bits.attributes)) {
  }

  void map_host(Tile& tile) const override {
    const Rows rows(tile);
    const auto* bytes = tile.input().data<std::uint8_t>();
    auto* out = tile.output().data<std::uint8_t>();
    for (Index row = 0; row < rows.count; ++row, bytes += rows.bytes) {
      for (Index x = rows.skip; x < rows.skip + rows.width; ++x) *out++ = bytes[x / 8] >> x % 8 & 1;
    }
  }

  void map_device(Tile& tile) const override {
    const Rows rows(tile);
    SharedWork(tile, kernels::convert, {})
        .share("unpack", {rows.width, rows.count}, tile.input(), tile.output(), rows.width,
               rows.bytes, rows.skip);
  }

 private:
  struct Rows {
    explicit Rows(const Tile& tile)
        : width(tile.region().size.back()),
          count(tile.region().volume() / width),
          bytes(divide_up(tile.input().region.size.back(), 8)),
          skip(tile.region().start.back() - tile.input().region.start.back()) {}
    Index width, count, bytes, skip;
  };
};

class Cropping final : public Conversion {
 public:
  Cropping(Spec output, const Shape& corner)
      : Conversion("cropping", std::move(output)), corner_(corner) {}

  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    Region read = region;
    for (int axis = 0; axis < read.rank(); ++axis) read.start[axis] += corner_[axis];
    footprint.reads(0, read);
  }

  void map_host(Tile& tile) const override {
    std::memcpy(tile.output().data<void>(), tile.input().data<void>(), tile.output().bytes());
  }

  void map_device(Tile& tile) const override {
    const auto bytes = static_cast<Index>(tile.output().bytes());
    SharedWork(tile, kernels::convert, {}).share("copy", bytes, tile.input(), tile.output(), bytes);
  }

 private:
  Shape corner_;
};

class Graying final : public Conversion {
 public:
  explicit Graying(const Spec& colour)
      : Conversion("converting to grey", without_axis(colour, colour.axis('C')),
                   float_for(colour.dtype)),
        colour_(colour.shape),
        axis_(colour.axis('C')) {}

  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    Region read = Region::whole(colour_);
    for (int axis = 0; axis < region.rank(); ++axis) {
      read = read.with(axis < axis_ ? axis : axis + 1, region.start[axis], region.end(axis));
    }
    footprint.reads(0, read);
  }

  void map_host(Tile& tile) const override {
    const Runs pixels = Runs::along(tile.input().region.size, axis_, axis_ + 1);
    visit_dtype(tile.input().dtype, [&](auto zero) {
      using T = decltype(zero);
      const T* in = tile.input().data<T>();
      T* out = tile.output().data<T>();
      const Index gap = pixels.inner;
      for (Index outer = 0; outer < pixels.outer; ++outer, in += pixels.length * gap) {
        for (Index i = 0; i < gap; ++i) {
          *out++ = pixels.length < 3 ? in[i] : gray_of(in[i], in[i + gap], in[i + 2 * gap]);
        }
      }
    });
  }

  void map_device(Tile& tile) const override {
    const Runs pixels = Runs::along(tile.input().region.size, axis_, axis_ + 1);
    const DType dtype = tile.input().dtype;
    const bool interleaved = axis_ == colour_.rank() - 1;
    const std::string round =
        concat("convert_", traits(dtype).opencl, traits(dtype).is_float ? "" : "_sat_rte");
    const SharedWork work(
        tile, kernels::convert,
        Defines()("T", dtype)("CHANNELS", pixels.length)("NARROW", is_narrow(dtype))(
            "INTERLEAVED", interleaved)("REAL", float_for(dtype))("ROUND", round));
    const Index count = interleaved ? pixels.outer : pixels.inner;
    work.share("gray", {count, pixels.count() / count}, tile.input(), tile.output(), count);
  }

 private:
  Shape colour_;
  int axis_;
};

void plan_gray(Job& job) {
  const Value image = image_input(job);
  const Index channels = image.spec().extent('C');
  if (channels > 4) {
    fail(image.origin(), " has ", channels, " channels, so it is not a colour picture; choose one ",
         "with --select c=N, or average them with improc.project --axis c --method mean");
  }
  job.set_output("image",
                 image.spec().axis('C') < 0 ? image : job.add<Graying>({image}, image.spec()));
}

void plan_crop(Job& job) {
  const Value image = image_input(job);
  const int y = row_axis(image);
  const Planes planes(image.shape(), y);
  const std::vector<Index>& box = job.parameter("region").integers();
  if (box[0] < 0 || box[1] < 0 || box[2] < 1 || box[3] < 1 || box[2] > planes.width - box[0] ||
      box[3] > planes.height - box[1]) {
    refuse("--region ", job.parameter("region"), " is empty or leaves ", image.origin(),
           ", which is ", planes.width, " wide and ", planes.height, " high");
  }
  Shape corner = Shape::filled(image.shape().rank(), 0);
  corner[y + 1] = box[0];
  corner[y] = box[1];
  const Spec cropped = with_extent(with_extent(image.spec(), y, box[3]), y + 1, box[2]);
  job.set_output("image", job.add<Cropping>({image}, cropped, corner));
}

}  // namespace

Value as_image(Job& job, const Value& array) {
  if (array.shape().rank() == 0 || array.shape().volume() == 0) {
    fail(array.origin(), " has no pixels: its size is ", array.shape());
  }
  return array.dtype() == DType::bit ? job.add<Unpacking>({array}, array.spec()) : array;
}

Value with_attribute(Job& job, const Value& array, const char* name, const Attributes& value) {
  if (array.spec().attributes[name] == value) return array;
  Spec spec = array.spec();
  if (value.is_none()) {
    spec.attributes.erase(name);
  } else {
    spec.attributes.set(name, value);
  }
  return job.relabel(array, spec);
}

Value intensity_input(Job& job, const char* name) {
  return with_attribute(job, image_input(job, name), "labels", {});
}

Operation gray() {
  OperationDescriptor about;
  about.name = "improc.gray";
  about.summary = "Turns a colour image into a grey one";
  about.details =
      "Grey is 0.299 red + 0.587 green + 0.114 blue, in the input's type. Alpha is left out, and "
      "an image that is grey already stays as it is.";
  about.inputs = {{"image", "An image or stack with up to four channels"}};
  about.outputs = {{"image", "The same without its channel axis"}};
  about.example = {"photo.jpg -o grey.png", {Spec::array(DType::uint8, {37, 53, 3})}};
  about.agreement = {Agreement::Rule::relative, 1e-6};
  return {about, plan_gray};
}

Operation crop() {
  OperationDescriptor about;
  about.name = "improc.crop";
  about.summary = "Cuts a rectangle out of every plane";
  about.inputs = {{"image", "An image or stack"}};
  about.outputs = {{"image", "The pixels inside the rectangle"}};
  about.parameters = {
      Parameter::of(Parameter::Type::region, "region", "The rectangle to keep").unit("pixels")};
  about.example = {"cells.tif --region 100,50,640,480 -o part.tif",
                   {Spec::array(DType::uint16, {37, 53})},
                   Attributes::group({{"region", "3,5,41,29"}})};
  about.trials = {{"bits", {Spec::array(DType::bit, {37, 53})}, about.example.parameters}};
  return {about, plan_crop};
}

}  // namespace plenor::improc
