#include "tools/fuzz/reducer.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "domains/exact.hpp"
#include "tools/fuzz/edits.hpp"
#include "tools/fuzz/guarded_memory.hpp"

namespace sfjit::fuzz {
namespace {

using namespace std::chrono_literals;

// A candidate is small, so a hang shows sooner than in the run itself.
constexpr auto patience_with_hangs = 2s;
constexpr auto time_allowed = 2min;
// An edit can turn a loop's bound into any int, and a long loop would look like a hang.
constexpr std::int64_t most_work = 30'000'000;
// Past this much, zeroing the data piece by piece would take too many trials.
constexpr std::size_t most_pieces = 64;

/// What must fall with every step, so that reduction ends.
auto weight(const Case& candidate) {
  std::int64_t links = 0, lanes = 0, data = 0;
  for (const ir::Op& op : candidate.kernel.ops) {
    op.for_each_use([&](ir::ValueId use) { links += candidate.kernel[use].is_listed() ? 1 : 0; });
    if (op.is_listed()) lanes += op.lanes();
  }
  for (const Launch& launch : candidate.launches) {
    data += launch.grid.x + launch.grid.y + launch.grid.z + launch.threads;
    for (const CaseArgument& argument : launch.arguments)
      data += argument.is_buffer() ? argument.value : argument.value != 0 ? 2 : 1;
    for (const auto& [type, elements] : launch.memory)
      data += 2 * std::ssize(elements) - std::ranges::count(elements, 0);
  }
  return std::tuple(candidate.launches.size(), op_count(candidate.kernel), links, lanes, data);
}

class WorkLimit : public domains::Exact {
 public:
  using Exact::Exact;

  bool is_spent() const { return work_ > most_work; }
  /// It is asked after each op and each trip, so an empty loop counts too.
  bool has_stopped() { return ++work_ > most_work || Exact::has_stopped(); }
  void open(ir::ValueId id, std::int64_t lane, Lane live) {
    ++work_;
    Exact::open(id, lane, live);
  }

 private:
  std::int64_t work_ = 0;
};

/// The work is counted by running, since trips may depend on the data.
bool is_affordable(const Case& candidate) {
  return std::ranges::all_of(candidate.launches, [&](const Launch& launch) {
    const GuardedMemory memory(launch);
    const ir::Invocation invocation{launch.grid, memory.arguments()};
    WorkLimit run(candidate.kernel, invocation);
    domains::Walker(candidate.kernel, invocation, run).run();
    return !run.is_spent();
  });
}

class Reducer {
 public:
  Reducer(Case failing, const Tamper& tamper, Sandbox::Clock::duration patience)
      : best_(std::move(failing)),
        sandbox_(tamper, best_.finding == hang ? patience_with_hangs : patience) {}

  Case run() {
    for (const Launch& launch : std::vector(best_.launches)) {
      if (try_case(Case{best_.kernel, {launch}, best_.backend, {}, best_.core})) break;
    }
    if (best_.launches.size() != 1) return best_;
    for (auto before = weight(best_);; before = weight(best_)) {
      shrink_launch();
      cut_tail();
      shrink_ops();
      shrink_tiles();
      if (weight(best_) == before) break;
    }
    shrink_data();
    return best_;
  }

 private:
  bool try_case(std::optional<Case> candidate) {
    if (!candidate || weight(*candidate) >= weight(best_) || Sandbox::Clock::now() > deadline_ ||
        !is_affordable(*candidate))
      return false;
    candidate->finding = sandbox_.run(*candidate).finding;
    // A candidate that is only slow must not take the place of a true finding.
    if (candidate->finding.empty() || (candidate->finding == hang && best_.finding != hang))
      return false;
    best_ = std::move(*candidate);
    return true;
  }

  template <class Change>
  bool try_launch(Change change) {
    Case candidate = best_;
    change(candidate.launches[0]);
    return try_case(std::move(candidate));
  }

  void shrink_launch() {
    try_launch([](Launch& launch) { launch.threads = 1; });
    for (const auto axis : {&sf::Dim3::z, &sf::Dim3::y, &sf::Dim3::x}) {
      for (std::int64_t size = 1; size < best_.launches[0].grid.*axis; ++size) {
        try_launch([&](Launch& launch) { launch.grid.*axis = size; });
      }
    }
    try_case(last_program_alone(best_));
  }

  void cut_tail() {
    for (ir::ValueId cut = best_.kernel.size() / 2; cut > 2; cut /= 2) {
      while (cut < best_.kernel.size() &&
             try_case(without_ops(best_, best_.kernel.size() - cut, best_.kernel.size()))) {
      }
    }
  }

  /// From the last op back, since dropping a user may free all that it used.
  void shrink_ops() {
    for (ir::ValueId passed = 0; passed < best_.kernel.size();) {
      const Case from = best_;
      const std::vector<Edit> edits = edits_of_op(from, from.kernel.size() - 1 - passed);
      if (std::ranges::none_of(edits, [&](const Edit& edit) { return try_case(edit()); })) ++passed;
    }
  }

  void shrink_tiles() {
    std::set<std::int64_t> sizes;
    for (const ir::Op& op : best_.kernel.ops)
      sizes.insert(op.type.shape.sizes().begin(), op.type.shape.sizes().end());
    for (const std::int64_t size : sizes) {
      for (const std::int64_t smaller : std::set<std::int64_t>{1, 2, 3, size / 4, size / 2}) {
        if (smaller < 1 || smaller >= size) continue;
        if (try_case(resized(best_, size, smaller, 0)) ||
            try_case(resized(best_, size, smaller, size - smaller)))
          break;
      }
    }
  }

  void shrink_data() {
    try_case(without_unused_inputs(best_));
    for (std::size_t at = 0; at < best_.launches[0].arguments.size(); ++at) {
      const CaseArgument argument = best_.launches[0].arguments[at];
      try_launch([&](Launch& launch) { launch.arguments[at].value = 0; });
      for (std::int64_t cut = argument.is_buffer() ? argument.value / 2 : 0; cut > 0;
           cut = cut == 1 ? 0 : (cut + 1) / 2) {
        try_launch([&](Launch& launch) {
          launch.arguments[at].value = std::max<std::int64_t>(launch.arguments[at].value - cut, 0);
        });
      }
    }
    try_case(without_unused_inputs(best_));
    for (std::size_t block = 0; block < best_.launches[0].memory.size(); ++block) {
      const std::size_t size = best_.launches[0].memory[block].elements.size();
      for (std::size_t piece = std::bit_ceil(size); piece > size / most_pieces; piece /= 2) {
        for (std::size_t first = 0; first < size; first += piece) {
          try_launch([&](Launch& launch) {
            std::fill_n(&launch.memory[block].elements[first], std::min(piece, size - first), 0);
          });
        }
      }
    }
  }

  Case best_;
  Sandbox sandbox_;
  Sandbox::Clock::time_point deadline_ = Sandbox::Clock::now() + time_allowed;
};

}  // namespace

Case reduce(Case failing, const Tamper& tamper, Sandbox::Clock::duration patience) {
  return Reducer(std::move(failing), tamper, patience).run();
}

}  // namespace sfjit::fuzz
