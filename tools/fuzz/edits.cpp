#include "tools/fuzz/edits.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "interp/interpreter.hpp"
#include "ir/typing.hpp"
#include "ir/verifier.hpp"
#include "sfjit/number.hpp"
#include "support/wrapping.hpp"
#include "tools/fuzz/guarded_memory.hpp"

namespace sfjit::fuzz {
namespace {

using ir::DType;
using ir::no_value;
using ir::Op;
using ir::Opcode;
using ir::ValueId;

/// Builds a kernel anew from another, with types inferred afresh.
class Rewriter {
 public:
  /// Gives the value that stands for an op: a copy, something else, or no_value to drop it.
  using Rule = std::function<ValueId(Rewriter&, ValueId old)>;

  static std::optional<Case> apply(const Case& from, const Rule& rule) {
    try {
      Rewriter rewriter(from);
      for (ValueId id = 0; id < from.kernel.size(); ++id)
        rewriter.renamed_.push_back(rule(rewriter, id));
      ir::verify(rewriter.result.kernel);
      return std::move(rewriter.result);
    } catch (const sf::Error&) {
      return std::nullopt;
    }
  }

  Case result;

  ValueId renamed(ValueId old) const { return renamed_[old]; }

  ValueId add(Op op) {
    op.for_each_use([&](ValueId use) {
      if (use == no_value) fail({}, "a dropped value is still in use");
    });
    op.type = ir::infer_type(result.kernel, op);
    result.kernel.ops.push_back(op);
    return result.kernel.size() - 1;
  }

  ValueId constant(DType type, std::int64_t value) {
    return add({.type = {type, {}}, .immediate = value});
  }

  /// The old op, with its operands renamed.
  Op translated(ValueId old) const {
    Op op = from_.kernel[old];
    for (std::size_t at = 0; at < op.operands().size(); ++at)
      op.inputs[at] = renamed_[op.inputs[at]];
    if (op.predicate != no_value) op.predicate = renamed_[op.predicate];
    return op;
  }

  ValueId copy(ValueId old) {
    const Op op = translated(old);
    // A change of shape has nothing left to do once its operand has become a scalar.
    const bool is_moot = op.is(ir::OpClass::shape) && op.opcode != Opcode::broadcast &&
                         op.inputs[0] != no_value &&
                         result.kernel[op.inputs[0]].type.shape.rank() == 0 &&
                         from_.kernel[from_.kernel[old].inputs[0]].type.shape.rank() > 0;
    return is_moot ? op.inputs[0] : add(op);
  }

  /// `start, start + 1, ...` in a shape.
  ValueId counting(const ir::Shape& shape, std::int64_t start) {
    const ValueId flat = add(
        {.opcode = Opcode::arange, .type = {DType::integer, {shape.lanes()}}, .immediate = start});
    return shape.rank() == 1 ? flat
                             : add({.opcode = Opcode::reshape,
                                    .type = {{}, shape},
                                    .inputs = {flat, no_value, no_value}});
  }

 private:
  explicit Rewriter(const Case& from) : result(from), from_(from) { result.kernel.ops.clear(); }

