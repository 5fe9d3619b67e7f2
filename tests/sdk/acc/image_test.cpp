#include "plenor/acc/image.hpp"

#include <numeric>

#include "plenor/abi/text_file.hpp"
#include "support/harness.hpp"

namespace plenor::test {
namespace {

using Bytes = std::vector<std::uint8_t>;

TEST(Image2D, AWriterOfARegionChangesThatRegionAlone) {
  const Image2D image(DType::uint8, 3, 4);
  {
    const auto writer = image.writer<std::uint8_t>({{1, 1}, {2, 2}});
    std::iota(writer.begin(), writer.end(), 1);
    writer(2, 2) = 9;
  }
  EXPECT_EQ(elements_of<std::uint8_t>(image), (Bytes{0, 0, 0, 0, 0, 1, 2, 0, 0, 3, 9, 0}));
  EXPECT_TRUE(throws(Status::failed, "is uint8, not float32", [&] { image.reader<float>(); }));
  EXPECT_TRUE(throws(Status::failed, "outside", [&] {
    image.reader<std::uint8_t>({{2, 0}, {2, 1}});
  }));
}

TEST(Image2D, WrapsAFlippedAndTransposedViewWithoutACopy) {
  Bytes memory{1, 2, 3, 4, 5, 6};
  const Image2D image(Value::wrap(Spec::array(DType::uint8, {3, 2}), &memory[2], {}, {-1, 3}));
  EXPECT_EQ(elements_of<std::uint8_t>(image), (Bytes{3, 6, 2, 5, 1, 4}));
  image.writer<std::uint8_t>()(2, 1) = 40;
  EXPECT_EQ(memory[3], 40);
}

TEST(Image2D, AMappedImageReadsAndWritesItsFile) {
  const Folder folder;
  const std::string path = folder.write("raw", "headabcdef");
  const Spec spec = Spec::array(DType::uint8, {2, 3});
  Image2D(Value::map(spec, path, 4, true)).writer<std::uint8_t>()(1, 0) = 'D';
  EXPECT_EQ(read_text_file(path), "headabcDef");
  const Image2D read_only(Value::map(spec, path, 4, false));
  EXPECT_EQ(read_only.reader<std::uint8_t>()(0, 2), 'c');
  EXPECT_TRUE(throws(Status::failed, "read-only", [&] { read_only.writer<std::uint8_t>(); }));
  EXPECT_TRUE(throws(Status::failed, "has 10 bytes", [&] { Value::map(spec, path, 5, false); }));
}

TEST(Image3D, SharesItsPixelsWithItsLayers) {
  const std::vector<Image2D> layers{{DType::uint16, 2, 3, 3}, {DType::uint16, 2, 3, 3}};
  const Image3D stack(layers);
  EXPECT_EQ(stack.spec().axes, "ZYXC");
  EXPECT_EQ((Shape{stack.depth(), stack.height(), stack.width(), stack.channels()}),
            (Shape{2, 2, 3, 3}));
  stack.writer<std::uint16_t>()(1, 0, 2, 1) = 500;
  EXPECT_EQ(layers[1].reader<std::uint16_t>()(0, 2, 1), 500);
  stack.layer(0).writer<std::uint16_t>()(1, 1, 0) = 7;
  EXPECT_EQ(layers[0].reader<std::uint16_t>()(1, 1, 0), 7);
  EXPECT_TRUE(throws(Status::wrong_call, "differ", [&] {
    Image3D({layers[0], {DType::uint16, 2, 4}});
  }));
}

TEST(Images, GoByTheLettersOfTheirAxes) {
  const Value colour = Value::zeros(Spec::array(DType::uint8, {480, 640, 3}));
  const Value planes = Value::zeros(Spec::array(DType::uint8, {5, 6, 7}));
  EXPECT_TRUE(throws(Status::wrong_call, "(YXC) is not a 3D image", [&] { Image3D{colour}; }));
  EXPECT_TRUE(throws(Status::wrong_call, "(ZYX) is not a 2D image", [&] { Image2D{planes}; }));
  EXPECT_EQ(Image2D(colour).channels(), 3);

  Bytes memory(120);
  std::iota(memory.begin(), memory.end(), 0);
  const Image3D stack(Value::wrap(Spec::array(DType::uint8, {2, 3, 4, 5}, "CTYX"), memory.data()));
  EXPECT_EQ((Shape{stack.depth(), stack.height(), stack.width(), stack.channels()}),
            (Shape{3, 4, 5, 2}));
  EXPECT_EQ(stack.layer(2).spec().axes, "CYX");
  EXPECT_EQ(stack.layer(2).reader<std::uint8_t>()(1, 3, 4), 119);
  EXPECT_EQ(Image3D::wrap(memory.data(), 8, 5, 3).layer(1).reader<std::uint8_t>()(0, 1), 16);
}

TEST(Image3D, ReadsARegionOfAFileLazily) {
  const Folder folder;
  const Analyser analyser(registry(), on_host());
  Observer observer;
  const Image3D stack(random_array(Spec::array(DType::float32, {5, 6, 7})));
  analyser.save({{folder / "stack.npy", "", stack}}, {}, observer);
  const Image3D lazy(analyser.files().open(folder / "stack.npy", {}, observer).value);
  EXPECT_FALSE(lazy.storage()->in_memory());
  EXPECT_EQ(lazy.layer(3).reader<float>({{2, 1}, {3, 4}})(4, 2), stack.reader<float>()(3, 4, 2));
}

}  // namespace
}  // namespace plenor::test
