// Drives the real window, as a user would, and leaves screenshots in the working directory.
#include "window.hpp"

#include <QtTest/qtestkeyboard.h>
#include <QtTest/qtestmouse.h>
#include <QApplication>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QProgressBar>
#include <QPushButton>
#include <QSlider>
#include <QTableView>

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

  void open(const Value& value) {
    Observer observer;
    Analyser(registry()).save({{folder_ / "input.tif", "", value}}, {}, observer);
    open(folder_ / "input.tif");
  }

  void run(const QString& operation, const std::vector<std::pair<QString, QString>>& fields) {
    find<QComboBox>("operation").setCurrentText(operation);
    for (const auto& [name, text] : fields) find<QLineEdit>(name).setText(text);
    click("run");
  }

  /// Whether the label comes to read `text` while the pointer is near the canvas's centre.
  bool centre_reads(const std::string& text) {
    auto& canvas = find<QWidget>("canvas");
    const QPointF centre = canvas.rect().center();
    return eventually([&] {
      QMouseEvent move(QEvent::MouseMove, centre, centre, Qt::NoButton, {}, {});
      QApplication::sendEvent(&canvas, &move);
      return text_of("pixel") == text;
    });
  }

  QColor centre_colour() {
    const QImage shown = find<QWidget>("canvas").grab().toImage();
    return shown.pixelColor(shown.rect().center());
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
