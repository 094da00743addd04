#include "tools/fuzz/idioms.hpp"

namespace sfjit::fuzz {
namespace {

using ir::DType;

class Idioms {
 public:
  Idioms(Draft& draft, bool is_predicated)
      : d_(draft), random_(draft.random), is_predicated_(is_predicated) {}

  void any() {
    // Shapes other than the kernel's would not broadcast with a predicate.
    if (!is_predicated_ && random_.percent(40)) {
      return (
          this->*random_.pick({&Idioms::exact_product, &Idioms::exact_product, &Idioms::tiled_dot,
                               &Idioms::tiled_dot, &Idioms::tiled_dot, &Idioms::window_sums,
                               &Idioms::window_sums, &Idioms::short_rows, &Idioms::masked_rows,
                               &Idioms::greatest_of_rows, &Idioms::few_channels,
                               &Idioms::moving_sum, &Idioms::joined_dots, &Idioms::joined_dots}))();
    }
    (this->*random_.pick({&Idioms::filter, &Idioms::filter, &Idioms::channels, &Idioms::edge,
                          &Idioms::resample, &Idioms::recurrence, &Idioms::cancelling_terms,
                          &Idioms::weighted_sum, &Idioms::normalize, &Idioms::tree,
                          &Idioms::flat_image, &Idioms::own_rows, &Idioms::polynomial}))();
  }

 private:
  Term add(const Term& a, const Term& b) { return d_.op(Opcode::add, {a, b}); }
  Term sub(const Term& a, const Term& b) { return d_.op(Opcode::sub, {a, b}); }
  Term mul(const Term& a, const Term& b) { return d_.op(Opcode::mul, {a, b}); }
  Term wide(const Term& code) { return d_.wide(code); }
  Term lt(const Term& a, const Term& b) { return d_.op(Opcode::lt, {a, b}); }

  Term clamp(const Term& a, const Term& last) {
    return d_.op(Opcode::minimum, {d_.op(Opcode::maximum, {a, literal(0)}), last});
  }

  Term load(int buffer, const Term& offset, const Term& mask = literal(true)) {
    return d_.load(d_.buffers[buffer], offset, mask);
  }

  void store(const Term& offset, const Term& value, const Term& mask = literal(true)) {
    d_.store(d_.buffers[out_buffer], offset, value, mask);
  }

  Term narrow(const Term& sum) {
    const std::int64_t shift = random_.pick({4, 14, 15, 15, 17, 22});
    if (random_.percent(50)) return d_.op(Opcode::narrow, {sum, literal(shift)});
    return d_.clamped(d_.op(Opcode::shr, {add(sum, literal(1 << (shift - 1))), literal(shift)}));
  }

  void finish(const Term& result) {
    d_.keep(result);
    if (random_.percent(70))
      store(d_.own, result, random_.percent(30) ? generate_mask(d_) : literal(true));
  }

  Term along(int axis, int rank, std::int64_t size) {
    sf::Shape shape(rank - axis, 1);
    shape[0] = size;
    return d_.here().reshape(d_.next().arange(0, size), shape);
  }

  /// Under a predicate a computed bound would have lanes.
  Term trips(std::int64_t most) {
    return !is_predicated_ && random_.percent(40) ? add(literal(most - 3), d_.stride)
                                                  : literal(most);
  }

  /// Unrolled, or as a loop.
  template <class Step>
  Term repeat(std::int64_t steps, Term value, Step step) {
    if (random_.percent(50)) {
      for (std::int64_t at = 0; at < steps; ++at) value = step(literal(at), value);
      return value;
    }
    const Term upper = trips(steps);
    const auto body = [&](const Term& index, const std::vector<Term>& carry) {
      return std::vector<trace::Item>{step(index, carry[0])};
    };
    return d_.loop(literal(0), upper, {value}, body)[0];
  }

