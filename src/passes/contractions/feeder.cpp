#include "passes/contractions/feeder.hpp"

#include "analysis/affine.hpp"
#include "loops/reads.hpp"
#include "passes/vectors/vector_body.hpp"

namespace sfjit::passes::contractions {

using namespace loops;

Feeder::Feeder(Function& function, const Problem& problem, const Schedule& schedule,
               const Traversal& traversal)
    : function_(function),
      graph_(function.graph),
      problem_(problem),
      space_(problem.space),
      schedule_(schedule),
      layout_(schedule.layout),
      traversal_(traversal),
      points_(layout_.points()) {}

Feeder::Measure Feeder::prepare(int number, bool measures, Block& out) {
  const Operand& operand = problem_.operands[number];
  const Supply supply = schedule_.supplies[number];
  const bool is_packed_now = supply.is_packed && problem_.packs_while_compiling(operand);
  for (const Expr read : reads_under({&operand.value, 1})) {
    const ir::ValueId origin = access_of(read).origin;
    if (supply.is_packed) function_.note(origin, is_packed_now ? Path::packed_once : Path::packed);
    if (!is_packed_now) function_.note(origin, supply.is_staged ? Path::staged : Path::in_place);
  }
  if (!operand.known) return prepare_in_launch(number, measures, out);
  if (is_packed_now) {
    pack_now(number, *operand.known);
  } else {
    prepare_in_launch(number, /*measures=*/false, out);
  }
  return {graph_.constant(operand.known->peak()), graph_.constant(operand.known->total())};
}

void Feeder::pack_now(int number, const KnownOperand& known) {
  const AxisSet axes = problem_.operands[number].axes;
  Packing packing(layout_, points_, axes);
  const std::vector<Traversal::Place> places = traversal_.places(axes);
  std::vector<std::int64_t> entries;
  for (std::int64_t variant = 0; variant < known.variants(); ++variant) {
    for (const auto& [starts, live] : places) {
      for (std::optional<Point> point : std::span(packing.points).first(packing.size)) {
        const bool is_live = point && live.contains((*point)[layout_.summed]);
        if (is_live) std::ranges::transform(*point, starts, point->begin(), std::plus());
        entries.push_back(is_live ? known.at(variant, *point) : 0);
      }
    }
  }
  const Expr start = graph_.mul(known.variant(), std::ssize(places) * packing.size);
  packed_.try_emplace(number, std::move(packing), function_.new_table(entries), start);
}

Feeder::Measure Feeder::prepare_in_launch(int number, bool measures, Block& out) {
  const Operand& operand = problem_.operands[number];
  const Supply supply = schedule_.supplies[number];
  const Expr zero = graph_.constant(0);
  Block work;
  std::vector<MemoryId> products;
  if (supply.is_staged) operand.staging.fill(work);
  if (supply.is_staged) products.push_back(operand.staging.tile());
  Measure measure = supply.is_packed ? pack(number, measures, work) : Measure{};
  if (supply.is_packed) products.push_back(packed_.at(number).memory);
  if (measures && !supply.is_packed) {
    measure.peak = peak(number, work);
    measure.total = graph_.mul(measure.peak, space_.points(space_.summed_axes()));
  }
  if (!operand.key || work.empty()) {
    append(out, std::move(work));
    return measure;
  }

  // A record of what is kept: its key, and then its measure.
  const MemoryId record = products.emplace_back(function_.new_tile(3, {}));
  for (const MemoryId tile : products) function_.memories[tile].is_kept = true;
  function_.setup.emplace_back(function_.store(record, zero, graph_.constant(-1)));
  Block recalled;
  const auto keep = [&](int at, Expr value, Block& reader) {
    work.emplace_back(function_.store(record, graph_.constant(at), value));
    return pin_reads(function_, make_read(function_, record, graph_.constant(at)), reader);
  };
  if (measures) {
    measure.peak = graph_.bounded(keep(1, measure.peak, recalled), measure.peak->range);
    measure.total = graph_.bounded(keep(2, measure.total, recalled), measure.total->range);
  }
  const Expr is_stale = graph_.make(Op::ne, keep(0, operand.key, out), operand.key);
  out.emplace_back(If{graph_.either(is_stale, graph_.is_negative(operand.key)), std::move(work)});
  append(out, std::move(recalled));
  return measure;
}

Expr Feeder::peak(int operand, Block& out) const {
  return problem_.operands[operand].staging.peak(schedule_.supplies[operand].is_staged, out);
}

Feeder::Measure Feeder::pack(int number, bool measures, Block& out) {
  const Operand& operand = problem_.operands[number];
  Packing layout(layout_, points_, operand.axes);
  const MemoryId tile = function_.new_tile(traversal_.count(operand.axes) * layout.size,
                                           operand.value->range.hull(Interval::of(0)));
  const Packing& packing = packed_.try_emplace(number, std::move(layout), tile, graph_.constant(0))
                               .first->second.packing;
  const Element element = function_.memories[tile].element;
  const int lanes = layout_.lanes;

  const auto pack_step = [&](const Position& at, std::vector<Expr>& totals, Block& block) {
    Loaded loaded;
    const std::vector<Expr> made =
        make(schedule_.supplies[number].source(operand), packing.points, at, loaded, block);
    const Expr first = graph_.mul(traversal_.serial(operand.axes, at), packing.size);
    for (int vector = 0; vector < std::ssize(made); ++vector) {
      const Expr value =
          where_live(made[vector], std::span(packing.points).subspan(vector * lanes, lanes), at, 0,
                     /*clears=*/true);
      Store store =
          function_.store(tile, graph_.add(first, vector * lanes), graph_.convert(value, element));
      if (const int left = packing.size - vector * lanes; left < lanes) store.count = left;
      block.emplace_back(store);
      if (!measures) continue;
      const Expr size =
          graph_.convert(graph_.make(Op::abs, graph_.max(value, -INT16_MAX)), Element::i16);
      totals.back() = graph_.max(totals.back(), size);
      totals[vector] = graph_.add(
          totals[vector], layout_.pair == 2
                              ? graph_.make(Op::pair_dot, size, graph_.constant(1, size->type))
                              : graph_.convert(size, Element::i32));
    }
  };

  // The measure so far: the peak, and the total.
  const MemoryId so_far = function_.new_tile(2, {0, INT32_MAX});
  const auto read = [&](int at, Block& block) {
    return pin_reads(function_, make_read(function_, so_far, graph_.constant(at)), block);
  };
  const auto write = [&](int at, Expr value, Block& block) {
    block.emplace_back(function_.store(so_far, graph_.constant(at), value));
  };
  for (int at = 0; measures && at < 2; ++at) write(at, graph_.constant(0), out);
  // Each block reads what the one before has stored, as no lane of a nest does.
  traversal_.over_blocks(
      operand.axes, Loop::Kind::steps, {}, out, [&](const Position& at, Block& block) {
        // A total for each vector, and then the peak.
        std::vector totals(measures ? packing.points.size() / lanes : 0,
                           graph_.constant(0, {Element::i32, layout_.accumulator_lanes()}));
        if (measures) totals.push_back(graph_.constant(0, {Element::i16, lanes}));
        traversal_.over_steps(operand.axes, at, totals, {pack_step}, block);
        if (!measures) return;
        write(0, graph_.max(read(0, block), graph_.make(Op::reduce_max, totals.back())), block);
        totals.pop_back();
        write(1, graph_.max(read(1, block), greatest_total(totals, number)), block);
      });
  if (!measures) return {};
  // -32768 was counted as one less.
  const AxisSet own = operand.axes & space_.summed_axes();
  const int slack = operand.value->range.contains(INT16_MIN) ? 1 : 0;
  const Expr peak = graph_.add(graph_.bounded(read(0, out), {0, INT16_MAX}), slack);
  return {peak, graph_.mul(graph_.add(read(1, out), slack * space_.points(own)),
                           space_.points(space_.summed_axes() & ~own))};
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
    const auto& [packing, memory, start] = packed->second;
    const Expr first =
        graph_.add(start, graph_.mul(traversal_.serial(operand.axes, at), packing.size));
    std::vector<Expr>& own = all.emplace_back();
    for (const int slot : packing.slots) {
      const Expr offset = graph_.add(first, slot * packing.period);
      own.push_back(
          graph_.convert(load(memory, offset, packing.period, loaded, out), Element::i64));
    }
  }
  return all;
}

