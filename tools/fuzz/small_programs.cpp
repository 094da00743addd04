#include "tools/fuzz/small_programs.hpp"

namespace sfjit::fuzz {
namespace {

/// Mostly the output, and at times the input too, which ties the programs together.
const trace::Address& destination(Draft& draft) {
  return draft.buffers[draft.random.percent(85) ? out_buffer : 0];
}

/// How far apart the programs' elements lie. At times they overlap, or a launch decides.
Term program_start(Draft& draft, std::int64_t span) {
  const Term step = draft.random.pick(
      {literal(span), literal(span), literal(span + 1), literal(span - 1), draft.stride});
  return draft.op(Opcode::mul, {draft.program, step});
}

void write_recurrence(Draft& draft) {
  const std::int64_t trips = draft.random.between(2, 7);
  const Term from = program_start(draft, trips), to = program_start(draft, trips);
  const trace::Address& out = destination(draft);
  draft.loop(literal(0), literal(trips), {draft.code},
             [&](const Term& trip, const std::vector<Term>& state) {
               const Term input = draft.load(draft.buffers[0], draft.op(Opcode::add, {from, trip}));
               const Term next = draft.op(Opcode::fma, {state[0], draft.code, input});
               draft.store(out, draft.op(Opcode::add, {to, trip}), next);
               return std::vector<trace::Item>{next};
             });
}

void write_filter(Draft& draft) {
  const std::int64_t lanes = draft.layout.lanes();
  const Term from = draft.op(Opcode::add, {program_start(draft, lanes), draft.lane});
  const auto read = [&](const Term& tap) {
    return draft.load(draft.buffers[0], draft.op(Opcode::add, {from, tap}));
  };
  const bool has_literals = draft.random.percent(70);
  Term sum = literal(0);
  draft.host_loop(draft.random.between(0, 5), [&](std::int64_t tap) {
    const Term weight =
        has_literals ? literal(draft.random.edge_code())
                     : draft.op(Opcode::to_code, {draft.load(draft.buffers[1], literal(tap))});
    const Term product =
        draft.op(Opcode::mul, {draft.op(Opcode::to_code, {read(literal(tap))}), weight});
    sum = draft.op(Opcode::add, {sum, product});
  });
  const Term result = trace::is_traced(sum) ? draft.op(Opcode::narrow, {sum, literal(15)})
                                            : draft.op(Opcode::add, {read(literal(0)), draft.code});
  draft.store(destination(draft), draft.op(Opcode::add, {program_start(draft, lanes), draft.lane}),
              result);
}

}  // namespace

void generate_small_program(Draft& draft) {
  if (draft.layout.tile.empty()) return write_recurrence(draft);
  write_filter(draft);
}

}  // namespace sfjit::fuzz
