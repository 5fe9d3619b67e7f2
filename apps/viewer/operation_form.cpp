#include "operation_form.hpp"

#include <QAction>
#include <QCheckBox>
#include <QComboBox>
#include <QEvent>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QScrollArea>
#include <QStyle>

#include "plenor/acc/streams.hpp"
#include "plenor/core/parameters.hpp"
#include "qt_helpers.hpp"
#include "suitability.hpp"

namespace plenor::viewer {
namespace {

/// A tool tip that wraps, and shows a plugin's text as text.
QString tip(const std::string& text) { return "<p>" + qt(text).toHtmlEscaped() + "</p>"; }

void add_row(QFormLayout& form, const std::string& name, const std::string& summary,
             QWidget* control) {
  control->setToolTip(tip(summary));
  form.addRow(qt(flag_of(name).substr(2)), named(qt(name), control));
}

/// An input may have the name of a parameter, as CPI's `frames` do.
std::string control_name(const std::string& input) { return "input " + input; }

void add_input_row(QFormLayout& form, const Input& input, const std::string& label,
                   const char* hint, QWidget* control) {
  add_row(form, label, input.summary + hint, control);
  control->setObjectName(qt(control_name(input.name)));
}

void add_chooser(QLineEdit* field, bool of_folders) {
  const QIcon icon = field->style()->standardIcon(QStyle::SP_DialogOpenButton);
  QObject::connect(field->addAction(icon, QLineEdit::TrailingPosition), &QAction::triggered, field,
                   [field, of_folders] {
                     const QString path = of_folders ? QFileDialog::getExistingDirectory(field)
                                                     : QFileDialog::getOpenFileName(field);
                     if (!path.isEmpty()) field->setText(path);
                   });
}

QLineEdit* make_field(const Parameter& parameter) {
  auto* field = new QLineEdit(qt(to_string(parameter.default_value)));
  field->setPlaceholderText(qt(form_of(parameter) + (parameter.required() ? "" : " (optional)")));
  QObject::connect(field, &QLineEdit::textChanged, field, [field, &parameter](const QString& text) {
    try {
      if (!text.isEmpty()) check_parameter(parameter, text.toStdString());
      field->setStyleSheet({});
    } catch (const Error&) {
      field->setStyleSheet("background: #fdd; color: black");
    }
  });
  if (parameter.type == Parameter::Type::path) add_chooser(field, false);
  return field;
}

}  // namespace

OperationForm::OperationForm(const Registry& registry, const std::vector<Document>& documents)
    : registry_(registry),
      documents_(documents),
      operations_(named("operation", new QComboBox)),
      device_(named("device", new QComboBox)),
      page_(new QScrollArea) {
  for (const OperationEntry& entry : registry.operations())
    operations_->addItem(qt(entry.descriptor.name));
  operations_->model()->sort(0);
  operations_->setMaxVisibleItems(30);
  device_->addItems({"auto", "host", "opencl", "all"});
  device_->setEditable(true);
  device_->setToolTip("Or indices, or part of a name, from `plenor devices`");
  page_->setWidgetResizable(true);
  page_->setFrameShape(QFrame::NoFrame);

  auto* layout = new QFormLayout(this);
  layout->setContentsMargins({});
  layout->addRow("Operation", operations_);
  layout->addRow(page_);
  layout->addRow("Device", device_);
  connect(operations_, &QComboBox::currentTextChanged, this, [this] {
    operation_chosen_ = true;
    rebuild();
  });
  rebuild();
}

void OperationForm::rebuild() {
  inputs_.clear();
  controls_.clear();
  regions_.clear();
  next_region_ = 0;
  first_input_chosen_ = false;
  if (operations_->count() == 0) return;
  const OperationDescriptor& operation =
      registry_.operation(operations_->currentText().toStdString()).descriptor;
  auto* content = new QWidget;
  auto* form = new QFormLayout(content);
  auto* summary = new QLabel(tip(operation.summary));
  summary->setWordWrap(true);
  summary->setToolTip(tip(operation.details));
  form->addRow(summary);

  for (const bool required : {true, false}) {
    for (const Input& input : operation.inputs) {
      const bool has_namesake =
          std::any_of(operation.parameters.begin(), operation.parameters.end(),
                      [&](const Parameter& other) { return other.name == input.name; });
      if ((input.use != Input::Use::named) != required) continue;
      add_input(*form, input, input.name + (has_namesake ? " (input)" : ""));
    }
    for (const Parameter& parameter : operation.parameters) {
      if (parameter.required() == required) add_parameter(*form, parameter);
    }
  }
  for (const Output& output : operation.outputs) {
    const bool first = &output == &operation.outputs.front();
    auto* wanted = named(qt("output " + output.name), new QCheckBox(qt(output.name)));
    wanted->setChecked(first || output.kind != Kind::array);
    wanted->setToolTip(tip(output.summary));
    form->addRow(first ? "outputs" : "", wanted);
    controls_.emplace_back([wanted, &output](Call& call) {
      if (wanted->isChecked()) call.outputs.push_back(output.name);
    });
  }
  page_->setWidget(content);
  offer_documents();
}

void OperationForm::add_input(QFormLayout& form, const Input& input, const std::string& label) {
  if (input.kind == Kind::stream) return add_stream(form, input, label);
  const auto chosen_by_hand = [this, first = inputs_.empty()] { first_input_chosen_ |= first; };
  InputRow row{&input, nullptr, nullptr};
  if (input.use == Input::Use::repeated) {
    add_input_row(form, input, label, " (select one or more)", row.several = new QListWidget);
    row.several->setSelectionMode(QAbstractItemView::MultiSelection);
    row.several->setMaximumHeight(90);
    connect(row.several, &QListWidget::itemClicked, this, chosen_by_hand);
  } else {
    add_input_row(form, input, label, "", row.choice = new QComboBox);
    row.choice->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    connect(row.choice, &QComboBox::activated, this, chosen_by_hand);
  }
  inputs_.push_back(row);
  controls_.emplace_back([this, row](Call& call) {
    for (int i = 0; i < static_cast<int>(documents_.size()); ++i) {
      if (row.choice != nullptr ? row.choice->currentIndex() == i + 1
                                : row.several->item(i)->isSelected()) {
        call.arguments.push_back({row.input->name, documents_[i].value});
      }
    }
  });
}

void OperationForm::add_stream(QFormLayout& form, const Input& input, const std::string& label) {
  auto* field = new QLineEdit;
  field->setPlaceholderText(input.use == Input::Use::required ? "a folder, or shm:NAME"
                                                              : "(optional)");
  add_chooser(field, true);
  add_input_row(form, input, label, "", field);
  controls_.emplace_back([this, field, &input](Call& call) {
    if (field->text().isEmpty()) return;
    call.arguments.push_back({input.name, stream_at(field->text().toStdString(), stream_options_)});
  });
}

void OperationForm::add_parameter(QFormLayout& form, const Parameter& parameter) {
  const std::string rules = rules_of(parameter);
  const std::string summary = parameter.summary + (rules.empty() ? "" : " (" + rules + ")");
  std::function<QString()> text;
  if (parameter.type == Parameter::Type::flag) {
    auto* box = new QCheckBox;
    box->setChecked(parameter.default_value == true);
    add_row(form, parameter.name, summary, box);
    text = [box] { return box->isChecked() ? "true" : "false"; };
  } else if (parameter.type == Parameter::Type::choice) {
    auto* choices = new QComboBox;
    if (parameter.default_value.is_none()) choices->addItem({});
    for (const std::string& choice : parameter.choices) choices->addItem(qt(choice));
    choices->setCurrentText(qt(to_string(parameter.default_value)));
    add_row(form, parameter.name, summary, choices);
    text = [choices] { return choices->currentText(); };
  } else {
    QLineEdit* field = make_field(parameter);
    add_row(form, parameter.name, summary, field);
    if (parameter.type == Parameter::Type::region) {
      regions_.push_back(field);
      field->installEventFilter(this);
    }
    text = [field] { return field->text(); };
  }
  controls_.emplace_back([text, &parameter](Call& call) {
    if (!text().isEmpty()) call.parameters.set(parameter.name, text().toStdString());
  });
}

bool OperationForm::eventFilter(QObject* watched, QEvent* event) {
  const auto region = std::find(regions_.begin(), regions_.end(), watched);
  const bool is_picked =
      event->type() == QEvent::MouseButtonPress || event->type() == QEvent::KeyPress;
  if (is_picked && region != regions_.end()) next_region_ = region - regions_.begin();
  return false;
}

QString OperationForm::take_region(QRect region) {
  const QString text =
      qt(concat(region.x(), ',', region.y(), ',', region.width(), ',', region.height()));
  if (regions_.empty())
    return "The region is " + text + ", but " + operations_->currentText() + " takes none.";
  QLineEdit* field = regions_[next_region_];
  field->setText(text);
  page_->ensureWidgetVisible(field);
  next_region_ = (next_region_ + 1) % regions_.size();
  const auto flag = [](const QLineEdit* of) { return qt(flag_of(of->objectName().toStdString())); };
  return flag(field) + " is " + text + '.' +
         (regions_.size() > 1 ? " The next region goes to " + flag(regions_[next_region_]) + '.'
                              : "");
}

/// An operation that the user chose stays chosen, and so does one that suits the value as well as
/// any.
void OperationForm::order_operations(const Spec& value) {
  std::vector<std::pair<int, QString>> ranks;
  for (const OperationEntry& entry : registry_.operations()) {
    ranks.emplace_back(-suitability(entry.descriptor, value), qt(entry.descriptor.name));
  }
  std::sort(ranks.begin(), ranks.end());
  const QString earlier = operations_->currentText();
  const QSignalBlocker unheard(operations_);
  operations_->clear();
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const auto& [rank, name] = ranks[i];
    if (i > 0 && rank != ranks[i - 1].first) operations_->insertSeparator(operations_->count());
    operations_->addItem(name);
    if (name == earlier && (operation_chosen_ || rank == ranks[0].first))
      operations_->setCurrentText(name);
  }
  if (operations_->currentText() != earlier) rebuild();
}