  const Case& from_;
  std::vector<ValueId> renamed_;
};

std::vector<int> use_counts(const ir::Kernel& kernel) {
  std::vector<int> counts(kernel.ops.size());
  for (const Op& op : kernel.ops) op.for_each_use([&](ValueId use) { ++counts[use]; });
  return counts;
}

/// Applies a rule to some ops, and drops the values that only they used.
std::optional<Case> replacing(const Case& from, const std::set<ValueId>& targets,
                              const std::vector<ValueId>& still_used, const Rewriter::Rule& rule) {
  const ir::Kernel& kernel = from.kernel;
  const std::vector<int> before = use_counts(kernel);
  std::vector<int> after = before;
  for (const ValueId kept : still_used) ++after[kept];
  std::vector<bool> orphaned(kernel.ops.size());
  for (ValueId id = kernel.size() - 1; id >= 0; --id) {
    const bool structural =
        kernel[id].is(ir::OpClass::control) && kernel[id].opcode != Opcode::result;
    orphaned[id] = before[id] > 0 && after[id] == 0 && !structural;
    if (orphaned[id] || targets.contains(id))
      kernel[id].for_each_use([&](ValueId use) { --after[use]; });
  }
  return Rewriter::apply(from, [&](Rewriter& to, ValueId id) {
    return orphaned[id] ? no_value : targets.contains(id) ? rule(to, id) : to.copy(id);
  });
}

/// The last value of each lane of an op, in the first launch.
std::vector<std::int64_t> observe(const Case& from, ValueId id) {
  const Launch& launch = from.launches[0];
  const GuardedMemory memory(launch);
  std::vector<std::int64_t> lanes(from.kernel[id].lanes());
  interp::run(from.kernel, {launch.grid, memory.arguments()},
              [&](const interp::LaneReport& report) {
                if (report.op == id) lanes[report.lane] = report.result;
              });
  return lanes;
}

/// A load from a new buffer that holds the lanes.
ValueId recorded(Rewriter& to, const ir::Type& type, const std::vector<std::int64_t>& lanes) {
  const ElementType element = ir::Table(lanes, type.dtype == DType::sf16).element();
  std::vector<ir::Parameter>& parameters = to.result.kernel.parameters;
  std::string name = "data";
  while (std::ranges::count(parameters, name, &ir::Parameter::name) > 0) name += '_';
  parameters.push_back({name, ir::ParameterKind::buffer, element});
  for (Launch& launch : to.result.launches) {
    launch.arguments.push_back({std::ssize(lanes), std::ssize(launch.memory), 0});
    launch.memory.push_back({element, lanes});
  }
  return to.add({.opcode = Opcode::load,
                 .inputs = {to.counting(type.shape, 0), to.constant(DType::boolean, 1),
                            to.constant(type.dtype, 0)},
                 .immediate = std::ssize(parameters) - 1});
}

/// The loop's frame, and with `whole` its body too. A result becomes its carry's first value, or
/// what one trip makes of that.
std::optional<Case> without_loop(const Case& from, ValueId loop, bool whole) {
  const ir::Kernel& kernel = from.kernel;
  ValueId end = loop;
  while (kernel[end].opcode != Opcode::end || kernel[end].inputs[0] != loop) ++end;
  const std::vector<ValueId> carries = kernel.carries(loop);
  std::map<ValueId, ValueId> yielded;
  return Rewriter::apply(from, [&](Rewriter& to, ValueId id) {
    const Op& op = kernel[id];
    const bool of_carry = std::ranges::count(carries, op.inputs[0]) > 0;
    if (id == loop || std::ranges::count(carries, id) > 0) return to.renamed(op.inputs[0]);
    if (op.opcode == Opcode::result && of_carry)
      return to.renamed(whole ? op.inputs[0] : yielded.at(op.inputs[0]));
    if (op.opcode == Opcode::yield && of_carry) yielded[op.inputs[0]] = op.inputs[1];
    const bool dropped = id == end || (op.opcode == Opcode::yield && of_carry) ||
                         (whole && id > loop && id < end && op.is_listed());
    return dropped ? no_value : to.copy(id);
  });
}

std::optional<Case> without_carry(const Case& from, ValueId carry) {
  std::set<ValueId> parts{carry};
  for (ValueId id = carry; id < from.kernel.size(); ++id) {
    const Op& op = from.kernel[id];
    if ((op.opcode == Opcode::yield || op.opcode == Opcode::result) && op.inputs[0] == carry)
      parts.insert(id);
  }
  const ValueId start = from.kernel[carry].inputs[0];
  return replacing(from, parts, {start}, [&](Rewriter& to, ValueId) { return to.renamed(start); });
}

void add_replacements(const Case& from, ValueId id, std::vector<Edit>& edits) {
  const Op& op = from.kernel[id];
  const DType type = op.type.dtype;
  const auto replace = [&](const std::vector<ValueId>& still_used, const Rewriter::Rule& rule) {
    edits.emplace_back([=, &from] { return replacing(from, {id}, still_used, rule); });
  };
  const std::vector<std::int64_t> lanes = observe(from, id);
  for (const std::int64_t value : std::set<std::int64_t>{
           type == DType::boolean ? 1 : 0, lanes.front(), lanes.back(), std::ranges::min(lanes)}) {
    replace({}, [=](Rewriter& to, ValueId) { return to.constant(type, value); });
  }
  for (const ValueId operand : op.operands()) {
    if (from.kernel[operand].type.dtype == type)
      replace({operand}, [=](Rewriter& to, ValueId) { return to.renamed(operand); });
  }
  if (op.lanes() == 1) return;
  if (type != DType::boolean)
    replace({}, [=](Rewriter& to, ValueId) { return recorded(to, op.type, lanes); });
  if (type != DType::integer) return;
  for (const std::int64_t start : std::set<std::int64_t>{0, lanes.front()}) {
    replace({}, [=](Rewriter& to, ValueId) { return to.counting(op.type.shape, start); });
    replace({}, [=](Rewriter& to, ValueId) {
      return to.counting({op.type.shape.padded().back()}, start);
    });
  }
  // Offsets that are there already cost no op.
  constexpr int most_reused = 4;
  for (ValueId earlier = id - 1, tried = 0; earlier >= 0 && tried < most_reused; --earlier) {
    if (from.kernel[earlier].type.dtype != type || from.kernel[earlier].lanes() == 1) continue;
    replace({earlier}, [=](Rewriter& to, ValueId) { return to.renamed(earlier); });
    ++tried;
  }
}

/// Keeps the op, but gives it a constant operand or no predicate.
void add_simplifications(const Case& from, ValueId id, std::vector<Edit>& edits) {
  const Op& op = from.kernel[id];
  std::vector<ValueId> uses;
  op.for_each_use([&](ValueId use) { uses.push_back(use); });
  for (std::size_t at = 0; at < uses.size(); ++at) {
    const DType type = from.kernel[uses[at]].type.dtype;
    if (!from.kernel[uses[at]].is_listed()) continue;
    std::vector<ValueId> others = uses;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(at));
    edits.emplace_back([=, &from] {
      return replacing(from, {id}, others, [=](Rewriter& to, ValueId) {
        Op changed = to.translated(id);
        if (at == op.operands().size()) {
          changed.predicate = no_value;
        } else {
          changed.inputs[at] = to.constant(type, type == DType::sf16      ? 12345
                                                 : type == DType::boolean ? 1
                                                                          : 0);
        }
        return to.add(changed);
      });
    });
  }
}

/// Stores an earlier value, and drops all that is then unused. A wrong value that showed only in
/// the events of a long chain may then show by itself.
void add_exposures(const Case& from, ValueId store, std::vector<Edit>& edits) {
  constexpr int most_exposed = 4;
  const ir::Kernel& kernel = from.kernel;
  const std::vector<int> uses = use_counts(kernel);
  std::set<ValueId> targets{store};
  for (ValueId id = 0; id < store; ++id) {
    if (uses[id] == 0 && !kernel[id].is_store() && !kernel[id].is(ir::OpClass::control))
      targets.insert(id);
  }
  const auto [offset, mask, value] = kernel[store].inputs;
  for (ValueId shown = store - 1, tried = 0; shown >= 0 && tried < most_exposed; --shown) {
    if (kernel[shown].type.dtype != kernel[value].type.dtype || kernel[shown].lanes() == 1 ||
        targets.contains(shown))
      continue;
    ++tried;
    edits.emplace_back([=, &from, used = std::vector{offset, mask, shown}] {
      return replacing(from, targets, used, [=](Rewriter& to, ValueId id) {
        if (id != store) return no_value;
        Op changed = to.translated(id);
        changed.inputs[2] = to.renamed(shown);
        changed.predicate = no_value;
        return to.add(changed);
      });
    });
  }
}

}  // namespace

