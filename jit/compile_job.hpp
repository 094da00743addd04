// LLVM cannot be interrupted or unwound, so it runs on a thread of its own, which its caller can
// walk away from. The job then winds down at its next safe point, and frees what it holds.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "sfjit/cancellation.hpp"

namespace sfjit::jit {

class CompileJob;

/// Waits for `work`, and throws what it threw. A cancellation or a lack of memory is thrown at
/// once, so `work` must own all that it uses.
void run_job(std::function<void()> work, const sf::Cancellation* cancellation);

template <class Work>
auto run_job_for_result(Work work, const sf::Cancellation* cancellation) {
  const auto result = std::make_shared<std::optional<decltype(work())>>();
  run_job([result, work = std::move(work)] { result->emplace(work()); }, cancellation);
  return std::move(**result);
}

/// The calling thread's job, or null.
std::shared_ptr<const CompileJob> current_job();
/// Whether the job has yet to end, in this process, and someone still waits for it.
bool is_under_way(const CompileJob& job);

/// A point at which no lock is held, so that a `fork` may pass. Says whether to wind down.
bool stop_at_safe_point() noexcept;
/// The same, for code that may throw.
void safe_point();

/// For an allocation that must not fail and has: the job's caller is told that memory ran out, and
/// this thread sleeps before it tries again.
void wait_for_memory() noexcept;
/// For LLVM's fatal errors: the job's caller gets an InternalError, and this thread stops for good.
/// It returns only outside a job.
void halt_job(const char* reason) noexcept;

}  // namespace sfjit::jit
