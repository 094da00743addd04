#include "tools/fuzz/sums.hpp"

#include <cmath>

namespace sfjit::fuzz {
namespace {

enum class Edge : std::uint8_t { none, zero, other, clamp, wrap, mirror };
enum class Spelling : std::uint8_t { host, list, loop, sum, dot };
enum class Kind : std::uint8_t {
  product,
  value,
  square,
  distance,
  symmetric,
  wide,
  greatest,
  least
};

/// One axis of an array, which some of the sum's axes move along.
struct Dimension {
  std::vector<std::int64_t> steps;  // by axis
  std::int64_t shift = 0, divisor = 1, size = 1, pitch = 1;
  Edge edge = Edge::none;
  bool is_sized_late = false;  // by a launch's argument
};

struct Array {
  int buffer;
  std::vector<Dimension> dimensions{};
  std::int64_t start = 0, program_step = 0;
  std::optional<trace::TableLiteral> table{};  // which then stands for the buffer
};

class SumWriter {
 public:
  explicit SumWriter(Draft& draft)
      : d_(draft), random_(draft.random), outputs_(static_cast<int>(draft.layout.tile.size())) {
    extents_ = d_.layout.tile;
    extents_.insert(extents_.end(), d_.layout.summed.begin(), d_.layout.summed.end());
    for (int axis = outputs_; axis < rank(); ++axis) {
      const bool may_unroll = ir::Shape(d_.layout.summed).lanes() <= 64;
      spellings_.push_back(may_unroll ? random_.pick({Spelling::host, Spelling::host,
                                                      Spelling::list, Spelling::loop})
                                      : Spelling::loop);
    }
    const bool multiplies = kind_ == Kind::product || kind_ == Kind::wide;
    if (outputs_ == 2 && multiplies && random_.percent(30) &&
        std::ranges::max(d_.layout.tile) * extents_.back() <= limits::value_lanes) {
      spellings_.back() = Spelling::dot;
    } else if (outputs_ < limits::rank &&
               d_.layout.lanes() * extents_.back() <= limits::value_lanes && random_.percent(35)) {
      spellings_.back() = Spelling::sum;
    }
    const bool is_dot = spellings_.back() == Spelling::dot;
    x_ = draw_array(0, is_dot ? 1 : -1, 85);
    y_ = draw_array(1, is_dot ? 0 : -1, 35);
    if (random_.percent(25)) move_to_table(y_);
    for (int term = 0; term < ir::Shape(d_.layout.summed).lanes() && has_literals_; ++term)
      literals_.push_back(random_.percent(50) ? random_.edge_code() : random_.between(-9, 9));
  }

  void run() {
    indices_.resize(rank());
    ragged_axis_ = outputs_ > 0 && random_.percent(30)
                       ? static_cast<int>(random_.between(0, outputs_ - 1))
                       : -1;
    const Term start = random_.pick({literal(0), literal(0), literal(-sf::max_code), d_.wild});
    std::vector<Term> sums(random_.percent(15) ? 2 : 1,
                           d_.next().full(d_.layout.tile, start, ElementType::int64));
    sums = over(outputs_, sums, 0);

    name_outputs(0);
    const Term place =
        random_.percent(25) && outputs_ == 2
            ? op(Opcode::add, op(Opcode::mul, indices_[1], literal(extents_[0])), indices_[0])
            : d_.lane;
    const Term own = op(
        Opcode::add, place,
        op(Opcode::mul, op(Opcode::bit_and, d_.program, literal(1)), literal(d_.layout.lanes())));
    for (int at = 0; at < std::ssize(sums); ++at) {
      const Term result = finished(sums[at]);
      d_.store(d_.buffers[out_buffer],
               op(Opcode::add, op(Opcode::mul, own, literal(std::ssize(sums))), literal(at)),
               result, live());
      if (random_.percent(15)) d_.keep(result);
    }
  }

 private:
  int rank() const { return static_cast<int>(extents_.size()); }
  Term op(Opcode opcode, const Term& a, const Term& b) { return d_.op(opcode, {a, b}); }
  Opcode combiner() const {
    return kind_ == Kind::greatest ? Opcode::maximum
           : kind_ == Kind::least  ? Opcode::minimum
                                   : Opcode::add;
  }

