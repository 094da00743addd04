#include "tools/fuzz/draft.hpp"

namespace sfjit::fuzz {
namespace {

std::optional<sf::Dim3> block_of(const Layout& layout) {
  if (!layout.thread_style) return std::nullopt;
  const ir::Axes sizes = ir::Shape(layout.tile).padded();
  return sf::Dim3(sizes[2], sizes[1], sizes[0]);
}

}  // namespace

Draft::Draft(Random& random, const GeneratorLimits& limits, const Layout& layout)
    : random(random),
      limits(limits),
      layout(layout),
      recording("fuzzed", block_of(layout), [](const trace::LiteralEvent&) {}) {
  for (const char* name : {"x", "y", "out"})
    buffers.push_back(here().buffer_parameter(name, layout.types[buffers.size()]));
  count = here().scalar_parameter("n", ir::ParameterKind::integer);
  stride = here().scalar_parameter("stride", ir::ParameterKind::integer);
  pitch = here().scalar_parameter("pitch", ir::ParameterKind::integer);
  wild = here().scalar_parameter("wild", ir::ParameterKind::integer);
  code = here().scalar_parameter("a", ir::ParameterKind::sf16);
  declare_indices();
  for (const Term& term : {wild, stride, count, code, program, lane, own}) keep(term);
}

void Draft::declare_indices() {
  program = next().program_id(0);
  for (int axis = 1; axis < layout.grid_axes; ++axis) {
    program =
        op(Opcode::add, {program, op(Opcode::mul, {next().program_id(axis), literal(2 * axis)})});
  }
  const auto rank = static_cast<int>(layout.tile.size());
  for (int axis = 0; axis < rank; ++axis) {
    sf::Shape shape(rank - axis, 1);
    shape[0] = layout.tile[axis];
    indices.push_back(layout.thread_style ? next().thread_idx(rank - 1 - axis)
                                          : here().reshape(next().arange(0, shape[0]), shape));
    keep(indices.back());
    lane = axis == 0 ? indices[0]
                     : op(Opcode::add, {op(Opcode::mul, {lane, literal(shape[0])}), indices[axis]});
  }
  if (rank == 0) indices.push_back(lane = op(Opcode::mul, {program, literal(0)}));
  own = op(Opcode::add, {op(Opcode::mul, {program, literal(layout.lanes())}), lane});
}

trace::Builder Draft::next() {
  ++line_;
  return here();
}

bool Draft::holds_ints(const trace::Address& memory) const {
  return (memory.space == trace::Space::shared ? shared_type : layout.types[memory.memory]) !=
         ElementType::sf16;
}

Term Draft::load(const trace::Address& memory, const Term& offset, const Term& mask,
                 const Term& other) {
  if (!holds_ints(memory)) return next().load(here().advance(memory, offset), mask, other);
  const bool is_zero = !trace::is_traced(other) && is_integer(other.literal);
  const Term fill = is_zero ? other : operand(ir::DType::integer);
  const Term ints = next().load(here().advance(memory, offset), mask, fill);
  keep(ints);
  return clamped(ints);
}

void Draft::store(const trace::Address& memory, const Term& offset, const Term& value,
                  const Term& mask) {
  const Term stored = holds_ints(memory) ? wide(value) : value;
  next().store(here().advance(memory, offset), stored, mask);
}

Term Draft::clamped(const Term& integer) {
  const Term code = op(Opcode::from_code, {integer});
  unclamped_[code.id] = integer;
  return code;
}

Term Draft::wide(const Term& code) {
  const auto source = trace::is_traced(code) ? unclamped_.find(code.id) : unclamped_.end();
  return source != unclamped_.end() && random.percent(90) ? source->second
                                                          : op(Opcode::to_code, {code});
}

std::vector<Term> Draft::loop(
    const Term& lower, const Term& upper, const std::vector<trace::Item>& initial,
    const std::function<std::vector<trace::Item>(const Term&, const std::vector<Term>&)>& body) {
  const auto values = [](const std::vector<trace::Item>& items) {
    std::vector<Term> terms;
    for (const trace::Item& item : items) terms.push_back(std::get<Term>(item));
    return terms;
  };
  const auto trip = [&](const Term& index, const std::vector<trace::Item>& carries) {
    const Scope outside = scope;
    std::vector<trace::Item> results = body(index, values(carries));
    scope = outside;
    return results;
  };
  return values(next().loop(lower, upper, trip, initial));
}

void Draft::host_loop(std::int64_t trips, const std::function<void(std::int64_t)>& body) {
  const int first = line_;
  for (std::int64_t trip = 0; trip < trips; ++trip) {
    line_ = first;
    body(trip);
  }
}

void Draft::keep(const Term& value) {
  const ir::Type& type = here().type_of(value);
  if (type.shape.broadcasts_to(ir::Shape(layout.tile)))
    scope[static_cast<std::size_t>(type.dtype)].push_back(value);
}

Term Draft::value(ir::DType type) {
  const std::vector<Term>& values = scope[static_cast<std::size_t>(type)];
  if (values.empty()) return op(Opcode::lt, {own, count});  // only bools can be missing
  const std::int64_t last = std::ssize(values) - 1;
  return values[random.between(random.percent(60) ? std::max<std::int64_t>(0, last - 2) : 0, last)];
}

Term Draft::operand(ir::DType type) {
  if (random.percent(75)) return value(type);
  if (type == ir::DType::boolean) return literal(random.percent(70));
  if (type == ir::DType::integer)
    return literal(random.percent(25) ? random.edge_int() : random.between(-9, 70));
  const std::int64_t chosen =
      random.percent(60) ? random.edge_code() : random.between(-sf::max_code, sf::max_code);
  return literal(static_cast<double>(chosen) / code_scale);
}

Term Draft::guarded(const Term& mask, const Term& offset, const Term& size) {
  const Term inside =
      random.percent(75)
          ? op(Opcode::bit_and,
               {op(Opcode::ge, {offset, literal(0)}), op(Opcode::lt, {offset, size})})
          : op(Opcode::bit_not, {op(Opcode::bit_or, {op(Opcode::lt, {offset, literal(0)}),
                                                     op(Opcode::ge, {offset, size})})});
  return trace::is_traced(mask) ? op(Opcode::bit_and, {inside, mask}) : inside;
}

}  // namespace sfjit::fuzz