void OperationForm::refresh_inputs(int current) {
  current_ = current;
  if (current >= 0) order_operations(documents_[current].value.spec());
  offer_documents();
}

void OperationForm::offer_documents() {
  const int current = current_;
  QStringList titles;
  for (const Document& document : documents_) titles << document.title;
  for (const InputRow& row : inputs_) {
    const bool follows = &row == &inputs_.front() && row.input->use != Input::Use::named &&
                         !first_input_chosen_ && current >= 0 &&
                         documents_[current].value.spec().kind == row.input->kind;
    QStringList chosen = follows ? QStringList(titles[current]) : QStringList();
    if (row.choice != nullptr) {
      if (!follows) chosen << row.choice->currentText();
      row.choice->clear();
      row.choice->addItems(QStringList("(none)") + titles);
      row.choice->setCurrentText(chosen.front());
      continue;
    }
    for (const QListWidgetItem* item : row.several->selectedItems()) {
      if (!follows) chosen << item->text();
    }
    row.several->clear();
    for (const QString& title : titles) {
      (new QListWidgetItem(title, row.several))->setSelected(chosen.contains(title));
    }
  }
}

void OperationForm::fill(const Request& request) {
  operations_->setCurrentText(qt(request.operation));
  current_ = -1;
  rebuild();
  first_input_chosen_ = operation_chosen_ = true;
  device_->setCurrentText(qt(request.device));
  stream_options_ = request.format_options;
  const auto set = [&](const std::string& name, const QString& text) {
    QWidget* control = page_->widget()->findChild<QWidget*>(qt(name));
    if (auto* field = qobject_cast<QLineEdit*>(control)) field->setText(text);
    if (auto* choices = qobject_cast<QComboBox*>(control)) choices->setCurrentText(text);
    if (auto* box = qobject_cast<QCheckBox*>(control)) box->setChecked(text == "true");
    if (auto* several = qobject_cast<QListWidget*>(control)) {
      for (QListWidgetItem* item : several->findItems(text, Qt::MatchExactly))
        item->setSelected(true);
    }
  };
  for (const auto& [name, text] : request.parameters.members()) set(name, qt(text.text()));
  const OperationDescriptor& operation = registry_.operation(request.operation).descriptor;
  for (const Source& source : request.sources) {
    if (find_input(operation, source.input).kind == Kind::stream) {
      set(control_name(source.input), qt(source.from));
      continue;
    }
    for (const Document& document : documents_) {
      if (document.value.origin() == source.from) set(control_name(source.input), document.title);
    }
  }
}

Call OperationForm::call() const {
  Call call{operations_->currentText().toStdString(), {}};
  for (const auto& control : controls_) control(call);
  if (call.outputs.empty()) refuse("tick at least one output");
  return call;
}

Settings OperationForm::settings() const {
  Settings settings;
  settings.device = device_->currentText().toStdString();
  return settings;
}

}  // namespace plenor::viewer
