// Preloaded into a program, this makes each write to a cache entry stop halfway: the process is
// killed if SFJIT_TEST_FAILURE is "kill", and otherwise the disk is full. If that is "fsync" or
// "fclose", the call of that name finds the quota exceeded.
#include <dlfcn.h>
#include <stdio_ext.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

bool is_failure(std::string_view name) {
  const char* failure = std::getenv("SFJIT_TEST_FAILURE");
  return failure && failure == name;
}

int over_quota() {
  errno = EDQUOT;
  return -1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int fsync(int file) {
  return is_failure("fsync") ? over_quota() : static_cast<int>(syscall(SYS_fsync, file));
}

extern "C" int fclose(std::FILE* file) {
  const bool fails = is_failure("fclose") && __fwritable(file) != 0;
  const int result = reinterpret_cast<int (*)(std::FILE*)>(dlsym(RTLD_NEXT, "fclose"))(file);
  return fails ? over_quota() : result;
}

extern "C" ssize_t write(int file, const void* bytes, size_t count) {
  if (!std::string_view(static_cast<const char*>(bytes), count).starts_with("sfjit-o")) {
    return syscall(SYS_write, file, bytes, count);
  }
  syscall(SYS_write, file, bytes, count / 2);
  if (is_failure("kill")) std::raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
