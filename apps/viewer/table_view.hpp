// Shows a table or a tree as rows, and a table of a series also as a curve.
#pragma once

#include <QAbstractTableModel>
#include <QPainter>
#include <QWidget>
#include <cmath>

#include "plenor/acc/value.hpp"
#include "qt_helpers.hpp"

namespace plenor::viewer {

/// A tree becomes a row for each of its leaves.
class TableModel : public QAbstractTableModel {
 public:
  void set(const Value& value) {
    beginResetModel();
    table_ = value.content();
    if (value.spec().kind == Kind::tree) {
      std::vector<std::string> names;
      std::vector<std::string> texts;
      add_leaves(value.content(), "", names, texts);
      table_ = Attributes::group({{"name", names}, {"value", texts}});
    }
    endResetModel();
  }

  int rowCount(const QModelIndex& /*parent*/) const override {
    return static_cast<int>(table_.rows());
  }
  int columnCount(const QModelIndex& /*parent*/) const override {
    return static_cast<int>(table_.size());
  }

  QVariant data(const QModelIndex& index, int role) const override {
    if (role != Qt::DisplayRole) return {};
    const Attributes& column = table_.members()[index.column()].value;
    if (column.type() == Attributes::Type::texts) return qt(column.texts()[index.row()]);
    if (column.type() == Attributes::Type::reals)
      return QString::number(column.reals()[index.row()], 'g', 7);
    return QString::number(column.integers()[index.row()]);
  }

  QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
    if (role != Qt::DisplayRole) return {};
    return orientation == Qt::Horizontal ? qt(table_.members()[section].name)
                                         : QString::number(section + 1);
  }

 private:
  static void add_leaves(const Attributes& tree, const std::string& path,
                         std::vector<std::string>& names, std::vector<std::string>& texts) {
    if (tree.members().empty()) {
      names.push_back(path);
      texts.push_back(to_string(tree));
    }
    std::size_t number = 0;
    for (const auto& [name, member] : tree.members()) {
      const std::string step = tree.is_group() ? name : to_text(number++);
      add_leaves(member, path.empty() ? step : concat(path, '.', step), names, texts);
    }
  }

  Attributes table_;
};

/// A series is a table of a few columns of numbers, whose first one rises. It draws the second.
class Curve : public QWidget {
 public:
  Curve() { setFixedHeight(150); }

  /// False, and no change, if the table is no series.
  bool set(const Attributes& table) {
    const auto& columns = table.members();
    const auto is_text = [](const auto& column) {
      return column.value.type() == Attributes::Type::texts;
    };
    if (columns.size() < 2 || columns.size() > 4 || table.rows() < 2 ||
        std::any_of(columns.begin(), columns.end(), is_text)) {
      return false;
    }
    const std::vector<double> x = columns[0].value.numbers();
    const std::vector<double> y = columns[1].value.numbers();
    if (std::adjacent_find(x.begin(), x.end(), std::greater_equal<>()) != x.end()) return false;
    points_.clear();
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (std::isfinite(x[i]) && std::isfinite(y[i])) points_ << QPointF(x[i], y[i]);
    }
    title_ = QString("%1 %2 at %3 %4")
                 .arg(qt(columns[1].name))
                 .arg(y.back(), 0, 'g', 4)
                 .arg(qt(columns[0].name))
                 .arg(x.back());
    update();
    return true;
  }

 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    painter.fillRect(rect(), palette().base());
    const QRectF frame = QRectF(rect()).adjusted(64, 22, -12, -20);
    const QRectF range = points_.boundingRect();
    const auto label = [&](QRectF box, Qt::Alignment side, double value) {
      painter.drawText(box, static_cast<int>(side), QString::number(value, 'g', 4));
    };
    painter.drawText(QRectF(frame.left(), 2, frame.width(), 18), Qt::AlignCenter, title_);
    const QRectF beside(0, frame.top(), frame.left() - 6, frame.height());
    label(beside, Qt::AlignRight | Qt::AlignTop, range.bottom());
    label(beside, Qt::AlignRight | Qt::AlignBottom, range.top());
    const QRectF below(frame.left(), frame.bottom() + 2, frame.width(), 18);
    label(below, Qt::AlignLeft, range.left());
    label(below, Qt::AlignRight, range.right());
    painter.setPen(palette().mid().color());
    painter.drawRect(frame);

    QTransform to_frame = QTransform::fromTranslate(frame.left(), frame.bottom());
    to_frame.scale(frame.width() / std::max(range.width(), 1e-30),
                   -frame.height() / std::max(range.height(), 1e-30));
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(palette().highlight(), 2));
    painter.drawPolyline(to_frame.map(points_.translated(-range.topLeft())));
  }

 private:
  QPolygonF points_;
  QString title_;
};

}  // namespace plenor::viewer
