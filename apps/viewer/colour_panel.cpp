#include "colour_panel.hpp"

#include <QCheckBox>
#include <QComboBox>
#include <QHBoxLayout>
#include <QLineEdit>

#include "plots.hpp"
#include "qt_helpers.hpp"

namespace plenor::viewer {

ColourPanel::ColourPanel()
    : channels_{{"", Qt::lightGray}},
      values_(1),
      colour_map_(named("colour map", new QComboBox)),
      channel_(named("channel", new QComboBox)),
      shown_(named("shown", new QCheckBox("Show"))),
      automatic_(named("automatic", new QCheckBox("Auto contrast"))),
      black_(named("black", new QLineEdit("0"))),
      white_(named("white", new QLineEdit("1"))),
      histogram_(named("histogram", new Histogram)) {
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins({});
  for (QWidget* control : std::initializer_list<QWidget*>{colour_map_, channel_, shown_, automatic_,
                                                          black_, histogram_, white_}) {
    layout->addWidget(control);
  }
  colour_map_->addItems(colour_map_names());
  connect(colour_map_, &QComboBox::currentTextChanged, this, [this] { on_change(); });
  channel_->setToolTip("The channel that these controls set");
  connect(channel_, &QComboBox::currentIndexChanged, this, [this] { show_settings(); });
  connect(shown_, &QCheckBox::clicked, this, [this](bool is_shown) {
    current().is_shown = is_shown;
    on_change();
  });
  connect(automatic_, &QCheckBox::clicked, this, [this](bool is_automatic) {
    current().is_automatic = is_automatic;
    measure();
    on_change();
  });
  black_->setToolTip("The value that is drawn darkest");
  white_->setToolTip("The value that is drawn brightest");
  for (QLineEdit* level : {black_, white_}) {
    level->setMaximumWidth(80);
    connect(level, &QLineEdit::textEdited, this, [this] {
      set_by_hand({black_->text().toDouble(), white_->text().toDouble()});
    });
  }
  histogram_->on_change = [this](Contrast contrast) {
    black_->setText(QString::number(contrast.black));
    white_->setText(QString::number(contrast.white));
    set_by_hand(contrast);
  };
}

Channel& ColourPanel::current() { return channels_[std::max(channel_->currentIndex(), 0)]; }

void ColourPanel::set_by_hand(Contrast contrast) {
  current().contrast = contrast;
  current().is_automatic = false;
  automatic_->setChecked(false);
  histogram_->set_contrast(contrast);
  on_change();
}

void ColourPanel::set_plane(const Spec& spec, const PlaneAxes& axes, const Patch& overview) {
  const std::vector<Channel> fresh =
      axes.is_composite ? channels_of(spec) : std::vector<Channel>{{"", Qt::lightGray}};
  if (!std::equal(fresh.begin(), fresh.end(), channels_.begin(), channels_.end(),
                  [](const Channel& a, const Channel& b) { return a.name == b.name; })) {
    const QSignalBlocker unheard(channel_);
    channels_ = fresh;
    channel_->clear();
    for (const Channel& channel : channels_) {
      QPixmap swatch(12, 12);
      swatch.fill(channel.colour);
      channel_->addItem(swatch, channel.name);
    }
  }
  colours_ = overview.channels();
  has_full_range_ = !is_composite() && colours_ > 1 && spec.dtype == DType::uint8;
  values_.resize(channels_.size());
  for (std::size_t c = 0; c < channels_.size(); ++c) {
    values_[c] = finite_values(overview, is_composite() ? static_cast<int>(c) : -1);
  }
  colour_map_->setVisible(colours_ == 1);
  channel_->setVisible(is_composite());
  shown_->setVisible(is_composite());
  measure();
}

void ColourPanel::measure() {
  for (std::size_t c = 0; c < channels_.size(); ++c) {
    if (!channels_[c].is_automatic) continue;
    channels_[c].contrast = has_full_range_ ? Contrast{0, 255} : automatic_contrast(values_[c]);
  }
  show_settings();
}

void ColourPanel::show_settings() {
  const Channel& channel = current();
  shown_->setChecked(channel.is_shown);
  automatic_->setChecked(channel.is_automatic);
  // What is being typed stays as it is, though a live picture goes on changing.
  for (const auto& [field, value] :
       {std::pair(black_, channel.contrast.black), {white_, channel.contrast.white}}) {
    if (field->text().toDouble() != value) field->setText(QString::number(value));
  }
  histogram_->set_values(values_[&channel - channels_.data()], channel.colour);
  histogram_->set_contrast(channel.contrast);
}

QImage ColourPanel::painted(const Patch& patch) const {
  return is_composite() ? paint_composite(patch, channels_)
                        : paint(patch, channels_[0].contrast, colour_map_->currentText());
}

std::vector<QColor> ColourPanel::curve_colours() const {
  if (!is_composite() && colours_ > 1) return {Qt::red, Qt::green, QColor(80, 120, 255)};
  std::vector<QColor> colours(channels_.size());
  std::transform(channels_.begin(), channels_.end(), colours.begin(), [](const Channel& channel) {
    return channel.is_shown ? channel.colour : QColor();
  });
  return colours;
}

}  // namespace plenor::viewer
