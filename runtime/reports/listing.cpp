#include "runtime/reports/listing.hpp"

#include <algorithm>
#include <list>
#include <map>

#include "domains/step.hpp"
#include "ir/index_ops.hpp"
#include "runtime/reports/source_lines.hpp"

namespace sfjit::runtime {

/// The kernel's function, or one call of a helper.
struct Listing::Function {
  struct Line {
    std::vector<ir::ValueId> ops;
    std::list<Function> calls;  // in the order in which they run
  };

  std::map<std::pair<SourceLine, int>, Line> lines{};  // and by label
  Function* caller = nullptr;
  const Place* call = nullptr;

  /// A call that is already under way is recursion, whose levels are listed as one.
  Function& callee(const Place& site, int label) {
    for (Function* outer = this; outer->call; outer = outer->caller) {
      if (outer->call->source == site.source && outer->call->line == site.line &&
          outer->call->column == site.column)
        return *outer;
    }
    std::list<Function>& calls = lines[{SourceLine(site), label}].calls;
    for (Function& called : calls) {
      if (called.call->column == site.column) return called;
    }
    return calls.emplace_back(Function{.caller = this, .call = &site});
  }

  using Known = std::map<std::pair<const Place*, int>, Function*>;

  Function& reached_by(const Place* site, int label, Known& known) {
    if (!site) return *this;
    Function*& function = known[{site, label}];
    if (!function) function = &reached_by(site->caller.get(), label, known).callee(*site, label);
    return *function;
  }
};

Listing::Listing(const ir::Kernel& kernel)
    : kernel_(kernel), is_index_(ir::index_ops(kernel)), line_of_(kernel.ops.size(), -1) {
  Function root;
  Function::Known known;
  std::map<std::string, int> numbers{{"", 0}};
  for (ir::ValueId id = 0; id < kernel.size(); ++id) {
    if (!kernel[id].is_listed()) continue;
    const Place& place = kernel[id].place;
    const auto [entry, is_new] = numbers.try_emplace(text_of(place.label), numbers.size());
    if (is_new) labels_.push_back(entry->first);
    const int label = entry->second;
    root.reached_by(place.caller.get(), label, known)
        .lines[{SourceLine(place), label}]
        .ops.push_back(id);
  }
  std::vector<sf::SourceLocation> callers;
  list(root, callers);
}

bool Listing::list(const Function& function, std::vector<sf::SourceLocation>& callers) {
  const std::size_t first = lines_.size();
  const auto add = [&](const SourceLine& where, int label, const std::vector<ir::ValueId>& ops) {
    for (const ir::ValueId id : ops) line_of_[id] = static_cast<std::int32_t>(lines_.size());
    lines_.push_back({where.file,
                      where.number,
                      where.has_text() ? std::optional(where.text()) : std::nullopt,
                      {callers.rbegin(), callers.rend()},
                      labels_[label]});
    ops_.push_back(ops);
    return lines_.size() - 1;
  };
  bool has_data = false;
  const SourceLine* previous = nullptr;
  for (const auto& [key, line] : function.lines) {
    const auto& [where, label] = key;
    if (previous && previous->has_text() && previous->file == where.file &&
        where.number - previous->number <= widest_listed_gap) {
      for (int number = previous->number + 1; number < where.number; ++number)
        add(SourceLine({previous->source, number, 1}), 0, {});
    }
    previous = &where;
    const std::size_t own = add(where, label, line.ops);
    bool is_data = std::ranges::any_of(line.ops, [&](ir::ValueId id) {
      return !is_index_[id] || kernel_[id].opcode == ir::Opcode::loop;
    });
    for (const Function& called : line.calls) {
      callers.push_back(called.call->location());
      is_data = list(called, callers) || is_data;
      callers.pop_back();
    }
    lines_[own].only_indices = !is_data;
    has_data = has_data || is_data;
  }
  for (std::size_t at = first; !has_data && at < lines_.size(); ++at)
    lines_[at].only_indices = true;
  return has_data;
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
