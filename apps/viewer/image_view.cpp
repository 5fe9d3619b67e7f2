#include "image_view.hpp"

#include <QCheckBox>
#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QPushButton>
#include <QSlider>
#include <cmath>

#include "canvas.hpp"
#include "colour_panel.hpp"
#include "plots.hpp"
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

bool are_labels(const Spec& spec) { return spec.attributes.has("labels"); }

/// Whether `labels` has a whole number for each pixel of `picture`.
bool fit_together(const Spec& labels, const Spec& picture) {
  if (labels.kind != Kind::array || picture.kind != Kind::array) return false;
  if (traits(labels.dtype).is_float || labels.axis('C') >= 0 || are_labels(picture)) return false;
  Shape shape;
  std::string axes;
  for (int axis = 0; axis < picture.shape.rank(); ++axis) {
    if (picture.axes[axis] == 'C') continue;
    shape.push_back(picture.shape[axis]);
    axes += picture.axes[axis];
  }
  return shape == labels.shape && axes == labels.axes && labels.axis('Y') >= 0 &&
         labels.axis('X') >= 0;
}

/// Empty if it can be drawn.
QString why_not_drawn(const Spec& spec) {
  if (spec.shape.volume() == 0) return "There is nothing to draw: this array has no elements.";
  if (spec.shape.rank() == 2 && spec.axes.back() == 'C') {
    return "This is a list of points, which the viewer cannot draw. MeshLab and CloudCompare show "
           "point clouds.";
  }
  return {};
}

}  // namespace

ImageView::ImageView(const Analyser& analyser)
    : analyser_(analyser),
      canvas_(named("canvas", new Canvas)),
      plane_(named("plane", new QComboBox)),
      composite_(named("composite", new QCheckBox("Composite"))),
      partner_(named("partner", new QComboBox)),
      colours_(new ColourPanel),
      profile_(named("profile", new Profile)),
      slider_grid_(new QGridLayout),
      pixel_(named("pixel", new QLabel)) {
  auto* layout = new QVBoxLayout(this);
  layout->addLayout(make_controls());
  layout->addWidget(colours_);
  layout->addWidget(canvas_);
  layout->addWidget(profile_);
  layout->addLayout(slider_grid_);
  layout->addWidget(pixel_);
  profile_->hide();
  canvas_->on_hover = [this](QPoint at) { show_pixel(at); };
  canvas_->on_view_change = [this] { load_detail(); };
  canvas_->on_mark = [this](QLine mark, bool done) { show_mark(mark, done); };
  colours_->on_change = [this] { repaint_patches(); };
  plane_loader_.on_failure = detail_loader_.on_failure = [this](const Error& error) {
    if (error.status() == Status::cancelled) return;
    // The last plane must not pass for this one.
    overview_ = detail_ = {};
    repaint_patches();
    canvas_->set_notice(QString("This plane cannot be drawn: ") + error.what());
    on_failure(error);
  };
}

QLayout* ImageView::make_controls() {
  auto* fit = new QPushButton("Fit");
  auto* actual = new QPushButton("1:1");
  connect(fit, &QPushButton::clicked, this, [this] { canvas_->fit(); });
  connect(actual, &QPushButton::clicked, this,
          [this] { canvas_->zoom_to(1, canvas_->rect().center()); });
  auto* tool = named("tool", new QComboBox);
  tool->addItems({"Drag to pan", "Drag a profile", "Drag a region"});
  connect(tool, &QComboBox::currentIndexChanged, this, [this](int index) {
    canvas_->set_tool(static_cast<Canvas::Tool>(index));
    show_profile();
  });
  plane_->addItems({"xy", "xz", "yz"});
  composite_->setChecked(true);
  partner_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  partner_->setMinimumContentsLength(24);
  connect(plane_, &QComboBox::currentIndexChanged, this, [this] { arrange(); });
  connect(composite_, &QCheckBox::toggled, this, [this] { arrange(); });
  connect(partner_, &QComboBox::currentIndexChanged, this, [this] { arrange(); });
  auto* controls = new QHBoxLayout;
  for (QWidget* control :
       std::initializer_list<QWidget*>{fit, actual, tool, plane_, composite_, partner_}) {
    controls->addWidget(control);
  }
  controls->addStretch();
  return controls;
}

void ImageView::show_array(const Value& array, const std::vector<Document>& documents) {
  chosen_ = array;
  offer_partners(documents);
  arrange();
}

