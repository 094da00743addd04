// The half of the parser that reads expressions, and the token cursor that both halves use.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "lang/ast.hpp"
#include "lang/lexer.hpp"

namespace sfjit::lang {

class ExpressionParser {
 protected:
  explicit ExpressionParser(const std::shared_ptr<const Source>& source)
      : source_(source), tokens_(tokenize(source)) {}

  /// Counts levels of nesting until the end of the scope.
  class Nesting {
   public:
    explicit Nesting(ExpressionParser& parser) : parser_(parser), outer_(parser.depth_) {}
    ~Nesting() { parser_.depth_ = outer_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    void deepen();

   private:
    ExpressionParser& parser_;
    int outer_;
  };

  const Token& peek(std::size_t ahead = 0) const;
  const Token& take();
  Place place() const { return {source_, peek().line, peek().column}; }
  /// The last line that held a token.
  int last_line() const { return last_line_; }
  bool sees(std::string_view spelling, std::size_t ahead = 0) const;
  bool accept(std::string_view spelling);
  bool accept(TokenKind kind);
  void expect(std::string_view spelling);
  std::string name();
  [[noreturn]] void unexpected(std::string_view wanted) const;
  [[noreturn]] void unsupported(std::string_view construct) const;

  bool sees_expression() const;
  ast::Expression expression();
  /// One expression, or a tuple of several without brackets.
  ast::Expression expressions();
  /// What stands between `for` and `in`.
  ast::Expression loop_target();
  /// Refuses what cannot be assigned to, and adds the names that it binds to `names`.
  static void check_target(const ast::Expression& target, std::set<std::string>& names);
  /// Up to `closer`. Those of a lambda, which end at ':', have no annotations.
  void parameters(ast::Function& function, std::string_view closer);

  static ast::Child boxed(ast::Expression expression) {
    return std::make_unique<ast::Expression>(std::move(expression));
  }

 private:
  template <class Item>
  ast::Expression comma_separated(Item item);
  bool constexpr_annotation();
  ast::Expression lambda();
  ast::Expression logical(bool is_and);
  ast::Expression negation();
  std::optional<Operator> comparison_operator();
  ast::Expression comparison();
  ast::Expression binary(int lowest_precedence);
  ast::Expression unary();
  ast::Expression postfix();
  ast::Call call(ast::Expression callee);
  ast::Expression index();
  ast::Expression atom();
  ast::Expression number(bool negative);
  ast::Expression bracketed(const Place& start, bool is_list);
  ast::Comprehension comprehension(ast::Expression item);
  ast::Dict dict();

  std::shared_ptr<const Source> source_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0, last_line_ = 0;
};

}  // namespace sfjit::lang
