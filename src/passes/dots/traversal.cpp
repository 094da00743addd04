#include "passes/dots/traversal.hpp"

#include "loops/reads.hpp"
#include "passes/dots/block_sums.hpp"
#include "passes/dots/handover.hpp"
#include "passes/dots/once.hpp"
#include "passes/dots/operands.hpp"

namespace sfjit::passes::dots {
namespace {

using namespace loops;
using namespace contractions;

constexpr std::array path_of_method{Path::scalar_contraction, Path::dot_contraction,
                                    Path::lane_contraction, Path::contraction};
constexpr std::array path_of_supply{Path::in_place, Path::packed_once, Path::staged, Path::packed};

class Traversal {
 public:
  Traversal(Function& function, Task task, Plan plan)
      : function_(function),
        graph_(function.graph),
        task_(std::move(task)),
        plan_(std::move(plan)) {}

  void run(Block& out) {
    note_paths();
    for (Plan::Operand& operand : plan_.operands) {
      if (operand.supply == Supply::table)
        replace(operand, as_table(function_, space(), operand.value, *operand.known, plan_.run));
    }
    std::vector<Loop> chunks = cut_into_chunks();
    Block* block = &out;
    for (std::size_t depth = 0;; ++depth) {
      copy_operands(std::span(chunks).subspan(depth), *block);
      if (depth == chunks.size()) break;
      block = &block->emplace_back(chunks[depth]).as<Loop>()->body;
    }
    if (plan_.method == Method::lanes)
      return write_nest([&](const Output& lanes, Block& body) { write_block({lanes}, body); },
                        *block);
    const std::vector<Expr> handed = plan_.hands_over ? handed_over(task_) : std::vector<Expr>();
    if (handed.empty()) return write_blocks({{}}, *block);
    const Block rest = hand_over(function_, task_, handed);
    write_blocks({{}}, *block);
    write_nest(
        [&](const Output& lanes, Block& body) { append(body, for_output(lanes, rest, by_lane)); },
        *block);
  }

 private:
  /// An index along each output axis, or along the first few.
  using Output = std::vector<Expr>;

  Space space() const { return {graph_, task_.axes, task_.outputs}; }

  void note_paths() {
    for (const Contraction::Sum& sum : task_.sums)
      function_.note(sum.origin, path_of_method[static_cast<std::size_t>(plan_.method)]);
    for (const Plan::Operand& operand : plan_.operands) {
      for (const Expr read : reads_under({&operand.value, 1}))
        function_.note(access_of(read).origin,
                       path_of_supply[static_cast<std::size_t>(operand.supply)]);
    }
  }

  void replace(Plan::Operand& operand, Expr value) {
    for (Term& term : plan_.terms) {
      for (Expr* factor : {&term.a, &term.b}) {
        if (*factor == operand.value) *factor = value;
      }
    }
    operand = {value, Supply::in_place, nullptr};
  }

  /// Gives empty loops, and leaves the task as one chunk has it.
  std::vector<Loop> cut_into_chunks() {
    std::vector<Loop> loops;
    Rewriter shift(graph_, by_trip);
    for (int at = 0; at < task_.outputs; ++at) {
      Axis& axis = task_.axes[at];
      const int size = plan_.chunk[at];
      if (size == axis.extent) continue;
      const bool is_even = axis.is_fixed() && axis.extent % size == 0;
      const Expr first = graph_.new_index({0, axis.extent - (is_even ? size : 1)}),
                 within = graph_.new_index({0, size - 1});
      loops.push_back({Loop::Kind::lanes, first, axis.begin, axis.end, size});
      shift.replace(axis.index, graph_.add(first, within));
      const Expr count =
          is_even ? graph_.constant(size)
                  : graph_.bounded(graph_.min(graph_.sub(axis.end, first), size), {1, size});
      axis = {within, size, graph_.constant(0), count};
    }
    shift(task_.epilogue);
    for (Plan::Operand& operand : plan_.operands) operand.value = shift(operand.value);
    for (Term& term : plan_.terms) {
      term.a = shift(term.a);
      if (term.b) term.b = shift(term.b);
    }
    return loops;
  }

  /// Those that none of the loops which are still to come changes.
  void copy_operands(std::span<const Loop> inner, Block& out) {
    for (Plan::Operand& operand : plan_.operands) {
      const auto is_inner = [&](Expr node) {
        return std::ranges::count(inner, node, &Loop::index) > 0;
      };
      if (operand.supply == Supply::in_place ||
          std::ranges::any_of(nodes_under({&operand.value, 1}, by_trip), is_inner))
        continue;
      const Space chunk = space();
      const bool takes_dots =
          plan_.method == Method::dots && (chunk.axes_of(operand.value) & set_of(plan_.run)) != 0;
      const std::span<const int> run = takes_dots ? std::span(plan_.run) : std::span<const int>();
      Staging copy(function_, chunk, operand.value, {run, operand.supply == Supply::packed});
      // A chunk's axes may merge in another way than the whole's did.
      if (!serves_dots(function_, chunk, copy.read(), run))
        copy = Staging(function_, chunk, operand.value, {run, /*repeats=*/true});
      Block work;
      copy.copy(work);
      append_once(function_,
                  task_.repeats ? is_lasting(function_, chunk, operand.value) : graph_.truth(false),
                  copy.tile(), std::move(work), out);
      replace(operand, copy.read());
    }
  }

