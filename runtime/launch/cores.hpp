// How many threads the system and the user allow.
#pragma once

#include <filesystem>
#include <optional>

namespace sfjit::runtime {

/// What SFJIT_THREADS said when it was first read. A wrong value is a LaunchError.
std::optional<int> threads_from_environment();

/// The cores' worth of time that the process's control groups allow, rounded up, if they limit it.
std::optional<int> cgroup_cpu_limit(const std::filesystem::path& root = "/");

/// The cores that the calling thread may run on now, within that limit.
int core_count();

/// Refuses a wrong request or SFJIT_THREADS, for every launch and not only for a large one.
void check_threads(int most);

/// For a launch that asks for at most `most`, or with 0 for all that there are.
int thread_count(int most = 0);

}  // namespace sfjit::runtime
