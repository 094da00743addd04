#pragma once

#include "lang/objects.hpp"

namespace sfjit::repl {

/// The `sf.` names that work outside kernels: sf.upload, sf.read, sf.errstate and the like.
void add_host_functions(lang::Scope& sf);

}  // namespace sfjit::repl