/// Labels go over the first picture that they fit. A picture gets labels only when asked.
void ImageView::offer_partners(const std::vector<Document>& documents) {
  const Spec& own = chosen_->spec();
  QStringList items{are_labels(own) ? "Over nothing" : "No labels"};
  partners_.clear();
  for (const Document& document : documents) {
    const Spec& other = document.value.spec();
    if (&other == &own || !(are_labels(own) ? fit_together(own, other) : fit_together(other, own)))
      continue;
    partners_.push_back(document);
    items << (are_labels(own) ? "Over " : "Labels: ") + document.title;
  }
  const auto kept =
      static_cast<int>(partner_->count() > 1 ? items.indexOf(partner_->currentText()) : -1);
  const QSignalBlocker unheard(partner_);
  partner_->clear();
  partner_->addItems(items);
  partner_->setCurrentIndex(kept >= 0 ? kept : are_labels(own) && !partners_.empty() ? 1 : 0);
  partner_->setVisible(!partners_.empty());
}

void ImageView::arrange() {
  const std::string earlier = arrangement_;
  picture_ = chosen_;
  labels_.reset();
  if (partner_->currentIndex() > 0) labels_ = partners_[partner_->currentIndex() - 1].value;
  if (are_labels(chosen_->spec())) std::swap(picture_, labels_);
  const Spec& shown = spec();
  const bool has_sides =
      shown.axis('Z') >= 0 && shown.extent('Z') > 1 && shown.axis('Y') >= 0 && shown.axis('X') >= 0;
  plane_->setEnabled(has_sides);
  plane_->setVisible(has_sides);
  composite_->setVisible(picture_ && may_be_composite(shown));
  colours_->setVisible(picture_ && why_not_drawn(shown).isEmpty());
  canvas_->set_spacing(axes().spacing);

  const std::string array = concat(shown.shape, shown.axes, ' ');
  arrangement_ = concat(array, plane(), axes().channels);
  if (earlier.rfind(array, 0) != 0) {
    position_ = Shape::filled(shown.shape.rank(), 0);
    for (const char letter : {'Z', 'Y', 'X'}) {
      if (shown.axis(letter) >= 0)
        position_[shown.axis(letter)] = std::max<Index>(shown.extent(letter) - 1, 0) / 2;
    }
  }
  if (arrangement_ != earlier) {
    plane_loader_.cancel();
    overview_ = detail_ = {};
    make_sliders();
    canvas_->set_tool(canvas_->tool());
    repaint_patches();
    canvas_->fit();
  }
  load_plane();
}

std::string ImageView::plane() const {
  return plane_->isEnabled() ? plane_->currentText().toUpper().toStdString() : "XY";
}

PlaneAxes ImageView::axes() const {
  return PlaneAxes(spec(), plane(), picture_ && composite_->isChecked());
}

void ImageView::make_sliders() {
  sliders_.clear();
  while (QLayoutItem* item = slider_grid_->takeAt(0)) {
    delete item->widget();
    delete item;
  }
  for (int axis = 0; axis < spec().shape.rank(); ++axis) {
    if (!axes().has_slider(axis) || spec().shape[axis] < 2) continue;
    const QString letter = qt(spec().axes.substr(axis, 1));
    const Slider made{axis, named("slider " + letter, new QSlider(Qt::Horizontal)),
                      named("place " + letter, new QLabel)};
    made.slider->setRange(0, static_cast<int>(std::min<Index>(spec().shape[axis] - 1, INT_MAX)));
    made.slider->setValue(static_cast<int>(std::min<Index>(position_[axis], INT_MAX)));
    made.label->setMinimumWidth(150);
    connect(made.slider, &QSlider::valueChanged, this, [this, axis](int index) {
      position_[axis] = index;
      load_plane();
    });
    slider_grid_->addWidget(new QLabel(letter), axis, 0);
    slider_grid_->addWidget(made.slider, axis, 1);
    slider_grid_->addWidget(made.label, axis, 2);
    sliders_.push_back(made);
  }
}

std::function<ImageView::Patches(Observer&)> ImageView::reader_of(QRect area) const {
  // Labels have no axis for the picture's channels.
  Shape among_labels;
  for (int axis = 0; axis < position_.rank(); ++axis) {
    if (!picture_ || spec().axes[axis] != 'C') among_labels.push_back(position_[axis]);
  }
  return [this, area, among_labels, picture = picture_, labels = labels_, shown = axes(),
          letters = plane(), at = position_](Observer& observer) {
    Patches patches;
    if (picture) patches.picture = read_patch(analyser_, *picture, shown, at, area, observer);
    if (labels) {
      PlaneAxes own(labels->spec(), letters);
      own.channels = -1;
      patches.labels = read_patch(analyser_, *labels, own, among_labels, area, observer);
    }
    return patches;
  };
}

