#include "tools/repl/console.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

namespace sfjit::repl {

std::string paint(std::string_view text, Colour colour, std::FILE* stream) {
  const char *plain = std::getenv("NO_COLOR"), *terminal = std::getenv("TERM");
  const bool is_dumb = terminal && std::string_view(terminal) == "dumb";
  if ((plain && *plain) || is_dumb || isatty(fileno(stream)) == 0) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text);
}

void say(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void complain(std::string_view label, std::string_view message, Colour colour) {
  fmt::print(stderr, "{}: {}\n", paint(label, colour, stderr), message);
}

int console_width() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col >= 40 ? size.ws_col : 80;
}

}  // namespace sfjit::repl
