// An offset is split into terms, each with a range that the masks may tighten. If every term
// outweighs all smaller ones together, as digits do, the offset determines the terms. Where they
// in turn determine the program's index, no two programs share an element.
#include "analysis/independence.hpp"

#include <optional>
#include <set>

#include "analysis/counters.hpp"
#include "analysis/linear.hpp"

namespace sfjit::analysis {
namespace {

using ir::Op;
using ir::ValueId;

struct Term {
  Wide coefficient;
  Interval range;

  Interval extent() const { return range * Interval::of(coefficient); }
};

/// The elements that one access, or several together, may touch.
struct Footprint {
  std::map<Sum, Term> terms;
  Interval rest;
  ValueId op = ir::no_value;
  ValueId store = ir::no_value;  // one that writes here
  ir::Shape shape;               // bounds the lane indices

  Interval extent() const {
    Interval total = rest;
    for (const auto& [sum, term] : terms) total = total + term.extent();
    return total;
  }
};

class Prover {
 public:
  Prover(const ir::Kernel& kernel, const ir::Invocation& invocation)
      : kernel_(kernel), invocation_(invocation), model_(kernel, invocation) {}

  Independence run() {
    Independence result{find_possible_fault(), work()};
    if (result.obstacle.empty()) result.obstacle = find_shared_element();
    return result;
  }

 private:
  double work() const {
    const auto costs = region_costs(kernel_);
    std::vector<double> runs{static_cast<double>(invocation_.programs())};
    double total = runs.back() * work_of(costs.at(ir::no_value));
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      if (kernel_[id].opcode == ir::Opcode::end) runs.pop_back();
      if (kernel_[id].opcode != ir::Opcode::loop) continue;
      runs.push_back(runs.back() * static_cast<double>(model_.trips(id)));
      total += runs.back() * work_of(costs.at(id));
    }
    return total;
  }

  /// Nothing if no lane is ever live.
  std::optional<Footprint> footprint(ValueId id) const {
    const Op& op = kernel_[id];
    std::map<Sum, Interval> limits;
    for (const ValueId mask : {op.inputs[1], op.predicate}) {
      for (const Bound& bound : model_.implied_by(mask)) {
        Interval& range =
            limits.try_emplace(bound.sum, model_.range(bound.sum, op.type.shape)).first->second;
        range = range.meet(bound.range);
        if (range.empty()) return std::nullopt;
      }
    }
    Sum left = model_.value(op.inputs[0]).sum;
    Footprint result{
        {}, model_.value(op.inputs[0]).rest, id, op.is_store() ? id : ir::no_value, op.type.shape};
    // The longest sums go first, since a shorter one inside them would break them up.
    for (std::size_t length = left.size(); length > 0; --length) {
      for (const auto& [sum, range] : limits) {
        const Wide factor = sum.size() == length ? multiple_in(left, sum) : 0;
        if (factor == 0) continue;
        for (const auto& [variable, coefficient] : sum) left.erase(variable);
        result.terms[sum] = {factor, range};
      }
    }
    result.terms.merge(single_terms(left, op.type.shape));
    return result;
  }

  std::map<Sum, Term> single_terms(const Sum& sum, const ir::Shape& shape) const {
    std::map<Sum, Term> terms;
    for (const auto& [variable, coefficient] : sum) {
      const Sum alone{{variable, 1}};
      terms[alone] = {coefficient, model_.range(alone, shape)};
    }
    return terms;
  }

  std::string find_possible_fault() {
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      const Op& op = kernel_[id];
      if (op.is_division() && model_.range(op.inputs[1]).contains(0)) {
        return fmt::format("the division on line {} is not proved to be free of faults",
                           op.place.line);
      }
      auto touched = op.is(ir::OpClass::access) ? footprint(id) : std::nullopt;
      if (!touched) continue;
      if (!touched->extent().within({0, memory_size(kernel_, op, invocation_) - 1})) {
        return fmt::format("{} is not proved to stay in bounds", name(id));
      }
      if (!op.is_on_buffer()) continue;
      // From here on offsets count from address 0, so that overlapping buffers meet. Only those of
      // one type can, so each type has an address space of its own.
      const ElementType type = kernel_.element_of(op);
      const auto address =
          reinterpret_cast<std::uintptr_t>(invocation_.arguments[op.immediate].data);
      touched->rest = touched->rest +
                      Interval::of((static_cast<Wide>(type) << 64) + address / size_in_bytes(type));
      footprints_.push_back(std::move(*touched));
    }
    return {};
  }

