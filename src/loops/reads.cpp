#include "loops/reads.hpp"

#include <bit>

#include "sfjit/number.hpp"

namespace sfjit::loops {
namespace {

/// A read's immediate.
struct Site {
  MemoryId memory;
  ir::ValueId origin;
};

Rewriter loading_into(Function& function, unsigned varies, Block& out) {
  return {function.graph, by_read,
          [&function, varies, &out](Expr node, const std::array<Expr, 3>& operands) -> Expr {
            if (node->op != Op::read) return nullptr;
            Load load{access_of(node), function.graph.new_variable({}, node->range, varies),
                      operands[2]};
            load.offset = operands[0];
            load.mask = operands[1];
            out.emplace_back(load);
            return load.result;
          }};
}

}  // namespace

Expr make_read(Function& function, const Access& access, Expr other) {
  return function.graph.read(std::bit_cast<std::int64_t>(Site{access.memory, access.origin}),
                             function.memories[access.memory].range, access.offset, access.mask,
                             other);
}

Expr make_read(Function& function, MemoryId memory, Expr offset) {
  return make_read(function, {memory, offset, function.graph.truth(true)}, nullptr);
}

Access access_of(Expr read) {
  const auto site = std::bit_cast<Site>(read->immediate);
  return {site.memory, read->inputs[0], read->inputs[1], site.origin};
}

std::vector<Expr> reads_under(std::span<const Expr> roots) {
  std::vector<Expr> reads = nodes_under(roots, by_read);
  std::erase_if(reads, [](Expr node) { return node->op != Op::read; });
  return reads;
}

Expr renamed(Graph& graph, Expr term, const Contraction& from, const Contraction& to) {
  Rewriter rename(graph, by_trip);
  for (std::size_t at = 0; at < from.axes.size(); ++at)
    rename.replace(from.axes[at].index, to.axes[at].index);
  return rename(term);
}

void append_nest(Function& function, const ir::Shape& shape, Block statements, Block& out) {
  const bool is_scalar = shape.lanes() == 1;
  Block body;
  Rewriter load = loading_into(function, is_scalar ? 0U : unsigned{by_lane}, body);
  for (Statement& statement : statements) {
    for_each_use(statement, [&](Expr& use) { use = load(use); });
    body.push_back(std::move(statement));
  }
  if (is_scalar) return append(out, std::move(body));
  if (!body.empty()) out.emplace_back(Nest{ir::Shape(shape.padded()), std::move(body)});
}

Expr pin_reads(Function& function, Expr scalar, Block& out) {
  return loading_into(function, 0, out)(scalar);
}

MemoryId spill(Function& function, Expr value, const ir::Shape& shape, Block& out) {
  const MemoryId tile = function.new_tile(shape.lanes(), value->range);
  append_nest(function, shape, {function.store(tile, function.position(shape), value)}, out);
  return tile;
}

Expr without_canonicalizing(Expr value) {
  const bool canonicalizes = value->op == Op::max && value->inputs[0]->op == Op::read &&
                             value->inputs[1]->is(-sf::max_code) &&
                             value->inputs[0]->range.within(range_of(Element::i16));
  return canonicalizes ? value->inputs[0] : value;
}

}  // namespace sfjit::loops
