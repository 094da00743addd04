// The term of a contraction's sum, as signed products.
#pragma once

#include "loops/function.hpp"

namespace sfjit::passes::contractions {

/// The most that a sum in 32-bit lanes may reach. It leaves room for a rounding term.
inline constexpr Interval narrow_sum = Interval::up_to(0x7F000000);

/// One that is no product has no `b`.
struct Product {
  loops::Expr a, b;
  bool is_subtracted;
};

/// A least or a greatest has one, without its floor.
std::vector<Product> products_of(loops::Graph& graph, const loops::Contraction::Sum& sum);
/// The lower limit that each term of a least or a greatest has, and its result may as well. Or
/// null.
loops::Expr floor_of(const loops::Contraction::Sum& sum);

/// The same as products of 16-bit factors, or none.
std::vector<Product> as_narrow_products(loops::Graph& graph, const Product& product);
/// Whether it adds up nothing but those.
bool has_narrow_products(loops::Graph& graph, const loops::Contraction::Sum& sum);

}  // namespace sfjit::passes::contractions
