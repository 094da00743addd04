// Writes a plan as vector C.
#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "emit/emit.hpp"
#include "emit/kernel_writer.hpp"
#include "emit/vector/loop_nodes.hpp"
#include "emit/vector/loop_writer.hpp"
#include "emit/vector/tile_lifetimes.hpp"

namespace sfjit::emit {
namespace {

class PlanWriter final : KernelWriter {
 public:
  PlanWriter(const ir::Kernel& kernel, Plan& plan)
      : KernelWriter(kernel, outline(plan)), plan_(plan), layout_(lay_out(tile_lifetimes(plan))) {}

  Emitted run() {
    const std::string functions = write_functions();
    CWriter top;
    top.line("/* Vector C from sfjit. It needs Clang, -fwrapv and -fwrapv-pointer. */");
    top.line("#define SF_VECTOR");
    top.line("#include \"sf16_builtins.h\"");
    for (const int lanes : widths_)
      top.line("#define SF_LANES {}\n#include \"sf16_builtins.h\"", lanes);
    if (is_split()) plan_.notes.push_back({ir::no_value, Path::split_function});
    return {top.text() + functions, layout_.size + 8 * std::ssize(slots_), std::move(plan_.notes),
            /*wraps=*/true};
  }

 private:
  using Scope = std::set<int>;  // the symbols that one block of C has defined

  static std::vector<Outline> outline(const Plan& plan) {
    std::vector<Outline> steps;
    std::vector<std::size_t> open;
    for (const Step& step : plan.steps) {
      if (std::holds_alternative<BeginTrips>(step)) open.push_back(steps.size());
      if (std::holds_alternative<EndTrips>(step)) {
        steps[open.back()].loop_end = static_cast<int>(steps.size());
        open.pop_back();
      }
      const auto* run = std::get_if<RunLoop>(&step);
      steps.push_back({run ? static_cast<int>(plan.loops[run->loop].nodes.size()) + 2 : 3});
    }
    return steps;
  }

  void begin_function() override {
    prologue().line("char* const scratch = cx->scratch;");
    prologue().line("const sf_argument* const arguments = cx->arguments;");
    scopes_.emplace_back(1);
    totals_.emplace_back();
  }

  void end_function() override {
    for (const auto& [event, lanes] : totals_.back()) {
      prologue().line("sf_totals{1} {0}_total{1} = {{0}};", event, lanes);
      out().line("SF_AT(sf_totals{1}, cx->lanes.{0}) += {0}_total{1};", event, lanes);
    }
    totals_.pop_back();
    scopes_.pop_back();
  }

  void begin_program() override {}

  void write_step(int step) override {
    std::visit([&](const auto& each) { write(each); }, plan_.steps[step]);
  }

  // Scalars.

  static std::string c_type(const Symbol& symbol) {
    if (symbol.is_test) return "_Bool";
    return symbol.element_bytes == 0 ? "int64_t"
                                     : fmt::format("int{}_t*", 8 * symbol.element_bytes);
  }

  std::string filled(const std::string& pattern, const std::vector<Scalar>& operands) {
    fmt::dynamic_format_arg_store<fmt::format_context> texts;
    for (const Scalar& operand : operands) texts.push_back(text(operand));
    return fmt::vformat(pattern, texts);
  }

  /// Whether this is the first time that the blocks around the current line ask for the symbol.
  bool claim(int symbol, bool at_top) {
    const auto holds = [&](const Scope& scope) { return scope.contains(symbol); };
    return std::ranges::none_of(scopes_.back(), holds) &&
           (at_top ? scopes_.back().front() : scopes_.back().back()).insert(symbol).second;
  }

  std::string name(int id) {
    const Symbol& symbol = plan_.scalars[id];
    if (symbol.kind == Symbol::Kind::tile) {
      return fmt::format("SF_TILE({}, {})", 8 * symbol.element_bytes,
                         layout_.offsets[symbol.tiles[0]]);
    }
    if (symbol.kind == Symbol::Kind::expression && symbol.operands.empty()) return symbol.pattern;
    if (symbol.kind == Symbol::Kind::variable && is_split()) {
      const std::int64_t slot = slots_.try_emplace(id, std::ssize(slots_)).first->second;
      return fmt::format("SF_SLOT({}, {})", c_type(symbol), layout_.size + 8 * slot);
    }
    std::string local = fmt::format("{}{}", symbol.element_bytes == 0 ? 's' : 'p', id);
    const bool at_top = symbol.is_fixed && !is_split();
    if (!claim(id, at_top)) return local;
    if (symbol.kind == Symbol::Kind::variable) {
      out().line("{} {};", c_type(symbol), local);
    } else {
      const std::string value = filled(symbol.pattern, symbol.operands);
      (at_top ? prologue() : out()).line("{} const {} = {};", c_type(symbol), local, value);
    }
    return local;
  }

