// Where an access takes long or unknown strides along its nest's vectors, moves its data through a
// tile with a helper, which transposes in registers.
//
// Safe because the copy covers just the box of live lanes. A load's is made before the nest, and
// only if no store that may alias comes between the two. A store's is made after the nest, in
// row-major order, and only if no access that may alias comes after the store.
#include "analysis/affine.hpp"
#include "analysis/dependence.hpp"
#include "analysis/live_box.hpp"
#include "analysis/progression.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

class Stager {
 public:
  Stager(Function& function, Nest nest)
      : function_(function), graph_(function.graph), nest_(std::move(nest)) {}

  void run(Block& out) {
    Block after;
    for (Statement& statement : nest_.body) {
      if (statement.as<Load>() && !meets(statement, *access_of(statement))) stage(statement, out);
      if (statement.as<Store>() && !meets(statement, *access_of(statement)))
        stage(statement, after);
      if (statement.as<Loop>() && !nest_.is_lockstep) stage_trips(statement, out);
    }
    out.emplace_back(std::move(nest_));
    append(out, std::move(after));
  }

 private:
  /// Where each lane walks along a row of its own, the trips stand in for the nest's first axis.
  void stage_trips(Statement& holder, Block& out) {
    Loop& loop = *holder.as<Loop>();
    const ir::Axes sizes = nest_.shape.padded();
    if (sizes[0] != 1 || !loop.begin->constant() || !loop.end->constant() ||
        loop.most_trips() < 2 || loop.most_trips() * nest_.shape.lanes() > 4 * limits::value_lanes)
      return;
    const auto trips = static_cast<std::int64_t>(loop.most_trips());
    Nest deeper{{trips, sizes[1], sizes[2]}, {}, nest_.begin, nest_.end, false, nest_.vector_axis};
    deeper.end[0] = graph_.constant(trips);
    const Expr trip = graph_.lane(0, trips);
    for (Statement& statement : loop.body) {
      Load* const load = statement.as<Load>();
      if (!load || (load->mask->varies & by_trip) != 0 || meets(holder, *load)) continue;
      Statement whole = *load;
      Access& access = *access_of(whole);
      access.offset = substitute(graph_, load->offset, loop.index, graph_.add(trip, loop.begin));
      if (analysis::decompose(graph_, access.offset, by_lane).coefficient_of(trip) !=
              graph_.constant(1) ||
          depends_on_loads(loop, access))
        continue;
      Stager(function_, deeper).stage(whole, out);
      access.offset = substitute(graph_, access.offset, trip, graph_.sub(loop.index, loop.begin));
      static_cast<Access&>(*load) = access;
    }
  }

  /// The scalar loads of a loop that has sunk do not vary by lane, but are not known before the
  /// nest.
  static bool depends_on_loads(const Loop& loop, const Access& access) {
    const std::vector<Expr> nodes =
        nodes_under(std::array{access.offset, access.mask}, by_data | by_trip);
    return std::ranges::any_of(loop.body, [&](const Statement& each) {
      return each.as<Load>() && std::ranges::count(nodes, each.as<Load>()->result) > 0;
    });
  }

  /// Whether moving an access out of the nest would take it past one that it depends on.
  bool meets(const Statement& moved, const Access& access) const {
    const bool is_load = !moved.as<Store>();
    return std::ranges::any_of(nest_.body, [&](const Statement& other) {
      if (is_load ? &other >= &moved : &other <= &moved) return false;
      return std::ranges::any_of(analysis::references(other), [&](const analysis::Reference& each) {
        return (each.writes || !is_load) && function_.may_alias(each.access.memory, access.memory);
      });
    });
  }

  /// The lanes that an access moves, if they form a box that is known outside the nest.
  std::optional<analysis::LiveBox> box_of(const Access& access) const {
    analysis::LiveBox box = analysis::live_box(graph_, conjuncts(access.mask), nest_.shape);
    unsigned varies = box.gate->varies;
    for (int axis = 0; axis < limits::rank; ++axis) {
      box.begin[axis] = graph_.max(box.begin[axis], nest_.begin[axis]);
      box.end[axis] = graph_.max(box.begin[axis], graph_.min(box.end[axis], nest_.end[axis]));
      varies |= box.begin[axis]->varies | box.end[axis]->varies;
    }
    return box.rest.empty() && (varies & by_lane) == 0 ? std::optional(box) : std::nullopt;
  }

