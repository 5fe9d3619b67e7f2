#pragma once

#include <QString>
#include <string>

namespace plenor::viewer {

inline QString qt(const std::string& text) { return QString::fromStdString(text); }

/// Gives a widget the name by which tests and style sheets find it.
template <class Widget>
Widget* named(const QString& name, Widget* widget) {
  widget->setObjectName(name);
  return widget;
}

}  // namespace plenor::viewer
