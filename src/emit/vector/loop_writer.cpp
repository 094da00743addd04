#include "emit/vector/loop_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "emit/vector/lane_arithmetic.hpp"
#include "emit/vector/loop_nodes.hpp"

namespace sfjit::emit {
namespace {

using ir::Opcode;
using Operation = Node::Operation;

constexpr int narrowest_vector = 8;
constexpr std::size_t short_loop = 16;  // in nodes
constexpr std::array index_names{"i", "j", "k"};

struct EventName {
  unsigned bit;
  const char* name;
};
constexpr std::array<EventName, 4> event_names{{{ir::saturated, "saturated"},
                                                {ir::underflow, "underflow"},
                                                {ir::div0, "div0"},
                                                {ir::invalid, "invalid"}}};

bool is_scalar(const Node& node) {
  const auto* affine = std::get_if<Affine>(&node.source);
  return affine && affine->is_uniform();
}

class LoopWriter {
 public:
  LoopWriter(CWriter& out, const FusedLoop& loop, int vector_lanes, const ScalarText& text)
      : out_(out), loop_(loop), text_(text), sizes_(loop.sizes), inner_(inner_axis(sizes_)) {
    join_rows();
    choose_width(vector_lanes);
  }

  LoopShape run() {
    for_each_operand(loop_, [&](const Scalar& base, const Strides& strides) {
      text_(base);
      for (const Scalar& stride : strides) text_(stride);
    });
    for (const Node& node : loop_.nodes) {
      const auto* operation = std::get_if<Operation>(&node.source);
      if (!operation || operation->events == 0) continue;
      Tallies& tallies = tallies_[operation->live];
      tallies.all_live = text_(operation->all_live);
      tallies.events |= operation->events;
      ++tallies.ops;
      if ((operation->events & ir::saturated) != 0) ++tallies.clamping_ops;
      factors_.insert(prepared_factor(*operation));
    }
    out_.open("");
    for (const auto& [live, tallies] : tallies_) {
      for_each_event(tallies.events, [&](const EventName& event) {
        out_.line("{} {} = (int16_t){};", type(2), tally(event, live),
                  vectors() * tallies.countdown(event));
      });
    }
    write_nodes(Place::ahead);
    write_nests();
    std::vector<std::string> counted;
    for (const auto& [live, tallies] : tallies_) {
      for_each_event(tallies.events, [&](const EventName& event) {
        out_.line("sf_tally(&{}_total{}, {}, {});", event.name, lanes_, tally(event, live),
                  vectors() * tallies.ops);
        counted.emplace_back(event.name);
      });
    }
    out_.close();
    if (is_ragged()) paths_.push_back(Path::ragged_loop);
    return {lanes_, counted, paths_};
  }

 private:
  /// Scalars are spread over a vector ahead of the loop, which could not tell that its stores leave
  /// them alone. What only masks events is computed only where it is needed.
  enum class Place { ahead, loop, masking };

  /// The ops that one liveness node governs. They count their events apart from the others.
  struct Tallies {
    unsigned events = 0;
    std::int64_t ops = 0, clamping_ops = 0;
    std::string all_live;  // a test that makes the node needless

    /// By how much the count falls in a lane of a vector with no event: see sf_from_code.
    std::int64_t countdown(const EventName& event) const {
      return event.bit == ir::saturated ? clamping_ops : 0;
    }
  };

  /// Where every operand's rows follow one another, the loop treats them as one long row.
  void join_rows() {
    for (int axis = inner_ - 1; axis >= 0; --axis) {
      if (sizes_[axis] == 1) continue;
      bool adjacent = true;
      for_each_operand(loop_, [&](const Scalar&, const Strides& strides) {
        const Scalar& step = strides[inner_];
        adjacent = adjacent && step.is_constant() && step.offset >= 0 && step.offset <= 1 &&
                   strides[axis] == step.offset * sizes_[inner_];
      });
      if (!adjacent) return;
      sizes_[inner_] *= std::exchange(sizes_[axis], 1);
      paths_.push_back(Path::joined_rows);
    }
  }

