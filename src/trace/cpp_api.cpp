// sfjit/trace.hpp: each call goes to a builder for the trace of the calling thread.
#include "support/float_mode.hpp"
#include "trace/active_trace.hpp"

using sf::Internals;
using sfjit::ir::Opcode;
using sfjit::trace::ActiveTrace;
using sfjit::trace::Address;
using sfjit::trace::Builder;
using sfjit::trace::constants_of;
using sfjit::trace::handle_to;
using sfjit::trace::Item;
using sfjit::trace::Recording;
using sfjit::trace::Subscript;

using sfjit::trace::Term;

namespace {

thread_local std::uint64_t loops_begun = 0;
/// The least sf::detail::Age that was assigned to or destroyed since the innermost loop began.
thread_local std::uint64_t oldest_replaced = UINT64_MAX;

Builder at(const sf::Here& here) {
  const sfjit::Place place = ActiveTrace::place(here);
  Recording* const recording = ActiveTrace::recording();
  if (!recording) sfjit::fail(place, "sf:: operations work only inside a kernel's body");
  return {*recording, place};
}

Builder at(const sf::Operand& operand) { return at(Internals::here(operand)); }

template <class T>
const Term& term(const T& value) {
  return Internals::term(value);
}

std::vector<Term> terms_of(const std::vector<sf::Operand>& operands) {
  std::vector<Term> terms;
  terms.reserve(operands.size());
  for (const sf::Operand& each : operands) terms.push_back(term(each));
  return terms;
}

std::vector<Item> items_of(const std::vector<sf::detail::Given>& given) {
  std::vector<Item> items;
  for (const sf::detail::Given& each : given) {
    const auto* pointer = std::get_if<sf::Pointer>(&each);
    items.push_back(pointer ? Item(Internals::address(*pointer))
                            : term(std::get<sf::Operand>(each)));
  }
  return items;
}

std::vector<sf::detail::Carried> carried_from(const std::vector<Item>& items) {
  std::vector<sf::detail::Carried> carried;
  for (const Item& each : items) {
    if (const auto* address = std::get_if<Address>(&each)) {
      carried.emplace_back(handle_to<sf::Pointer>(*address));
    } else {
      carried.emplace_back(handle_to(std::get<Term>(each)));
    }
  }
  return carried;
}

template <class... Rest>
sf::Value record(Opcode opcode, const sf::Operand& first, const Rest&... rest) {
  return handle_to(at(first).apply(opcode, {term(first), term(rest)...}));
}

sf::Value reduce(Opcode opcode, const sf::Operand& a, std::optional<int> axis, bool keepdims) {
  return handle_to(at(a).reduce(opcode, term(a), axis, keepdims));
}

sf::Element element(const Address& base, const std::vector<sf::Operand>& indices) {
  Builder builder = at(indices[0]);
  auto result = Internals::make<sf::Element>();
  Internals::here(result) = Internals::here(indices[0]);
  Internals::base(result) = base;
  Internals::indices(result) = terms_of(indices);
  Internals::address(result) = builder.element(base, Internals::indices(result));
  Internals::term(result) = builder.load(Internals::address(result));
  return result;
}

/// As in the language, the store of `p[k] += v` forms its own address.
void store_again(const sf::Element& target, const sf::Value& value) {
  Builder builder = at(Internals::here(target));
  builder.store(builder.element(Internals::base(target), Internals::indices(target)), term(value));
}

sf::Pointer moved(Opcode opcode, const sf::Pointer& pointer, const sf::Operand& offset) {
  return handle_to<sf::Pointer>(
      at(offset).pointer_arithmetic(opcode, Internals::address(pointer), term(offset)));
}

}  // namespace

