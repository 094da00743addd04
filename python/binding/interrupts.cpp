#include "python/binding/interrupts.hpp"

#include <pthread.h>

#include <atomic>
#include <csignal>

namespace sfjit::python {
namespace {

void stand_in() noexcept;

constinit sf::Cancellation on_interrupt(stand_in);
constinit std::atomic<int> interrupts_to_cancel = 1;
constinit std::atomic<bool> is_standing_in = false;
struct sigaction displaced;

unsigned long main_thread = 0;
thread_local int open_scopes = 0;  // a driver or a kernel's body may launch in turn

void handle_interrupt(int signal, siginfo_t* info, void* context) {
  // Python's first, so that it has noted the signal by the time the work stops.
  (displaced.sa_flags & SA_SIGINFO) != 0 ? displaced.sa_sigaction(signal, info, context)
                                         : displaced.sa_handler(signal);
  if (--interrupts_to_cancel <= 0) on_interrupt.request();
}

void stand_in() noexcept {
  if (is_standing_in.exchange(true)) return;
  sigaction(SIGINT, nullptr, &displaced);
  if (displaced.sa_handler == SIG_IGN || displaced.sa_handler == SIG_DFL) return;
  struct sigaction ours = displaced;
  ours.sa_sigaction = handle_interrupt;
  ours.sa_flags |= SA_SIGINFO;
  sigaction(SIGINT, &ours, nullptr);
}

void stand_down() {
  if (!is_standing_in.load(std::memory_order_relaxed)) return;
  struct sigaction current{};
  sigaction(SIGINT, nullptr, &current);
  if (current.sa_sigaction == handle_interrupt) sigaction(SIGINT, &displaced, nullptr);
  is_standing_in = false;
}

bool program_handles_interrupts() {
  // `signal.getsignal` would take a microsecond, to look for the handler in an enum.
  static constinit PackageName getsignal("_signal", "getsignal"),
      usual("_signal", "default_int_handler");
  const auto handler = py::reinterpret_steal<py::object>(
      PyObject_CallOneArg(getsignal.get().ptr(), py::int_(SIGINT).ptr()));
  if (!handler) throw py::error_already_set();
  return !handler.is(usual.get());
}

}  // namespace

void find_main_thread() {
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
}

Interruptible::Interruptible() : is_main_thread_(PyThread_get_thread_ident() == main_thread) {
  if (is_main_thread_ && open_scopes == 0) {
    on_interrupt.reset();
    // A program's own handler may want the launch to finish, so there it takes a second Ctrl-C.
    interrupts_to_cancel.store(program_handles_interrupts() ? 2 : 1, std::memory_order_relaxed);
  }
  ++open_scopes;
}

Interruptible::~Interruptible() {
  if (--open_scopes == 0 && is_main_thread_) stand_down();
}

const sf::Cancellation* Interruptible::cancellation() const {
  return is_main_thread_ ? &on_interrupt : nullptr;
}

}  // namespace sfjit::python
