// `sf.accuracy()` as a value of the language.
#pragma once

#include "lang/context.hpp"

namespace sfjit::repl {

lang::Value make_accuracy_scope();

/// Inside such a scope, prints what the latest launch was found to lose.
void announce_accuracy();

}  // namespace sfjit::repl