namespace sf {

Shape Value::shape(Here here) const {
  const auto sizes = at(here).type_of(term_).shape.sizes();
  return {sizes.begin(), sizes.end()};
}

Value Value::reshape(const Shape& shape, Here here) const {
  return handle_to(at(here).reshape(term_, shape));
}

Value Value::column(Here here) const {
  if (shape(here).empty()) return row(here);
  return handle_to(
      at(here).subscript(term_, std::array{Subscript::whole_axis, Subscript::new_axis}));
}

Value Value::row(Here here) const {
  return handle_to(at(here).subscript(term_, std::array{Subscript::new_axis}));
}

Value Value::transpose(Here here) const { return handle_to(at(here).transpose(term_)); }

Value operator+(const Operand& a, const Operand& b) { return record(Opcode::add, a, b); }
Value operator-(const Operand& a, const Operand& b) { return record(Opcode::sub, a, b); }
Value operator*(const Operand& a, const Operand& b) { return record(Opcode::mul, a, b); }
Value operator%(const Operand& a, const Operand& b) { return record(Opcode::mod, a, b); }
Value operator&(const Operand& a, const Operand& b) { return record(Opcode::bit_and, a, b); }
Value operator|(const Operand& a, const Operand& b) { return record(Opcode::bit_or, a, b); }
Value operator^(const Operand& a, const Operand& b) { return record(Opcode::bit_xor, a, b); }
Value operator<<(const Operand& a, const Operand& count) { return record(Opcode::shl, a, count); }
Value operator>>(const Operand& a, const Operand& count) { return record(Opcode::shr, a, count); }
Value operator<(const Operand& a, const Operand& b) { return record(Opcode::lt, a, b); }
Value operator<=(const Operand& a, const Operand& b) { return record(Opcode::le, a, b); }
Value operator>(const Operand& a, const Operand& b) { return record(Opcode::gt, a, b); }
Value operator>=(const Operand& a, const Operand& b) { return record(Opcode::ge, a, b); }
Value operator==(const Operand& a, const Operand& b) { return record(Opcode::eq, a, b); }
Value operator!=(const Operand& a, const Operand& b) { return record(Opcode::ne, a, b); }
Value operator-(const Operand& a) { return record(Opcode::neg, a); }
Value operator~(const Operand& a) { return record(Opcode::bit_not, a); }

Value operator/(const Operand& a, const Operand& b) {
  const Term& typed = sfjit::trace::is_traced(term(a)) ? term(a) : term(b);
  const bool on_ints =
      sfjit::trace::is_traced(typed) && at(a).type_of(typed).dtype == sfjit::ir::DType::integer;
  return record(on_ints ? Opcode::floordiv : Opcode::div, a, b);
}

Value& operator+=(Value& a, const Operand& b) { return a = Operand(a, Internals::here(b)) + b; }
Value& operator-=(Value& a, const Operand& b) { return a = Operand(a, Internals::here(b)) - b; }
Value& operator*=(Value& a, const Operand& b) { return a = Operand(a, Internals::here(b)) * b; }
Value& operator/=(Value& a, const Operand& b) { return a = Operand(a, Internals::here(b)) / b; }

// NOLINTNEXTLINE(misc-unconventional-assign-operator): a store has no result.
void Element::operator=(const Operand& value) && {
  auto builder = at(here_);
  if (term(value).trace != term(*this).trace || term(value).id != term(*this).id) {
    builder.retract(term(*this));
  }
  builder.store(address_, term(value));
}

void Element::operator+=(const Operand& value) && {
  store_again(*this, Operand(*this, here_) + value);
}
void Element::operator-=(const Operand& value) && {
  store_again(*this, Operand(*this, here_) - value);
}
void Element::operator*=(const Operand& value) && {
  store_again(*this, Operand(*this, here_) * value);
}
void Element::operator/=(const Operand& value) && {
  store_again(*this, Operand(*this, here_) / value);
}

Element Pointer::operator[](const Operand& offset) const { return element(address_, {offset}); }
Element Shared::operator[](const Operand& offset) const { return element(address_, {offset}); }

Element Shared::operator()(const Operand& row, const Operand& column) const {
  return element(address_, {row, column});
}

Value Table::operator[](const Operand& index) const {
  auto builder = at(index);
  return handle_to(builder.load(builder.advance(builder.table(constants_of(*this)), term(index))));
}

std::int64_t Table::size() const { return constants_of(*this).entries->size(); }

Value Tabulated::operator()(const Operand& value) const {
  return handle_to(at(value).look_up(constants_of(*this), term(value)));
}

Table table(const std::vector<Literal>& values, Here here) {
  const sfjit::Place place = ActiveTrace::place(here);
  return handle_to<Table>(sfjit::trace::make_table(place, values), place);
}

Tabulated tabulate(const std::function<Literal(double)>& function, Here here) {
  const sfjit::DefaultFloatMode float_mode;
  const sfjit::Place place = ActiveTrace::place(here);
  if (!function) sfjit::fail(place, "sf::tabulate needs a function");
  return handle_to<Tabulated>(sfjit::trace::tabulate(place, function), place);
}

Pointer operator+(const Pointer& pointer, const Operand& offset) {
  return moved(Opcode::add, pointer, offset);
}

Pointer operator-(const Pointer& pointer, const Operand& offset) {
  return moved(Opcode::sub, pointer, offset);
}

Pointer& operator+=(Pointer& pointer, const Operand& offset) { return pointer = pointer + offset; }
Pointer& operator-=(Pointer& pointer, const Operand& offset) { return pointer = pointer - offset; }

Predicate::Predicate(const Operand& mask) { at(mask).enter_predicate(term(mask)); }

Predicate::~Predicate() { ActiveTrace::leave_predicate(); }

Value program_id(int axis, Here here) { return handle_to(at(here).program_id(axis)); }
Value block_idx(int axis, Here here) { return program_id(axis, here); }
Value num_programs(int axis, Here here) { return handle_to(at(here).num_programs(axis)); }
Value thread_idx(int axis, Here here) { return handle_to(at(here).thread_idx(axis)); }
std::int64_t block_dim(int axis, Here here) { return at(here).block_dim(axis); }

Value arange(std::int64_t start, std::int64_t end, Here here) {
  return handle_to(at(here).arange(start, end));
}

Value full(const Shape& shape, const Operand& value, ElementType type) {
  return handle_to(at(value).full(shape, term(value), type));
}

Value zeros(const Shape& shape, Here here) { return full(shape, Operand(0, here)); }
Value zeros(const Shape& shape, ElementType type, Here here) {
  return full(shape, Operand(0, here), type);
}
Value sf16(const Operand& value) { return full({}, value); }

Value load(const Pointer& pointer, const Operand& mask, const Operand& other, Here here) {
  return handle_to(at(here).load(Internals::address(pointer), term(mask), term(other)));
}

void store(const Pointer& pointer, const Operand& value, const Operand& mask) {
  at(value).store(Internals::address(pointer), term(value), term(mask));
}

Shared shared(const Shape& shape, Here here) { return shared(shape, ElementType::sf16, here); }
Shared shared(const Shape& shape, ElementType type, Here here) {
  return handle_to<Shared>(at(here).shared(shape, type));
}
void barrier(Here here) { at(here).barrier(); }

Value fma(const Operand& a, const Operand& b, const Operand& c) {
  return record(Opcode::fma, a, b, c);
}
Value sqrt(const Operand& a) { return record(Opcode::sqrt, a); }
Value abs(const Operand& a) { return record(Opcode::abs, a); }
Value maximum(const Operand& a, const Operand& b) { return record(Opcode::maximum, a, b); }
Value minimum(const Operand& a, const Operand& b) { return record(Opcode::minimum, a, b); }
Value to_code(const Operand& a) { return record(Opcode::to_code, a); }
Value from_code(const Operand& a) { return record(Opcode::from_code, a); }
Value bit_length(const Operand& a) { return record(Opcode::bit_length, a); }
Value isqrt(const Operand& a) { return record(Opcode::isqrt, a); }
Value narrow(const Operand& a, int shift) { return record(Opcode::narrow, a, Operand(shift)); }
Value scale(const Operand& a, const Literal& factor) {
  return handle_to(at(a).scale(term(a), sfjit::trace::literal(factor)));
}
Value clamp(const Operand& a, const Operand& low, const Operand& high) {
  return handle_to(at(a).clamp(term(a), term(low), term(high)));
}
Value cdiv(const Operand& a, const Operand& b) { return handle_to(at(a).cdiv(term(a), term(b))); }

Value where(const Operand& mask, const Operand& a, const Operand& b) {
  return record(Opcode::where, mask, a, b);
}

Value sum(const Operand& a, std::optional<int> axis, bool keepdims) {
  return reduce(Opcode::sum, a, axis, keepdims);
}
Value max(const Operand& a, std::optional<int> axis, bool keepdims) {
  return reduce(Opcode::max, a, axis, keepdims);
}
Value min(const Operand& a, std::optional<int> axis, bool keepdims) {
  return reduce(Opcode::min, a, axis, keepdims);
}
Value argmax(const Operand& a, std::optional<int> axis, bool keepdims) {
  return reduce(Opcode::argmax, a, axis, keepdims);
}
Value argmin(const Operand& a, std::optional<int> axis, bool keepdims) {
  return reduce(Opcode::argmin, a, axis, keepdims);
}
Value cumsum(const Operand& a, int axis) { return reduce(Opcode::cumsum, a, axis, false); }
Value dot(const Operand& a, const Operand& b, const Operand& acc) {
  return record(Opcode::dot, a, b, acc);
}

std::vector<detail::Carried> detail::loop(const Operand& lower, const Operand& upper,
                                          const LoopBody& body, const std::vector<Given>& initial) {
  const auto step = [&](const Term& index, const std::vector<Item>& carry) {
    return items_of(body(handle_to(index), carried_from(carry)));
  };
  const std::uint64_t loops_before = loops_begun++,
                      outer = std::exchange(oldest_replaced, UINT64_MAX);
  const std::vector<Item> results =
      at(lower).loop(term(lower), term(upper), step, items_of(initial));
  if (oldest_replaced <= loops_before &&
      !at(lower).retraces_alike(term(lower), term(upper), step, items_of(initial)))
    sfjit::trace::refuse_outer_state(ActiveTrace::place(Internals::here(lower)), "a variable");
  oldest_replaced = std::min(oldest_replaced, outer);
  return carried_from(results);
}

detail::Age::Age() noexcept : loops_before_(loops_begun) {}

detail::Age::~Age() { oldest_replaced = std::min(oldest_replaced, loops_before_); }

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment, cert-oop54-cpp): it copies nothing.
detail::Age& detail::Age::operator=(const Age&) noexcept {
  oldest_replaced = std::min(oldest_replaced, loops_before_);
  return *this;
}

}  // namespace sf
