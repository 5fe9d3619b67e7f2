// What `plenor view` starts, with words that it has checked:
//
//     plenor-view [FILE]...
//     plenor-view --run OP DEVICE [input|parameter|option NAME TEXT]...
#include <QApplication>
#include <cstdio>

#include "plenor/core/system.hpp"
#include "window.hpp"

namespace {

plenor::viewer::Request request_in(const QStringList& words) {
  plenor::viewer::Request request;
  request.operation = words[1].toStdString();
  request.device = words[2].toStdString();
  for (qsizetype i = 3; i + 2 < words.size(); i += 3) {
    const std::string name = words[i + 1].toStdString();
    const std::string text = words[i + 2].toStdString();
    if (words[i] == "input") request.sources.push_back({name, text});
    if (words[i] == "parameter") request.parameters.set(name, text);
    if (words[i] == "option") request.format_options.set(name, text);
  }
  return request;
}

}  // namespace

int main(int count, char** words) {
#ifdef __linux__
  // Qt would abort, with a page about platform plugins.
  using plenor::environment;
  if ((environment("DISPLAY") + environment("WAYLAND_DISPLAY") + environment("QT_QPA_PLATFORM"))
          .empty()) {
    std::fputs("plenor: the viewer needs a display, and DISPLAY is not set\n", stderr);
    return 1;
  }
#endif
  const QApplication application(count, words);
  const plenor::Registry registry;
  plenor::viewer::Window window(registry);
  window.show();
  const QStringList given = QApplication::arguments().mid(1);
  if (given.size() >= 3 && given.front() == "--run") {
    window.run(request_in(given));
  } else {
    window.open(given);
  }
  return QApplication::exec();
}
