#include "files/progress_line.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <memory>
#include <optional>
#include <utility>

namespace sfjit::files {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

class ProgressLine {
 public:
  explicit ProgressLine(std::string label) : label_(std::move(label)) {}
  ~ProgressLine() { clear(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(double done) {
    if (done >= 1) return clear();
    if (!next_) next_ = Clock::now() + 500ms;
    if (Clock::now() < *next_) return;
    next_ = Clock::now() + 100ms;
    is_shown_ = isatty(STDERR_FILENO) != 0;
    if (is_shown_)
      std::fprintf(stderr, "\r%s: %d%%\x1b[K", label_.c_str(), static_cast<int>(done * 100));
  }

 private:
  void clear() {
    if (std::exchange(is_shown_, false)) std::fputs("\r\x1b[K", stderr);
    next_.reset();
  }

  const std::string label_;
  std::optional<Clock::time_point> next_;
  bool is_shown_ = false;
};

}  // namespace

sf::Progress progress_line(std::string label) {
  return
      [line = std::make_shared<ProgressLine>(std::move(label))](double done) { line->show(done); };
}

}  // namespace sfjit::files
