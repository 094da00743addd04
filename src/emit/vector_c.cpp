// Writes the loop IR as C, one statement for another. It decides nothing.
#include <fmt/format.h>

#include "emit/c_writer.hpp"
#include "emit/constants.hpp"
#include "emit/emit.hpp"
#include "emit/vector_values.hpp"
#include "loops/printer.hpp"
#include "loops/walk.hpp"

namespace sfjit::emit {
namespace {

using namespace loops;

/// The event, the lanes, and whether the total is subtracted.
using TallyKind = std::tuple<ir::EventBit, int, bool>;

TallyKind tally_of(const Count& count) {
  return {count.event, count.amount->type.lanes, count.amount->is_vector() && count.weight < 0};
}

/// One function of the C.
class FunctionWriter {
 public:
  /// The functions that it calls, and then it, are added to `source`.
  FunctionWriter(const Function& function, Emitted& emitted, const std::string& prefix, int& parts)
      : function_(function), emitted_(emitted), prefix_(prefix), parts_(parts), values_(function) {}

  void run(const std::string& name, const Block& body) {
    write(body);
    out_.line("return SF_DONE;");
    emitted_.source += fmt::format("\n{}int {}(sf_context* cx) {{\n  SF_PROLOGUE;\n{}{}}}\n",
                                   function_.version == Version::checked ? "SF_FALLBACK " : "",
                                   name, prologue_.text(), out_.text());
  }

 private:
  std::string name(Expr node) {
    if (node->op == Op::constant) return values_.constant(node->immediate, values_.type_of(node));
    if (const auto found = names_.find(node); found != names_.end()) return found->second;
    switch (node->op) {
      case Op::argument:
        return input(node, fmt::format("cx->arguments[{}].value", node->immediate));
      case Op::address:
        return input(node, fmt::format("(sf_i64)cx->arguments[{}].data", node->immediate));
      case Op::program: return input(node, fmt::format("cx->program[{}]", node->immediate));
      case Op::numbers:
        return fmt::format("(({}){{{}}})", c_type(node->type),
                           fmt::join(function_.graph.pattern_of(node), ", "));
      case Op::row: return input(node, node->immediate == 0 ? "cx->program[0]" : "cx->stop");
      case Op::is_resumed: return input(node, "cx->is_resumed");
      case Op::grid: return input(node, fmt::format("cx->grid[{}]", node->immediate));
      default: return fmt::format("SF_SLOT({}, {})", type_of(node), function_.slots.at(node));
    }
  }

  std::string type_of(Expr node) const { return c_type(values_.type_of(node)); }

  std::string new_name() { return fmt::format("v{}", variables_++); }
  std::string new_name(Expr node) { return names_[node] = new_name(); }

  std::string input(Expr node, const std::string& value) {
    prologue_.line("const {} {} = {};", type_of(node), new_name(node), value);
    return names_[node];
  }

  void define(Expr node, const std::string& value) {
    out_.line("{} {} = {};", type_of(node), new_name(node), value);
    share(node);
  }

  /// Lets a variable of the C stand for a node, unless it is wider than the node's own type.
  void adopt(Expr node, const std::string& variable, Type type) {
    if (type != values_.type_of(node)) return define(node, variable);
    names_[node] = variable;
    share(node);
  }

  void share(Expr node) {
    if (const auto slot = function_.slots.find(node); slot != function_.slots.end())
      out_.line("SF_SHARE({}, {}, {});", type_of(node), slot->second, name(node));
  }

  std::string memory(MemoryId id) {
    const Memory& memory = function_.memories[id];
    if (memory.is_in_scratch())
      return fmt::format("SF_TILE({}, {})", bits(memory.element), memory.place);
    std::string name = fmt::format("{}{}", memory.is_buffer() ? "buffer" : "table", memory.place);
    const std::string data = memory.is_buffer()
                                 ? fmt::format("cx->arguments[{}].data", memory.place)
                             : memory.is_in_code ? prefix_ + name
                                                 : fmt::format("cx->tables[{}]", memory.place);
    if (!pointers_.insert(id).second) return name;
    if (!memory.is_in_code)
      (memory.is_buffer() ? emitted_.buffers : emitted_.tables).insert(memory.place);
    prologue_.line("int{}_t* const {} = (void*){};", bits(memory.element), name, data);
    return name;
  }

