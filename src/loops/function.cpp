#include "loops/function.hpp"

namespace sfjit::loops {

void Function::assume(Expr condition) {
  if (!condition->is(1)) assumptions.push_back(condition);
}

void Function::note(ir::ValueId op, Path path) {
  if (op != ir::no_value) notes.insert({op, path});
}

MemoryId Function::new_tile(std::int64_t size, const Interval& range) {
  memories.push_back({Memory::Kind::tile, element_for(range), graph.constant(size), range});
  return static_cast<MemoryId>(memories.size() - 1);
}

MemoryId Function::new_table(std::span<const std::int64_t> entries) {
  const auto table = std::make_shared<const ir::Table>(entries, /*holds_codes=*/false);
  const auto place = std::ranges::count(memories, Memory::Kind::table, &Memory::kind);
  memories.push_back({Memory::Kind::table, element_for(table->range()),
                      graph.constant(table->size()), table->range(), false, place});
  memories.back().contents = table;
  memories.back().is_in_code = true;
  return static_cast<MemoryId>(memories.size() - 1);
}

View Function::workspace(std::int64_t bytes) {
  const MemoryId memory = new_tile(bytes / 2, range_of(Element::i16));
  memories[memory].kind = Memory::Kind::workspace;
  return view(memory, {});
}

std::array<Expr, 3> Function::lanes(const ir::Shape& shape) {
  const ir::Axes& sizes = shape.padded();
  return {graph.lane(0, sizes[0]), graph.lane(1, sizes[1]), graph.lane(2, sizes[2])};
}

Expr Function::position(const ir::Shape& shape) {
  const std::array<Expr, 3> indices = lanes(shape);
  Expr flat = graph.constant(0);
  for (int axis = 0; axis < limits::rank; ++axis)
    flat = graph.add(flat, graph.mul(indices[axis], shape.strides()[axis]));
  return flat;
}

View Function::view(MemoryId tile, const ir::Shape& shape, bool is_written) {
  View whole{tile, graph.constant(0), {}, is_written};
  std::ranges::transform(shape.strides(), whole.strides.begin(),
                         [&](std::int64_t stride) { return graph.constant(stride); });
  return whole;
}

std::vector<Expr> Function::sizes(const ir::Axes& axes) {
  return {graph.constant(axes[0]), graph.constant(axes[1]), graph.constant(axes[2])};
}

Store Function::store(MemoryId tile, Expr offset, Expr value) {
  return {{tile, offset, graph.truth(true)}, value};
}

Nest Function::fill(MemoryId tile, const ir::Shape& shape, Expr value) {
  return {shape, {store(tile, position(shape), value)}};
}

}  // namespace sfjit::loops
