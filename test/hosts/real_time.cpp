// An audio callback, which may not allocate, lock or make a system call.
#include <dlfcn.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "test/hosts/host.hpp"

namespace {

using namespace host;

thread_local std::atomic<int>* offences = nullptr;

void note_offence() {
  if (offences) ++*offences;
}

/// Runs it on a thread that has never called the library, and that dies of any system call.
void as_a_callback(const std::function<void()>& body) {
  std::atomic<int> noted = 0;
  std::atomic<bool> has_returned = false;
  std::thread([&] {
    expect(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    offences = &noted;
    body();
    has_returned = true;
    syscall(SYS_exit, 0);
  }).join();
  expect(has_returned);
  expect(noted == 0);
}

// It has scratch memory, a helper, and a guard whose failure needs other code.
constexpr const char* mirror_source = R"(
@sf.autotune(configs=[{"B": 64}, {"B": 2048}], key=[])
@sf.jit
def mirror(x, out, gain, n, step, B: sf.constexpr):
    i = sf.program_id(0) * B + sf.arange(0, B)
    with sf.predicate(i < n):
        out[(n - 1 - i) * step] = sf.sqrt(x[i]) / gain
)";

HOST(a_prepared_launch_is_fit_for_a_callback) {
  for (const sf::Backend backend : {sf::Backend::jit, sf::Backend::portable}) {
    const sf::Buffer sample = sf::Device().alloc({256});
    const sf::PolicyScope warns(sf::Policy::all(sf::Action::warn));
    sf::PreparedLaunch launch =
        sf::Module::from_source(mirror_source)
            .kernel()
            .prepare({.grid = 4, .backend = backend}, sample, sample.copy(), 0.5, 256, 1);
    std::vector<std::int16_t> x(1000, 2048), out(2000);
    x[0] = 512;
    as_a_callback([&] {
      launch.set_input("x", x);
      launch.set_memory("out", out);
      launch.set("n", 1000);
      launch.set_grid(16);
      expect(launch.run().ok() && out[0] == 16384 && out[999] == 8192);
      launch.set("gain", 0.125);
      launch.set("step", 2);
      expect(launch.run().counters.saturated == 1000);
      launch.set("step", INT64_MAX);
      expect(launch.run().fault.has_value());
      launch.set("step", 1);
      launch.set("gain", 1e-9);
      launch.set_memory("out", x);
      expect(launch.run().counters.div0 == 1000);
    });
  }
}

HOST(a_prepared_launch_in_c_is_fit_for_a_callback) {
  sfjit_kernel* kernel = nullptr;
  sfjit_buffer* sample = nullptr;
  sfjit_prepared* prepared = nullptr;
  expect(sfjit_kernel_from_source(mirror_source, nullptr, nullptr, &kernel) == SFJIT_OK);
  expect(sfjit_buffer_alloc(64, &sample) == SFJIT_OK);
  const auto arguments = std::to_array<sfjit_argument>({{"x", SFJIT_ARG_BUFFER, sample},
                                                        {"out", SFJIT_ARG_BUFFER, sample},
                                                        {"gain", SFJIT_ARG_CODE, nullptr, 16384},
                                                        {"n", SFJIT_ARG_INT, nullptr, 64},
                                                        {"step", SFJIT_ARG_INT, nullptr, 1}});
  const sfjit_request request{sizeof request, {}, arguments.data(), arguments.size(), "cdiv(n, B)"};
  expect(sfjit_prepare(kernel, &request, &prepared) == SFJIT_OK);
  sfjit_kernel_free(kernel);
  sfjit_buffer_free(sample);

  std::vector<std::int16_t> x(64, 2048), out(64);
  as_a_callback([&] {
    sfjit_report report{sizeof report};
    expect(sfjit_prepared_set_input(prepared, "x", x.data(), 64) == SFJIT_OK);
    expect(sfjit_prepared_set_memory(prepared, "out", out.data(), 64) == SFJIT_OK);
    expect(sfjit_prepared_run(prepared, nullptr, &report) == SFJIT_OK && out[63] == 16384);
    const sfjit_argument gain{"gain", SFJIT_ARG_CODE, nullptr, 1};
    expect(sfjit_prepared_set(prepared, &gain) == SFJIT_OK);
    expect(sfjit_prepared_run(prepared, nullptr, &report) == SFJIT_OVERFLOW_ERROR);
    expect(report.result.counters.saturated == 64);
    expect_in(sfjit_error_message(), "saturated");
    expect(sfjit_prepared_set_memory(prepared, "out", out.data(), 63) == SFJIT_OK);
    expect(sfjit_prepared_run(prepared, nullptr, &report) == SFJIT_DEVICE_ERROR);
    expect(report.result.fault.offset == 63);
  });
  sfjit_prepared_free(prepared);
}

/// Two steps, with a state and a temporary that has to be cleared.
sf::Pipeline mirrors() {
  const sf::Kernel mirror = sf::Module::from_source(mirror_source).kernel();
  const auto chain = [&](const sf::Buffer& x) {
    const sf::Buffer last = sf::state({64}), out = sf::Device().alloc({128});
    mirror.launch({.grid = 1}, last, out, 0.75, 64, 2);
    mirror.launch({.grid = 1}, x, last, 0.5, 64, 1);
    return out;
  };
  return sf::record("mirrors", {"x"}, chain, sf::Device().alloc({64}));
}

HOST(a_prepared_pipeline_is_fit_for_a_callback) {
  for (const sf::Backend backend : {sf::Backend::jit, sf::Backend::portable}) {
    sf::PreparedPipeline prepared = mirrors().prepare({backend});
    std::vector<std::int16_t> x(64, 512), out(128, 7);
    as_a_callback([&] {
      expect(prepared.run({x}, {out}).ok() && out[0] == 0 && out[1] == 0);
      expect(prepared.run({x}, {out}).ok() && out[0] == 21845 && out[1] == 0);
      prepared.reset();
      x[5] = 16384;
      const sf::PreparedPipeline::Result result = prepared.run({x}, {out});
      expect(!result.ok() && result.step == 1 && result.counters.saturated == 1);
    });
  }
}

HOST(a_prepared_pipeline_in_c_is_fit_for_a_callback) {
  const std::string bytes = mirrors().to_bytes();
  sfjit_pipeline* pipeline = nullptr;
  sfjit_prepared_pipeline* prepared = nullptr;
  expect(sfjit_pipeline_from_bytes(bytes.data(), bytes.size(), &pipeline) == SFJIT_OK);
  expect(sfjit_pipeline_prepare(pipeline, nullptr, &prepared) == SFJIT_OK);
  sfjit_pipeline_free(pipeline);

  std::vector<std::int16_t> x(64, 512), out(128);
  as_a_callback([&] {
    const sfjit_input input{x.data(), x.size() * 2};
    const sfjit_output output{out.data(), out.size() * 2};
    const auto run = [&] {
      return sfjit_prepared_pipeline_run(prepared, &input, 1, &output, 1, nullptr, nullptr);
    };
    expect(run() == SFJIT_OK && out[0] == 0);
    expect(run() == SFJIT_OK && out[0] == 21845);
    sfjit_prepared_pipeline_reset(prepared);
    x[5] = 16384;
    expect(run() == SFJIT_OVERFLOW_ERROR);
    expect_in(sfjit_error_message(), "step 2 of 'mirrors'");
  });
  sfjit_prepared_pipeline_free(prepared);
}

template <class Lock>
int note_and_pass_on(const char* name, Lock* lock) {
  note_offence();
  return reinterpret_cast<int (*)(Lock*)>(dlsym(RTLD_NEXT, name))(lock);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*): the names are libc's.
extern "C" {

void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_memalign(size_t, size_t);
void __libc_free(void*);

void* malloc(size_t size) noexcept { return note_offence(), __libc_malloc(size); }
void* calloc(size_t count, size_t size) noexcept {
  return note_offence(), __libc_calloc(count, size);
}
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return note_offence(), __libc_memalign(alignment, size);
}
void free(void* memory) noexcept { return note_offence(), __libc_free(memory); }

int pthread_mutex_lock(pthread_mutex_t* lock) noexcept { return note_and_pass_on(__func__, lock); }
int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  return note_and_pass_on(__func__, lock);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-*)
