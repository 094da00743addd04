#include "tools/fuzz/sandbox.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <system_error>

namespace sfjit::fuzz {
namespace {

/// A failure shows at the next `receive`.
void send_message(int socket, std::string_view text) {
  const std::uint64_t size = text.size();
  const std::string bytes =
      std::string(reinterpret_cast<const char*>(&size), sizeof size).append(text);
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

bool receive_bytes(int socket, void* to, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t got = read(socket, static_cast<char*>(to) + done, size - done);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    done += std::max<ssize_t>(got, 0);
  }
  return true;
}

std::optional<std::string> receive(int socket) {
  std::uint64_t size = 0;
  if (!receive_bytes(socket, &size, sizeof size)) return std::nullopt;
  std::string text(size, '\0');
  return receive_bytes(socket, text.data(), size) ? std::optional(std::move(text)) : std::nullopt;
}

/// A case travels as its reproducer, so every trial also tests that format and the IR's text.
[[noreturn]] void serve(int socket, const Tamper& tamper) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGINT, SIG_IGN);
  for (const int crash : {SIGILL, SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) std::signal(crash, SIG_DFL);
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  setenv("SFJIT_CACHE", "off", 1);
  while (const auto request = receive(socket)) {
    Verdict verdict;
    try {
      Drawn drawn{};
      const bool is_drawn = request->size() == sizeof drawn;  // which no reproducer is as short as
      if (is_drawn) std::memcpy(&drawn, request->data(), sizeof drawn);
      verdict = is_drawn ? run_trial(drawn, tamper)
                         : run_trial(from_reproducer(*request, "the case"), tamper);
    } catch (const std::exception& error) {
      verdict.finding = error.what();
    }
    send_message(socket,
                 std::string(reinterpret_cast<const char*>(&verdict.coverage), sizeof(Coverage)) +
                     verdict.finding);
  }
  _exit(0);
}

/// Gives the number of sockets that can be read before the deadline.
int wait_for(std::span<pollfd> sockets, Sandbox::Clock::time_point deadline) {
  for (;;) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - Sandbox::Clock::now());
    const int ready = poll(sockets.data(), sockets.size(),
                           static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT32_MAX)));
    if (ready >= 0 || errno != EINTR) return ready;
  }
}

}  // namespace

void Sandbox::spawn() {
  std::array<int, 2> ends{};
  const bool connected = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
  const pid_t child = connected ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a worker");
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) serve(ends[1], tamper_);
  child_ = child;
  socket_ = ends[0];
}

int Sandbox::stop() {
  int status = 0;
  if (child_ == 0) return status;
  kill(child_, SIGKILL);
  while (waitpid(child_, &status, 0) < 0 && errno == EINTR) {
  }
  close(socket_);
  child_ = 0;
  return status;
}

void Sandbox::start(const Case& tested) { send(to_reproducer(tested)); }

void Sandbox::start(const Drawn& drawn) {
  send({reinterpret_cast<const char*>(&drawn), sizeof drawn});
}

void Sandbox::send(std::string_view request) {
  if (child_ == 0) spawn();
  send_message(socket_, request);
  deadline_ = Clock::now() + patience_;
}

Verdict Sandbox::finish() {
  pollfd socket{socket_, POLLIN, 0};
  const bool answered = wait_for({&socket, 1}, deadline_) > 0;
  Verdict verdict;
  if (const auto reply = answered ? receive(socket_) : std::nullopt) {
    std::memcpy(static_cast<void*>(&verdict.coverage), reply->data(), sizeof(Coverage));
    verdict.finding = reply->substr(sizeof(Coverage));
    return verdict;
  }
  const int status = stop();
  verdict.coverage.kernels = 1;
  verdict.finding =
      !answered ? std::string(hang)
      : WIFSIGNALED(status)
          ? fmt::format("the backend crashes: {}", strsignal(WTERMSIG(status)))
          : fmt::format("the backend crashes, with the exit status {}", WEXITSTATUS(status));
  return verdict;
}

std::size_t Sandbox::first_ready(std::span<Sandbox* const> sandboxes) {
  std::vector<pollfd> sockets;
  for (const Sandbox* sandbox : sandboxes) sockets.push_back({sandbox->socket_, POLLIN, 0});
  const auto oldest = std::ranges::min_element(sandboxes, {}, &Sandbox::deadline_);
  if (wait_for(sockets, (*oldest)->deadline_) <= 0) return oldest - sandboxes.begin();
  return std::ranges::find_if(sockets, [](const pollfd& each) { return each.revents != 0; }) -
         sockets.begin();
}

}  // namespace sfjit::fuzz
