#include "ir/signature.hpp"

#include <boost/dynamic_bitset.hpp>
#include <utility>

namespace sfjit::ir {
namespace {

using Buffers = boost::dynamic_bitset<>;

/// For each parameter, the buffers whose elements have a part in what is stored to it: as values,
/// offsets, masks or trips, directly or through other memory.
std::vector<Buffers> sources_of(const Kernel& kernel) {
  const Buffers none(kernel.parameters.size());
  std::vector of_value(kernel.ops.size(), none), of_buffer(kernel.parameters.size(), none),
      of_shared(kernel.shared.size(), none);
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    const auto feed_back = [&](Buffers& earlier, const Buffers& more) {
      has_grown = has_grown || !more.is_subset_of(earlier);
      earlier |= more;
    };
    std::vector<ValueId> loops;
    for (ValueId id = 0; id < kernel.size(); ++id) {
      const Op& op = kernel[id];
      Buffers& own = of_value[id];
      op.for_each_use([&](ValueId use) { own |= of_value[use]; });
      if (!loops.empty()) own |= of_value[loops.back()];
      if (op.opcode == Opcode::loop) loops.push_back(id);
      if (op.opcode == Opcode::end) loops.pop_back();
      if (op.opcode == Opcode::yield) feed_back(of_value[op.inputs[0]], own);
      if (op.opcode == Opcode::load) own.set(op.immediate);
      if (!op.is_on_buffer() && !op.is_shared()) continue;
      Buffers& memory = (op.is_shared() ? of_shared : of_buffer)[op.immediate];
      op.is_store() ? feed_back(memory, own) : void(own |= memory);
    }
  }
  return of_buffer;
}

}  // namespace

sf::Signature signature_of(const Kernel& kernel) {
  sf::Signature signature{kernel.name, {}, kernel.block};
  const std::vector<bool> is_loaded = kernel.parameters_with(Opcode::load),
                          is_stored = kernel.parameters_with(Opcode::store);
  const std::vector<Buffers> sources = sources_of(kernel);
  for (std::size_t at = 0; at < kernel.parameters.size(); ++at) {
    const auto& [name, kind, element] = kernel.parameters[at];
    signature.parameters.push_back(
        {name, static_cast<sf::Signature::Parameter::Kind>(kind), is_loaded[at], is_stored[at]});
    if (!is_stored[at]) continue;
    std::vector<std::string>& names = signature.sources[name];
    for (std::size_t source = 0; source < sources.size(); ++source) {
      if (sources[at][source]) names.push_back(kernel.parameters[source].name);
    }
  }
  return signature;
}

}  // namespace sfjit::ir
