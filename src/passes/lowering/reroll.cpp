// Rolls repeated steps, such as a filter's taps, back into a loop. That keeps the compile short,
// and lets later passes treat a host `for` and an sf.fori_loop alike.
//
// Safe because the loop runs the same ops in the same order: each step has the ops of the first,
// and a fault names its own step's op, or one at the same place in the source. An operand is the
// same in every step, or a constant that grows evenly, or the same op's result in this step or the
// one before. Counters are taken from the original kernel.
#include <boost/container_hash/hash.hpp>
#include <unordered_map>

#include "passes/passes.hpp"
#include "support/wrapping.hpp"

namespace sfjit::passes {
namespace {

using ir::no_value;
using ir::Op;
using ir::Opcode;
using ir::ValueId;

constexpr int fewest_steps = 8, longest_step = 512, most_periods_tried = 8;
constexpr int operand_slots = 4;  // three inputs and the predicate

ValueId& operand(Op& op, int slot) { return slot < 3 ? op.inputs[slot] : op.predicate; }
ValueId operand(const Op& op, int slot) { return slot < 3 ? op.inputs[slot] : op.predicate; }

bool is_same_op(const Op& a, const Op& b) {
  return a.opcode == b.opcode && a.type == b.type && a.immediate == b.immediate &&
         (!a.is(ir::OpClass::control) || a.opcode == Opcode::barrier);
}

bool is_same_place(const Op& a, const Op& b) {
  return a.place.source == b.place.source && a.place.line == b.place.line &&
         a.place.column == b.place.column;
}

bool can_fault(const Op& op) { return op.is(ir::OpClass::access) || op.is_division(); }

/// Positions count the listed ops only.
struct Run {
  int first = 0, period = 0, steps = 0;

  int end() const { return first + period * steps; }
};

class Reroller {
 public:
  explicit Reroller(const ir::Kernel& kernel)
      : kernel_(kernel),
        positions_(kernel.ops.size(), -1),
        last_uses_(kernel.ops.size(), -1),
        copies_(kernel.ops.size(), no_value),
        result_{{kernel.name, kernel.parameters, kernel.block, kernel.shared, kernel.tables, {}},
                {},
                {}} {
    for (ValueId id = 0; id < kernel.size(); ++id) {
      if (!kernel[id].is_listed()) continue;
      positions_[id] = static_cast<int>(listed_.size());
      listed_.push_back(id);
      kernel[id].for_each_use([&](ValueId used) { last_uses_[used] = positions_[id]; });
    }
    next_alike_ = {find_recurrences(/*by_place=*/true), find_recurrences(/*by_place=*/false)};
  }

  Rerolled run() {
    // Constants and parameters go first, where every loop can see them.
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      if (!kernel_[id].is_listed()) copy(id);
    }
    for (int position = 0; position < std::ssize(listed_);) {
      if (const std::optional<Run> found = run_at(position)) {
        write_loop(*found);
        position = found->end();
      } else {
        copy(listed_[position++]);
      }
    }
    return std::move(result_);
  }

 private:
  const Op& at(int position) const { return kernel_[listed_[position]]; }

  /// For each position, the next with an op of its kind. IR text gives every op a place of its own.
  std::vector<int> find_recurrences(bool by_place) const {
    std::vector<int> next(listed_.size(), -1);
    std::unordered_map<std::size_t, int> latest;
    for (int position = static_cast<int>(listed_.size()) - 1; position >= 0; --position) {
      const Op& op = at(position);
      const std::size_t key = boost::hash_value(std::tuple(
          op.opcode, op.immediate, by_place ? op.place.line : 0, by_place ? op.place.column : 0));
      if (latest.contains(key)) next[position] = latest[key];
      latest[key] = position;
    }
    return next;
  }

  std::optional<Run> run_at(int first) const {
    const std::optional<Run> found = run_at(first, next_alike_[0]);
    return found ? found : run_at(first, next_alike_[1]);
  }

