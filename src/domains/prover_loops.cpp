// A loop whose bounds depend on the data has trips that may not happen. After such a trip, the
// carries and the memory may be as it left them, or as they were before.
#include "domains/prover.hpp"

namespace sfjit::domains {
namespace {

/// With more, in nested loops together, running each would take too long.
constexpr std::int64_t most_doubtful_trips = 256;

}  // namespace

void Prover::run_loop(const Loop<Bounds>& loop) {
  const Span lower = loop.lower.range, upper = loop.upper.range;
  if (lower.is_point() && upper.is_point()) return loop.run(lower.low, upper.low, known);
  const Wide most = Wide{upper.high} - lower.low,
             doubtful = most - std::max<Wide>(Wide{upper.low} - lower.high, 0);
  if (most <= 0) return;
  if (doubtful * doubtful_trips_ > most_doubtful_trips) return run_any_trips(loop);

  const std::int64_t outer = doubtful_trips_;
  doubtful_trips_ *= static_cast<std::int64_t>(doubtful);
  const auto trips = static_cast<double>(most);
  for (std::int64_t index = lower.low; index < upper.high && !has_stopped_; ++index) {
    const auto done = static_cast<double>(Wide{index} - lower.low);
    if (lower.high <= index && index < upper.low) {
      loop.trip(known(index), done, trips);
    } else {
      run_doubtful_trip(loop, index, done, trips);
    }
  }
  doubtful_trips_ = outer;
}

void Prover::run_doubtful_trip(const Loop<Bounds>& loop, std::int64_t index, double done,
                               double trips) {
  std::vector<Span> before;
  for (const auto& [type, lanes] : loop.carries) {
    for (const Bounds& lane : *lanes) before.push_back(lane.range);
  }
  ++doubtful_depth_;
  loop.trip(known(index), done, trips);
  --doubtful_depth_;
  auto skipped = before.begin();
  for (const auto& [type, lanes] : loop.carries) {
    for (Bounds& lane : *lanes) {
      const Span range = lane.range.hull(*skipped++);
      lane = type == ir::DType::boolean ? Bounds{range} : fresh(range);
    }
  }
}

/// One trip stands for all, with any index, and with anything in all that a trip can change.
void Prover::run_any_trips(const Loop<Bounds>& loop) {
  const auto forget_carries = [&] {
    for (const auto& [type, lanes] : loop.carries) {
      const Span any = type == ir::DType::sf16 ? Span::of(value_range(ElementType::sf16)) : Span();
      for (Bounds& lane : *lanes)
        lane = type == ir::DType::boolean ? Bounds{either_truth} : fresh(any);
    }
  };
  for (const ir::Op& op : loop.body) {
    if (!op.is_store()) continue;
    const auto [memory, start, size, elements] = window_of(op);
    if (size > 0) memory->may_write({start, start + size - 1}, elements);
  }
  forget_carries();
  ++doubtful_depth_;
  loop.trip(fresh({loop.lower.range.low, loop.upper.range.high - 1}), 0, 1);
  --doubtful_depth_;
  forget_carries();
}

}  // namespace sfjit::domains
