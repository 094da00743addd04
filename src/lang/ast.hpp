// The syntax tree. Runs of operators are flat lists, so its depth follows only the nesting.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "lang/operators.hpp"
#include "lang/value.hpp"
#include "support/place.hpp"

namespace sfjit::lang::ast {

struct Expression;
struct Statement;
struct Function;
using Child = std::unique_ptr<Expression>;
using Expressions = std::vector<Expression>;
using Block = std::vector<Statement>;

struct Constant {
  Value value;
};
struct Name {
  std::string name;
};
struct Unary {
  UnaryOperator op;
  Child operand;
};
/// `a op b op c`, from left to right.
struct Binary {
  Expressions operands;
  std::vector<Operator> operators;
};
struct Comparison : Binary {};
struct Logical {
  bool is_and;
  Expressions operands;
};
struct Conditional {
  Child condition, if_true, if_false;
};
struct Call {
  Child callee;
  Expressions arguments;
  std::vector<std::string> keywords;  // the names of the last arguments
};
struct Attribute {
  Child object;
  std::string name;
};
struct Subscript {
  Child object, index;
};
struct Slice {
  Child start, stop, step;  // each may be absent
};
struct Sequence {
  bool is_list;
  Expressions items;
};
struct Dict {
  Expressions keys, values;
};
/// `for target in source`, or `if source` where there is no target.
struct Clause {
  Child target, source;
};
struct Comprehension {
  Child item;
  std::vector<Clause> clauses;
};
struct Lambda {
  std::shared_ptr<const Function> function;
};

struct Expression {
  Place place;
  std::variant<Constant, Name, Unary, Binary, Comparison, Logical, Conditional, Call, Attribute,
               Subscript, Slice, Sequence, Dict, Comprehension, Lambda>
      node;
};

struct Evaluate {
  Expression value;
};
struct Assign {
  Expressions targets;
  Expression value;
};
struct Update {
  Expression target;
  Operator op;
  Expression value;
};
struct If {
  Expressions conditions;
  std::vector<Block> blocks;  // one for each condition, and perhaps one for `else`
};
struct While {
  Expression condition;
  Block body, otherwise;
};
struct For {
  Expression target, source;
  Block body, otherwise;
};
enum class Jump { none, break_loop, continue_loop, return_value };
/// `pass`, `break`, `continue` or `return`.
struct Leave {
  Jump jump;
  Child value;
};
struct Assert {
  Expression condition;
  Child message;
};
struct With {
  Expressions scopes;
  Block body;
};
struct Define {
  Expressions decorators;
  std::shared_ptr<const Function> function;
};
struct Import {
  std::string what, as;  // "math" or "fractions.Fraction"
};

struct Statement {
  Place place;
  std::variant<Evaluate, Assign, Update, If, While, For, Leave, Assert, With, Define, Import> node;
};

struct Parameter {
  std::string name;
  Place place;
  bool is_constexpr = false;
  Child fallback{};
};

struct Function {
  std::string name;
  Place place;
  int first_line = 0, last_line = 0;  // decorators included
  std::vector<Parameter> parameters{};
  std::set<std::string> locals{};
  Block body{};
};

}  // namespace sfjit::lang::ast
