// The symbolic values that a C++ kernel is written in. Each operator and function here records
// one op of the kernel that the calling thread is tracing; docs/semantics.md gives their meaning.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <source_location>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "sfjit/number.hpp"

namespace sf {

/// The user's line, which errors and faults name. Leave such parameters to their default.
using Here = std::source_location;

namespace detail {

/// A traced value, or a literal where `trace` is 0.
struct Term {
  std::uint64_t trace = 0;
  std::int32_t id = 0;
  Literal literal;
};

enum class Space : std::uint8_t { buffer, shared, table };

/// Some memory of one trace, and perhaps an offset into it.
struct Address {
  std::uint64_t trace = 0;
  std::int32_t memory = 0;
  Space space = Space::buffer;
  std::optional<Term> offset;
};

/// Part of each handle, so that a loop can tell when its body replaces one from outside.
class Age {
 public:
  Age() noexcept;
  Age(const Age&) noexcept : Age() {}
  Age& operator=(const Age&) noexcept;
  ~Age();

 private:
  std::uint64_t loops_before_;
};

template <class>
inline constexpr bool never = false;

}  // namespace detail

/// A traced sf16, int or bool tile.
class Value {
 public:
  Value() = default;

  Shape shape(Here here = Here::current()) const;
  /// As in NumPy, -1 included.
  Value reshape(const Shape& shape, Here here = Here::current()) const;
  /// `v[:, None]`
  Value column(Here here = Here::current()) const;
  /// `v[None, :]`
  Value row(Here here = Here::current()) const;
  Value transpose(Here here = Here::current()) const;

  template <std::integral T>
  explicit operator T() const {
    static_assert(detail::never<T>,
                  "lockstep rule: all lanes run the same ops, so a traced value is no condition "
                  "and no loop bound. Use sf::where, sf::Predicate or sf::fori_loop.");
    return T{};
  }

 private:
  friend struct Internals;
  friend class Operand;
  detail::Term term_;
  detail::Age age_;
};

/// A traced value or a host number, with the line where it was used.
class Operand {
 public:
  Operand(const Value& value, Here here = Here::current()) : term_(value.term_), here_(here) {}
  template <std::convertible_to<Literal> T>
  Operand(const T& number, Here here = Here::current()) : term_{0, 0, number}, here_(here) {}

 private:
  friend struct Internals;
  detail::Term term_;
  Here here_;
};

Value operator+(const Operand& a, const Operand& b);
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
/// On ints, this is the language's `//`: it rounds toward minus infinity.
Value operator/(const Operand& a, const Operand& b);
/// The result takes the divisor's sign.
Value operator%(const Operand& a, const Operand& b);
Value operator&(const Operand& a, const Operand& b);
Value operator|(const Operand& a, const Operand& b);
Value operator^(const Operand& a, const Operand& b);
Value operator<<(const Operand& a, const Operand& count);
Value operator>>(const Operand& a, const Operand& count);
Value operator<(const Operand& a, const Operand& b);
Value operator<=(const Operand& a, const Operand& b);
Value operator>(const Operand& a, const Operand& b);
Value operator>=(const Operand& a, const Operand& b);
Value operator==(const Operand& a, const Operand& b);
Value operator!=(const Operand& a, const Operand& b);
Value operator-(const Operand& a);
Value operator~(const Operand& a);
Value& operator+=(Value& a, const Operand& b);
Value& operator-=(Value& a, const Operand& b);
Value& operator*=(Value& a, const Operand& b);
Value& operator/=(Value& a, const Operand& b);

/// `p[k]`: the value loaded there and then, or the target of `p[k] = v`.
class Element : public Value {
 public:
  Element(const Element&) = default;
  ~Element() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator): a store has no result.
  void operator=(const Operand& value) &&;
  void operator=(const Element& value) && { std::move(*this) = Operand(value); }
  // NOLINTEND(misc-unconventional-assign-operator)
  void operator+=(const Operand& value) &&;
  void operator-=(const Operand& value) &&;
  void operator*=(const Operand& value) &&;
  void operator/=(const Operand& value) &&;

