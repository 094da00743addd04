#include "runtime/launch/written.hpp"

namespace sfjit::runtime {
namespace {

/// The kernel with a second set of parameters, in which each store leaves a mark.
ir::Kernel with_marks(const ir::Kernel& kernel) {
  ir::Kernel marking = kernel;
  marking.parameters.resize(2 * kernel.parameters.size());
  marking.ops = {{.opcode = ir::Opcode::constant, .type = {ir::DType::sf16, {}}, .immediate = 1}};
  std::vector<ir::ValueId> renumbered;
  for (ir::Op op : kernel.ops) {
    const auto renumber = [&](ir::ValueId& id) { id = id == ir::no_value ? id : renumbered[id]; };
    std::ranges::for_each(op.inputs, renumber);
    renumber(op.predicate);
    renumbered.push_back(marking.size());
    marking.ops.push_back(op);
    if (op.opcode != ir::Opcode::store) continue;
    // The mark has the value's shape, which may be all that gives the store its own.
    const ir::Type lanes{ir::DType::sf16, marking[op.inputs[2]].type.shape};
    op.inputs[2] = marking.size();
    op.immediate += std::ssize(kernel.parameters);
    marking.ops.push_back({.opcode = ir::Opcode::broadcast,
                           .type = lanes,
                           .inputs = {0, ir::no_value, ir::no_value}});
    marking.ops.push_back(op);
  }
  return marking;
}

}  // namespace

WrittenElements written_elements(const ResolvedLaunch& launch, const sf::Counters& work,
                                 const sf::Launch& how) {
  const std::span<const ir::RawArgument> given = launch.invocation().arguments;
  const Snapshot copies(launch.kernel(), given);
  std::vector arguments(copies.arguments().begin(), copies.arguments().end());
  std::vector<std::vector<std::int16_t>> marks(given.size());
  for (std::size_t at = 0; at < given.size(); ++at) {
    if (launch.specialization->is_stored(at)) marks[at].resize(given[at].value);
    arguments.push_back({marks[at].data(), std::ssize(marks[at])});
  }

  // The interpreter gets through this much in the time of a compile.
  constexpr std::uint64_t least_compiled_work = 4'000'000;
  const Executable marking(
      {std::make_shared<const ir::Kernel>(with_marks(launch.kernel())),
       work.lane_ops + work.macs < least_compiled_work ? sf::Backend::interp : how.backend},
      how.cancellation);
  if (marking.run({launch.info.grid, arguments, how.cancellation}, {.most = how.threads}).cancelled)
    throw sf::CancelledError("the tuning was cancelled");

  WrittenElements written(given.size());
  for (std::size_t at = 0; at < given.size(); ++at) {
    written[at].assign(marks[at].begin(), marks[at].end());
    if (ir::has_elements(given[at])) written[at].resize(given[at].value);
  }
  return written;
}

}  // namespace sfjit::runtime
