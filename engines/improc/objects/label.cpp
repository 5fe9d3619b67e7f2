// Connected components of an image of any size. Bands of rows are labelled apart, the pieces that
// touch across seams are joined in a forest, and each piece then takes its object's label.
#include <numeric>

#include "objects/objects.hpp"
#include "objects/pieces.hpp"
#include "operations.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// Numbers all pieces from 0, band after band.
struct Pieces {
  Bands bands;
  /// The number of each band's first piece, and then the count of them all.
  std::vector<Index> firsts;

  Index first_at(const Shape& pixel) const { return firsts[bands.of(pixel)]; }
};

/// Lists the pairs of pieces that touch across a seam between bands or, in a volume, planes. Its
/// inputs are the image and its pieces.
class FindingSeams final : public Pass {
 public:
  FindingSeams(Pieces pieces, int z, int connectivity)
      : pieces_(std::move(pieces)), y_(pieces_.bands.y), z_(z), connectivity_(connectivity) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "joining pieces";
    layout.domain = pieces_.bands.image;
    layout.grain = pieces_.bands.grain(1);
    layout.outputs = {{Spec::table(), Combine::append, table_of({})}};
    return layout;
  }

  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    Region read = region.grown(y_, 1);
    if (z_ >= 0) read = read.with(z_, region.start[z_] - 1, region.end(z_));
    footprint.reads(0, read.clipped(pieces_.bands.image));
    footprint.reads(1, read.clipped(pieces_.bands.image));
  }

  void map_host(Tile& tile) const override {
    std::vector<Pair> pairs;
    for_each_position(tile.region(), y_ + 1, [&](const Shape& row) {
      const auto against = [&](Index dz, Index dy) {
        Shape other = row;
        other[y_] += dy;
        if (dz != 0) other[z_] += dz;
        const Index spare_steps = connectivity_ - std::abs(dz) - std::abs(dy);
        if (other[y_] < 0 || other[y_] == pieces_.bands.image[y_] || spare_steps < 0) return;
        visit_dtype(tile.input().dtype, [&](auto zero) {
          touch<decltype(zero)>(tile, row, other, spare_steps > 0 ? 1 : 0, pairs);
        });
      };
      if (row[y_] % Bands::rows == 0) against(0, -1);
      for (Index dy = -1; z_ >= 0 && row[z_] > 0 && dy <= 1; ++dy) against(-1, dy);
    });
    std::sort(pairs.begin(), pairs.end());
    pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
    tile.append(0, table_of(pairs));
  }

 private:
  using Pair = std::pair<Index, Index>;

  static Attributes table_of(const std::vector<Pair>& pairs) {
    std::vector<Index> a;
    std::vector<Index> b;
    for (const Pair& pair : pairs) {
      a.push_back(pair.first);
      b.push_back(pair.second);
    }
    return Attributes::group({{"a", a}, {"b", b}});
  }

  /// Adds the pairs between two rows, whose pixels touch up to `reach` columns aside.
  template <class T>
  void touch(const Tile& tile, const Shape& row, const Shape& other, Index reach,
             std::vector<Pair>& pairs) const {
    const Region block = tile.input().region;
    const Planes planes(block.size, y_);
    const Shape strides = block.size.strides();
    const auto offset_of = [&](const Shape& position) {
      Index offset = 0;
      for (int axis = 0; axis <= y_; ++axis)
        offset += (position[axis] - block.start[axis]) * strides[axis];
      return offset;
    };
    const T* pixels = tile.input(0).data<T>();
    const auto* pieces = tile.input(1).data<std::int32_t>();
    for (Index channel = 0; channel < planes.channels; ++channel) {
      const Index here = offset_of(row) + channel;
      const Index there = offset_of(other) + channel;
      const Index before_here = pieces_.firsts[pieces_.bands.of(row) + channel] - 1;
      const Index before_there = pieces_.firsts[pieces_.bands.of(other) + channel] - 1;
      for (Index x = 0; x < planes.width; ++x) {
        const Index i = here + x * planes.channels;
        if (pieces[i] == 0) continue;
        for (Index u = std::max<Index>(x - reach, 0); u < std::min(x + reach + 1, planes.width);
             ++u) {
          const Index j = there + u * planes.channels;
          const Pair pair{before_here + pieces[i], before_there + pieces[j]};
          if (pixels[i] == pixels[j] && (pairs.empty() || pairs.back() != pair))
            pairs.push_back(pair);
        }
      }
    }
  }

  Pieces pieces_;
  int y_;
  int z_;
  int connectivity_;
};

