// A predicate masks ops, and not Python's control flow. So a bare `return`, a `break` or a
// `continue` that stands directly in a predicate's block would skip code for every lane.
#pragma once

#include <span>

#include "lang/ast.hpp"

namespace sfjit::lang {

/// Follows a jump on its way out, and refuses it if it leaves a predicate and then skips code.
class PredicatedJump {
 public:
  /// The jump has come out of `statement`, and skips the `rest` of its block.
  void leaves_block(const ast::Statement& statement, std::span<const ast::Statement> rest);
  void leaves_predicate() { is_predicated_ = bare_jump_ != nullptr; }
  /// `ends_loop` says that the loop had nothing more to run anyway.
  void leaves_trip(ast::Jump jump, bool ends_loop);

 private:
  [[noreturn]] void refuse() const;

  const ast::Statement* bare_jump_ = nullptr;  // unless a host `if` or loop has decided on it
  bool is_predicated_ = false;
};

}  // namespace sfjit::lang
