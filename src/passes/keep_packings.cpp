// Where every program of a row of the grid gives an int dot the same factor, as the tiles of a
// matrix product do, lets the helper pack it once and keep it.
//
// Safe because that factor's place and size depend on nothing that changes along the row, and no
// store can reach it: if one could, the helper is told to keep nothing. Each call of the kernel
// starts with nothing kept.
#include "analysis/dependence.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"
#include "runtime/builtins/abi.hpp"
#include "sfjit/trace.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

// The positions of sf_int_dot's arguments.
enum Argument { sizes, a = 3, b = 5, store = 8, kept };

// Each has memory of its own for as long as the kernel runs.
constexpr int most_kept = 8;

class Keeper {
 public:
  explicit Keeper(Function& function) : function_(function), graph_(function.graph) {
    for_each_statement(function.body, [&](const Statement& statement) {
      if (const Store* each = statement.as<Store>()) stored_.insert(each->memory);
    });
  }

  bool keep(Call& call) {
    const std::vector<Expr>& mnk = std::get<std::vector<Expr>>(call.arguments[sizes]);
    for (const Argument factor : {b, a}) {
      const View& view = std::get<View>(call.arguments[factor]);
      const Memory memory = function_.memories[view.memory];
      const Expr lines = mnk[factor == a ? 0 : 1], is_constant = is_never_stored(view.memory);
      if (memory.is_in_scratch() || memory.element != Element::i16 || is_constant->is(0) ||
          changes_along_row(
              {view.offset, view.strides[0], view.strides[1], view.strides[2], lines, mnk[2]}))
        continue;
      const builtins::KeptPacking layout{static_cast<std::int64_t>(lines->range.high)};
      const std::int64_t parts =
          std::min(layout.most_parts,
                   sf::cdiv(static_cast<std::int64_t>(mnk[2]->range.high), builtins::packed_depth));
      if (parts == 0) continue;

      const MemoryId tile = function_.new_tile(layout.size(parts), range_of(Element::i16));
      function_.setup.emplace_back(function_.store(tile, graph_.constant(0), graph_.constant(0)));
      const Expr room = graph_.select(is_constant, graph_.constant(parts), graph_.constant(0)),
                 none = graph_.constant(0);
      call.arguments[store] = function_.view(tile, {}, /*is_written=*/true);
      call.arguments[kept] =
          std::vector{factor == a ? room : none, factor == b ? room : none, none};
      return true;
    }
    return false;
  }

 private:
  bool changes_along_row(std::initializer_list<Expr> values) const {
    return std::ranges::any_of(nodes_under(values, ~0U), [](Expr node) {
      return !node->is_invariant() || (node->op == Op::program && node->immediate == 0);
    });
  }

  Expr is_never_stored(MemoryId memory) {
    Expr holds = graph_.truth(!stored_.contains(memory));
    for (const MemoryId other : stored_) {
      if (other != memory && function_.may_alias(memory, other))
        holds = graph_.both(holds, analysis::are_apart(function_, memory, other));
    }
    return holds;
  }

  Function& function_;
  Graph& graph_;
  std::set<MemoryId> stored_;
};

}  // namespace

void keep_packings(Function& function) {
  if (function.version == Version::checked) return;  // it runs one program in each call
  Keeper keeper(function);
  int kept_so_far = 0;
  for_each<Call>(function.body, [&](Call& call) {
    if (call.helper == Helper::int_dot && kept_so_far < most_kept && keeper.keep(call))
      ++kept_so_far;
  });
}

}  // namespace sfjit::passes
