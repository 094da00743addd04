// The body of a generated kernel, one random statement at a time.
#include <algorithm>

#include "tools/fuzz/codecs.hpp"
#include "tools/fuzz/idioms.hpp"
#include "tools/fuzz/small_programs.hpp"
#include "tools/fuzz/sums.hpp"

namespace sfjit::fuzz {
namespace {

using ir::DType;

class Statements {
 public:
  explicit Statements(Draft& draft) : d_(draft), random_(draft.random) {}

  void kernel(std::int64_t count) {
    if (d_.layout.lanes() <= d_.limits.usual_lanes) d_.shared_type = random_.pick(d_.layout.types);
    if (random_.percent(30))
      d_.shared.push_back(d_.next().shared({d_.layout.lanes()}, d_.shared_type));
    if (!d_.layout.summed.empty()) {
      generate_sum(d_);
      if (random_.percent(80)) return;
    }
    load();
    block(d_.layout.has_idioms ? count / 4 + 1 : count);
    if (random_.percent(90)) store();
  }

 private:
  void block(std::int64_t count) {
    for (; count > 0; --count) {
      try {
        statement();
      } catch (const sf::LaunchError&) {
        continue;  // its shapes came out too large; the ops that it did make stay, unused
      }
    }
  }

  void statement() {
    if (d_.layout.has_idioms && random_.percent(60)) return generate_idiom(d_, predicates_ > 0);
    struct Choice {
      int weight;
      void (Statements::*make)();
    };
    constexpr auto choices = std::to_array<Choice>({{24, &Statements::code_arithmetic},
                                                    {4, &Statements::table_load},
                                                    {12, &Statements::int_arithmetic},
                                                    {4, &Statements::division},
                                                    {7, &Statements::logic},
                                                    {12, &Statements::load},
                                                    {10, &Statements::store},
                                                    {5, &Statements::shared_access},
                                                    {3, &Statements::rearrange},
                                                    {6, &Statements::reduce},
                                                    {4, &Statements::dot},
                                                    {5, &Statements::predicated},
                                                    {4, &Statements::loop}});
    std::int64_t ticket = random_.between(0, 99);
    const auto* const chosen = std::ranges::find_if(
        choices, [&](const Choice& choice) { return (ticket -= choice.weight) < 0; });
    (this->*chosen->make)();
  }

  /// Any elementwise op from the table whose result can have this type.
  void from_table(DType result) {
    std::vector<const ir::OpInfo*> rows;
    const auto allows = [](std::string_view letters, DType type) {
      return std::ranges::any_of(letters,
                                 [&](char letter) { return ir::dtype_of(letter) == type; });
    };
    for (const ir::OpInfo& row : ir::op_table) {
      const char letter = row.signature.back();
      const bool gives = letter == 'T' ? allows(row.types, result) : ir::dtype_of(letter) == result;
      if (row.op_class == ir::OpClass::elementwise && gives && !ir::Op{row.opcode}.is_division())
        rows.push_back(&row);
    }
    const ir::OpInfo& row = *random_.pick(rows);
    const DType variable =
        ir::is_comparison(row.opcode) ? random_.pick({DType::sf16, DType::integer}) : result;
    const std::size_t traced = row.opcode == Opcode::where
                                   ? 1
                                   : random_.between(0, static_cast<std::int64_t>(row.arity()) - 1);
    std::vector<Term> operands;
    for (std::size_t at = 0; at < row.arity(); ++at) {
      const DType type = row.signature[at] == 'T' ? variable : ir::dtype_of(row.signature[at]);
      operands.push_back(at == traced ? d_.value(type) : d_.operand(type));
    }
    const bool shifts = row.opcode == Opcode::shl || row.opcode == Opcode::shr;
    if (shifts || row.opcode == Opcode::narrow) {
      const Term fixed = literal(random_.pick({0, 1, 2, 3, 6, 15, 16, 17, 31, 33, 63}));
      operands[1] = shifts && random_.percent(50) ? traced_count() : fixed;
    }
    d_.keep(d_.next().apply(row.opcode, operands));
  }

