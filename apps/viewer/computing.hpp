// Running one call for the window, with its previews on show.
#pragma once

#include <QElapsedTimer>

#include "background.hpp"
#include "operation_form.hpp"

namespace plenor::viewer {

/// Lets something happen some twenty times a second at most.
class Throttle {
 public:
  bool ready() {
    if (timer_.isValid() && timer_.elapsed() < 50) return false;
    timer_.start();
    return true;
  }

 private:
  QElapsedTimer timer_;
};

/// Runs on the UI thread. `select` is set for the first preview of the first output.
using ShowEarly = std::function<void(const Document& document, bool select)>;

/// On the thread of `job`. The documents' titles are `title` and their output's name. If the call
/// fails or is cancelled, its last previews are shown.
std::vector<Document> compute(const Analyser& analyser, const Call& call, const QString& title,
                              Observer& observer, Background& job, const ShowEarly& show_early);

}  // namespace plenor::viewer
