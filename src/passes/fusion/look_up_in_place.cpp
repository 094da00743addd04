// Lets a table lookup write to memory itself, where its results are only stored, and read its
// indices there, where they are only loaded. Streaming then overlaps the waits for the table.
//
// Safe because a table never changes, the helper takes the live lanes in order, and nothing else
// reads the tiles that are left out. Where it both reads and writes buffers, the program's guard
// tests that it reads each element before it can have written it.
#include "analysis/affine.hpp"
#include "analysis/dependence.hpp"
#include "analysis/live_box.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

// The positions of sf_look_up's arguments.
enum Argument { table, size, middle, count, indices, results };

/// A nest of one row that only moves elements.
struct Move {
  ir::Shape shape;
  Load load;
  Store store;
};

std::optional<Move> as_move(const Statement& statement) {
  const Nest* const nest = statement.as<Nest>();
  if (!nest || nest->body.size() != 2 || nest->shape.lanes() != nest->shape.padded()[2])
    return std::nullopt;
  const Load* const load = nest->body[0].as<Load>();
  const Store* const store = nest->body[1].as<Store>();
  return load && store ? std::optional(Move{nest->shape, *load, *store}) : std::nullopt;
}

class Shortcut {
 public:
  Shortcut(Function& function, Call call)
      : function_(function), graph_(function.graph), call_(std::move(call)) {}

  /// Takes over the nest after the call.
  bool write_in_place(const Move& move) {
    const auto& [shape, load, store] = move;
    const Expr found = load.result, stored = store.value;
    const bool is_as_found =
        stored == found ||
        (stored->op == Op::select && stored->inputs[0] == store.mask && stored->inputs[1] == found);
    const std::optional<View> to = as_row(store, view(results).memory);
    if (!to || !is_as_found || !is_whole_tile(load, view(results).memory, shape)) return false;
    const analysis::LiveBox box = analysis::live_box(graph_, conjuncts(store.mask), shape);
    if (!box.rest.empty()) return false;

    view(results) = box.crop(graph_, *to);
    view(results).is_written = true;
    view(indices) = box.crop(graph_, view(indices));
    call_.arguments[count] =
        graph_.select(box.is_nonempty(graph_), box.size(graph_, 2), graph_.constant(0));
    store_ = store;
    function_.note(store.origin, Path::in_place);
    return true;
  }

  /// Takes over the nest before it.
  bool read_in_place(const Move& move) {
    const auto& [shape, load, store] = move;
    // The table has an entry before its first, so -32768 needs no turning into -32767.
    const bool is_as_found =
        store.value == load.result || store.value == graph_.max(load.result, -sf::max_code);
    const std::optional<View> from = as_row(load, view(indices).memory);
    const bool spans_all_codes = std::get<Expr>(call_.arguments[middle])->is(sf::max_code);
    if (!from || !is_as_found || !spans_all_codes ||
        !is_whole_tile(store, view(indices).memory, shape) ||
        (!load.mask->is(1) && !(store_ && store_->mask == load.mask)))
      return false;
    if (store_) {
      const Expr in_order =
          analysis::can_interleave(function_, {load, false, false}, {*store_, true, false}, shape);
      if (!function_.can_assume(in_order)) return false;
      function_.assume(in_order);
    }
    view(indices) = {from->memory, graph_.add(from->offset, view(indices).offset), from->strides};
    function_.note(load.origin, Path::in_place);
    return true;
  }

  View& view(Argument argument) { return std::get<View>(call_.arguments[argument]); }
  const Call& call() const { return call_; }

 private:
  /// Adjacent elements of the type that a tile has.
  std::optional<View> as_row(const Access& access, MemoryId tile) {
    const std::optional<View> row = analysis::as_view(graph_, access.memory, access.offset);
    const bool suits =
        row && row->strides[2]->is(1) &&
        function_.memories[access.memory].element == function_.memories[tile].element;
    return suits ? row : std::nullopt;
  }

  bool is_whole_tile(const Access& access, MemoryId tile, const ir::Shape& shape) {
    return access.memory == tile && access.mask->is(1) &&
           access.offset == function_.position(shape) &&
           function_.memories[tile].size->is(shape.lanes());
  }

  Function& function_;
  Graph& graph_;
  Call call_;
  std::optional<Store> store_;
};

}  // namespace

void look_up_in_place(Function& function) {
  const std::vector<int> readers = count_reads(function);
  for_each_outer_block(function.body, [&](Block& block) {
    Block out;
    for (auto at = block.begin(); at != block.end(); ++at) {
      const Call* const call = at->as<Call>();
      if (!call || call->helper != Helper::look_up ||
          function.memories[std::get<View>(call->arguments[table]).memory].is_writable()) {
        out.push_back(std::move(*at));
        continue;
      }
      Shortcut shortcut(function, *call);
      // The call counts as a reader of its own results.
      const bool has_one_reader = readers[shortcut.view(results).memory] == 2;
      const auto after = has_one_reader && at + 1 != block.end() ? as_move(at[1]) : std::nullopt;
      if (after && shortcut.write_in_place(*after)) ++at;
      const auto before = out.empty() ? std::nullopt : as_move(out.back());
      if (before && shortcut.read_in_place(*before)) out.pop_back();
      out.emplace_back(shortcut.call());
    }
    block = std::move(out);
  });
}

}  // namespace sfjit::passes
