// Hands a contraction's results to its epilogue in registers: a load from their tile, at a fixed
// place that stores of the same block have filled, becomes a shuffle of what they stored.
//
// Safe because any other statement that may write the tile forgets what is known of it.
#include "loops/walk.hpp"
#include "passes/passes.hpp"
#include "passes/vectors/shuffles.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

class Forwarder {
 public:
  explicit Forwarder(Function& function) : function_(function), rewrite_(function.graph, by_data) {}

  void run() {
    visit(function_.body, {});
    rewrite_(function_.body);
  }

 private:
  struct Lane {
    Expr vector;
    int lane;
  };
  using Known = std::map<MemoryId, std::map<std::int64_t, Lane>>;

  bool is_fixed(const Access& access) const {
    return function_.memories[access.memory].is_forwarded && access.offset->constant() &&
           !access.offset->is_vector() && access.mask->is(1) && !access.stride;
  }

  void visit(Block& block, Known known) {
    std::erase_if(block, [&](Statement& statement) {
      if (const Load* load = statement.as<Load>()) return forward(*load, known);
      const Store* const store = statement.as<Store>();
      if (store && is_fixed(*store)) {
        for (int lane = 0; lane < (store->count > 0 ? store->count : store->value->type.lanes);
             ++lane)
          known[store->memory][store->offset->immediate + lane] = {store->value, lane};
        return false;
      }
      if (store) known.erase(store->memory);
      for (Block* inner : blocks_of(statement))
        for_each<Store>(*inner, [&](const Store& each) { known.erase(each.memory); });
      for (Block* inner : blocks_of(statement)) visit(*inner, known);
      return false;
    });
  }

  bool forward(const Load& load, const Known& known) {
    const auto tile = known.find(load.memory);
    if (tile == known.end() || !is_fixed(load) || !load.result->is_vector() ||
        load.edge != Edge::none)
      return false;
    const Memory& memory = function_.memories[load.memory];
    std::vector<Expr> sources;
    Graph::Pattern pattern(load.result->type.lanes, -1);
    for (int lane = 0; lane < (load.count > 0 ? load.count : std::ssize(pattern)); ++lane) {
      const std::int64_t place = load.offset->immediate + lane;
      if (place >= memory.size->immediate) break;
      const auto found = tile->second.find(place);
      if (found == tile->second.end()) return false;
      const auto& [vector, from] = found->second;
      if (!vector->is_vector() || (!sources.empty() && vector->type != sources[0]->type))
        return false;
      const auto number = std::ranges::find(sources, vector) - sources.begin();
      if (number == std::ssize(sources)) sources.push_back(vector);
      pattern[lane] = static_cast<int>(number) * vector->type.lanes + from;
    }
    if (sources.empty()) return false;
    // No lane is left undefined, since a spare one may be tested before it is masked.
    for (int lane = 0; lane < std::ssize(pattern); ++lane) {
      if (pattern[lane] < 0) pattern[lane] = pattern[0];
    }
    Graph& graph = function_.graph;
    rewrite_.replace(load.result,
                     graph.bounded(rewrite_(pick(graph, sources, pattern)), load.result->range));
    return true;
  }

  Function& function_;
  Rewriter rewrite_;
};

}  // namespace

void forward_vectors(Function& function) { Forwarder(function).run(); }

}  // namespace sfjit::passes
