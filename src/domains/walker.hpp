// Runs SF IR over a number domain. The walker knows shapes, the order of ops and the lanes that
// each output reads. The domain knows what a lane holds, and has the memory and the tallies.
#pragma once

#include <bit>
#include <concepts>
#include <functional>
#include <vector>

#include "ir/execution.hpp"
#include "ir/lifetimes.hpp"
#include "sfjit/cancellation.hpp"

namespace sfjit::domains {

/// An sf.fori_loop that is about to start. The domain chooses its trips.
template <class Lane>
struct Loop {
  struct Carry {
    ir::DType type;
    std::vector<Lane>* lanes;
  };

  Lane lower, upper;
  std::span<const ir::Op> body;
  std::vector<Carry> carries;
  /// Runs the body, and gives whether to go on. For the progress, it is trip `done` of `trips`.
  std::function<bool(const Lane& index, double done, double trips)> trip;

  /// The trips from `first` to before `stop`, where `index_of` makes a lane of an int.
  template <class IndexOf>
  void run(std::int64_t first, std::int64_t stop, IndexOf index_of) const {
    const double trips = static_cast<double>(stop) - static_cast<double>(first);
    double done = 0;
    for (std::int64_t index = first; index < stop && trip(index_of(index), done, trips); ++index)
      ++done;
  }
};

/// A domain may also say that it `ignores` an op, whose lanes then hold anything.
// clang-format off
template <class D, class Lane = typename D::Lane>
concept Domain = requires(D domain, Lane lane, ir::ValueId op, ir::Opcode opcode, std::int64_t number) {
  { D::known(number) } -> std::same_as<Lane>;  // an index, a truth, or the 0 that starts a sum
  { domain.source(op) } -> std::same_as<Lane>;  // a constant or a parameter
  // Bookkeeping on masks and indices, which is no op of the kernel's and raises nothing.
  { domain.apply(opcode, ir::DType{}, lane, lane, lane) } -> std::same_as<Lane>;
  domain.start_program(number);
  domain.run_loop(Loop<Lane>{});
  { domain.has_stopped() } -> std::same_as<bool>;
  // Each lane that may fault is checked before its op gives or writes any.
  domain.check_divisor(op, /*divisor=*/lane);
  domain.check_offset(op, /*offset=*/lane, /*live=*/lane);
  // One output is opened, made by a load, a store or a chain of steps, and closed.
  domain.open(op, /*output=*/number, /*live=*/lane);
  { domain.load(/*offset=*/lane, /*other=*/lane) } -> std::same_as<Lane>;
  { domain.store(/*offset=*/lane, /*value=*/lane) } -> std::same_as<Lane>;
  { domain.step(opcode, lane, lane, lane) } -> std::same_as<Lane>;
  domain.close(/*result=*/lane);
};
// clang-format on

inline sf::Dim3 program_at(const sf::Dim3& grid, std::int64_t index) {
  return {index % grid.x, index / grid.x % grid.y, index / grid.x / grid.y};
}

template <Domain D>
class Walker {
 public:
  Walker(const ir::Kernel& kernel, const ir::Invocation& launch, D& domain,
         sf::Progress progress = {})
      : kernel_(kernel),
        launch_(launch),
        domain_(domain),
        progress_(std::move(progress)),
        deaths_(ir::deaths(kernel)),
        values_(kernel.ops.size()),
        yielded_(kernel.ops.size()),
        ends_(kernel.ops.size()) {
    for (ValueId id = 0; id < kernel.size(); ++id) {
      strides_.push_back(kernel[id].type.shape.strides());
      if (kernel[id].opcode == Opcode::end) ends_[kernel[id].inputs[0]] = id;
    }
  }

  /// Runs programs until the domain stops. A cancellation is thrown.
  void run() { run(0, launch_.programs()); }

  void run(std::int64_t first, std::int64_t stop) {
    for (std::int64_t index = first; index < stop && !domain_.has_stopped(); ++index) {
      program_ = program_at(launch_.grid, index);
      domain_.start_program(index);
      const Share all{0, 1};
      run_ops(0, kernel_.size(),
              all.part(static_cast<double>(index - first), static_cast<double>(stop - first)));
    }
    if (progress_) progress_(1);
  }

