#include "runtime/launch/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>

#include "files/text.hpp"
#include "support/place.hpp"

namespace sfjit::runtime {
namespace {

namespace fs = std::filesystem;

constexpr int most_threads = CPU_SETSIZE;

/// Not a static with a guard, which a `fork` could leave locked in the child.
template <class Read>
std::optional<int> read_once(Read read) {
  constexpr int unread = -1, none = 0;
  static std::atomic<int> known = unread;
  if (known == unread) known = read().value_or(none);
  return known == none ? std::nullopt : std::optional(known.load());
}

/// A group without a limit says "max" or -1, and one that is not mounted here says nothing.
std::optional<int> limit_of(const fs::path& group, bool is_version_2) {
  std::int64_t quota = 0, period = 0;
  if (is_version_2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<std::int64_t>((quota - 1) / period + 1, most_threads));
}

}  // namespace

std::optional<int> threads_from_environment() {
  return read_once([]() -> std::optional<int> {
    const char* text = std::getenv("SFJIT_THREADS");
    if (!text || *text == 0) return std::nullopt;
    const std::int64_t count = parse_integer(text).value_or(0);
    if (count < 1 || count > most_threads)
      refuse("SFJIT_THREADS={} should be a number from 1 to {}", text, most_threads);
    return static_cast<int>(count);
  });
}

std::optional<int> cgroup_cpu_limit(const fs::path& root) {
  std::optional<int> least;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is "ID:CONTROLLER,...:/GROUP", and version 2 names no controller.
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    fs::path folder = root / (is_version_2 ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    for (const fs::path& step : fs::path("." + group)) {
      const std::optional<int> limit = limit_of(folder /= step, is_version_2);
      if (limit && (!least || *limit < *least)) least = limit;
    }
  }
  return least;
}

int core_count() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return std::min(cores, read_once([] { return cgroup_cpu_limit(); }).value_or(cores));
}

void check_threads(int most) {
  if (most < 0) refuse("the number of threads cannot be {}", most);
  threads_from_environment();
}

int thread_count(int most) {
  const std::optional<int> chosen = threads_from_environment();
  if (most == 0) return chosen ? *chosen : core_count();
  // Whoever asks for two gets them even on one core, so that the parallel path can be tested there.
  return std::min(most, chosen ? *chosen : std::max(core_count(), 2));
}

}  // namespace sfjit::runtime