  std::optional<Run> run_at(int first, const std::vector<int>& next_alike) const {
    int second = next_alike[first];
    for (int tried = 0; second >= 0 && second - first <= longest_step && tried < most_periods_tried;
         ++tried, second = next_alike[second]) {
      Run run{first, second - first, 1};
      while (run.steps < fewest_steps && continues(run)) ++run.steps;
      const std::optional<Carried> carried =
          run.steps == fewest_steps ? carried_by(run) : std::nullopt;
      if (!carried) continue;
      while (continues(run)) ++run.steps;
      if (last_step_escapes(run, *carried)) --run.steps;
      return run;
    }
    return std::nullopt;
  }

  /// Whether the step after the run is one more of it.
  bool continues(const Run& run) const {
    const int end = run.end() + run.period;
    if (end > std::ssize(listed_)) return false;
    for (int position = run.end(); position < end; ++position) {
      const int before = position - run.period;
      if (!is_same_op(at(position), at(before)) || last_uses_[listed_[before]] >= end) return false;
      if (can_fault(at(position)) && run.steps > 1 &&
          id_growth(run, before) != id_growth(run, before - run.period))
        return false;
      for (int slot = 0; slot < operand_slots; ++slot) {
        if (!follows(run, position, slot)) return false;
      }
    }
    return true;
  }

  /// Whether an operand of the step after the run fits those of the steps before.
  bool follows(const Run& run, int position, int slot) const {
    const ValueId now = operand(at(position), slot),
                  before = operand(at(position - run.period), slot);
    if (now == no_value || before == no_value) return now == before;
    if (positions_[now] >= run.first) {
      const bool is_carried = positions_[now] < run.end();
      if (positions_[now] < run.end() - run.period) return false;
      if (is_carried && run.steps == 1) return positions_[before] < run.first;
      return positions_[now] - positions_[before] == run.period;
    }
    if (kernel_[now].is_listed() || kernel_[before].is_listed()) return now == before;
    const Op &a = kernel_[before], &b = kernel_[now];
    if (a.opcode != b.opcode || a.type != b.type) return false;
    const int origin = run.first + (position - run.first) % run.period;
    const std::int64_t step = growth(run, origin, slot);
    if (wrapping_sub(b.immediate, a.immediate) != step) return false;
    // The shift of a narrow must be a constant, and other counts and divisors are faster as one.
    const Op& user = at(position);
    const bool stays_constant =
        slot == 1 && (user.is_division() || user.opcode == Opcode::shl ||
                      user.opcode == Opcode::shr || user.opcode == Opcode::narrow);
    return step == 0 ||
           (a.opcode == Opcode::constant && a.type.dtype == ir::DType::integer && !stays_constant);
  }

  /// By how much a constant of the first step grows in the second.
  std::int64_t growth(const Run& run, int position, int slot) const {
    return wrapping_sub(kernel_[operand(at(position + run.period), slot)].immediate,
                        kernel_[operand(at(position), slot)].immediate);
  }

  /// By how much the op that a fault names grows from this step to the next.
  int id_growth(const Run& run, int position) const {
    const int next = position + run.period;
    return is_same_place(at(position), at(next)) ? 0 : listed_[next] - listed_[position];
  }

  /// The position in the first step of the op whose result an operand carries over, or -1.
  int carried_from(const Run& run, int position, int slot) const {
    const ValueId second = operand(at(position + run.period), slot);
    const int source = second == no_value ? -1 : positions_[second];
    return source >= run.first && source < run.first + run.period ? source : -1;
  }

  /// By position in the first step, what stands for that op's result before it.
  using Carried = std::map<int, ValueId>;

