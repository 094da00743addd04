#include "runtime/launch/compilation.hpp"

#include "emit/emit.hpp"
#include "ir/text.hpp"
#include "jit/compile_job.hpp"
#include "runtime/builtins/exports.hpp"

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

std::unique_ptr<loops::Function> run_passes(const Recipe& recipe) {
  const auto after_pass = [&](std::string_view pass, loops::Function& function) {
    jit::safe_point();
    if (recipe.observer) recipe.observer(pass, function);
  };
  return passes::run_pipeline(*recipe.kernel, loop_target(), recipe.outlook, after_pass);
}

emit::Emitted write_c(const Recipe& recipe) {
  return recipe.backend == sf::Backend::jit ? emit::vector_c(*run_passes(recipe))
                                            : emit::portable_c(*recipe.kernel);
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

}  // namespace

loops::Target loop_target() {
  const jit::Target& target = jit::target();
  const bool has_masks = target.has("avx512bw");
  return {has_masks            ? 32
          : target.has("avx2") ? 16
                               : 8,
          has_masks, target.has("ssse3") || target.has("sse4.2")};
}

Compiled compile(const Recipe& recipe, const sf::Cancellation* cancellation) {
  return jit::run_job_for_result(
      [recipe] {
        static const std::vector<jit::Import> helpers = helpers_for(loop_target());
        const emit::Emitted emitted = write_c(recipe);
        return Compiled{
            jit::load({unit_of(emitted), helpers, emit::entry_name, recipe.kernel->name}),
            emitted.scratch_bytes, emitted.has_guards};
      },
      cancellation);
}

std::string emit_form(const SharedKernel& kernel, sf::Form form,
                      const sf::Cancellation* cancellation) {
  if (form == sf::Form::ir) return ir::print(*kernel);
  if (form == sf::Form::loops) return loops_after(kernel, "", cancellation);
  // A driver asks for this at each launch, and it takes less time than starting a job.
  if (form == sf::Form::portable_c) return emit::portable_c(*kernel).source;
  return jit::run_job_for_result(
      [kernel, form] {
        const emit::Emitted emitted = write_c({kernel});
        if (form == sf::Form::c) return emitted.source;
        return jit::compile(unit_of(emitted),
                            form == sf::Form::llvm ? jit::Output::llvm : jit::Output::assembly);
      },
      cancellation);
}

std::string loops_after(const SharedKernel& kernel, std::string_view pass,
                        const sf::Cancellation* cancellation) {
  return jit::run_job_for_result(
      [kernel, pass = std::string(pass)] {
        return passes::loops_after(*kernel, loop_target(), pass,
                                   [](auto&&...) { jit::safe_point(); });
      },
      cancellation);
}

std::set<loops::Note> notes_of_passes(const SharedKernel& kernel,
                                      const sf::Cancellation* cancellation) {
  return jit::run_job_for_result([kernel] { return run_passes({kernel})->notes; }, cancellation);
}

}  // namespace sfjit::runtime