  void choose_width(int vector_lanes) {
    const auto is_wide = [](const Node& node) { return node.bytes == 8; };
    const int most = std::max(narrowest_vector,
                              vector_lanes / (std::ranges::any_of(loop_.nodes, is_wide) ? 2 : 1));
    const auto row = static_cast<int>(sizes_[inner_]);
    lanes_ = std::clamp(static_cast<int>(std::bit_ceil(static_cast<unsigned>(row))),
                        narrowest_vector, most);

    // Two rows share a vector if each fills exactly half of it.
    const auto is_plain = [](const Node& node) {
      return is_scalar(node) || !std::holds_alternative<Affine>(node.source);
    };
    if (row == lanes_ && 2 * row <= most && inner_ > 0 && sizes_[inner_ - 1] % 2 == 0 &&
        std::ranges::all_of(loop_.nodes, is_plain)) {
      paired_ = true;
      lanes_ *= 2;
      paths_.push_back(Path::paired_rows);
    }
  }

  std::int64_t step(int axis) const {
    return axis == inner_ ? lanes_ : paired_ && axis == inner_ - 1 ? 2 : 1;
  }
  bool has_loop(int axis) const { return sizes_[axis] > step(axis); }
  bool is_ragged() const { return !paired_ && sizes_[inner_] % lanes_ != 0; }
  std::string column() const { return has_loop(inner_) ? index_names[inner_] : "0"; }

  std::int64_t vectors() const {
    std::int64_t count = 1;
    for (int axis = 0; axis <= inner_; ++axis)
      count *= (sizes_[axis] + step(axis) - 1) / step(axis);
    return count;
  }

  template <class Visit>
  static void for_each_event(unsigned events, Visit visit) {
    for (const EventName& event : event_names) {
      if ((events & event.bit) != 0) visit(event);
    }
  }

  static std::string type(int bytes, int lanes) {
    return fmt::format("sf_i{}x{}", 8 * bytes, lanes);
  }
  std::string type(int bytes) const { return type(bytes, lanes_); }

  static std::string tally(const EventName& event, int live) {
    return live >= 0 ? fmt::format("{}{}", event.name, live) : event.name;
  }

  /// The node that sf_mul takes first, or -1 if it is no product of codes. A scalar is best, since
  /// it is prepared ahead of the loop.
  int prepared_factor(const Operation& operation) const {
    if ((operation.events & ir::underflow) == 0) return -1;
    return operation.inputs[is_scalar(loop_.nodes[operation.inputs[1]]) ? 1 : 0];
  }

  void write_nodes(Place place) {
    for (std::size_t index = 0; index < loop_.nodes.size(); ++index) {
      const Node& node = loop_.nodes[index];
      if ((is_scalar(node)    ? Place::ahead
           : computes_[index] ? Place::loop
                              : Place::masking) != place)
        continue;
      const std::string value =
          std::visit([&](const auto& source) { return expression(node, source); }, node.source);
      out_.line("const {} v{} = {};", type(node.bytes), index, value);
      if (factors_.contains(static_cast<int>(index)))
        out_.line("const {0} doubled{1} = SF_DOUBLED(v{1}), nonzero{1} = SF_NONZERO(v{1});",
                  type(2), index);
    }
  }

  /// The test that the masks leave every lane of the tile live, or nothing if that is certain.
  std::string all_live() const {
    std::set<std::string> tests;
    for (const auto& [live, tallies] : tallies_) tests.insert(tallies.all_live);
    tests.erase("1");
    return fmt::format("{}", fmt::join(tests, " && "));
  }

