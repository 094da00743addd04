// sf::Builder: it turns handles into the terms and addresses of the builder in src/trace.
#include "sfjit/builder.hpp"

#include <algorithm>
#include <set>

#include "files/text.hpp"
#include "runtime/api/helper.hpp"
#include "runtime/api/scalars.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "support/float_mode.hpp"
#include "trace/active_trace.hpp"
#include "trace/habits.hpp"

namespace sf {
namespace {

using namespace sfjit;
using trace::ActiveTrace;
using trace::Address;
using trace::handle_to;
using trace::Term;
using Item = Builder::Item;
using Terms = std::span<const Term>;

Place place_of(const Builder& here) {
  return {std::static_pointer_cast<const Source>(Internals::source(Internals::file(here))),
          Internals::line(here), Internals::column(here),
          std::static_pointer_cast<const Place>(Internals::caller(here))};
}

trace::Builder at(const Builder& here) {
  trace::Recording* const recording = ActiveTrace::recording();
  if (!recording) here.fail("this works only inside a kernel");
  return {*recording, place_of(here)};
}

trace::Item unwrap(const Builder& here, const Item& item) {
  return std::visit(
      [&]<class T>(const T& held) -> trace::Item {
        if constexpr (std::same_as<T, Value>) {
          return Internals::term(held);
        } else if constexpr (std::same_as<T, Pointer> || std::same_as<T, Shared>) {
          return Internals::address(held);
        } else if constexpr (std::same_as<T, Table>) {
          return at(here).table(trace::constants_of(held));
        } else if constexpr (std::same_as<T, Scalar>) {
          return trace::literal(held.value());
        } else {
          return trace::literal(held);
        }
      },
      item);
}

Item wrap(const trace::Item& item) {
  if (const auto* address = std::get_if<Address>(&item)) return handle_to<Pointer>(*address);
  const Term& term = std::get<Term>(item);
  return trace::is_traced(term) ? Item(handle_to(term)) : integer_value(term.literal);
}

Term term(const Builder& here, const Item& item) {
  return trace::value_of(place_of(here), unwrap(here, item));
}

template <class Items, class Convert>
auto each(const Items& items, Convert convert) {
  std::vector<decltype(convert(items[0]))> converted;
  for (const auto& item : items) converted.push_back(convert(item));
  return converted;
}

std::vector<Term> terms(const Builder& here, const std::vector<Item>& items) {
  return each(items, [&](const Item& item) { return term(here, item); });
}

std::vector<trace::Item> unwrap(const Builder& here, const std::vector<Item>& items) {
  return each(items, [&](const Item& item) { return unwrap(here, item); });
}

trace::LoopBody unwrap(const Builder& here, const Builder::LoopBody& body) {
  return [&](const Term& index, const std::vector<trace::Item>& carry) {
    return unwrap(here, body(handle_to(index), each(carry, wrap)));
  };
}

bool is_memory(const Item& item) {
  return std::holds_alternative<Pointer>(item) || std::holds_alternative<Shared>(item) ||
         std::holds_alternative<Table>(item);
}

/// Records the formula, or outside a kernel works it out.
Item compute(const Builder& here, const std::vector<Item>& operands,
             const trace::Formula& formula) {
  if (Builder::is_tracing()) {
    trace::Builder builder = at(here);
    return wrap(formula(builder, terms(here, operands)));
  }
  const DefaultFloatMode float_mode;
  const auto scalars = each(operands, [&](const Item& item) {
    return runtime::ScalarOperand{term(here, item), std::holds_alternative<Scalar>(item)};
  });
  return std::visit([](const auto& result) { return Item(result); },
                    runtime::compute_on_scalars(place_of(here), scalars, formula));
}

/// An `sf.` function that is several ops.
struct Compound {
  std::string_view name;
  std::size_t arity;
  Term (*formula)(trace::Builder&, Terms);
};

constexpr auto compounds = std::to_array<Compound>({
    {"cdiv", 2, [](trace::Builder& builder, Terms x) { return builder.cdiv(x[0], x[1]); }},
    {"clamp", 3, [](trace::Builder& builder, Terms x) { return builder.clamp(x[0], x[1], x[2]); }},
    {"scale", 2, [](trace::Builder& builder, Terms x) { return builder.scale(x[0], x[1]); }},
    {"sf16", 1, [](trace::Builder& builder, Terms x) { return builder.full({}, x[0]); }},
});

const ir::OpInfo& op_named(const Builder& here, std::string_view name,
                           std::initializer_list<ir::OpClass> classes) {
  const auto* const found = std::ranges::find(ir::op_table, name, &ir::OpInfo::name);
  if (found == ir::op_table.end() || std::ranges::count(classes, found->op_class) == 0)
    here.fail(fmt::format("there is no such op as '{}'", name));
  return *found;
}

Address address_of(const Builder& here, const Item& memory, const std::vector<Item>& indices) {
  if (!is_memory(memory)) here.fail("only a pointer, a shared tile or a table has elements");
  return at(here).element(std::get<Address>(unwrap(here, memory)), terms(here, indices));
}

trace::Parameter declare(const Builder::Parameter& given) {
  trace::Parameter parameter{.name = given.name, .fallback = given.fallback};
  if (given.is_constexpr) parameter.accepts = trace::any_constexpr;
  if (!given.fallback) return parameter;
  const auto& value = Internals::value(*given.fallback);
  const auto* const text = std::get_if<std::string_view>(&value);
  if (std::holds_alternative<const Buffer*>(value) ||
      std::holds_alternative<const HostArray*>(value) || (text && !given.is_constexpr))
    fail({}, "the default of '{}' must be a number{}", given.name,
         given.is_constexpr ? " or a string" : "");
  if (text) {
    const auto copy = std::make_shared<const std::string>(*text);
    parameter.fallback = *copy;
    parameter.fallback_owner = copy;
  }
  return parameter;
}

}  // namespace

SourceFile::SourceFile(std::string name, std::string_view text)
    : source_(make_source(std::move(name), text, text.size())) {}

Kernel Builder::define(std::string name, const std::vector<Parameter>& parameters, bool takes_block,
                       std::function<void(std::span<const Symbol>)> body) {
  trace::Definition definition{std::move(name), each(parameters, declare), takes_block};
  const std::vector<std::string> names = trace::names_of(definition.parameters);
  if (std::set(names.begin(), names.end()).size() != names.size())
    sfjit::fail({}, "'{}' needs a different name for each parameter", definition.name);
  if (!body) sfjit::fail({}, "'{}' needs a body", definition.name);
  trace::set_body(definition, trace::cpp_body(std::move(body)));
  return runtime::KernelState::wrap(std::move(definition));
}

bool Builder::is_tracing() { return ActiveTrace::recording() != nullptr; }

std::optional<std::string> Builder::instead_of_function(std::string_view name) {
  return trace::instead_of_function(name);
}

std::optional<std::string> Builder::instead_of_method(std::string_view name) {
  return trace::instead_of_method(name);
}

Builder::Builder(SourceFile file, int line, int column)
    : file_(std::move(file)), line_(line), column_(column) {}

Builder Builder::called_at(const Builder& call) const {
  Builder inside = *this;
  inside.caller_ = std::make_shared<const Place>(place_of(call));
  return inside;
}

void Builder::fail(std::string_view cause) const { sfjit::fail(place_of(*this), "{}", cause); }

void Builder::refuse_jump(std::string_view jump) const {
  trace::refuse_jump(place_of(*this), jump);
}

Item Builder::apply(std::string_view op, const std::vector<Item>& operands) const {
  const auto check_arity = [&](std::size_t arity) {
    if (operands.size() != arity)
      fail(fmt::format("'{}' takes {}, not {}", op, counted(arity, "operand"), operands.size()));
  };
  if (const auto* const found = std::ranges::find(compounds, op, &Compound::name);
      found != compounds.end()) {
    check_arity(found->arity);
    return compute(*this, operands, found->formula);
  }
  const ir::OpInfo& info = op_named(*this, op, {ir::OpClass::elementwise, ir::OpClass::dot});
  check_arity(info.arity());
  if (operands.size() == 2 && std::ranges::any_of(operands, is_memory))
    return wrap(at(*this).pointer_arithmetic(info.opcode, unwrap(*this, operands[0]),
                                             unwrap(*this, operands[1])));
  return compute(*this, operands,
                 [&](trace::Builder& builder, Terms x) { return builder.apply(info.opcode, x); });
}

Value Builder::reduce(std::string_view op, const Item& value, std::optional<std::int64_t> axis,
                      bool keepdims) const {
  const ir::Opcode opcode = op_named(*this, op, {ir::OpClass::reduction}).opcode;
  return handle_to(at(*this).reduce(opcode, term(*this, value), axis, keepdims));
}

Value Builder::program_id(std::int64_t axis) const { return handle_to(at(*this).program_id(axis)); }
Value Builder::num_programs(std::int64_t axis) const {
  return handle_to(at(*this).num_programs(axis));
}
Value Builder::thread_idx(std::int64_t axis) const { return handle_to(at(*this).thread_idx(axis)); }
std::int64_t Builder::block_dim(std::int64_t axis) const { return at(*this).block_dim(axis); }

Value Builder::arange(std::int64_t start, std::int64_t end) const {
  return handle_to(at(*this).arange(start, end));
}

Value Builder::full(const Shape& shape, const Item& value, ElementType type) const {
  return handle_to(at(*this).full(shape, term(*this, value), type));
}

Shape Builder::shape(const Value& value) const {
  const auto sizes = at(*this).type_of(term(*this, value)).shape.sizes();
  return {sizes.begin(), sizes.end()};
}

std::string Builder::type(const Value& value) const {
  return to_string(at(*this).type_of(term(*this, value)));
}

Value Builder::reshape(const Value& value, const Shape& shape) const {
  return handle_to(at(*this).reshape(term(*this, value), shape));
}

Value Builder::transpose(const Value& value) const {
  return handle_to(at(*this).transpose(term(*this, value)));
}

Value Builder::subscript(const Value& value, const std::vector<Subscript>& parts) const {
  return handle_to(at(*this).subscript(term(*this, value), parts));
}

Shared Builder::shared(const Shape& shape, ElementType type) const {
  return handle_to<Shared>(at(*this).shared(shape, type));
}

Table Builder::table(const std::vector<Literal>& values) const {
  return handle_to<Table>(trace::make_table(place_of(*this), values), place_of(*this));
}

Tabulated Builder::tabulate(const std::function<Literal(double)>& function) const {
  const DefaultFloatMode float_mode;
  if (!function) fail("sf.tabulate needs a function");
  return handle_to<Tabulated>(trace::tabulate(place_of(*this), function), place_of(*this));
}

Item Builder::look_up(const Tabulated& function, const Item& value) const {
  return compute(*this, {value}, [&](trace::Builder& builder, Terms x) {
    return builder.look_up(trace::constants_of(function), x[0]);
  });
}

Value Builder::load(const Item& pointer, const Item& mask, const Item& other) const {
  trace::Builder builder = at(*this);
  return handle_to(
      builder.load(builder.pointer(unwrap(*this, pointer)), term(*this, mask), term(*this, other)));
}

void Builder::store(const Item& pointer, const Item& value, const Item& mask) const {
  trace::Builder builder = at(*this);
  builder.store(builder.pointer(unwrap(*this, pointer)), term(*this, value), term(*this, mask));
}

Item Builder::element(const Item& memory, const std::vector<Item>& indices) const {
  const auto* const constants = std::get_if<Table>(&memory);
  if (!constants) return handle_to(at(*this).load(address_of(*this, memory, indices)));
  return compute(*this, indices, [&](trace::Builder& builder, Terms x) {
    return builder.load(builder.element(builder.table(trace::constants_of(*constants)), x));
  });
}

void Builder::set_element(const Item& memory, const std::vector<Item>& indices,
                          const Item& value) const {
  at(*this).store(address_of(*this, memory, indices), term(*this, value));
}

ElementType Builder::element_type(const Item& memory) const {
  if (const auto* table = std::get_if<Table>(&memory)) return trace::constants_of(*table).dtype();
  if (!is_memory(memory)) fail("only a pointer, a shared tile or a table has a dtype");
  return at(*this).element_type(std::get<Address>(unwrap(*this, memory)));
}

Helper::Object Builder::call(const Helper& helper, const Helper::Object::List& arguments,
                             const Helper::Named& named) const {
  return runtime::call_helper(helper, place_of(*this), arguments, named);
}

void Builder::barrier() const { at(*this).barrier(); }

bool Builder::enter_predicate(const Item& mask) const {
  return at(*this).enter_predicate(term(*this, mask));
}

void Builder::leave_predicate() const { ActiveTrace::leave_predicate(); }

std::vector<Item> Builder::loop(const Item& lower, const Item& upper, const LoopBody& body,
                                const std::vector<Item>& initial) const {
  return each(at(*this).loop(term(*this, lower), term(*this, upper), unwrap(*this, body),
                             unwrap(*this, initial)),
              wrap);
}

bool Builder::retraces_alike(const Item& lower, const Item& upper, const LoopBody& body,
                             const std::vector<Item>& initial) const {
  return at(*this).retraces_alike(term(*this, lower), term(*this, upper), unwrap(*this, body),
                                  unwrap(*this, initial));
}

void Builder::refuse_outer_state(std::string_view state) const {
  trace::refuse_outer_state(place_of(*this), state);
}

}  // namespace sf