  /// It fits its buffer, and starts or ends with it.
  Array draw_array(int buffer, int unused_axis, int output_chance) {
    for (;; output_chance = output_chance * 9 / 10) {
      Array array{buffer};
      array.dimensions.resize(random_.between(1, 3), {std::vector<std::int64_t>(rank())});
      for (int axis = 0; axis < rank(); ++axis) {
        if (axis == unused_axis || !random_.percent(axis < outputs_ ? output_chance : 90)) continue;
        array.dimensions[random_.between(0, std::ssize(array.dimensions) - 1)].steps[axis] =
            random_.pick({1, 1, 1, 1, 1, 1, 2, 2, 3, 4, -1});
      }
      std::int64_t reach = 1;
      for (Dimension& dimension : std::views::reverse(array.dimensions)) {
        draw_size(dimension);
        dimension.pitch = reach;
        reach =
            reach * dimension.size + (&dimension != array.dimensions.data() && random_.percent(15));
      }
      array.program_step = random_.percent(buffer == 0 ? 70 : 25) ? random_.between(1, 50) : 0;
      const std::int64_t room = sum_reach - reach - array.program_step;
      array.start = random_.percent(60) ? room : 0;
      if (room >= 0) return array;
    }
  }

  /// The back end packs and bounds those while it compiles. Some just let a sum fit 32 bits.
  void move_to_table(Array& array) {
    const Dimension& outer = array.dimensions[0];
    const std::int64_t fitting = std::min<std::int64_t>(
        random_.pick({0x7F00 * 2, 0x8000 * 2, 0x8200 * 2}) / ir::Shape(d_.layout.summed).lanes(),
        sf::max_code);
    const std::int64_t form = random_.between(0, 3);
    std::vector<std::int64_t> entries(outer.size * outer.pitch);
    for (std::int64_t& entry : entries) {
      entry = form == 0   ? fitting
              : form == 1 ? random_.between(-fitting, fitting)
                          : random_.edge_code();
    }
    array.start = array.program_step = 0;
    array.table = {std::make_shared<const ir::Table>(entries, /*holds_codes=*/false), {}};
  }

  void draw_size(Dimension& dimension) {
    std::int64_t last = 0;
    for (int axis = 0; axis < rank(); ++axis) {
      const std::int64_t span = dimension.steps[axis] * (extents_[axis] - 1);
      dimension.shift -= std::min<std::int64_t>(span, 0);
      last += std::abs(span);
    }
    if (random_.percent(8)) dimension.divisor = random_.pick({2, 3, 4, 9});
    dimension.size = last / dimension.divisor + 1;
    if (dimension.size < 5 || !random_.percent(25)) return;
    dimension.edge =
        random_.pick({Edge::zero, Edge::zero, Edge::other, Edge::clamp, Edge::wrap, Edge::mirror});
    dimension.shift -= random_.between(0, 2);
    dimension.size -= random_.between(0, 2);
    dimension.is_sized_late = random_.percent(40);
  }

  /// Shapes the outputs' indices for a value with so many more axes.
  void name_outputs(int more) {
    for (int axis = 0; axis < outputs_; ++axis) {
      sf::Shape shape(outputs_ - axis + more, 1);
      shape[0] = extents_[axis];
      indices_[axis] = d_.here().reshape(d_.next().arange(0, extents_[axis]), shape);
    }
  }

  Term live() {
    if (ragged_axis_ < 0) return literal(true);
    return op(Opcode::lt,
              op(Opcode::add, indices_[ragged_axis_], op(Opcode::mul, d_.stride, d_.program)),
              literal(extents_[ragged_axis_]));
  }

  Term read(const Array& array, std::int64_t extra, bool is_ragged) {
    Term offset = op(
        Opcode::add,
        op(Opcode::mul, op(Opcode::bit_and, d_.program, literal(1)), literal(array.program_step)),
        literal(array.start + extra));
    if (array.program_step == 0) offset = literal(array.start + extra);
    const bool holds_codes = !array.table && d_.layout.types[array.buffer] == ElementType::sf16;
    Term mask = is_ragged ? live() : literal(true), other = literal(0);
    for (const Dimension& dimension : array.dimensions) {
      Term at = literal(dimension.shift);
      for (int axis = 0; axis < rank(); ++axis) {
        if (dimension.steps[axis] != 0)
          at = op(Opcode::add, at, op(Opcode::mul, indices_[axis], literal(dimension.steps[axis])));
      }
      if (dimension.divisor > 1) at = op(Opcode::floordiv, at, literal(dimension.divisor));
      const Term size = dimension.is_sized_late ? op(Opcode::sub, literal(dimension.size + 1),
                                                     d_.op(Opcode::abs, {d_.stride}))
                                                : literal(dimension.size);
      at = at_edge(dimension.edge, at, size);
      if (dimension.edge == Edge::zero || dimension.edge == Edge::other) {
        const Term inside =
            op(Opcode::bit_and, op(Opcode::ge, at, literal(0)), op(Opcode::lt, at, size));
        mask = trace::is_traced(mask) ? op(Opcode::bit_and, mask, inside) : inside;
      }
      if (dimension.edge == Edge::other) other = holds_codes ? literal(-0.25) : literal(3);
      const Term pitch = is_pitch_late_ && dimension.pitch > 1
                             ? op(Opcode::add, literal(dimension.pitch - sum_reach), d_.count)
                             : literal(dimension.pitch);
      offset = op(Opcode::add, offset, op(Opcode::mul, at, pitch));
    }
    const auto memory = array.table ? d_.here().table(*array.table) : d_.buffers[array.buffer];
    const Term loaded = d_.next().load(d_.here().advance(memory, offset), mask, other);
    return holds_codes ? d_.op(Opcode::to_code, {loaded}) : loaded;
  }

