#include "image_view.hpp"

#include <QCheckBox>
#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSlider>

#include "canvas.hpp"
#include "qt_helpers.hpp"

namespace plenor::viewer {
namespace {

/// "4 / 7", with the coordinate where the array has one.
QString place_along(const Spec& spec, int axis, Index index) {
  QString text = qt(concat(index + 1, " / ", spec.shape[axis]));
  const std::string letter = lower_case(spec.axes.substr(axis, 1));
  const Attributes& coordinates = spec.attributes["coordinates"][letter];
  const bool numeric = coordinates.type() == Attributes::Type::reals ||
                       coordinates.type() == Attributes::Type::integers;
  if (numeric && static_cast<Index>(coordinates.size()) > index) {
    text += QString("   %1 = %2").arg(qt(letter)).arg(coordinates.numbers()[index]);
  }
  return text;
}

}  // namespace

ImageView::ImageView(const Analyser& analyser)
    : analyser_(analyser),
      canvas_(named("canvas", new Canvas)),
      slider_grid_(new QGridLayout),
      colour_map_(named("colour map", new QComboBox)),
      automatic_(new QCheckBox("Auto contrast")),
      black_(named("black", new QLineEdit("0"))),
      white_(named("white", new QLineEdit("1"))),
      pixel_(named("pixel", new QLabel)) {
  auto* layout = new QVBoxLayout(this);
  layout->addLayout(make_controls());
  layout->addWidget(canvas_);
  layout->addLayout(slider_grid_);
  layout->addWidget(pixel_);
  canvas_->on_hover = [this](QPoint at) { show_pixel(at); };
  canvas_->on_view_change = [this] { load_detail(); };
  plane_loader_.on_failure = detail_loader_.on_failure = [this](const Error& error) {
    if (error.status() != Status::cancelled) on_failure(error);
  };
}

QLayout* ImageView::make_controls() {
  auto* fit = new QPushButton("Fit");
  auto* actual = new QPushButton("1:1");
  connect(fit, &QPushButton::clicked, this, [this] { canvas_->fit(); });
  connect(actual, &QPushButton::clicked, this,
          [this] { canvas_->zoom_to(1, canvas_->rect().center()); });
  colour_map_->addItems(colour_map_names());
  connect(colour_map_, &QComboBox::currentTextChanged, this, [this] { repaint_patches(); });
  automatic_->setChecked(true);
  connect(automatic_, &QCheckBox::clicked, this, [this] { repaint_patches(); });
  black_->setToolTip("The value that is drawn darkest");
  white_->setToolTip("The value that is drawn brightest");
  for (QLineEdit* level : {black_, white_}) {
    level->setMaximumWidth(90);
    connect(level, &QLineEdit::textEdited, this, [this] {
      automatic_->setChecked(false);
      repaint_patches();
    });
  }
  auto* controls = new QHBoxLayout;
  for (QWidget* control :
       std::initializer_list<QWidget*>{fit, actual, colour_map_, automatic_, black_, white_}) {
    controls->addWidget(control);
  }
  controls->addStretch();
  return controls;
}

void ImageView::show_array(const Value& array) {
  const bool alike =
      array_ && array_->shape() == array.shape() && array_->spec().axes == array.spec().axes;
  array_ = array;
  if (!alike) {
    plane_loader_.cancel();
    overview_ = detail_ = {};
    make_sliders();
    canvas_->set_layers({});
    canvas_->fit();
  }
  load_plane();
}

void ImageView::make_sliders() {
  sliders_.clear();
  while (QLayoutItem* item = slider_grid_->takeAt(0)) {
    delete item->widget();
    delete item;
  }
  const Spec& spec = array_->spec();
  const PlaneAxes axes(spec);
  for (int axis = 0; axis < spec.shape.rank(); ++axis) {
    if (!axes.has_slider(axis) || spec.shape[axis] < 2) continue;
    const QString letter = qt(spec.axes.substr(axis, 1));
    const Slider made{axis, named("slider " + letter, new QSlider(Qt::Horizontal)),
                      named("place " + letter, new QLabel)};
    made.slider->setRange(0, static_cast<int>(std::min<Index>(spec.shape[axis] - 1, INT_MAX)));
    if (letter == "Z") made.slider->setValue(made.slider->maximum() / 2);
    made.label->setMinimumWidth(150);
    connect(made.slider, &QSlider::valueChanged, this, [this] { load_plane(); });
    slider_grid_->addWidget(new QLabel(letter), axis, 0);
    slider_grid_->addWidget(made.slider, axis, 1);
    slider_grid_->addWidget(made.label, axis, 2);
    sliders_.push_back(made);
  }
}

Shape ImageView::position() const {
  Shape position = Shape::filled(array_->shape().rank(), 0);
  for (const Slider& slider : sliders_) position[slider.axis] = slider.slider->value();
  return position;
}

void ImageView::load_plane() {
  for (const auto& [axis, slider, label] : sliders_) {
    label->setText(place_along(array_->spec(), axis, slider->value()));
  }
  detail_loader_.cancel();
  plane_loader_.start([this, array = *array_, at = position()](Observer& observer) {
    const QRect whole({0, 0}, PlaneAxes(array.spec()).size);
    return [this, patch = read_patch(analyser_, array, at, whole, observer)] {
      overview_ = patch;
      detail_ = {};
      repaint_patches();
      load_detail();
    };
  });
}

void ImageView::load_detail() {
  const QRect area = canvas_->visible_area();
  if (overview_.step == 1 || area.isEmpty() || area == overview_.area || plane_loader_.busy())
    return;
  detail_loader_.cancel();
  detail_loader_.start([this, array = *array_, at = position(), area](Observer& observer) {
    return [this, patch = read_patch(analyser_, array, at, area, observer)] {
      if (plane_loader_.busy()) return;
      detail_ = patch;
      repaint_patches();
    };
  });
}

void ImageView::repaint_patches() {
  if (automatic_->isChecked()) {
    const bool photograph = overview_.pixels.channels() > 1 && array_->dtype() == DType::uint8;
    const Contrast contrast = photograph ? Contrast{0, 255} : automatic_contrast(overview_);
    black_->setText(QString::number(contrast.black));
    white_->setText(QString::number(contrast.white));
  }
  const Contrast contrast{black_->text().toDouble(), white_->text().toDouble()};
  std::vector<Canvas::Layer> layers;
  for (const Patch* patch : {&overview_, &detail_}) {
    if (patch->pixels.height() == 0) continue;
    layers.push_back({paint(*patch, contrast, colour_map_->currentText()), patch->area});
  }
  colour_map_->setEnabled(overview_.pixels.channels() == 1);
  canvas_->set_layers(std::move(layers));
}

void ImageView::show_pixel(QPoint at) {
  if (!overview_.area.contains(at)) return pixel_->clear();
  const auto channels = (overview_.step == 1 ? overview_ : detail_).pixel(at);
  QStringList values;
  const int digits = array_->dtype() == DType::float32 ? 7 : 16;
  for (const double value : channels.value_or(std::vector<double>())) {
    values << QString::number(value, 'g', digits);
  }
  pixel_->setText(QString("x %1, y %2: %3")
                      .arg(at.x())
                      .arg(at.y())
                      .arg(channels ? values.join(", ") : "zoom in for the value"));
}

}  // namespace plenor::viewer
