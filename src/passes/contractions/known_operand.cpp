#include "passes/contractions/known_operand.hpp"

#include <numeric>

#include "loops/folding.hpp"
#include "loops/reads.hpp"

namespace sfjit::passes::contractions {
namespace {

using namespace loops;

/// A leaf, and the values that it takes.
struct Counter {
  Expr leaf;
  std::int64_t first, count;
};

/// Works out an expression for each combination of some counters, with the last the fastest.
class Sweep {
 public:
  Sweep(const Function& function, Expr root, std::span<const Counter> counters)
      : counters_(counters) {
    for (const Counter& counter : counters)
      add(counter.leaf, {.depth = std::ssize(cells_), .value = counter.first});
    const auto is_done = [&](Expr node) { return numbers_.contains(node); };
    walk(root, is_done, [&](Expr node) {
      Cell cell{.op = node->op, .value = node->immediate};
      if (node->op == Op::read)
        cell.contents = function.memories[access_of(node).memory].contents.get();
      for (std::size_t at = 0; const Expr operand : node->operands()) {
        cell.inputs[at++] = numbers_.at(operand);
        cell.depth = std::max(cell.depth, cells_[numbers_.at(operand)].depth);
      }
      add(node, cell);
    });
    root_ = numbers_.at(root);
  }

  /// Values that no live point takes may be anything, and are brought into the range.
  std::vector<std::int32_t> values(const Interval& range) {
    std::vector<std::int32_t> all;
    std::int64_t moved = -1;  // the outermost counter that has changed
    do {
      for (Cell& cell : std::span(cells_).subspan(counters_.size())) {
        if (cell.depth >= moved) cell.value = value_of(cell);
      }
      all.push_back(
          static_cast<std::int32_t>(std::clamp<Wide>(cells_[root_].value, range.low, range.high)));
      moved = advance();
    } while (moved >= 0);
    return all;
  }

 private:
  struct Cell {
    Op op = Op::constant;
    std::array<std::size_t, 3> inputs{};
    const ir::Table* contents = nullptr;
    std::int64_t depth = -1;  // of the innermost counter that it depends on
    std::int64_t value = 0;
  };

  void add(Expr node, const Cell& cell) {
    numbers_[node] = cells_.size();
    cells_.push_back(cell);
  }

  std::int64_t value_of(const Cell& cell) const {
    const auto input = [&](int at) { return cells_[cell.inputs[at]].value; };
    if (cell.op == Op::constant) return cell.value;
    if (cell.op == Op::bounded) return input(0);
    if (cell.op != Op::read) return evaluate(cell.op, input(0), input(1), input(2)).value_or(0);
    // A program that reads out of bounds takes the slow path, and never comes here.
    const std::int64_t offset = std::clamp<std::int64_t>(input(0), 0, cell.contents->size() - 1);
    return input(1) != 0 ? (*cell.contents)[offset] : input(2);
  }

  std::int64_t advance() {
    std::int64_t at = std::ssize(counters_) - 1;
    for (; at >= 0 && ++cells_[at].value == counters_[at].first + counters_[at].count; --at)
      cells_[at].value = counters_[at].first;
    return at;
  }

  std::span<const Counter> counters_;
  std::vector<Cell> cells_;  // the counters first, and each after its operands
  std::unordered_map<Expr, std::size_t> numbers_;
  std::size_t root_ = 0;
};

/// With those that vary in no way, which `nodes_under` leaves out.
std::set<Expr, ById> all_nodes_under(Expr root) {
  std::set<Expr, ById> nodes;
  walk(
      root, [&](Expr node) { return nodes.contains(node); },
      [&](Expr node) { nodes.insert(node); });
  return nodes;
}

bool can_work_out(Expr node) {
  return node->op == Op::constant || node->op == Op::bounded ||
         evaluate(node->op, 0, 0, 0).has_value();
}

}  // namespace

std::optional<KnownOperand> KnownOperand::of(Function& function, const Space& space, Expr value) {
  const AxisSet axes = space.axes_of(value);
  if (function.version == Version::checked || axes == 0 ||
      !value->range.within(range_of(Element::i32)))
    return std::nullopt;

  std::vector<Counter> counters;
  Wide size = space.points(axes), elements = 0;
  for (const Expr node : all_nodes_under(value)) {
    if (node->op == Op::read) {
      const auto& contents = function.memories[access_of(node).memory].contents;
      if (!contents) return std::nullopt;
      elements += contents->size();
    } else if (node->op == Op::program || (node->op == Op::index && space.axis_of(node) < 0)) {
      const Wide count = node->range.width() + 1;
      size *= std::min<Wide>(count, limits::known_elements + 1);
      if (size > limits::known_elements) return std::nullopt;
      counters.push_back(
          {node, static_cast<std::int64_t>(node->range.low), static_cast<std::int64_t>(count)});
    } else if (node->op != Op::index && !can_work_out(node)) {
      return std::nullopt;
    }
  }
  if (size > std::min<Wide>(4 * elements, limits::known_elements)) return std::nullopt;

  Graph& graph = function.graph;
  Expr variant = graph.constant(0);
  for (const auto& [leaf, first, count] : counters)
    variant = graph.add(graph.mul(variant, count), graph.sub(leaf, first));
  for (int axis = 0; axis < space.rank(); ++axis) {
    if (contains(axes, axis)) counters.push_back({space[axis].index, 0, space[axis].extent});
  }
  return KnownOperand(space, axes, variant, Sweep(function, value, counters).values(value->range));
}

KnownOperand::KnownOperand(const Space& space, AxisSet axes, Expr variant,
                           std::vector<std::int32_t> values)
    : values_(std::move(values)), variant_(variant) {
  for (int axis = space.rank() - 1; axis >= 0; --axis) {
    if (contains(axes, axis)) strides_[axis] = std::exchange(points_, points_ * space[axis].extent);
  }
  // The summed axes come last, so an output's values are adjacent.
  const std::int64_t depth = space.points(axes & space.summed_axes());
  for (std::int64_t first = 0; first < std::ssize(values_); first += depth) {
    std::int64_t total = 0;
    for (const std::int64_t each : std::span(values_).subspan(first, depth)) {
      peak_ = std::max(peak_, std::abs(each));
      total += std::abs(each);
    }
    total_ = std::max(total_, total * space.points(space.summed_axes() & ~axes));
  }
}

std::int64_t KnownOperand::at(std::int64_t variant, const Point& point) const {
  return values_[std::inner_product(point.begin(), point.end(), strides_.begin(),
                                    variant * points_)];
}

}  // namespace sfjit::passes::contractions
