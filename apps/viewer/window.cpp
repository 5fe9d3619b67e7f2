#include "window.hpp"

#include <QDir>
#include <QDockWidget>
#include <QDropEvent>
#include <QFileDialog>
#include <QLabel>
#include <QListWidget>
#include <QMenuBar>
#include <QMimeData>
#include <QProgressBar>
#include <QPushButton>
#include <QStackedWidget>
#include <QStatusBar>
#include <QTableView>
#include <QVBoxLayout>

#include "computing.hpp"
#include "image_view.hpp"
#include "plenor/acc/streams.hpp"
#include "table_view.hpp"

namespace plenor::viewer {

Window::Window(const Registry& registry) : analyser_(registry) {
  setWindowTitle("plenor");
  setAcceptDrops(true);
  resize(1180, 760);
  make_menu();
  setCentralWidget(make_centre());
  auto* side = new QDockWidget;
  side->setTitleBarWidget(new QWidget);
  side->setWidget(make_side());
  addDockWidget(Qt::RightDockWidgetArea, side);
  resizeDocks({side}, {350}, Qt::Horizontal);

  job_.on_failure = image_->on_failure = [this](const Error& error) {
    const bool was_live = status_->isVisible();
    set_busy(job_.busy());
    if (error.status() == Status::cancelled) {
      return show_message(was_live ? "Stopped: " + status_->text() : "Cancelled.", Level::note);
    }
    show_message(error.what(), Level::warning);
  };
  image_->on_region = [this](QRect region) {
    show_message(form_->take_region(region), Level::note);
  };
  set_busy(false);
}

// The view's threads read through analyser_, which goes before the base class deletes its children.
Window::~Window() { delete image_; }

void Window::make_menu() {
  QMenu* file = menuBar()->addMenu("&File");
  const auto add = [&](const char* text, const QKeySequence& keys,
                       const std::function<void()>& act) {
    QAction* action = file->addAction(text);
    action->setShortcut(keys);
    connect(action, &QAction::triggered, this, act);
  };
  add("&Open...", QKeySequence::Open, [this] { open(QFileDialog::getOpenFileNames(this)); });
  add("Open &folder...", {"Ctrl+Shift+O"}, [this] {
    const QString folder = QFileDialog::getExistingDirectory(this);
    if (!folder.isEmpty()) open({folder});
  });
  add("&Save as...", QKeySequence::Save, [this] {
    const QString path = QFileDialog::getSaveFileName(this, "The extension picks the format");
    if (!path.isEmpty()) save_current(path);
  });
  add("&Close", QKeySequence::Close, [this] { close_current(); });
  add("&Quit", {"Ctrl+Q"}, [this] { close(); });
}

QWidget* Window::make_centre() {
  auto* welcome = new QLabel("Open a file or a folder, or drop it here.");
  welcome->setAlignment(Qt::AlignCenter);
  views_ = new QStackedWidget;
  views_->addWidget(welcome);
  views_->addWidget(image_ = new ImageView(analyser_));
  views_->addWidget(table_ = named("table", new QTableView));
  model_ = new TableModel;
  model_->setParent(table_);
  table_->setModel(model_);
  message_ = named("message", new QLabel);
  message_->setTextFormat(Qt::PlainText);
  message_->setWordWrap(true);
  message_->setTextInteractionFlags(Qt::TextSelectableByMouse);

  auto* centre = new QWidget;
  auto* layout = new QVBoxLayout(centre);
  layout->setContentsMargins({});
  layout->addWidget(message_);
  layout->addWidget(views_, 1);
  layout->addWidget(curve_ = named("curve", new Curve));
  statusBar()->addPermanentWidget(status_ = named("status", new QLabel));
  status_->setTextFormat(Qt::PlainText);
  message_->hide();
  curve_->hide();
  return centre;
}

QWidget* Window::make_side() {
  list_ = named("documents", new QListWidget);
  list_->setMaximumHeight(120);
  form_ = new OperationForm(analyser_.registry(), documents_);
  auto* buttons = new QHBoxLayout;
  buttons->addWidget(run_ = named("run", new QPushButton("Run")));
  buttons->addWidget(cancel_ = named("cancel", new QPushButton("Cancel")));
  connect(list_, &QListWidget::currentRowChanged, this, [this] { show_current(); });
  connect(list_, &QListWidget::itemClicked, this,
          [this] { form_->refresh_inputs(list_->currentRow()); });
  connect(run_, &QPushButton::clicked, this, [this] { run_operation(); });
  connect(cancel_, &QPushButton::clicked, this, [this] { job_.cancel(); });

  auto* side = new QWidget;
  auto* layout = new QVBoxLayout(side);
  layout->addWidget(list_);
  layout->addWidget(form_, 1);
  layout->addWidget(progress_ = named("progress", new QProgressBar));
  layout->addLayout(buttons);
  return side;
}

void Window::set_busy(bool busy) {
  run_->setEnabled(!busy);
  cancel_->setEnabled(busy);
  if (!busy) cancel_->setText("Cancel");
  status_->hide();
  progress_->setRange(0, busy ? 0 : 1000);
  progress_->reset();
}

void Window::show_message(const QString& message, Level level) {
  const char* colour = level == Level::warning ? "#fdd" : "#def";
  message_->setStyleSheet(QString("background: %1; color: black; padding: 6px").arg(colour));
  message_->setText(message);
  message_->setVisible(!message.isEmpty());
}

void Window::start(const Background::Work& work) {
  if (job_.busy()) return show_message("Wait for the running job, or cancel it.", Level::note);
  show_message({}, Level::note);
  set_busy(true);
  job_.start([this, work](Observer& observer) {
    observer.on_message = [this](Level level, const std::string& message) {
      job_.post([this, level, message] { show_message(qt(message), level); });
    };
    observer.on_progress = [this, throttle = Throttle()](const std::string& stage,
                                                         double done) mutable {
      if (!throttle.ready()) return;
      job_.post([this, stage, done] {
        progress_->setRange(0, done == 0 && status_->isVisible() ? 0 : 1000);
        progress_->setValue(static_cast<int>(1000 * done));
        progress_->setFormat(qt(stage) + " %p%");
      });
    };
    observer.on_status = [this, throttle = Throttle()](const std::string& line) mutable {
      if (!throttle.ready()) return;
      job_.post([this, line] {
        status_->setText(qt(line));
        status_->show();
      });
    };
    return [this, then = work(observer)] {
      set_busy(false);
      then();
    };
  });
}

void Window::open(const QStringList& paths, const OpenOptions& options,
                  const Background::Then& then) {
  start([this, paths, options, then](Observer& observer) {
    std::vector<Document> opened;
    QStringList failures;
    for (const QString& path : paths) {
      observer.throw_if_cancelled();
      try {
        const Value value = analyser_.files().open(path.toStdString(), options, observer).value;
        opened.push_back({QDir(path).dirName(), "", value});
      } catch (const Error& error) {
        failures << error.what();
      }
    }
    return [this, opened, failures, then] {
      for (Document document : opened) {
        const auto is_namesake = [&](const Document& other) {
          return other.title == document.title && other.value.origin() != document.value.origin();
        };
        if (std::any_of(documents_.begin(), documents_.end(), is_namesake)) {
          document.title = qt(document.value.origin());
        }
        put(document, true);
      }
      form_->refresh_inputs(list_->currentRow());
      if (!failures.isEmpty()) show_message(failures.join('\n'), Level::warning);
      if (failures.isEmpty() && then) then();
    };
  });
}

void Window::run(const Request& request) {
  const OperationDescriptor& operation =
      analyser_.registry().operation(request.operation).descriptor;
  QStringList files;
  for (const Source& source : request.sources) {
    if (find_input(operation, source.input).kind != Kind::stream) files << qt(source.from);
  }
  open(files, {request.format_options, "", ""}, [this, request] {
    form_->fill(request);
    run_operation();
  });
}

void Window::save_current(const QString& path) {
  if (list_->currentRow() < 0) return show_message("There is nothing to save.", Level::warning);
  start([this, path, document = documents_[list_->currentRow()]](Observer& observer) {
    analyser_.save({{path.toStdString(), document.output, document.value}}, {}, observer);
    return [this, path] { show_message("Saved " + path, Level::note); };
  });
}

void Window::run_operation() {
  try {
    const Call call = form_->call();
    form_->keep_operation();
    const QString title = qt(concat(call.operation, " #", ++runs_, ": "));
    if (takes_stream(analyser_.registry().operation(call.operation).descriptor)) {
      cancel_->setText("Stop");
    }
    start([this, call, title, settings = form_->settings()](Observer& observer) {
      const Analyser analyser(analyser_.registry(), settings);
      const auto show = [this](const Document& early, bool select) { put(early, select); };
      return [this, results = compute(analyser, call, title, observer, job_, show)] {
        for (const Document& result : results) put(result, &result == &results.front());
      };
    });
  } catch (const Error& error) {
    show_message(error.what(), Level::warning);
  }
}

void Window::put(const Document& document, bool select) {
  auto same = std::find_if(documents_.begin(), documents_.end(),
                           [&](const Document& other) { return other.title == document.title; });
  const auto row = static_cast<int>(same - documents_.begin());
  if (same != documents_.end()) {
    *same = document;
  } else {
    documents_.push_back(document);
    list_->addItem(document.title);
    form_->refresh_inputs(-1);
  }
  if (document.value.spec().kind == Kind::table && curve_->set(document.value.content()))
    curve_->show();
  if (row == list_->currentRow()) {
    show_current();
  } else if (select) {
    list_->setCurrentRow(row);
  }
}

void Window::close_current() {
  const int row = list_->currentRow();
  if (row < 0) return;
  {
    const QSignalBlocker unheard(list_);
    delete list_->takeItem(row);
  }
  documents_.erase(documents_.begin() + row);
  form_->refresh_inputs(list_->currentRow());
  show_current();
}

void Window::show_current() {
  if (list_->currentRow() < 0) {
    curve_->hide();
    statusBar()->clearMessage();
    return views_->setCurrentIndex(0);
  }
  const Document& document = documents_[list_->currentRow()];
  const Value& value = document.value;
  setWindowTitle(document.title + " - plenor");
  statusBar()->showMessage(qt(to_string(value.spec())));
  if (value.spec().kind == Kind::array) {
    image_->show_array(value, documents_);
    views_->setCurrentWidget(image_);
  } else {
    model_->set(value);
    views_->setCurrentWidget(table_);
  }
  // The curve is that of this document, or of another output of the same run.
  const QString run = document.title.chopped(static_cast<qsizetype>(document.output.size()));
  curve_->setVisible(std::any_of(documents_.begin(), documents_.end(), [&](const Document& other) {
    return other.title.startsWith(run) && other.value.spec().kind == Kind::table &&
           curve_->set(other.value.content());
  }));
}

void Window::dragEnterEvent(QDragEnterEvent* event) {
  if (event->mimeData()->hasUrls()) event->acceptProposedAction();
}

void Window::dropEvent(QDropEvent* event) {
  QStringList paths;
  for (const QUrl& url : event->mimeData()->urls()) {
    if (url.isLocalFile()) paths << url.toLocalFile();
  }
  open(paths);
}

}  // namespace plenor::viewer
