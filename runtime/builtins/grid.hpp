// The walk over a grid. Generated code runs one row of it in each call.
#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/builtins/abi.hpp"
#include "runtime/builtins/routes.hpp"

namespace sfjit::builtins {

using Entry = decltype(&sf_kernel);

struct Versions {
  Entry hopeful;
  Entry careful;  // for a program that fails a guard; null if it is not at hand
};

/// Programs by their place in the grid's order, in which x runs fastest.
struct ProgramRange {
  std::int64_t width, height;  // of the grid
  std::int64_t next, stop;
};

/// Gives SF_DONE, or why it stopped at `programs.next`. After SF_SLOW_PATH it may be called again,
/// with the careful version.
inline int run_programs(const Versions& code, sf_context& cx, ProgramRange& programs) {
  while (programs.next < programs.stop) {
    const std::int64_t row = programs.next / programs.width, x = programs.next % programs.width;
    cx.program[0] = x;
    cx.program[1] = row % programs.height;
    cx.program[2] = row / programs.height;
    cx.stop = std::min(x + programs.stop - programs.next, programs.width);
    int status = code.hopeful(&cx);
    if (status == SF_SLOW_PATH && code.careful) {
      cx.stop = cx.program[0] + 1;
      cx.routes |= 1U << static_cast<unsigned>(Route::slow_path);
      status = code.careful(&cx);
    }
    programs.next += (status == SF_DONE ? cx.stop : cx.program[0]) - x;
    if (status != SF_DONE) return status;
  }
  return SF_DONE;
}

}  // namespace sfjit::builtins
