#include "lang/predicated_jump.hpp"

#include <algorithm>

#include "trace/builder.hpp"

namespace sfjit::lang {
namespace {

using ast::Jump;

/// A `pass`, a `break`, a `continue`, or a `return` of nothing.
const ast::Leave* as_bare(const ast::Statement& statement) {
  const auto* leave = std::get_if<ast::Leave>(&statement.node);
  if (!leave || !leave->value) return leave;
  const auto* constant = std::get_if<ast::Constant>(&leave->value->node);
  return constant && constant->value.is_none() ? leave : nullptr;
}

}  // namespace

void PredicatedJump::leaves_block(const ast::Statement& statement,
                                  std::span<const ast::Statement> rest) {
  if (!is_predicated_) {
    if (!std::holds_alternative<ast::With>(statement.node))
      bare_jump_ = as_bare(statement) ? &statement : nullptr;
    return;
  }
  const auto changes_nothing = [&](const ast::Statement& skipped) {
    const ast::Leave* leave = as_bare(skipped);
    return leave && (leave->jump == Jump::none || leave->jump == as_bare(*bare_jump_)->jump);
  };
  if (!std::ranges::all_of(rest, changes_nothing)) refuse();
}

void PredicatedJump::leaves_trip(Jump jump, bool ends_loop) {
  if (is_predicated_ && jump != Jump::continue_loop && !ends_loop) refuse();
  if (jump != Jump::return_value) *this = {};
}

void PredicatedJump::refuse() const {
  const Jump jump = as_bare(*bare_jump_)->jump;
  trace::refuse_jump(bare_jump_->place, jump == Jump::return_value ? "return"
                                        : jump == Jump::break_loop ? "break"
                                                                   : "continue");
}

}  // namespace sfjit::lang