  /// Of a shift: within a lane's width, around its ends, or anything at all.
  Term traced_count() {
    const Term any = random_.percent(25) ? d_.stride : d_.value(DType::integer);
    if (random_.percent(25)) return any;
    const Term small = d_.op(Opcode::mod, {any, literal(random_.pick({4, 16, 17, 33, 70}))});
    return random_.percent(25) ? d_.op(Opcode::sub, {small, literal(2)}) : small;
  }

  /// Often straight from one buffer to another.
  void apply_table(const trace::TableLiteral& results) {
    if (random_.percent(40)) return d_.keep(d_.next().look_up(results, d_.value(DType::sf16)));
    const bool is_masked = random_.percent(60);
    const Term at = random_.percent(70) ? d_.own : d_.op(Opcode::add, {d_.own, d_.stride});
    if (is_masked) d_.next().enter_predicate(generate_mask(d_));
    const Term found = d_.next().look_up(results, d_.load(d_.buffers[0], at));
    d_.store(d_.buffers[out_buffer], d_.own, found);
    if (is_masked) d_.recording.leave_predicate();
  }

  void table_load() {
    const bool holds_codes = random_.percent(50), is_whole = holds_codes && random_.percent(40);
    const std::int64_t size =
        is_whole ? 2 * sf::max_code + 1 : random_.pick({1, 2, 7, 20, 64, 100, 300, 1024, 1100});
    const int bits = holds_codes ? random_.pick({8, 16}) : random_.pick({3, 16, 17, 32, 64});
    std::vector<std::int64_t> entries(size);
    for (std::int64_t& entry : entries)
      entry =
          std::max<std::int64_t>(random_.any_int(bits), holds_codes ? -sf::max_code : INT64_MIN);
    const trace::TableLiteral constants{std::make_shared<const ir::Table>(entries, holds_codes),
                                        {}};
    if (is_whole) return apply_table(constants);

    Term offset = random_.pick({d_.own, d_.wide(d_.value(DType::sf16)), d_.value(DType::integer),
                                literal(random_.between(0, size - 1))});
    Term mask = literal(true);
    if (trace::is_traced(offset) && !random_.percent(3 * d_.limits.unguarded_chance)) {
      switch (random_.between(0, 2)) {
        case 0: offset = d_.op(Opcode::mod, {offset, literal(size)}); break;
        case 1: offset = d_.next().clamp(offset, literal(0), literal(size - 1)); break;
        default: mask = d_.guarded(mask, offset, literal(size));
      }
    }
    d_.keep(d_.next().load(d_.here().advance(d_.here().table(constants), offset), mask));
    if (!holds_codes) expose_int();
  }

  void code_arithmetic() { from_table(DType::sf16); }
  void logic() { from_table(DType::boolean); }

  void int_arithmetic() {
    if (random_.percent(40)) d_.keep(d_.op(Opcode::to_code, {d_.value(DType::sf16)}));
    if (random_.percent(5)) d_.keep(d_.next().num_programs(random_.between(0, 2)));
    from_table(DType::integer);
    expose_int();
  }

  /// Brings the latest int's low or high bits into sf16, where a store can show them.
  void expose_int() {
    if (random_.percent(40)) return;
    Term shown = d_.scope[static_cast<std::size_t>(DType::integer)].back();
    if (random_.percent(50)) shown = d_.op(Opcode::mod, {shown, literal(32749)});
    d_.keep(d_.clamped(shown));
  }

  void division() {
    Term divisor = literal(
        random_.pick<std::int64_t>({1, 2, 3, 7, 64, 1000, 32768, 100000, -1, -4, INT64_MAX}));
    if (random_.percent(45)) {
      divisor = d_.value(DType::integer);
      if (!random_.percent(6 * d_.limits.unguarded_chance))
        divisor = d_.op(Opcode::bit_or, {divisor, literal(1)});
    }
    d_.keep(
        d_.op(random_.pick({Opcode::floordiv, Opcode::mod}), {d_.value(DType::integer), divisor}));
    expose_int();
  }

