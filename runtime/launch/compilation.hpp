// From SF IR to code or text. Each of these that takes a cancellation runs as a compile job, so
// that it can be cancelled and can run out of memory.
#pragma once

#include "emit/emit.hpp"
#include "jit/jit.hpp"
#include "passes/pipeline.hpp"
#include "runtime/builtins/grid.hpp"
#include "sfjit/kernel.hpp"

namespace sfjit::runtime {

/// A job may outlive its caller, so it shares the kernel.
using SharedKernel = std::shared_ptr<const ir::Kernel>;

struct Recipe {
  SharedKernel kernel;
  sf::Backend backend = sf::Backend::jit;
  loops::Version version = loops::Version::speculative;
  passes::Observer observer{};
};

struct Compiled : jit::Loaded {
  std::int64_t scratch_bytes = 0;
  bool has_guards = false;

  builtins::Entry entry() const { return reinterpret_cast<builtins::Entry>(code->entry()); }
};

Compiled compile(const Recipe& recipe, const sf::Cancellation* cancellation);

std::string emit_form(const SharedKernel& kernel, sf::Form form, const sf::CodeOptions& options);
/// The loop IR as the last run of a pass leaves it, or as the last pass does if none is named.
std::string loops_after(const SharedKernel& kernel, std::string_view pass,
                        const sf::CodeOptions& options);
/// What the passes say that they did.
std::set<loops::Note> notes_of_passes(const SharedKernel& kernel,
                                      const sf::Cancellation* cancellation);

loops::Target loop_target(const jit::Target& target);
/// The steps of a job.
std::unique_ptr<loops::Function> run_passes(const Recipe& recipe, const jit::Target& target);
jit::Unit unit_of(const emit::Emitted& emitted, const jit::Target& target);

}  // namespace sfjit::runtime
