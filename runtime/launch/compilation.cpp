#include "runtime/launch/compilation.hpp"

#include "runtime/builtins/exports.hpp"
#include "runtime/launch/policy.hpp"
#include "sfjit/kernel.hpp"

std::string_view sf::builtins_header() {
  static constexpr char text[] =
#include "sf16_builtins.inc"
      ;
  return text;
}

namespace sfjit::runtime {
namespace {

std::vector<jit::Import> helpers_for(const loops::Target& target) {
  std::vector<jit::Import> imports;
  const auto exports = target.lanes == 32   ? builtins::avx512::exports
                       : target.lanes == 16 ? builtins::avx2::exports
                                            : builtins::sse2::exports;
  for (const auto& [name, address] : exports()) imports.push_back({name, address});
  return imports;
}

}  // namespace

loops::Target loop_target() {
  const jit::Target& target = jit::target();
  const bool has_masks = target.has("avx512bw");
  return {has_masks            ? 32
          : target.has("avx2") ? 16
                               : 8,
          has_masks, target.has("ssse3") || target.has("sse4.2")};
}

emit::Emitted vector_c(const ir::Kernel& kernel, loops::Outlook outlook,
                       const passes::Observer& observer) {
  return emit::vector_c(*passes::run_pipeline(kernel, loop_target(), outlook, observer));
}

jit::Unit unit_of(const emit::Emitted& emitted) {
  jit::Unit unit = jit::make_unit(emitted.source, sf::builtins_header(), jit::target());
  if (emitted.wraps) unit.flags.insert(unit.flags.end(), {"-fwrapv", "-fwrapv-pointer"});
#ifdef SFJIT_CHECK_GENERATED_C
  // A build with UBSan checks the generated C too. It traps, since no runtime is linked in.
  const std::string checks =
      std::string(
          "alignment,array-bounds,float-cast-overflow,integer-divide-by-zero,null,shift-exponent") +
      (emitted.wraps ? "" : ",shift-base,pointer-overflow,signed-integer-overflow");
  unit.flags.insert(unit.flags.end(), {"-fsanitize=" + checks, "-fsanitize-trap=" + checks});
#endif
  return unit;
}

Compiled compile(const emit::Emitted& emitted, const std::string& name) {
  static const std::vector<jit::Import> helpers = helpers_for(loop_target());
  const jit::Loaded loaded = jit::load({unit_of(emitted), helpers, emit::entry_name, name});
  if (!loaded.warning.empty()) warn(loaded.warning);
  return {loaded.code, loaded.outcome, emitted.scratch_bytes};
}

}  // namespace sfjit::runtime
