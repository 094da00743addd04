#include "lang/predicated_jump.hpp"

#include <algorithm>

#include "trace/builder.hpp"

namespace sfjit::lang {
namespace {

using ast::Jump;

bool has_value(const ast::Leave& leave) {
  if (!leave.value) return false;
  const auto* constant = std::get_if<ast::Constant>(&leave.value->node);
  return !constant || !constant->value.is_none();
}

bool does_nothing(const ast::Statement& statement) {
  if (const auto* leave = std::get_if<ast::Leave>(&statement.node))
    return leave->jump == Jump::none;
  const auto* evaluate = std::get_if<ast::Evaluate>(&statement.node);
  return evaluate && std::holds_alternative<ast::Constant>(evaluate->value.node);
}

/// Whether some choice of the host's branches reaches the end of the block.
bool can_fall_through(const ast::Block& block) {
  return std::ranges::all_of(block, [](const ast::Statement& statement) {
    if (const auto* leave = std::get_if<ast::Leave>(&statement.node))
      return leave->jump == Jump::none;
    if (const auto* with = std::get_if<ast::With>(&statement.node))
      return can_fall_through(with->body);
    const auto* choice = std::get_if<ast::If>(&statement.node);
    return !choice || std::ranges::any_of(choice->blocks, can_fall_through);
  });
}

}  // namespace

void PredicatedJump::starts(const ast::Leave& leave, const Place& place) {
  leave_ = &leave;
  place_ = &place;
  is_predicated_ = false;
}

void PredicatedJump::leaves_block(std::span<const ast::Statement> rest) {
  const auto next = std::ranges::find_if_not(rest, does_nothing);
  if (!is_predicated_ || next == rest.end()) return;
  // If the same jump would have come next, it is that one from here on.
  const auto* same = std::get_if<ast::Leave>(&next->node);
  if (!same || same->jump != leave_->jump || has_value(*same)) refuse();
  is_predicated_ = false;
}

void PredicatedJump::leaves_predicate(const ast::Block& body) {
  if (has_value(*leave_) || !can_fall_through(body)) is_predicated_ = true;
}

void PredicatedJump::leaves_trip(Jump jump) {
  if (is_predicated_ && jump != Jump::continue_loop) refuse();
  is_predicated_ = false;
}

void PredicatedJump::refuse() const {
  trace::refuse_jump(*place_, has_value(*leave_)                   ? "return VALUE"
                              : leave_->jump == Jump::return_value ? "return"
                              : leave_->jump == Jump::break_loop   ? "break"
                                                                   : "continue");
}

}  // namespace sfjit::lang