/// Its inputs are the pieces, and the label of each.
class Relabelling final : public Pass {
 public:
  Relabelling(Pieces pieces, const Spec& image, int z)
      : pieces_(std::move(pieces)), labels_(labels_like(image, z)), pixel_(image.dtype) {}

  Layout layout() const override {
    Layout layout = layout_over("numbering objects", labels_.shape, {pixel_});
    layout.pullable = true;
    layout.outputs = {{labels_}};
    return layout;
  }

  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    Shape last = region.start;
    for (int axis = 0; axis < last.rank(); ++axis) last[axis] = region.end(axis) - 1;
    const Index first = pieces_.first_at(region.start);
    footprint.reads(1, {{first}, {pieces_.firsts[pieces_.bands.of(last) + 1] + 1 - first}});
    footprint.allocates<Index>(rows_of(region).count());
  }

  void map_host(Tile& tile) const override {
    const Runs rows = rows_of(tile.region());
    const std::vector<Index> firsts = firsts_of_rows(tile);
    const auto* pieces = tile.input(0).data<std::int32_t>();
    const auto* labels = tile.input(1).data<std::int32_t>();
    const Index last = last_label(tile);
    auto* out = tile.output().data<std::int32_t>();
    for (Index row = 0; row < rows.count(); ++row) {
      const Index before = firsts[row] - 1;
      for (Index x = 0, i = rows.start(row); x < rows.length; ++x, i += rows.inner) {
        out[i] = pieces[i] > 0 ? labels[std::min(before + pieces[i], last)] : 0;
      }
    }
  }

  void map_device(Tile& tile) const override {
    const Runs rows = rows_of(tile.region());
    const Buffer firsts = tile.upload(firsts_of_rows(tile));
    label_kernels(tile, pixel_)
        .share("relabel", {rows.length, rows.count()}, tile.input(0), tile.input(1), firsts,
               tile.output(), rows.length, rows.inner, last_label(tile));
  }

 private:
  /// Pieces may come from a checkpoint, so their numbers are held to this.
  static Index last_label(const Tile& tile) { return tile.input(1).region.size[0] - 1; }

  Runs rows_of(const Region& region) const {
    return Runs::along(region.size, pieces_.bands.y + 1, pieces_.bands.y + 2);
  }

  /// For each row and channel, the place of its band's first piece among the tile's labels.
  std::vector<Index> firsts_of_rows(const Tile& tile) const {
    std::vector<Index> firsts;
    const Index skipped = tile.input(1).region.start[0];
    for_each_position(tile.region().with(pieces_.bands.y + 1, 0, 1), labels_.shape.rank(),
                      [&](const Shape& row) { firsts.push_back(pieces_.first_at(row) - skipped); });
    return firsts;
  }

  Pieces pieces_;
  Spec labels_;
  DType pixel_;
};

