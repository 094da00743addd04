// Rolls repeated steps, such as a filter's taps, back into loops, the innermost first. That keeps
// the compile short, and lets later passes treat a host `for` and an sf.fori_loop alike.
//
// Safe because the loop runs the same ops in the same order: each step has the ops of the first,
// and a fault names its own step's op, or one at the same place in the source. An operand is the
// same in every step, or a constant that grows evenly, or a weight that a table then holds, or the
// same op's result in this step or the one before. Counters are taken from the original kernel.
#include <boost/container_hash/hash.hpp>
#include <unordered_map>

#include "analysis/accumulation.hpp"
#include "passes/passes.hpp"
#include "support/wrapping.hpp"

namespace sfjit::passes {
namespace {

using ir::no_value;
using ir::Op;
using ir::Opcode;
using ir::ValueId;

/// A sum gains from a loop of any length, since it becomes a contraction.
constexpr int fewest_steps = 8, fewest_terms = 2;
constexpr int longest_step = 512, most_periods_tried = 8, most_rounds = 4;
/// An op's operands are its three inputs, its predicate, and the value that its fault names.
constexpr int predicate_slot = 3, fault_slot = 4, operand_slots = 5;
constexpr ir::Type index_type{ir::DType::integer, {}};

template <class R>
auto& operand(R& rolled, ValueId id, int slot) {
  auto& op = rolled.kernel.ops[id];
  return slot == fault_slot       ? rolled.fault_ops[id]
         : slot == predicate_slot ? op.predicate
                                  : op.inputs[slot];
}

bool is_same_place(const Op& a, const Op& b) {
  return a.place.source == b.place.source && a.place.line == b.place.line &&
         a.place.column == b.place.column;
}

ValueId append(Rerolled& rolled, Op op, ValueId origin = no_value, ValueId fault_op = no_value) {
  rolled.kernel.ops.push_back(std::move(op));
  rolled.origins.push_back(origin);
  rolled.fault_ops.push_back(fault_op);
  return rolled.kernel.size() - 1;
}

ValueId constant(Rerolled& rolled, std::int64_t value, const ir::Type& type = index_type) {
  return append(rolled, {.opcode = Opcode::constant, .type = type, .immediate = value});
}

Rerolled without_ops(const ir::Kernel& kernel) {
  return {.kernel = {kernel.name,
                     kernel.parameters,
                     kernel.block,
                     kernel.shared,
                     kernel.tables,
                     {},
                     {},
                     kernel.facts},
          .own_tables = std::ssize(kernel.tables)};
}

/// Positions count the listed ops only.
struct Run {
  int first = 0, period = 0, steps = 0;
  bool is_sum = false;

  int end() const { return first + period * steps; }
};

class Reroller {
 public:
  explicit Reroller(const Rerolled& given)
      : given_(given),
        kernel_(given.kernel),
        is_data_(analysis::data_values(kernel_)),
        positions_(kernel_.ops.size(), -1),
        last_uses_(kernel_.ops.size(), -1),
        copies_(kernel_.ops.size(), no_value),
        result_(without_ops(kernel_)) {
    result_.own_tables = given.own_tables;
    result_.repeated = given.repeated;
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      if (!kernel_[id].is_listed()) continue;
      positions_[id] = static_cast<int>(listed_.size());
      listed_.push_back(id);
      for (int slot = 0; slot < operand_slots; ++slot) {
        if (const ValueId used = operand(given, id, slot); used != no_value)
          last_uses_[used] = positions_[id];
      }
    }
    next_alike_ = {find_recurrences(/*by_place=*/true), find_recurrences(/*by_place=*/false)};
  }

  Rerolled run() {
    // Constants and parameters go first, where every loop can see them.
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      if (!kernel_[id].is_listed()) copy(id);
    }
    for (int position = 0; position < std::ssize(listed_);) {
      std::optional<Run> found = run_at(position, /*by_place=*/true);
      if (!found) found = run_at(position, /*by_place=*/false);
      if (found) {
        write_loop(*found);
        position = found->end();
      } else {
        copy(listed_[position++]);
      }
    }
    return std::move(result_);
  }

