#include "domains/feedback.hpp"

#include <cmath>

#include "domains/linear_prover.hpp"
#include "domains/peak_gain.hpp"
#include "domains/worst_case.hpp"

namespace sfjit::domains {
namespace {

using ir::Opcode;
using ir::ValueId;

class ChainProver {
 public:
  ChainProver(const Chain& chain, const ChainOptions& options) : chain_(chain), options_(options) {
    for (const Chain::Launch& launch : chain.launches) {
      const auto is_state = [&](const ir::RawArgument& argument) {
        return std::ranges::any_of(chain.states, [&](const ir::Region& state) {
          return argument.data >= state.data &&
                 argument.data < element_address(state.type, state.data, state.size);
        });
      };
      launches_.push_back({has_feedback(*launch.kernel) ||
                           std::ranges::any_of(launch.invocation.arguments, is_state)});
    }
    for (const ir::Region& state : chain.states)
      state_ranges_.emplace_back(state.size, Span::of(value_range(state.type)));
  }

  ChainProof run() && {
    constexpr int most_walks = 48, most_solves = 4;
    int solves = 0;
    for (int walks = 1;; ++walks) {
      const bool has_narrowed = walk(walks);
      if (walks == most_walks) break;
      const bool is_first = walks == 1 && std::ranges::any_of(launches_, &Launch::is_recursive);
      if (has_narrowed && !is_first) continue;
      const bool has_solved =
          (is_first || !proof_.is_proved()) && solves++ < most_solves && solve(is_first);
      if (!has_solved && !has_narrowed) break;
    }
    if (options_.finds_worst_cases) find_worst_cases();
    if (options_.progress) options_.progress(1);
    return std::move(proof_);
  }

 private:
  struct Launch {
    bool is_recursive;
    std::vector<OpHistory> ops{};
    std::optional<std::vector<Rule>> solved_for{};  // the same rules would give the same bounds
  };

  /// Gives whether the states' ranges have narrowed by enough to matter.
  bool walk(int number) {
    record_ = {};
    buffers_ = std::make_shared<BoundedBuffers>(ir::Regions(chain_.memory));
    for (const auto& [elements, range] : chain_.inputs) buffers_->set_range(elements, range);
    for_each_state_cell([&](BoundedMemory& memory, std::int64_t at, const Span& range) {
      memory.initial(at) = {range, record_.symbol_of(record_.graph.add({.is_delay = true}))};
    });

    proof_.tallies.clear();
    // A later call would see through a gap, to a past that is too short.
    const Node window = chain_.states.empty() ? options_.window : 0;
    for (std::size_t at = 0; at < launches_.size(); ++at) {
      const auto& [kernel, invocation, scalars] = chain_.launches[at];
      const Node most_nodes =
          launches_[at].is_recursive
              ? limits::feedback_values
              : std::min(limits::feedback_values, record_.graph.size() + limits::linear_values);
      LinearProver prover(*kernel, invocation, scalars, buffers_, record_, launches_[at].ops,
                          {most_nodes, window});
      // Nobody knows how many walks it will take, so each has half of what is left.
      const auto progress = [&](double done) {
        const double share =
            (static_cast<double>(at) + done) / static_cast<double>(launches_.size());
        options_.progress(1 - std::ldexp(2 - share, -number));
      };
      Walker(*kernel, invocation, prover, options_.progress ? progress : sf::Progress()).run();
      proof_.tallies.push_back(prover.tallies());
      if (prover.has_stopped()) break;
    }
    const bool has_narrowed = close_states();
    if (options_.tamper) options_.tamper(record_.graph);
    return has_narrowed;
  }

  template <class Visit>
  void for_each_state_cell(Visit visit) {
    for (std::size_t state = 0; state < chain_.states.size(); ++state) {
      for (std::int64_t at = 0; at < chain_.states[state].size; ++at) {
        const auto [region, start] = buffers_->regions().find(chain_.states[state].data);
        visit((*buffers_)[region], start + at, state_ranges_[state][at]);
      }
    }
  }

  /// At the start of a call an element is 0, or as a call leaves it, which is something stored.
  bool close_states() {
    bool has_narrowed = false;
    Node delay = 0;
    for_each_state_cell([&](BoundedMemory& memory, std::int64_t at, Span& range) {
      BoundedMemory::Cell left = memory.read({at, at});
      if (left.symbol == record_.symbol_of(delay)) left = {};
      const Span narrower = range.meet(left.range.hull({0, 0})).meet(memory.written().hull({0, 0}));
      has_narrowed = has_narrowed || 200 * narrower.wide().width() < 199 * range.wide().width();
      range = narrower;
      const Node source = record_.node_of(left.range.clamped(narrower), left.symbol);
      record_.graph.nodes[delay++].x = source;
    });
    return has_narrowed;
  }

  /// For the recursive launches, and after the first time for any in doubt too. Gives whether any
  /// had bounds to find.
  bool solve(bool is_first) {
    PeakGain gain(record_.graph, chain_.cancellation);
    bool has_solved = false;
    for (const bool is_recursive : {true, false}) {
      for (std::size_t at = 0; at < proof_.tallies.size(); ++at) {
        Launch& launch = launches_[at];
        const bool is_in_doubt = std::ranges::any_of(proof_.tallies[at], &ProofTally::hazards);
        if (launch.is_recursive != is_recursive || launch.solved_for == record_.graph.rules ||
            (!is_recursive && (is_first || !is_in_doubt)))
          continue;
        for (std::size_t op = 0; op < launch.ops.size(); ++op)
          find_bounds(gain, launch.ops[op], proof_.tallies[at][op]);
        launch.solved_for = record_.graph.rules;
        has_solved = true;
      }
    }
    return has_solved;
  }

