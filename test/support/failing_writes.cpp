// Preloaded into a program, this makes each write to a cache entry stop halfway: the process is
// killed if SFJIT_TEST_FAILURE is "kill", and otherwise the disk is full.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string_view>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" ssize_t write(int file, const void* bytes, size_t count) {
  if (!std::string_view(static_cast<const char*>(bytes), count).starts_with("sfjit-o")) {
    return syscall(SYS_write, file, bytes, count);
  }
  syscall(SYS_write, file, bytes, count / 2);
  const char* failure = std::getenv("SFJIT_TEST_FAILURE");
  if (failure && std::string_view(failure) == "kill") std::raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}
