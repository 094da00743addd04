// A prover that also records which values are linear in which, and narrows its intervals by the
// bounds that were found from an earlier record. It takes it that nothing clamps or wraps, so what
// it says holds up to the first hazard. If it sees none, there is no first.
#pragma once

#include <unordered_map>

#include "domains/linear_graph.hpp"
#include "domains/prover.hpp"

namespace sfjit::domains {

/// What the launches of one call record together.
class LinearRecord {
 public:
  Symbol symbol_of(Node node) const { return node_flag | static_cast<Symbol>(graph.name_of(node)); }

  /// A value that is no node yet becomes a source, with its range.
  Node node_of(const Span& range, Symbol symbol);
  /// By their symbols.
  const std::unordered_map<Symbol, NodeName>& sources() const { return sources_; }

  /// The node of `dividend // divisor`. A remainder shares it, since its rounding is the same.
  Node quotient(Node dividend, double divisor);

  LinearGraph graph;

 private:
  static constexpr Symbol node_flag = Symbol{1} << 62;

  struct Quotient {
    NodeName dividend = zero_node, result = zero_node;
    double divisor = 0;
  };

  std::unordered_map<Symbol, NodeName> sources_;
  std::vector<Quotient> recent_quotients_ = std::vector<Quotient>(1 << 16);  // by their dividends
};

/// What is known of one op from walk to walk. Its steps are counted in the order that they run in.
struct OpHistory {
  static constexpr std::int32_t none = -1;

  bool is_uncounted = false;  // since it is in a loop whose trips depend on the data
  std::vector<Interval> bounds;
  std::vector<std::int32_t> bound_of_step;

  // Of the latest walk.
  std::vector<Node> node_of_step;
  std::int64_t runs = 0;  // of the whole op
  std::size_t steps_in_a_run = 1;
  Suspect worst;  // whose symbol is a node's
};

class LinearProver : public Prover {
 public:
  struct Room {
    Node nodes;   // it records until the graph has so many
    Node window;  // for RepeatedTrips, or 0 if no trip may be dropped
  };

  LinearProver(const ir::Kernel& kernel, const ir::Invocation& launch, const Ranges& ranges,
               std::shared_ptr<BoundedBuffers> buffers, LinearRecord& record,
               std::vector<OpHistory>& history, Room room);

  void run_loop(const Loop<Lane>& loop);
  void open(ir::ValueId id, std::int64_t lane, const Lane& live) {
    Prover::open(id, lane, live);
    OpHistory& op = history_[id];
    if (lane == 0 && ++op.runs == 2) op.steps_in_a_run = op.node_of_step.size();
  }
  Lane store(const Lane& offset, const Lane& value);
  Lane step(ir::Opcode opcode, const Lane& a, const Lane& b, const Lane& c);

 private:
  bool may_record() const { return doubtful_loops_ == 0 && record_.graph.size() < room_.nodes; }
  void run_dropping_repeats(const Loop<Lane>& loop);
  /// Nothing unless the step is linear.
  std::optional<Node> record_step(ir::Opcode opcode, const Lane& a, const Lane& b, const Lane& c);
  Node weighted_sum(double first, const Lane& x, double second, const Lane& y, double error = 0);
  Interval bound_of_leak(ir::Opcode opcode, const Lane& a, const Lane& b);

  /// The open op's next step, before and after it is taken.
  Interval known_bound();
  void note_step(Node node);

  LinearRecord& record_;
  std::vector<OpHistory>& history_;  // by op
  const Room room_;
  int doubtful_loops_ = 0;
};

}  // namespace sfjit::domains