  std::string names(std::span<const Expr> nodes) {
    std::vector<std::string> all;
    for (const Expr node : nodes) all.push_back(name(node));
    return fmt::to_string(fmt::join(all, ", "));
  }

  void write(const Block& block) {
    for (const Statement& statement : block)
      match(statement, [&](const auto& each) { write(each); });
  }

  void write(const auto&) {
    throw sf::InternalError("a statement of the loop IR has no form in C");
  }

  void write(const Let& let) {
    define(let.value, values_.expression(let.value, [&](Expr operand) { return name(operand); }));
  }

  std::string element(const Access& access, int lane) {
    const std::string base = memory(access.memory), offset = name(access.offset);
    const std::string steps = access.last ? fmt::format("SF_MIN({}L, {})", lane, name(access.last))
                                          : fmt::to_string(lane);
    return fmt::format("{}[{} + {} * {}]", base, offset, steps, name(access.stride));
  }

  /// A gather or a scatter at `distances`. A load names its type first, and a store its value last.
  std::string apart(const Access& access, const char* macro, const std::string& first,
                    const std::string& last) {
    const bool is_masked = access.mask->is_vector();
    const std::string base = memory(access.memory), offset = name(access.offset),
                      distances = name(access.distances);
    return fmt::format("{}{}({}{}, {}, {} + {}, {}{}{})", macro, is_masked ? "_WHERE" : "", first,
                       function_.memories[access.memory].element == Element::i16 ? 'h' : 'w',
                       bits(access.distances->type.element), base, offset, distances, last,
                       is_masked ? ", " + name(access.mask) : "");
  }

  std::string loaded(const Load& load) {
    const std::string from = memory(load.memory), offset = name(load.offset),
                      type = c_type(load.result->type);
    if (!load.result->is_vector()) return fmt::format("{}[{}]", from, offset);
    if (load.distances) return apart(load, "SF_LOAD_APART", type + ", ", "");
    if (load.mask->is_vector())
      return fmt::format("SF_LOAD_WHERE({}, {} + {}, {})", type, from, offset, name(load.mask));
    if (load.is_inline)
      return fmt::format("SF_PICK({}, {}, {}, {}, {})", type, bits(load.result->type.element),
                         load.result->type.lanes, from, offset);
    if (load.offset->is_vector())
      return fmt::format("SF_GATHER({}, {}, {}, {})", type, from, offset,
                         load.takes_pairs ? "pairs" : "lanes");
    if (load.stride) {
      std::vector<std::string> lanes;
      for (int lane = 0; lane < load.count; ++lane) lanes.push_back(element(load, lane));
      return fmt::format("({}){{{}}}", type, fmt::join(lanes, ", "));
    }
    if (load.repeats) return repeated(load, from + " + " + offset);
    if (load.count > 0 && !std::has_single_bit(static_cast<unsigned>(load.count)))
      return fmt::format("SF_LOAD_MASKED({}, {}, {} + {}, {})", type, load.result->type.lanes, from,
                         offset, load.count);
    if (load.count > 0)
      return fmt::format("SF_LOAD_FIRST({}, {} + {}, {})", type, from, offset, load.count);
    if (load.edge == Edge::none) return fmt::format("SF_AT({}, {} + {})", type, from, offset);
    return fmt::format("SF_LOAD_WITHIN({}, {}, {}, {}, {})", type, from, offset,
                       names(std::array{load.low, load.high}),
                       load.edge == Edge::clamp ? "clamped" : "wrapped");
  }

  std::string repeated(const Load& load, const std::string& address) {
    const Type type = load.result->type;
    if (const int size = load.count * bits(type.element); size <= 64)
      return fmt::format("SF_LOAD_SPREAD({}, {}, {})", c_type(type), size, address);
    const std::string part = new_name(), part_type = c_type({type.element, load.count});
    out_.line("{0} {1} = SF_AT({0}, {2});", part_type, part, address);
    std::vector<int> lanes;
    for (int lane = 0; lane < type.lanes; ++lane) lanes.push_back(lane % load.count);
    return fmt::format("__builtin_shufflevector({0}, {0}, {1})", part, fmt::join(lanes, ", "));
  }

  void prefetch(const Access& access) {
    if (access.prefetched)
      out_.line("__builtin_prefetch({} + {});", memory(access.memory), name(access.prefetched));
  }