  void filter() {
    const std::int64_t taps =
        random_.pick({3, 4, 8, 9, 16, 20, 33, 40, d_.layout.lanes() <= 64 ? 260 : 5});
    const bool is_wide = random_.percent(65), runs_back = random_.percent(25),
               is_padded = random_.percent(25);
    const Term first = add(mul(d_.own, literal(random_.pick({1, 1, 1, 2, 3, 4, 8}))),
                           literal(runs_back && !is_padded ? taps : 0));
    const Term live = random_.percent(40) ? lt(d_.own, d_.count) : literal(true);
    const Term zeros = d_.next().full(d_.layout.tile, literal(0));
    const bool is_clamped = random_.percent(15), is_box = random_.percent(taps > 16 ? 45 : 15),
               is_symmetric = random_.percent(15);
    const auto step = [&](const Term& tap, const Term& before) {
      Term at = runs_back ? sub(first, tap) : add(first, tap);
      if (is_clamped) at = clamp(at, sub(d_.count, literal(1)));
      const Term code = load(0, at, is_padded ? d_.guarded(live, at, d_.count) : live);
      if (!is_wide) return d_.op(Opcode::fma, {load(1, tap), code, before});
      if (is_box) return add(before, wide(code));
      const Term input =
          is_symmetric ? sub(wide(code), wide(load(0, add(first, literal(1)), live))) : wide(code);
      return add(before, mul(wide(load(1, tap)), input));
    };
    const Term sum = repeat(taps, is_wide ? wide(zeros) : zeros, step);
    finish(is_wide ? narrow(sum) : sum);
  }

  void exact_product() {
    const std::int64_t columns = d_.layout.columns(), rows = d_.layout.lanes() / columns;
    const std::int64_t depth = std::min(random_.pick<std::int64_t>({3, 4, 7, 16, 24}),
                                        limits::value_lanes / d_.layout.lanes());
    const Term row = along(0, 3, rows), k = along(1, 3, depth), column = along(2, 3, columns);
    const bool is_masked = random_.percent(30), by_columns = random_.percent(25);
    const auto step = [&](const Term& trip, const Term& before) {
      const Term at = add(k, mul(trip, literal(depth)));
      const Term a = load(0, add(mul(row, literal(5)), at),
                          is_masked ? lt(add(row, d_.stride), literal(rows)) : literal(true));
      const Term b =
          load(1,
               by_columns ? add(mul(column, literal(7)), at)
                          : add(mul(at, literal(columns / 4 + 1)), column),
               is_masked ? lt(random_.percent(50) ? column : at, d_.pitch) : literal(true));
      const Term left = random_.percent(20) ? wide(d_.op(Opcode::abs, {a})) : wide(a);
      return add(before, d_.next().reduce(Opcode::sum, mul(left, wide(b)), 1));
    };
    const Term sum = repeat(random_.pick({1, 1, 3, 4, 12}),
                            wide(d_.next().full({rows, columns}, literal(0))), step);
    finish(d_.here().reshape(narrow(sum), d_.layout.tile));
  }

