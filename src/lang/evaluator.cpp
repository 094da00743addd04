#include "lang/evaluator.hpp"

#include <algorithm>
#include <stdexcept>

#include "files/text.hpp"
#include "lang/environment.hpp"
#include "lang/misspelling.hpp"
#include "lang/predicated_jump.hpp"
#include "lang/traced.hpp"
#include "support/stack.hpp"
#include "trace/habits.hpp"

namespace sfjit::lang {
namespace {

using ast::Expression;
using ast::Jump;

class Evaluator {
 public:
  Evaluator(Context& context, std::shared_ptr<Frame> frame)
      : context_(context), frame_(std::move(frame)) {}

  Value value_of(const Expression& expression) { return visit<Value>(expression); }

  Jump run(std::span<const ast::Statement> statements) {
    for (std::size_t at = 0; at < statements.size(); ++at) {
      const Jump jump = visit<Jump>(statements[at]);
      if (jump == Jump::none) continue;
      jump_.leaves_block(statements.subspan(at + 1));
      return jump;
    }
    return Jump::none;
  }

  const Value& returned() const { return returned_; }

 private:
  template <class Result, class Syntax>
  Result visit(const Syntax& syntax) {
    at(syntax.place).charge();
    if (stack_is_low()) context_.fail("calls nest too deeply for this thread's stack");
    try {
      return std::visit([&](const auto& node) -> Result { return on(node, syntax.place); },
                        syntax.node);
    } catch (const std::overflow_error& error) {
      context_.fail("{}", error.what());
    }
  }

  /// Operands move the context's place, so an operation sets its own just before it acts.
  Context& at(const Place& place) {
    context_.place = place;
    return context_;
  }

  bool holds(const Expression& condition) {
    const Value value = value_of(condition);
    return at(condition.place).truth(value);
  }

  Values values_of(const ast::Expressions& expressions) {
    Values values;
    values.reserve(expressions.size());
    for (const Expression& expression : expressions) values.push_back(value_of(expression));
    return values;
  }

  Value value_or_none(const ast::Child& child) { return child ? value_of(*child) : Value(); }

  // Expressions.

  static Value on(const ast::Constant& constant, const Place&) { return constant.value; }

  /// Null if it is not defined.
  const Value* find(const std::string& name) const {
    for (Frame* frame = frame_.get(); frame; frame = frame->parent.get()) {
      if (context_.outlives_trace(*frame)) frame->traced_names.insert(name);
      if (const auto found = frame->variables.find(name); found != frame->variables.end())
        return &found->second;
      if (frame->function && frame->function->locals.contains(name)) {
        context_.fail("the local variable '{}' is used before it has a value", name);
      }
    }
    return nullptr;
  }

  Value on(const ast::Name& variable, const Place&) {
    const std::string& name = variable.name;
    if (const Value* value = find(name)) return *value;
    std::vector<std::string> known;
    for (const Frame* frame = frame_.get(); frame; frame = frame->parent.get()) {
      std::ranges::move(frame->attribute_names(), std::back_inserter(known));
    }
    const std::string hint = context_.environment.hint_for(name);
    context_.fail("'{}' is not defined{}", name, hint.empty() ? near_name(name, known) : hint);
  }

  Value on(const ast::Unary& node, const Place& place) {
    const Value operand = value_of(*node.operand);
    return unary(at(place), node.op, operand);
  }

  Value on(const ast::Binary& chain, const Place& place) {
    Value result = value_of(chain.operands[0]);
    for (std::size_t k = 0; k < chain.operators.size(); ++k) {
      const Value right = value_of(chain.operands[k + 1]);
      result = binary(at(place), chain.operators[k], result, right);
    }
    return result;
  }

  Value on(const ast::Comparison& chain, const Place& place) {
    Value left = value_of(chain.operands[0]);
    for (std::size_t k = 0;; ++k) {
      const Value right = value_of(chain.operands[k + 1]);
      Value result = binary(at(place), chain.operators[k], left, right);
      if (k + 1 == chain.operators.size() || !context_.truth(result)) return result;
      left = right;
    }
  }

  Value on(const ast::Logical& chain, const Place& place) {
    for (std::size_t k = 0;; ++k) {
      Value value = value_of(chain.operands[k]);
      if (k + 1 == chain.operands.size() || at(place).truth(value) != chain.is_and) return value;
    }
  }

  Value on(const ast::Conditional& node, const Place&) {
    return value_of(holds(*node.condition) ? *node.if_true : *node.if_false);
  }

  Value on(const ast::Call& call, const Place& place) {
    const Value callee = value_of(*call.callee);
    Arguments arguments{values_of(call.arguments)};
    const std::size_t positional = call.arguments.size() - call.keywords.size();
    for (std::size_t k = 0; k < call.keywords.size(); ++k) {
      arguments.keywords.emplace_back(call.keywords[k], arguments.positional[positional + k]);
    }
    arguments.positional.resize(positional);
    if (callee.object<Function>()) return at(place).call_helper(callee, arguments);
    return at(place).call(callee, arguments);
  }