 private:
  /// By position in the first step, what stands for that op's result before it.
  using Carried = std::map<int, ValueId>;

  const Op& at(int position) const { return kernel_[listed_[position]]; }
  ValueId used_by(int position, int slot) const { return operand(given_, listed_[position], slot); }
  bool reads_weights(const Op& op) const {
    return op.opcode == Opcode::table_load && op.immediate >= given_.own_tables;
  }

  /// For each position, the next with an op of its kind. IR text gives every op a place of its own.
  std::vector<int> find_recurrences(bool by_place) const {
    std::vector<int> next(listed_.size(), -1);
    std::unordered_map<std::size_t, int> latest;
    for (int position = static_cast<int>(listed_.size()) - 1; position >= 0; --position) {
      const Op& op = at(position);
      const std::size_t key = boost::hash_value(
          std::tuple(op.opcode, reads_weights(op) ? -1 : op.immediate, by_place ? op.place.line : 0,
                     by_place ? op.place.column : 0));
      if (latest.contains(key)) next[position] = latest[key];
      latest[key] = position;
    }
    return next;
  }

  std::optional<Run> run_at(int first, bool by_place) {
    const std::vector<int>& next_alike = next_alike_[by_place ? 0 : 1];
    int second = next_alike[first];
    for (int tried = 0; second >= 0 && second - first <= longest_step && tried < most_periods_tried;
         ++tried, second = next_alike[second]) {
      Run run{first, second - first, 1};
      const std::optional<Carried> carried =
          continues(run) && has_whole_loops(run) ? carried_by(run) : std::nullopt;
      if (!carried) continue;
      run.is_sum = is_sum(run, *carried);
      while (continues(run)) ++run.steps;
      if (last_step_escapes(run, *carried)) --run.steps;
      if (run.steps >= fewest_steps ||
          (run.steps >= fewest_terms && run.is_sum && by_place && is_in_nest(run)))
        return run;
    }
    return std::nullopt;
  }

  /// Whether a run and the steps like it that follow are the trips of a nest of loops. Any two
  /// steps grow evenly, so a list of unrelated offsets would otherwise roll in pairs.
  bool is_in_nest(const Run& run) {
    const auto forbids = [&](const auto& shorter) {
      const auto [end, verdict] = shorter.second;
      return run.period % shorter.first == 0 && run.first < end && !verdict;
    };
    if (std::ranges::any_of(nests_, forbids)) return false;
    auto& [end, verdict] = nests_[run.period];
    if (run.first < end) return verdict;
    Run all = run;
    while (continues(all, /*grows_evenly=*/false)) ++all.steps;
    end = all.end();
    verdict = true;
    for (int stride = 1, trips = 1; verdict && stride < all.steps; stride *= trips) {
      const auto goes_on = [&](int step) {
        return growths(all, step - stride, step) == growths(all, 0, stride);
      };
      for (trips = 2; trips * stride < all.steps && goes_on(trips * stride);) ++trips;
      verdict = all.steps % (trips * stride) == 0;
      for (int step = stride; verdict && step < all.steps; ++step)
        verdict = step / stride % trips == 0 || goes_on(step);
    }
    return verdict;
  }

  /// Of each constant but the weights, between two steps.
  std::vector<std::int64_t> growths(const Run& run, int from, int to) const {
    std::vector<std::int64_t> all;
    for (int position = run.first; position < run.first + run.period; ++position) {
      for (int slot = 0; slot < predicate_slot; ++slot) {
        const ValueId second = used_by(position + run.period, slot);
        if (second == no_value || kernel_[second].is_listed() || is_weight(run, position, slot))
          continue;
        const auto in_step = [&](int step) {
          return kernel_[used_by(position + step * run.period, slot)].immediate;
        };
        all.push_back(wrapping_sub(in_step(to), in_step(from)));
      }
    }
    return all;
  }

