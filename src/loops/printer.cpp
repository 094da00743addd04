#include "loops/printer.hpp"

#include <fmt/format.h>

#include "loops/reads.hpp"
#include "loops/walk.hpp"

namespace sfjit::loops {
namespace {

class Printer {
 public:
  Printer(const Function& function, const ir::Kernel& kernel)
      : function_(function), kernel_(kernel) {}

  std::string run() {
    for (const auto* assumptions : {&function_.argument_assumptions, &function_.assumptions}) {
      for (const Expr assumption : *assumptions) line("assume {}", value(assumption));
    }
    if (!function_.setup.empty()) block("setup", function_.setup);
    for (const Statement& statement : function_.body) print(statement);
    return fmt::format("kernel {}, for vectors of {} codes\n{}{}", kernel_.name,
                       function_.target.lanes, declarations_, text_);
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_.append(2 * depth_, ' ');
    text_ += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  std::string memory(MemoryId id) {
    const Memory& memory = function_.memories[id];
    if (memory.is_buffer()) return kernel_.parameters[memory.place].name;
    const auto [entry, is_new] = memories_.try_emplace(id, memories_.size());
    const std::array kinds{"", "shared", "table", "tile", "workspace"};
    std::string name = fmt::format("{}{}", kinds[static_cast<int>(memory.kind)], entry->second);
    if (!is_new) return name;
    declarations_ +=
        fmt::format("  {}: {}[{}]", name, to_string({memory.element}), memory.size->immediate);
    declarations_ += function_.scratch_bytes > 0 && memory.is_in_scratch()
                         ? fmt::format(" at {}\n", memory.place)
                         : "\n";
    return name;
  }

  std::string name(Expr node) {
    switch (node->op) {
      case Op::constant:
        return node->is_bool() ? fmt::to_string(node->is(1)) : fmt::to_string(node->immediate);
      case Op::argument: {
        const ir::Parameter& parameter = kernel_.parameters[node->immediate];
        return parameter.name + (parameter.kind == ir::ParameterKind::buffer ? ".size" : "");
      }
      case Op::address: return kernel_.parameters[node->immediate].name + ".address";
      case Op::is_resumed: return "is_resumed";
      case Op::numbers:
        return fmt::format("[{}]", fmt::join(function_.graph.pattern_of(node), " "));
      case Op::row:
      case Op::program:
      case Op::grid:
      case Op::lane: return fmt::format("{}{}", info(node->op).name, node->immediate);
      default: return fmt::format("%{}", numbers_.try_emplace(node, numbers_.size()).first->second);
    }
  }

  std::string typed(Expr node) {
    return fmt::format("{}{}: {}", name(node), function_.slots.contains(node) ? " (slot)" : "",
                       to_string(node->type));
  }

  /// Prints the nodes under it that are not in sight yet.
  std::string value(Expr root) {
    walk(
        root, [&](Expr node) { return node->is_leaf() || in_sight_.contains(node); },
        [&](Expr node) { define(node); });
    return name(root);
  }

  void define(Expr node) {
    in_sight_.insert(node);
    defined_.push_back(node);
    if (node->op == Op::read) {
      const std::string text = access(access_of(node)), other = " else " + name(node->inputs[2]);
      return line("{} = read {}{}", typed(node), text, node->inputs[1]->is(1) ? "" : other);
    }
    std::vector<std::string> operands;
    for (const Expr operand : node->operands()) operands.push_back(name(operand));
    if (node->op == Op::shuffle)
      operands.push_back(fmt::format("[{}]", fmt::join(function_.graph.pattern_of(node), " ")));
    if (node->op == Op::bounded)
      operands.push_back(fmt::format("{}..{}", node->range.low, node->range.high));
    line("{} = {} {}", typed(node), info(node->op).name, fmt::join(operands, ", "));
  }

  std::string where(Expr mask) { return mask->is(1) ? "" : " if " + value(mask); }

  std::string access(const Access& access) {
    const std::string offset = value(access.offset);
    std::string text = fmt::format("{}[{}]", memory(access.memory), offset);
    if (access.count > 0) text += fmt::format(" first {}", access.count);
    if (access.stride) text += " by " + value(access.stride);
    if (access.distances) text += " plus " + value(access.distances);
    if (access.last) text += " up to " + value(access.last);
    return text + where(access.mask);
  }

  std::string prefetch(const Access& access) {
    return access.prefetched ? fmt::format(", prefetching [{}]", name(access.prefetched)) : "";
  }

  std::string values(std::span<const Expr> nodes) {
    std::vector<std::string> names;
    for (const Expr node : nodes) names.push_back(value(node));
    return fmt::format("({})", fmt::join(names, ", "));
  }

  template <class Print>
  void indented(const std::string& head, Print print_lines) {
    line("{}:", head);
    ++depth_;
    const std::size_t outside = defined_.size();
    print_lines();
    for (; defined_.size() > outside; defined_.pop_back()) in_sight_.erase(defined_.back());
    --depth_;
  }

  void block(const std::string& head, const Block& body, std::span<const Carry> carries = {}) {
    indented(head, [&] {
      for (const Statement& statement : body) print(statement);
      for (const Carry& carry : carries) {
        const std::string next = value(carry.next), variable = name(carry.variable);
        line("next {} = {}, finally {}", variable, next, name(carry.result));
      }
    });
  }

  void print(const Statement& statement) {
    if (const auto* contraction = statement.as<Contraction>()) return print(*contraction);
    for (const Expr use : uses_of(statement)) value(use);
    match(statement, [&](const auto& each) { print(each); });
  }

  void print(const Load& load) {
    std::string text = access(load);
    if (load.other && !load.mask->is(1)) text += " else " + name(load.other);
    if (load.repeats) text += " repeated";
    if (load.takes_pairs) text += " in pairs";
    if (load.is_inline) text += ", inline";
    if (load.edge != Edge::none)
      text += fmt::format(" {} {}..{}", load.edge == Edge::clamp ? "clamped to" : "wrapped to",
                          name(load.low), name(load.high));
    line("{} = load {}{}", typed(load.result), text, prefetch(load));
  }
  void print(const Store& store) {
    line("store {} = {}{}", access(store), name(store.value), prefetch(store));
  }
  void print(const Reduce& reduce) {
    line("reduce {} {} = {}", info(reduce.op).name, access(reduce), name(reduce.value));
  }
  void print(const Contraction& contraction) {
    std::vector<std::string> axes;
    for (const auto& [index, count] : contraction.axes) {
      const std::string end = value(count);
      axes.push_back(fmt::format("{} in 0..{}", name(index), end));
    }
    indented(fmt::format("contract {}", fmt::join(axes, ", ")), [&] {
      for (const Contraction::Sum& sum : contraction.sums) {
        const std::string term = value(sum.term);
        line("{} = {} of all {}", typed(sum.result), info(sum.op).name, term);
      }
    });
  }
  void print(const Count& count) {
    line("count {} {}{}{}", to_string(count.event),
         count.weight == 1 ? "" : fmt::format("{} times ", count.weight), name(count.amount),
         where(count.mask));
  }
  void print(const Check& check) {
    line("check {} over {}", access(check), fmt::join(check.shape.padded(), "x"));
  }
  void print(const Guard& guard) { line("guard {}", name(guard.condition)); }
  void print(const Break& exit) { line("break if {}", name(exit.condition)); }
  void print(const Poll&) { line("poll"); }
  void print(const Let& let) { define(let.value); }
  void print(const Part& part) { block("part", part.body); }

  void print(const Tally& tally) {
    line("tally, up to {}:", tally.most);
    ++depth_;
    for (const Statement& statement : tally.body) print(statement);
    --depth_;
  }

  void print(const Charge& charge) {
    std::string amounts;
    for (const sf::CounterField& field : sf::counter_fields) {
      if (const std::uint64_t each = charge.each.*field.member)
        amounts += fmt::format(" {}={}", field.name, each);
    }
    line("charge {} times{}", name(charge.times), amounts);
  }

  void print(const Call& call) {
    const Overloaded text{[&](Expr number) { return name(number); },
                          [&](const std::vector<Expr>& numbers) { return values(numbers); },
                          [&](const View& view) {
                            return fmt::format("{}[{} by {}]", memory(view.memory),
                                               name(view.offset), values(view.strides));
                          },
                          [](std::monostate) { return std::string("none"); }};
    std::vector<std::string> arguments;
    for (const Call::Operand& argument : call.arguments)
      arguments.push_back(std::visit(text, argument));
    line("call {} {}", name_of(call.helper), fmt::join(arguments, ", "));
  }

  void print(const Nest& nest) {
    std::string head = fmt::format("nest {}", fmt::join(nest.shape.padded(), "x"));
    for (int axis = 0; axis < limits::rank; ++axis) {
      if (nest.begin[axis] &&
          !(nest.begin[axis]->is(0) && nest.end[axis]->is(nest.shape.padded()[axis])))
        head +=
            fmt::format(", lane{} in {}..{}", axis, name(nest.begin[axis]), name(nest.end[axis]));
    }
    if (nest.is_lockstep) head += ", lockstep";
    if (nest.vector_axis >= 0) head += fmt::format(", vectors along lane{}", nest.vector_axis);
    block(head, nest.body);
  }

  void print(const Loop& loop) {
    const std::array kinds{"trips", "lanes", "vector", "steps", "groups", "programs"};
    std::string head =
        fmt::format("for {} {}", kinds[static_cast<int>(loop.kind)], name(loop.index));
    if (loop.begin) head += fmt::format(" in {}..{}", name(loop.begin), name(loop.end));
    if (loop.step != 1) head += fmt::format(" by {}", loop.step);
    for (const Carry& carry : loop.carries)
      head += fmt::format(", {} = {}", typed(carry.variable), name(carry.initial));
    block(head, loop.body, loop.carries);
  }

  void print(const If& branch) {
    block(fmt::format("if {}{}", branch.is_rare ? "rarely " : "", name(branch.condition)),
          branch.then);
    if (!branch.otherwise.empty()) block("else", branch.otherwise);
  }

  const Function& function_;
  const ir::Kernel& kernel_;
  std::string declarations_, text_;
  std::size_t depth_ = 1;
  std::map<MemoryId, std::size_t> memories_;
  std::unordered_map<Expr, std::size_t> numbers_;
  std::unordered_set<Expr> in_sight_;
  std::vector<Expr> defined_;
};

}  // namespace

std::string to_string(Type type) {
  const std::array names{"bool", "i16", "i32", "i64", "f32", "f64"};
  const char* const element = names[static_cast<std::size_t>(type.element)];
  return type.lanes == 1 ? element : fmt::format("{}x{}", element, type.lanes);
}

std::string_view to_string(ir::EventBit event) {
  return to_string(sf::all_events[std::countr_zero(unsigned{event})]);
}

std::string to_text(const Function& function, const ir::Kernel& kernel) {
  return Printer(function, kernel).run();
}

}  // namespace sfjit::loops
