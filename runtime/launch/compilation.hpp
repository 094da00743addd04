// From SF IR to code in this process, for the processor that it runs on.
#pragma once

#include "emit/emit.hpp"
#include "jit/jit.hpp"
#include "passes/pipeline.hpp"

namespace sfjit::runtime {

loops::Target loop_target();

emit::Emitted vector_c(const ir::Kernel& kernel, loops::Outlook outlook = loops::Outlook::hopeful,
                       const passes::Observer& observer = {});

jit::Unit unit_of(const emit::Emitted& emitted);

struct Compiled {
  std::shared_ptr<const jit::Code> code;
  sf::CacheOutcome outcome = sf::CacheOutcome::none;
  std::int64_t scratch_bytes = 0;
};

Compiled compile(const emit::Emitted& emitted, const std::string& name);

}  // namespace sfjit::runtime