  std::optional<Carried> carried_by(const Run& run) const {
    Carried carried;
    for (int position = run.first; position < run.first + run.period; ++position) {
      for (int slot = 0; slot < operand_slots; ++slot) {
        const int source = carried_from(run, position, slot);
        if (source < 0) continue;
        const ValueId initial = operand(at(position), slot);
        const ir::Type &start = kernel_[initial].type, &type = at(source).type;
        const bool fits = start == type || (start.dtype == type.dtype && start.shape.rank() == 0 &&
                                            at(position).is(ir::OpClass::elementwise));
        if (!fits || carried.try_emplace(source, initial).first->second != initial)
          return std::nullopt;
      }
    }
    return carried;
  }

  /// Only a loop's carries can be used after it.
  bool last_step_escapes(const Run& run, const Carried& carried) const {
    for (int position = run.first; position < run.first + run.period; ++position) {
      const ValueId last = listed_[position + (run.steps - 1) * run.period];
      if (!carried.contains(position) && last_uses_[last] >= run.end()) return true;
    }
    return false;
  }

  ValueId append(Op op, ValueId origin = no_value) {
    result_.kernel.ops.push_back(std::move(op));
    result_.origins.push_back(origin);
    return result_.kernel.size() - 1;
  }

  ValueId append(Opcode opcode, const ir::Type& type, ValueId a, ValueId b = no_value) {
    return append({opcode, type, {a, b, no_value}});
  }

  ValueId integer(std::int64_t value) {
    return append({.opcode = Opcode::constant, .type = index_type_, .immediate = value});
  }

  void copy(ValueId id) {
    Op op = kernel_[id];
    for (int slot = 0; slot < operand_slots; ++slot) {
      if (ValueId& used = operand(op, slot); used != no_value) used = copies_[used];
    }
    copies_[id] = append(std::move(op), id);
  }

  void write_loop(const Run& run) {
    Carried carries = *carried_by(run);
    for (auto& [source, value] : carries)
      value = append(Opcode::broadcast, at(source).type, copies_[value]);
    const ValueId zero = integer(0);
    const ValueId loop = append(Opcode::loop, index_type_, zero, integer(run.steps));
    for (auto& [source, value] : carries) value = append(Opcode::carry, at(source).type, value);

    for (int position = run.first; position < run.first + run.period; ++position) {
      Op op = at(position);
      for (int slot = 0; slot < operand_slots; ++slot) {
        ValueId& used = operand(op, slot);
        if (used == no_value) continue;
        if (const int source = carried_from(run, position, slot); source >= 0) {
          used = carries.at(source);
        } else if (kernel_[used].is_listed() || growth(run, position, slot) == 0) {
          used = copies_[used];
        } else {
          const ValueId grown =
              append(Opcode::mul, index_type_, loop, integer(growth(run, position, slot)));
          used = append(Opcode::add, index_type_, grown, copies_[used]);
        }
      }
      if (can_fault(op)) {
        const ValueId grown =
            append(Opcode::mul, index_type_, loop, integer(id_growth(run, position)));
        const ValueId named = append(Opcode::add, index_type_, grown, integer(listed_[position]));
        result_.fault_ops[result_.kernel.size()] = named;
      }
      copies_[listed_[position]] = append(std::move(op), listed_[position]);
    }

    for (const auto& [source, carry] : carries)
      append(Opcode::yield, {}, carry, copies_[listed_[source]]);
    append(Opcode::end, {}, loop);
    for (const auto& [source, carry] : carries) {
      copies_[listed_[source + (run.steps - 1) * run.period]] =
          append(Opcode::result, at(source).type, carry);
    }
    result_.repeated.push_back(listed_[run.first + run.period - 1]);
  }

  const ir::Kernel& kernel_;
  const ir::Type index_type_{ir::DType::integer, {}};
  std::vector<ValueId> listed_;
  std::vector<int> positions_;  // by value; -1 for constants and parameters
  std::vector<int> last_uses_;  // by value
  std::array<std::vector<int>, 2> next_alike_;
  std::vector<ValueId> copies_;  // by value
  Rerolled result_;
};

}  // namespace

Rerolled reroll(const ir::Kernel& kernel) { return Reroller(kernel).run(); }

}  // namespace sfjit::passes
