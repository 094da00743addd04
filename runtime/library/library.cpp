#include "runtime/library/library.hpp"

#include "jit/compile_job.hpp"
#include "runtime/library/helper_archives.hpp"
#include "runtime/library/interface.hpp"

namespace sfjit::runtime {
namespace {

sf::Library build(const SharedKernel& kernel, const std::string& name, const jit::Target& target) {
  const auto write = [&](loops::Version version, const char* prefix) {
    return emit::vector_c(*run_passes({.kernel = kernel, .version = version}, target), prefix);
  };
  emit::Emitted code = write(loops::Version::speculative, Interface::speculative);
  if (code.has_guards) {
    const emit::Emitted checked = write(loops::Version::checked, Interface::checked);
    code.source += checked.source;
    code.scratch_bytes = std::max(code.scratch_bytes, checked.scratch_bytes);
  }
  const Interface interface(*kernel, name, code.scratch_bytes);
  code.source += interface.definition(code.has_guards);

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
  const std::string object = jit::compile_exporting(unit, Interface::entry, name);
  return {name, interface.header(target.cpu),
          jit::archive(name + ".o", object, helpers.bytes, helpers.prefix)};
}

}  // namespace

sf::Library make_library(const SharedKernel& kernel, const sf::CodeOptions& options) {
  // A library runs on any processor of its level, so it leaves out this host's extensions.
  const std::string level = jit::cross_target(options.target).cpu;
  return jit::run_job_for_result(
      [kernel, name = options.name, target = jit::cross_target(level)] {
        return build(kernel, name, target);
      },
      options.cancellation);
}

}  // namespace sfjit::runtime