 private:
  using Lane = typename D::Lane;
  using Lanes = std::vector<Lane>;
  using Op = ir::Op;
  using Opcode = ir::Opcode;
  using ValueId = ir::ValueId;

  /// A stretch of the progress from 0 to 1.
  struct Share {
    double start, size;

    Share part(double before, double parts) const {
      return {start + size * before / parts, size / parts};
    }
  };

  /// A value as it is broadcast.
  struct Spread {
    const Lane* lanes;
    ir::Axes strides;

    const Lane& at(std::int64_t i, std::int64_t j, std::int64_t k) const {
      return lanes[i * strides[0] + j * strides[1] + k * strides[2]];
    }
  };

  void run_ops(ValueId first, ValueId stop, const Share& share) {
    // Each loop has an equal share of the progress. Only where there is none do other ops count.
    double loops = 0, loops_done = 0;
    for (ValueId id = first; id < stop; id = std::max(id, ends_[id]) + 1) loops += ends_[id] > 0;
    for (ValueId id = first; id < stop && !domain_.has_stopped(); ++id) {
      if (kernel_[id].opcode == Opcode::loop) {
        run_loop(id, share.part(loops_done++, loops));
        id = ends_[id];
      } else {
        execute(id, kernel_[id]);
        poll(id, loops > 0 ? share.start : share.part(id - first, stop - first).start);
      }
      for (const ValueId dead : deaths_[id]) release(values_[dead]);
    }
  }

  void run_loop(ValueId id, const Share& share) {
    const std::vector<ValueId> carries = kernel_.carries(id);
    const ValueId body = carries.empty() ? id + 1 : carries.back() + 1, end = ends_[id];
    Loop<Lane> loop{input(kernel_[id], 0)[0],
                    input(kernel_[id], 1)[0],
                    std::span(kernel_.ops).subspan(body, end - body),
                    {},
                    {}};
    for (ValueId start = id + 1; start < body; ++start) execute(start, kernel_[start]);
    for (const ValueId carry : carries)
      loop.carries.push_back({kernel_[carry].type.dtype, &values_[carry]});
    loop.trip = [&](const Lane& index, double done, double trips) {
      values_[id].assign(1, index);
      const Share trip = share.part(done, trips);
      poll(id, trip.start);
      run_ops(body, end, trip);
      if (domain_.has_stopped()) return false;
      for (const ValueId carry : carries) values_[carry].swap(yielded_[carry]);
      return true;
    };
    domain_.run_loop(loop);
  }

  void poll(ValueId done, double fraction) {
    constexpr std::int64_t lanes_between_reports = 1 << 16, cost_of_an_op = 8;
    if (launch_.cancellation && launch_.cancellation->requested())
      throw sf::CancelledError("cancelled");
    unreported_ += std::ssize(values_[done]) + cost_of_an_op;
    if (unreported_ < lanes_between_reports || !progress_) return;
    unreported_ = 0;
    progress_(furthest_ = std::max(furthest_, fraction));
  }

  /// The memory of a dead value serves the next one of about its size.
  void release(Lanes& lanes) {
    if (lanes.capacity() > 0)
      spare_[std::bit_width(lanes.capacity()) - 1].push_back(std::exchange(lanes, {}));
  }

  Lanes& result_of(ValueId id) {
    Lanes& lanes = values_[id];
    const ir::Axes& sizes = kernel_[id].type.shape.padded();
    const auto size = static_cast<std::size_t>(sizes[0] * sizes[1] * sizes[2]);
    if (std::vector<Lanes>& spare = spare_[std::bit_width(size - 1)];
        lanes.empty() && !spare.empty()) {
      lanes.swap(spare.back());
      spare.pop_back();
    }
    lanes.reserve(std::bit_ceil(size));
    lanes.resize(size);
    return lanes;
  }

  const Lanes& input(const Op& op, int at) const { return values_[op.inputs[at]]; }

  /// No value at all is true everywhere.
  Spread spread(ValueId id) const {
    return id == ir::no_value ? Spread{&true_, {}} : Spread{values_[id].data(), strides_[id]};
  }