/// The label of each piece, and a spare entry at the end. Objects count from 1 in each group, in
/// the order of their first pixels.
std::vector<std::int32_t> labels_of(const Pieces& pieces, const Attributes& touching,
                                    const Groups& groups) {
  // First a forest, in which a parent is never larger than its child.
  std::vector<std::int32_t> forest(pieces.firsts.back() + 1);
  std::iota(forest.begin(), forest.end(), 0);
  const auto root_of = [&](Index piece) {
    require_count(piece, pieces.firsts.back() - 1);
    for (; forest[piece] != piece; piece = forest[piece]) forest[piece] = forest[forest[piece]];
    return static_cast<std::int32_t>(piece);
  };
  const std::vector<Index>& lefts = touching["a"].integers();
  const std::vector<Index>& rights = touching["b"].integers();
  for (std::size_t i = 0; i < lefts.size(); ++i) {
    const std::int32_t a = root_of(lefts[i]);
    const std::int32_t b = root_of(rights[i]);
    forest[std::max(a, b)] = std::min(a, b);
  }
  // Then, in place, labels: a piece's parent has its own by the time the piece is reached.
  std::vector<std::int32_t> counts(groups.count());
  const std::vector<Index> group_of_band =
      groups.numbers(Region::whole(pieces.bands.shape()), Region::whole(groups.shape()));
  for (std::size_t band = 0; band < group_of_band.size(); ++band) {
    for (Index piece = pieces.firsts[band]; piece < pieces.firsts[band + 1]; ++piece) {
      forest[piece] =
          forest[piece] == piece ? ++counts[group_of_band[band]] : forest[forest[piece]];
    }
  }
  return forest;
}

void plan_label(Job& job) {
  const Value input = image_input(job);
  const int z = depth_axis(job, input);
  const int most = z < 0 ? 2 : 3;
  const Attributes& chosen = job.parameter("connectivity");
  const int connectivity = chosen.is_none() ? most : static_cast<int>(chosen.integer());
  if (connectivity > most) refuse("--connectivity 3 needs --3d");
  job.set_output("labels", labelled(job, input, z, connectivity));
}

}  // namespace

Value labelled(Job& job, const Value& input, int z, int connectivity) {
  const Bands bands{input.shape(), row_axis(input)};
  constexpr Index limit = std::numeric_limits<std::int32_t>::max() / 2;
  const Planes planes(input.shape(), bands.y);
  if (planes.width * planes.channels > limit / Bands::rows || planes.height > limit) {
    fail(input.origin(), " is too large to label: a row may have ", limit / Bands::rows, " values");
  }

  const Value image = job.keep(input);
  const std::vector<Value> found = job.add_pass(
      std::make_unique<FindingPieces>(bands, image.dtype(), connectivity > 1), {image});
  const Value numbered = job.keep(found[0]);
  Pieces pieces{bands, {0}};
  for (const std::int32_t count : job.read<std::int32_t>(found[1])) {
    require_count(count, Bands::rows * planes.width);
    pieces.firsts.push_back(pieces.firsts.back() + count);
  }
  if (pieces.firsts.back() > limit) fail(input.origin(), " has over ", limit, " pieces of objects");

  const Attributes touching =
      job.read_content(job.add<FindingSeams>({image, numbered}, pieces, z, connectivity));
  const std::vector<std::int32_t> labels = labels_of(pieces, touching, groups_of(image.spec(), z));
  const Value table =
      job.make_array(Spec::array(DType::int32, {static_cast<Index>(labels.size())}), labels.data());
  return job.add<Relabelling>({numbered, table}, pieces, image.spec(), z);
}

Operation label() {
  OperationDescriptor about;
  about.name = "improc.label";
  about.summary = "Numbers the connected objects in a mask";
  about.details =
      "An object is a connected set of pixels with one value; 0 and NaN are background. In each "
      "plane and channel, objects count from 1 in the order of their first pixels.";
  about.inputs = {{"image", "A mask, or any image of classes"}};
  about.outputs = {{"labels", "int32: each pixel's object, or 0"}};
  about.parameters = {
      Parameter::integer("connectivity",
                         "Along how many axes at once neighbours may differ: 1 joins only sides. "
                         "By default corners join too")
          .between(1, 3)
          .optional(),
      volume_flag("Join objects across planes, and number them through the volume")};
  about.example = {"mask.png -o labels.tif", {Spec::array(DType::uint8, {77, 53})}};
  about.trials = {{"many objects", {Spec::array(DType::uint8, {77, 53})}, {}, 0.4}};
  return {about, plan_label};
}

}  // namespace plenor::improc
