// Within a nest, replaces a load by the value that was stored or loaded there before, and drops
// a store that the same lane overwrites before anything can read it.
//
// Safe because a nest's lanes do not touch what other lanes write, so an element changes only
// through a store of the same lane, and any store that may alias forgets what was known.
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

/// What a load from `memory` at `offset` gives, with this mask and this `other`.
struct Known {
  MemoryId memory;
  Expr offset, mask, other, value;
};

class Forwarder {
 public:
  explicit Forwarder(Function& function) : function_(function), rewrite_(function.graph, by_lane) {}

  void run(Block& body) {
    Block out;
    for (Statement& statement : body) {
      Block one{std::move(statement)};
      rewrite_(one);
      if (const Load* load = one[0].as<Load>(); load && forward(*load)) continue;
      learn(one);
      if (const Store* store = one[0].as<Store>(); store && store->mask->is(1))
        drop_overwritten(*store, out);
      append(out, std::move(one));
    }
    body = std::move(out);
  }

 private:
  bool forward(const Load& load) {
    // A variable from outside the lanes is not rewritten.
    if ((load.result->varies & by_lane) == 0) return false;
    for (const Known& known : known_) {
      if (known.memory != load.memory || known.offset != load.offset) continue;
      if (!known.mask->is(1) && (known.mask != load.mask || known.other != load.other)) continue;
      const bool is_same = known.mask == load.mask;
      rewrite_.replace(
          load.result,
          is_same ? known.value : function_.graph.select(load.mask, known.value, load.other));
      return true;
    }
    return false;
  }

  void drop_overwritten(const Store& store, Block& earlier) const {
    for (auto at = earlier.end(); at != earlier.begin();) {
      if ((--at)->as<Loop>()) return;
      const Access* const access = access_of(*at);
      if (!access || !function_.may_alias(access->memory, store.memory)) continue;
      if (at->as<Store>() && access->memory == store.memory && access->offset == store.offset)
        earlier.erase(at);
      return;
    }
  }

  void learn(const Block& one) {
    for_each_statement(one, [&](const Statement& statement) {
      const Access* const access = access_of(statement);
      if (!access || statement.as<Load>()) return;
      std::erase_if(known_, [&](const Known& known) {
        return function_.may_alias(known.memory, access->memory);
      });
    });
    if (const Load* load = one[0].as<Load>())
      known_.push_back({load->memory, load->offset, load->mask, load->other, load->result});
    if (const Store* store = one[0].as<Store>(); store && store->mask->is(1))
      known_.push_back({store->memory, store->offset, store->mask, nullptr, store->value});
  }

  Function& function_;
  Rewriter rewrite_;
  std::vector<Known> known_;
};

}  // namespace

void forward_tiles(Function& function) {
  for_each<Nest>(function.body, [&](Nest& nest) { Forwarder(function).run(nest.body); });
}

}  // namespace sfjit::passes
