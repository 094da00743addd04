// sf.table and sf.tabulate, and what they give.
#pragma once

#include "lang/native.hpp"
#include "trace/tables.hpp"

namespace sfjit::lang {

struct Table final : Object {
  explicit Table(trace::TableLiteral constants) : constants(std::move(constants)) {}

  std::string type_name() const override { return "table"; }
  std::string repr(Context& context) const override;
  Value attribute(Context& context, const std::string& name) override;
  Value item(Context& context, const Value& index) override;
  void set_item(Context& context, const Value& index, const Value& value) override;
  std::optional<std::int64_t> length() const override { return constants.entries->size(); }

  const trace::TableLiteral constants;
};

Value fixed(Call& call);
Value table(Call& call);
Value tabulate(Call& call);

}  // namespace sfjit::lang
