#include "tools/fuzz/codecs.hpp"

namespace sfjit::fuzz {
namespace {

class Codecs {
 public:
  explicit Codecs(Draft& draft) : d_(draft), random_(draft.random), lanes_(draft.layout.lanes()) {}

  void any() {
    d_.shared_type = random_.pick(d_.layout.types);
    (this->*random_.pick({&Codecs::pixels, &Codecs::pixels, &Codecs::interpolation,
                          &Codecs::trellis, &Codecs::trellis, &Codecs::blocks, &Codecs::reordering,
                          &Codecs::adaptive_step, &Codecs::total, &Codecs::long_columns,
                          &Codecs::padded_pixels, &Codecs::resonator,
                          &Codecs::saturating_filter}))();
  }

 private:
  Term add(const Term& a, const Term& b) { return d_.op(Opcode::add, {a, b}); }
  Term sub(const Term& a, const Term& b) { return d_.op(Opcode::sub, {a, b}); }
  Term mul(const Term& a, const Term& b) { return d_.op(Opcode::mul, {a, b}); }
  Term by(Opcode opcode, const Term& a, std::int64_t b) { return d_.op(opcode, {a, literal(b)}); }
  Term clamp(const Term& a, std::int64_t most) {
    return by(Opcode::minimum, by(Opcode::maximum, a, 0), most);
  }

  Term read(const trace::Address& memory, const Term& offset) {
    return d_.wide(d_.load(memory, offset));
  }
  Term input(const Term& offset) { return read(d_.buffers[0], offset); }
  Term weight(const Term& offset) { return read(d_.buffers[1], offset); }
  void write(const trace::Address& memory, const Term& offset, const Term& value) {
    d_.store(memory, offset, d_.clamped(value));
  }
  void output(const Term& offset, const Term& value) {
    write(d_.buffers[random_.percent(92) ? out_buffer : 0], offset, value);
  }

  void pixels() {
    Term sum = input(d_.own);
    for (std::int64_t terms = random_.between(1, 4); terms > 0; --terms) {
      Term term = input(by(Opcode::add, d_.own, random_.between(1, 20)));
      if (random_.percent(40)) term = d_.op(Opcode::abs, {sub(term, sum)});
      if (random_.percent(40))
        term = mul(term, random_.pick({literal(random_.between(-9, 9)), literal(2),
                                       d_.wide(d_.code), weight(literal(0))}));
      sum = d_.op(random_.pick({Opcode::add, Opcode::add, Opcode::sub, Opcode::maximum}),
                  {sum, term});
    }
    if (random_.percent(40)) sum = by(Opcode::shr, sum, random_.between(1, 3));
    output(d_.own, random_.percent(40) ? clamp(sum, UINT8_MAX) : sum);
    if (random_.percent(25)) output(add(d_.own, d_.pitch), sub(sum, input(d_.own)));
  }

  void interpolation() {
    const std::int64_t bits = random_.pick({1, 8, 8, 15}), whole = std::int64_t{1} << bits;
    const Term place = random_.percent(50) ? by(Opcode::mul, d_.lane, random_.between(1, 3000))
                                           : d_.op(Opcode::abs, {weight(d_.own)});
    const Term fraction = by(Opcode::bit_and, place, whole - 1),
               at = by(Opcode::bit_and, by(Opcode::shr, place, bits), random_.pick({31, 255}));
    const Term first = input(at), second = input(by(Opcode::add, at, 1));
    // Weights that add up to more than the whole can saturate.
    const Term total = literal(whole + random_.pick({0, 0, 0, 1}));
    const Term sum = random_.percent(50)
                         ? add(mul(first, sub(total, fraction)), mul(second, fraction))
                         : add(mul(sub(second, first), fraction), mul(first, total));
    const Term gain = literal(random_.pick({1, 1, 1, 70001}));
    d_.store(d_.buffers[out_buffer], d_.own, by(Opcode::narrow, mul(sum, gain), bits));
  }

