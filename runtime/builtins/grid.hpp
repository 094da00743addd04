// The walk over a grid, for the JIT and for a library. Generated code runs one row of it in each
// call. The functions are static, since each caller is compiled for its own instruction set.
#pragma once

#include "runtime/builtins/abi.hpp"
#include "runtime/builtins/routes.hpp"

namespace sfjit::builtins {

using Entry = decltype(&sf_kernel);

/// On a host, loops read whole vectors past a tile's end, and so scratch has a margin.
inline constexpr int64_t scratch_alignment = 64, scratch_margin = 4096;
inline constexpr int64_t cortex_m_scratch_alignment = 8;

struct Versions {
  Entry speculative;
  Entry checked;  // for a program that fails a guard; null if it is not at hand
};

/// Programs by their place in the grid's order, in which x runs fastest.
struct ProgramRange {
  int64_t width, height;  // of the grid
  int64_t next, stop;
};

/// Runs from `cx.program` along its row, and leaves that at the first program that is not done.
static inline int run_row(const Versions& code, sf_context& cx, intptr_t stop) {
  int status = SF_DONE;
  while (status == SF_DONE && static_cast<intptr_t>(cx.program[0]) < stop) {
    cx.stop = stop;
    status = code.speculative(&cx);
    cx.is_resumed = status == SF_DONE;
    if (status == SF_SLOW_PATH && code.checked) {
      cx.stop = cx.program[0] + 1;
      cx.routes |= 1U << static_cast<unsigned>(Route::slow_path);
      status = code.checked(&cx);
    }
    if (status == SF_DONE) cx.program[0] = cx.stop;
  }
  return status;
}

/// Gives SF_DONE, or why it stopped at `programs.next`. After SF_SLOW_PATH it may be called again,
/// with the checked version.
static inline int run_programs(const Versions& code, sf_context& cx, ProgramRange& programs) {
  if (programs.next >= programs.stop) return SF_DONE;
  const int64_t row = programs.next / programs.width;
  cx.program[0] = programs.next % programs.width;
  cx.program[1] = row % programs.height;
  cx.program[2] = row / programs.height;
  while (programs.next < programs.stop) {
    if (cx.program[0] == programs.width) {
      cx.program[0] = 0;
      if (++cx.program[1] == programs.height) {
        cx.program[1] = 0;
        ++cx.program[2];
      }
    }
    const int64_t x = cx.program[0];
    const int status =
        run_row(code, cx, sf_int_minimum(x + programs.stop - programs.next, programs.width));
    programs.next += cx.program[0] - x;
    if (status != SF_DONE) return status;
  }
  return SF_DONE;
}

/// With the events that vector C has left in their lanes.
template <class Counters>
static Counters counters_of(const sf_context& cx) {
  Counters all{cx.programs,
               cx.lane_ops,
               cx.macs,
               cx.loads,
               cx.stores,
               cx.barriers,
               cx.events.saturated,
               cx.events.underflow,
               cx.events.div0,
               cx.events.invalid};
#ifndef SF_CORTEX_M
  for (const uint64_t lane : cx.lanes.saturated) all.saturated += lane;
  for (const uint64_t lane : cx.lanes.underflow) all.underflow += lane;
  for (const uint64_t lane : cx.lanes.div0) all.div0 += lane;
  for (const uint64_t lane : cx.lanes.invalid) all.invalid += lane;
#endif
  return all;
}

}  // namespace sfjit::builtins
