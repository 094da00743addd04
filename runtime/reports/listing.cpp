#include "runtime/reports/listing.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <unordered_map>

#include "domains/step.hpp"
#include "runtime/reports/source_lines.hpp"

namespace sfjit::runtime {

/// The kernel's function, or one call of a helper.
struct Listing::Function {
  struct Line {
    std::vector<ir::ValueId> ops;
    std::list<Function> calls;  // in the order in which they run
  };

  std::map<SourceLine, Line> lines{};
  Function* caller = nullptr;
  const Place* call = nullptr;

  /// A call that is already under way is recursion, whose levels are listed as one.
  Function& callee(const Place& site) {
    for (Function* outer = this; outer->call; outer = outer->caller) {
      if (outer->call->source == site.source && outer->call->line == site.line &&
          outer->call->column == site.column)
        return *outer;
    }
    std::list<Function>& calls = lines[SourceLine(site)].calls;
    for (Function& called : calls) {
      if (called.call->column == site.column) return called;
    }
    return calls.emplace_back(Function{.caller = this, .call = &site});
  }

  Function& reached_by(const Place* site, std::unordered_map<const Place*, Function*>& known) {
    if (!site) return *this;
    Function*& function = known[site];
    if (!function) function = &reached_by(site->caller.get(), known).callee(*site);
    return *function;
  }
};

Listing::Listing(const ir::Kernel& kernel) : kernel_(kernel), line_of_(kernel.ops.size(), -1) {
  Function root;
  std::unordered_map<const Place*, Function*> known;
  for (ir::ValueId id = 0; id < kernel.size(); ++id) {
    const Place& place = kernel[id].place;
    if (kernel[id].is_listed())
      root.reached_by(place.caller.get(), known).lines[SourceLine(place)].ops.push_back(id);
  }
  std::vector<sf::SourceLocation> callers;
  list(root, callers);
}

void Listing::list(const Function& function, std::vector<sf::SourceLocation>& callers) {
  // Short gaps are filled, so that the source reads as it was written.
  constexpr int widest_gap = 8;
  const auto add = [&](const SourceLine& where, const std::vector<ir::ValueId>& ops) {
    for (const ir::ValueId id : ops) line_of_[id] = static_cast<std::int32_t>(lines_.size());
    lines_.push_back({where.file,
                      where.number,
                      where.has_text() ? std::optional(where.text()) : std::nullopt,
                      {callers.rbegin(), callers.rend()}});
    ops_.push_back(ops);
  };
  const SourceLine* previous = nullptr;
  for (const auto& [where, line] : function.lines) {
    if (previous && previous->has_text() && previous->file == where.file &&
        where.number - previous->number <= widest_gap) {
      for (int number = previous->number + 1; number < where.number; ++number)
        add(SourceLine({previous->source, number, 1}), {});
    }
    previous = &where;
    add(where, line.ops);
    for (const Function& called : line.calls) {
      callers.push_back(called.call->location());
      list(called, callers);
      callers.pop_back();
    }
  }
}

std::vector<ir::ValueId> Listing::ops_of(std::size_t line, ir::DType type) const {
  std::vector<ir::ValueId> ops = ops_[line];
  std::erase_if(ops, [&](ir::ValueId id) {
    const ir::Op& op = kernel_[id];
    const bool computes =
        !op.is(ir::OpClass::source) && !op.is(ir::OpClass::shape) && !op.is(ir::OpClass::control);
    return !computes || domains::result_type(kernel_, op) != type;
  });
  return ops;
}

std::vector<ir::ValueId> Listing::ranged_ops_of(std::size_t line) const {
  std::vector<ir::ValueId> ops = ops_of(line, ir::DType::sf16);
  const auto is_load = [&](ir::ValueId id) { return kernel_[id].is_load(); };
  if (!std::ranges::all_of(ops, is_load)) std::erase_if(ops, is_load);
  return ops;
}

std::optional<int> bits_for(const Interval& ints) {
  if (ints.empty()) return std::nullopt;
  int bits = 1;
  for (Wide rest = std::max(ints.high, ~ints.low); rest > 0; rest /= 2) ++bits;
  return bits;
}

}  // namespace sfjit::runtime