  void load() {
    const std::int64_t buffer = random_.between(0, buffer_count - 1);
    const Target target = buffer_target(d_, d_.layout.independent && buffer == out_buffer);
    const Term other = random_.percent(50) ? literal(0) : d_.operand(DType::sf16);
    d_.keep(d_.load(d_.buffers[buffer], target.offset, target.mask, other));
  }

  void store() {
    const std::int64_t buffer = d_.layout.independent || random_.percent(60)
                                    ? out_buffer
                                    : random_.between(0, buffer_count - 1);
    const Target target = buffer_target(d_, d_.layout.independent || random_.percent(30));
    const Term value = d_.value(DType::sf16);
    if (random_.percent(85)) return d_.store(d_.buffers[buffer], target.offset, value, target.mask);
    // Only a load shows what a pass or a proof believes of a store that depends on the data.
    const Term chosen = d_.op(Opcode::bit_and, {d_.value(DType::boolean), target.mask});
    d_.store(d_.buffers[buffer], target.offset, value, chosen);
    d_.keep(d_.load(d_.buffers[buffer], target.offset, target.mask));
  }

  void shared_access() {
    if (d_.shared.empty()) return code_arithmetic();
    const Term value = d_.value(DType::sf16);
    if (random_.percent(70)) d_.store(d_.shared[0], shared_offset(d_), value);
    if (random_.percent(40)) d_.next().barrier();
    d_.keep(d_.load(d_.shared[0], shared_offset(d_)));
  }

  sf::Shape shape_of(const Term& value) const {
    const auto sizes = d_.here().type_of(value).shape.sizes();
    return {sizes.begin(), sizes.end()};
  }

  /// The same lanes in another order.
  void rearrange() {
    const Term value =
        d_.value(random_.pick({DType::sf16, DType::sf16, DType::integer, DType::boolean}));
    const sf::Shape shape = shape_of(value);
    const Term matrix = d_.next().reshape(value, {shape.empty() ? 1 : random_.pick(shape), -1});
    d_.keep(d_.here().reshape(d_.next().transpose(matrix), shape));
  }

  void reduce() {
    const DType type = random_.percent(60) ? DType::sf16 : DType::integer;
    const Term value = d_.value(type);
    const sf::Shape shape = shape_of(value);
    const Opcode opcode =
        random_.pick({Opcode::sum, Opcode::sum, Opcode::max, Opcode::min, Opcode::argmax,
                      Opcode::argmin, Opcode::cumsum, Opcode::cumsum});
    const bool is_scan = opcode == Opcode::cumsum;
    if (shape.empty() && is_scan) return;
    std::optional<std::int64_t> axis;
    if (!shape.empty() && (is_scan || random_.percent(70)))
      axis = random_.between(0, std::ssize(shape) - 1);
    const Term result = d_.next().reduce(opcode, value, axis, /*keeps_axes=*/axis && !is_scan);
    d_.keep(result);
    if (d_.here().type_of(result).dtype == DType::integer) expose_int();
  }

  /// A matrix straight from a buffer, by rows or by columns.
  Term loaded_matrix(std::int64_t rows, std::int64_t columns, DType type) {
    const bool by_columns = random_.percent(30);
    if (by_columns) std::swap(rows, columns);
    const Term row = d_.here().reshape(d_.next().arange(0, rows), {rows, 1});
    const Term start = d_.op(Opcode::mul, {row, random_.percent(50) ? d_.pitch : literal(columns)});
    const Term offset = d_.op(Opcode::add, {start, d_.next().arange(0, columns)});
    const Term mask = d_.guarded(literal(true), offset, d_.count);
    const Term codes = d_.load(d_.buffers[random_.between(0, 1)], offset, mask);
    const Term matrix = type == DType::sf16 ? codes : d_.wide(codes);
    return by_columns ? d_.next().transpose(matrix) : matrix;
  }