  /// A matrix product as Triton's users write it: a loop of dots, which may carry its pointers.
  void tiled_dot() {
    const std::int64_t columns = d_.layout.columns(), rows = d_.layout.lanes() / columns;
    const std::int64_t depth = std::min(random_.pick<std::int64_t>({4, 7, 16, 24}),
                                        limits::value_lanes / d_.layout.lanes());
    const Term row = along(0, 2, rows), across = along(1, 2, depth), down = along(0, 2, depth),
               column = along(1, 2, columns);
    const std::int64_t b_step = random_.pick({1, 1, 2});
    const Term a_start = add(mul(row, literal(5)), across),
               b_start =
                   add(mul(down, literal(b_step)), mul(column, literal(random_.pick({1, 1, 3}))));
    const bool is_ragged = random_.percent(50), is_cut = random_.percent(30),
               carries_offsets = random_.percent(50);
    const Term whole_depth = random_.pick({d_.count, d_.pitch, literal(random_.between(0, 300))});
    const auto step = [&](const Term& trip, const std::vector<Term>& carry) {
      const Term done = mul(trip, literal(depth));
      const auto mask = [&](const Term& k, const Term& other) {
        const Term inside = !is_ragged            ? literal(true)
                            : random_.percent(50) ? lt(k, sub(whole_depth, done))
                                                  : lt(add(k, done), whole_depth);
        return is_cut ? d_.op(Opcode::bit_and, {lt(add(other, d_.stride), d_.pitch), inside})
                      : inside;
      };
      const Term a =
          wide(load(0, carries_offsets ? carry[1] : add(a_start, done), mask(across, row)));
      const Term b =
          wide(load(1, carries_offsets ? carry[2] : add(b_start, mul(done, literal(b_step))),
                    mask(down, column)));
      return std::vector<trace::Item>{d_.op(Opcode::dot, {a, b, carry[0]}),
                                      add(carry[1], literal(depth)),
                                      add(carry[2], literal(depth * b_step))};
    };
    const Term start = d_.next().full(
        {rows, columns}, random_.pick({literal(0), literal(0), d_.wild}), ElementType::int64);
    const Term sum = d_.loop(literal(0), trips(random_.pick({1, 3, 4, 12, 20})),
                             {start, a_start, b_start}, step)[0];
    const Term tile = d_.here().reshape(sum, d_.layout.tile);
    finish(random_.percent(50) ? narrow(tile) : d_.clamped(tile));
  }

  /// One product takes another as a factor, as in attention, or as a term, as in a complex one.
  void joined_dots() {
    const std::int64_t columns = d_.layout.columns(), rows = d_.layout.lanes() / columns;
    const auto size = [&] {
      return std::min(random_.pick<std::int64_t>({4, 8, 19}),
                      limits::value_lanes / d_.layout.lanes());
    };
    // A quiet factor lets the sums fit 32 bits.
    const auto matrix = [&](std::int64_t height, std::int64_t width) {
      const Term down = mul(along(0, 2, height), literal(3)), at = add(down, along(1, 2, width));
      const Term ints = wide(load(random_.pick({0, 1}), at));
      return random_.percent(40) ? d_.op(Opcode::shr, {ints, literal(5)}) : ints;
    };
    const auto product = [&](std::int64_t width) {
      const std::int64_t depth = size();
      return d_.op(Opcode::dot, {matrix(rows, depth), matrix(depth, width), literal(0)});
    };
    const std::int64_t inner = size();
    const Term start = random_.percent(50) ? product(columns) : literal(0),
               first = random_.percent(70) ? product(inner) : matrix(rows, inner);
    const Term factor = random_.percent(40) ? wide(narrow(first)) : first;
    const Term total = d_.op(Opcode::dot, {factor, matrix(inner, columns), start});
    finish(narrow(d_.here().reshape(total, d_.layout.tile)));
  }

  void window_sums() {
    const std::int64_t lanes = d_.layout.lanes();
    const std::int64_t taps =
        std::min(random_.pick<std::int64_t>({2, 5, 16, 21, 40, 100}), limits::value_lanes / lanes);
    const Term tap = along(1, 2, taps),
               window = wide(
                   load(0, add(mul(along(0, 2, lanes), literal(random_.pick({1, 1, 2, 7}))), tap)));
    const Term terms = random_.percent(50)
                           ? mul(window, random_.percent(70) ? wide(load(1, tap)) : window)
                           : window;
    const Opcode opcode =
        random_.pick({Opcode::sum, Opcode::sum, Opcode::sum, Opcode::max, Opcode::min});
    finish(d_.here().reshape(narrow(d_.next().reduce(opcode, terms, 1)), d_.layout.tile));
  }