bool Feeder::is_zero_where_dead(int operand) const {
  return operand != Term::none && packed_.contains(operand) &&
         contains(problem_.operands[operand].axes, layout_.summed);
}

Expr Feeder::where_live(Expr vector, int accumulator, const Position& at,
                        std::int64_t otherwise) const {
  const auto own = std::span(points_).subspan(accumulator * layout_.lanes, layout_.lanes);
  return where_live(vector, own, at, otherwise, /*clears=*/false);
}

Expr Feeder::where_live(Expr vector, std::span<const std::optional<Point>> points,
                        const Position& at, std::int64_t otherwise, bool clears) const {
  const Expr dead = graph_.constant(otherwise, vector->type);
  const std::int64_t first = at.repeated ? at.repeated->constant().value_or(0) : 0;
  Graph::Pattern kept;
  for (const std::optional<Point>& point : points) {
    const bool is_live =
        point ? Interval{first, at.present - 1}.contains((*point)[layout_.summed]) : !clears;
    kept.push_back(static_cast<int>(kept.size()) + (is_live ? 0 : layout_.lanes));
  }
  vector = graph_.shuffle(vector, dead, kept);
  if (!at.repeated || at.repeated->constant()) return vector;
  return graph_.select(
      graph_.le(graph_.widen(at.repeated, layout_.lanes), indices(points, layout_.summed)), vector,
      dead);
}