  void write(const Load& load) {
    const std::string value = loaded(load);
    prefetch(load);
    if (load.mask->is(1) || load.mask->is_vector()) return define(load.result, value);
    const std::string other =
        load.other ? name(load.other) : values_.constant(0, values_.type_of(load.result));
    define(load.result, fmt::format("{} ? {} : {}", name(load.mask), value, other));
  }

  void write(const Store& store) {
    prefetch(store);
    const std::string to = memory(store.memory), offset = name(store.offset),
                      value = name(store.value), type = c_type(store.value->type),
                      mask = name(store.mask);
    const std::string when =
        store.mask->is(1) || store.mask->is_vector() ? "" : fmt::format("if ({}) ", mask);
    if (!store.value->is_vector()) return out_.line("{}{}[{}] = {};", when, to, offset, value);
    if (store.distances)
      return out_.line("{}{};", when, apart(store, "SF_STORE_APART", "", ", " + value));
    if (store.stride) {
      // The spare lanes go first, so that the last live one overwrites them.
      std::vector<int> lanes(store.count);
      std::iota(lanes.begin(), lanes.end(), 0);
      if (store.last) std::ranges::reverse(lanes);
      for (const int lane : lanes)
        out_.line("{}{} = {}[{}];", when, element(store, lane), value, lane);
      return;
    }
    if (store.offset->is_vector()) return out_.line("SF_SCATTER({}, {}, {});", to, offset, value);
    if (store.mask->is_vector())
      return out_.line("SF_STORE_WHERE({}, {} + {}, {}, {});", store.value->type.lanes, to, offset,
                       value, mask);
    if (store.count > 0)
      return out_.line("{}SF_STORE_FIRST({} + {}, {}, {});", when, to, offset, value, store.count);
    out_.line("{}SF_AT({}, {} + {}) = {};", when, type, to, offset, value);
  }

  void write(const Count& count) {
    const std::string tally = count.is_direct ? fmt::format("cx->events.{}", to_string(count.event))
                                              : tallies_.at(tally_of(count)),
                      amount = name(count.amount);
    const bool is_masked = !count.mask->is(1);
    if (!count.amount->is_vector()) {
      out_.line("{} += {} * ({}{});", tally, count.weight, amount,
                is_masked ? " & " + name(count.mask) : "");
    } else if (count.amount->is_bool()) {
      out_.line("SF_COUNT({}, {}{});", tally, amount, is_masked ? " & " + name(count.mask) : "");
    } else {
      out_.line("{} += {};", tally,
                is_masked ? fmt::format("{} ? {} : {}", name(count.mask), amount,
                                        values_.constant(0, count.amount->type))
                          : amount);
    }
  }

  void write(const Tally& tally) {
    for_each<Count>(tally.body, [&](const Count& count) {
      if (count.is_direct) return;
      const int lanes = count.amount->type.lanes;
      const auto [entry, is_new] = tallies_.try_emplace(
          tally_of(count), fmt::format("{}{}", to_string(count.event), variables_));
      if (!is_new) return;
      ++variables_;
      // A word for a scalar, and otherwise whole registers.
      const Type type = lanes == 1
                            ? values_.type_for({0, most_tallied})
                            : Type{lanes < fewest_lanes ? Element::i32 : Element::i16, lanes};
      out_.line("{} {} = 0;", c_type(type), entry->second);
    });
    write(tally.body);
    for (const auto& [key, counts] : std::exchange(tallies_, {})) {
      const auto& [event, lanes, is_negative] = key;
      if (lanes == 1) out_.line("cx->events.{} += {};", to_string(event), counts);
      if (lanes > 1)
        out_.line("SF_ADD_COUNTS({}, {}, {}, {}, {});", lanes, to_string(event),
                  is_negative ? "-=" : "+=", counts, tally.most);
    }
  }

  void write(const Charge& charge) {
    for (const sf::CounterField& field : sf::counter_fields) {
      if (const std::uint64_t each = charge.each.*field.member)
        out_.line("cx->{} += {}{};", field.name,
                  values_.constant(static_cast<std::int64_t>(each), {}),
                  charge.times->is(1) ? "" : " * " + name(charge.times));
    }
  }

