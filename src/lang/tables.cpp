#include "lang/tables.hpp"

#include <fmt/format.h>

#include "ir/verifier.hpp"
#include "lang/library.hpp"
#include "lang/objects.hpp"

namespace sfjit::lang {
namespace {

using trace::Builder;
using trace::Term;

/// A table that is made inside a kernel meets the policy there and then.
trace::TableLiteral declared(Context& context, trace::TableLiteral constants) {
  if (context.is_tracing()) context.builder().table(constants);
  return constants;
}

Value fixed_items(Context& context, const Value& values, int shift) {
  const Context::Descent descent(context);
  if (const auto number = values.literal()) return Value::fixed(sf::fixed(*number, shift));
  const auto* sequence = values.object<Sequence>();
  if (!sequence)
    context.fail("sf.fixed takes a host number or a list of them, not {}", values.type_name());
  Values ints;
  for (const Value& item : context.items(values)) ints.push_back(fixed_items(context, item, shift));
  return make<Sequence>(std::move(ints), sequence->is_list);
}

sf::Literal result_at(Context& context, const Value& function, double x) {
  const Place place = context.place;
  try {
    const Value result = context.call(function, {{x}});
    if (const auto number = result.literal()) return *number;
    context.fail("the function must give a host number, not {}", result.type_name());
  } catch (const sf::CompileError& error) {
    const std::string why =
        fmt::format("sf.tabulate calls its function for every sf16 value, and this was for {}",
                    format_code(static_cast<std::int16_t>(x * code_scale)));
    throw sf::CompileError(fmt::format("{}\n{}:{}:{}: {}", error.what(), place.location().file,
                                       place.line, place.column, why),
                           error.location());
  }
}

}  // namespace

std::string Table::repr(Context&) const {
  const ir::Table& entries = *constants.entries;
  return fmt::format("<table of {} {}>", entries.size(),
                     to_string(ir::dtype_of(entries.element())));
}

Value Table::attribute(Context& context, const std::string& name) {
  if (name != "dtype") return Object::attribute(context, name);
  return dtype_value(context, constants.dtype());
}

Value Table::item(Context& context, const Value& index) {
  if (index.object<Sequence>())
    context.fail("a table takes one index; write t[row * columns + column]");
  return context.compute({&index, 1}, [&](Builder& builder, std::span<const Term> terms) {
    return builder.load(builder.advance(builder.table(constants), terms[0]));
  });
}

void Table::set_item(Context& context, const Value&, const Value&) {
  Builder builder = context.builder();
  builder.store(builder.table(constants), {});  // which it refuses
}

Value fixed(Call& call) {
  const auto shift = std::clamp<std::int64_t>(call.integer(1, "the shift"), INT32_MIN, INT32_MAX);
  try {
    return fixed_items(call.context, call[0], static_cast<int>(shift));
  } catch (const sf::LaunchError& error) {
    call.context.fail("{}", error.what());
  }
}

Value table(Call& call) {
  Context& context = call.context;
  ir::check_table_size(context.iterable(call[0]).length().value_or(0), context.place);
  std::vector<sf::Literal> values;
  for (const Value& item : context.items(call[0])) {
    const auto number = item.literal();
    if (!number)
      context.fail("a table holds host numbers, and the item at index {} is {}", values.size(),
                   item.type_name());
    values.push_back(*number);
  }
  return make<Table>(declared(context, trace::make_table(context.place, values)));
}

Value tabulate(Call& call) {
  Context& context = call.context;
  const Place place = context.place;
  const Value function = call[0];
  const trace::TableLiteral results = declared(
      context, trace::tabulate(place, [&](double x) { return result_at(context, function, x); }));
  return make<Native>("tabulated(value)", "A host function of one sf16 value, by its table.",
                      [results](Call& use) {
                        return use.context.compute(
                            std::array{use[0]}, [&](Builder& builder, std::span<const Term> terms) {
                              return builder.look_up(results, terms[0]);
                            });
                      });
}

}  // namespace sfjit::lang
