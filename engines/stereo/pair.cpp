// Pairing frames, and cutting and joining side-by-side views.
#include "pair.hpp"

#include <map>
#include <numeric>

namespace plenor::stereo {
namespace {

/// Copies pieces of its inputs into one array.
class SplicePass : public plugin::Pass {
 public:
  /// Output column x of frame f is input column x + shift of frame frames[f], if there is one.
  struct Piece {
    Shape shape;
    Index shift = 0;
    std::vector<Index> frames{};  ///< along the first axis; none keeps them all
  };

  SplicePass(Spec output, std::vector<Piece> pieces)
      : output_(std::move(output)), pieces_(std::move(pieces)) {}

  plugin::Layout layout() const override {
    plugin::Layout layout = filling("pairing", output_, 1);
    layout.pullable = true;
    return layout;
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      Region source = shifted(region, pieces_[i].shift);
      if (!pieces_[i].frames.empty()) {
        const auto first = pieces_[i].frames.begin() + region.start[0];
        const auto [least, most] = std::minmax_element(first, first + region.size[0]);
        source = source.with(0, *least, *most + 1);
      }
      source = source.clipped(pieces_[i].shape);
      footprint.reads(i, source.empty() ? Region::whole(Shape::filled(source.rank(), 0)) : source);
    }
  }
  void map_host(Tile& tile) const override {
    const Region region = tile.region();
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      const Block input = tile.input(i);
      if (input.region.empty()) continue;
      const std::vector<Index>& frames = pieces_[i].frames;
      const Index steps = frames.empty() ? 1 : region.size[0];
      for (Index step = 0; step < steps; ++step) {
        Region source = shifted(region, pieces_[i].shift);
        if (!frames.empty()) {
          const Index frame = frames[region.start[0] + step];
          source = source.with(0, frame, frame + 1);
        }
        copy_shared(input.dtype, input.data<std::byte>(), input.region,
                    tile.output().data<std::byte>() + step * byte_size(input.dtype, source.size),
                    source);
      }
    }
  }

 private:
  Region shifted(Region region, Index columns) const {
    region.start[row_axis(output_) + 1] += columns;
    return region;
  }

  Spec output_;
  std::vector<Piece> pieces_;
};

Value splice(Job& job, const std::vector<Value>& inputs, const Spec& output,
             std::vector<SplicePass::Piece> pieces) {
  return job.add<SplicePass>(inputs, output, std::move(pieces));
}

Pair halves(Job& job, const Value& frames, const std::string& name) {
  Spec half = frames.spec();
  Index& width = half.shape[row_axis(half) + 1];
  if (width % 2 != 0) fail(name, " is ", width, " pixels wide, which is not two equal views");
  width /= 2;
  return {splice(job, {frames}, half, {{frames.shape(), 0}}),
          splice(job, {frames}, half, {{frames.shape(), width}})};
}

std::vector<std::string> file_names(const Spec& spec) {
  const Attributes& files = spec.attributes["files"];
  const bool usable = files.type() == Attributes::Type::texts && row_axis(spec) == 1 &&
                      static_cast<Index>(files.size()) == spec.shape[0];
  return usable ? files.texts() : std::vector<std::string>{};
}

/// Each file's name without its folder, its extension and what all the names start and end with,
/// so that left_007.png pairs with right_007.png. Numbers lose their leading zeros.
std::vector<std::string> frame_keys(std::vector<std::string> names) {
  for (std::string& name : names) {
    name = name.substr(name.find_last_of('/') + 1);
    name = name.substr(0, name.find_last_of('.'));
  }
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  for (int side = 0; side < 2; ++side) {
    const std::string first = names.front();
    std::size_t shared = first.size();
    for (const std::string& name : names) {
      const auto end = std::mismatch(first.begin(), first.end(), name.begin(), name.end()).first;
      shared = std::min<std::size_t>(shared, end - first.begin());
    }
    while (shared > 0 && is_digit(first[shared - 1])) --shared;
    for (std::string& name : names) name = std::string(name.rbegin(), name.rend() - shared);
  }
  for (std::string& name : names) name.erase(0, name.find_first_not_of('0'));
  return names;
}

Value pick_frames(Job& job, const Value& recording, const std::vector<Index>& frames) {
  std::vector<Index> all(recording.shape()[0]);
  std::iota(all.begin(), all.end(), 0);
  if (frames == all) return recording;
  const std::vector<std::string> files = file_names(recording.spec());
  std::vector<std::string> picked(frames.size());
  std::transform(frames.begin(), frames.end(), picked.begin(), [&](Index i) { return files[i]; });
  Spec spec = recording.spec();
  spec.shape[0] = static_cast<Index>(frames.size());
  spec.attributes.set("files", picked).erase("coordinates");
  spec.attributes.erase("gaps");
  return splice(job, {recording}, spec, {{recording.shape(), 0, frames}});
}