std::vector<Edit> edits_of_op(const Case& from, ValueId id) {
  const Op& op = from.kernel[id];
  // A loop is tried at its end too, before its body has shrunk to what fails only in a loop.
  if (op.opcode == Opcode::loop || op.opcode == Opcode::end) {
    const ValueId loop = op.opcode == Opcode::loop ? id : op.inputs[0];
    return {[&from, loop] { return without_loop(from, loop, true); },
            [&from, loop] { return without_loop(from, loop, false); }};
  }
  if (op.opcode == Opcode::carry) return {[&from, id] { return without_carry(from, id); }};
  if (!op.is_listed()) return {};
  std::vector<Edit> edits;
  if (use_counts(from.kernel)[id] > 0) {
    add_replacements(from, id, edits);
  } else {
    edits.emplace_back([&from, id] {
      return replacing(from, {id}, {}, [](Rewriter&, ValueId) { return no_value; });
    });
    edits.emplace_back([&from, id] { return without_ops(from, id, id + 1); });
  }
  add_simplifications(from, id, edits);
  if (op.is_store()) add_exposures(from, id, edits);
  return edits;
}

std::optional<Case> without_ops(const Case& from, ValueId first, ValueId stop) {
  return Rewriter::apply(from, [&](Rewriter& to, ValueId id) {
    return id >= first && id < stop ? no_value : to.copy(id);
  });
}