  /// Takes the outputs of a block as far as their indices are settled, and adds the next axis.
  void write_blocks(const std::vector<Output>& outputs, Block& out) {
    const auto at = static_cast<int>(outputs[0].size());
    if (at == task_.outputs) return write_block(outputs, out);
    const Axis& axis = task_.axes[at];
    const auto cover = [&](Expr begin, Expr end, int size) {
      const Expr count = graph_.sub(end, begin);
      if (count->range.high <= 0) return;
      Loop loop{Loop::Kind::lanes,
                count->is(size) ? begin : graph_.new_index({0, axis.extent - size}), begin, end,
                size};
      std::vector<Output> longer;
      for (const Output& output : outputs) {
        for (int step = 0; step < size; ++step)
          longer.emplace_back(output).push_back(graph_.add(loop.index, step));
      }
      write_blocks(longer, count->is(size) ? out : loop.body);
      if (!count->is(size)) out.emplace_back(std::move(loop));
    };
    const int size = plan_.block[at];
    if (size > 1 && plan_.spacing > 1) return write_spaced_blocks(outputs, out);
    const Expr rest = graph_.make(Op::mod, graph_.max(graph_.sub(axis.end, axis.begin), 0), size);
    const Expr split = graph_.bounded(graph_.sub(axis.end, rest), {0, axis.extent});
    cover(axis.begin, split, size);
    if (!rest->is(0)) cover(split, axis.end, 1);
  }

  /// Their axis has whole groups of blocks.
  void write_spaced_blocks(const std::vector<Output>& outputs, Block& out) {
    const Axis& axis = task_.axes[outputs[0].size()];
    const int spacing = plan_.spacing, group = plan_.block[outputs[0].size()] * spacing;
    Loop groups{Loop::Kind::lanes, graph_.new_index({0, axis.extent - group}), axis.begin, axis.end,
                group};
    Loop blocks{Loop::Kind::lanes, graph_.new_index({0, spacing - 1}), graph_.constant(0),
                graph_.constant(spacing)};
    // LLVM would give each load of a vector a pointer of its own, and run out of registers.
    Expr first = graph_.add(groups.index, blocks.index);
    if (function_.target.has(predicates)) first = graph_.make(Op::opaque, first);
    std::vector<Output> longer;
    for (int step = 0; step < group; step += spacing)
      longer.emplace_back(outputs[0]).push_back(graph_.add(first, step));
    write_blocks(longer, blocks.body);
    groups.body.emplace_back(std::move(blocks));
    out.emplace_back(std::move(groups));
  }

  /// A copy of some statements, for one output.
  Block for_output(const Output& output, const Block& statements, unsigned varies = 0) {
    Rewriter rewrite(graph_, by_trip);
    for (int axis = 0; axis < task_.outputs; ++axis)
      rewrite.replace(task_.axes[axis].index, output[axis]);
    Block copy = clone(function_, statements, varies);
    rewrite(copy);
    return copy;
  }

  void write_nest(const std::function<void(const Output&, Block&)>& write_body, Block& out) {
    const int skipped = limits::rank - task_.outputs;
    ir::Axes sizes{1, 1, 1};
    Nest nest;
    nest.begin.fill(graph_.constant(0));
    nest.end.fill(graph_.constant(1));
    Output lanes;
    for (int at = skipped; at < limits::rank; ++at) {
      const Axis& axis = task_.axes[at - skipped];
      lanes.push_back(graph_.lane(at, sizes[at] = axis.extent));
      nest.begin[at] = axis.begin;
      nest.end[at] = axis.end;
    }
    nest.shape = ir::Shape(sizes);
    write_body(lanes, nest.body);
    out.emplace_back(std::move(nest));
  }

  void write_block(const std::vector<Output>& outputs, Block& out) {
    const std::vector<Expr> results = write_block_sums(function_, task_, plan_, outputs, out);
    for (auto result = results.begin(); const Output& output : outputs) {
      Rewriter with_results(graph_, by_data);
      for (const Contraction::Sum& sum : task_.sums) with_results.replace(sum.result, *result++);
      Block epilogue = for_output(output, task_.epilogue);
      with_results(epilogue);
      append(out, std::move(epilogue));
    }
  }

  Function& function_;
  Graph& graph_;
  Task task_;
  Plan plan_;
};

}  // namespace

void write(Function& function, Task task, Plan plan, Block& out) {
  Traversal(function, std::move(task), std::move(plan)).run(out);
}

}  // namespace sfjit::passes::dots
