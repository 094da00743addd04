// A predicate masks ops, and not Python's control flow. So a jump out of a predicate's block would
// skip the code after it for every lane. docs/language.md has the rule, and test/lang/jumps.txt the
// cases that python/sfjit/_jumps.py must agree on.
#pragma once

#include <span>

#include "lang/ast.hpp"

namespace sfjit::lang {

/// Follows a jump on its way out, and refuses it if it leaves a predicate and then skips code.
class PredicatedJump {
 public:
  void starts(const ast::Leave& leave, const Place& place);
  /// It skips the `rest` of a block.
  void leaves_block(std::span<const ast::Statement> rest);
  void leaves_predicate(const ast::Block& body);
  void leaves_trip(ast::Jump jump);

 private:
  [[noreturn]] void refuse() const;

  const ast::Leave* leave_ = nullptr;
  const Place* place_ = nullptr;
  bool is_predicated_ = false;
};

}  // namespace sfjit::lang