  bool has_whole_loops(const Run& run) const {
    for (int position = run.first; position < run.first + run.period; ++position) {
      const Op& op = at(position);
      const bool is_part =
          op.opcode == Opcode::yield || op.opcode == Opcode::end || op.opcode == Opcode::result;
      if (is_part && positions_[op.inputs[0]] < run.first) return false;
      if (op.opcode == Opcode::loop && last_uses_[listed_[position]] >= run.first + run.period)
        return false;
    }
    return at(run.first).opcode != Opcode::carry;
  }

  /// Whether the steps only load, and add what they compute to what they carry.
  bool is_sum(const Run& run, const Carried& carried) const {
    bool loads = false;
    for (int position = run.first; position < run.first + run.period; ++position) {
      const Op& op = at(position);
      if (op.is_store() || op.events() != 0) return false;
      if (carried.contains(position) && op.opcode != Opcode::result && !analysis::combiner_of(op))
        return false;
      loads = loads || op.is_load();
    }
    return loads && !carried.empty();
  }

  bool is_same_op(int first, int second) const {
    const Op &a = at(first), &b = at(second);
    const auto is_new = [&](int position) { return given_.origins[listed_[position]] == no_value; };
    if (a.opcode != b.opcode || a.type != b.type || is_new(first) != is_new(second)) return false;
    if (reads_weights(a) && reads_weights(b)) return kernel_.fixed_size(a) == kernel_.fixed_size(b);
    return a.immediate == b.immediate;
  }

  /// Whether the step after the run is one more of it.
  bool continues(const Run& run, bool grows_evenly = true) const {
    const int end = run.end() + run.period;
    if (end > std::ssize(listed_)) return false;
    for (int position = run.end(); position < end; ++position) {
      const int before = position - run.period;
      if (!is_same_op(position, before) || last_uses_[listed_[before]] >= end) return false;
      for (int slot = 0; slot < operand_slots; ++slot) {
        if (!follows(run, position, slot, grows_evenly)) return false;
      }
    }
    return true;
  }

  /// Whether an operand of the step after the run fits those of the steps before.
  bool follows(const Run& run, int position, int slot, bool grows_evenly) const {
    const ValueId now = used_by(position, slot), before = used_by(position - run.period, slot);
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
    if (!grows_evenly || is_weight(run, position, slot)) return true;
    const int origin = run.first + (position - run.first) % run.period;
    const std::int64_t step = growth(run, origin, slot);
    if (growth(run, position - run.period, slot) != step) return false;
    // The shift of a narrow must be a constant, and other counts and divisors are faster as one.
    const Op& user = at(position);
    const bool stays_constant =
        user.opcode == Opcode::loop ||
        (slot == 1 && (user.is_division() || user.opcode == Opcode::shl ||
                       user.opcode == Opcode::shr || user.opcode == Opcode::narrow));
    return step == 0 ||
           (a.opcode == Opcode::constant && a.type.dtype == ir::DType::integer && !stays_constant);
  }

  /// Whether an operand is a constant that a sum multiplies data by.
  bool is_weight(const Run& run, int position, int slot) const {
    return run.is_sum && at(position).opcode == Opcode::mul && slot < 2 &&
           kernel_[used_by(position, slot)].opcode == Opcode::constant &&
           is_data_[used_by(position, 1 - slot)];
  }

  /// By how much a constant of one step grows in the next.
  std::int64_t growth(const Run& run, int position, int slot) const {
    const int next = position + run.period;
    if (slot == fault_slot && is_same_place(at(position), at(next))) return 0;
    return wrapping_sub(kernel_[used_by(next, slot)].immediate,
                        kernel_[used_by(position, slot)].immediate);
  }

