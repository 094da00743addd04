// A kernel lowered to the steps of its vector C, before any text is written.
//
// All lane arithmetic happens in fused loops, and each is written once. A loop reads and writes
// through pointers. Where a tile is whole, in bounds and laid out in rows, they point into the
// buffer itself. Otherwise they point at scratch, which a precompiled helper fills beforehand or
// empties afterwards, and that helper is the only place where masks and faults are looked at lane
// by lane.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "emit/paths.hpp"
#include "emit/vector/forms.hpp"
#include "ir/ir.hpp"

namespace sfjit::emit {

/// One vector register of a fused loop.
struct Node {
  struct Operation {
    ir::Opcode opcode;
    std::array<int, 3> inputs{-1, -1, -1};
    int work_bytes = 2;         // the lanes in which it is computed
    std::int64_t constant = 0;  // a shift's count or a divisor
    unsigned events = 0;
    Scalar all_live = 1;  // if it holds, `live` need not be looked at
    int live = -1;        // the node that says which lanes count their events
  };

  ir::Scalar type;
  int bytes;
  std::variant<Affine, View, Operation> source;
};

struct FusedLoop {
  struct Output {
    int node;
    View to;
    bool exact = false;  // whether it must not write past the end of a row
  };

  Axes sizes;
  std::vector<Node> nodes{};
  std::vector<Output> outputs{};
  ir::ValueId first_op = ir::no_value;
};

using Argument = std::variant<Scalar, Axes, Affine, View, Condition>;

/// `variable = pattern(operands)`, at this very point.
struct Assign {
  Scalar variable;
  std::string pattern;
  std::vector<Scalar> operands;
};

/// A call to a function of sf16_builtins.h.
struct Call {
  const char* function;
  std::vector<Argument> arguments;
  bool can_fault = false;  // it then takes the context first, and returns a status
};

/// Calls that only an unusual tile needs.
struct Rarely {
  Scalar condition;
  std::vector<Call> calls;
};

/// Points the variables of a view at memory if `direct` holds, and else at scratch.
struct Aim {
  Scalar direct;
  View view, memory, staging;
  std::optional<Call> fill;
};

struct RunLoop {
  int loop;
};

struct Move {
  Scalar variable, value;
};

struct BeginTrips {
  ir::ValueId op;
  Scalar index, lower, upper;
  std::vector<Move> starts;
};

/// The moves happen all at once.
struct EndTrips {
  std::vector<Move> moves;
};

using Step = std::variant<Assign, Call, Rarely, Aim, RunLoop, BeginTrips, EndTrips>;

struct Plan {
  int vector_lanes;
  Scalars scalars{};
  std::vector<FusedLoop> loops{};
  std::vector<Step> steps{};
  std::vector<Note> notes{};
};

Plan plan(const ir::Kernel& kernel, int vector_lanes);

}  // namespace sfjit::emit
