#include "lang/expression_parser.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "files/text.hpp"
#include "lang/objects.hpp"
#include "support/limits.hpp"
#include "support/stack.hpp"
#include "support/suggestion.hpp"

namespace sfjit::lang {

using ast::Expression;

namespace {

constexpr int loosest = 1;

/// Of a left-associative binary operator; 0 for any other token.
int precedence(const Token& token) {
  const auto op = token.kind == TokenKind::mark ? find_operator(token.text) : std::nullopt;
  return op ? info(*op).precedence : 0;
}

}  // namespace

void ExpressionParser::Nesting::deepen() {
  if (++parser_.depth_ > 2 * limits::nesting) {
    fail(parser_.place(), "the code nests deeper than the limit of {} levels", 2 * limits::nesting);
  }
  if (stack_is_low()) fail(parser_.place(), "the code nests too deeply for this thread's stack");
}

const Token& ExpressionParser::peek(std::size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const Token& ExpressionParser::take() {
  const Token& token = peek();
  if (token.kind == TokenKind::newline) last_line_ = token.line;
  ++next_;
  return token;
}

bool ExpressionParser::sees(std::string_view spelling, std::size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.kind == TokenKind::mark || token.kind == TokenKind::keyword) &&
         token.text == spelling;
}

bool ExpressionParser::accept(std::string_view spelling) {
  return sees(spelling) && accept(peek().kind);
}

bool ExpressionParser::accept(TokenKind kind) {
  if (peek().kind != kind) return false;
  take();
  return true;
}

void ExpressionParser::expect(std::string_view spelling) {
  if (!accept(spelling)) unexpected(fmt::format("'{}'", spelling));
}

std::string ExpressionParser::name() {
  if (peek().kind != TokenKind::name) unexpected("a name");
  return take().text;
}

void ExpressionParser::unexpected(std::string_view wanted) const {
  if (sees(":=")) unsupported("the ':=' operator");
  if (sees("@")) unsupported("the '@' operator (use sf.dot)");
  for (const char* word : {"class", "try", "except", "finally", "raise", "del", "global",
                           "nonlocal", "yield", "async", "await", "..."}) {
    if (sees(word)) unsupported(fmt::format("'{}'", word));
  }
  switch (peek().kind) {
    case TokenKind::indent: fail(place(), "this line is indented, but no block starts here");
    case TokenKind::newline: fail(place(), "expected {}, but the line ends", wanted);
    case TokenKind::dedent:
    case TokenKind::end: fail(place(), "expected {}, but the block ends", wanted);
    case TokenKind::string: fail(place(), "expected {}, not a string", wanted);
    default: fail(place(), "expected {}, not '{}'", wanted, peek().text);
  }
}

void ExpressionParser::unsupported(std::string_view construct) const {
  fail(place(), "{} is not part of the kernel language", construct);
}

bool ExpressionParser::sees_expression() const {
  const TokenKind kind = peek().kind;
  constexpr std::array starters{"(", "[",   "{",      "-",    "+",    "~",
                                "*", "not", "lambda", "None", "True", "False"};
  return kind == TokenKind::name || kind == TokenKind::number || kind == TokenKind::string ||
         std::ranges::any_of(starters, [&](const char* starter) { return sees(starter); });
}

template <class Item>
Expression ExpressionParser::comma_separated(Item item) {
  const Place start = place();
  Expression first = item();
  if (!sees(",")) return first;
  ast::Sequence tuple{false, {}};
  tuple.items.push_back(std::move(first));
  while (accept(",") && (sees_expression() || sees(":"))) tuple.items.push_back(item());
  return {start, std::move(tuple)};
}

Expression ExpressionParser::expressions() {
  return comma_separated([&] { return expression(); });
}

Expression ExpressionParser::loop_target() {
  return comma_separated([&] { return postfix(); });
}

void ExpressionParser::check_target(const Expression& target, std::set<std::string>& names) {
  if (const auto* name = std::get_if<ast::Name>(&target.node)) {
    names.insert(name->name);
  } else if (const auto* sequence = std::get_if<ast::Sequence>(&target.node)) {
    for (const Expression& item : sequence->items) check_target(item, names);
  } else if (!std::holds_alternative<ast::Subscript>(target.node)) {
    fail(target.place, "only names, subscripts and tuples of them can be assigned to");
  }
}

bool ExpressionParser::constexpr_annotation() {
  const Expression annotation = expression();
  std::string text;
  if (const auto* attribute = std::get_if<ast::Attribute>(&annotation.node)) {
    const auto* owner = std::get_if<ast::Name>(&attribute->object->node);
    if (attribute->name == "constexpr") return true;
    if (owner) text = owner->name + "." + attribute->name;
  } else if (const auto* constant = std::get_if<ast::Constant>(&annotation.node)) {
    if (const auto* string = constant->value.object<String>()) text = trim(string->text);
  }
  if (text == "sf.constexpr" || text == "sfjit.constexpr") return true;
  if (const std::string near = suggestion(text, {"sf.constexpr"}); !near.empty()) {
    fail(annotation.place, "there is no annotation '{}'{}", text, near);
  }
  return false;
}

void ExpressionParser::parameters(ast::Function& function, std::string_view closer) {
  while (!sees(closer)) {
    if (sees("*") || sees("**") || sees("/"))
      unsupported(fmt::format("'{}' among parameters", peek().text));
    const Place start = place();
    ast::Parameter parameter{name(), start};
    if (!function.locals.insert(parameter.name).second) {
      fail(start, "there are two parameters named '{}'", parameter.name);
    }
    if (function.parameters.size() == limits::kernel_parameters) {
      fail(start, "the function is over the limit of {} parameters", limits::kernel_parameters);
    }
    if (closer != ":" && accept(":")) parameter.is_constexpr = constexpr_annotation();
    if (accept("=")) {
      parameter.fallback = boxed(expression());
    } else if (!function.parameters.empty() && function.parameters.back().fallback) {
      fail(start, "'{}' needs a default, since the parameter before it has one", parameter.name);
    }
    function.parameters.push_back(std::move(parameter));
    if (!accept(",")) break;
  }
  expect(closer);
}

Expression ExpressionParser::lambda() {
  const Place start = place();
  expect("lambda");
  auto function =
      std::make_shared<ast::Function>(ast::Function{"<lambda>", start, start.line, start.line});
  parameters(*function, ":");
  const Place body = place();
  function->body.push_back({body, ast::Leave{ast::Jump::return_value, boxed(expression())}});
  return {start, ast::Lambda{std::move(function)}};
}

Expression ExpressionParser::expression() {
  Nesting nesting(*this);
  nesting.deepen();
  if (sees("lambda")) return lambda();
  const Place start = place();
  Expression value = logical(false);
  if (!accept("if")) return value;
  ast::Child condition = boxed(logical(false));
  expect("else");
  return {start,
          ast::Conditional{std::move(condition), boxed(std::move(value)), boxed(expression())}};
}

Expression ExpressionParser::logical(bool is_and) {
  const Place start = place();
  ast::Logical chain{is_and, {}};
  do {
    chain.operands.push_back(is_and ? negation() : logical(true));
  } while (accept(is_and ? "and" : "or"));
  if (chain.operands.size() == 1) return std::move(chain.operands[0]);
  return {start, std::move(chain)};
}

Expression ExpressionParser::negation() {
  const Place start = place();
  if (!accept("not")) return comparison();
  Nesting nesting(*this);
  nesting.deepen();
  return {start, ast::Unary{UnaryOperator::logical_not, boxed(negation())}};
}

std::optional<Operator> ExpressionParser::comparison_operator() {
  if (accept("is")) return accept("not") ? Operator::is_not : Operator::is;
  if (accept("in")) return Operator::in;
  if (accept("not")) {
    expect("in");
    return Operator::not_in;
  }
  for (const char* spelling : {"<", "<=", ">", ">=", "==", "!="}) {
    if (accept(spelling)) return find_operator(spelling);
  }
  return std::nullopt;
}

Expression ExpressionParser::comparison() {
  const Place start = place();
  ast::Comparison chain;
  chain.operands.push_back(binary(loosest));
  while (const auto op = comparison_operator()) {
    chain.operators.push_back(*op);
    chain.operands.push_back(binary(loosest));
  }
  if (chain.operators.empty()) return std::move(chain.operands[0]);
  return {start, std::move(chain)};
}

/// Precedence climbing. Each operator applies to the result so far and the next operand.
Expression ExpressionParser::binary(int lowest_precedence) {
  const Place start = place();
  ast::Binary chain;
  chain.operands.push_back(unary());
  while (precedence(peek()) >= lowest_precedence) {
    const int level = precedence(peek());
    chain.operators.push_back(find_operator(take().text).value_or(Operator::add));
    chain.operands.push_back(binary(level + 1));
  }
  if (chain.operators.empty()) return std::move(chain.operands[0]);
  return {start, std::move(chain)};
}

Expression ExpressionParser::unary() {
  const Place start = place();
  Nesting nesting(*this);
  // The most negative integer has no positive twin to negate.
  if (sees("-") && peek(1).kind == TokenKind::number && !sees("**", 2)) {
    take();
    return {start, number(true).node};
  }
  if (sees("-") || sees("+") || sees("~")) {
    nesting.deepen();
    const UnaryOperator op = sees("-")   ? UnaryOperator::negate
                             : sees("+") ? UnaryOperator::plus
                                         : UnaryOperator::invert;
    take();
    return {start, ast::Unary{op, boxed(unary())}};
  }
  Expression base = postfix();
  if (!accept("**")) return base;
  nesting.deepen();
  ast::Binary power{{}, {Operator::power}};
  power.operands.push_back(std::move(base));
  power.operands.push_back(unary());
  return {start, std::move(power)};
}

Expression ExpressionParser::postfix() {
  const Place start = place();
  Expression value = atom();
  for (Nesting nesting(*this); sees("(") || sees("[") || sees("."); nesting.deepen()) {
    if (accept("(")) {
      value = {start, call(std::move(value))};
    } else if (accept(".")) {
      value = {start, ast::Attribute{boxed(std::move(value)), name()}};
    } else {
      take();
      ast::Child inside = boxed(comma_separated([&] { return index(); }));
      value = {start, ast::Subscript{boxed(std::move(value)), std::move(inside)}};
      expect("]");
    }
  }
  return value;
}

ast::Call ExpressionParser::call(Expression callee) {
  ast::Call result{boxed(std::move(callee)), {}, {}};
  while (!sees(")")) {
    if (peek().kind == TokenKind::name && sees("=", 1)) {
      result.keywords.push_back(name());
      take();
    } else if (!result.keywords.empty() && !sees("**")) {
      fail(place(), "a positional argument cannot follow a keyword argument");
    }
    result.arguments.push_back(expression());
    if (sees("for")) unsupported("a generator expression (use a list comprehension)");
    if (!accept(",")) break;
  }
  expect(")");
  return result;
}

Expression ExpressionParser::index() {
  const Place start = place();
  const auto part = [&] { return sees_expression() ? boxed(expression()) : nullptr; };
  ast::Child first = sees(":") ? nullptr : boxed(expression());
  if (!accept(":")) return std::move(*first);
  ast::Child stop = part();
  return {start, ast::Slice{std::move(first), std::move(stop), accept(":") ? part() : nullptr}};
}

Expression ExpressionParser::atom() {
  const Place start = place();
  if (peek().kind == TokenKind::name) return {start, ast::Name{take().text}};
  if (peek().kind == TokenKind::number) return number(false);
  if (peek().kind == TokenKind::string) {
    std::string text;
    while (peek().kind == TokenKind::string) text += take().text;
    return {start, ast::Constant{make<String>(std::move(text))}};
  }
  if (accept("None")) return {start, ast::Constant{}};
  if (accept("True")) return {start, ast::Constant{true}};
  if (accept("False")) return {start, ast::Constant{false}};
  if (accept("(")) return bracketed(start, false);
  if (accept("[")) return bracketed(start, true);
  if (accept("{")) return {start, dict()};
  if (sees("*") || sees("**")) unsupported(fmt::format("unpacking with '{}'", peek().text));
  unexpected("an expression");
}

Expression ExpressionParser::number(bool negative) {
  const Place start = place();
  if (peek().text.ends_with('j')) unsupported("a complex number");
  const std::string& spelling = take().text;
  std::string digits = spelling;
  std::erase(digits, '_');
  const int prefix = digits.size() > 2 && digits[0] == '0' ? std::tolower(digits[1]) : 0;
  const int base = prefix == 'x' ? 16 : prefix == 'o' ? 8 : prefix == 'b' ? 2 : 10;
  if (base != 10) digits.erase(0, 2);
  const bool padded =
      base == 10 && digits[0] == '0' && digits.find_first_not_of('0') != std::string::npos;
  if (negative) digits.insert(0, "-");

  std::int64_t integer = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, integer, base);
  if (stop == end) {
    if (error != std::errc()) fail(start, "{} does not fit into a 64-bit integer", spelling);
    if (padded) fail(start, "an integer cannot start with 0; octal is written 0o17");
    return {start, ast::Constant{integer}};
  }
  const auto real = base == 10 ? parse_float(digits) : std::nullopt;
  if (!real) fail(start, "'{}' is no number", spelling);
  return {start, ast::Constant{*real}};
}