  /// After `auto v = p[k]`, `v` is an ordinary variable: assigning to it stores nothing.
  Element& operator=(const Element&) & = default;
  Element& operator=(const Value& value) & {
    Value::operator=(value);
    return *this;
  }

 private:
  friend struct Internals;
  Element() = default;

  detail::Address base_, address_;
  std::vector<detail::Term> indices_;
  Here here_;
};

/// A kernel's buffer parameter, perhaps with an offset added.
class Pointer {
 public:
  Element operator[](const Operand& offset) const;

 private:
  friend struct Internals;
  detail::Address address_;
  detail::Age age_;
};

Pointer operator+(const Pointer& pointer, const Operand& offset);
Pointer operator-(const Pointer& pointer, const Operand& offset);
Pointer& operator+=(Pointer& pointer, const Operand& offset);
Pointer& operator-=(Pointer& pointer, const Operand& offset);

/// Scratch for one program, zero at its start.
class Shared {
 public:
  Element operator[](const Operand& offset) const;
  Element operator()(const Operand& row, const Operand& column) const;

 private:
  friend struct Internals;
  detail::Address address_;
};

/// Constants that a kernel can index. It belongs to no trace, so any number of kernels may use it.
class Table {
 public:
  Value operator[](const Operand& index) const;
  std::int64_t size() const;

 private:
  friend struct Internals;
  Table() = default;
  std::shared_ptr<const void> table_;
};

/// A host function of one sf16 value, as a table of all its results.
class Tabulated {
 public:
  Value operator()(const Operand& value) const;

 private:
  friend struct Internals;
  Tabulated() = default;
  std::shared_ptr<const void> table_;
};

/// Until the end of the scope, only the lanes where the mask holds touch memory and count events.
class Predicate {
 public:
  [[nodiscard]] explicit Predicate(const Operand& mask);
  ~Predicate();
  Predicate(const Predicate&) = delete;
  Predicate& operator=(const Predicate&) = delete;
};

Value program_id(int axis = 0, Here here = Here::current());
Value block_idx(int axis = 0, Here here = Here::current());
Value num_programs(int axis = 0, Here here = Here::current());
Value thread_idx(int axis = 0, Here here = Here::current());
std::int64_t block_dim(int axis = 0, Here here = Here::current());
Value arange(std::int64_t start, std::int64_t end, Here here = Here::current());

/// The type of a tile is sf16 or int64.
Value full(const Shape& shape, const Operand& value, ElementType type = ElementType::sf16);
Value zeros(const Shape& shape, Here here = Here::current());
Value zeros(const Shape& shape, ElementType type, Here here = Here::current());
Value sf16(const Operand& value);

Value load(const Pointer& pointer, const Operand& mask = true, const Operand& other = 0,
           Here here = Here::current());
void store(const Pointer& pointer, const Operand& value, const Operand& mask = true);
Shared shared(const Shape& shape, Here here = Here::current());
Shared shared(const Shape& shape, ElementType type, Here here = Here::current());
void barrier(Here here = Here::current());

/// 1 to 65536 constants: ints if all are integers, and otherwise sf16.
Table table(const std::vector<Literal>& values, Here here = Here::current());
template <class Numbers>
Table table(const Numbers& values, Here here = Here::current()) {
  return table(std::vector<Literal>(std::begin(values), std::end(values)), here);
}
/// Calls the function for every sf16 value, there and then.
Tabulated tabulate(const std::function<Literal(double)>& function, Here here = Here::current());