  void write(const Call& call) {
    const Overloaded text{
        [&](Expr number) { return name(number); },
        [&](const std::vector<Expr>& numbers) {
          return fmt::format("SF_AXES({})", names(numbers));
        },
        [&](const View& view) {
          const std::string base = memory(view.memory), offset = name(view.offset);
          return fmt::format("SF_VIEW({} + {}, {})", base, offset, names(view.strides));
        },
        [](std::monostate) { return std::string("0"); }};
    std::string invocation = fmt::format("sf_{}(cx", name_of(call.helper));
    for (const Call::Operand& argument : call.arguments)
      invocation += ", " + std::visit(text, argument);
    invocation += ')';
    emitted_.can_fault |= can_fault(call.helper);
    out_.line("{};", can_fault(call.helper) ? fmt::format("SF_TRY({})", invocation) : invocation);
  }

  /// Of the variable that a carry lives in, through its loop and after it.
  Type type_of(const Carry& carry) const {
    return carry.result->type == Type{}
               ? values_.type_for(carry.variable->range.hull(carry.result->range))
               : carry.result->type;
  }

  void open(const Loop& loop) {
    if (loop.kind == Loop::Kind::programs) {
      return out_.open(
          "for ({0} {1} = cx->program[0], stop = cx->stop; {1} < stop; cx->program[0] = ++{1})",
          type_of(loop.index), new_name(loop.index));
    }
    const Type type =
        values_.type_for(loop.begin->range.hull(loop.end->range + Interval{0, loop.step - 1}));
    const std::string begin = name(loop.begin), end = name(loop.end), index = new_name();
    out_.open("for ({0} {1} = {2}; {1} < {3}; {1} += {4})", c_type(type), index, begin, end,
              loop.step);
    adopt(loop.index, index, type);
  }

  void write(const Loop& loop) {
    std::vector<std::string> held;
    for (const Carry& carry : loop.carries) {
      const std::string initial = name(carry.initial);
      out_.line("{} {} = {};", c_type(type_of(carry)), held.emplace_back(new_name()), initial);
    }
    open(loop);
    for (auto at = held.begin(); const Carry& carry : loop.carries) define(carry.variable, *at++);
    write(loop.body);
    for (auto at = held.begin(); const Carry& carry : loop.carries)
      out_.line("{} = {};", *at++, name(carry.next));
    if (loop.kind == Loop::Kind::groups)
      out_.line("cx->program[0] = SF_MIN({} + {}, cx->stop);", name(loop.index),
                values_.constant(loop.step, {}));
    out_.close();
    for (auto at = held.begin(); const Carry& carry : loop.carries)
      adopt(carry.result, *at++, type_of(carry));
  }

  void write(const If& branch) {
    const std::string condition = name(branch.condition);
    out_.open("if ({})", branch.is_rare ? fmt::format("SF_RARELY({})", condition) : condition);
    write(branch.then);
    if (!branch.otherwise.empty()) out_.otherwise();
    write(branch.otherwise);
    out_.close();
  }

  void write(const Guard& guard) {
    out_.line("if (SF_RARELY(!{})) return SF_SLOW_PATH;", name(guard.condition));
    emitted_.has_guards = true;
  }
  void write(const Break& exit) { out_.line("if (SF_RARELY({})) break;", name(exit.condition)); }

  void write(const Poll&) { out_.line("if (SF_RARELY(*cancelled)) return SF_CANCELLED;"); }

  void write(const Part& part) {
    const std::string name = fmt::format("{}part{}", prefix_, parts_++);
    FunctionWriter(function_, emitted_, prefix_, parts_).run(name, part.body);
    out_.line("SF_TRY({}(cx));", name);
  }

  const Function& function_;
  Emitted& emitted_;
  const std::string& prefix_;
  int& parts_;
  const ValueWriter values_;
  CWriter prologue_{1}, out_{1};
  std::unordered_map<Expr, std::string> names_;
  int variables_ = 0;
  std::set<MemoryId> pointers_;  // that the prologue has fetched
  std::map<TallyKind, std::string> tallies_;
};

}  // namespace

Emitted vector_c(const Function& function, const std::string& prefix) {
  Emitted emitted{"/* Vector C from sfjit. */\n#define SF_VECTOR\n#include \"sf16_builtins.h\"\n",
                  function.scratch_bytes, /*wraps=*/true};
  for (const Memory& memory : function.memories) {
    if (memory.is_in_code)
      emitted.source += table_definition(fmt::format("{}table{}", prefix, memory.place),
                                         *memory.contents, function.target.alignment);
  }
  int parts = 0;
  FunctionWriter(function, emitted, prefix, parts).run(entry_name(prefix), function.body);
  return emitted;
}

}  // namespace sfjit::emit
