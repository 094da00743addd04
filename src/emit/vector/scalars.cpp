#include "emit/vector/scalars.hpp"

#include <algorithm>

#include "support/wrapping.hpp"

namespace sfjit::emit {
namespace {

// A loop may write this many lanes past a tile's end, which also keeps tiles aligned.
constexpr std::int64_t tile_padding = 32;

Scalar bare(const Scalar& a) { return {0, a.symbol}; }
Scalar shifted(const Scalar& a, std::int64_t by) { return {wrapping_add(a.offset, by), a.symbol}; }

}  // namespace

Scalar Scalars::append(Symbol symbol) {
  symbols_.push_back(std::move(symbol));
  return {0, static_cast<int>(symbols_.size() - 1)};
}

Scalar Scalars::expression(std::string pattern, std::vector<Scalar> operands, int element_bytes) {
  const auto [entry, is_new] = known_.try_emplace({pattern, operands});
  if (!is_new) return entry->second;
  Symbol symbol{Symbol::Kind::expression, element_bytes, std::move(pattern), std::move(operands)};
  for (const Scalar& operand : symbol.operands) {
    if (!operand.is_constant()) symbol.size += symbols_[operand.symbol].size;
  }
  if (element_bytes != 0 && !symbol.operands.empty())
    symbol.tiles = symbols_[symbol.operands[0].symbol].tiles;
  return entry->second = append(std::move(symbol));
}

Scalar Scalars::fixed(std::string text, int element_bytes) {
  return derived(std::move(text), {}, element_bytes);
}

Scalar Scalars::derived(std::string pattern, std::vector<Scalar> operands, int element_bytes) {
  const bool is_fixed = std::ranges::all_of(operands, [&](const Scalar& operand) {
    return operand.is_constant() || symbols_[operand.symbol].is_fixed;
  });
  const Scalar result = expression(std::move(pattern), std::move(operands), element_bytes);
  symbols_[result.symbol].is_fixed = is_fixed;
  return result;
}

Scalar Scalars::test(std::string pattern, std::vector<Scalar> operands) {
  const Scalar result = derived(std::move(pattern), std::move(operands));
  symbols_[result.symbol].is_test = true;
  return result;
}

Scalar Scalars::variable() { return append({Symbol::Kind::variable}); }

Scalar Scalars::pointer_variable(const std::vector<Scalar>& choices) {
  Symbol symbol{Symbol::Kind::variable, symbols_[choices[0].symbol].element_bytes};
  for (const Scalar& choice : choices) {
    const std::vector<int>& tiles = symbols_[choice.symbol].tiles;
    symbol.tiles.insert(symbol.tiles.end(), tiles.begin(), tiles.end());
  }
  return append(std::move(symbol));
}

Scalar Scalars::tile(std::int64_t elements, int element_bytes) {
  tile_sizes_.push_back((round_up(elements, tile_padding) + tile_padding) * element_bytes);
  return append(
      {Symbol::Kind::tile, element_bytes, {}, {}, {static_cast<int>(tile_sizes_.size() - 1)}});
}

Scalar Scalars::add(const Scalar& a, const Scalar& b) {
  if (a.is_constant()) return shifted(b, a.offset);
  if (b.is_constant()) return shifted(a, b.offset);
  const Scalar sum = derived("{0} + {1}", {bare(a), bare(b)}, symbols_[a.symbol].element_bytes);
  return shifted(sum, wrapping_add(a.offset, b.offset));
}

Scalar Scalars::sub(const Scalar& a, const Scalar& b) {
  const std::int64_t offset = wrapping_sub(a.offset, b.offset);
  if (a.symbol == b.symbol) return offset;
  return shifted(b.is_constant() ? bare(a) : derived("{0} - {1}", {bare(a), bare(b)}), offset);
}

Scalar Scalars::mul(const Scalar& a, const Scalar& b) {
  if (!b.is_constant()) return a.is_constant() ? mul(b, a) : derived("{0} * {1}", {a, b});
  const std::int64_t offset = wrapping_mul(a.offset, b.offset);
  if (a.is_constant() || b == 0) return offset;
  return shifted(b == 1 ? bare(a) : derived("{0} * {1}", {bare(a), b}), offset);
}

Scalar Scalars::distance(const Scalar& a, const Scalar& b) {
  // Where both add the same offset to their buffers, the distance is the same in every program.
  const auto parts = [&](const Scalar& pointer) {
    const Symbol& symbol = symbols_[pointer.symbol];
    if (symbol.operands.empty()) return std::pair(bare(pointer), Scalar(pointer.offset));
    return std::pair(symbol.operands[0], shifted(symbol.operands[1], pointer.offset));
  };
  const auto [a_start, a_offset] = parts(a);
  const auto [b_start, b_offset] = parts(b);
  const Scalar starts =
      a_start == b_start ? 0 : derived("sf_distance({0}, {1})", {a_start, b_start});
  return add(starts, sub(a_offset, b_offset));
}

Scalar Scalars::both(const Scalar& a, const Scalar& b) {
  if (a == 0 || b == 1 || a == b) return a;
  return a == 1 || b == 0 ? b : test("{0} && {1}", {a, b});
}

Scalar Scalars::either(const Scalar& a, const Scalar& b) {
  if (a == 1 || b == 0 || a == b) return a;
  return a == 0 || b == 1 ? b : test("{0} || {1}", {a, b});
}

Scalar Scalars::negation(const Scalar& a) {
  return a.is_constant() ? Scalar(a == 0) : test("!{0}", {a});
}

Scalar Scalars::equal(const Scalar& a, const Scalar& b) {
  return a.symbol == b.symbol ? Scalar(a == b) : test("{0} == {1}", {a, b});
}

Scalar Scalars::below(const Scalar& a, const Scalar& b, bool strict) {
  if (a.is_constant() && b.is_constant())
    return strict ? a.offset < b.offset : a.offset <= b.offset;
  return test(strict ? "{0} < {1}" : "{0} <= {1}", {a, b});
}

Scalar Scalars::unsigned_below(const Scalar& a, const Scalar& b, bool strict) {
  if (a.is_constant() && b.is_constant()) {
    const auto x = static_cast<std::uint64_t>(a.offset), y = static_cast<std::uint64_t>(b.offset);
    return strict ? x < y : x <= y;
  }
  return test(strict ? "(uint64_t){0} < (uint64_t){1}" : "(uint64_t){0} <= (uint64_t){1}", {a, b});
}

}  // namespace sfjit::emit
