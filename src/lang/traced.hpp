// Attributes and subscripts of traced values, pointers and shared tiles.
#pragma once

#include "lang/value.hpp"
#include "trace/tracer.hpp"

namespace sfjit::lang {

/// A pointer or a shared tile.
struct Memory final : Object {
  explicit Memory(const trace::Address& address) : address(address) {}
  std::string type_name() const override { return address.shared ? "shared tile" : "pointer"; }
  Value item(Context& context, const Value& index) override;
  void set_item(Context& context, const Value& index, const Value& value) override;

  const trace::Address address;
};

Value traced_attribute(Context& context, const Value& value, const std::string& name);
Value traced_item(Context& context, const Value& value, const Value& index);

}  // namespace sfjit::lang