  void dot() {
    constexpr std::int64_t most_macs = 1 << 17;
    const std::int64_t columns = d_.layout.columns(), rows = d_.layout.lanes() / columns;
    const DType type = random_.pick({DType::sf16, DType::integer});
    const ElementType element = type == DType::sf16 ? ElementType::sf16 : ElementType::int64;
    const auto matrix = [&] {
      return d_.here().reshape(d_.next().full(d_.layout.tile, d_.value(type), element),
                               {rows, columns});
    };
    Term a, b;
    if (predicates_ == 0 && random_.percent(60)) {
      const std::int64_t depth = std::min(random_.pick<std::int64_t>({1, 2, 5, 16, 33, 33, 300}),
                                          most_macs / d_.layout.lanes());
      a = loaded_matrix(rows, depth, type);
      b = loaded_matrix(depth, columns, type);
    } else {
      if (rows * d_.layout.lanes() > most_macs) return;
      const Term left = matrix(), right = d_.here().transpose(matrix());
      a = d_.op(Opcode::dot, {left, right, literal(0)});
      b = matrix();
    }
    const Term start = d_.layout.tile.size() < 3 ? d_.operand(type) : matrix();
    d_.keep(d_.here().reshape(d_.op(Opcode::dot, {a, b, start}), d_.layout.tile));
    if (type == DType::integer) expose_int();
  }

  void nested_block() {
    ++depth_;
    block(random_.between(1, 4));
    --depth_;
  }

  void predicated() {
    if (depth_ == d_.limits.deepest_nesting) return;
    const Term mask = generate_mask(d_);
    d_.next().enter_predicate(mask);
    ++predicates_;
    nested_block();
    if (random_.percent(50)) store();
    --predicates_;
    d_.recording.leave_predicate();
  }

  /// A value of the carry's type and shape.
  Term next_carry(const Term& carry) {
    const ir::Type type = d_.here().type_of(carry);
    if (type.dtype == DType::integer && random_.percent(60)) {
      return d_.op(random_.pick({Opcode::add, Opcode::sub}),
                   {carry, random_.percent(50) ? d_.stride : literal(random_.between(0, 40))});
    }
    const Term other = d_.value(type.dtype);
    if (d_.here().type_of(other) == type && random_.percent(50)) return other;
    const bool fits = d_.here().type_of(other).shape.broadcasts_to(type.shape);
    return d_.op(type.dtype == DType::boolean ? Opcode::bit_xor : Opcode::add,
                 {carry, fits ? other : carry});
  }

  /// It is small, though a proof may not see that.
  Term bound_from_data() {
    const Term any = d_.operand(DType::integer);
    Term bound = d_.op(Opcode::mod, {any, literal(d_.limits.most_trips)});
    if (random_.percent(30))
      bound = d_.op(Opcode::add, {bound, d_.op(Opcode::bit_xor, {any, any})});
    return d_.here().reduce(random_.pick({Opcode::max, Opcode::min}), bound, std::nullopt);
  }