  Term at_edge(Edge edge, const Term& at, const Term& size) {
    if (edge == Edge::wrap) return op(Opcode::mod, at, size);
    if (edge != Edge::clamp && edge != Edge::mirror) return at;
    const Term last = op(Opcode::sub, size, literal(1));
    if (edge == Edge::clamp) return op(Opcode::minimum, op(Opcode::maximum, at, literal(0)), last);
    const Term back = op(Opcode::sub, op(Opcode::mul, last, literal(2)), at);
    return d_.op(Opcode::where, {op(Opcode::gt, at, last), back, d_.op(Opcode::abs, {at})});
  }

  /// What one point adds to a sum. `number` counts the points if every loop is the host's.
  Term term(int sum, std::optional<std::int64_t> number) {
    Term x = read(x_, 0, /*is_ragged=*/true);
    if (kind_ == Kind::value || kind_ == Kind::greatest)
      return sum == 0 ? x : d_.op(Opcode::abs, {x});
    if (kind_ == Kind::square) return op(Opcode::mul, x, x);
    const Term y = has_literals_ && number ? literal(literals_[*number]) : read(y_, 0, masks_both_);
    if (kind_ == Kind::distance || kind_ == Kind::least)
      return d_.op(Opcode::abs, {op(Opcode::sub, x, y)});
    if (kind_ == Kind::symmetric || sum == 1)
      x = op(Opcode::sub, x, read(x_, x_.start > 0 ? -1 : 1, /*is_ragged=*/true));
    return op(Opcode::mul, kind_ == Kind::wide ? op(Opcode::mul, x, literal(300)) : x, y);
  }

  Term combine(const Term& sum, const Term& term) {
    return op(combiner() == Opcode::add && is_negated_ ? Opcode::sub : combiner(), sum, term);
  }

  std::vector<Term> over(int axis, std::vector<Term> sums, std::optional<std::int64_t> number) {
    if (axis == rank()) {
      name_outputs(0);
      for (int at = 0; at < std::ssize(sums); ++at) sums[at] = combine(sums[at], term(at, number));
      return sums;
    }
    const Spelling spelling = spellings_[axis - outputs_];
    if (spelling == Spelling::sum || spelling == Spelling::dot) return over_tile(spelling, sums);
    if (spelling == Spelling::loop) {
      // With the usual stride of 1 these are the axis's own ends.
      const bool is_late = (late_axes_ >> axis & 1) != 0;
      const Term lower = is_late && is_negated_
                             ? op(Opcode::sub, d_.op(Opcode::abs, {d_.stride}), literal(1))
                             : literal(0);
      const Term upper = is_late ? op(Opcode::sub, literal(extents_[axis] + 1),
                                      op(Opcode::mul, d_.stride, d_.stride))
                                 : literal(extents_[axis]);
      return d_.loop(lower, upper, {sums.begin(), sums.end()},
                     [&](const Term& index, const std::vector<Term>& carried) {
                       indices_[axis] = index;
                       const std::vector<Term> next = over(axis + 1, carried, std::nullopt);
                       return std::vector<trace::Item>(next.begin(), next.end());
                     });
    }

    const bool is_list = spelling == Spelling::list && axis + 1 == rank() && sums.size() == 1;
    std::vector<Term> terms;
    d_.host_loop(extents_[axis], [&](std::int64_t index) {
      indices_[axis] = literal(index);
      const auto own = number ? std::optional(*number * extents_[axis] + index) : std::nullopt;
      if (!is_list) return void(sums = over(axis + 1, sums, own));
      name_outputs(0);
      terms.push_back(term(0, own));
    });
    d_.host_loop(std::ssize(terms),
                 [&](std::int64_t at) { sums[0] = combine(sums[0], terms[at]); });
    return sums;
  }