  std::string text(const Scalar& scalar) {
    if (scalar.is_constant()) return c_integer(scalar.offset);
    if (scalar.offset == 0) return name(scalar.symbol);
    return fmt::format("({} + {})", name(scalar.symbol), c_integer(scalar.offset));
  }

  void enter_scope() { scopes_.back().emplace_back(); }
  void leave_scope() { scopes_.back().pop_back(); }

  // The arguments of helpers.

  std::string text(const Strides& strides) {
    const std::array parts{text(strides[0]), text(strides[1]), text(strides[2])};
    return fmt::format("{}", fmt::join(parts, ", "));
  }

  static std::string text(const Axes& sizes) {
    return fmt::format("SF_SHAPE({})", fmt::join(sizes, ", "));
  }

  std::string text(const Affine& affine) {
    const std::string base = text(affine.base);
    return fmt::format("SF_AFFINE({}, {})", base, text(affine.strides));
  }

  std::string text(const View& view) {
    const std::string pointer = text(view.pointer);
    return fmt::format("SF_VIEW({}, {}, {})", pointer, view.bytes, text(view.strides));
  }

  std::string text(const Condition& condition) {
    const std::string less = text(condition.less);
    return fmt::format("{}, {}, {:d}", less, text(condition.more), condition.strict);
  }

  // Steps.

  void assign(const Scalar& variable, const std::string& value) {
    const std::string target = text(variable);
    out().line("{} = {};", target, value);
  }

  void write(const Assign& step) { assign(step.variable, filled(step.pattern, step.operands)); }

  void write(const Call& call) {
    std::vector<std::string> arguments;
    if (call.can_fault) arguments.emplace_back("cx");
    for (const Argument& argument : call.arguments) {
      arguments.push_back(std::visit([&](const auto& each) { return text(each); }, argument));
    }
    const std::string invocation = fmt::format("{}({})", call.function, fmt::join(arguments, ", "));
    out().line("{};", call.can_fault ? "SF_TRY(" + invocation + ")" : invocation);
  }

  void write(const Rarely& rarely) {
    if (rarely.condition == 0) return;
    out().open("if (SF_RARELY({}))", text(rarely.condition));
    enter_scope();
    for (const Call& call : rarely.calls) write(call);
    leave_scope();
    out().close();
  }

  void point(const View& view, const View& at) {
    assign(view.pointer, text(at.pointer));
    for (int axis = 0; axis < limits::rank; ++axis) {
      if (view.strides[axis] != at.strides[axis])
        assign(view.strides[axis], text(at.strides[axis]));
    }
  }

  void write(const Aim& aim) {
    point(aim.view, aim.memory);
    out().open("if (SF_RARELY(!{}))", text(aim.direct));
    enter_scope();
    if (aim.fill) write(*aim.fill);
    point(aim.view, aim.staging);
    leave_scope();
    out().close();
  }

  void write(const RunLoop& run) {
    const FusedLoop& loop = plan_.loops[run.loop];
    if (loop.nodes.empty()) return;
    const LoopShape shape =
        write_loop(out(), loop, plan_.vector_lanes, [&](const Scalar& each) { return text(each); });
    widths_.insert(shape.lanes);
    for (const std::string& event : shape.events) totals_.back().emplace(event, shape.lanes);
    for (const Path path : shape.paths) plan_.notes.push_back({loop.first_op, path, run.loop});
  }

  void write(const BeginTrips& begin) {
    for (const Move& start : begin.starts) assign(start.variable, text(start.value));
    const std::string index = text(begin.index), lower = text(begin.lower);
    open_loop(begin.op, index, lower, text(begin.upper));
    enter_scope();
  }

  void write(const EndTrips& end) {
    for (const Move& move : end.moves) {
      const std::string value = text(move.value);
      out().line("{} const next{} = {};", c_type(plan_.scalars[move.variable.symbol]),
                 move.variable.symbol, value);
    }
    for (const Move& move : end.moves)
      assign(move.variable, fmt::format("next{}", move.variable.symbol));
    leave_scope();
    out().close();
  }

  Plan& plan_;
  Layout layout_;
  std::vector<std::vector<Scope>> scopes_;                     // for each function being written
  std::vector<std::set<std::pair<std::string, int>>> totals_;  // likewise: events and widths
  std::map<int, std::int64_t> slots_;  // a split kernel's variables, which follow its tiles
  std::set<int> widths_;
};

}  // namespace

Emitted vector_c(const ir::Kernel& kernel, int vector_lanes) {
  Plan planned = plan(kernel, vector_lanes);
  for (FusedLoop& loop : planned.loops) prune(loop);
  return PlanWriter(kernel, planned).run();
}

}  // namespace sfjit::emit