  std::string find_shared_element() {
    std::ranges::sort(footprints_, {}, [](const Footprint& each) { return each.extent().low; });
    for (auto next = footprints_.begin(); next != footprints_.end();) {
      const auto first = next;
      Footprint group = *first;
      Wide end = first->extent().high;
      for (++next; next != footprints_.end() && next->extent().low <= end; ++next) {
        end = std::max(end, next->extent().high);
        merge(group, *next);
      }
      if (group.store == ir::no_value || determines_program(group)) continue;
      const auto other =
          std::find_if(first, next, [&](const Footprint& each) { return each.op != group.store; });
      if (other == next)
        return fmt::format("{} may write one element from several programs", name(group.store));
      return fmt::format("{} and {} may touch one element from different programs",
                         name(group.store), name(other->op));
    }
    return {};
  }

  /// Keeps the terms that the two have in common, and folds the others into the rest.
  static void merge(Footprint& group, Footprint other) {
    std::map<Sum, Term> common;
    for (const auto& [sum, term] : group.terms) {
      const auto twin = other.terms.find(sum);
      if (twin == other.terms.end() || twin->second.coefficient != term.coefficient) continue;
      common[sum] = {term.coefficient, term.range.hull(twin->second.range)};
      other.terms.erase(twin);
    }
    std::erase_if(group.terms, [&](const auto& term) { return common.contains(term.first); });
    group.rest = group.extent().hull(other.extent());
    group.terms = std::move(common);
    group.store = std::max(group.store, other.store);
    ir::Axes sizes = group.shape.padded();
    for (int axis = 0; axis < 3; ++axis)
      sizes[axis] = std::max(sizes[axis], other.shape.padded()[axis]);
    group.shape = ir::Shape(sizes);
  }

  /// Adds the variables that the value of the terms plus the rest determines.
  void resolve(const std::map<Sum, Term>& terms, Wide rest_width, const ir::Shape& shape,
               std::set<Variable>& known) const {
    std::multimap<Wide, const std::pair<const Sum, Term>*, std::greater<>> by_weight;
    Wide smaller = rest_width;
    for (const auto& entry : terms) {
      by_weight.emplace(std::max(entry.second.coefficient, -entry.second.coefficient), &entry);
      smaller += entry.second.extent().width();
    }
    for (const auto& [weight, entry] : by_weight) {
      const auto& [sum, term] = *entry;
      smaller -= term.extent().width();
      if (weight <= smaller && !term.range.is_point()) return;
      if (sum.size() == 1) {
        known.insert(sum.begin()->first);
      } else {
        resolve(single_terms(sum, shape), 0, shape, known);
      }
    }
  }

  bool determines_program(const Footprint& group) const {
    std::set<Variable> known;
    resolve(group.terms, group.rest.width(), group.shape, known);
    const std::vector<Division>& divisions = model_.divisions();
    for (auto division = divisions.rbegin(); division != divisions.rend(); ++division) {
      if (known.contains(division->quotient) && known.contains(division->remainder)) {
        resolve(single_terms(division->dividend, {}), 0, {}, known);
      }
    }
    const std::array grid{invocation_.grid.x, invocation_.grid.y, invocation_.grid.z};
    for (int axis = 0; axis < 3; ++axis) {
      if (grid[axis] > 1 && !known.contains(first_program_axis + axis)) return false;
    }
    return true;
  }

  std::string name(ValueId access) const {
    const Op& op = kernel_[access];
    return fmt::format("the {} '{}' on line {}", op.is_store() ? "store to" : "load from",
                       kernel_.memory_name(op), op.place.line);
  }

  const ir::Kernel& kernel_;
  const ir::Invocation& invocation_;
  LinearModel model_;
  std::vector<Footprint> footprints_;
};

}  // namespace

Independence prove_independence(const ir::Kernel& kernel, const ir::Invocation& invocation) {
  return Prover(kernel, invocation).run();
}

}  // namespace sfjit::analysis
