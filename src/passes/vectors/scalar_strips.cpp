#include "passes/vectors/scalar_strips.hpp"

#include "analysis/affine.hpp"
#include "loops/walk.hpp"
#include "sfjit/number.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

/// Whether it moves adjacent codes to other memory, and at most canonicalizes them.
bool is_copy(Function& function, const Block& body, Expr index) {
  const Load* const load = body.size() == 2 ? body[0].as<Load>() : nullptr;
  const Store* const store = load ? body[1].as<Store>() : nullptr;
  if (!store || function.may_alias(load->memory, store->memory)) return false;
  if (store->value != load->result &&
      store->value != function.graph.max(load->result, -sf::max_code))
    return false;
  const auto changes = [&](Expr node) {
    return std::ranges::any_of(nodes_under({&node, 1}, by_trip | by_data),
                               [&](Expr each) { return each == index || each == load->result; });
  };
  const auto is_adjacent = [&](const Access& access) {
    const analysis::Affine form = analysis::decompose(function.graph, access.offset, changes);
    const Expr step = form.terms.size() == 1 ? form.coefficient_of(index) : nullptr;
    return step && step->is(1) && !changes(access.mask) &&
           function.memories[access.memory].element == Element::i16;
  };
  return is_adjacent(*load) && is_adjacent(*store) && (load->mask->is(1) || load->other->is(0));
}

void copy_pair(Graph& graph, Load& load, Store& store) {
  const bool canonicalizes = store.value != load.result;
  load.other = nullptr;
  store.value = load.result = graph.new_variable({Element::i16, 2}, load.result->range);
  for (int negations = canonicalizes ? 2 : 0; negations > 0; --negations)
    store.value = graph.make(Op::clamped_sub, graph.constant(0, store.value->type), store.value);
}

}  // namespace

int scalars_in_a_trip(const Block& body) {
  constexpr int lightest = 2, light = 5;
  if (!std::ranges::all_of(body, is_flat)) return 1;
  return std::ssize(body) <= lightest ? 4 : std::ssize(body) <= light ? 2 : 1;
}

Block scalar_strip(Function& function, const Block& body, Expr index, Expr start,
                   std::int64_t lanes) {
  Graph& graph = function.graph;
  const bool takes_pairs = function.target.has(packed_halves) && is_copy(function, body, index);
  Block out;
  for (std::int64_t lane = 0; lane < lanes; ++lane) {
    Block one = clone(function, body);
    Rewriter at(graph, by_trip);
    at.replace(index, graph.add(start, lane));
    if (takes_pairs && lane + 1 < lanes) {
      copy_pair(graph, *one[0].as<Load>(), *one[1].as<Store>());
      ++lane;
    }
    at(one);
    append(out, std::move(one));
  }
  return out;
}

}  // namespace sfjit::passes