  std::vector<Term> over_tile(Spelling spelling, std::vector<Term> sums) {
    const std::int64_t depth = extents_.back();
    for (int at = 0; at < std::ssize(sums); ++at) {
      indices_.back() = d_.next().arange(0, depth);
      name_outputs(spelling == Spelling::sum ? 1 : 0);
      if (spelling == Spelling::sum) {
        sf::Shape shape = d_.layout.tile;
        shape.push_back(depth);
        const Term terms = op(Opcode::add, term(at, std::nullopt),
                              d_.next().full(shape, literal(0), ElementType::int64));
        const Opcode reduction = combiner() == Opcode::add       ? Opcode::sum
                                 : combiner() == Opcode::maximum ? Opcode::max
                                                                 : Opcode::min;
        sums[at] = combine(sums[at], d_.next().reduce(reduction, terms, -1));
        continue;
      }
      const auto factor = [&](const Array& array, int axis, const sf::Shape& shape) {
        return op(Opcode::add, read(array, 0, ragged_axis_ == axis),
                  d_.next().full(shape, literal(0), ElementType::int64));
      };
      const Term a = factor(x_, 0, {extents_[0], depth});
      indices_.back() = d_.here().reshape(indices_.back(), {depth, 1});
      const Term b = factor(y_, 1, {depth, extents_[1]});
      sums[at] = is_negated_ ? op(Opcode::sub, sums[at], d_.op(Opcode::dot, {a, b, literal(0)}))
                             : d_.op(Opcode::dot, {a, b, sums[at]});
    }
    return sums;
  }

  /// The low bits show what the clamp of a narrowing would hide.
  Term finished(Term sum) {
    if (random_.percent(25)) {
      const Term bias =
          d_.wide(d_.load(d_.buffers[1], outputs_ > 0 ? indices_[outputs_ - 1] : d_.lane));
      sum = op(Opcode::add, sum, op(Opcode::shl, bias, literal(random_.pick({0, 14, 16}))));
    }
    if (random_.percent(20))
      sum = op(random_.pick({Opcode::maximum, Opcode::minimum}), sum,
               literal(random_.pick({0, 0, 70000})));
    if (random_.percent(25)) return d_.clamped(op(Opcode::mod, sum, literal(32749)));
    return d_.op(Opcode::narrow, {sum, literal(random_.pick({0, 3, 14, 15, 16, 17, 19, 24}))});
  }

  Draft& d_;
  Random& random_;
  const int outputs_;
  const Kind kind_ = random_.pick({Kind::product, Kind::product, Kind::product, Kind::product,
                                   Kind::product, Kind::value, Kind::square, Kind::distance,
                                   Kind::symmetric, Kind::wide, Kind::greatest, Kind::least});
  const bool is_negated_ = random_.percent(20), has_literals_ = random_.percent(25),
             masks_both_ = random_.percent(50), is_pitch_late_ = random_.percent(30);
  const std::int64_t late_axes_ = random_.percent(25) ? random_.between(0, 63) : 0;
  int ragged_axis_ = -1;
  sf::Shape extents_;                // the outputs', and then the summed axes'
  std::vector<Spelling> spellings_;  // of the latter
  Array x_{}, y_{};
  std::vector<std::int64_t> literals_;
  std::vector<Term> indices_;
};

}  // namespace

sf::Shape choose_summed_axes(Random& random, std::int64_t outputs) {
  // The interpreter takes every term of every launch one by one.
  const std::int64_t most_terms = random.percent(8) ? 60000 : 8000;
  for (;;) {
    sf::Shape summed(random.pick({1, 1, 1, 2, 2, 3}));
    for (std::int64_t& extent : summed)
      extent = random.pick({1, 2, 2, 3, 3, 3, 4, 5, 7, 8, 9, 15, 16, 24, 33, 64, 101, 300, 600});
    if (ir::Shape(summed).lanes() <= std::max<std::int64_t>(most_terms / outputs, 4)) return summed;
  }
}

void generate_sum(Draft& draft) { SumWriter(draft).run(); }

void move_to_bounds(Random& random, const Layout& layout, Launch& launch) {
  const double room =
      random.pick({0x7F000000, INT32_MAX}) / static_cast<double>(ir::Shape(layout.summed).lanes());
  const auto first = static_cast<std::int64_t>(random.pick({32768.0, 32767.0, std::sqrt(room)}));
  const std::array sizes{first, static_cast<std::int64_t>(room) / first + random.between(0, 1)};
  for (const int buffer : {0, 1}) {
    const std::int64_t size = random.percent(10) ? 32768 : sizes[buffer];
    const std::int64_t value =
        std::clamp<std::int64_t>(random.percent(50) ? size : -size, INT16_MIN, INT16_MAX);
    std::ranges::fill(launch.memory[launch.arguments[buffer].block].elements, value);
  }
}

}  // namespace sfjit::fuzz
