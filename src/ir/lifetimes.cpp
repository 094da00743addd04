#include "ir/lifetimes.hpp"

#include <algorithm>
#include <numeric>

namespace sfjit::ir {

std::vector<ValueId> last_uses(const Kernel& kernel) {
  std::vector<ValueId> last(kernel.ops.size());
  std::iota(last.begin(), last.end(), 0);
  std::vector<ValueId> ends;  // of the loops around the op, outermost first
  for (ValueId id = kernel.size() - 1; id >= 0; --id) {
    const Op& op = kernel[id];
    if (op.opcode == Opcode::end) ends.push_back(id);
    op.for_each_use([&](ValueId use) {
      // Yields take effect together, at the end.
      ValueId until = op.opcode == Opcode::yield ? ends.back() : id;
      const auto entered_later = [&](ValueId end) { return kernel[end].inputs[0] > use; };
      if (const auto end = std::ranges::find_if(ends, entered_later); end != ends.end())
        until = *end;
      last[use] = std::max(last[use], until);
    });
    if (op.opcode == Opcode::loop) ends.pop_back();
  }
  return last;
}

std::vector<std::vector<ValueId>> deaths(const Kernel& kernel) {
  const std::vector<ValueId> last = last_uses(kernel);
  std::vector<std::vector<ValueId>> dying(kernel.ops.size());
  for (ValueId id = 0; id < kernel.size(); ++id) dying[last[id]].push_back(id);
  return dying;
}

}  // namespace sfjit::ir
