// The viewer's window: the documents, the one on show, and the form that runs operations on them.
#pragma once

#include <QMainWindow>
#include <QStringList>

#include "background.hpp"
#include "operation_form.hpp"

class QLabel;
class QProgressBar;
class QPushButton;
class QStackedWidget;
class QTableView;

namespace plenor::viewer {

class Curve;
class ImageView;
class TableModel;

class Window : public QMainWindow {
 public:
  explicit Window(const Registry& registry);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window() override;

  /// These start in the background, and show what goes wrong in the window.
  void open(const QStringList& paths) { open(paths, {}, {}); }
  /// Opens the request's files, fills in the form and runs it.
  void run(const Request& request);
  void save_current(const QString& path);

 protected:
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  /// `then` follows if all were opened.
  void open(const QStringList& paths, const OpenOptions& options, const Background::Then& then);
  void make_menu();
  QWidget* make_centre();
  QWidget* make_side();

  /// Runs `work` with its progress and messages on show, unless other work is running.
  void start(const Background::Work& work);
  void set_busy(bool busy);
  void show_message(const QString& message, Level level);
  void run_operation();

  /// Adds a document, or replaces the one of its title.
  void put(const Document& document, bool select);
  void close_current();
  void show_current();

  Analyser analyser_;
  std::vector<Document> documents_;
  int runs_ = 0;

  QListWidget* list_ = nullptr;
  QStackedWidget* views_ = nullptr;
  ImageView* image_ = nullptr;
  QTableView* table_ = nullptr;
  TableModel* model_ = nullptr;
  Curve* curve_ = nullptr;
  QLabel* message_ = nullptr;
  QLabel* status_ = nullptr;
  OperationForm* form_ = nullptr;
  QPushButton* run_ = nullptr;
  QPushButton* cancel_ = nullptr;
  QProgressBar* progress_ = nullptr;
  /// Last, so that its thread ends before anything that it uses.
  Background job_;
};

}  // namespace plenor::viewer