  /// The position in the first step of the op whose result an operand carries over, or -1.
  int carried_from(const Run& run, int position, int slot) const {
    const ValueId second = used_by(position + run.period, slot);
    const int source = second == no_value ? -1 : positions_[second];
    return source >= run.first && source < run.first + run.period ? source : -1;
  }

  std::optional<Carried> carried_by(const Run& run) const {
    Carried carried;
    for (int position = run.first; position < run.first + run.period; ++position) {
      for (int slot = 0; slot < operand_slots; ++slot) {
        const int source = carried_from(run, position, slot);
        if (source < 0) continue;
        const Op& user = at(position);
        const ValueId initial = used_by(position, slot);
        const ir::Type &start = kernel_[initial].type, &type = at(source).type;
        const bool broadcasts = user.is(ir::OpClass::elementwise) ||
                                user.opcode == Opcode::broadcast ||
                                (user.opcode == Opcode::dot && slot == 2);
        const bool fits =
            start == type || (start.dtype == type.dtype && start.shape.rank() == 0 && broadcasts);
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

  ValueId add(Opcode opcode, const ir::Type& type, ValueId a, ValueId b = no_value) {
    return append(result_, {opcode, type, {a, b, no_value}});
  }

  ValueId grown(ValueId value, ValueId index, std::int64_t growth) {
    return add(Opcode::add, index_type,
               add(Opcode::mul, index_type, index, constant(result_, growth)), value);
  }

  ValueId copy(ValueId id) {
    const ValueId own = append(result_, kernel_[id], given_.origins[id], given_.fault_ops[id]);
    for (int slot = 0; slot < operand_slots; ++slot) {
      if (ValueId& used = operand(result_, own, slot); used != no_value) used = copies_[used];
    }
    return copies_[id] = own;
  }

  std::int64_t new_table(std::span<const std::int64_t> entries) {
    result_.kernel.tables.push_back(
        std::make_shared<const ir::Table>(entries, /*holds_codes=*/false));
    return std::ssize(result_.kernel.tables) - 1;
  }

  /// What stands for a constant of the first step in the loop.
  ValueId constant_in_loop(const Run& run, ValueId loop, int position, int slot) {
    const ValueId first = copies_[used_by(position, slot)];
    if (!is_weight(run, position, slot))
      return growth(run, position, slot) == 0 ? first
                                              : grown(first, loop, growth(run, position, slot));
    std::vector<std::int64_t> weights;
    for (int each = position; each < run.end(); each += run.period)
      weights.push_back(kernel_[used_by(each, slot)].immediate);
    const ValueId always = constant(result_, 1, {ir::DType::boolean, {}}),
                  zero = constant(result_, 0);
    return append(result_,
                  {Opcode::table_load, index_type, {loop, always, zero}, new_table(weights)},
                  no_value, zero);
  }

  /// Copies a load of an inner loop's weights, from one table that has those of every step.
  ValueId copy_joining_weights(const Run& run, ValueId loop, int position) {
    std::vector<std::int64_t> weights;
    for (int each = position; each < run.end(); each += run.period)
      std::ranges::copy(kernel_.tables[at(each).immediate]->entries(), std::back_inserter(weights));
    const ValueId offset =
        grown(copies_[used_by(position, 0)], loop, std::ssize(weights) / run.steps);
    const ValueId own = copy(listed_[position]);
    result_.kernel.ops[own].inputs[0] = offset;
    result_.kernel.ops[own].immediate = new_table(weights);
    return own;
  }

  void write_loop(const Run& run) {
    Carried carries = *carried_by(run);
    for (auto& [source, value] : carries)
      value = add(Opcode::broadcast, at(source).type, copies_[value]);
    const ValueId zero = constant(result_, 0);
    const ValueId loop = add(Opcode::loop, index_type, zero, constant(result_, run.steps));
    for (auto& [source, value] : carries) value = add(Opcode::carry, at(source).type, value);

    // These come first, since nothing may stand between an inner loop and its carries.
    std::map<std::pair<int, int>, ValueId> replaced;
    for (int position = run.first; position < run.first + run.period; ++position) {
      for (int slot = 0; slot < operand_slots; ++slot) {
        const ValueId used = used_by(position, slot);
        if (const int source = carried_from(run, position, slot); source >= 0) {
          replaced[{position, slot}] = carries.at(source);
        } else if (used != no_value && !kernel_[used].is_listed()) {
          replaced[{position, slot}] = constant_in_loop(run, loop, position, slot);
        }
      }
    }
    for (int position = run.first; position < run.first + run.period; ++position) {
      const ValueId own = reads_weights(at(position)) ? copy_joining_weights(run, loop, position)
                                                      : copy(listed_[position]);
      for (int slot = 0; slot < operand_slots; ++slot) {
        if (replaced.contains({position, slot}))
          operand(result_, own, slot) = replaced.at({position, slot});
      }
    }

    for (const auto& [source, carry] : carries)
      add(Opcode::yield, {}, carry, copies_[listed_[source]]);
    add(Opcode::end, {}, loop);
    for (const auto& [source, carry] : carries)
      copies_[listed_[source + (run.steps - 1) * run.period]] =
          add(Opcode::result, at(source).type, carry);
    result_.repeated.push_back(given_.origins[listed_[run.first + run.period - 1]]);
  }

  const Rerolled& given_;
  const ir::Kernel& kernel_;
  const std::vector<bool> is_data_;
  std::vector<ValueId> listed_;
  std::vector<int> positions_;  // by value; -1 for constants and parameters
  std::vector<int> last_uses_;  // by value
  std::array<std::vector<int>, 2> next_alike_;
  std::map<int, std::pair<int, bool>>
      nests_;                    // by period: how far `is_in_nest` has looked, and what it found
  std::vector<ValueId> copies_;  // by value
  Rerolled result_;
};

/// A copy in which each addition follows its term, as it does not where a list is summed.
Rerolled in_order_of_terms(const ir::Kernel& kernel) {
  const analysis::Uses uses(kernel);
  const std::vector<bool> is_data = analysis::data_values(kernel);
  std::vector<ValueId> places(kernel.ops.size());  // the op that each goes after
  std::iota(places.begin(), places.end(), 0);
  std::vector<ValueId> order = places;
  for (ValueId id = 0, latest_control = 0; id < kernel.size(); ++id) {
    const Op& op = kernel[id];
    if (op.is(ir::OpClass::control)) latest_control = id;
    if (!op.is(ir::OpClass::elementwise) || !analysis::combiner_of(op) || !is_data[id]) continue;
    ValueId ready = 0;
    op.for_each_use([&](ValueId used) {
      ready = kernel[used].is_listed() ? std::max(ready, places[used]) : ready;
    });
    if (ready > latest_control && uses.only_user(ready) != no_value) places[id] = ready;
  }
  std::ranges::sort(order, {}, [&](ValueId id) {
    return std::pair(kernel[id].is_listed() ? places[id] : -1, id);
  });

  Rerolled copy = without_ops(kernel);
  std::vector<ValueId> copies(kernel.ops.size());
  for (const ValueId id : order) {
    const bool can_fault = kernel[id].is(ir::OpClass::access) || kernel[id].is_division();
    copies[id] = append(copy, kernel[id], id, can_fault ? constant(copy, id) : no_value);
    for (int slot = 0; slot <= predicate_slot; ++slot) {
      if (ValueId& used = operand(copy, copies[id], slot); used != no_value) used = copies[used];
    }
  }
  return copy;
}

}  // namespace

Rerolled reroll(const ir::Kernel& kernel) {
  Rerolled rolled = in_order_of_terms(kernel);
  for (int round = 0; round < most_rounds; ++round) {
    const std::size_t before = rolled.repeated.size();
    rolled = Reroller(rolled).run();
    if (rolled.repeated.size() == before) break;
  }
  return rolled;
}

}  // namespace sfjit::passes