  void channels() {
    const std::int64_t count = random_.pick({2, 2, 3, 4, 4, 6});
    const Term first = mul(d_.own, literal(count)),
               live = random_.percent(50) ? generate_mask(d_) : literal(true);
    std::vector<Term> codes;
    for (std::int64_t channel = 0; channel < count; ++channel)
      codes.push_back(load(0, add(first, literal(channel)), live));
    for (std::int64_t channel = 0; channel < count; ++channel) {
      const Opcode opcode = random_.pick({Opcode::add, Opcode::sub, Opcode::mul, Opcode::maximum});
      const Term mixed = d_.op(
          opcode,
          {codes[channel], random_.percent(80) ? random_.pick(codes) : d_.operand(DType::sf16)});
      d_.keep(mixed);
      if (random_.percent(92)) store(add(first, literal(count - 1 - channel)), mixed, live);
    }
  }

  void edge() {
    const Term size =
        random_.pick({d_.count, d_.count, d_.pitch, literal(16), literal(random_.between(1, 90))});
    const Term moved =
        add(d_.own, random_.pick({d_.stride, d_.wild, literal(random_.between(-20, 20))}));
    const Term last = trace::is_traced(size) ? sub(size, literal(1)) : size;
    const Term at =
        random_.pick({d_.op(Opcode::mod, {moved, size}), clamp(moved, last),
                      d_.op(Opcode::maximum, {d_.op(Opcode::minimum, {moved, last}), d_.stride})});
    if (random_.percent(30))
      store(at, d_.value(DType::sf16), random_.percent(30) ? generate_mask(d_) : literal(true));
    finish(load(0, at, random_.percent(30) ? generate_mask(d_) : literal(true)));
  }

  void resample() {
    const Term rate = random_.percent(50) ? literal(random_.between(1, 130))
                                          : add(d_.stride, literal(random_.between(2, 100)));
    const Term place = mul(d_.own, rate);
    const Term divisor =
        random_.pick({literal(64), literal(64), literal(48), literal(100), d_.pitch, d_.stride});
    const Term at = d_.op(Opcode::floordiv, {place, divisor}), a = wide(load(0, at));
    const Term next = add(at, literal(1));
    const Term slope = sub(wide(load(0, random_.percent(30) ? clamp(next, d_.count) : next)), a);
    finish(narrow(add(mul(a, divisor), mul(slope, d_.op(Opcode::mod, {place, divisor})))));
  }

  void recurrence() {
    const Term zeros = wide(d_.next().full(d_.layout.tile, literal(0)));
    const auto step = [&](const Term& trip, const std::vector<Term>& past) {
      const Term at = add(mul(trip, literal(d_.layout.lanes())), d_.own), input = wide(load(0, at));
      Term sum = mul(input, literal(random_.edge_code()));
      for (const Term& each : past) {
        const Term weight =
            random_.percent(30) ? wide(d_.code) : literal(random_.between(-20000, 20000));
        sum = d_.op(random_.pick({Opcode::add, Opcode::sub}), {sum, mul(each, weight)});
      }
      const Term output = narrow(sum);
      if (random_.percent(80)) store(at, output);
      return std::vector<trace::Item>{input, wide(output), past[1]};
    };
    d_.keep(
        d_.op(Opcode::from_code, {d_.loop(literal(0), trips(6), {zeros, zeros, zeros}, step)[2]}));
  }

  /// A compiler sees through these, where the ranges of the passes do not.
  Term disguised(const Term& value) {
    const Term other = random_.percent(60) ? wide(d_.value(DType::sf16)) : d_.value(DType::integer);
    switch (random_.between(0, 4)) {
      case 0: return sub(add(add(value, other), literal(1)), add(other, literal(1)));
      case 1: return add(sub(value, other), other);
      case 2: return d_.op(Opcode::bit_xor, {d_.op(Opcode::bit_xor, {value, other}), other});
      case 3: return sub(other, sub(other, value));
      default: return value;
    }
  }

  void cancelling_terms() {
    const Term product = mul(disguised(wide(load(0, d_.own))), disguised(wide(load(1, d_.own))));
    const std::int64_t shift = random_.pick({15, 16, 17, 18, 24, 31});
    const Term high =
        random_.percent(70)
            ? d_.op(Opcode::shr, {product, literal(shift)})
            : d_.op(Opcode::floordiv,
                    {product, literal((std::int64_t{1} << shift) - random_.between(0, 1))});
    finish(d_.op(Opcode::from_code, {high}));
  }