void ImageView::load_plane() {
  for (const auto& [axis, slider, label] : sliders_) {
    label->setText(place_along(spec(), axis, slider->value()));
  }
  detail_loader_.cancel();
  canvas_->set_notice(why_not_drawn(spec()));
  if (!why_not_drawn(spec()).isEmpty()) return;
  plane_loader_.start([this, read = reader_of({{0, 0}, axes().size}), shown = spec(), own = axes(),
                       arrangement = arrangement_](Observer& observer) {
    return [this, patches = read(observer), shown, own, arrangement] {
      if (arrangement != arrangement_) return;
      overview_ = patches;
      detail_ = {};
      const auto values = overview_.any().pixels.reader<double>();
      const bool is_blank =
          std::all_of(values.begin(), values.end(), [](double v) { return std::isnan(v); });
      canvas_->set_notice(is_blank ? "There is nothing to draw: every value of this plane is NaN."
                                   : "");
      if (!patches.picture.empty()) colours_->set_plane(shown, own, patches.picture);
      repaint_patches();
      load_detail();
    };
  });
}

void ImageView::load_detail() {
  const QRect area = canvas_->visible_area();
  const Patch& whole = overview_.any();
  if (whole.step == 1 || area.isEmpty() || area == whole.area || plane_loader_.busy()) return;
  detail_loader_.cancel();
  detail_loader_.start(
      [this, read = reader_of(area), arrangement = arrangement_](Observer& observer) {
        return [this, patches = read(observer), arrangement] {
          if (plane_loader_.busy() || arrangement != arrangement_) return;
          detail_ = patches;
          repaint_patches();
        };
      });
}

void ImageView::repaint_patches() {
  std::vector<Canvas::Layer> layers;
  for (const Patches* patches : {&overview_, &detail_}) {
    const auto& [picture, labels] = *patches;
    if (!picture.empty()) layers.push_back({colours_->painted(picture), picture.area});
    if (!labels.empty()) {
      layers.push_back({paint_labels(labels, !picture.empty()), labels.area});
    }
  }
  canvas_->set_layers(std::move(layers));
  show_profile();
}

void ImageView::show_pixel(QPoint at) {
  if (!overview_.any().area.contains(at)) return pixel_->clear();
  const Patches& exact = overview_.any().step == 1 ? overview_ : detail_;
  QStringList values;
  const int digits = spec().dtype == DType::float32 ? 7 : 16;
  for (const double value : exact.picture.pixel(at).value_or(std::vector<double>())) {
    values << QString::number(value, 'g', digits);
  }
  if (const auto label = exact.labels.pixel(at)) {
    values << "label " + QString::number(label->front(), 'g', 16);
  }
  const QString letters = qt(lower_case(plane()));
  pixel_->setText(QString("%1 %2, %3 %4: %5")
                      .arg(letters[0])
                      .arg(at.x())
                      .arg(letters[1])
                      .arg(at.y())
                      .arg(values.isEmpty() ? "zoom in for the value" : values.join(", ")));
}

void ImageView::show_mark(QLine mark, bool done) {
  // The profile would move the canvas under the pointer if it appeared during the drag.
  if (canvas_->tool() == Canvas::Tool::line && (done || profile_->isVisible())) show_profile();
  if (canvas_->tool() != Canvas::Tool::rectangle || !done) return;
  if (plane() != "XY") return on_failure(Error(Status::failed, "Drag a region in the xy plane."));
  on_region(QRect(mark.p1(), mark.p1()) | QRect(mark.p2(), mark.p2()));
}

void ImageView::show_profile() {
  const std::optional<QLine> line = canvas_->mark();
  const bool has_line = canvas_->tool() == Canvas::Tool::line && line && !overview_.any().empty();
  profile_->setVisible(has_line);
  if (!has_line) return;
  const QRect fine = detail_.any().area;
  const Patches& patches =
      fine.contains(line->p1()) && fine.contains(line->p2()) ? detail_ : overview_;
  profile_->set(
      patches.any(), *line, axes().spacing,
      patches.picture.empty() ? std::vector<QColor>{Qt::lightGray} : colours_->curve_colours());
}

}  // namespace plenor::viewer
