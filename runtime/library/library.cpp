#include "runtime/library/library.hpp"

#include "jit/compile_job.hpp"
#include "jit/footprint.hpp"
#include "runtime/library/helper_archives.hpp"
#include "runtime/library/interface.hpp"
#include "runtime/library/names.hpp"
#include "runtime/library/pipeline_interface.hpp"
#include "runtime/pipeline/specialize.hpp"

namespace sfjit::runtime {
namespace {

std::vector<std::string> flags_for(jit::Family family) {
  // Unwind tables let debuggers and profilers walk the stack. A linker drops a program's CET or BTI
  // marking if any one object lacks it.
  switch (family) {
    case jit::Family::x86_64: return {"-funwind-tables=2", "-fcf-protection=full"};
    case jit::Family::aarch64:
      return {"-funwind-tables=2", "-mbranch-target-enforce", "-msign-return-address=non-leaf",
              "-mguarded-control-stack"};
    default: return {};
  }
}

/// With its flash and its stack, and so far without a header.
sf::Library compile(const emit::Emitted& code, const jit::Exports& exports,
                    const jit::Target& target) {
  const HelperArchive helpers = helper_archive(loop_target(target).helpers);
  jit::Unit unit = unit_of(code, target);
  unit.flags.push_back("-DSF_HELPER_PREFIX=\"" + helpers.prefix + '"');
  std::ranges::copy(flags_for(target.family()), std::back_inserter(unit.flags));

  std::vector<std::string> entries;
  for (const auto& [in_c, exported] : exports.functions) entries.push_back(exported);
  std::string archive = jit::archive(entries[0] + ".o", jit::compile_exporting(unit, exports),
                                     helpers.bytes, helpers.prefix);
  const auto [flash, stack] = jit::footprint(
      archive, entries, std::array{helpers.prefix + "sf_launch", helpers.prefix + "sf_run_step"});
  return {entries[0], "", std::move(archive), {.flash = flash, .stack = stack}};
}

/// A host's stack is only estimated, so its header promises none.
std::optional<std::int64_t> stated_stack(const sf::Library& library, const jit::Target& target) {
  return target.family() == jit::Family::cortex_m ? std::optional(library.footprint.stack)
                                                  : std::nullopt;
}

void check_ram(const sf::Library& library, std::optional<std::int64_t> most,
               const std::string& steps = "") {
  const sf::Footprint& needs = library.footprint;
  if (!most || needs.ram() <= *most) return;
  refuse("'{}' needs {} bytes of RAM (state {}, scratch {}, stack {}), over the limit of {}{}{}",
         library.name, needs.ram(), needs.state, needs.scratch, needs.stack, *most,
         steps.empty() ? "" : "; these steps need the most scratch:", steps);
}

sf::Library build(const ir::Kernel& kernel, const std::string& name, const jit::Target& target,
                  std::optional<std::int64_t> ram, const passes::Observer& observer) {
  const KernelCode code(std::make_shared<const ir::Kernel>(kernel), target, "sf_", observer);
  const Interface interface(kernel, name, code.emitted().scratch_bytes, target);
  emit::Emitted whole = code.emitted();
  whole.source += interface.definition(code);
  sf::Library library = compile(whole, {{{Interface::entry, name}}}, target);
  library.header = interface.header(target.cpu, stated_stack(library, target));
  library.footprint.scratch = interface.scratch_bytes();
  check_ram(library, ram);
  return library;
}

sf::Library build(const pipeline::Definition& pipeline, const std::string& name,
                  const jit::Target& target, std::optional<std::int64_t> ram) {
  std::vector<KernelCode> code;
  emit::Emitted whole{.wraps = true};
  const auto [kernels, kernel_of_step] = pipeline::specialize(pipeline);
  for (const SharedKernel& kernel : kernels)
    whole.source +=
        code.emplace_back(kernel, target, fmt::format("sf_{}_", code.size())).emitted().source;
  std::vector<const KernelCode*> code_of_step;
  for (const std::size_t kernel : kernel_of_step) code_of_step.push_back(&code[kernel]);
  const PipelineInterface interface(pipeline, code_of_step, name, target);
  whole.source += interface.definition();
  const jit::Exports exports{
      {{PipelineInterface::entry, name}, {PipelineInterface::reset, name + "_reset"}},
      PipelineInterface::data_name,
      interface.data()};
  sf::Library library = compile(whole, exports, target);
  library.header = interface.header(target.cpu, stated_stack(library, target));
  library.footprint.state = interface.state_bytes();
  library.footprint.scratch = interface.scratch_bytes();
  check_ram(library, ram, interface.largest_steps());
  return library;
}

/// The job shares what it builds, since it may outlive its caller.
template <class Built, class... More>
sf::Library build_in_a_job(const std::shared_ptr<const Built>& built,
                           const sf::CodeOptions& options, const More&... more) {
  options.check();
  if (options.name.empty()) refuse("a library needs a name, for its function and its files");
  // A library runs on any processor of its level, so it leaves out this host's extensions.
  const std::string level = jit::cross_target(options.target).cpu;
  return jit::run_job_for_result(
      [built, name = options.name, target = jit::cross_target(level), ram = options.ram, more...] {
        return build(*built, name, target, ram, more...);
      },
      options.cancellation);
}

}  // namespace

sf::Library make_library(const SharedKernel& kernel, const sf::CodeOptions& options,
                         const passes::Observer& observer) {
  return build_in_a_job(kernel, options, observer);
}

sf::Library make_pipeline_library(const std::shared_ptr<const pipeline::Definition>& pipeline,
                                  const sf::CodeOptions& options) {
  options.check();
  if (!options.name.empty()) {
    for (const char* suffix : {"_reset", "_state"}) check_function_name(options.name + suffix);
  }
  return build_in_a_job(pipeline, options);
}

}  // namespace sfjit::runtime
