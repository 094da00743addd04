// The scalar expressions of vector C. They fold constants and share equal terms, and the writer
// defines each where it is first needed, so an unused one costs nothing.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace sfjit::emit {

/// A symbol plus a constant, or a constant alone. Bools are 0 or 1, and pointers count elements.
struct Scalar {
  static constexpr int no_symbol = -1;

  std::int64_t offset = 0;
  int symbol = no_symbol;

  Scalar(std::int64_t constant = 0, int symbol = no_symbol) : offset(constant), symbol(symbol) {}
  bool is_constant() const { return symbol == no_symbol; }
  auto operator<=>(const Scalar&) const = default;
};

struct Symbol {
  enum class Kind { expression, variable, tile };

  Kind kind = Kind::expression;
  int element_bytes = 0;  // of what it points to; 0 if it is no pointer
  std::string pattern{};  // over {0}, {1}, ...
  std::vector<Scalar> operands{};
  std::vector<int> tiles{};  // those that it may point into
  bool is_test = false;      // whether it is a comparison, or made of them
  bool is_fixed = false;     // whether it is the same in every program, and cannot trap
  int size = 1;              // of the expression, written out in full
};

class Scalars {
 public:
  const Symbol& operator[](int symbol) const { return symbols_[symbol]; }
  /// In bytes.
  const std::vector<std::int64_t>& tile_sizes() const { return tile_sizes_; }

  /// An expression with no side effects, which is therefore free to move.
  Scalar expression(std::string pattern, std::vector<Scalar> operands = {}, int element_bytes = 0);
  /// One that is the same in every program, as a kernel's argument is.
  Scalar fixed(std::string text, int element_bytes = 0);
  /// One that is the same in every program if its operands are, and cannot trap.
  Scalar derived(std::string pattern, std::vector<Scalar> operands, int element_bytes = 0);
  /// The same, for a comparison.
  Scalar test(std::string pattern, std::vector<Scalar> operands);
  Scalar variable();
  /// A pointer variable that will hold one of `choices`.
  Scalar pointer_variable(const std::vector<Scalar>& choices);
  /// A pointer to a new block of scratch.
  Scalar tile(std::int64_t elements, int element_bytes);

  /// Also a pointer plus an int.
  Scalar add(const Scalar& a, const Scalar& b);
  Scalar sub(const Scalar& a, const Scalar& b);
  Scalar mul(const Scalar& a, const Scalar& b);
  /// How many elements the pointer `a` lies after `b`.
  Scalar distance(const Scalar& a, const Scalar& b);
  Scalar both(const Scalar& a, const Scalar& b);
  Scalar either(const Scalar& a, const Scalar& b);
  Scalar negation(const Scalar& a);
  Scalar equal(const Scalar& a, const Scalar& b);
  /// `a < b`, or `a <= b` unless strict.
  Scalar below(const Scalar& a, const Scalar& b, bool strict);
  Scalar unsigned_below(const Scalar& a, const Scalar& b, bool strict);

 private:
  Scalar append(Symbol symbol);

  std::vector<Symbol> symbols_;
  std::map<std::pair<std::string, std::vector<Scalar>>, Scalar> known_;
  std::vector<std::int64_t> tile_sizes_;
};

}  // namespace sfjit::emit