  /// Every lane counts its events. A vector that may have dead lanes then undoes theirs.
  void write_arithmetic(std::string whole) {
    if (is_ragged() && !tallies_.empty()) {
      whole += fmt::format("{}{} + {} <= {}", whole.empty() ? "" : " && ", column(), lanes_,
                           sizes_[inner_]);
    }
    if (whole.empty()) return write_nodes(Place::loop);
    for (const auto& [live, tallies] : tallies_) {
      for_each_event(tallies.events, [&](const EventName& event) {
        out_.line("const {0} {1}_before = {1};", type(2), tally(event, live));
      });
    }
    write_nodes(Place::loop);
    out_.open("if (SF_RARELY(!({})))", whole);
    write_nodes(Place::masking);
    for (const auto& [live, tallies] : tallies_) {
      std::string mask = live < 0 ? splat("-1", 2, lanes_) : fmt::format("v{}", live);
      if (is_ragged())
        mask +=
            fmt::format(" & (SF_IOTA({}) < (int16_t)({} - {}))", lanes_, sizes_[inner_], column());
      for_each_event(tallies.events, [&](const EventName& event) {
        out_.line("{0} = SF_SELECT({1}, {0}, {0}_before - {2});", tally(event, live), mask,
                  tallies.countdown(event));
      });
    }
    out_.close();
  }

  /// The next program most often takes the next stretch of each row. With many short rows, that is
  /// more streams than the processor follows by itself.
  void write_prefetches() {
    if (inner_ == 0 || !has_loop(inner_ - 1)) return;
    const auto prefetch = [&](const View& view) {
      if (!view.raw || !view.origin || view.strides[inner_] != 1) return;
      out_.line("__builtin_prefetch({} + {});", position(view.pointer, view.strides),
                sizes_[inner_]);
    };
    for (const Node& node : loop_.nodes) {
      if (const auto* view = std::get_if<View>(&node.source)) prefetch(*view);
    }
    for (const FusedLoop::Output& output : loop_.outputs) prefetch(output.to);
  }

  /// In a short loop even an untaken branch counts, so whole tiles get a loop of their own.
  void write_nests() {
    const std::string whole = all_live();
    if (whole.empty() || whole == "0" || loop_.nodes.size() > short_loop || vectors() == 1)
      return write_nest(whole);
    out_.open("if (SF_RARELY(!({})))", whole);
    paths_.push_back(Path::unmasked_loop);
    write_nest("0");
    out_.otherwise();
    write_nest("");
    out_.close();
  }

  void write_nest(const std::string& whole) {
    int depth = 0;
    for (int axis = 0; axis <= inner_; ++axis) {
      if (!has_loop(axis)) continue;
      out_.open("for (int64_t {0} = 0; {0} < {1}; {0} += {2})", index_names[axis], sizes_[axis],
                step(axis));
      ++depth;
    }
    write_prefetches();
    write_arithmetic(whole);
    for (const FusedLoop::Output& output : loop_.outputs) write_output(output);
    for (; depth > 0; --depth) out_.close();
  }

  /// `base + stride * index` at the vector's first lane, or at the second of its two rows.
  std::string position(const Scalar& base, const Strides& strides, bool second_row = false) const {
    std::string sum = text_(base);
    for (int axis = 0; axis <= inner_; ++axis) {
      if (!has_loop(axis) || strides[axis] == 0) continue;
      sum += fmt::format(" + {}{}", index_names[axis],
                         strides[axis] == 1 ? "" : " * " + text_(strides[axis]));
    }
    return second_row ? sum + " + " + text_(strides[inner_ - 1]) : sum;
  }

  static std::string splat(const std::string& scalar, int bytes, int lanes) {
    return fmt::format("({})(int{}_t)({})", type(bytes, lanes), 8 * bytes, scalar);
  }

  std::string converted(const std::string& vector, int from_bytes, int to_bytes) const {
    return from_bytes == to_bytes ? vector
                                  : fmt::format("SF_CONVERT({}, {})", vector, type(to_bytes));
  }

  std::string operand(int node, int bytes) const {
    return converted(fmt::format("v{}", node), loop_.nodes[node].bytes, bytes);
  }

