// The prover's values and memory. Its loops are in prover_loops.cpp.
#include "domains/prover.hpp"

namespace sfjit::domains {
namespace {

using ir::DType;
using ir::Opcode;
using Cell = BoundedMemory::Cell;

constexpr Interval codes = value_range(ElementType::sf16);

std::shared_ptr<BoundedBuffers> buffers_of(const ir::Kernel& kernel, const ir::Invocation& launch,
                                           const Ranges& ranges) {
  auto buffers = std::make_shared<BoundedBuffers>(ir::Regions(kernel, launch.arguments));
  for (std::size_t at = 0; at < ranges.size(); ++at) {
    const auto [data, size] = launch.arguments[at];
    if (ranges[at] && data)
      buffers->set_range({data, size, kernel.parameters[at].element}, *ranges[at]);
  }
  return buffers;
}

}  // namespace

Prover::Prover(const ir::Kernel& kernel, const ir::Invocation& launch, const Ranges& ranges)
    : Prover(kernel, launch, ranges, buffers_of(kernel, launch, ranges)) {}

Prover::Prover(const ir::Kernel& kernel, const ir::Invocation& launch, const Ranges& ranges,
               std::shared_ptr<BoundedBuffers> buffers)
    : kernel_(kernel),
      launch_(launch),
      ranges_(ranges),
      buffers_(std::move(buffers)),
      shared_(kernel.shared.size()),
      tallies_(kernel.ops.size()),
      tallied_(kernel.ops.size(), Span{1, 0}) {
  for (const auto& table : kernel.tables) {
    std::vector<Cell> cells;
    cells.reserve(table->size());
    for (const std::int64_t entry : table->entries()) cells.push_back({{entry, entry}});
    tables_.emplace_back(std::move(cells));
  }
  for (const ir::Op& op : kernel.ops)
    windows_.push_back(op.is(ir::OpClass::access) ? window_of(op) : Window());
}

Prover::Window Prover::window_of(const ir::Op& access) {
  Window window{.size = memory_size(kernel_, access, launch_),
                .elements = Span::of(value_range(kernel_.element_of(access)))};
  if (!access.is_on_buffer()) {
    window.memory = &(access.is_shared() ? shared_ : tables_)[access.immediate];
  } else if (window.size > 0) {
    const auto [region, start] = buffers_->regions().find(launch_.arguments[access.immediate].data);
    window.memory = &(*buffers_)[region];
    window.start = start;
  }
  return window;
}

Symbol Prover::symbol_of(std::size_t parameter, std::int64_t element) const {
  if (kernel_.parameters[parameter].kind != ir::ParameterKind::buffer)
    return BoundedBuffers::symbol_of_scalar(parameter);
  return buffers_->symbol_at(launch_.arguments[parameter].data) + element;
}

Bounds Prover::source(ir::ValueId id) const {
  const ir::Op& op = kernel_[id];
  if (op.opcode == Opcode::constant) return known(op.immediate);
  const std::optional<Span>& range = ranges_[op.immediate];
  if (!range) return known(launch_.arguments[op.immediate].value);
  return {*range, range->is_point() ? 0 : symbol_of(op.immediate, 0)};
}

void Prover::start_program(std::int64_t index) {
  program_ = index;
  for (std::size_t at = 0; at < shared_.size(); ++at)
    shared_[at] = BoundedMemory(std::vector<Cell>(kernel_.shared[at].size));
}

void Prover::suspect(unsigned hazards, double excess, Symbol symbol, bool is_upward) {
  ProofTally& tally = tallies_[id_];
  latest_ = {excess, program_, hazards == fault ? std::nullopt : std::optional(lane_), symbol,
             is_upward};
  if (tally.hazards == 0) tally.order = ++ops_in_doubt_;
  if (tally.hazards == 0 || excess > tally.worst.excess) tally.worst = latest_;
  tally.hazards |= hazards;
}

void Prover::hold_to(const Interval& limits, unsigned hazard, const Interval& value,
                     Symbol symbol) {
  if (value.within(limits)) return;
  const Wide over = value.high - limits.high, under = limits.low - value.low;
  suspect(hazard, static_cast<double>(std::max(over, under)), symbol, over >= under);
}

void Prover::check_divisor(ir::ValueId id, const Bounds& divisor) {
  if (!divisor.range.wide().contains(0)) return;
  id_ = id;
  suspect(fault, 1, divisor.symbol, divisor.range.high == 0);
  if (divisor.is_known()) has_stopped_ |= doubtful_depth_ == 0;
}

void Prover::check_offset(ir::ValueId id, const Bounds& offset, const Bounds& live) {
  const Interval offsets = given(live, true, offset).wide(), inside{0, windows_[id].size - 1};
  if (live.is_false() || offsets.within(inside)) return;
  id_ = id;
  hold_to(inside, fault, offsets, offset.symbol);
  if (live.is_true() && offsets.meet(inside).empty()) has_stopped_ |= doubtful_depth_ == 0;
}

Span Prover::reached_by(const Bounds& offset) const {
  const Window& window = windows_[id_];
  const Span offsets = given(*live_, true, offset).meet({0, window.size - 1});
  if (live_->is_false() || offsets.empty()) return {1, 0};
  return {window.start + offsets.low, window.start + offsets.high};
}

Bounds Prover::load(const Bounds& offset, const Bounds& other) {
  const Span offsets = reached_by(offset);
  if (offsets.empty()) return other;
  const auto [range, symbol] = windows_[id_].memory->read(offsets);
  tallies_[id_].unbounded = tallies_[id_].unbounded.hull(range.wide());
  if (!live_->is_true()) return fresh(range.hull(other.range));
  return symbol == 0 || range.is_point() ? fresh(range) : Bounds{range, symbol};
}

Bounds Prover::store(const Bounds& offset, const Bounds& value) {
  const Span offsets = reached_by(offset);
  if (offsets.empty()) return value;
  const Window& window = windows_[id_];
  const Span values = given(*live_, true, value), kept = values.clamped(window.elements);
  tallies_[id_].unbounded = tallies_[id_].unbounded.hull(values.wide());
  hold_to(window.elements.wide(), ir::saturated, values.wide(), value.symbol);
  if (live_->is_true() && offsets.is_point() && doubtful_depth_ == 0) {
    window.memory->write(offsets.low, {kept, kept == value.range ? value.symbol : 0});
  } else {
    window.memory->may_write(offsets, kept);
  }
  return value;
}

Bounds Prover::result_of(const Interval& unbounded, DType type) {
  if (type == DType::sf16) {
    return fresh(Span::of({std::clamp(unbounded.low, codes.low, codes.high),
                           std::clamp(unbounded.high, codes.low, codes.high)}));
  }
  return fresh(unbounded.within({}) ? Span::of(unbounded) : Span());
}

Bounds Prover::apply(Opcode opcode, DType type, const Bounds& a, const Bounds& b, const Bounds& c) {
  if (type == DType::boolean) return decide(opcode, a, b, c);
  return result_of(estimate(opcode, type, a, b, c).unbounded, type);
}

void Prover::tally(const Estimate& bounds, const Bounds& a, const Bounds& b, const Bounds& result) {
  Interval& all = tallies_[id_].unbounded;
  const Interval limits = type_ == DType::sf16 ? codes : Interval();
  if (!bounds.unbounded.within(all)) {
    all = all.hull(bounds.unbounded);
    if (!all.meet({}).empty()) tallied_[id_] = Span::of(all.meet({}));
  }
  hold_to(limits, type_ == DType::sf16 ? ir::saturated : wrap, bounds.unbounded, result.symbol);
  if (bounds.hazards == ir::invalid) suspect(ir::invalid, 1, a.symbol, false);
  if (bounds.hazards == ir::div0) suspect(ir::div0, 1, b.symbol, b.range.high == 0);
}

Bounds Prover::tallied_step(Opcode opcode, const Bounds& a, const Bounds& b, const Bounds& c,
                            const Interval& bound) {
  if (type_ == DType::boolean) return decide(opcode, a, b, c);
  const bool divides = opcode == Opcode::floordiv || opcode == Opcode::mod;
  if (divides && b.range == Span{0, 0}) return b;  // which no run gets past

  if (a.is_known() && b.is_known() && c.is_known()) {
    const Step exact = exact_step(opcode, type_, a.range.low, b.range.low, c.range.low);
    const Bounds result = known(exact.result);
    if (!live_->is_false())
      tally({Interval::of(exact.unbounded), exact.events & (ir::div0 | ir::invalid)}, a, b, result);
    return result;
  }
  const auto narrowed = [&](Estimate wide) {
    // They can be apart only where no run gets without a hazard.
    if (!wide.unbounded.meet(bound).empty()) wide.unbounded = wide.unbounded.meet(bound);
    return wide;
  };
  const Estimate bounds = narrowed(estimate(opcode, type_, a, b, c));
  const Bounds result = opcode == Opcode::to_code ? a
                        : opcode == Opcode::where && a.is_known()
                            ? (a.is_true() ? b : c)
                            : result_of(bounds.unbounded, type_);
  if (live_->symbol != 0 && opcode != Opcode::where && !divides) {
    // Dead lanes get their results too, but only live ones raise events.
    const auto if_live = [&](const Bounds& x) { return Bounds{given(*live_, true, x), x.symbol}; };
    tally(narrowed(estimate(opcode, type_, if_live(a), if_live(b), if_live(c))), a, b, result);
  } else if (!live_->is_false()) {
    tally(bounds, a, b, result);
  }
  return result;
}

std::vector<ProofTally> prove(const ir::Kernel& kernel, const ir::Invocation& launch,
                              const Ranges& ranges, const sf::Progress& progress) {
  Prover prover(kernel, launch, ranges);
  Walker(kernel, launch, prover, progress).run();
  return prover.tallies();
}

}  // namespace sfjit::domains
