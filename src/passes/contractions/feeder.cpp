#include "passes/contractions/feeder.hpp"

#include "analysis/affine.hpp"
#include "loops/reads.hpp"
#include "passes/vectors/vector_body.hpp"

namespace sfjit::passes::contractions {

using namespace loops;

Feeder::Feeder(Function& function, const Problem& problem, const Schedule& schedule)
    : function_(function),
      graph_(function.graph),
      problem_(problem),
      space_(problem.space),
      schedule_(schedule),
      layout_(schedule.layout),
      traversal_(graph_, space_, layout_),
      points_(layout_.points()) {}

Expr Feeder::prepare(int number, bool measures, Block& out) {
  const Operand& operand = problem_.operands[number];
  const Supply supply = schedule_.supplies[number];
  const Expr zero = graph_.constant(0);
  for (const Expr read : reads_under({&operand.value, 1})) {
    if (supply.is_packed) function_.note(access_of(read).origin, Path::packed);
    function_.note(access_of(read).origin, supply.is_staged ? Path::staged : Path::in_place);
  }

  Block work;
  std::vector<MemoryId> products;
  if (supply.is_staged) operand.staging.fill(work);
  if (supply.is_staged) products.push_back(operand.staging.tile());
  Expr total = supply.is_packed ? pack(number, measures, work) : nullptr;
  if (supply.is_packed) products.push_back(packed_.at(number).tile);
  if (measures && !total) total = graph_.mul(peak(number, work), space_.points(space_.summed_axes()));
  if (!operand.key || work.empty()) return append(out, std::move(work)), total;

  // The first element is the key of what is kept, and the second the bound.
  const MemoryId kept = products.emplace_back(function_.new_tile(2, {}));
  for (const MemoryId tile : products) function_.memories[tile].is_kept = true;
  function_.setup.emplace_back(function_.store(kept, zero, graph_.constant(-1)));
  work.emplace_back(function_.store(kept, zero, operand.key));
  if (total) work.emplace_back(function_.store(kept, graph_.constant(1), total));
  const auto read = [&](int at) { return pin_reads(function_, make_read(function_, kept, graph_.constant(at)), out); };
  const Expr is_stale = graph_.either(graph_.make(Op::ne, read(0), operand.key), graph_.is_negative(operand.key));
  out.emplace_back(If{is_stale, std::move(work), {}, /*is_rare=*/false});
  return total ? graph_.bounded(read(1), total->range) : nullptr;
}

Expr Feeder::peak(int operand, Block& out) const {
  return problem_.operands[operand].staging.peak(schedule_.supplies[operand].is_staged, out);
}

Expr Feeder::pack(int number, bool measures, Block& out) {
  const Operand& operand = problem_.operands[number];
  Packing layout(layout_, points_, operand.axes);
  const MemoryId tile = function_.new_tile(traversal_.count(operand.axes) * layout.size,
                                           operand.value->range.hull(Interval::of(0)));
  const Packing& packing = packed_.try_emplace(number, std::move(layout), tile).first->second.packing;
  const Element element = function_.memories[tile].element;
  const int lanes = layout_.lanes;

  const auto pack_step = [&](const Position& at, std::vector<Expr>& totals, Block& block) {
    Loaded loaded;
    const std::vector<Expr> made = make(schedule_.supplies[number].source(operand), packing.points, at, loaded, block);
    const Expr first = graph_.mul(traversal_.serial(operand.axes, at), packing.size);
    for (int vector = 0; vector < std::ssize(made); ++vector) {
      Graph::Pattern kept(lanes);
      for (int lane = 0; lane < lanes; ++lane) {
        const std::optional<Point>& point = packing.points[vector * lanes + lane];
        kept[lane] = point && at.is_live((*point)[layout_.summed]) ? lane : lanes + lane;
      }
      const Expr value = graph_.shuffle(made[vector], graph_.constant(0, made[vector]->type), kept);
      Store store = function_.store(tile, graph_.add(first, vector * lanes), graph_.convert(value, element));
      if (const int left = packing.size - vector * lanes; left < lanes) store.count = left;
      block.emplace_back(store);
      if (!measures) continue;
      const Expr size = graph_.convert(graph_.make(Op::abs, graph_.max(value, -INT16_MAX)), Element::i16);
      totals[vector] = graph_.add(totals[vector], layout_.pair == 2 ? graph_.make(Op::pair_dot, size, graph_.constant(1, size->type))
                                                                    : graph_.convert(size, Element::i32));
    }
  };

  const Expr zero = graph_.constant(0);
  const MemoryId greatest = function_.new_tile(1, {0, INT32_MAX});
  const Expr so_far = make_read(function_, greatest, zero);
  if (measures) out.emplace_back(function_.store(greatest, zero, zero));
  // Each block reads what the one before has stored, as no lane of a nest does.
  traversal_.over_blocks(operand.axes, Loop::Kind::steps, {}, out, [&](const Position& at, Block& block) {
    std::vector totals(measures ? packing.points.size() / lanes : 0,
                       graph_.constant(0, {Element::i32, layout_.accumulator_lanes()}));
    traversal_.over_steps(operand.axes, at, totals, 1, block, pack_step);
    if (!measures) return;
    const Expr most = graph_.max(pin_reads(function_, so_far, block), greatest_total(totals, number));
    block.emplace_back(function_.store(greatest, zero, most));
  });
  if (!measures) return nullptr;
  // -32768 was counted as one less.
  const AxisSet own = operand.axes & space_.summed_axes();
  const std::int64_t slack = operand.value->range.contains(INT16_MIN) ? space_.points(own) : 0;
  return graph_.mul(graph_.add(pin_reads(function_, so_far, out), slack),
                    space_.points(space_.summed_axes() & ~own));
}

/// The greatest of the outputs' totals, each of which may be spread over several lanes.
Expr Feeder::greatest_total(std::span<const Expr> totals, int operand) const {
  const bool is_spread = contains(problem_.operands[operand].axes, layout_.summed);
  const int period = packed_.at(operand).packing.period / layout_.pair;
  Expr most = nullptr;
  for (Expr total : totals) {
    const int reach = std::min(period, layout_.spread_stride * layout_.spread);
    for (int distance = layout_.spread_stride; is_spread && distance < reach; distance *= 2) {
      Graph::Pattern partners(total->type.lanes);
      for (int lane = 0; lane < total->type.lanes; ++lane) partners[lane] = lane ^ distance;
      total = graph_.add(total, graph_.shuffle(total, total, partners));
    }
    most = most ? graph_.max(most, total) : total;
  }
  return graph_.bounded(graph_.make(Op::reduce_max, most), {0, INT32_MAX});
}

std::vector<std::vector<Expr>> Feeder::vectors(const Position& at, Block& out) {
  std::vector<std::vector<Expr>> all;
  Loaded loaded;
  for (int number = 0; number < std::ssize(problem_.operands); ++number) {
    const Operand& operand = problem_.operands[number];
    const auto packed = packed_.find(number);
    if (packed == packed_.end()) {
      all.push_back(make(schedule_.supplies[number].source(operand), points_, at, loaded, out));
      continue;
    }
    const auto& [packing, tile] = packed->second;
    const Expr first = graph_.mul(traversal_.serial(operand.axes, at), packing.size);
    std::vector<Expr>& own = all.emplace_back();
    for (const int slot : packing.slots) {
      const Expr offset = graph_.add(first, slot * packing.period);
      own.push_back(graph_.convert(load(tile, offset, packing.period, loaded, out), Element::i64));
    }
  }
  return all;
}

bool Feeder::is_zero_where_dead(int operand) const {
  return operand != Term::none && packed_.contains(operand) &&
         contains(problem_.operands[operand].axes, layout_.summed);
}

Expr Feeder::where_live(Expr vector, int accumulator, const Position& at, std::int64_t otherwise) const {
  const int lanes = layout_.lanes;
  Graph::Pattern kept(lanes);
  for (int lane = 0; lane < lanes; ++lane) {
    const std::optional<Point>& point = points_[accumulator * lanes + lane];
    kept[lane] = !point || at.is_live((*point)[layout_.summed]) ? lane : lanes + lane;
  }
  return graph_.shuffle(vector, graph_.constant(otherwise, vector->type), kept);
}

std::vector<Expr> Feeder::make(const Source& source, const Lanes& points, const Position& at,
                               Loaded& loaded, Block& out) {
  const int present = std::min(at.present, layout_.step());
  std::vector<std::vector<Expr>> streams;
  for (const Stream& stream : source.streams) {
    const auto [entry, is_new] = assemblies_.try_emplace({&stream, &points, present});
    if (is_new)
      entry->second = assemble(function_, stream, layout_.first_indices(points, present), layout_.lanes, layout_.spanned(space_));
    streams.push_back(write(stream, entry->second, at, loaded, out));
  }
  std::vector<Expr> vectors;
  for (std::size_t vector = 0; vector < points.size() / layout_.lanes; ++vector) {
    Rewriter widen(graph_, by_trip, widening(graph_, layout_.lanes));
    for (std::size_t each = 0; each < streams.size(); ++each) {
      Expr value = streams[each][vector];
      // LLVM may assume anything of a product with a lane that a shuffle has left undefined.
      if (layout_.pair == 2 && present < layout_.step() && value->op == Op::shuffle && value->type.element == Element::i16)
        value = graph_.make(Op::opaque, value);
      widen.replace(source.streams[each].read, graph_.convert(value, Element::i64));
    }
    vectors.push_back(graph_.bounded(graph_.widen(widen(source.value), layout_.lanes), source.value->range));
  }
  return vectors;
}

std::vector<Expr> Feeder::write(const Stream& stream, const Assembly& assembly, const Position& at,
                                Loaded& loaded, Block& out) const {
  const Access access = access_of(stream.read);
  std::vector<Expr> anchors;
  for (const Point& anchor : assembly.anchors) {
    std::array<Expr, most_axes> indices{};
    for (int axis = 0; axis < space_.rank(); ++axis)
      indices[axis] = at.starts[axis] ? graph_.add(at.starts[axis], anchor[axis]) : nullptr;
    // With its constant outermost, an offset shares its register with its neighbours.
    anchors.push_back(analysis::decompose(graph_, space_.at(indices)(access.offset), ~0U).sum(graph_));
  }
  std::vector<Expr> steps;
  for (const Assembly::Step& step : assembly.steps) {
    if (const auto* each = std::get_if<Assembly::Load>(&step)) {
      const Expr offset = graph_.add(anchors[each->anchor], each->distance);
      steps.push_back(load(access.memory, offset, each->width, loaded, out));
    } else {
      const auto& [a, b, pattern] = std::get<Assembly::Shuffle>(step);
      steps.push_back(graph_.shuffle(steps[a], steps[b], {pattern.begin(), pattern.begin() + layout_.lanes}));
    }
  }
  std::vector<Expr> vectors;
  for (const int step : assembly.vectors) vectors.push_back(steps[step]);
  return vectors;
}

Expr Feeder::load(MemoryId id, Expr offset, int width, Loaded& loaded, Block& out) const {
  Expr& result = loaded[{id, offset->id, width}];
  if (result) return result;
  const Memory& memory = function_.memories[id];
  Load load{{id, offset, graph_.truth(true)}, graph_.new_variable({memory.element, layout_.lanes}, memory.range)};
  load.count = width < layout_.lanes ? width : 0;
  load.repeats = load.count > 0;
  out.emplace_back(load);
  return result = load.result;
}

}  // namespace sfjit::passes::contractions