  void weighted_sum() {
    Term sum = d_.operand(DType::integer);
    for (std::int64_t term = random_.between(2, 6); term > 0; --term) {
      const Term weight =
          random_.pick({literal(random_.edge_code()), wide(d_.code), wide(d_.value(DType::sf16))});
      sum = d_.op(random_.pick({Opcode::add, Opcode::sub}),
                  {sum, mul(wide(load(0, add(d_.own, literal(term)))), weight)});
    }
    finish(narrow(sum));
  }

  void normalize() {
    const Term codes = wide(load(0, d_.own)),
               top = d_.next().reduce(Opcode::max, codes, std::nullopt);
    const Term weights = wide(load(1, d_.op(Opcode::shr, {sub(top, codes), literal(7)})));
    const Term total =
        d_.op(Opcode::bit_or, {d_.next().reduce(Opcode::sum, weights, std::nullopt), literal(1)});
    finish(d_.op(
        Opcode::from_code,
        {d_.op(Opcode::floordiv,
               {d_.op(Opcode::shl, {weights, literal(random_.pick({15, 15, 33}))}), total})}));
  }

  void short_rows() {
    const std::int64_t columns = random_.pick({2, 3, 5, 8, 13, 29, 37});
    const Term row = add(along(0, 2, random_.pick({4, 11, 32})), d_.stride),
               column = along(1, 2, columns);
    const Term at = add(mul(row, literal(columns)), column);
    const Term live = random_.percent(50) ? lt(row, d_.pitch) : literal(true);
    const Term gain =
        load(1, random_.percent(60) ? column : row, random_.percent(50) ? live : literal(true));
    store(at, d_.op(Opcode::maximum, {load(0, at, live), gain}), live);
  }

  /// Rows that are shorter than their tile, as a tile of a power of two makes them.
  void masked_rows() {
    const Term row = along(0, 2, random_.pick({1, 2, 5})),
               column = along(1, 2, random_.pick({8, 40, 128}));
    const Term live = lt(column, random_.pick({d_.count, d_.pitch, d_.stride}));
    const Term other = literal(random_.percent(75) ? 0 : -1);
    const Term codes = d_.load(d_.buffers[0], add(mul(row, d_.pitch), column), live, other);
    const Term weights = load(1, column, live), distance = sub(wide(codes), wide(weights));
    const Term terms = random_.pick(
        {wide(mul(codes, weights)), mul(wide(codes), wide(weights)), mul(distance, distance),
         d_.op(Opcode::where, {live, literal(1), mul(row, literal(0))})});
    const Opcode opcode = random_.pick({Opcode::sum, Opcode::sum, Opcode::max, Opcode::min});
    store(d_.here().reshape(row, {-1}), narrow(d_.next().reduce(opcode, terms, 1)));
  }

  void flat_image() {
    const bool is_long = !is_predicated_ && random_.percent(60);
    const Term flat = is_long ? add(along(0, 1, random_.pick({70, 128, 150})), d_.stride) : d_.own;
    const Term width = random_.pick({d_.pitch, literal(3), literal(random_.between(2, 70))});
    const Term row = d_.op(Opcode::floordiv, {flat, width}),
               column = d_.op(Opcode::mod, {flat, width});
    const Term at = add(mul(row, random_.pick({width, d_.pitch, d_.stride, literal(40)})), column);
    const Term live = random_.percent(50) ? d_.guarded(literal(true), at, d_.count) : literal(true);
    const Term value = mul(load(0, at, live), load(1, random_.percent(50) ? row : column));
    if (!is_long) d_.keep(value);
    store(random_.percent(50) ? at : flat, value, live);
  }

