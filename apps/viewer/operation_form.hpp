// The controls for one call of any operation, made from its descriptor.
#pragma once

#include <QWidget>
#include <functional>
#include <vector>

#include "plenor/acc/calls.hpp"

class QComboBox;
class QFormLayout;
class QListWidget;
class QScrollArea;

namespace plenor::viewer {

/// A file that was opened, or an output.
struct Document {
  QString title;
  std::string output;  ///< its name as an output, or ""
  Value value;
};

/// A call as the command line gave it.
struct Request {
  std::string operation;
  std::vector<Source> sources;
  Attributes parameters;  ///< as texts
  Attributes format_options;
  std::string device = "auto";
};

class OperationForm : public QWidget {
 public:
  /// The form reads `documents`, and is told by refresh_inputs when they change.
  OperationForm(const Registry& registry, const std::vector<Document>& documents);

  /// Offers the documents as inputs. A first input that was not chosen by hand takes `current`.
  void refresh_inputs(int current);

  /// Sets the controls. The request's files must be among the documents.
  void fill(const Request& request);

  /// What the controls say. The Analyser checks it.
  Call call() const;
  Settings settings() const;

 private:
  struct InputRow {
    const Input* input;
    QComboBox* choice;     ///< for one document
    QListWidget* several;  ///< or for a repeated input
  };

  void rebuild();
  void add_input(QFormLayout& form, const Input& input);
  void add_stream(QFormLayout& form, const Input& input);
  void add_parameter(QFormLayout& form, const Parameter& parameter);

  const Registry& registry_;
  const std::vector<Document>& documents_;
  Attributes stream_options_;
  int current_ = -1;
  bool first_input_chosen_ = false;
  QComboBox* operations_;
  QComboBox* device_;
  QScrollArea* page_;
  std::vector<InputRow> inputs_;
  /// Each adds its control's value to a call.
  std::vector<std::function<void(Call&)>> controls_;
};

}  // namespace plenor::viewer