Value fma(const Operand& a, const Operand& b, const Operand& c);
Value sqrt(const Operand& a);
Value abs(const Operand& a);
Value maximum(const Operand& a, const Operand& b);
Value minimum(const Operand& a, const Operand& b);
Value where(const Operand& mask, const Operand& a, const Operand& b);
Value to_code(const Operand& a);
Value from_code(const Operand& a);
Value clamp(const Operand& a, const Operand& low, const Operand& high);
/// The int `a / 2^shift` as a code: rounded to nearest, ties upward, and clamped.
Value narrow(const Operand& a, int shift);
/// An sf16 value times a factor that may exceed 1.
Value scale(const Operand& a, const Literal& factor);
Value bit_length(const Operand& a);
Value isqrt(const Operand& a);
Value cdiv(const Operand& a, const Operand& b);
/// `a / b` rounded up, on positive host integers.
constexpr std::int64_t cdiv(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

Value sum(const Operand& a, std::optional<int> axis = {}, bool keepdims = false);
Value max(const Operand& a, std::optional<int> axis = {}, bool keepdims = false);
Value min(const Operand& a, std::optional<int> axis = {}, bool keepdims = false);
Value argmax(const Operand& a, std::optional<int> axis = {}, bool keepdims = false);
Value argmin(const Operand& a, std::optional<int> axis = {}, bool keepdims = false);
Value cumsum(const Operand& a, int axis = 0);
Value dot(const Operand& a, const Operand& b, const Operand& acc = 0);

namespace detail {

/// What a loop carries: as it goes in, and as it comes out.
using Given = std::variant<Operand, Pointer>;
using Carried = std::variant<Value, Pointer>;
template <class Initial>
using CarryOf = std::conditional_t<std::same_as<Initial, Pointer>, Pointer, Value>;

using LoopBody = std::function<std::vector<Given>(const Value&, const std::vector<Carried>&)>;
std::vector<Carried> loop(const Operand& lower, const Operand& upper, const LoopBody& body,
                          const std::vector<Given>& initial);

template <class Carry, class Body>
Carry loop_with_one(const Operand& lower, const Operand& upper, Body& body, const Given& initial) {
  const auto step = [&](const Value& i, const std::vector<Carried>& carry) {
    return std::vector<Given>{Given(body(i, std::get<Carry>(carry[0])))};
  };
  return std::get<Carry>(loop(lower, upper, step, {initial})[0]);
}

}  // namespace detail

/// `carry = body(i, carry)` for `i` in `lower..upper-1`, traced once and kept as a loop.
template <std::invocable<Value, Value> Body>
Value fori_loop(const Operand& lower, const Operand& upper, Body body, const Operand& initial) {
  return detail::loop_with_one<Value>(lower, upper, body, initial);
}

/// The same with a pointer, which must keep its buffer.
template <class Body, std::same_as<Pointer> Initial>
Pointer fori_loop(const Operand& lower, const Operand& upper, Body body, const Initial& initial) {
  return detail::loop_with_one<Pointer>(lower, upper, body, initial);
}

/// The same with several carries: `body(i, a, b, ...)` returns a tuple of as many. It gives an
/// array of values, or a tuple if there is a pointer among them.
template <class Body, class... Initial>
auto fori_loop(const Operand& lower, const Operand& upper, Body body,
               const std::tuple<Initial...>& initial) {
  using Carries = std::conditional_t<(std::same_as<Initial, Pointer> || ...),
                                     std::tuple<detail::CarryOf<Initial>...>,
                                     std::array<Value, sizeof...(Initial)>>;
  const auto given = [](const auto&... each) {
    return std::vector<detail::Given>{detail::Given(each)...};
  };
  const auto typed = [](const std::vector<detail::Carried>& all) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return Carries{std::get<detail::CarryOf<Initial>>(all[I])...};
    }(std::index_sequence_for<Initial...>{});
  };
  const auto step = [&](const Value& i, const std::vector<detail::Carried>& carry) {
    const auto call = [&](const auto&... each) { return body(i, each...); };
    return std::apply(given, std::apply(call, typed(carry)));
  };
  return typed(detail::loop(lower, upper, step, std::apply(given, initial)));
}

/// The same with no carry.
template <std::invocable<Value> Body>
void fori_loop(const Operand& lower, const Operand& upper, Body body) {
  const auto step = [&](const Value& i, const std::vector<detail::Carried>&) {
    body(i);
    return std::vector<detail::Given>{};
  };
  detail::loop(lower, upper, step, {});
}

}  // namespace sf
