#include "runtime/library/library.hpp"

#include "jit/compile_job.hpp"
#include "runtime/library/helper_archives.hpp"
#include "runtime/library/interface.hpp"
#include "runtime/library/names.hpp"
#include "runtime/library/pipeline_interface.hpp"
#include "runtime/pipeline/specialize.hpp"

namespace sfjit::runtime {
namespace {

std::string archive_of(const emit::Emitted& code, const jit::Exports& exports,
                       const jit::Target& target) {
  const HelperArchive helpers = helper_archive(loop_target(target).helpers);
  jit::Unit unit = unit_of(code, target);
  unit.flags.push_back("-DSF_HELPER_PREFIX=\"" + helpers.prefix + '"');
  // Debuggers and profilers can then walk the stack.
  unit.flags.emplace_back("-funwind-tables=2");
  // A linker drops a program's CET or BTI marking if any one object lacks it.
  if (target.is_arm()) {
    unit.flags.insert(
        unit.flags.end(),
        {"-mbranch-target-enforce", "-msign-return-address=non-leaf", "-mguarded-control-stack"});
  } else {
    unit.flags.emplace_back("-fcf-protection=full");
  }
  return jit::archive(exports.functions[0].second + ".o", jit::compile_exporting(unit, exports),
                      helpers.bytes, helpers.prefix);
}

sf::Library build(const ir::Kernel& kernel, const std::string& name, const jit::Target& target) {
  const KernelCode code(std::make_shared<const ir::Kernel>(kernel), target, "sf_");
  const Interface interface(kernel, name, code.emitted().scratch_bytes);
  emit::Emitted whole = code.emitted();
  whole.source += interface.definition(code);
  return {name, interface.header(target.cpu),
          archive_of(whole, {{{Interface::entry, name}}}, target)};
}

sf::Library build(const pipeline::Definition& pipeline, const std::string& name,
                  const jit::Target& target) {
  std::vector<KernelCode> code;
  emit::Emitted whole{.wraps = true};
  const auto [kernels, kernel_of_step] = pipeline::specialize(pipeline);
  for (const SharedKernel& kernel : kernels)
    whole.source +=
        code.emplace_back(kernel, target, fmt::format("sf_{}_", code.size())).emitted().source;
  std::vector<const KernelCode*> code_of_step;
  for (const std::size_t kernel : kernel_of_step) code_of_step.push_back(&code[kernel]);
  const PipelineInterface interface(pipeline, code_of_step, name);
  whole.source += interface.definition();
  const jit::Exports exports{
      {{PipelineInterface::entry, name}, {PipelineInterface::reset, name + "_reset"}},
      PipelineInterface::data_name,
      interface.data()};
  return {name, interface.header(target.cpu), archive_of(whole, exports, target)};
}

/// The job shares what it builds, since it may outlive its caller.
template <class Built>
sf::Library build_in_a_job(const std::shared_ptr<const Built>& built,
                           const sf::CodeOptions& options) {
  options.check();
  if (options.name.empty()) refuse("a library needs a name, for its function and its files");
  // A library runs on any processor of its level, so it leaves out this host's extensions.
  const std::string level = jit::cross_target(options.target).cpu;
  return jit::run_job_for_result(
      [built, name = options.name, target = jit::cross_target(level)] {
        return build(*built, name, target);
      },
      options.cancellation);
}

}  // namespace

sf::Library make_library(const SharedKernel& kernel, const sf::CodeOptions& options) {
  return build_in_a_job(kernel, options);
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