  void trellis() {
    const trace::Address metrics = d_.next().shared({lanes_}, d_.shared_type);
    const Term sign = weight(d_.lane), from = by(Opcode::floordiv, d_.lane, 2);
    const std::int64_t other = random_.pick<std::int64_t>({lanes_ / 2, lanes_ / 2, 3}),
                       least = random_.between(0, lanes_ - 1);
    d_.loop(literal(0), add(d_.stride, literal(5)), {}, [&](const Term& trip, const auto&) {
      const Term branch = mul(sign, input(trip));
      const Term upper = add(read(metrics, from), branch),
                 lower = sub(read(metrics, by(Opcode::add, from, other)), branch);
      output(add(by(Opcode::mul, trip, lanes_), d_.lane), sub(upper, lower));
      write(metrics, d_.lane,
            sub(d_.op(Opcode::maximum, {upper, lower}), read(metrics, literal(least))));
      return std::vector<trace::Item>();
    });
    if (random_.percent(50)) output(d_.own, read(metrics, d_.lane));
  }

  /// Butterflies along the rows of square blocks, and then along their columns.
  void blocks() {
    const std::int64_t side = random_.pick({2, 4, 4}), size = side * side;
    const Term block = d_.here().reshape(d_.next().arange(0, lanes_ / size), {lanes_ / size, 1});
    const Term k = d_.next().arange(0, side), corner = by(Opcode::mul, block, size),
               start = by(Opcode::mul, d_.program, lanes_);
    const Term row = add(corner, by(Opcode::mul, k, side)), column = add(corner, k);
    const trace::Address between = d_.next().shared({lanes_}, d_.shared_type);
    const auto butterflies = [&](const auto& get, const auto& put) {
      std::vector<Term> values;
      for (std::int64_t at = 0; at < side; ++at) values.push_back(get(at));
      for (std::int64_t at = 0; at < side; ++at) {
        if (random_.percent(90))
          put(at, d_.op(at % 2 == 0 ? Opcode::add : Opcode::sub, {values[at], values[at ^ 1]}));
      }
    };
    butterflies([&](std::int64_t at) { return input(add(start, by(Opcode::add, row, at))); },
                [&](std::int64_t at, const Term& value) {
                  write(between, by(Opcode::add, row, at), value);
                });
    const std::int64_t step = side - random_.pick({0, 0, 0, 1});  // at times the rows overlap
    butterflies([&](std::int64_t at) { return read(between, by(Opcode::add, column, at * side)); },
                [&](std::int64_t at, const Term& value) {
                  output(add(start, by(Opcode::add, column, at * step)), value);
                });
  }

  void reordering() {
    const std::int64_t columns = random_.pick({8, 16}), rows = lanes_ / columns;
    const Term moved =
        random_.percent(60)
            ? add(by(Opcode::mul, by(Opcode::mod, d_.lane, columns), rows + random_.between(-1, 9)),
                  by(Opcode::floordiv, d_.lane, columns))
            : by(Opcode::mod,
                 by(Opcode::add, by(Opcode::mul, d_.lane, random_.pick({1, 1, 7})),
                    random_.between(0, 40)),
                 lanes_);
    const Term at = add(by(Opcode::mul, d_.program, lanes_), moved);
    random_.percent(50) ? output(at, input(d_.own)) : output(d_.own, input(at));
  }

  /// A state that picks from a table, which at times is too short for it.
  void adaptive_step() {
    const std::int64_t last = random_.pick({7, 88, 300, 4000});
    d_.loop(literal(0), literal(random_.between(2, 5)), {by(Opcode::mul, d_.lane, 0)},
            [&](const Term& trip, const std::vector<Term>& state) {
              const Term at = add(by(Opcode::mul, trip, lanes_), d_.lane);
              output(at, weight(state[0]));
              return std::vector<trace::Item>{clamp(add(state[0], input(at)), last)};
            });
  }

