// Joins nests of one shape, so that values can stay in registers between them.
//
// Safe because a statement moves only past those that share no memory with it, and never past one
// that can fault. Counts add up in any order. Within a joined nest, an element that one access
// writes is touched by the other in the same lane only, or is read before it is written. Where the
// two are in different buffers, the program's guard tests that.
#include "analysis/dependence.hpp"
#include "loops/reads.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;
using analysis::Reference;

// LLVM's time on one basic block grows faster than the block.
constexpr int heaviest_nest = 200;
constexpr std::size_t most_passed = 8;
// Each sum of a contraction takes registers from the others.
constexpr std::size_t most_sums = 4;

struct Entry {
  Statement statement;
  std::vector<Reference> references;
  int weight = 0;

  explicit Entry(Statement from)
      : statement(std::move(from)), references(analysis::references(statement)) {
    if (const Nest* nest = statement.as<Nest>()) weight = weight_of(nest->body);
  }
};

/// The axes that a nest's reductions keep, if it has any.
std::optional<unsigned> kept_axes(const Nest& nest) {
  for (const Statement& statement : nest.body) {
    if (const Reduce* reduce = statement.as<Reduce>()) return reduce->offset->varies & by_lane;
  }
  return std::nullopt;
}

bool has_loop(const Nest& nest) {
  return std::ranges::any_of(nest.body, [](const Statement& each) { return each.as<Loop>(); });
}

class Fuser {
 public:
  explicit Fuser(Function& function) : function_(function) {}

  void run(Block& block) {
    for (Statement& statement : block) place(Entry(std::move(statement)));
    block.clear();
    for (Entry& entry : entries_) block.push_back(std::move(entry.statement));
  }

 private:
  void place(Entry entry) {
    const Nest* const nest = entry.statement.as<Nest>();
    const bool can_move = nest || access_of(entry.statement) || entry.statement.as<Count>() ||
                          entry.statement.as<Charge>();
    const std::int64_t lanes = nest ? nest->shape.lanes() : 1;
    // Where nothing fuses, smaller work goes first and leaves the larger nest open.
    std::size_t position = entries_.size();
    const std::size_t first = can_move ? position - std::min(position, most_passed) : position;
    for (std::size_t at = position; at-- > first;) {
      Entry& earlier = entries_[at];
      const Nest* const other = earlier.statement.as<Nest>();
      if (!other) {
        if (nest && is_independent(earlier, entry)) continue;
        break;
      }
      if (nest && fuse(earlier, entry)) return;
      if (share_memory(earlier, entry)) break;
      if (position == at + 1 && lanes < other->shape.lanes()) position = at;
    }
    entries_.insert(entries_.begin() + static_cast<std::ptrdiff_t>(position), std::move(entry));
  }

  /// Whether a nest may go before a scalar access.
  bool is_independent(const Entry& scalar, Entry& nest) const {
    if (!access_of(scalar.statement) || share_memory(scalar, nest)) return false;
    const Load* const load = scalar.statement.as<Load>();
    if (!load) return true;
    std::vector<Expr> uses;
    for_each_use_within(nest.statement.as<Nest>()->body, [&](Expr use) { uses.push_back(use); });
    return std::ranges::count(nodes_under(uses, by_data), load->result) == 0;
  }

  bool share_memory(const Entry& a, const Entry& b) const {
    return std::ranges::any_of(a.references, [&](const Reference& first) {
      return std::ranges::any_of(b.references, [&](const Reference& second) {
        return (first.writes || second.writes) &&
               function_.may_alias(first.access.memory, second.access.memory);
      });
    });
  }

  bool have_one_loop_order(const Nest& a, const Nest& b) const {
    const std::optional<unsigned> first = kept_axes(a), second = kept_axes(b);
    if (first && second) return first == second;
    const Nest& other = first ? b : a;
    return (!first && !second) || (analysis::is_reorderable(function_, other) && !has_loop(other));
  }

  /// A contraction runs its nest block by block, which keeps the order of the lanes of one row
  /// only.
  Expr can_join_contractions(const Nest& a, const Nest& b) const {
    Graph& graph = function_.graph;
    const Contraction *const first = a.contraction(), *const second = b.contraction();
    if (!first && !second) return graph.truth(true);
    if (first && second &&
        (!first->has_same_counts(*second) || first->sums.size() + second->sums.size() > most_sums ||
         !share_a_read(*first, *second)))
      return graph.truth(false);
    if (kept_axes(a) || kept_axes(b) || has_loop(a) || has_loop(b)) return graph.truth(false);
    if (std::ranges::max(a.shape.padded()) == a.shape.lanes()) return graph.truth(true);
    return graph.both(analysis::can_reorder(function_, a), analysis::can_reorder(function_, b));
  }

  /// Sums that have none in common gain nothing from one loop, and would need scratch all at once.
  bool share_a_read(const Contraction& a, const Contraction& b) const {
    std::vector<Expr> firsts, seconds;
    for (const Contraction::Sum& sum : a.sums) firsts.push_back(sum.term);
    for (const Contraction::Sum& sum : b.sums)
      seconds.push_back(renamed(function_.graph, sum.term, b, a));
    const std::vector<Expr> reads = reads_under(firsts);
    return std::ranges::find_first_of(reads, reads_under(seconds)) != reads.end();
  }

  void move_contraction(Nest& from, Nest& to) {
    const Contraction moved = *from.contraction();
    from.body.erase(from.body.begin());
    if (!to.contraction()) return void(to.body.emplace(to.body.begin(), moved));
    Contraction& joined = *to.body.front().as<Contraction>();
    for (Contraction::Sum sum : moved.sums) {
      sum.term = renamed(function_.graph, sum.term, moved, joined);
      joined.sums.push_back(sum);
    }
  }

  bool fuse(Entry& earlier, Entry& later) {
    Nest &first = *earlier.statement.as<Nest>(), &second = *later.statement.as<Nest>();
    if (first.shape != second.shape || earlier.weight + later.weight > heaviest_nest) return false;
    const Expr in_any_order = can_join_contractions(first, second);
    if (!function_.can_assume(in_any_order) || !have_one_loop_order(first, second)) return false;

    std::vector<std::tuple<Expr, const Reference*, const Reference*>> conditions;
    for (const Reference& b : later.references) {
      for (const Reference& a : earlier.references) {
        const Expr condition = analysis::can_interleave(function_, a, b, first.shape);
        if (!function_.can_assume(condition)) return false;
        if (!condition->is(1)) conditions.emplace_back(condition, &a, &b);
      }
    }
    for (const auto& [condition, a, b] : conditions) assume(condition, *a, *b);
    function_.assume(in_any_order);
    if (second.contraction()) move_contraction(second, first);
    append(first.body, std::move(second.body));
    first.is_lockstep = first.is_lockstep || second.is_lockstep;
    earlier.weight += later.weight;
    earlier.references.insert(earlier.references.end(), later.references.begin(),
                              later.references.end());
    return true;
  }

  void assume(Expr condition, const Reference& a, const Reference& b) {
    function_.assume(condition);
    const MemoryId first = a.access.memory, second = b.access.memory;
    if (first == second) return;
    function_.note((b.writes ? b : a).access.origin, Path::assumed_apart);
    if (condition == analysis::are_apart(function_, first, second))
      function_.apart.insert(std::minmax(first, second));
  }

  Function& function_;
  std::vector<Entry> entries_;
};

}  // namespace

void fuse_nests(Function& function) {
  for_each_outer_block(function.body, [&](Block& block) { Fuser(function).run(block); });
}

}  // namespace sfjit::passes