  Value on(const ast::Attribute& node, const Place& place) {
    const auto* module = std::get_if<ast::Name>(&node.object->node);
    if (module && trace::is_triton_module(module->name) && !find(module->name)) {
      context_.fail("'{}' is Triton's, and not defined here; {}", module->name,
                    trace::instead_of_function(node.name).value_or(
                        context_.environment.sf().variables.contains(node.name)
                            ? "write sf." + node.name
                            : "sfjit's names start with 'sf.'"));
    }
    const Value owner = value_of(*node.object);
    at(place);
    if (owner.as<Traced>()) return traced_attribute(context_, owner, node.name);
    if (const auto* scalar = owner.as<Code>(); scalar && node.name == "code")
      return std::int64_t{scalar->code};
    if (!owner.object()) context_.fail("{} has no attribute '{}'", owner.type_name(), node.name);
    return owner.object()->attribute(context_, node.name);
  }

  Value on(const ast::Subscript& node, const Place& place) {
    const Value owner = value_of(*node.object), index = value_of(*node.index);
    return item(owner, index, place);
  }

  Value on(const ast::Slice& slice, const Place&) {
    const Value start = value_or_none(slice.start), stop = value_or_none(slice.stop);
    return make<Slice>(start, stop, value_or_none(slice.step));
  }

  Value on(const ast::Sequence& node, const Place&) {
    context_.charge(2);
    return make<Sequence>(values_of(node.items), node.is_list);
  }

  Value on(const ast::Dict& node, const Place& place) {
    context_.charge(4);
    auto dict = make<Dict>();
    for (std::size_t k = 0; k < node.keys.size(); ++k) {
      const Value key = value_of(node.keys[k]), value = value_of(node.values[k]);
      dict->insert(at(place), key, value);
    }
    return dict;
  }

  Value on(const ast::Comprehension& node, const Place&) {
    context_.charge(4);
    Values items;
    Evaluator(context_, make<Frame>(frame_)).collect(*node.item, node.clauses, items);
    return list_of(std::move(items));
  }

  Value on(const ast::Lambda& lambda, const Place&) { return close_over(lambda.function); }

  void collect(const Expression& item, std::span<const ast::Clause> clauses, Values& items) {
    if (clauses.empty()) {
      items.push_back(value_of(item));
      return context_.check_size(std::ssize(items));
    }
    const auto rest = [&] {
      collect(item, clauses.subspan(1), items);
      return true;
    };
    if (clauses[0].target) return iterate(*clauses[0].target, *clauses[0].source, rest);
    if (holds(*clauses[0].source)) rest();
  }

  /// Runs `body` for each item, until it gives false.
  template <class Body>
  void iterate(const Expression& target, const Expression& source, Body body) {
    const Value items = value_of(source);
    Object& sequence = at(source.place).iterable(items);
    for (std::int64_t position = 0; position < sequence.length(); ++position) {
      assign(target, sequence.at(at(source.place), position));
      if (!body()) return;
    }
  }

  Value close_over(const std::shared_ptr<const ast::Function>& syntax) {
    Closure closure{syntax, frame_};
    for (const ast::Parameter& parameter : syntax->parameters) {
      if (parameter.fallback) closure.defaults.push_back(value_of(*parameter.fallback));
    }
    context_.charge(4);
    context_.environment.watch_for_cycles(*frame_);
    return make<Function>(std::move(closure));
  }

  Object& indexable(const Value& owner, const Place& place) {
    if (owner.as<Traced>())
      at(place).fail("a traced value never changes; make a new one with sf.where");
    if (!owner.object()) at(place).fail("{} cannot be indexed", owner.type_name());
    return *owner.object();
  }

  Value item(const Value& owner, const Value& index, const Place& place) {
    if (owner.as<Traced>()) return traced_item(at(place), owner, index);
    return indexable(owner, place).item(at(place), index);
  }

  void bind(const std::string& name, const Value& value) {
    if (frame_->traced_names.contains(name)) context_.environment.note_change();
    frame_->variables[name] = value;
  }

  void assign(const Expression& target, const Value& value) {
    if (const auto* variable = std::get_if<ast::Name>(&target.node))
      return bind(variable->name, value);
    if (const auto* subscript = std::get_if<ast::Subscript>(&target.node)) {
      const Value owner = value_of(*subscript->object), index = value_of(*subscript->index);
      return indexable(owner, target.place).set_item(at(target.place), index, value);
    }
    const ast::Expressions& targets = std::get<ast::Sequence>(target.node).items;
    const Values parts = at(target.place).items(value);
    if (parts.size() != targets.size()) {
      context_.fail("cannot unpack {} into {}", counted(parts.size(), "value"), targets.size());
    }
    for (std::size_t k = 0; k < parts.size(); ++k) assign(targets[k], parts[k]);
  }