  /// More scalar carries than stay in registers. They feed one another, as in a delay line, and the
  /// start and the bound of an inner loop.
  void crowded_loop() {
    const auto scalar = [&](DType type) {
      return d_.here().reduce(Opcode::max, d_.value(type), std::nullopt);
    };
    std::vector<trace::Item> initial;
    for (std::int64_t count = random_.between(60, 80); count > 0; --count) {
      const DType type = random_.pick({DType::sf16, DType::integer});
      initial.emplace_back(random_.percent(10)   ? scalar(type)
                           : type == DType::sf16 ? literal(0.25)
                                                 : literal(count));
    }
    const auto body = [&](const Term& index, const std::vector<Term>& carries) {
      std::array<std::vector<Term>, 4> by_type;
      const auto of_type = [&](DType type) -> auto& {
        return by_type[static_cast<std::size_t>(type)];
      };
      of_type(DType::sf16) = {scalar(DType::sf16)};
      of_type(DType::integer) = {index};
      for (const Term& carry : carries) of_type(d_.here().type_of(carry).dtype).push_back(carry);
      const auto late = [&](DType type) {
        return of_type(type)
            .end()[-random_.between(1, std::min<std::int64_t>(3, std::ssize(of_type(type))))];
      };
      const Term bound = random_.percent(50)
                             ? late(DType::integer)
                             : d_.op(Opcode::mod, {late(DType::integer), literal(3)});
      const Term trips = d_.op(Opcode::minimum, {bound, literal(3)});
      d_.keep(d_.loop(
          literal(0), trips, {late(DType::sf16)}, [&](const Term&, const std::vector<Term>& inner) {
            return std::vector<trace::Item>{d_.op(Opcode::add, {inner[0], late(DType::sf16)})};
          })[0]);
      store();
      for (const DType type : {DType::sf16, DType::integer}) d_.keep(late(type));
      nested_block();
      std::vector<trace::Item> next;
      for (const Term& carry : carries) {
        const DType type = d_.here().type_of(carry).dtype;
        const Term other = random_.percent(50) ? late(type) : random_.pick(of_type(type));
        next.emplace_back(random_.percent(70) ? other : d_.op(Opcode::add, {carry, other}));
      }
      return next;
    };
    const std::vector<Term> results =
        d_.loop(literal(0), random_.percent(50) ? d_.stride : literal(3), initial, body);
    for (int kept = 0; kept < 4; ++kept) d_.keep(random_.pick(results));
    expose_int();
  }

  void loop() {
    if (depth_ == d_.limits.deepest_nesting) return;
    if (depth_ == 0 && random_.percent(d_.limits.crowded_loop_chance)) return crowded_loop();
    // `stride` is small, so it makes a run-time bound that may also give no trips at all.
    const Term lower = random_.percent(25)  ? d_.stride
                       : random_.percent(5) ? bound_from_data()
                                            : literal(random_.between(-1, 1));
    const Term upper = random_.percent(35) ? d_.stride
                       : random_.percent(30)
                           ? bound_from_data()
                           : literal(random_.between(0, d_.limits.most_trips - 1));
    std::vector<trace::Item> initial;
    for (std::int64_t count = random_.between(0, 3); count > 0; --count) {
      initial.emplace_back(d_.operand(random_.pick(
          {DType::sf16, DType::sf16, DType::integer, DType::integer, DType::boolean})));
    }

    const auto body = [&](const Term& index, const std::vector<Term>& carries) {
      d_.keep(index);
      for (const Term& carry : carries) d_.keep(carry);
      nested_block();
      std::vector<trace::Item> next;
      next.reserve(carries.size());
      for (const Term& carry : carries) next.emplace_back(next_carry(carry));
      return next;
    };
    for (const Term& result : d_.loop(lower, upper, initial, body)) {
      d_.keep(result);
      if (d_.here().type_of(result).dtype == DType::integer) expose_int();
    }
  }

  Draft& d_;
  Random& random_;
  int depth_ = 0, predicates_ = 0;
};

}  // namespace

ir::Kernel generate_kernel(Random& random, const GeneratorLimits& limits, const Layout& layout) {
  Draft draft(random, limits, layout);
  const bool is_long = layout.lanes() <= limits.usual_lanes && random.percent(limits.long_chance);
  if (layout.has_small_programs) {
    generate_small_program(draft);
  } else if (layout.is_codec) {
    generate_codec(draft);
  } else {
    Statements(draft).kernel(is_long ? limits.long_statements
                                     : random.between(1, limits.most_statements));
  }
  return std::move(draft.recording).finish();
}

}  // namespace sfjit::fuzz
