// sf.table and sf.tabulate. A table belongs to no trace, so it can be made outside a kernel.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "ir/table.hpp"
#include "trace/literal_event.hpp"

namespace sfjit::trace {

struct TableLiteral {
  std::shared_ptr<const ir::Table> entries;
  /// The first of each kind. They meet the policy in each trace that uses the table.
  std::vector<LiteralEvent> events;

  /// As a kernel sees it, which is not how narrowly its ints are kept.
  ElementType dtype() const {
    return entries->element() == ElementType::sf16 ? ElementType::sf16 : ElementType::int64;
  }
};

TableLiteral make_table(const Place& place, std::span<const sf::Literal> values);

/// The function's result for each sf16 value, from the lowest up.
TableLiteral tabulate(const Place& place, const std::function<sf::Literal(double)>& function);

}  // namespace sfjit::trace