std::optional<Case> last_program_alone(Case from) {
  Launch& launch = from.launches[0];
  const std::int64_t last = launch.grid.x - 1;
  if (last == 0 || launch.grid.y * launch.grid.z > 1) return std::nullopt;
  const GuardedMemory memory(launch);
  interp::run(from.kernel, {sf::Dim3(last), memory.arguments()});
  memory.save(launch);
  launch.grid.x = 1;
  return Rewriter::apply(from, [&](Rewriter& to, ValueId id) {
    const Op& op = from.kernel[id];
    const bool is_index = op.opcode == Opcode::program_id && op.immediate == 0;
    return is_index ? to.constant(DType::integer, last) : to.copy(id);
  });
}

std::optional<Case> resized(const Case& from, std::int64_t size, std::int64_t smaller,
                            std::int64_t first) {
  return Rewriter::apply(from, [&](Rewriter& to, ValueId id) {
    Op op = to.translated(id);
    sf::Shape sizes(op.type.shape.sizes().begin(), op.type.shape.sizes().end());
    if (op.opcode == Opcode::arange && sizes[0] == size)
      op.immediate = wrapping_add(op.immediate, first);
    std::ranges::replace(sizes, size, smaller);
    op.type.shape = ir::Shape(sizes);
    return to.add(op);
  });
}

Case without_unused_inputs(Case from) {
  ir::Kernel& kernel = from.kernel;
  const std::vector<int> uses = use_counts(kernel);
  std::map<std::int64_t, std::int64_t> parameters;  // new positions by old
  const auto names_parameter = [](const Op& op) {
    return op.opcode == Opcode::parameter || op.is_on_buffer();
  };
  for (ValueId id = 0; id < kernel.size(); ++id) {
    Op& op = kernel.ops[id];
    if (op.opcode == Opcode::parameter && uses[id] == 0) op = {.type = op.type};
    if (names_parameter(op))
      op.immediate = parameters.try_emplace(op.immediate, parameters.size()).first->second;
  }
  const auto kept = [&]<class T>(const std::vector<T>& all) {
    std::vector<T> some(parameters.size());
    for (const auto& [old, position] : parameters) some[position] = all[old];
    return some;
  };
  kernel.parameters = kept(kernel.parameters);
  kernel.block.reset();
  if (std::ranges::none_of(kernel.ops, &Op::is_shared)) kernel.shared.clear();
  if (std::ranges::count(kernel.ops, Opcode::table_load, &Op::opcode) == 0) kernel.tables.clear();
  for (Launch& launch : from.launches) {
    launch.arguments = kept(launch.arguments);
    std::vector<std::int64_t> needed(launch.memory.size());
    for (const CaseArgument& each : launch.arguments) {
      if (each.is_buffer())
        needed[each.block] = std::max(needed[each.block], each.start + each.value);
    }
    for (std::size_t block = 0; block < needed.size(); ++block)
      launch.memory[block].elements.resize(needed[block]);
  }
  return from;
}

}  // namespace sfjit::fuzz
