// A system that runs short, or says no.
#include <fmt/core.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <fstream>

#include "test/hosts/host.hpp"

namespace {

using namespace host;

void limit_memory(rlim_t spare_bytes) {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit limit{
      spare_bytes == RLIM_INFINITY ? spare_bytes : pages * getpagesize() + spare_bytes,
      RLIM_INFINITY};
  expect(setrlimit(RLIMIT_AS, &limit) == 0);
}

std::ptrdiff_t mappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator(maps), {}, '\n');
}

/// Exits with 0 if the compile ran out of memory, and with 10 if it fitted.
[[noreturn]] void compile_with(rlim_t spare_bytes) {
  const char* const source = R"(@sf.jit
def f(x, n):
  v = x[0]
  for k in range(1000): v = (v * x[k * k % 7] + x[(k * n) % 5]) if k % 3 else sf.maximum(v, x[k % 11])
  x[0] = v + 0.25
)";
  sfjit_kernel* kernel = nullptr;
  sfjit_buffer* x = nullptr;
  expect(sfjit_kernel_from_source(source, nullptr, nullptr, &kernel) == SFJIT_OK);
  expect(sfjit_buffer_alloc(11, &x) == SFJIT_OK);
  const sfjit_launch_options options{{1}};
  const std::array<sfjit_argument, 2> arguments{
      {{"x", SFJIT_ARG_BUFFER, x}, {"n", SFJIT_ARG_INT, nullptr, 3}}};

  limit_memory(spare_bytes);
  const sfjit_status status = sfjit_launch(kernel, &options, arguments.data(), 2, nullptr);
  limit_memory(RLIM_INFINITY);
  fmt::print(stderr, "{} KiB to spare: {}\n", spare_bytes >> 10,
             status == SFJIT_OK ? "ok" : sfjit_error_message());
  if (status != SFJIT_OK) {
    expect(status == SFJIT_OUT_OF_MEMORY);
    expect(sfjit_launch(kernel, &options, arguments.data(), 2, nullptr) == SFJIT_OK);
  }
  expect(sfjit_buffer_codes(x)[0] == 8192);
  _exit(status == SFJIT_OK ? 10 : 0);
}

void compile_with_less_and_less(std::initializer_list<rlim_t> spare_mebibytes) {
  int failures = 0;
  for (const rlim_t spare : spare_mebibytes) {
    const pid_t child = fork();
    if (child == 0) compile_with(spare << 20);
    int status = -1;
    expect(waitpid(child, &status, 0) == child && WIFEXITED(status));
    expect(WEXITSTATUS(status) == 0 || WEXITSTATUS(status) == 10);
    failures += WEXITSTATUS(status) == 0 ? 1 : 0;
  }
  expect(failures > 0);
}

HOST(memory_runs_out_in_the_first_compile) { compile_with_less_and_less({100, 70, 50, 35, 20, 5}); }

HOST(memory_runs_out_in_a_later_compile) {
  count(counter(), 1);
  compile_with_less_and_less({60, 30, 20, 10, 1});
}

HOST(the_mappings_run_out) {
  count(counter(), 1);
  const std::array kernels{counter(1), counter(2), counter(3), counter(4)};
  std::size_t limit = 0;
  std::ifstream("/proc/sys/vm/max_map_count") >> limit;
  if (limit > 1 << 21) skip("so many mappings would use up the machine's memory");
  const std::size_t page = getpagesize(), size = 2 * limit * page;
  auto* const pages =
      static_cast<char*>(mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  // In a few layouts of the address space one more kernel still fits, so try until one does not.
  char* next = pages;
  int ops = 0;
  std::string error;
  do {
    while (mprotect(next, page, PROT_READ) == 0) next += 2 * page;
    ++ops;
    error = error_of([&] { count(kernels[ops - 1], 2, ops); });
  } while (error == "no error" && ops < std::ssize(kernels));
  munmap(pages, size);
  expect_in(error, "SFLaunchError");
  expect_in(error, "raise vm.max_map_count");
  count(kernels[ops - 1], 2, ops);
}

HOST(executable_memory_is_forbidden) {
  // As systemd's MemoryDenyWriteExecute does it.
  auto rules = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  });
  const sock_fprog filter{rules.size(), rules.data()};
  expect(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  expect(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
  expect_in(error_of([] { count(counter(), 1); }),
            "SFLaunchError: the system's policy forbids this process executable memory");
  count(counter(), 1, 1, {.backend = sf::Backend::interp});
}

HOST(a_constexpr_takes_ever_new_values) {
  const sf::Kernel kernel = counter();
  const auto specialize = [&](int first, int stop) {
    for (int value = first; value < stop; ++value) {
      count(kernel, value);
      expect(count(kernel, 0).cache == sf::CacheOutcome::memory);
    }
    return mappings();
  };
  const std::ptrdiff_t early = specialize(0, 300), late = specialize(300, 400);
  expect(late <= early + 4);
  expect(count(kernel, 1).cache == sf::CacheOutcome::miss);
}

}  // namespace