  // Statements.

  Jump on(const ast::Evaluate& node, const Place&) {
    value_of(node.value);
    return Jump::none;
  }

  Jump on(const ast::Assign& node, const Place&) {
    const Value value = value_of(node.value);
    for (const Expression& target : node.targets) assign(target, value);
    return Jump::none;
  }

  Value updated(const Value& old, const ast::Update& node, const Place& place) {
    const Value operand = value_of(node.value);
    auto* list = old.object<Sequence>();
    if (!list || !list->is_list || (node.op != Operator::add && node.op != Operator::multiply))
      return binary(at(place), node.op, old, operand);
    // A list changes in place, so that all its names see the change.
    if (node.op == Operator::add) {
      for (const Value& item : at(place).items(operand)) list->append(context_, item);
    } else {
      Values repeated = context_.items(binary(at(place), node.op, old, operand));
      context_.note_change(*list, Value());
      list->items = std::move(repeated);
    }
    return old;
  }

  Jump on(const ast::Update& node, const Place& place) {
    if (const auto* subscript = std::get_if<ast::Subscript>(&node.target.node)) {
      const Value owner = value_of(*subscript->object), index = value_of(*subscript->index);
      const Value result = updated(item(owner, index, place), node, place);
      indexable(owner, place).set_item(at(place), index, result);
    } else {
      assign(node.target, updated(value_of(node.target), node, place));
    }
    return Jump::none;
  }

  Jump on(const ast::If& node, const Place&) {
    std::size_t taken = 0;
    while (taken < node.conditions.size() && !holds(node.conditions[taken])) ++taken;
    return run(node.blocks[taken]);
  }

  static bool goes_on(Jump jump) { return jump == Jump::none || jump == Jump::continue_loop; }

  Jump trip(const ast::Block& body) {
    const Jump jump = run(body);
    jump_.leaves_trip(jump);
    return jump;
  }

  Jump after_loop(Jump last, const ast::Block& otherwise) {
    if (goes_on(last)) return run(otherwise);
    return last == Jump::break_loop ? Jump::none : last;
  }

  Jump on(const ast::While& loop, const Place&) {
    Jump jump = Jump::none;
    while (goes_on(jump) && holds(loop.condition)) jump = trip(loop.body);
    return after_loop(jump, loop.otherwise);
  }

  Jump on(const ast::For& loop, const Place&) {
    Jump jump = Jump::none;
    iterate(loop.target, loop.source, [&] { return goes_on(jump = trip(loop.body)); });
    return after_loop(jump, loop.otherwise);
  }

  Jump on(const ast::Leave& node, const Place& place) {
    jump_.starts(node, place);
    if (node.jump != Jump::return_value) return node.jump;
    returned_ = value_or_none(node.value);
    at(place);
    return node.jump;
  }

  Jump on(const ast::Assert& node, const Place& place) {
    if (holds(node.condition)) return Jump::none;
    const std::string why = node.message ? ": " + str(context_, value_of(*node.message)) : "";
    at(place).fail("the assertion failed{}", why);
  }

  Jump within(std::span<const Expression> scopes, const ast::Block& body) {
    if (scopes.empty()) return run(body);
    const Value scope = value_of(scopes[0]);
    at(scopes[0].place);
    if (!scope.object())
      context_.fail("'with' needs sf.predicate(mask), not {}", scope.type_name());
    const std::shared_ptr<void> entered = scope.object()->enter(context_);
    const Jump jump = within(scopes.subspan(1), body);
    if (const auto* predicate = scope.object<Predicate>();
        jump != Jump::none && predicate && predicate->is_selective())
      jump_.leaves_predicate(body);
    return jump;
  }

  Jump on(const ast::With& node, const Place&) { return within(node.scopes, node.body); }

  Jump on(const ast::Define& node, const Place&) {
    const Values decorators = values_of(node.decorators);
    Value function = close_over(node.function);
    for (std::size_t k = decorators.size(); k-- > 0;) {
      function = at(node.decorators[k].place).call(decorators[k], {{function}});
    }
    bind(node.function->name, function);
    return Jump::none;
  }

  Jump on(const ast::Import& node, const Place&) {
    bind(node.as, context_.environment.import(context_, node.what));
    return Jump::none;
  }

  Context& context_;
  std::shared_ptr<Frame> frame_;
  Value returned_;
  PredicatedJump jump_;
};

}  // namespace

Value execute(Context& context, const std::shared_ptr<Frame>& frame,
              std::span<const ast::Statement> statements) {
  Evaluator evaluator(context, frame);
  evaluator.run(statements);
  return evaluator.returned();
}

Value evaluate(Context& context, const std::shared_ptr<Frame>& frame,
               const Expression& expression) {
  return Evaluator(context, frame).value_of(expression);
}

}  // namespace sfjit::lang