  /// The tile of the same copy for an earlier load, such as that of a row's maximum and its index.
  std::optional<MemoryId> made_before(Call copy, const Block& block) const {
    constexpr std::ptrdiff_t most_passed = 4;
    const MemoryId source = std::get<View>(copy.arguments[2]).memory;
    MemoryId& tile = std::get<View>(copy.arguments[1]).memory;
    const Expr size = function_.memories[tile].size;
    const auto writes_source = [&](const analysis::Reference& each) {
      return each.writes && function_.may_alias(each.access.memory, source);
    };
    for (auto at = block.rbegin(); at != block.rend() && at - block.rbegin() < most_passed; ++at) {
      if (at->as<Nest>() && std::ranges::none_of(analysis::references(*at), writes_source))
        continue;
      const Call* const call = at->as<Call>();
      if (!call || call->helper != Helper::copy) break;
      tile = std::get<View>(call->arguments[1]).memory;
      if (function_.may_alias(tile, source)) break;
      if (call->arguments == copy.arguments && function_.memories[tile].size == size) return tile;
    }
    return std::nullopt;
  }

  void stage(Statement& statement, Block& out) {
    Access& access = *access_of(statement);
    const Memory memory = function_.memories[access.memory];
    const std::optional<View> view = analysis::as_view(graph_, access.memory, access.offset);
    if (!view || memory.element != Element::i16) return;
    const bool is_store = statement.as<Store>() != nullptr;
    const Expr stride = view->strides[nest_.vector_axis];
    if (stride->constant() && stride->range.within(Interval::up_to(analysis::longest_short_stride)))
      return;
    const std::optional<analysis::LiveBox> box = box_of(access);
    if (!box) return;

    // The tile's last axis is the vectors'. A load's has no axis along which it repeats.
    std::array order{0, 1, 2};
    std::rotate(&order[nest_.vector_axis], &order[nest_.vector_axis] + 1, order.end());
    if (is_store && !std::ranges::is_sorted(order) && !analysis::is_reorderable(function_, nest_))
      return;
    View near{.offset = graph_.constant(0)};
    std::array<Expr, 3> sizes{};
    Expr position = near.offset;
    std::int64_t size = 1;
    for (const int axis : std::views::reverse(order)) {
      const bool repeats = !is_store && view->strides[axis]->is(0);
      near.strides[axis] = graph_.constant(repeats ? 0 : size);
      sizes[axis] = repeats ? graph_.min(box->size(graph_, axis), 1) : box->size(graph_, axis);
      position =
          graph_.add(position, graph_.mul(function_.lanes(nest_.shape)[axis], near.strides[axis]));
      size *= repeats ? 1 : nest_.shape.padded()[axis];
    }
    near.memory = function_.new_tile(size, memory.range);

    View from = box->crop(graph_, *view), to = box->crop(graph_, near);
    if (is_store) std::swap(from, to);
    to.is_written = true;
    const Call copy{Helper::copy, {std::vector(sizes.begin(), sizes.end()), to, from}};
    if (const auto earlier = is_store ? std::nullopt : made_before(copy, out)) {
      near.memory = *earlier;
    } else {
      out.push_back(box->gate->is(1) ? Statement(copy) : If{box->gate, {copy}});
    }
    function_.note(access.origin, Path::transposed);
    access = {near.memory, position, is_store ? graph_.truth(true) : access.mask};
  }

  Function& function_;
  Graph& graph_;
  Nest nest_;
};

}  // namespace

void stage_transposes(Function& function) {
  expand_each<Nest>(function.body,
                    [&](Nest nest, Block& out) { Stager(function, std::move(nest)).run(out); });
}

}  // namespace sfjit::passes
