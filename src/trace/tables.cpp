#include "trace/tables.hpp"

#include <algorithm>

#include "ir/verifier.hpp"

namespace sfjit::trace {
namespace {

class CodeTable {
 public:
  explicit CodeTable(const Place& place) : place_(place) {}

  /// `name` says which number it is, and is called only for a message.
  template <class Name>
  void add(const sf::Literal& value, bool is_reported, Name name) {
    if (is_bool(value)) fail(place_, "a table holds numbers, and {} is a bool", name());
    const Quantized result = quantize(value);
    codes_.push_back(result.code);
    unrounded_.push_back(result.code + rounded_off(value, result.code));
    if (is_reported && result.event != HostEvent::none &&
        std::ranges::count(events_, result.event, &LiteralEvent::event) == 0)
      events_.push_back({result.event, describe(result, name()), place_});
  }

  TableLiteral finish(bool is_function) && {
    return {std::make_shared<const ir::Table>(codes_, /*holds_codes=*/true, std::move(unrounded_),
                                              is_function),
            std::move(events_)};
  }

 private:
  const Place& place_;
  std::vector<std::int64_t> codes_;
  std::vector<double> unrounded_;
  std::vector<LiteralEvent> events_;
};

bool is_within_one(const sf::Literal& value) {
  const auto codes = bracket(value);
  return codes && codes->floor >= -code_scale && codes->ceiling <= code_scale;
}

}  // namespace

TableLiteral make_table(const Place& place, std::span<const sf::Literal> values) {
  ir::check_table_size(std::ssize(values), place);
  if (std::ranges::all_of(values, is_integer)) {
    std::vector<std::int64_t> ints(values.size());
    std::ranges::transform(values, ints.begin(), integer_value);
    std::vector<double> reals;
    if (std::ranges::any_of(values, is_fixed))
      std::ranges::transform(values, std::back_inserter(reals), sf::unrounded);
    return {std::make_shared<const ir::Table>(ints, /*holds_codes=*/false, std::move(reals)), {}};
  }
  CodeTable table(place);
  for (std::size_t at = 0; at < values.size(); ++at) {
    table.add(values[at], /*is_reported=*/true,
              [&] { return fmt::format("the value {} at index {}", to_string(values[at]), at); });
  }
  return std::move(table).finish(/*is_function=*/false);
}

TableLiteral tabulate(const Place& place, const std::function<sf::Literal(double)>& function) {
  CodeTable table(place);
  for (std::int32_t code = -sf::max_code; code <= sf::max_code; ++code) {
    const sf::Literal result = function(static_cast<double>(code) / code_scale);
    table.add(result, !is_within_one(result), [&] {
      return fmt::format("the function's result {}, at {},", to_string(result),
                         format_code(static_cast<std::int16_t>(code)));
    });
  }
  return std::move(table).finish(/*is_function=*/true);
}

}  // namespace sfjit::trace