  /// Calls `visit(lane, the lanes of the values there...)` in row-major order.
  template <class Visit, class... Spreads>
  static void for_each_lane(const Op& op, Visit visit, const Spreads&... values) {
    const ir::Axes sizes = op.type.shape.padded();
    std::int64_t lane = 0;
    for (std::int64_t i = 0; i < sizes[0]; ++i) {
      for (std::int64_t j = 0; j < sizes[1]; ++j) {
        for (std::int64_t k = 0; k < sizes[2]; ++k) visit(lane++, values.at(i, j, k)...);
      }
    }
  }

  void execute(ValueId id, const Op& op) {
    if (op.opcode == Opcode::barrier) return;
    if (op.opcode == Opcode::yield) return void(yielded_[op.inputs[0]] = input(op, 1));
    Lanes& result = result_of(id);
    if constexpr (requires { domain_.ignores(id); }) {
      if (domain_.ignores(id)) return;
    }
    switch (op.info().op_class) {
      case ir::OpClass::source: return generate(id, op, result);
      case ir::OpClass::elementwise: return elementwise(id, op, result);
      case ir::OpClass::access: return access(id, op, result);
      case ir::OpClass::reduction: return reduce(id, op, result);
      case ir::OpClass::dot: return dot(id, op, result);
      default: return move_lanes(op, result);
    }
  }

  void generate(ValueId id, const Op& op, Lanes& result) {
    const auto along = [&](const sf::Dim3& axes) {
      return D::known(std::array{axes.x, axes.y, axes.z}[op.immediate]);
    };
    if (op.opcode == Opcode::arange) {
      for (std::size_t lane = 0; lane < result.size(); ++lane)
        result[lane] = D::known(static_cast<std::int64_t>(op.immediate + lane));
      return;
    }
    result[0] = op.opcode == Opcode::program_id     ? along(program_)
                : op.opcode == Opcode::num_programs ? along(launch_.grid)
                                                    : domain_.source(id);
  }

  void move_lanes(const Op& op, Lanes& result) const {
    Spread from = spread(op.inputs[0]);
    if (op.opcode == Opcode::transpose) {
      std::swap(from.strides[1], from.strides[2]);
    } else if (op.opcode != Opcode::broadcast) {
      from.strides = op.type.shape.strides();
    }
    for_each_lane(op, [&](std::int64_t lane, const Lane& value) { result[lane] = value; }, from);
  }

  void elementwise(ValueId id, const Op& op, Lanes& result) {
    if (op.is_division()) {
      for (const Lane& divisor : input(op, 1)) domain_.check_divisor(id, divisor);
      if (domain_.has_stopped()) return;
    }
    const auto compute = [&](std::int64_t lane, const Lane& a, const Lane& b, const Lane& c,
                             const Lane& live) {
      domain_.open(id, lane, live);
      domain_.close(result[lane] = domain_.step(op.opcode, a, b, c));
    };
    for_each_lane(op, compute, spread(op.inputs[0]), spread(op.inputs[1]), spread(op.inputs[2]),
                  spread(op.predicate));
  }

  void access(ValueId id, const Op& op, Lanes& result) {
    // The result holds each lane's liveness until it is known that none faults.
    const auto check = [&](std::int64_t lane, const Lane& offset, const Lane& mask,
                           const Lane& live) {
      result[lane] = op.predicate == ir::no_value ? mask : logic(Opcode::bit_and, mask, live);
      domain_.check_offset(id, offset, result[lane]);
    };
    for_each_lane(op, check, spread(op.inputs[0]), spread(op.inputs[1]), spread(op.predicate));
    if (domain_.has_stopped()) return;
    const auto transfer = [&](std::int64_t lane, const Lane& offset, const Lane& data) {
      domain_.open(id, lane, result[lane]);
      domain_.close(result[lane] =
                        op.is_store() ? domain_.store(offset, data) : domain_.load(offset, data));
    };
    for_each_lane(op, transfer, spread(op.inputs[0]), spread(op.inputs[2]));
  }

  Lane logic(Opcode opcode, const Lane& a, const Lane& b) {
    return domain_.apply(opcode, ir::DType::boolean, a, b, b);
  }

