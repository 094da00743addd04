#include "runtime/executable.hpp"

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <mutex>
#include <numeric>

#include "analysis/cost.hpp"
#include "analysis/independence.hpp"
#include "interp/interpreter.hpp"
#include "runtime/abi.hpp"
#include "runtime/helpers/imports.hpp"
#include "runtime/policy.hpp"
#include "runtime/thread_pool.hpp"
#include "sfjit/kernel.hpp"
#include "support/access.hpp"
#include "support/counters.hpp"

std::string_view sf::builtins_header() {
  static constexpr char text[] =
#include "sf16_builtins.inc"
      ;
  return text;
}

namespace sfjit::runtime {
namespace {

static_assert(sizeof(ir::Argument) == sizeof(sf_argument) &&
              offsetof(ir::Argument, value) == offsetof(sf_argument, value));

int vector_lanes() {
  static const int lanes = jit::target().has("avx512bw") ? 32 : jit::target().has("avx2") ? 16 : 8;
  return lanes;
}

std::span<const jit::Import> helper_imports() {
  if (vector_lanes() == 32) return helpers::avx512::imports();
  return vector_lanes() == 16 ? helpers::avx2::imports() : helpers::sse2::imports();
}

/// The calling thread's block, which only grows, so that a warm launch allocates nothing.
char* thread_scratch(std::size_t bytes) {
  // Loops read whole vectors past a tile's end.
  constexpr std::size_t alignment = 64, margin = 1024;
  thread_local std::unique_ptr<void, void (*)(void*)> block(nullptr, std::free);
  thread_local std::size_t size = 0;
  if (bytes + margin > size) {
    block.reset(std::calloc(bytes + margin + alignment, 1));
    size = block ? bytes + margin : 0;
  }
  void* start = block.get();
  std::size_t room = size + alignment;
  return start ? static_cast<char*>(std::align(alignment, size, start, room)) : nullptr;
}

}  // namespace

/// Runs ranges of programs on one thread.
class Executable::Worker {
 public:
  Worker(const Executable& executable, const ir::Invocation& invocation)
      : entry_(reinterpret_cast<decltype(&sf_kernel)>(executable.code_->entry())),
        grid_(invocation.grid) {
    static const sf::Cancellation never;
    const sf::Cancellation& cancellation =
        invocation.cancellation ? *invocation.cancellation : never;
    context_.arguments = reinterpret_cast<const sf_argument*>(invocation.arguments.data());
    context_.scratch = thread_scratch(executable.scratch_bytes_);
    context_.cancelled = reinterpret_cast<const volatile int*>(&sf::Access::flag(cancellation));
  }

  bool has_scratch() const { return context_.scratch != nullptr; }

  /// Returns whether they all ran to their end.
  bool run(std::int64_t first, std::int64_t stop) {
    while (first < stop && status_ == SF_DONE) {
      const std::int64_t row = first / grid_.x, x = first % grid_.x,
                         count = std::min(stop - first, grid_.x - x);
      context_.program[0] = x;
      context_.program[1] = row % grid_.y;
      context_.program[2] = row / grid_.y;
      context_.stop = x + count;
      status_ = entry_(&context_);
      first += count;
    }
    return status_ == SF_DONE;
  }

  void report(ir::Outcome& outcome, std::uint64_t& routes) const {
    const sf_context& cx = context_;
    const auto total = [](std::uint64_t scalar, const auto& lanes) {
      return std::accumulate(std::begin(lanes), std::end(lanes), scalar);
    };
    accumulate(outcome.counters,
               {cx.programs, cx.lane_ops, cx.macs, cx.loads, cx.stores, cx.barriers,
                total(cx.events.saturated, cx.lanes.saturated),
                total(cx.events.underflow, cx.lanes.underflow),
                total(cx.events.div0, cx.lanes.div0), total(cx.events.invalid, cx.lanes.invalid)});
    routes |= cx.paths;
    outcome.cancelled = outcome.cancelled || status_ == SF_CANCELLED;
    if (status_ == SF_FAULT) {
      outcome.trap = {static_cast<ir::ValueId>(cx.fault_op),
                      {cx.program[0], cx.program[1], cx.program[2]},
                      cx.fault_offset};
    }
  }

