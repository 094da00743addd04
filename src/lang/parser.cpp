// The half of the parser that reads statements.
#include "lang/parser.hpp"

#include <utility>

#include "lang/expression_parser.hpp"

namespace sfjit::lang {
namespace {

using ast::Block;
using ast::Expression;
using ast::Jump;

class Parser : ExpressionParser {
 public:
  explicit Parser(const std::shared_ptr<const Source>& source) : ExpressionParser(source) {}

  Block run() {
    Block block;
    while (!accept(TokenKind::end)) statement(block);
    return block;
  }

 private:
  std::set<std::string>& bound_names() { return function_ ? function_->locals : globals_; }

  void statement(Block& block) {
    const Place start = place();
    if (accept("if")) return block.push_back({start, conditional()});
    if (accept("while")) return block.push_back({start, while_loop()});
    if (accept("for")) return block.push_back({start, for_loop()});
    if (accept("with")) return block.push_back({start, with()});
    if (sees("def") || sees("@")) return block.push_back({start, definition()});
    simple_statements(block);
  }

  void simple_statements(Block& block) {
    do {
      simple_statement(block);
    } while (accept(";") && peek().kind != TokenKind::newline);
    if (!accept(TokenKind::newline)) unexpected("the end of the line");
  }

  Block suite() {
    Nesting nesting(*this);
    nesting.deepen();
    expect(":");
    Block block;
    if (!accept(TokenKind::newline)) {
      simple_statements(block);
      return block;
    }
    if (!accept(TokenKind::indent)) fail(place(), "expected an indented block");
    while (!accept(TokenKind::dedent)) statement(block);
    return block;
  }

  Block loop_body() {
    const bool outer = std::exchange(in_loop_, true);
    Block body = suite();
    in_loop_ = outer;
    return body;
  }

  Block otherwise() { return accept("else") ? suite() : Block(); }

  ast::If conditional() {
    ast::If result;
    do {
      result.conditions.push_back(expression());
      result.blocks.push_back(suite());
    } while (accept("elif"));
    result.blocks.push_back(otherwise());
    return result;
  }

  ast::While while_loop() { return {expression(), loop_body(), otherwise()}; }

  ast::For for_loop() {
    Expression target = loop_target();
    check_target(target, bound_names());
    expect("in");
    return {std::move(target), expressions(), loop_body(), otherwise()};
  }

  ast::With with() {
    ast::With result;
    Nesting nesting(*this);
    do {
      nesting.deepen();
      result.scopes.push_back(expression());
      if (sees("as")) unsupported("'with ... as'");
    } while (accept(","));
    result.body = suite();
    return result;
  }

  ast::Define definition() {
    const int first_line = place().line;
    ast::Expressions decorators;
    while (accept("@")) {
      decorators.push_back(expression());
      if (!accept(TokenKind::newline)) unexpected("the end of the line");
    }
    const Place start = place();
    expect("def");
    auto function = std::make_shared<ast::Function>(ast::Function{name(), start, first_line});
    bound_names().insert(function->name);
    expect("(");
    parameters(*function, ")");
    if (accept("->")) expression();

    ast::Function* const outer = std::exchange(function_, function.get());
    const bool outer_in_loop = std::exchange(in_loop_, false);
    function->body = suite();
    function->last_line = last_line();
    function_ = outer;
    in_loop_ = outer_in_loop;
    return {std::move(decorators), std::move(function)};
  }

  void simple_statement(Block& block) {
    const Place start = place();
    if (accept("pass")) return block.push_back({start, ast::Leave{Jump::none, {}}});
    if (sees("break") || sees("continue")) {
      if (!in_loop_) fail(start, "'{}' stands outside a loop", peek().text);
      const Jump jump = take().text == "break" ? Jump::break_loop : Jump::continue_loop;
      return block.push_back({start, ast::Leave{jump, {}}});
    }
    if (accept("return")) {
      if (!function_) fail(start, "'return' stands outside a function");
      ast::Child value = sees_expression() ? boxed(expressions()) : nullptr;
      return block.push_back({start, ast::Leave{Jump::return_value, std::move(value)}});
    }
    if (accept("assert")) {
      Expression condition = expression();
      ast::Child message = accept(",") ? boxed(expression()) : nullptr;
      return block.push_back({start, ast::Assert{std::move(condition), std::move(message)}});
    }
    if (sees("import") || sees("from")) return imports(block);
    assignment_or_expression(block);
  }

  std::string dotted_name() {
    std::string text = name();
    while (accept(".")) text += "." + name();
    return text;
  }

  void imports(Block& block) {
    const Place start = place();
    const std::string module = accept("from") ? dotted_name() + "." : "";
    expect("import");
    if (sees("*")) unsupported("'import *'");
    const bool is_bracketed = !module.empty() && accept("(");
    do {
      if (is_bracketed && sees(")")) break;
      const std::string what = dotted_name();
      // In the tree, "a.b" is `from a import b`.
      if (module.empty() && what.find('.') != std::string::npos && !what.starts_with("triton."))
        unsupported("a package (a module is a .sfk file beside this one)");
      const std::string as = accept("as") ? name() : what;
      bound_names().insert(as);
      block.push_back({start, ast::Import{module + what, as}});
    } while (accept(","));
    if (is_bracketed) expect(")");
  }

  std::optional<Operator> update_operator() {
    const std::string_view text = peek().text;
    if (peek().kind != TokenKind::mark || !text.ends_with('=')) return std::nullopt;
    const auto op = find_operator(text.substr(0, text.size() - 1));
    if (op) take();
    return op;
  }

  void assignment_or_expression(Block& block) {
    const Place start = place();
    const bool starts_with_match = peek().kind == TokenKind::name && peek().text == "match";
    if (starts_with_match && peek(1).kind == TokenKind::name) unsupported("'match'");
    Expression value = expressions();
    if (const auto op = update_operator()) {
      if (std::holds_alternative<ast::Sequence>(value.node)) {
        fail(start, "a tuple cannot be updated in place");
      }
      check_target(value, bound_names());
      return block.push_back({start, ast::Update{std::move(value), *op, expressions()}});
    }
    if (std::holds_alternative<ast::Name>(value.node) && accept(":")) {
      expression();  // an annotation, which means nothing here
      if (!sees("=")) return;
    }
    ast::Expressions targets;
    while (accept("=")) {
      check_target(value, bound_names());
      targets.push_back(std::exchange(value, expressions()));
    }
    if (targets.empty()) return block.push_back({start, ast::Evaluate{std::move(value)}});
    block.push_back({start, ast::Assign{std::move(targets), std::move(value)}});
  }

  ast::Function* function_ = nullptr;
  std::set<std::string> globals_;
  bool in_loop_ = false;
};

}  // namespace

ast::Block parse(const std::shared_ptr<const Source>& source) { return Parser(source).run(); }

}  // namespace sfjit::lang
