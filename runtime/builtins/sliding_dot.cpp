// Exact sums of products over a window that slides. The signal is packed as pairs, each code with
// the next, so that one multiplication by a pair of weights takes two taps for a vector of outputs.
// Taps that lie a vector apart share their loads. A window that hops is split into phases, in each
// of which it slides by one.
#include "runtime/builtins/exact_sums.hpp"

namespace sfjit::builtins::SFJIT_ISA {
namespace {

using Codes = WidestCodes;
constexpr int64_t width = lanes<Codes> / 2, vectors_at_once = 8, most_shared = 4;
constexpr int64_t most_weight = INT32_MAX / -INT16_MIN;

/// Pairs of weights, each a vector further on than the one before.
struct Step {
  int16_t weights[most_shared][2];
  int32_t count, magnitude;
  int64_t offset;  // of the first pair, for the first output
};
static_assert(sizeof(Step) <= SlidingDotWorkspace::step_bytes);

class Window {
 public:
  Window(const Sizes& mnk, const Totals& totals, const Factor& weights, const Factor& signal,
         int16_t* workspace)
      : outputs_(mnk.rows),
        depth_(mnk.columns),
        totals_(totals),
        weights_(weights),
        signal_(signal),
        steps_(reinterpret_cast<Step*>(workspace)),
        pairs_(workspace + SlidingDotWorkspace{mnk.rows}.pairs) {}

  bool has_narrow_sums(int64_t row) const {
    if (depth_ > packed_depth) return false;
    const int16_t* const weights = row_of(weights_, row, 0);
    int32_t total = 0;
    for (int64_t k = 0; k < depth_; ++k) total += abs(weights[k * weights_.stride[2]]);
    return total <= SF_NARROW_SUM / -INT16_MIN;
  }

  void run(const sf_context* cx, int64_t row, Totals::Mode mode) {
    for (int64_t done = 0; (done == 0 || done < depth_) && !*cx->cancelled; done += packed_depth) {
      const Step* const end = pack(row, done, min<int64_t>(packed_depth, depth_ - done));
      const Step* first = steps_;
      do {
        const Step* stop = first;
        for (int64_t total = 0; stop != end && total + stop->magnitude <= most_weight; ++stop)
          total += stop->magnitude;
        multiply(mode, row, first, stop);
        mode = Totals::Mode::further_wide;
        first = stop;
      } while (first != end);
    }
  }

 private:
  /// Returns the end of the steps.
  const Step* pack(int64_t row, int64_t first, int64_t count) {
    const int64_t hop = signal_.stride[1];
    // The taps are taken in the order of the signal.
    const bool runs_back = signal_.stride[2] < 0;
    const int16_t* const signal = row_of(signal_, row, 0) + first - (runs_back ? depth_ - 1 : 0);
    const int16_t* const weights =
        row_of(weights_, row, 0) + (runs_back ? depth_ - 1 - first : first) * weights_.stride[2];
    const int64_t weight_step = runs_back ? -weights_.stride[2] : weights_.stride[2];
    Step* end = steps_;
    for (int64_t phase = 0, place = 0; phase < min(hop, count); ++phase) {
      const int64_t taps = (count - phase + hop - 1) / hop, length = outputs_ + taps - 1;
      pack_pairs(pairs_ + 2 * place, signal + phase, hop, length);
      end = pack_steps(end, weights + phase * weight_step, hop * weight_step, taps, place);
      place += length;
    }
    return end;
  }

  Step* pack_steps(Step* end, const int16_t* weights, int64_t step, int64_t taps,
                   int64_t place) const {
    const auto weight = [&](int64_t tap) {
      return tap < taps ? weights_.read(weights[tap * step]) : int16_t{0};
    };
    for (int64_t start = 0; start < min(width, taps); start += 2) {
      for (int64_t tap = start; tap < taps; ++end) {
        int32_t count = 0, magnitude = 0;
        end->offset = place + tap;
        for (; count < most_shared && tap < taps; ++count, tap += width) {
          const int16_t a = end->weights[count][0] = weight(tap),
                        b = end->weights[count][1] = weight(tap + 1);
          if (magnitude + abs(a) + abs(b) > most_weight) break;
          magnitude += abs(a) + abs(b);
        }
        end->count = count;
        end->magnitude = magnitude;
        if (count > 0) continue;
        // Two weights of -32768 are too much for one pair, so each has a step of its own.
        *end = {{{INT16_MIN, 0}}, 1, -INT16_MIN, place + tap};
        *++end = {{{0, INT16_MIN}}, 1, -INT16_MIN, place + tap};
        tap += width;
      }
    }
    return end;
  }

