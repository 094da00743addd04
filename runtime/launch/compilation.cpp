#include "runtime/launch/compilation.hpp"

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

std::span<const builtins::Export> host_exports() {
#if defined(__aarch64__)
  return builtins::neon::exports();
#else
  switch (loop_target(jit::target()).helpers) {
    case loops::HelperSet::avx512: return builtins::avx512::exports();
    case loops::HelperSet::avx2: return builtins::avx2::exports();
    default: return builtins::sse2::exports();
  }
#endif
}

std::vector<jit::Import> host_helpers() {
  std::vector<jit::Import> imports;
  for (const auto& [name, address] : host_exports()) imports.push_back({name, address});
  return imports;
}

emit::Emitted write_c(const Recipe& recipe, const jit::Target& target) {
  return recipe.backend == sf::Backend::jit ? emit::vector_c(*run_passes(recipe, target))
                                            : emit::portable_c(*recipe.kernel);
}

/// A pipeline has many kernels, and their passes take far longer than loading their code.
std::optional<jit::Shortcut> shortcut_for(const Recipe& recipe) {
  const std::optional<ir::LaunchFacts>& facts = recipe.kernel->facts;
  if (!facts || recipe.observer || recipe.backend != sf::Backend::jit) return std::nullopt;
  std::string text = ir::print(*recipe.kernel, ir::Locations::hidden);
  const auto add = [&](const Interval& range) {
    text += fmt::format(" {}..{}", range.low, range.high);
  };
  add(Interval::of(static_cast<int>(recipe.version)));
  std::ranges::for_each(facts->grid, add);
  std::vector<std::string_view> parts(1);
  for (const auto& [value, elements, is_alone, contents] : facts->arguments) {
    std::ranges::for_each(std::array{value, elements, Interval::of(is_alone)}, add);
    parts.push_back(contents ? contents->bytes() : "");
  }
  parts[0] = text;
  return jit::Shortcut::from(parts, unit_of({}, jit::target()));
}

Compiled load_code(const Recipe& recipe) {
  // What a shortcut has to remember of the C.
  using Note = std::array<std::int64_t, 2>;
  static const std::vector<jit::Import> helpers = host_helpers();
  jit::Request request{{}, helpers, emit::entry_name(), recipe.kernel->name};
  const std::optional<jit::Shortcut> shortcut = shortcut_for(recipe);
  Note note{};
  if (const auto found = shortcut ? shortcut->follow(request) : std::nullopt) {
    found->second.copy(reinterpret_cast<char*>(note.data()), sizeof note);
    return {found->first, note[0], note[1] != 0};
  }
  const emit::Emitted emitted = write_c(recipe, jit::target());
  request.unit = unit_of(emitted, jit::target());
  const jit::Loaded loaded = jit::load(request);
  note = {emitted.scratch_bytes, emitted.has_guards};
  if (shortcut) shortcut->leave(request.unit, {reinterpret_cast<char*>(note.data()), sizeof note});
  return {loaded, emitted.scratch_bytes, emitted.has_guards};
}

}  // namespace

loops::Target loop_target(const jit::Target& target) {
  const auto is_met = [&](std::string_view need) { return need.empty() || target.has(need); };
  return *std::ranges::find_if(loops::targets, [&](const loops::Target& row) {
    return std::ranges::all_of(row.needs, is_met);
  });
}

std::unique_ptr<loops::Function> run_passes(const Recipe& recipe, const jit::Target& target) {
  const auto after_pass = [&](std::string_view pass, loops::Function& function) {
    jit::safe_point();
    if (recipe.observer) recipe.observer(pass, function);
  };
  return passes::run_pipeline(*recipe.kernel, loop_target(target), recipe.version, after_pass);
}

jit::Unit unit_of(const emit::Emitted& emitted, const jit::Target& target) {
  jit::Unit unit = jit::make_unit(emitted.source, sf::builtins_header(), target);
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

Compiled compile(const Recipe& recipe, const sf::Cancellation* cancellation) {
  return jit::run_job_for_result([recipe] { return load_code(recipe); }, cancellation);
}

std::string emit_form(const SharedKernel& kernel, sf::Form form, const sf::CodeOptions& options) {
  if (form == sf::Form::ir) return ir::print(*kernel);
  if (form == sf::Form::loops) return loops_after(kernel, "", options);
  // A driver asks for this at each launch, and it takes less time than starting a job.
  if (form == sf::Form::portable_c) return emit::portable_c(*kernel, options.name).source;
  return jit::run_job_for_result(
      [kernel, form, target = jit::cross_target(options.target)] {
        const emit::Emitted emitted = write_c({kernel}, target);
        if (form == sf::Form::c) return emitted.source;
        return jit::compile(unit_of(emitted, target),
                            form == sf::Form::llvm ? jit::Output::llvm : jit::Output::assembly);
      },
      options.cancellation);
}

std::string loops_after(const SharedKernel& kernel, std::string_view pass,
                        const sf::CodeOptions& options) {
  return jit::run_job_for_result(
      [kernel, pass = std::string(pass), target = loop_target(jit::cross_target(options.target))] {
        return passes::loops_after(*kernel, target, pass, [](auto&&...) { jit::safe_point(); });
      },
      options.cancellation);
}

std::set<loops::Note> notes_of_passes(const SharedKernel& kernel,
                                      const sf::Cancellation* cancellation) {
  return jit::run_job_for_result([kernel] { return run_passes({kernel}, jit::target())->notes; },
                                 cancellation);
}

}  // namespace sfjit::runtime
