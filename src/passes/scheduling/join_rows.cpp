// Runs over a nest's rows as one long row, where they follow one another in memory. Short rows then
// fill whole vectors.
//
// Safe because the new index is `columns * row + column`, so the lanes keep their order. What uses
// the two in any other way takes them from the new index by a division.
#include "analysis/affine.hpp"
#include "analysis/window.hpp"
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

class Joiner {
 public:
  Joiner(Function& function, Nest& nest, int outer, int inner)
      : function_(function),
        graph_(function.graph),
        nest_(nest),
        outer_(outer),
        inner_(inner),
        lanes_(function.lanes(nest.shape)),
        columns_(nest.shape.padded()[inner]),
        joined_(graph_.lane(inner, nest.shape.padded()[outer] * columns_)) {}

  void run() {
    if (lanes_[outer_]->constant() || lanes_[inner_]->constant() || !has_whole_rows()) return;
    std::vector<Expr> uses;
    for_each_use_within(nest_.body, [&](Expr use) { uses.push_back(use); });
    const bool divides = !follow_position(uses);
    if (divides && !may_divide()) return;
    Block body = renamed(divides);
    if (divides && !pays(body, uses)) return;

    ir::Axes sizes = nest_.shape.padded();
    sizes[inner_] *= std::exchange(sizes[outer_], 1);
    nest_.shape = ir::Shape(sizes);
    nest_.body = std::move(body);
    if (is_shrunk()) {
      nest_.begin[inner_] =
          graph_.mul(std::exchange(nest_.begin[outer_], graph_.constant(0)), columns_);
      nest_.end[inner_] =
          graph_.mul(std::exchange(nest_.end[outer_], graph_.constant(1)), columns_);
    }
    for_each_statement(nest_.body, [&](const Statement& statement) {
      if (const Access* access = access_of(statement))
        function_.note(access->origin, Path::joined_rows);
    });
  }

 private:
  bool is_shrunk() const { return nest_.begin[0] != nullptr; }

  bool has_whole_rows() const {
    return !is_shrunk() || (nest_.begin[inner_]->is(0) && nest_.end[inner_]->is(columns_) &&
                            ((nest_.begin[2]->varies | nest_.end[2]->varies) & by_lane) == 0);
  }

  bool follow_position(std::span<const Expr> values) const {
    return analysis::depend_on_sum(values, lanes_[outer_], columns_, lanes_[inner_]);
  }

  /// Not before the nest is shrunk, since a mask on a quotient cannot become a bound.
  bool may_divide() const {
    const auto is_plain = [](const Statement& each) {
      return !each.as<Reduce>() && !each.as<Loop>();
    };
    return is_shrunk() && function_.target.has(shuffles) && columns_ < function_.target.lanes &&
           std::ranges::all_of(nest_.body, is_plain);
  }

  Block renamed(bool divides) {
    Rewriter as_sum(graph_, by_lane), by_division(graph_, by_lane);
    as_sum.replace(lanes_[outer_], graph_.constant(0));
    as_sum.replace(lanes_[inner_], joined_);
    by_division.replace(lanes_[outer_], graph_.make(Op::floordiv, joined_, columns_));
    by_division.replace(lanes_[inner_], graph_.make(Op::mod, joined_, columns_));
    Block body = nest_.body;
    for_each_use_within(body, [&](Expr& use) {
      use = (divides && !follow_position({&use, 1}) ? by_division : as_sum)(use);
    });
    return body;
  }

  /// Whether whole vectors save more than the divisions and the windows cost, in instructions.
  bool pays(const Block& body, std::span<const Expr> uses) {
    constexpr double dividing = 6, each_chunk = 2, short_access = 2;
    const int lanes = function_.target.lanes;
    const auto arithmetic = static_cast<double>(nodes_under(uses, by_data).size());
    double each_vector = arithmetic + dividing, each_row = arithmetic;
    const analysis::Varying varying(body, joined_);
    for (const Statement& statement : body) {
      const Access* const access = access_of(statement);
      if (!access) continue;
      each_row += short_access;
      if (analysis::progression(graph_, access->offset, varying).short_stride()) continue;
      if (const std::optional<double> shuffles = shuffles_for(statement, body, varying)) {
        each_vector += *shuffles;
        continue;
      }
      const auto window = analysis::window_of(function_, access->offset, varying, lanes);
      if (!statement.as<Load>() || !window || !window->condition->is(1) ||
          function_.memories[access->memory].element != Element::i16)
        return false;
      const int reach = function_.target.has(masks) ? lanes : fewest_lanes;
      each_vector += each_chunk * std::ceil(static_cast<double>(window->size) / reach);
    }
    return each_vector * static_cast<double>(columns_) / lanes < each_row;
  }

  /// For an access with one pattern in every vector. A store's neighbours must fill its gaps.
  std::optional<double> shuffles_for(const Statement& statement, const Block& body,
                                     const analysis::Varying& varying) {
    const Access& access = *access_of(statement);
    const int lanes = function_.target.lanes;
    const auto pattern = analysis::lane_pattern(graph_, access.offset, varying, lanes);
    if (!pattern || pattern->span() > analysis::longest_short_stride * lanes) return std::nullopt;
    std::set<std::int64_t> filled;
    for_each<Store>(body, [&](const Store& other) {
      const auto gap = analysis::constant_difference(graph_, other.offset, access.offset);
      if (other.memory != access.memory || other.mask != access.mask || !gap ||
          !Interval::up_to(pattern->span()).contains(*gap))
        return;
      for (const std::int64_t distance : pattern->distances) filled.insert(*gap + distance);
    });
    if (statement.as<Store>() && *filled.rbegin() - *filled.begin() >= std::ssize(filled))
      return std::nullopt;
    return std::ceil(static_cast<double>(pattern->span()) / lanes);
  }

  Function& function_;
  Graph& graph_;
  Nest& nest_;
  const int outer_, inner_;
  const std::array<Expr, 3> lanes_;
  const std::int64_t columns_;
  const Expr joined_;
};

}  // namespace

void join_rows(Function& function) {
  for_each<Nest>(function.body, [&](Nest& nest) {
    if (nest.contraction()) return;
    Joiner(function, nest, 1, 2).run();
    Joiner(function, nest, 0, nest.shape.padded()[1] == 1 ? 2 : 1).run();
  });
}

}  // namespace sfjit::passes