  /// From the last step back, since a step's bound mostly serves the one a trip before it too.
  static void find_bounds(PeakGain& gain, OpHistory& op, const ProofTally& tally) {
    const std::vector<Node>& nodes = op.node_of_step;
    if (op.is_uncounted || nodes.empty() || tally.unbounded.empty()) return;
    const std::size_t stride = std::max<std::size_t>(op.steps_in_a_run, 1);
    const double useful =
        8 * static_cast<double>(std::min(tally.unbounded.magnitude(), Wide{1} << 100));
    const auto first_new = static_cast<std::int32_t>(op.bounds.size());
    op.bound_of_step.resize(std::max(op.bound_of_step.size(), nodes.size()), OpHistory::none);
    gain.forget_covers();
    for (std::size_t step = nodes.size(); step-- > 0;) {
      if (nodes[step] == zero_node) continue;
      const std::size_t later = step + stride;
      if (later < nodes.size() && op.bound_of_step[later] >= first_new &&
          gain.is_covered_by(nodes[step], nodes[later])) {
        op.bound_of_step[step] = op.bound_of_step[later];
        continue;
      }
      const std::optional<Interval> bound = gain.bound(nodes[step], useful);
      if (!bound) return;
      op.bound_of_step[step] = static_cast<std::int32_t>(op.bounds.size());
      op.bounds.push_back(*bound);
    }
  }

  void find_worst_cases() {
    constexpr std::size_t most_cases = 3;
    std::multimap<double, const Suspect*, std::greater<>> suspects;
    for (std::size_t at = 0; at < proof_.tallies.size(); ++at) {
      const ir::Kernel& kernel = *chain_.launches[at].kernel;
      for (ValueId id = 0; id < kernel.size(); ++id) {
        const Suspect& worst = launches_[at].ops[id].worst;
        if (worst.excess > 0)
          suspects.emplace(worst.excess / static_cast<double>(limits_of(kernel, kernel[id]).high),
                           &worst);
      }
    }
    for (const auto& [excess, suspect] : suspects) {
      if (proof_.worst_cases.size() == most_cases) break;
      proof_.worst_cases.push_back(worst_case(
          chain_, *buffers_, record_, static_cast<Node>(suspect->symbol), suspect->is_upward));
    }
  }

  const Chain& chain_;
  const ChainOptions& options_;
  std::vector<Launch> launches_;
  std::vector<std::vector<Span>> state_ranges_;

  // Of the latest walk. Its first nodes are the delays of the states' elements.
  LinearRecord record_;
  std::shared_ptr<BoundedBuffers> buffers_;
  ChainProof proof_;
};

}  // namespace

Chain Chain::of(const ir::Kernel& kernel, const ir::Invocation& launch, const Ranges& ranges) {
  Chain chain{{{&kernel, launch, ranges}}, ir::Regions(kernel, launch.arguments).all()};
  chain.cancellation = launch.cancellation;
  for (std::size_t at = 0; at < ranges.size(); ++at) {
    const auto [data, size] = launch.arguments[at];
    if (ranges[at] && ir::has_elements(launch.arguments[at]))
      chain.inputs.push_back({{data, size, kernel.parameters[at].element}, *ranges[at]});
  }
  return chain;
}

bool ChainProof::is_proved() const {
  return std::ranges::all_of(
      tallies, [](const auto& ops) { return std::ranges::none_of(ops, &ProofTally::hazards); });
}

ChainProof prove(const Chain& chain, const ChainOptions& options) {
  return ChainProver(chain, options).run();
}

bool has_feedback(const ir::Kernel& kernel) {
  enum Reach : std::uint8_t { unreached, carried, scaled };
  std::map<std::pair<bool, std::int64_t>, bool> is_stored;
  for (const ir::Op& op : kernel.ops) {
    if (op.is_store()) is_stored[{op.is_shared(), op.immediate}] = true;
  }

  std::vector<Reach> reach(kernel.ops.size());
  std::map<std::pair<bool, std::int64_t>, bool> is_loaded;
  for (int id = 0, depth = 0; const ir::Op& op : kernel.ops) {
    depth += op.opcode == Opcode::loop ? 1 : op.opcode == Opcode::end ? -1 : 0;
    Reach& own = reach[id++];
    const std::pair memory(op.is_shared(), op.immediate);
    if (op.is_load()) {
      if (depth > 0 && op.opcode != Opcode::table_load && is_stored[memory])
        is_loaded[memory] = (own = carried);
      continue;
    }
    for (std::size_t at = op.is_store() ? 2 : 0; at < op.operands().size(); ++at) {
      const Opcode step = ir::step_of(op.opcode);
      const bool scales = step == Opcode::mul || step == Opcode::shr || step == Opcode::narrow ||
                          step == Opcode::floordiv || (step == Opcode::fma && at < 2);
      own =
          std::max(own, scales && reach[op.inputs[at]] == carried ? scaled : reach[op.inputs[at]]);
    }
    if (op.opcode == Opcode::carry) own = carried;
    if (own == scaled &&
        (op.opcode == Opcode::yield || (op.is_store() && depth > 0 && is_loaded[memory])))
      return true;
  }
  return false;
}

}  // namespace sfjit::domains
