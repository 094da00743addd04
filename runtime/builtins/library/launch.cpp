// A launch with no libsfjit: the checks, the walk over the grid, and the result.
#include "runtime/builtins/library/launch.hpp"

#include "runtime/builtins/cycles.hpp"

namespace sfjit::builtins {
namespace {

#ifdef SF_CORTEX_M
constexpr uintptr_t alignment = cortex_m_scratch_alignment;
struct DefaultFloatMode {};
#else
constexpr uintptr_t alignment = scratch_alignment;

/// Generated code divides and takes roots in floats, which must round to nearest and trap nothing.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    if (has_changed()) set(standard);
  }
  ~DefaultFloatMode() {
    if (has_changed()) set(hosts_);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
#if defined(__aarch64__)
  static constexpr uint64_t standard = 0, flags = 0;
  static uint64_t get() { return __builtin_arm_rsr64("fpcr"); }
  static void set(uint64_t mode) { __builtin_arm_wsr64("fpcr", mode); }
#else
  static constexpr uint64_t standard = 0x1F80, flags = 0x3F;
  static uint64_t get() { return __builtin_ia32_stmxcsr(); }
  static void set(uint64_t mode) { __builtin_ia32_ldmxcsr(mode); }
#endif
  bool has_changed() const { return (hosts_ & ~flags) != standard; }

  uint64_t hosts_ = get();
};
#endif

/// A small C library's memset takes a byte at a time, which would cost more than a small kernel.
template <class T>
void clear(T& object) {
  __builtin_memset_inline(&object, 0, sizeof object);
}

struct Refusal {
  const char *argument = nullptr, *problem = nullptr;
};

struct Memory {
  uintptr_t start, bytes;

  bool overlaps(const Memory& other) const {
    return bytes > 0 && other.bytes > 0 &&
           (start - other.start < other.bytes || other.start - start < bytes);
  }
};

uintptr_t element_bytes(uint8_t type) {
  static_assert(SF_INTS_32 == 2 && SF_INTS_64 == 3);
  return type <= SF_INTS_16 ? 2 : uintptr_t{1} << type;
}

/// A scalar has none.
Memory memory_of(const sf_argument& argument, uint8_t type) {
  return {reinterpret_cast<uintptr_t>(argument.data),
          type < SF_CODE ? static_cast<uintptr_t>(argument.value) * element_bytes(type) : 0};
}

const char* problem_with_buffer(const sf_library_kernel& kernel, const sf_argument* arguments,
                                int at, const Memory& scratch) {
  const uint8_t type = kernel.types[at];
  if (sf_outside(arguments[at].value, largest_buffer + 1) != 0)
    return "is over the limit of 2^28 elements";
  const Memory own = memory_of(arguments[at], type);
  if (own.start == 0 && own.bytes > 0) return "is a null pointer";
  if ((own.start & (element_bytes(type) - 1)) != 0) return "is not aligned to its elements";
  if (own.overlaps(scratch)) return "overlaps the scratch";
  for (int other = 0; other < at; ++other) {
    if (kernel.types[other] != type &&
        own.overlaps(memory_of(arguments[other], kernel.types[other])))
      return "overlaps an earlier buffer of another type";
  }
  return nullptr;
}

const char* name_of(const sf_library_kernel& kernel, int parameter) {
  const char* name = kernel.names;
  for (; parameter > 0; ++name) parameter -= *name == 0 ? 1 : 0;
  return name;
}

Refusal check(const sf_library_kernel& kernel, const int64_t* grid, const sf_argument* arguments,
              const Memory& scratch) {
  for (int axis = 0; axis < 3; ++axis) {
    if (grid[axis] < 1 || grid[axis] > longest_grid_axis)
      return {"grid", "has an axis outside 1..65535"};
  }
  if (scratch.start == 0) return {"scratch", "is a null pointer"};
  if (scratch.bytes < kernel.scratch_bytes) return {"scratch", "is smaller than the header says"};
  for (int at = 0; at < kernel.parameters; ++at) {
    if (kernel.types[at] >= SF_CODE) continue;
    if (const char* problem =
            problem_with_buffer(kernel, arguments, at, {scratch.start, kernel.scratch_bytes}))
      return {name_of(kernel, at), problem};
  }
  return {};
}

void start(sfjit_aot_result& result, const Refusal& refusal) {
  clear(result);
  result.argument = refusal.argument;
  result.problem = refusal.problem;
}

char* aligned(char* scratch) { return scratch + -reinterpret_cast<uintptr_t>(scratch) % alignment; }

/// Only the inputs of a pipeline may overlap.
Refusal check_ports(const sf_library_kernel& ports, int inputs, const sf_argument* arguments) {
  for (int at = 1; at < ports.parameters; ++at) {
    for (int other = 0; other < (at > inputs ? at : 1); ++other) {
      if (memory_of(arguments[at], ports.types[at])
              .overlaps(memory_of(arguments[other], ports.types[other])))
        return {name_of(ports, at), "overlaps the state or an earlier argument"};
    }
  }
  return {};
}

sfjit_aot_fault fault_of(const sf_library_kernel& kernel, const sf_context& cx) {
  const int32_t* site = kernel.fault_sites;
  while (site[0] != cx.fault_op) site += 3;
  const int kind = SFJIT_AOT_FAULT_LOAD_OUT_OF_BOUNDS + site[1];
  return {kind,
          site[2],
          {cx.program[0], cx.program[1], cx.program[2]},
          kind == SFJIT_AOT_FAULT_INTEGER_DIVISION_BY_ZERO ? 0 : cx.fault_offset};
}

int run_grid(const Versions& code, sf_context& cx) {
  for (int z = 0; z < static_cast<int>(cx.grid[2]); ++z) {
    for (int y = 0; y < static_cast<int>(cx.grid[1]); ++y) {
      cx.program[0] = 0;
      cx.program[1] = y;
      cx.program[2] = z;
      if (const int status = run_row(code, cx, cx.grid[0]); status != SF_DONE) return status;
    }
  }
  return SF_DONE;
}

sfjit_aot_status run(const sf_library_kernel& kernel, const int64_t* grid, sf_argument* arguments,
                     char* scratch, sfjit_aot_result& result) {
  for (int at = 0; at < kernel.parameters; ++at) {
    if (kernel.types[at] == SF_CODE) arguments[at].value = sf16_read(arguments[at].value);
  }
  const int cancelled = 0;
  alignas(alignment) sf_context cx;
  clear(cx);
  cx.arguments = arguments;
  cx.scratch = aligned(scratch);
  cx.cancelled = &cancelled;
  cx.tables = kernel.tables;
  for (int axis = 0; axis < 3; ++axis) cx.grid[axis] = grid[axis];
  [[maybe_unused]] const DefaultFloatMode float_mode;
  if (run_grid({kernel.speculative, kernel.checked}, cx) == SF_FAULT) {
    clear(result.counters);
    result.fault = fault_of(kernel, cx);
    return SFJIT_AOT_DEVICE_ERROR;
  }
  result.counters = counters_of<sfjit_aot_counters>(cx);
  result.counters.cycles = cycles_of(result.counters);
  return SFJIT_AOT_OK;
}

void add(const sfjit_aot_counters& more, sfjit_aot_counters& sum) {
  sum = {sum.programs + more.programs,   sum.lane_ops + more.lane_ops,
         sum.macs + more.macs,           sum.loads + more.loads,
         sum.stores + more.stores,       sum.barriers + more.barriers,
         sum.saturated + more.saturated, sum.underflow + more.underflow,
         sum.div0 + more.div0,           sum.invalid + more.invalid};
  sum.cycles = cycles_of(sum);
}

}  // namespace
}  // namespace sfjit::builtins