/// A camera that drops a frame must not shift all that follow.
Pair paired_by_name(Job& job, const Pair& given, const std::string& both_names) {
  const std::array files{file_names(given.left.spec()), file_names(given.right.spec())};
  if (files[0].empty() || files[1].empty() || files[0] == files[1]) return given;
  if (files[0].size() == 1 && files[1].size() == 1) return given;
  const std::array keys{frame_keys(files[0]), frame_keys(files[1])};
  std::map<std::string, Index> waiting;
  for (std::size_t i = 0; i < keys[1].size(); ++i) {
    if (!waiting.emplace(keys[1][i], i).second) {
      fail(files[1][i], " and ", files[1][waiting[keys[1][i]]], " are named as the same frame");
    }
  }
  std::array<std::vector<Index>, 2> frames;
  std::vector<std::string> alone;
  for (std::size_t i = 0; i < keys[0].size(); ++i) {
    const auto partner = waiting.extract(keys[0][i]);
    if (partner.empty()) {
      alone.push_back(files[0][i]);
    } else {
      frames[0].push_back(static_cast<Index>(i));
      frames[1].push_back(partner.mapped());
    }
  }
  for (const auto& [key, frame] : waiting) alone.push_back(files[1][frame]);
  if (frames[0].empty()) {
    fail(both_names, " share no frame names or numbers: they start with ", files[0][0], " and ",
         files[1][0]);
  }
  if (!alone.empty()) {
    job.warn(concat(both_names, ": left out ", alone.size(), " file(s) with no partner, such as ",
                    alone.front()));
  }
  return {pick_frames(job, given.left, frames[0]), pick_frames(job, given.right, frames[1])};
}

}  // namespace

std::vector<Input> pair_inputs() {
  return {{"left", "The left picture, or a folder or stack of them"},
          {"right", "The right one; not given with --side-by-side", Input::Use::optional}};
}

Parameter side_by_side_parameter() {
  return Parameter::flag("side_by_side", "The one input has the left view beside the right");
}

Value as_pictures(Job& job, const Value& value, const std::string& otherwise) {
  Spec spec = value.spec();
  const int rank = spec.shape.rank();
  // Files without axis labels leave one or two channels looking like columns.
  if (rank >= 3 && spec.shape.back() <= 2 && spec.axes == usual_axes(spec.shape)) {
    spec.axes = spec.axes.substr(1) + 'C';
  }
  if (row_axis(spec) < 0 || spec.shape.volume() == 0 || spec.dtype == DType::bit ||
      Window(spec).channels > 4 || (spec.axis('C') >= 0 && !has_channels(spec))) {
    fail(value.origin(otherwise), " is a ", spec,
         ", not pictures: (rows, columns) or (rows, columns, channels), or a stack of either");
  }
  constexpr Index longest_side = 1 << 24;
  if (std::max(Window(spec).rows, Window(spec).columns) > longest_side) {
    fail(value.origin(otherwise), " is ", size_text(spec), ", beyond the limit of ", longest_side,
         " pixels a side");
  }
  return spec.axes == value.spec().axes ? value : job.relabel(value, spec);
}

void require_same_pixels(const Spec& a, const std::string& a_name, const Spec& b,
                         const std::string& b_name) {
  if (size_text(a) != size_text(b)) {
    fail(a_name, " is ", size_text(a), " but ", b_name, " is ", size_text(b),
         ": they must be the same size");
  }
  if (with_pixels(a, a.dtype).shape != with_pixels(b, b.dtype).shape) {
    fail(a_name, " (", a.shape, ") and ", b_name, " (", b.shape, ") differ in their frames");
  }
}

Pair read_pair(Job& job) {
  const std::string left_name = job.input("left").origin("the left view");
  const Value left = as_pictures(job, job.input("left"), left_name);
  if (job.parameter("side_by_side").boolean()) {
    if (job.has_input("right")) refuse("--side-by-side takes one input, which holds both views");
    return halves(job, left, left_name);
  }
  if (!job.has_input("right")) {
    refuse("the right view is missing: give it, or --side-by-side if ", left_name, " holds both");
  }
  const std::string right_name = job.input("right").origin("the right view");
  Pair pair = paired_by_name(job, {left, as_pictures(job, job.input("right"), right_name)},
                             left_name + " and " + right_name);
  require_same_pixels(pair.left.spec(), left_name, pair.right.spec(), right_name);
  if (pair.left.dtype() != pair.right.dtype()) {
    fail(left_name, " is ", pair.left.dtype(), " but ", right_name, " is ", pair.right.dtype(),
         ": convert one, so that their brightness is comparable");
  }
  return pair;
}

Value side_by_side(Job& job, const Pair& pair) {
  if (pair.left.shape() != pair.right.shape()) {
    fail(
        "the views differ in their channels, so they cannot share one picture: ask for the "
        "outputs left and right");
  }
  Spec both = pair.left.spec();
  const Index width = Window(both).columns;
  both.shape[row_axis(both) + 1] *= 2;
  return splice(job, {pair.left, pair.right}, both,
                {{pair.left.shape(), 0}, {pair.right.shape(), -width}});
}

}  // namespace plenor::stereo
