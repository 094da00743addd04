#include "loops/verifier.hpp"

#include <fmt/format.h>

#include "loops/walk.hpp"
#include "sfjit/errors.hpp"

namespace sfjit::loops {
namespace {

bool has_agreeing_types(Expr node) {
  const auto& [a, b, c] = node->inputs;
  switch (node->op) {
    case Op::read: return b->type == boolean;
    case Op::select:
    case Op::select_rarely: return a->type == b->type.with(Element::boolean) && b->type == c->type;
    case Op::dot_add:
    case Op::narrow_dot_add: return a->type == Type{} && b->type == c->type;
    case Op::half: return a->type == Type{Element::i16, 2} && (b->is(0) || b->is(1));
    case Op::splat: return !a->is_vector() && a->is_bool() == node->is_bool();
    case Op::ramp: return a->type == Type{} && b->type == Type{};
    case Op::convert: return a->type.lanes == node->type.lanes && !a->is_bool();
    case Op::shl:
    case Op::shr: return b->constant() && b->immediate >= 0 && b->immediate < bits(a->type.element);
    default: return !b || a->type == b->type;
  }
}

class Verifier {
 public:
  Verifier(const Function& function, std::string_view pass) : function_(function), pass_(pass) {
    for_each<Let>(function.body, [&](const Let&) { is_placed_ = true; });
  }

  void run() {
    for (const Expr assumption : function_.assumptions)
      require(assumption->type == boolean && assumption->is_invariant(),
              "a guard cannot test an assumption");
    scope(function_.body);
  }

 private:
  void require(bool holds, std::string_view otherwise) const {
    if (!holds)
      throw sf::InternalError(fmt::format("the loop IR is broken after {}: {}", pass_, otherwise));
  }

  void define(Expr node) {
    require(in_sight_.insert(node).second, "a value is defined twice");
    defined_.push_back(node);
  }

  void use(Expr root, bool may_read = false) {
    require(may_read || (root->varies & by_read) == 0, "a read has no place");
    require((root->varies & by_fold) == 0, "a fold has not become a contraction");
    walk(
        root, [&](Expr node) { return in_sight_.contains(node); },
        [&](Expr node) {
          const bool needs_definition = node->op == Op::index || node->op == Op::variable ||
                                        (node->op == Op::lane && !may_read) ||
                                        (is_placed_ && !node->is_leaf());
          require(!needs_definition, "a value is used where it is not defined");
          require(has_agreeing_types(node), "an op's types do not agree");
          if (node->op != Op::program) define(node);
        });
  }

  template <class Visit>
  void within_scope(Visit visit) {
    const std::size_t outside = defined_.size();
    visit();
    for (; defined_.size() > outside; defined_.pop_back()) in_sight_.erase(defined_.back());
  }

  void scope(const Block& block) {
    within_scope([&] { statements(block); });
  }

  void statements(const Block& block) {
    for (const Statement& statement : block) {
      const auto* const contraction = statement.as<Contraction>();
      if (contraction || statement.as<Check>()) {
        within_scope([&] {
          if (contraction) {
            require(is_in_nest_ && &statement == &block.front(), "a contraction opens no nest");
            for (const Contraction::Axis& axis : contraction->axes) define(axis.index);
          }
          std::ranges::for_each(uses_of(statement), [&](Expr each) { use(each, true); });
        });
      } else {
        for (const Expr each : uses_of(statement)) {
          if (!statement.as<Nest>()) use(each);
        }
      }
      match(statement, [&](const auto& each) { check(each); });
      for (const Expr result : definitions_of(statement)) define(result);
    }
  }

  void check(const auto&) {}
  void check(const Let& let) {
    require(has_agreeing_types(let.value), "an op's types do not agree");
  }
  void check(const Guard& guard) {
    require(guard.condition->type == boolean, "a guard is no scalar bool");
    require(function_.version == Version::speculative, "the checked version has a guard");
  }
  void check(const Call&) { require(!is_in_nest_, "a nest holds a call"); }
  void check(const Load& load) {
    if (!load.takes_pairs) check_access(load, load.result);
    require(!load.mask->is_vector() || function_.target.has(predicates),
            "a load has a vector for a mask");
  }
  void check(const Store& store) { check_access(store, store.value); }
  void check(const Reduce& reduce) {
    check_access(reduce, reduce.value);
    require(is_in_nest_, "a reduction stands outside any nest");
  }

  void check_access(const Access& access, Expr data) {
    const Type type =
        data->is_vector() ? data->type.with(function_.memories.at(access.memory).element) : Type{};
    require(data->type == type, "an access moves another type than its memory holds");
    require(access.offset->type == Type{} || access.offset->type == type.with(Element::i32),
            "an offset has the wrong type");
    require(access.mask->type == boolean || access.mask->type == type.with(Element::boolean),
            "a mask has the wrong type");
    require(!access.distances || (access.distances->type.lanes == type.lanes &&
                                  function_.target.registers_for(access.distances->type) == 1),
            "an access's distances do not fill one register");
    require(access.stride ? access.count <= type.lanes : access.count < type.lanes,
            "an access moves more lanes than it has");
  }

  void check(const Count& count) {
    require(count.mask->type == count.amount->type.with(Element::boolean) &&
                count.amount->range.within({0, 1}),
            "a count is not of 0 or 1 in each lane");
    require(is_tallied_ || function_.scratch_bytes == 0, "a count stands outside any tally");
  }

  void check(const Nest& nest) {
    require(!std::exchange(is_in_nest_, true), "a nest holds another");
    within_scope([&] {
      for (const Expr lane : const_cast<Function&>(function_).lanes(nest.shape)) {
        if (!lane->constant()) define(lane);
      }
      for (const Expr limit : uses_of(Nest{{}, {}, nest.begin, nest.end})) use(limit);
      statements(nest.body);
    });
    is_in_nest_ = false;
  }

  void check(const Loop& loop) {
    within_scope([&] {
      define(loop.index);
      for (const Carry& carry : loop.carries) define(carry.variable);
      statements(loop.body);
      for (const Carry& carry : loop.carries) {
        use(carry.next);
        const Type type = carry.variable->type;
        require(
            carry.initial->type == type && carry.next->type == type && carry.result->type == type,
            "a carry changes its type");
      }
    });
  }

  void check(const If& branch) {
    require(branch.condition->type == boolean, "a condition is no scalar bool");
    scope(branch.then);
    scope(branch.otherwise);
  }

  void check(const Tally& tally) {
    require(!std::exchange(is_tallied_, true), "a tally holds another");
    statements(tally.body);
    is_tallied_ = false;
  }

  void check(const Part& part) { statements(part.body); }

  const Function& function_;
  std::string_view pass_;
  bool is_placed_ = false, is_in_nest_ = false, is_tallied_ = false;
  std::unordered_set<Expr> in_sight_;
  std::vector<Expr> defined_;
};

}  // namespace

void verify(const Function& function, std::string_view after_pass) {
  Verifier(function, after_pass).run();
}

}  // namespace sfjit::loops
