// plenor-view [FILE]..., which `plenor view` starts.
#include <QApplication>
#include <cstdio>

#include "plenor/core/system.hpp"
#include "window.hpp"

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
  window.open(QApplication::arguments().mid(1));
  return QApplication::exec();
}