  /// A pixel's channels and its neighbour's, with an edge to the row of pixels.
  void padded_pixels() {
    const std::int64_t channels = random_.pick({2, 3, 4}), pixels = lanes_ / channels;
    const Term pixel = d_.here().reshape(d_.next().arange(0, pixels), {pixels, 1}),
               channel = d_.next().arange(0, channels),
               next = by(Opcode::add, pixel, random_.pick({-2, -1, 1}));
    const auto place = [&](const Term& at) { return add(by(Opcode::mul, at, channels), channel); };
    const Term code =
        random_.percent(50)
            ? d_.load(d_.buffers[0], place(clamp(next, pixels - 1)))
            : d_.load(d_.buffers[0], place(next), d_.guarded(literal(true), next, literal(pixels)));
    d_.store(d_.buffers[out_buffer], place(pixel), code);
  }

  /// Its state has no bound, and a large factor soon takes it past 32 bits.
  void resonator() {
    const Term factor = weight(d_.lane), zeros = by(Opcode::mul, d_.lane, 0);
    const std::int64_t shift = random_.pick({14, 14, 16});
    const auto step = [&](const Term& trip, const std::vector<Term>& past) {
      const Term fed_back = by(Opcode::shr, mul(factor, past[0]), shift);
      return std::vector<trace::Item>{sub(add(input(trip), fed_back), past[1]), past[0]};
    };
    const Term last = d_.loop(literal(0), add(d_.stride, literal(40)), {zeros, zeros}, step)[0];
    d_.store(d_.buffers[out_buffer], d_.own, by(Opcode::narrow, last, 6));
  }

  void saturating_filter() {
    const auto step = [&](const Term& tap, const std::vector<Term>& sum) {
      const Term code = d_.load(d_.buffers[0], add(d_.own, tap));
      return std::vector<trace::Item>{
          d_.op(Opcode::fma, {d_.load(d_.buffers[1], tap), code, sum[0]})};
    };
    const Term zeros = d_.next().full(d_.layout.tile, literal(0));
    d_.store(d_.buffers[out_buffer], d_.own,
             d_.loop(literal(0), literal(random_.between(60, 80)), {zeros}, step)[0]);
  }

  /// Each program sums a few columns, beside those of the next.
  void long_columns() {
    const std::int64_t rows = random_.pick({70, 140}), columns = random_.pick({4, 8, 12});
    const Term row = d_.here().reshape(d_.next().arange(0, rows), {rows, 1}),
               column = add(by(Opcode::mul, d_.program, columns), d_.next().arange(0, columns));
    const Term codes = input(add(by(Opcode::mul, row, random_.pick({1, 3})), column));
    output(column, d_.next().reduce(random_.pick({Opcode::sum, Opcode::min}), codes, 0));
  }

  /// One number from each program's block.
  void total() {
    const Term row = d_.here().reshape(d_.next().arange(0, lanes_ / 8), {lanes_ / 8, 1});
    const Term at = add(add(mul(row, random_.pick({literal(8), d_.pitch})), d_.next().arange(0, 8)),
                        by(Opcode::mul, d_.program, 8));
    const Term distance = d_.op(Opcode::abs, {sub(input(at), weight(at))});
    output(d_.program,
           d_.next().reduce(random_.pick({Opcode::sum, Opcode::max}), distance, std::nullopt));
  }

  Draft& d_;
  Random& random_;
  const std::int64_t lanes_;
};

}  // namespace

void generate_codec(Draft& draft) { Codecs(draft).any(); }

void move_to_headroom(Random& random, Launch& launch) {
  for (MemoryBlock& block : launch.memory) {
    const std::int64_t bound = (std::int64_t{1} << random.pick({1, 1, 8, 10, 11, 12, 13, 14})) - 1;
    const std::int64_t beyond_in_1000 = random.pick({0, 2, 20, 1000});
    for (std::int64_t& element : block.elements) {
      element = random.pick({bound, bound, -bound, -bound, random.between(-bound, bound)});
      if (random.between(0, 999) < beyond_in_1000)
        element = random.pick<std::int64_t>({bound + 1, -bound - 1, 2 * bound + 1, -2 * bound - 1});
    }
  }
}

}  // namespace sfjit::fuzz
