/* sf16_builtins.h, all that sfjit's generated C uses, is several files end to end. This first one
   is plain C99, and is all that portable C needs. Vector C defines SF_VECTOR for the others. */

#ifndef SF16_BUILTINS_H
#define SF16_BUILTINS_H

#if __STDC_HOSTED__
#include <stdint.h>
#else
typedef __UINT8_TYPE__ uint8_t;
typedef __INT16_TYPE__ int16_t;
typedef __UINT16_TYPE__ uint16_t;
typedef __INT32_TYPE__ int32_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT64_TYPE__ uint64_t;
#endif

#ifdef SF_VECTOR
#define SF_INLINE static inline __attribute__((always_inline))
#else
#define SF_INLINE static inline
#endif

#if defined(SF_VECTOR) && defined(__thumb__)
#define SF_CORTEX_M
#endif

#define SF16_MAX 32767
#define SF_INT_MIN (-9223372036854775807 - 1)

/* ---- A launch ---- */

/* A buffer and its size, or in `value` alone an int or an sf16 code. The kernel casts `data` to
   the type of a buffer of ints. */
typedef struct {
  int16_t* data;
  int64_t value;
} sf_argument;

typedef struct {
  uint64_t saturated, underflow, div0, invalid;
} sf16_events;

/* The caller zeroes it, and fills the first five fields and `grid`. Counters add up over calls. */
typedef struct {
  const sf_argument* arguments;  /* one for each parameter that is no constexpr */
  char* scratch;                 /* sf_scratch_bytes, aligned to 64 */
  const volatile int* cancelled; /* the kernel stops soon after it turns non-zero */
  int64_t program[3];            /* the first to run, and after a fault the one that faulted */
  int64_t stop;                  /* program[0] counts up to this */

  uint64_t programs, lane_ops, macs, loads, stores, barriers;
  sf16_events events;
  int64_t fault_op, fault_offset;
  uint64_t routes; /* bits for the routes that the helpers took */
#ifndef SF_CORTEX_M
  struct {
    uint64_t saturated[8], underflow[8], div0[8], invalid[8];
  } lanes; /* more events, which vector C leaves for the caller to add up */
#endif
  int64_t grid[3];
  const void* const* tables; /* for vector C; portable C holds its own */
  int64_t is_resumed;        /* vector C may keep what its last call left in the scratch */
} sf_context;

/* Only vector C gives SF_SLOW_PATH. It has not started program[0], which its caller must run by the
   kernel's checked version, since it may fault or breaks an assumption. */
enum { SF_DONE, SF_FAULT, SF_CANCELLED, SF_SLOW_PATH };

/* Runs one row of the grid. */
int sf_kernel(sf_context* cx);

#define SF_TRY(call)                      \
  do {                                    \
    const int status = (call);            \
    if (status != SF_DONE) return status; \
  } while (0)

SF_INLINE int sf_trap(sf_context* cx, int64_t op, int64_t offset) {
  cx->fault_op = op;
  cx->fault_offset = offset;
  return SF_FAULT;
}

SF_INLINE int sf_outside(int64_t offset, int64_t size) { return offset < 0 || offset >= size; }

SF_INLINE uint64_t sf_trips(int64_t lower, int64_t upper) {
  return lower < upper ? (uint64_t)upper - (uint64_t)lower : 0;
}

/* ---- Ints, which wrap ---- */

SF_INLINE int64_t sf_int_add(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }
SF_INLINE int64_t sf_int_sub(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }
SF_INLINE int64_t sf_int_mul(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }
SF_INLINE int64_t sf_int_neg(int64_t a) { return sf_int_sub(0, a); }
SF_INLINE int64_t sf_int_abs(int64_t a) { return a < 0 ? sf_int_neg(a) : a; }
SF_INLINE int64_t sf_int_maximum(int64_t a, int64_t b) { return a > b ? a : b; }
SF_INLINE int64_t sf_int_minimum(int64_t a, int64_t b) { return a < b ? a : b; }
SF_INLINE int64_t sf_int_shl(int64_t a, int64_t count) {
  return sf_outside(count, 64) ? 0 : (int64_t)((uint64_t)a << count);
}
SF_INLINE int64_t sf_int_shr(int64_t a, int64_t count) {
  if (sf_outside(count, 64)) count = 63;
  return a < 0 ? ~(~a >> count) : a >> count;
}
SF_INLINE int64_t sf_int_bit_length(int64_t a) {
  int64_t length = 0;
  for (uint64_t rest = (uint64_t)sf_int_abs(a); rest != 0; rest >>= 1) ++length;
  return length;
}
SF_INLINE int64_t sf_int_floordiv(int64_t a, int64_t b) {
  if (b == -1) return sf_int_neg(a);
  return a / b - (a % b != 0 && (a ^ b) < 0);
}

