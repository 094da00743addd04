// Walks the syntax tree. Run on symbolic arguments, that is the tracing.
#pragma once

#include <memory>
#include <span>

#include "lang/context.hpp"
#include "lang/function.hpp"

namespace sfjit::lang {

/// Gives the value of the `return` that ended the statements, or None.
Value execute(Context& context, const std::shared_ptr<Frame>& frame,
              std::span<const ast::Statement> statements);

Value evaluate(Context& context, const std::shared_ptr<Frame>& frame,
               const ast::Expression& expression);

}  // namespace sfjit::lang
