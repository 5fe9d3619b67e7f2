// Files that hold several pictures, one after the other.
#pragma once

#include <memory>

#include "plenor/plugin/format.hpp"

namespace plenor::formats {

/// Pictures of one size and type along T. Each is decoded whole.
class PictureSeries : public plugin::Reader {
 public:
  explicit PictureSeries(std::vector<std::unique_ptr<Reader>> pictures)
      : pictures_(std::move(pictures)) {
    const Spec& first = pictures_.front()->spec;
    block = {1};
    for (const Index extent : first.shape) block.push_back(extent);
    Shape shape = block;
    shape[0] = static_cast<Index>(pictures_.size());
    spec = Spec::array(first.dtype, shape, 'T' + first.axes, first.attributes);
  }

  void read(const Region& region, void* data) override {
    Reader& picture = *pictures_[region.start[0]];
    picture.read(Region::whole(picture.spec.shape), data);
  }

 private:
  std::vector<std::unique_ptr<Reader>> pictures_;
};

/// The one that "file:N" names, or all of them. Fails, listing them, if they differ.
inline std::unique_ptr<plugin::Reader> choose_pictures(
    const plugin::FileRequest& request, std::vector<std::unique_ptr<plugin::Reader>> pictures) {
  if (!request.item.empty()) {
    const std::size_t number = parse_number<std::size_t>(request.item).value_or(pictures.size());
    if (number < pictures.size()) return std::move(pictures[number]);
    refuse("':", request.item, "' does not name one of its ", pictures.size(), " pictures");
  }
  if (pictures.size() == 1) return std::move(pictures.front());
  const Spec& first = pictures.front()->spec;
  if (std::all_of(pictures.begin(), pictures.end(), [&](const auto& picture) {
        return picture->spec.shape == first.shape && picture->spec.dtype == first.dtype &&
               picture->spec.attributes == first.attributes;
      })) {
    if (first.bytes() > request.memory) fail("each of its pictures needs more --memory");
    return std::make_unique<PictureSeries>(std::move(pictures));
  }
  std::string choices;
  for (std::size_t i = 0; i < std::min<std::size_t>(pictures.size(), 40); ++i) {
    choices += concat("\n  ", request.name, ':', i, "  (", pictures[i]->spec, ')');
  }
  fail("it holds several pictures that differ; choose one:", choices);
}

}  // namespace plenor::formats
