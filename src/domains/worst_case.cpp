#include "domains/worst_case.hpp"

#include <cmath>
#include <numeric>

#include "domains/peak_gain.hpp"

namespace sfjit::domains {

WorstCase worst_case(const Chain& chain, const BoundedBuffers& buffers, const LinearRecord& record,
                     Node node, bool is_upward) {
  std::unordered_map<Node, std::pair<std::size_t, std::int64_t>> elements;
  std::int64_t in_a_call = 1;
  for (std::size_t input = 0; input < chain.inputs.size(); ++input) {
    const ir::Region& region = chain.inputs[input].elements;
    if (region.size == 0) continue;
    in_a_call += region.size;
    const Symbol first = buffers.symbol_at(region.data);
    for (const auto& [symbol, source] : record.sources()) {
      const std::optional<Node> own = record.graph.node_first_named(source);
      if (own && symbol >= first && symbol < first + region.size)
        elements[*own] = {input, symbol - first};
    }
  }

  // With no end to the response, as of an integrator, its start is the best that there is.
  constexpr std::int64_t most_elements = 1 << 22;
  const std::int64_t most_calls = std::max<std::int64_t>(most_elements / in_a_call, 1);
  WorstCase found;
  std::vector<double> reach;  // by calls before the last
  PeakGain(record.graph, chain.cancellation)
      .bound(node, 0x1p100, [&](Node source, std::int64_t before, double weight) {
        const auto element = elements.find(source);
        if (element == elements.end() || before >= most_calls) return;
        const auto [input, index] = element->second;
        found.pushes.push_back({before, input, index, (weight > 0) == is_upward});
        reach.resize(before + 1);
        reach[before] +=
            std::abs(weight) * static_cast<double>(chain.inputs[input].range.wide().width());
      });

  std::partial_sum(reach.begin(), reach.end(), reach.begin());
  constexpr double enough = 0.9999;
  if (!reach.empty())
    found.calls = std::ranges::lower_bound(reach, enough * reach.back()) - reach.begin() + 1;
  for (WorstCase::Push& push : found.pushes) push.call = found.calls - 1 - push.call;
  std::erase_if(found.pushes, [](const WorstCase::Push& push) { return push.call < 0; });
  return found;
}

}  // namespace sfjit::domains