  /// The last code has no next, and is only ever paired with a weight of 0.
  void pack_pairs(int16_t* to, const int16_t* from, int64_t hop, int64_t length) const {
    const Factor signal = signal_;  // a copy, which no store below can change
    if (hop > 1) {
      int16_t* const phase = to + 2 * length;
      copy_codes(1, length, phase, 0, 1, from, 0, hop);
      from = phase;
    }
    const auto pack = [&](int64_t at, Codes codes, Codes next) {
      store(to + 2 * at, zip<0>(signal.read(codes), signal.read(next)));
      store(to + 2 * at + lanes<Codes>, zip<1>(signal.read(codes), signal.read(next)));
    };
    int64_t at = 0;
    for (; at + lanes<Codes> < length; at += lanes<Codes>)
      pack(at, load<Codes>(from + at), load<Codes>(from + at + 1));
    if (at > 0) {
      at = length - 1 - lanes<Codes>;
      pack(at, load<Codes>(from + at), load<Codes>(from + at + 1));
      at = length - 1;
    }
    for (; at < length; ++at) {
      to[2 * at] = signal.read(from[at]);
      to[2 * at + 1] = signal.read(from[min(at + 1, length - 1)]);
    }
  }

  template <int64_t count>
  static void take(PairSums<Codes> (&sums)[vectors_at_once], const Step& step,
                   const int16_t* pairs) {
    Codes weights[count];
    for (int64_t at = 0; at < count; ++at) weights[at] = repeat_pair<Codes>(step.weights[at]);
#pragma GCC unroll 16
    for (int64_t vector = 0; vector < vectors_at_once + count - 1; ++vector) {
      const Codes codes = load<Codes>(pairs + vector * lanes<Codes>);
      for (int64_t at = 0; at < count; ++at) {
        if (vector < at || vector - at >= vectors_at_once) continue;
        sums[vector - at].add(codes, weights[at]);
      }
    }
  }

  [[gnu::noinline]] void multiply(Totals::Mode mode, int64_t row, const Step* first,
                                  const Step* stop) const {
    for (int64_t output = 0; output < outputs_; output += vectors_at_once * width) {
      PairSums<Codes> rows[1][vectors_at_once];
      auto& sums = rows[0];
      // Memory is idle now, and the next program is likely to go on from the end of this one.
      for (int64_t code = 0; code < vectors_at_once * width; code += 32)
        __builtin_prefetch(row_of(signal_, row, 0) + outputs_ + output + code);
      for (const Step* step = first; step != stop; ++step) {
        const int16_t* const pairs = pairs_ + 2 * (output + step->offset);
        switch (step->count) {
          case 1: take<1>(sums, *step, pairs); break;
          case 2: take<2>(sums, *step, pairs); break;
          case 3: take<3>(sums, *step, pairs); break;
          default: take<most_shared>(sums, *step, pairs);
        }
      }
      totals_.put(mode, row, output, rows, outputs_ - output);
    }
  }

  int64_t outputs_, depth_;
  Totals totals_;
  const Factor weights_, signal_;
  Step* steps_;
  int16_t* pairs_;
};

}  // namespace

int sf_sliding_dot(sf_context* cx, const int64_t* mnk, const sf_view* wide, const sf_view* narrow,
                   const sf_view* a, int64_t a_floor, const sf_view* b, int64_t b_floor,
                   const sf_view* workspace) {
  const Sizes sizes(mnk);
  Window window(sizes, {*wide, *narrow}, {*a, a_floor}, {*b, b_floor}, row_of(*workspace, 0, 0));
  bool is_narrow = true;
  for (int64_t row = 0; row < sizes.planes; ++row)
    is_narrow = is_narrow && window.has_narrow_sums(row);
  for (int64_t row = 0; row < sizes.planes; ++row)
    window.run(cx, row, is_narrow ? Totals::Mode::first_narrow : Totals::Mode::first_wide);
  record(cx, is_narrow ? Route::narrow_products : Route::wide_products);
  return is_narrow ? 1 : 0;
}

}  // namespace sfjit::builtins::SFJIT_ISA
