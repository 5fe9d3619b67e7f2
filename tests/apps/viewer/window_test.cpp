// Drives the real window, as a user would, and leaves screenshots in the working directory.
#include "window.hpp"

#include <QtTest/qtestkeyboard.h>
#include <QtTest/qtestmouse.h>
#include <QApplication>
#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QProgressBar>
#include <QPushButton>
#include <QSlider>
#include <QTableView>

#include "colours.hpp"
#include "plenor/core/parameters.hpp"
#include "support/harness.hpp"

namespace plenor::test {
namespace {

class Viewer : public testing::Test {
 protected:
  Viewer() : application_(count_, words_.data()), window_(registry()) {
    window_.show();
    EXPECT_TRUE(QTest::qWaitForWindowExposed(&window_));
  }

  template <class Widget>
  Widget& find(const QString& name) {
    auto* widget = window_.findChild<Widget*>(name);
    if (widget == nullptr) fail("the window has no '", name.toStdString(), '\'');
    return *widget;
  }

  static bool eventually(const std::function<bool()>& holds) {
    return QTest::qWaitFor(holds, 120'000);
  }
  void finish() {
    ASSERT_TRUE(eventually([&] { return find<QPushButton>("run").isEnabled(); }));
  }
  void click(const QString& button) {
    QTest::mouseClick(&find<QPushButton>(button), Qt::LeftButton);
  }
  std::string text_of(const QString& label) { return find<QLabel>(label).text().toStdString(); }
  int documents() { return find<QListWidget>("documents").count(); }

  void open(const std::string& path) {
    window_.open({QString::fromStdString(path)});
    finish();
  }

  void open(const Value& value, const std::string& name = "input.tif") {
    Observer observer;
    Analyser(registry()).save({{folder_ / name, "", value}}, {}, observer);
    open(folder_ / name);
  }

  void run(const QString& operation, const std::vector<std::pair<QString, QString>>& fields) {
    find<QComboBox>("operation").setCurrentText(operation);
    for (const auto& [name, text] : fields) find<QLineEdit>(name).setText(text);
    click("run");
  }

  /// Whether the label comes to read `text` while the pointer is near the canvas's centre.
  bool centre_reads(const std::string& text) {
    auto& canvas = find<QWidget>("canvas");
    return eventually([&] {
      const QPointF centre = canvas.rect().center();
      QMouseEvent move(QEvent::MouseMove, centre, centre, Qt::NoButton, {}, {});
      QApplication::sendEvent(&canvas, &move);
      return text_of("pixel") == text;
    });
  }

  QColor centre_colour() {
    const QImage shown = find<QWidget>("canvas").grab().toImage();
    return shown.pixelColor(shown.rect().center());
  }

  /// From and to these offsets from a widget's centre.
  void drag(const QString& name, QPoint from, QPoint to) {
    auto& widget = find<QWidget>(name);
    const QPoint centre = widget.rect().center();
    QTest::mousePress(&widget, Qt::LeftButton, {}, centre + from);
    QMouseEvent move(QEvent::MouseMove, centre + to, centre + to, Qt::NoButton, Qt::LeftButton, {});
    QApplication::sendEvent(&widget, &move);
    QTest::mouseRelease(&widget, Qt::LeftButton, {}, centre + to);
  }

  /// The size on the screen of all that is drawn of a plane, through the canvas's centre.
  QSizeF drawn_size() {
    const QImage shown = find<QWidget>("canvas").grab().toImage();
    const auto is_drawn = [&](int x, int y) {
      return shown.pixelColor(x, y) != QColor(48, 48, 52) ? 1 : 0;
    };
    QSizeF size(0, 0);
    for (int x = 0; x < shown.width(); ++x) size.rwidth() += is_drawn(x, shown.height() / 2);
    for (int y = 0; y < shown.height(); ++y) size.rheight() += is_drawn(shown.width() / 2, y);
    return size;
  }

  std::vector<std::string> form_labels() {
    const auto* form =
        find<QWidget>("output " + first_output()).parentWidget()->findChild<QFormLayout*>();
    std::vector<std::string> labels;
    for (int row = 0; row < form->rowCount(); ++row) {
      const QLayoutItem* item = form->itemAt(row, QFormLayout::LabelRole);
      if (item != nullptr)
        labels.push_back(qobject_cast<QLabel*>(item->widget())->text().toStdString());
    }
    return labels;
  }
  QString first_output() {
    const std::string operation = find<QComboBox>("operation").currentText().toStdString();
    return QString::fromStdString(registry().operation(operation).descriptor.outputs.front().name);
  }

  void screenshot(const char* file) {
    QTest::qWait(200);
    EXPECT_TRUE(window_.grab().save(file));
  }

  int count_ = 1;
  std::string program_ = "viewer";
  std::array<char*, 2> words_{program_.data(), nullptr};
  QApplication application_;
  Folder folder_;
  viewer::Window window_;
};

/// Three planes of 5 x 7, in which a pixel is 100 times its plane plus its number.
Value numbered_stack() {
  std::vector<std::uint16_t> pixels(3 * 35);
  for (std::size_t i = 0; i < pixels.size(); ++i)
    pixels[i] = static_cast<std::uint16_t>(i / 35 * 100 + i % 35);
  const Value stack = array_of({3, 5, 7}, pixels, "ZYX");
  Spec spec = stack.spec();
  spec.attributes.set("coordinates", Attributes::group({{"z", std::vector{-1.5, 0.0, 1.5}}}));
  return stack.relabelled(spec);
}

TEST_F(Viewer, TheSliderMovesThroughAStack) {
  open(numbered_stack());
  EXPECT_TRUE(centre_reads("x 3, y 2: 117"));
  QTest::keyClick(&find<QSlider>("slider Z"), Qt::Key_Right);
  EXPECT_TRUE(centre_reads("x 3, y 2: 217"));
  EXPECT_EQ(text_of("place Z"), "3 / 3   z = 1.5");
}

TEST_F(Viewer, ContrastAndColourMapSetTheColours) {
  open(numbered_stack());
  ASSERT_TRUE(centre_reads("x 3, y 2: 117"));
  EXPECT_EQ(centre_colour(), QColor(128, 128, 128));
  find<QLineEdit>("white").selectAll();
  QTest::keyClicks(&find<QLineEdit>("white"), "117");
  EXPECT_EQ(centre_colour(), QColor(Qt::white));
  find<QComboBox>("colour map").setCurrentText("viridis");
  EXPECT_EQ(centre_colour(), QColor(0xFD, 0xE7, 0x25));
}

Value with_attributes(const Value& array, const Attributes& attributes) {
  Spec spec = array.spec();
  spec.attributes = attributes;
  return array.relabelled(spec);
}

Attributes microns() {
  return Attributes::group(
      {{"pixel_size", Attributes::group({{"x", 0.5}, {"y", 0.5}, {"z", 2.0}, {"unit", "um"}})}});
}

/// Balls of 9 microns in a stack of 15 x 101 x 141, and a second channel with their skins. The
/// middle one is the seventh.
std::pair<Value, Value> nuclei_and_labels() {
  std::vector<std::uint16_t> pixels;
  std::vector<std::int32_t> labels;
  for (int i = 0; i < 15 * 2 * 101 * 141; ++i) {
    const int x = i % 141, y = i / 141 % 101, channel = i / (141 * 101) % 2,
              z = i / (141 * 101 * 2);
    const int column = (x + 20) / 36, row = (y + 4) / 36;
    const double distance = std::hypot(x - (36 * column - 2), y - (36 * row + 14), 4 * (z - 7));
    const double glow = channel == 0 ? 1 / (1 + std::exp(distance - 14))
                                     : std::exp(-std::pow(distance - 16, 2) / 4);
    pixels.push_back(static_cast<std::uint16_t>(std::lround(100 + 900 * glow)));
    if (channel == 0) labels.push_back(distance < 14 ? 5 * row + column + (row == 0 ? 20 : 0) : 0);
  }
  return {
      with_attributes(
          array_of({15, 2, 101, 141}, pixels, "ZCYX"),
          microns().set("channel_names", std::vector<std::string>{"DAPI", "lamin GFP"})),
      with_attributes(array_of({15, 101, 141}, labels, "ZYX"), microns().set("labels", "volume"))};
}

TEST_F(Viewer, ChannelsAreMixedAndLabelsLieOverThem) {
  const auto [nuclei, labels] = nuclei_and_labels();
  open(nuclei, "nuclei.h5");
  ASSERT_TRUE(centre_reads("x 70, y 50: 1000, 100")) << text_of("pixel");
  EXPECT_EQ(centre_colour(), QColor(0x20, 0x60, 0xFF));
  screenshot("composite.png");
  find<QCheckBox>("shown").click();
  EXPECT_EQ(centre_colour(), QColor(Qt::black));

  open(labels, "labels.h5");
  ASSERT_TRUE(centre_reads("x 70, y 50: 1000, 100, label 7")) << text_of("pixel");
  EXPECT_NEAR(centre_colour().hue(), viewer::label_colour(7).hue(), 3);
  EXPECT_LT(centre_colour().value(), 100);
  find<QCheckBox>("composite").click();
  ASSERT_TRUE(centre_reads("x 70, y 50: 1000, label 7")) << text_of("pixel");
  screenshot("labels.png");
  find<QComboBox>("partner").setCurrentIndex(0);
  ASSERT_TRUE(centre_reads("x 70, y 50: label 7")) << text_of("pixel");
  EXPECT_EQ(centre_colour().rgb(), viewer::label_colour(7).rgb());
  for (int label = 1; label < 100; ++label) {
    const int apart =
        std::abs(viewer::label_colour(label).hue() - viewer::label_colour(label + 1).hue());
    EXPECT_GT(std::min(apart, 360 - apart), 90);
  }
}

TEST_F(Viewer, SideViewsHaveTheirTrueProportionsAndAScaleBar) {
  open(with_attributes(numbered_stack(), microns()));
  ASSERT_TRUE(centre_reads("x 3, y 2: 117"));
  EXPECT_NEAR(drawn_size().height() / drawn_size().width(), 5.0 / 7, 0.01);
  EXPECT_EQ(find<QWidget>("canvas").accessibleDescription().toStdString(), "Scale bar: 0.5 µm");
  find<QComboBox>("plane").setCurrentText("xz");
  find<QSlider>("slider Y").setValue(4);
  ASSERT_TRUE(centre_reads("x 3, z 1: 131")) << text_of("pixel");
  EXPECT_NEAR(drawn_size().height() / drawn_size().width(), 3 * 2 / (7 * 0.5), 0.02);
  find<QComboBox>("plane").setCurrentText("yz");
  find<QSlider>("slider X").setValue(6);
  ASSERT_TRUE(centre_reads("y 2, z 1: 120")) << text_of("pixel");
  EXPECT_NEAR(drawn_size().height() / drawn_size().width(), 3 * 2 / (5 * 0.5), 0.02);
}

TEST_F(Viewer, DraggingTheHistogramSetsTheContrast) {
  open(numbered_stack());
  ASSERT_TRUE(centre_reads("x 3, y 2: 117"));
  drag("histogram", {40, 0}, {-2, 0});
  EXPECT_NEAR(find<QLineEdit>("white").text().toDouble(), 117, 0.5);
  EXPECT_EQ(find<QLineEdit>("black").text().toDouble(), 100);
  EXPECT_EQ(centre_colour(), QColor(Qt::white));
  find<QCheckBox>("automatic").click();
  EXPECT_EQ(centre_colour(), QColor(128, 128, 128));
}

TEST_F(Viewer, ADraggedLineGivesAProfileThatFollowsThePlane) {
  open(nuclei_and_labels().first, "nuclei.h5");
  ASSERT_TRUE(centre_reads("x 70, y 50: 1000, 100"));
  find<QComboBox>("plane").setCurrentText("xz");
  ASSERT_TRUE(centre_reads("x 70, z 7: 1000, 100"));
  find<QComboBox>("tool").setCurrentIndex(1);
  drag("canvas", {-999, 0}, {999, 0});
  const auto caption = [&] {
    return find<QWidget>("profile").accessibleDescription().toStdString();
  };
  EXPECT_EQ(caption(), "70 µm long, values from 100 to 1000");
  screenshot("profile.png");
  find<QSlider>("slider Y").setValue(32);
  EXPECT_TRUE(eventually([&] { return caption() == "70 µm long, values from 100 to 431"; }))
      << caption();
  find<QComboBox>("plane").setCurrentText("xy");
  EXPECT_FALSE(find<QWidget>("profile").isVisible());
}

TEST_F(Viewer, DraggedRectanglesFillInTheRegions) {
  open(numbered_stack());
  ASSERT_TRUE(centre_reads("x 3, y 2: 117"));
  find<QComboBox>("operation").setCurrentText("cpi.correlate");
  find<QComboBox>("tool").setCurrentIndex(2);
  drag("canvas", {1, 1}, {-999, -999});
  drag("canvas", {1, 1}, {999, 999});
  EXPECT_EQ(find<QLineEdit>("roi_a").text().toStdString(), "0,0,4,3");
  EXPECT_EQ(find<QLineEdit>("roi_b").text().toStdString(), "3,2,4,3");
  screenshot("region.png");
  QTest::mouseClick(&find<QLineEdit>("roi_b"), Qt::LeftButton);
  drag("canvas", {1, 1}, {999, 1});
  EXPECT_EQ(find<QLineEdit>("roi_b").text().toStdString(), "3,2,4,1");
}

TEST_F(Viewer, OperationsThatSuitTheFileComeFirst) {
  auto& operations = find<QComboBox>("operation");
  const auto place = [&](const char* name) { return operations.findText(name); };
  open(random_array(Spec::array(DType::bit, {8, 4, 16}, "TYX")), "frames.h5");
  EXPECT_LT(place("cpi.correlate"), place("improc.gaussian"));
  EXPECT_LT(place("cpi.reconstruct"), place("cpi.refocus"));
  EXPECT_TRUE(operations.currentText().startsWith("cpi."));
  open(random_array(Spec::array(DType::uint8, {8, 9})));
  EXPECT_LT(place("improc.gaussian"), place("cpi.correlate"));
  EXPECT_LT(place("triangles.fit"), place("improc.measure"));
  open(nuclei_and_labels().first, "nuclei.h5");
  EXPECT_LT(place("improc.gaussian"), place("cascade.detect"));
  open(nuclei_and_labels().second, "labels.h5");
  EXPECT_LT(place("improc.measure"), place("improc.gaussian"));
}

TEST_F(Viewer, AFormHasItsRequiredFieldsOnTopAndNoNameTwice) {
  for (const OperationEntry& entry : registry().operations()) {
    find<QComboBox>("operation").setCurrentText(QString::fromStdString(entry.descriptor.name));
    const std::vector<std::string> labels = form_labels();
    std::ptrdiff_t last_required = 0;
    auto first_other = static_cast<std::ptrdiff_t>(labels.size());
    for (const Parameter& parameter : entry.descriptor.parameters) {
      const std::string label = flag_of(parameter.name).substr(2);
      EXPECT_EQ(std::count(labels.begin(), labels.end(), label), 1)
          << entry.descriptor.name << label;
      const auto row = std::find(labels.begin(), labels.end(), label) - labels.begin();
      if (parameter.required()) last_required = std::max(last_required, row);
      if (!parameter.required()) first_other = std::min(first_other, row);
    }
    EXPECT_LE(last_required, first_other) << entry.descriptor.name;
  }
}

TEST_F(Viewer, SaysWhenItCannotDrawAFile) {
  const auto says = [&](const char* words) {
    return QTest::qWaitFor(
        [&] { return find<QWidget>("canvas").accessibleName().contains(words); });
  };
  open(array_of({2, 2}, std::vector<float>(4, std::nanf(""))));
  EXPECT_TRUE(says("NaN"));
  open(folder_.write("a.ply",
                     "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float "
                     "y\nproperty float z\nend_header\n1 2 3\n"));
  EXPECT_TRUE(says("list of points"));
  screenshot("cloud.png");
  open(numbered_stack(), "stack.npy");
  ASSERT_TRUE(centre_reads("x 3, y 2: 117"));
  EXPECT_TRUE(find<QWidget>("canvas").accessibleName().isEmpty());
  folder_.write("stack.npy", "cut short");
  find<QSlider>("slider Z").setValue(0);
  EXPECT_TRUE(says("cannot be drawn"));
  EXPECT_LT(drawn_size().height(), 100);
}

TEST_F(Viewer, ZoomingIntoALargePlaneLoadsItsPixels) {
  open(array_of({3, 5001}, std::vector<std::uint8_t>(3 * 5001, 42)));
  auto& canvas = find<QWidget>("canvas");
  ASSERT_TRUE(eventually([&] { return centre_colour() != QColor(48, 48, 52); }));
  const QPointF centre = QRectF(canvas.rect()).center();
  QWheelEvent zoom(centre, centre, {}, {0, 120 * 24}, {}, {}, Qt::NoScrollPhase, false);
  QApplication::sendEvent(&canvas, &zoom);
  EXPECT_TRUE(centre_reads("x 2500, y 1: 42")) << text_of("pixel");
}

TEST_F(Viewer, RunsAnOperationFromItsFormAndSavesTheResult) {
  open(numbered_stack());
  run("improc.add", {{"value", "5"}});
  finish();
  ASSERT_EQ(documents(), 2) << text_of("message");
  EXPECT_TRUE(centre_reads("x 3, y 2: 122"));

  window_.save_current(QString::fromStdString(folder_ / "sum.npy"));
  finish();
  Observer observer;
  const Value saved = Analyser(registry()).files().open(folder_ / "sum.npy", {}, observer).value;
  EXPECT_EQ(elements_of<std::uint16_t>(saved).back(), 239);
}

TEST_F(Viewer, ShowsAWrongParameterAndABadFileAndCarriesOn) {
  open(folder_.write("broken.png", "\x89PNG\r\n\x1A\n and no more"));
  EXPECT_NE(text_of("message").find("broken.png"), std::string::npos);
  EXPECT_EQ(documents(), 0);
  screenshot("bad_file.png");

  open(numbered_stack());
  run("improc.gaussian", {{"sigma", "1,5"}});
  finish();
  EXPECT_NE(text_of("message").find("--sigma"), std::string::npos);
  EXPECT_EQ(documents(), 1);
}

TEST_F(Viewer, ACallFromTheShellKeepsAParameterThatIsNamedLikeAnInput) {
  // The two pixels fire together in every other frame of the first four, and then never.
  const std::string frames = folder_.write("0.bin", std::string("\xFF\0\xFF\0\0\0\0\0", 8));
  const Attributes parameters =
      Attributes::group({{"roi_a", "0,0,1,1"}, {"roi_b", "4,0,1,1"}, {"frames", "0:4"}});
  window_.run({"cpi.correlate",
               {{"frames", frames}},
               parameters,
               Attributes::group({{"frame_size", "8x1"}}),
               "host"});
  ASSERT_TRUE(eventually([&] { return documents() > 1; })) << text_of("message");
  finish();
  window_.save_current(QString::fromStdString(folder_ / "gamma.npy"));
  finish();
  Observer observer;
  const Value saved = Analyser(registry()).files().open(folder_ / "gamma.npy", {}, observer).value;
  EXPECT_EQ(elements_of<float>(saved).front(), 0.25F);
}

TEST_F(Viewer, TheItemsOfATreeAreNumbered) {
  open(folder_.write("tree.json", R"({"runs": [{"lag": 3}, {"lag": 4}]})"));
  const QAbstractItemModel& rows = *find<QTableView>("table").model();
  EXPECT_EQ(rows.index(1, 0).data().toString().toStdString(), "runs.1.lag");
  EXPECT_EQ(rows.index(1, 1).data().toString().toStdString(), "4");
}

TEST_F(Viewer, TrianglesAppearWithTheirCurveAndStayAfterACancel) {
  open(random_array(Spec::array(DType::uint8, {48, 64, 3})));
  run("triangles.fit", {{"count", "50000"}});
  ASSERT_TRUE(eventually([&] { return find<QWidget>("curve").isVisible(); })) << text_of("message");
  EXPECT_FALSE(find<QPushButton>("run").isEnabled());
  screenshot("triangles.png");
  click("cancel");
  finish();
  EXPECT_EQ(text_of("message"), "Cancelled.");
  EXPECT_GT(documents(), 2);
}

TEST_F(Viewer, ALiveStackFollowsItsFolderAndStaysAfterAStop) {
  // A frame is one byte. Its pixels all fire together in every other frame, and then never.
  const auto shows = [&](const std::string& frames, const std::string& value) {
    return eventually([&] { return text_of("status").rfind(frames, 0) == 0; }) &&
           centre_reads("x 0, y 0: " + value);
  };
  folder_.write("0.bin", std::string("\xFF\0\xFF\0", 4));
  const Attributes parameters = Attributes::group({{"roi_a", "0,0,1,1"},
                                                   {"roi_b", "4,0,1,1"},
                                                   {"z_a", "0"},
                                                   {"z_b", "1"},
                                                   {"z", "0"},
                                                   {"timeout", "never"}});
  window_.run({"cpi.live",
               {{"source", folder_ / ""}},
               parameters,
               Attributes::group({{"frame_size", "8x1"}}),
               "host"});
  ASSERT_TRUE(shows("4 frames", "0.25")) << text_of("message");
  folder_.write("1.bin", std::string(4, '\0'));
  ASSERT_TRUE(shows("8 frames", "0.1875")) << text_of("pixel");
  click("cancel");
  finish();
  EXPECT_EQ(text_of("message").rfind("Stopped: 8 frames", 0), 0U) << text_of("message");
  EXPECT_TRUE(centre_reads("x 0, y 0: 0.1875"));
}

}  // namespace
}  // namespace plenor::test