SF_INLINE int64_t sf_int_mod(int64_t a, int64_t b) {
  return sf_int_sub(a, sf_int_mul(sf_int_floordiv(a, b), b));
}

/* ---- Ops with events. Each adds `weight` to its count, which is 0 in a dead lane. ---- */

/* Borrowed memory may hold -32768. */
SF_INLINE int64_t sf16_read(int64_t code) { return code < -SF16_MAX ? -SF16_MAX : code; }

SF_INLINE int64_t sf_clamp(int64_t exact, int64_t low, int64_t high, sf16_events* events,
                           uint64_t weight) {
  const int64_t held = sf_int_minimum(sf_int_maximum(exact, low), high);
  events->saturated += held != exact ? weight : 0;
  return held;
}
SF_INLINE int64_t sf16_from_code(int64_t exact, sf16_events* events, uint64_t weight) {
  return sf_clamp(exact, -SF16_MAX, SF16_MAX, events, weight);
}
SF_INLINE int64_t sf16_narrow(int64_t a, int64_t shift, sf16_events* events, uint64_t weight) {
  const int64_t half = shift > 0 ? sf_int_shr(a, shift - 1) & 1 : 0;
  return sf16_from_code(sf_int_shr(a, shift) + half, events, weight);
}

SF_INLINE int64_t sf16_add(int64_t a, int64_t b, sf16_events* events, uint64_t weight) {
  return sf16_from_code(a + b, events, weight);
}

SF_INLINE int64_t sf16_sub(int64_t a, int64_t b, sf16_events* events, uint64_t weight) {
  return sf16_from_code(a - b, events, weight);
}

SF_INLINE int64_t sf16_mul(int64_t a, int64_t b, sf16_events* events, uint64_t weight) {
  const int64_t product = a * b, code = product / 32768;
  events->underflow += code == 0 && product != 0 ? weight : 0;
  return code;
}

SF_INLINE int64_t sf16_fma(int64_t a, int64_t b, int64_t c, sf16_events* events, uint64_t weight) {
  return sf16_add(sf16_mul(a, b, events, weight), c, events, weight);
}

SF_INLINE int64_t sf16_div(int64_t a, int64_t b, sf16_events* events, uint64_t weight) {
  if (b != 0) return sf16_from_code(a * 32768 / b, events, weight);
  events->div0 += weight;
  return a > 0 ? SF16_MAX : a < 0 ? -SF16_MAX : 0;
}

SF_INLINE int64_t sf_int_isqrt(int64_t a, sf16_events* events, uint64_t weight) {
  int64_t root = 0;
  events->invalid += a < 0 ? weight : 0;
  for (int64_t bit = (int64_t)1 << sf_int_bit_length(a) / 2; a > 0 && bit > 0; bit /= 2) {
    if ((uint64_t)(root + bit) * (uint64_t)(root + bit) <= (uint64_t)a) root += bit;
  }
  return root;
}
SF_INLINE int64_t sf16_sqrt(int64_t a, sf16_events* events, uint64_t weight) {
  return sf_int_isqrt(a * 32768, events, weight);
}

/* An output of a sum or a dot counts each kind of event once. */
SF_INLINE void sf16_count_once(sf16_events* events, const sf16_events* seen, uint64_t weight) {
  events->saturated += seen->saturated != 0 ? weight : 0;
  events->underflow += seen->underflow != 0 ? weight : 0;
}

#endif /* SF16_BUILTINS_H */