/// Each lane's index along an axis, within its block or its step.
Expr Feeder::indices(std::span<const std::optional<Point>> points, int axis) const {
  Graph::Pattern numbers;
  for (const std::optional<Point>& point : points) numbers.push_back(point ? (*point)[axis] : 0);
  return graph_.numbers(numbers);
}

std::vector<Expr> Feeder::make(const Source& source, const Lanes& points, const Position& at,
                               Loaded& loaded, Block& out) {
  const int present = std::min(at.present, layout_.step());
  std::vector<std::vector<Expr>> streams;
  for (const Stream& stream : source.streams) {
    const auto [entry, is_new] = assemblies_.try_emplace({&stream, &points, present});
    if (is_new)
      entry->second = assemble(function_, stream, layout_.first_indices(points, present),
                               layout_.lanes, layout_.spanned(space_));
    streams.push_back(write(stream, entry->second, at, loaded, out));
  }
  std::vector<Expr> vectors;
  for (std::size_t vector = 0; vector < points.size() / layout_.lanes; ++vector) {
    Rewriter widen(graph_, by_trip, widening(graph_, layout_.lanes));
    for (int axis = 0; axis < space_.rank(); ++axis) {
      if (!at.starts[axis]) continue;
      const Expr own =
          indices(std::span(points).subspan(vector * layout_.lanes, layout_.lanes), axis);
      widen.replace(space_[axis].index,
                    graph_.add(graph_.widen(at.starts[axis], layout_.lanes), own));
    }
    for (std::size_t each = 0; each < streams.size(); ++each) {
      Expr value = streams[each][vector];
      // LLVM may assume anything of a product with a lane that a shuffle has left undefined.
      if (layout_.pair == 2 && present < layout_.step() && value->op == Op::shuffle &&
          value->type.element == Element::i16)
        value = graph_.make(Op::opaque, value);
      widen.replace(source.streams[each].read, graph_.convert(value, Element::i64));
    }
    vectors.push_back(
        graph_.bounded(graph_.widen(widen(source.value), layout_.lanes), source.value->range));
  }
  return vectors;
}

std::vector<Expr> Feeder::write(const Stream& stream, const Assembly& assembly, const Position& at,
                                Loaded& loaded, Block& out) const {
  const Access access = access_of(stream.read);
  std::vector<Expr> anchors;
  for (const Point& anchor : assembly.anchors) {
    std::array<Expr, most_axes> place{};
    for (int axis = 0; axis < space_.rank(); ++axis)
      place[axis] = at.starts[axis] ? graph_.add(at.starts[axis], anchor[axis]) : nullptr;
    // With its constant outermost, an offset shares its register with its neighbours.
    anchors.push_back(
        analysis::decompose(graph_, space_.at(place)(access.offset), ~0U).sum(graph_));
  }
  std::vector<Expr> steps;
  for (const Assembly::Step& step : assembly.steps) {
    if (const auto* each = std::get_if<Assembly::Load>(&step)) {
      const Expr offset = graph_.add(anchors[each->anchor], each->distance);
      steps.push_back(load(access.memory, offset, each->width, loaded, out));
    } else {
      const auto& [a, b, pattern] = std::get<Assembly::Shuffle>(step);
      const Graph::Pattern own(pattern.begin(), pattern.begin() + layout_.lanes);
      bool moves = false;
      for (int lane = 0; lane < layout_.lanes; ++lane)
        moves = moves || (own[lane] >= 0 && own[lane] % layout_.lanes != lane);
      // LLVM would trace a repeated part back to its narrow load, and shuffle across the copies.
      const auto source = [&](int at) {
        const auto* const part = std::get_if<Assembly::Load>(&assembly.steps[at]);
        const bool hides = moves && part && part->width >= fewest_lanes &&
                           part->width < layout_.lanes && steps[at]->type.element == Element::i16;
        return hides ? graph_.make(Op::opaque, steps[at]) : steps[at];
      };
      const Expr first = source(a);
      steps.push_back(graph_.shuffle(first, source(b), own));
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
  Load load{{id, offset, graph_.truth(true)},
            graph_.new_variable({memory.element, layout_.lanes}, memory.range)};
  load.count = width < layout_.lanes ? width : 0;
  load.repeats = load.count > 0;
  out.emplace_back(load);
  return result = load.result;
}

}  // namespace sfjit::passes::contractions