  void greatest_of_rows() {
    const std::int64_t rows = random_.pick({3, 16, 40}), columns = random_.pick({4, 10, 13, 70});
    const Term row = along(0, 2, rows), column = along(1, 2, columns);
    const Term codes = load(0, add(mul(row, random_.pick({literal(columns), d_.pitch})), column));
    const Term top = d_.next().reduce(Opcode::max, codes, 1), each = d_.here().reshape(row, {-1});
    if (random_.percent(30)) store(each, top);
    const Term is_top = d_.op(Opcode::eq, {codes, d_.here().reshape(top, {rows, 1})});
    const Term places = d_.op(Opcode::where, {is_top, column, literal(columns)});
    store(each, d_.op(Opcode::from_code, {d_.next().reduce(Opcode::min, places, 1)}));
  }

  /// A leaky integrator, whose state nothing clamps.
  void few_channels() {
    const std::int64_t channels = random_.between(2, 5);
    const Term channel = along(0, 1, channels);
    const Term live = random_.percent(30) ? lt(channel, d_.stride) : literal(true);
    repeat(9, mul(channel, d_.wild), [&](const Term& frame, const Term& state) {
      const Term at = add(mul(frame, literal(channels)), channel);
      const Term error = mul(sub(wide(load(0, at, live)), state), literal(random_.edge_code()));
      const Term next = add(state, d_.op(Opcode::shr, {error, literal(15)}));
      store(at, d_.op(Opcode::from_code, {next}), live);
      return next;
    });
  }

  void moving_sum() {
    const Term at = along(0, 1, random_.pick({32, 50, 100}));
    const Term live = random_.percent(50) ? lt(at, d_.count) : literal(true);
    const Term sum = repeat(random_.pick({17, 24}), mul(at, literal(0)),
                            [&](const Term& tap, const Term& before) {
                              return add(before, wide(load(0, add(at, tap), live)));
                            });
    store(at, narrow(sum), live);
  }

  /// Each lane walks along a row of its own.
  void own_rows() {
    const std::int64_t length = random_.pick({9, 12, 17});
    const Term first = mul(d_.own, random_.percent(70) ? literal(length) : d_.pitch);
    const Term live = random_.percent(40) ? lt(d_.own, d_.count) : literal(true);
    const Opcode opcode = random_.pick({Opcode::maximum, Opcode::add});
    finish(repeat(length, d_.next().full(d_.layout.tile, literal(0)),
                  [&](const Term& column, const Term& before) {
                    return d_.op(opcode,
                                 {before, d_.op(Opcode::abs, {load(0, add(first, column), live)})});
                  }));
  }

  /// By Horner's rule, on factors that have more or less room within 16 bits.
  void polynomial() {
    const auto shifted = [&](const Term& value, std::int64_t least, std::int64_t most) {
      return d_.op(Opcode::shr, {value, literal(random_.between(least, most))});
    };
    const Term x = shifted(wide(d_.value(DType::sf16)), 0, 7);
    Term total = shifted(wide(d_.value(DType::sf16)), 0, 4);
    for (std::int64_t left = random_.between(1, 3); left > 0; --left)
      total = add(shifted(mul(total, x), 9, 18), literal(random_.between(-999, 999)));
    finish(d_.clamped(total));
  }

  void tree() {
    if (d_.shared.empty()) return edge();
    const trace::Address tile = d_.shared[0];
    d_.store(tile, d_.lane, d_.value(DType::sf16));
    for (std::int64_t half = d_.layout.lanes() / 2; half > 0; half /= 2) {
      const Term live = lt(d_.lane, literal(half));
      const Term lower = d_.load(tile, d_.lane, live),
                 upper = d_.load(tile, add(d_.lane, literal(half)), live);
      d_.store(tile, d_.lane, add(lower, upper), live);
    }
    finish(d_.load(tile, d_.lane));
  }

  Draft& d_;
  Random& random_;
  bool is_predicated_;
};

}  // namespace

void generate_idiom(Draft& draft, bool is_predicated) { Idioms(draft, is_predicated).any(); }

}  // namespace sfjit::fuzz