  std::string expression(const Node& node, const Affine& affine) const {
    const std::string first = position(affine.base, affine.strides);
    std::string value =
        splat(node.type == ir::Scalar::boolean ? "-" + first : first, node.bytes, lanes_);
    const Scalar& stride = affine.strides[inner_];
    if (stride == 0) return value;
    value += " + " + converted(fmt::format("SF_IOTA({})", lanes_), 2, node.bytes);
    return stride == 1 ? value : value + " * " + splat(text_(stride), node.bytes, lanes_);
  }

  std::string expression(const Node& node, const View& view) const {
    const auto read = [&](int lanes, bool second_row) {
      const std::string at = position(view.pointer, view.strides, second_row);
      if (view.strides[inner_] == 0) return splat("*(" + at + ")", node.bytes, lanes);
      return fmt::format("SF_AT({}, {})", type(node.bytes, lanes), at);
    };
    const std::string value = paired_ ? fmt::format("SF_JOIN({}, {}, {})", lanes_,
                                                    read(lanes_ / 2, false), read(lanes_ / 2, true))
                                      : read(lanes_, false);
    return view.raw ? fmt::format("sf_read({})", value) : value;
  }

  std::string expression(const Node& node, const Operation& operation) const {
    std::vector<std::string> inputs;
    for (const int input : operation.inputs) {
      if (input >= 0) inputs.push_back(operand(input, operation.work_bytes));
    }
    if (operation.events == 0)
      return converted(lane_arithmetic(operation, node.type, inputs), operation.work_bytes,
                       node.bytes);
    if (operation.opcode == Opcode::from_code) {
      inputs = {converted(fmt::format("SF_CLAMP({})", inputs[0]), operation.work_bytes, 2),
                converted(fmt::format("SF_CLAMP({0}) == {0}", inputs[0]), operation.work_bytes, 2)};
    }
    if (const int factor = prepared_factor(operation); factor >= 0) {
      if (factor != operation.inputs[0]) std::swap(inputs[0], inputs[1]);
      inputs[0] = fmt::format("v{0}, doubled{0}, nonzero{0}", factor);
    }
    for_each_event(operation.events, [&](const EventName& event) {
      inputs.push_back("&" + tally(event, operation.live));
    });
    return fmt::format("sf_{}({})", info(operation.opcode).name, fmt::join(inputs, ", "));
  }

  void write_output(const FusedLoop::Output& output) {
    const View& to = output.to;
    const std::string at = position(to.pointer, to.strides), value = operand(output.node, to.bytes);
    if (paired_) {
      const std::string half = type(to.bytes, lanes_ / 2);
      out_.line("SF_AT({}, {}) = ({}).lo;", half, at, value);
      out_.line("SF_AT({}, {}) = ({}).hi;", half, position(to.pointer, to.strides, true), value);
      return;
    }
    const std::string whole = fmt::format("SF_AT({}, {}) = {};", type(to.bytes), at, value);
    if (!output.exact || !is_ragged()) return out_.line("{}", whole);
    const std::string part =
        fmt::format("sf_write_part({}, {}, {});", at, value, sizes_[inner_] % lanes_);
    if (!has_loop(inner_)) return out_.line("{}", part);
    out_.line("if ({} + {} <= {}) {}", column(), lanes_, sizes_[inner_], whole);
    out_.line("else {}", part);
  }

  CWriter& out_;
  const FusedLoop& loop_;
  const ScalarText& text_;
  Axes sizes_;
  int inner_, lanes_ = narrowest_vector;
  bool paired_ = false;
  std::vector<bool> computes_ = needed_nodes(loop_, /*with_liveness=*/false);
  std::map<int, Tallies> tallies_;  // by liveness node, or -1
  std::set<int> factors_;
  std::vector<Path> paths_;
};

}  // namespace

LoopShape write_loop(CWriter& out, const FusedLoop& loop, int vector_lanes,
                     const ScalarText& text) {
  return LoopWriter(out, loop, vector_lanes, text).run();
}

}  // namespace sfjit::emit