Expression ExpressionParser::bracketed(const Place& start, bool is_list) {
  const std::string_view closer = is_list ? "]" : ")";
  ast::Sequence sequence{is_list, {}};
  bool comma = true;
  while (comma && !sees(closer)) {
    sequence.items.push_back(expression());
    if (sees("for") && sequence.items.size() == 1) {
      if (!is_list) unsupported("a generator expression (use a list comprehension)");
      return {start, comprehension(std::move(sequence.items[0]))};
    }
    comma = accept(",");
  }
  expect(closer);
  if (!is_list && !comma && sequence.items.size() == 1) return std::move(sequence.items[0]);
  return {start, std::move(sequence)};
}

ast::Comprehension ExpressionParser::comprehension(Expression item) {
  ast::Comprehension result{boxed(std::move(item)), {}};
  for (Nesting nesting(*this); sees("for") || sees("if"); nesting.deepen()) {
    ast::Child target;
    if (take().text == "for") {
      target = boxed(loop_target());
      std::set<std::string> names;
      check_target(*target, names);
      expect("in");
    }
    result.clauses.push_back({std::move(target), boxed(logical(false))});
  }
  expect("]");
  return result;
}

ast::Dict ExpressionParser::dict() {
  ast::Dict result;
  while (!sees("}")) {
    result.keys.push_back(expression());
    if (sees(",") || sees("}") || sees("for")) unsupported("a set");
    expect(":");
    result.values.push_back(expression());
    if (sees("for")) unsupported("a dict comprehension");
    if (!accept(",")) break;
  }
  expect("}");
  return result;
}

}  // namespace sfjit::lang
