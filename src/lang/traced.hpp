// Attributes and subscripts of traced values, pointers and shared tiles.
#pragma once

#include "lang/value.hpp"
#include "trace/builder.hpp"

namespace sfjit::lang {

/// A pointer or a shared tile.
struct Memory final : Object {
  explicit Memory(const trace::Address& address) : address(address) {}
  std::string type_name() const override {
    return address.space == trace::Space::shared ? "shared tile" : "pointer";
  }
  Value attribute(Context& context, const std::string& name) override;
  Value item(Context& context, const Value& index) override;
  void set_item(Context& context, const Value& index, const Value& value) override;

  const trace::Address address;
};

/// `sf.predicate(mask)`, for a `with`.
class Predicate final : public Object {
 public:
  explicit Predicate(const trace::Term& mask) : mask_(mask) {}
  std::string type_name() const override { return "predicate"; }
  std::shared_ptr<void> enter(Context& context) override;
  /// Once it has been entered: whether it may hold some lanes back.
  bool is_selective() const { return is_selective_; }

 private:
  trace::Term mask_;
  bool is_selective_ = true;
};

Value traced_attribute(Context& context, const Value& value, const std::string& name);
Value traced_item(Context& context, const Value& value, const Value& index);

}  // namespace sfjit::lang