 private:
  alignas(64) sf_context context_{};
  decltype(&sf_kernel) entry_;
  sf::Dim3 grid_;
  int status_ = SF_DONE;
};

emit::Emitted emit_c(const ir::Kernel& kernel, sf::Backend backend) {
  return backend == sf::Backend::portable ? emit::portable_c(kernel)
                                          : emit::vector_c(kernel, vector_lanes());
}

jit::Unit unit_of(const emit::Emitted& emitted, std::string_view header) {
  jit::Unit unit = jit::make_unit(emitted.source, header, jit::target());
  if (emitted.wraps) unit.flags.insert(unit.flags.end(), {"-fwrapv", "-fwrapv-pointer"});
#ifdef SFJIT_CHECK_GENERATED_C
  // A build with UBSan checks the generated C too. It traps, since no runtime is linked in.
  const std::string checks = std::string(
                                 "alignment,array-bounds,float-cast-overflow,integer-divide-by-"
                                 "zero,null,shift-base,shift-exponent") +
                             (emitted.wraps ? "" : ",pointer-overflow,signed-integer-overflow");
  unit.flags.insert(unit.flags.end(), {"-fsanitize=" + checks, "-fsanitize-trap=" + checks});
#endif
  return unit;
}

Executable::Executable(const ir::Kernel& kernel, sf::Backend backend) : kernel_(kernel) {
  if (backend != sf::Backend::interp) load(emit_c(kernel, backend), sf::builtins_header());
}

Executable::Executable(const ir::Kernel& kernel, const emit::Emitted& emitted,
                       std::string_view header)
    : kernel_(kernel) {
  load(emitted, header);
}

void Executable::load(const emit::Emitted& emitted, std::string_view header) {
  const jit::Loaded loaded =
      jit::load({unit_of(emitted, header), helper_imports(), emit::entry_name, kernel_.name});
  code_ = loaded.code;
  cache_outcome_ = loaded.outcome;
  scratch_bytes_ = emitted.scratch_bytes;
  const auto costs = analysis::region_costs(kernel_);
  work_per_program_ = costs.size() > 1 ? HUGE_VAL : analysis::work_of(costs.at(ir::no_value));
  if (!loaded.warning.empty()) warn(loaded.warning);
}

Schedule Executable::schedule(const ir::Invocation& invocation, const Threading& threading) const {
  constexpr const char* too_small = "it is too small to gain from threads";
  const std::int64_t programs = invocation.programs();
  if (!code_) return {1, "the interpreter runs in order"};
  if (programs == 1) return {1, "it has one program"};
  const int most =
      threading.most > 0 ? std::min(threading.most, std::max(core_count(), 2)) : core_count();
  if (most == 1) return {1, "it has one thread"};
  if (work_per_program_ * static_cast<double>(programs) < threading.least_work)
    return {1, too_small};
  analysis::Independence proof = analysis::prove_independence(kernel_, invocation);
  if (!proof.obstacle.empty()) return {1, "", std::move(proof.obstacle)};
  if (proof.work < threading.least_work) return {1, too_small};
  return {static_cast<int>(std::min<std::int64_t>(most, programs))};
}

ir::Outcome Executable::run(const ir::Invocation& invocation, const Threading& threading,
                            std::uint64_t* routes) const {
  if (!code_) return interp::run(kernel_, invocation);
  std::uint64_t unwanted = 0;
  Worker worker(*this, invocation);
  if (!worker.has_scratch())
    refuse("there is not enough memory for {} bytes of scratch", scratch_bytes_);
  if (const int threads = schedule(invocation, threading).threads; threads > 1) {
    return run_in_parallel(invocation, threads, routes ? *routes : unwanted);
  }
  ir::Outcome outcome;
  worker.run(0, invocation.programs());
  worker.report(outcome, routes ? *routes : unwanted);
  return outcome;
}

ir::Outcome Executable::run_in_parallel(const ir::Invocation& invocation, int threads,
                                        std::uint64_t& routes) const {
  // Enough shares that a thread which starts late, or runs slowly, leaves little to wait for.
  constexpr std::int64_t shares_per_thread = 32;
  const std::int64_t programs = invocation.programs();
  const std::int64_t share = std::max<std::int64_t>(1, programs / (shares_per_thread * threads));
  // Shares go out from the last to the first, so a wrong proof shows even if one thread takes all.
  std::atomic<std::int64_t> left{programs};
  std::mutex mutex;
  ir::Outcome outcome;
  outcome.threads = threads;
  run_on_threads(threads - 1, [&] {
    Worker worker(*this, invocation);
    for (bool going = worker.has_scratch(); going;) {
      const std::int64_t stop = left.fetch_sub(share, std::memory_order_relaxed);
      going = stop > 0 && worker.run(std::max<std::int64_t>(stop - share, 0), stop);
    }
    const std::scoped_lock lock(mutex);
    worker.report(outcome, routes);
  });
  return outcome;
}

}  // namespace sfjit::runtime
