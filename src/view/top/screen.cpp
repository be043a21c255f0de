#include "view/top/screen.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <csignal>

namespace stoker::top {
namespace {

// The other screen, no cursor, and no wrapping: a terminal that measures a character otherwise than we do
// then spoils one line and not all. Pasted text is marked as such.
constexpr std::string_view kEnter = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h";
constexpr std::string_view kLeave = "\x1b[m\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l";
constexpr std::array kCrashes{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

// Global for the signal handler.
termios settings_before;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void put_back() {
  std::ignore = write(STDOUT_FILENO, kLeave.data(), kLeave.size());
  tcsetattr(STDIN_FILENO, TCSADRAIN, &settings_before);
}

void on_crash(int number) {
  put_back();
  std::ignore = raise(number);
}

void handle_crashes(void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int number : kCrashes) sigaction(number, &action, nullptr);
}

}  // namespace

Screen::Screen(int remarks) : own_errors_(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) {
  // In the background this stops us, until the terminal and its settings are the user's again.
  tcdrain(STDOUT_FILENO);
  tcgetattr(STDIN_FILENO, &settings_before);
  termios raw = settings_before;
  cfmakeraw(&raw);
  handle_crashes(on_crash);
  tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
  std::ignore = write_all(STDOUT_FILENO, kEnter);
  if (own_errors_) dup2(remarks, STDERR_FILENO);
}

Screen::~Screen() {
  put_back();
  handle_crashes(SIG_DFL);
  if (own_errors_) dup2(own_errors_.get(), STDERR_FILENO);
}

Size Screen::size() {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0 || window.ws_row == 0) return {};
  return {window.ws_col, window.ws_row};
}

Result<> Screen::show(const Lines& lines, Size size, const Look& look) {
  std::string changes = shown_.empty() ? "\x1b[2J" : "";
  shown_.resize(lines.size());
  for (std::size_t row = 0; row < lines.size(); ++row) {
    std::string text = lines[row].styled(size.columns, look);
    if (text == shown_[row]) continue;
    // Erasing after a full line would take its last character.
    changes += fmt::format("\x1b[{}H{}{}", row + 1, lines[row].cells() < size.columns ? "" : "\x1b[K", text);
    if (lines[row].cells() < size.columns) changes += "\x1b[K";
    shown_[row] = std::move(text);
  }
  return write_all(STDOUT_FILENO, changes);
}

}  // namespace stoker::top
