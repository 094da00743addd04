// Gives each node a Let: outside every loop that does not change it, and otherwise as late as its
// uses allow. A load of a vector waits for its first use too, which spares registers. On a
// processor that runs in order so does any load, and a multiply-add comes as early as it can.
//
// Safe because nodes are pure and cannot fault, so any place will do that comes after their leaves
// and before their uses. A load passes only those and other loads.
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

struct Scope;

/// Just before a statement.
struct Point {
  Scope* scope;
  std::size_t index;
};

struct Scope {
  Block* block;
  Point parent;
  int depth;
  bool is_loop, is_rare;
  std::multimap<std::size_t, Expr> lets{};
};

Point common_dominator(Point a, Point b) {
  while (a.scope != b.scope) {
    Point& deeper = a.scope->depth >= b.scope->depth ? a : b;
    deeper = deeper.scope->parent;
  }
  return {a.scope, std::min(a.index, b.index)};
}

bool comes_early(Expr node) {
  return node->op == Op::dot_add || node->op == Op::narrow_dot_add || node->op == Op::opaque;
}

class Placer {
 public:
  explicit Placer(const Target& target) : is_in_order_(!target.has(out_of_order)) {}

  void run(Block& body) {
    scan(scopes_.emplace_back(&body, Point{}, 0, false, false));
    std::ranges::sort(nodes_, ById());
    for (const Expr node : nodes_) {
      Position& ready = ready_[node];
      for (const Expr operand : node->operands()) ready = std::max(ready, ready_[operand]);
    }
    std::vector<std::pair<Expr, Point>> placed;
    for (const Expr node : std::views::reverse(nodes_)) {
      if (node->is_leaf()) continue;
      const auto [depth, index] = ready_[node];
      Point point = hoisted(latest_.at(node), depth);
      if (is_in_order_ && comes_early(node) && point.scope->depth == depth) point.index = index;
      for (const Expr operand : node->operands()) use(operand, point);
      placed.emplace_back(node, point);
    }
    for (const auto& [node, point] : std::views::reverse(placed))
      point.scope->lets.emplace(point.index, node);
    for (Scope& scope : std::views::reverse(scopes_)) insert_lets(scope);
  }

 private:
  void scan(Scope& scope) {
    for (std::size_t at = 0; at < scope.block->size(); ++at) {
      Statement& statement = (*scope.block)[at];
      for (const Expr root : uses_of(statement)) use_root(root, {&scope, at});
      for (const Expr leaf : definitions_of(statement)) ready_[leaf] = {scope.depth, at + 1};
      const Loop* const loop = statement.as<Loop>();
      const If* const branch = statement.as<If>();
      for (Block* block : blocks_of(statement)) {
        Scope& inner =
            scopes_.emplace_back(block, Point{&scope, at}, scope.depth + 1, loop != nullptr,
                                 branch && branch->is_rare && block == &branch->then);
        scan(inner);
        if (!loop) continue;
        ready_[loop->index] = {inner.depth, 0};
        for (const Carry& carry : loop->carries) {
          ready_[carry.variable] = {inner.depth, 0};
          use_root(carry.next, {&inner, block->size()});
        }
      }
    }
  }

  void use_root(Expr root, Point point) {
    use(root, point);
    walk(
        root, [&](Expr node) { return seen_.contains(node); },
        [&](Expr node) {
          seen_.insert(node);
          nodes_.push_back(node);
        });
  }

  void use(Expr node, Point point) {
    if (node->is_leaf()) return;
    const auto [entry, is_first] = latest_.try_emplace(node, point);
    if (!is_first) entry->second = common_dominator(entry->second, point);
  }

  /// Leaves as many loops as the depth of the node's leaves allows, but no rare branch.
  static Point hoisted(Point latest, int least_depth) {
    Point best = latest;
    for (Point at = latest; at.scope->depth > least_depth && !at.scope->is_rare;
         at = at.scope->parent) {
      if (at.scope->is_loop) best = at.scope->parent;
    }
    return best;
  }

  void insert_lets(Scope& scope) const {
    Block out;
    auto let = scope.lets.begin();
    for (std::size_t at = 0; at <= scope.block->size(); ++at) {
      for (; let != scope.lets.end() && let->first == at; ++let) out.emplace_back(Let{let->second});
      if (at < scope.block->size()) out.push_back(std::move((*scope.block)[at]));
    }
    *scope.block = with_late_loads(std::move(out));
  }

  Block with_late_loads(Block block) const {
    Block out;
    std::map<Expr, Load, ById> waiting;
    const auto release = [&](auto at) {
      out.emplace_back(at->second);
      return waiting.erase(at);
    };
    for (Statement& statement : block) {
      const Load* const load = statement.as<Load>();
      for (const Expr use : uses_of(statement)) {
        if (const auto found = waiting.find(use); found != waiting.end()) release(found);
      }
      if (load && (load->result->is_vector() || is_in_order_)) {
        waiting.emplace(load->result, *load);
        continue;
      }
      while (!load && !statement.as<Let>() && !waiting.empty()) release(waiting.begin());
      out.push_back(std::move(statement));
    }
    while (!waiting.empty()) release(waiting.begin());
    return out;
  }

  /// The depth of a scope, and an index into it.
  using Position = std::pair<int, std::size_t>;

  const bool is_in_order_;
  std::deque<Scope> scopes_;  // each after its parent
  std::vector<Expr> nodes_;
  std::unordered_set<Expr> seen_;
  std::unordered_map<Expr, Position> ready_;  // the first at which all of its leaves are defined
  std::unordered_map<Expr, Point> latest_;
};

}  // namespace

void place_values(Function& function) { Placer(function.target).run(function.body); }

}  // namespace sfjit::passes