sfjit_aot_status sf_launch(const sf_library_kernel* kernel, const int64_t* grid,
                           sf_argument* arguments, void* scratch, size_t scratch_bytes,
                           sfjit_aot_result* result) {
  using namespace sfjit::builtins;
  const Refusal refusal =
      check(*kernel, grid, arguments, {reinterpret_cast<uintptr_t>(scratch), scratch_bytes});
  sfjit_aot_result unwanted;
  sfjit_aot_result& own = result ? *result : unwanted;
  start(own, refusal);
  return refusal.problem ? SFJIT_AOT_LAUNCH_ERROR
                         : run(*kernel, grid, arguments, static_cast<char*>(scratch), own);
}

char* sf_start_call(const sf_library_kernel* ports, int inputs, const sf_argument* arguments,
                    void* scratch, size_t scratch_bytes, sfjit_aot_result* total) {
  using namespace sfjit::builtins;
  const int64_t any_grid[] = {1, 1, 1};
  Refusal refusal =
      check(*ports, any_grid, arguments, {reinterpret_cast<uintptr_t>(scratch), scratch_bytes});
  if (!refusal.problem) refusal = check_ports(*ports, inputs, arguments);
  start(*total, refusal);
  return refusal.problem ? nullptr : aligned(static_cast<char*>(scratch));
}

sfjit_aot_status sf_run_step(const sf_library_kernel* kernel, const int64_t* grid,
                             sf_argument* arguments, char* scratch, sfjit_aot_result* total) {
  const sfjit_aot_counters before = total->counters;
  const sfjit_aot_status status = sfjit::builtins::run(*kernel, grid, arguments, scratch, *total);
  if (status == SFJIT_AOT_OK) {
    sfjit::builtins::add(before, total->counters);
    return status;
  }
  total->argument = kernel->names;
  total->problem = "has faulted";
  return status;
}
