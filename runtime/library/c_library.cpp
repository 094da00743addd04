#include "runtime/library/c_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <gnu/lib-names.h>

#include <memory>

namespace sfjit::runtime {
namespace {

// Each word has a space on both sides.
constexpr std::string_view archives =
    " BrokenLocale anl atomic c c_nonshared crypt dl g gcc gcc_eh gcc_s gomp m mcheck mvec nsl "
    "pthread resolv rt ssp ssp_nonshared unwind util ";

constexpr std::string_view headers =
    " aio alloca ar argp assert byteswap complex cpio ctype dirent dlfcn elf endian err errno "
    "error execinfo fcntl features fenv float fmtmsg fnmatch ftw getopt glob grp iconv ifaddrs "
    "inttypes iso646 langinfo libgen libintl limits link locale malloc math memory mntent monetary "
    "mqueue netdb nl_types paths poll pthread pty pwd regex sched search semaphore setjmp signal "
    "spawn stdalign stdarg stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib "
    "stdnoreturn string strings syscall sysexits syslog tar termios tgmath threads time uchar "
    "ucontext ulimit unistd utime utmp utmpx values wchar wctype wordexp ";

/// Macros, types, and what a program links statically.
constexpr std::string_view unexported =
    " CMPLX FILE INFINITY NAN _edata _end _etext _fini _init _start assert at_quick_exit atexit "
    "clock_t data_start div_t double_t edata end etext float_t fpclassify isfinite isgreater "
    "isgreaterequal isless islessequal islessgreater isnormal isunordered off_t pid_t "
    "pthread_atfork signbit sigsetjmp ssize_t time_t va_arg va_copy va_end va_list va_start ";

bool is_exported(const char* library, const std::string& name) {
  const std::unique_ptr<void, int (*)(void*)> handle(dlopen(library, RTLD_LAZY), dlclose);
  return handle && dlsym(handle.get(), name.c_str());
}

}  // namespace

std::optional<std::string> clash_with_c_library(const std::string& name) {
  const auto is_among = [&](std::string_view words) {
    return words.find(' ' + name + ' ') != std::string_view::npos;
  };
  if (is_exported(LIBC_SO, name) || is_exported(LIBM_SO, name) || is_among(unexported))
    return fmt::format("the function would replace its '{}' for the whole program", name);
  if (is_among(archives)) return fmt::format("lib{0}.a would hide its -l{0}", name);
  if (is_among(headers)) return fmt::format("{0}.h would hide its <{0}.h>", name);
  return std::nullopt;
}

}  // namespace sfjit::runtime
