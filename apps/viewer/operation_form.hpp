// The controls for one call of any operation, made from its descriptor.
#pragma once

#include <QWidget>
#include <functional>
#include <vector>

#include "document.hpp"
#include "plenor/acc/calls.hpp"

class QComboBox;
class QFormLayout;
class QLineEdit;
class QListWidget;
class QScrollArea;

namespace plenor::viewer {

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

  /// Offers the documents as inputs. A first input that was not chosen by hand takes `current`,
  /// and the operations that suit that document come first.
  void refresh_inputs(int current);

  /// Fills in the region parameter that was last clicked, or else the next. Says what it did.
  QString take_region(QRect region);

  /// No other document changes the operation from now on.
  void keep_operation() { operation_chosen_ = true; }

  /// Sets the controls. The request's files must be among the documents.
  void fill(const Request& request);

  /// What the controls say. The Analyser checks it.
  Call call() const;
  Settings settings() const;

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  struct InputRow {
    const Input* input;
    QComboBox* choice;     ///< for one document
    QListWidget* several;  ///< or for a repeated input
  };

  void order_operations(const Spec& value);
  void offer_documents();
  void rebuild();
  void add_input(QFormLayout& form, const Input& input, const std::string& label);
  void add_stream(QFormLayout& form, const Input& input, const std::string& label);
  void add_parameter(QFormLayout& form, const Parameter& parameter);

  const Registry& registry_;
  const std::vector<Document>& documents_;
  Attributes stream_options_;
  int current_ = -1;
  bool first_input_chosen_ = false;
  bool operation_chosen_ = false;
  std::vector<QLineEdit*> regions_;
  std::size_t next_region_ = 0;
  QComboBox* operations_;
  QComboBox* device_;
  QScrollArea* page_;
  std::vector<InputRow> inputs_;
  /// Each adds its control's value to a call.
  std::vector<std::function<void(Call&)>> controls_;
};

}  // namespace plenor::viewer
