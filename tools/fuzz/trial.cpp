#include "tools/fuzz/trial.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <numeric>
#include <system_error>

#include "interp/interpreter.hpp"
#include "loops/verifier.hpp"
#include "runtime/launch/executable.hpp"
#include "runtime/reports/compare.hpp"
#include "sfjit/kernel.hpp"
#include "support/wrapping.hpp"

namespace sfjit::fuzz {
namespace {

/// Codes between two pages that fault, flush against one of them.
class GuardedBlock {
 public:
  GuardedBlock(std::span<const std::int16_t> codes, bool guard_after) {
    const std::int64_t page = sysconf(_SC_PAGESIZE), usable = round_up(2 * std::ssize(codes), page);
    bytes_ = usable + 2 * page;
    mapping_ = mmap(nullptr, bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping_ == MAP_FAILED)
      throw std::system_error(errno, std::generic_category(), "cannot map a buffer");
    pages_ = {static_cast<std::int16_t*>(mapping_) + page / 2,
              static_cast<std::size_t>(usable / 2)};
    mprotect(pages_.data(), usable, PROT_READ | PROT_WRITE);
    data_ = (guard_after ? pages_.last(codes.size()) : pages_).data();
    std::ranges::fill(pages_, canary);
    std::ranges::copy(codes, data_);
  }
  ~GuardedBlock() { munmap(mapping_, bytes_); }
  GuardedBlock(const GuardedBlock&) = delete;
  GuardedBlock& operator=(const GuardedBlock&) = delete;

  std::int16_t* data() const { return data_; }
  bool operator==(const GuardedBlock& other) const {
    return std::ranges::equal(pages_, other.pages_);
  }

 private:
  static constexpr std::int16_t canary = 0x5A5A;

  void* mapping_;
  std::size_t bytes_;
  std::span<std::int16_t> pages_;
  std::int16_t* data_;
};

/// One backend's own copy of a launch's memory.
struct Memory {
  std::list<GuardedBlock> blocks;
  std::vector<ir::RawArgument> arguments;

  explicit Memory(const Launch& launch) {
    for (const auto& codes : launch.memory) blocks.emplace_back(codes, launch.guard_after);
    for (const CaseArgument& argument : launch.arguments) {
      arguments.push_back({argument.is_buffer()
                               ? std::next(blocks.begin(), argument.block)->data() + argument.start
                               : nullptr,
                           argument.value});
    }
  }
};

void add_to(std::span<std::uint64_t> totals, std::span<const std::uint64_t> counts) {
  std::ranges::transform(totals, counts, totals.begin(), std::plus());
}

std::string compare(const Case& tested, const runtime::Executable& executable, const Launch& launch,
                    Coverage& coverage) {
  const Memory oracle(launch), memory(launch);
  const ir::Outcome expected = interp::run(tested.kernel, {launch.grid, oracle.arguments});
  std::uint64_t routes = 0;
  const ir::Outcome outcome =
      executable.run({launch.grid, memory.arguments}, {launch.threads, /*least_work=*/0}, &routes);

  ++coverage.launches;
  if (outcome.threads > 1) ++coverage.parallel;
  if (expected.trap)
    ++coverage.faults[static_cast<std::size_t>(fault_kind(tested.kernel[expected.trap->op]))];
  for (std::size_t route = 0; route < coverage.routes.size(); ++route)
    coverage.routes[route] += routes >> route & 1;
  return runtime::first_difference(tested.kernel, {expected, oracle.arguments},
                                   {outcome, memory.arguments}, tested.backend)
      .value_or(memory.blocks == oracle.blocks ? "" : "memory outside every buffer was written");
}

}  // namespace

Coverage& Coverage::operator+=(const Coverage& other) {
  kernels += other.kernels;
  launches += other.launches;
  parallel += other.parallel;
  add_to(ops, other.ops);
  add_to(faults, other.faults);
  add_to(paths, other.paths);
  add_to(routes, other.routes);
  return *this;
}

std::uint64_t Coverage::faulted() const {
  return std::accumulate(faults.begin(), faults.end(), std::uint64_t{0});
}

Verdict run_trial(const Case& tested, const Tamper& tamper) {
  // While only the data changes, the reducer's next trial finds this code in the memory cache.
  thread_local std::shared_ptr<const runtime::Executable> previous;
  Verdict verdict;
  verdict.coverage.kernels = 1;
  for (const ir::Op& op : tested.kernel.ops)
    verdict.coverage.ops[static_cast<std::size_t>(op.opcode)] = 1;
  try {
    const auto observe = [&](std::string_view pass, loops::Function& function) {
      loops::verify(function, pass);
      if (tamper) tamper(pass, function);
      for (const loops::Note& note : function.notes)
        verdict.coverage.paths[static_cast<std::size_t>(note.path)] = 1;
    };
    auto executable = std::make_shared<const runtime::Executable>(
        runtime::Recipe{.kernel = std::make_shared<const ir::Kernel>(tested.kernel),
                        .backend = tested.backend,
                        .observer = observe});
    previous = executable;
    for (const Launch& launch : tested.launches) {
      verdict.finding = compare(tested, *executable, launch, verdict.coverage);
      if (!verdict.finding.empty()) break;
    }
  } catch (const std::exception& error) {
    verdict.finding = error.what();
  }
  return verdict;
}

}  // namespace sfjit::fuzz