  Lane any_live(const Op& op) {
    if (op.predicate == ir::no_value) return true_;
    Lane any = D::known(0);
    for (const Lane& live : values_[op.predicate]) any = logic(Opcode::bit_or, any, live);
    return any;
  }

  void reduce(ValueId id, const Op& op, Lanes& result) {
    const auto [outer, length, inner] =
        ir::reduction_axes(kernel_[op.inputs[0]].type.shape, op.immediate);
    const Lane live = any_live(op);
    const Opcode step = ir::step_of(op.opcode);
    for (std::int64_t lane = 0; lane < std::ssize(result); ++lane) {
      domain_.open(id, lane, live);
      if (op.opcode == Opcode::cumsum) {
        const Lane before = lane / inner % length == 0 ? D::known(0) : result[lane - inner];
        domain_.close(result[lane] = domain_.step(step, before, input(op, 0)[lane], true_));
        continue;
      }
      const Lane* terms = &input(op, 0)[lane / inner * length * inner + lane % inner];
      if (op.opcode == Opcode::argmax || op.opcode == Opcode::argmin) {
        const Lane index = index_of_best(op, terms, length, inner);
        domain_.close(result[lane] = domain_.step(Opcode::where, true_, index, index));
        continue;
      }
      Lane chain = op.opcode == Opcode::sum ? D::known(0) : terms[0];
      for (std::int64_t k = 0; k < length; ++k)
        chain = domain_.step(step, chain, terms[k * inner], true_);
      domain_.close(result[lane] = chain);
    }
  }

  Lane index_of_best(const Op& op, const Lane* terms, std::int64_t length, std::int64_t stride) {
    const ir::DType type = kernel_[op.inputs[0]].type.dtype;
    const Opcode beats = op.opcode == Opcode::argmax ? Opcode::gt : Opcode::lt;
    Lane best = terms[0], index = D::known(0);
    for (std::int64_t k = 1; k < length; ++k) {
      const Lane& term = terms[k * stride];
      index = domain_.apply(Opcode::where, ir::DType::integer, logic(beats, term, best),
                            D::known(k), index);
      best = domain_.apply(ir::step_of(op.opcode), type, best, term, term);
    }
    return index;
  }

  void dot(ValueId id, const Op& op, Lanes& result) {
    const std::int64_t depth = kernel_[op.inputs[0]].type.shape[1], columns = op.type.shape[1];
    // With the columns contiguous, a chain reads both factors in order.
    const Lanes &rows = input(op, 0), &right = input(op, 1);
    columns_.resize(right.size());
    for (std::int64_t at = 0; at < std::ssize(right); ++at)
      columns_[at % columns * depth + at / columns] = right[at];

    const auto compute = [&](std::int64_t lane, Lane chain, const Lane& live) {
      const Lane *a = &rows[lane / columns * depth], *b = &columns_[lane % columns * depth];
      domain_.open(id, lane, live);
      for (std::int64_t k = 0; k < depth; ++k) chain = domain_.step(Opcode::fma, a[k], b[k], chain);
      domain_.close(result[lane] = chain);
    };
    const bool is_live_by_lane = op.predicate == ir::no_value ||
                                 kernel_[op.predicate].type.shape.broadcasts_to(op.type.shape);
    const Lane any = is_live_by_lane ? true_ : any_live(op);
    for_each_lane(op, compute, spread(op.inputs[2]),
                  is_live_by_lane ? spread(op.predicate) : Spread{&any, {}});
    unreported_ += std::ssize(result) * depth;
  }

  const ir::Kernel& kernel_;
  const ir::Invocation launch_;
  D& domain_;
  const sf::Progress progress_;
  const std::vector<std::vector<ValueId>> deaths_;
  const Lane true_ = D::known(1);
  std::vector<Lanes> values_, yielded_;
  /// By the power of two that their capacity reaches.
  std::array<std::vector<Lanes>, std::bit_width(std::uint64_t{limits::value_lanes})> spare_;
  std::vector<ValueId> ends_;  // of each loop, and 0 for other ops
  std::vector<ir::Axes> strides_;
  Lanes columns_;
  sf::Dim3 program_;
  std::int64_t unreported_ = 0;
  double furthest_ = 0;
};

}  // namespace sfjit::domains
