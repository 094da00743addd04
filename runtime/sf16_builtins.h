/* All that sfjit's generated C uses. Portable C needs the first part, which is plain C99.
   Vector C defines SF_VECTOR for the second, then includes this file again for each width of
   vector that it uses, with SF_LANES defined, for the third. */

#ifndef SF16_BUILTINS_H
#define SF16_BUILTINS_H

#if __STDC_HOSTED__
#include <stdint.h>
#else
typedef __INT16_TYPE__ int16_t;
typedef __UINT16_TYPE__ uint16_t;
typedef __INT32_TYPE__ int32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT64_TYPE__ uint64_t;
#endif

#ifdef SF_VECTOR
#define SF_INLINE static inline __attribute__((always_inline))
#else
#define SF_INLINE static inline
#endif

#define SF16_MAX 32767
#define SF_INT_MIN (-9223372036854775807 - 1)

/* ---- A launch ---- */

/* A buffer and its size, or in `value` alone an int or an sf16 code. */
typedef struct {
  int16_t* data;
  int64_t value;
} sf_argument;

typedef struct {
  uint64_t saturated, underflow, div0, invalid;
} sf16_events;

/* The caller zeroes it and fills the first five fields. The counters add up over calls. */
typedef struct {
  const sf_argument* arguments;  /* one for each parameter that is no constexpr */
  char* scratch;                 /* sf_scratch_bytes, aligned to 64 */
  const volatile int* cancelled; /* the kernel stops soon after it turns non-zero */
  int64_t program[3];            /* the first to run, and after a fault the one that faulted */
  int64_t stop;                  /* program[0] counts up to this */

  uint64_t programs, lane_ops, macs, loads, stores, barriers;
  sf16_events events;
  int64_t fault_op, fault_offset;
  uint64_t paths; /* bits for the routes that the helpers took */
  struct {
    uint64_t saturated[8], underflow[8], div0[8], invalid[8];
  } lanes; /* more events, which vector C leaves for the caller to add up */
} sf_context;

enum { SF_DONE, SF_FAULT, SF_CANCELLED };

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
SF_INLINE int64_t sf_int_shl(int64_t a, int64_t count) { return (int64_t)((uint64_t)a << count); }
SF_INLINE int64_t sf_int_shr(int64_t a, int64_t count) {
  return a < 0 ? ~(~a >> count) : a >> count;
}

SF_INLINE int64_t sf_int_floordiv(int64_t a, int64_t b) {
  if (b == -1) return sf_int_neg(a);
  return a / b - (a % b != 0 && (a ^ b) < 0);
}

SF_INLINE int64_t sf_int_mod(int64_t a, int64_t b) {
  return sf_int_sub(a, sf_int_mul(sf_int_floordiv(a, b), b));
}

/* ---- sf16. Each event adds `weight` to its count, which is 0 in a dead lane. ---- */

/* Borrowed memory may hold -32768. */
SF_INLINE int64_t sf16_read(int64_t code) { return code < -SF16_MAX ? -SF16_MAX : code; }

SF_INLINE int64_t sf16_from_code(int64_t exact, sf16_events* events, uint64_t weight) {
  const int64_t code = sf_int_minimum(sf16_read(exact), SF16_MAX);
  events->saturated += code != exact ? weight : 0;
  return code;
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

SF_INLINE int64_t sf16_sqrt(int64_t a, sf16_events* events, uint64_t weight) {
  int64_t root = 0;
  events->invalid += a < 0 ? weight : 0;
  for (int64_t bit = 16384; bit > 0; bit /= 2) {
    if ((root + bit) * (root + bit) <= a * 32768) root += bit;
  }
  return root;
}

/* An output of a sum or a dot counts each kind of event once. */
SF_INLINE void sf16_count_once(sf16_events* events, const sf16_events* seen, uint64_t weight) {
  events->saturated += seen->saturated != 0 ? weight : 0;
  events->underflow += seen->underflow != 0 ? weight : 0;
}

#ifdef SF_VECTOR

/* ---- Helpers, which are compiled into the library ---- */

/* Three sizes in one word. */
typedef uint64_t sf_shape;
#define SF_SHAPE(a, b, c) ((sf_shape)(a) << 32 | (sf_shape)(b) << 16 | (sf_shape)(c))

typedef struct {
  int64_t base, stride[3];
} sf_affine;
#define SF_AFFINE(base, a, b, c) (&(sf_affine){base, {a, b, c}})

typedef struct {
  void* data;
  int64_t bytes, stride[3];
} sf_view;
#define SF_VIEW(data, bytes, a, b, c) (&(sf_view){data, bytes, {a, b, c}})

typedef struct {
  sf_affine less, more;
  int64_t strict;
} sf_condition;

/* Which lanes are live. A null pointer to one says that all are. */
typedef struct {
  int64_t all; /* if set, the rest is stale */
  sf_shape shape;
  const int16_t* lanes;     /* 0 or -1 for each lane, or null for conditions */
  int64_t begin[3], end[3]; /* a box, outside which no lane is live */
  int64_t count;
  sf_condition conditions[6];
} sf_mask;

enum { SF_SUM, SF_MAX, SF_MIN };
enum { SF_NO_FILL = 1 << 16 };

/* Those that return an int may fault at `op`. Accesses move the live lanes between `memory` and a
   dense `tile`. A load's tile has the shape `kept`, without the axes along which the offsets do not
   change, and its dead lanes get `other` unless that is SF_NO_FILL. Reductions take the last axis.
 */
/* clang-format off */
#define SF_HELPERS(HELPER)                                                                         \
  HELPER(void, sf_mask_region, (void* mask, sf_shape shape, int64_t gate))                         \
  HELPER(void, sf_mask_narrow, (void* mask, const sf_affine* less, const sf_affine* more,          \
                                int strict))                                                       \
  HELPER(void, sf_mask_lanes, (void* mask, sf_shape shape, const int16_t* lanes))                  \
  HELPER(void, sf_fill_mask, (const void* mask, int16_t* lanes))                                   \
  HELPER(int, sf_load, (sf_context* cx, int64_t op, const int16_t* memory, int64_t size,           \
                        sf_shape shape, const sf_affine* offsets, const void* mask,                \
                        int16_t* tile, sf_shape kept, int64_t other))                              \
  HELPER(int, sf_gather, (sf_context* cx, int64_t op, const int16_t* memory, int64_t size,         \
                          sf_shape shape, const sf_view* offsets, const void* mask,                \
                          int16_t* tile, sf_shape kept, int64_t other))                            \
  HELPER(int, sf_store, (sf_context* cx, int64_t op, int16_t* memory, int64_t size,                \
                         sf_shape shape, const sf_affine* offsets, const void* mask,               \
                         const int16_t* tile))                                                     \
  HELPER(int, sf_scatter, (sf_context* cx, int64_t op, int16_t* memory, int64_t size,              \
                           sf_shape shape, const sf_view* offsets, const void* mask,               \
                           const int16_t* tile))                                                   \
  HELPER(void, sf_copy, (sf_shape shape, const sf_view* to, const sf_view* from))                  \
  HELPER(int, sf_divide, (sf_context* cx, int64_t op, int remainder, sf_shape shape,               \
                          const sf_view* result, const sf_view* a, const sf_view* b))              \
  HELPER(void, sf_reduce, (int kind, sf_shape shape, const sf_view* result, const sf_view* input)) \
  HELPER(void, sf_sum_codes, (sf_context* cx, sf_shape shape, int16_t* result,                     \
                              const sf_view* input, const void* mask))                             \
  HELPER(void, sf_dot, (sf_context* cx, sf_shape mnk, int16_t* result, const sf_view* a,           \
                        const sf_view* b, const sf_view* start, const void* mask, int by_lane,     \
                        void* workspace))
/* clang-format on */

#define SF_DECLARE(result, name, parameters) result name parameters;

#ifndef __cplusplus
SF_HELPERS(SF_DECLARE)

#define SF_RARELY(condition) __builtin_expect_with_probability(condition, 1, 0.01)
#define SF_TILE(bits, offset) ((int##bits##_t*)(scratch + (offset)))
#define SF_SLOT(type, offset) (*(type*)(scratch + (offset)))

#define sf_mask_open(mask, covered) (((sf_mask*)(mask))->all = (covered))
#define sf_clear(tile, size) __builtin_memset(tile, 0, 2 * (size))

/* In elements. */
#define sf_distance(a, b) (((int64_t)(a) - (int64_t)(b)) >> 1)

/* ---- Vectors of any width ---- */

#define SF_PASTE(a, b) a##b
#define SF_NAME(a, b) SF_PASTE(a, b)
#define SF_DEFINE_TYPES(lanes)                                                              \
  typedef int16_t sf_i16x##lanes __attribute__((ext_vector_type(lanes), aligned(2)));       \
  typedef uint16_t sf_u16x##lanes __attribute__((ext_vector_type(lanes), aligned(2)));      \
  typedef int32_t sf_i32x##lanes __attribute__((ext_vector_type(lanes), aligned(4)));       \
  typedef int64_t sf_i64x##lanes __attribute__((ext_vector_type(lanes), aligned(8)));       \
  typedef long long sf_totals##lanes __attribute__((vector_size(2 * (lanes)), aligned(8))); \
  typedef float sf_f32x##lanes __attribute__((ext_vector_type(lanes)));
SF_DEFINE_TYPES(8)
SF_DEFINE_TYPES(16)
SF_DEFINE_TYPES(32)

#define SF_COUNT_8 0, 1, 2, 3, 4, 5, 6, 7
#define SF_COUNT_16 SF_COUNT_8, 8, 9, 10, 11, 12, 13, 14, 15
#define SF_COUNT_32 SF_COUNT_16, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define SF_IOTA(lanes) ((sf_i16x##lanes){SF_COUNT_##lanes})
#define SF_JOIN(lanes, low, high) __builtin_shufflevector(low, high, SF_COUNT_##lanes)

#define SF_AT(type, pointer) (*(type*)(pointer))
#define SF_CONVERT __builtin_convertvector
#define SF_ABS __builtin_elementwise_abs
#define SF_MAXIMUM __builtin_elementwise_max
#define SF_MINIMUM __builtin_elementwise_min
#define SF_SELECT(mask, a, b) (((mask) & (a)) | (~(mask) & (b)))
#define SF_CLAMP(a) SF_MINIMUM(SF_MAXIMUM(a, (__typeof__(a))-SF16_MAX), (__typeof__(a))SF16_MAX)
/* What sf_mul needs of its first factor. */
#define SF_DOUBLED(a) (SF_ABS(a) << 1)
#define SF_NONZERO(a) SF_MINIMUM(SF_ABS(a), (__typeof__(a))1)
/* For a positive divisor. A comparison gives -1 where it holds. */
#define SF_FLOORDIV(a, b) ((a) / (b) + ((a) % (b) < 0))

#endif /* __cplusplus */
#endif /* SF_VECTOR */
#endif /* SF16_BUILTINS_H */

#ifdef SF_LANES

/* ---- sf16 on vectors of SF_LANES codes. Events are counted in each lane of a vector. ---- */

#define SF_OP SF_INLINE __attribute__((overloadable))
#define SF_CODES SF_NAME(sf_i16x, SF_LANES)
#define SF_UNSIGNED SF_NAME(sf_u16x, SF_LANES)
#define SF_INTS SF_NAME(sf_i32x, SF_LANES)
#define SF_TOTALS SF_NAME(sf_totals, SF_LANES)
#define SF_FLOATS SF_NAME(sf_f32x, SF_LANES)
#if SF_LANES == 8
#define SF_X86(name) __builtin_ia32_##name##128
#elif SF_LANES == 16
#define SF_X86(name) __builtin_ia32_##name##256
#else
#define SF_X86(name) __builtin_ia32_##name##512
#endif

/* AVX-512 does a masked subtraction in one instruction. */
#define SF_WHERE __builtin_ia32_selectw_512
#define SF_IS_NEGATIVE __builtin_ia32_cvtw2mask512

SF_OP SF_CODES sf_read(SF_CODES codes) { return SF_MAXIMUM(codes, (SF_CODES)-SF16_MAX); }

SF_OP void sf_write_part(int16_t* to, SF_CODES codes, int count) {
  __builtin_memcpy(to, &codes, 2 * count);
}

/* `magnitude` with the sign of a * b, where it is 0 if that is. */
SF_OP SF_CODES sf_with_sign(SF_CODES magnitude, SF_CODES a, SF_CODES b) {
#if SF_LANES == 32
  return SF_WHERE(SF_IS_NEGATIVE(a ^ b), -magnitude, magnitude);
#elif defined(__SSSE3__)
  return (SF_CODES)SF_X86(psignw)(SF_X86(psignw)(magnitude, a), b);
#else
  const SF_CODES negative = (a ^ b) >> 15;
  return (magnitude ^ negative) - negative;
#endif
}

/* x86 has no test for inequality, so `saturated` starts at the number of ops to come, and counts
   down in each lane that was not clamped. */
SF_OP SF_CODES sf_from_code(SF_CODES clamped, SF_CODES was_inside, SF_CODES* saturated) {
#if SF_LANES == 32
  *saturated = SF_WHERE(SF_IS_NEGATIVE(was_inside), *saturated - 1, *saturated);
#else
  *saturated += was_inside;
#endif
  return clamped;
}

/* The wrapped sum equals the clamped one exactly when nothing was clamped. */
SF_OP SF_CODES sf_add(SF_CODES a, SF_CODES b, SF_CODES* saturated) {
  const SF_CODES sum = sf_read(__builtin_elementwise_add_sat(a, b));
  return sf_from_code(sum, sum == a + b, saturated);
}

SF_OP SF_CODES sf_sub(SF_CODES a, SF_CODES b, SF_CODES* saturated) {
  const SF_CODES difference = sf_read(__builtin_elementwise_sub_sat(a, b));
  return sf_from_code(difference, difference == a - b, saturated);
}

/* The truncated magnitude is the high half of 2|a| * |b|. (pmulhrsw would round.) What depends on
   `a` alone comes ready, so that a loop can prepare it once for a scalar. */
SF_OP SF_CODES sf_mul(SF_CODES a, SF_CODES doubled, SF_CODES nonzero, SF_CODES b,
                      SF_CODES* underflow) {
  const SF_CODES y = SF_ABS(b);
  const SF_UNSIGNED magnitude = (SF_UNSIGNED)SF_X86(pmulhuw)((SF_UNSIGNED)doubled, (SF_UNSIGNED)y);
  const SF_UNSIGNED is_nonzero = (SF_UNSIGNED)SF_MINIMUM(nonzero, y);
  *underflow += (SF_CODES)__builtin_elementwise_sub_sat(is_nonzero, magnitude);
  return sf_with_sign((SF_CODES)magnitude, a, b);
}

SF_OP SF_CODES sf_fma(SF_CODES a, SF_CODES doubled, SF_CODES nonzero, SF_CODES b, SF_CODES c,
                      SF_CODES* saturated, SF_CODES* underflow) {
  return sf_add(sf_mul(a, doubled, nonzero, b, underflow), c, saturated);
}

/* A float quotient or root may round up to the next integer, and is then corrected. */
SF_OP SF_CODES sf_div(SF_CODES a, SF_CODES b, SF_CODES* saturated, SF_CODES* div0) {
  const SF_CODES by_zero = b == 0, x = SF_ABS(a), y = SF_ABS(b) - by_zero;
  const SF_INTS top = SF_CONVERT(x, SF_INTS) << 15, bottom = SF_CONVERT(y, SF_INTS);
  SF_INTS quotient =
      SF_CONVERT(SF_CONVERT(top, SF_FLOATS) / SF_CONVERT(bottom, SF_FLOATS), SF_INTS);
  quotient += quotient * bottom > top;
  const SF_CODES too_large = x >= y;
  *div0 -= by_zero;
  *saturated += ~too_large | by_zero;
  return sf_with_sign(SF_SELECT(too_large, (SF_CODES)SF16_MAX, SF_CONVERT(quotient, SF_CODES)), a,
                      b - by_zero);
}

SF_OP SF_CODES sf_sqrt(SF_CODES a, SF_CODES* invalid) {
  const SF_INTS square = SF_CONVERT(SF_MAXIMUM(a, (SF_CODES)0), SF_INTS) << 15;
  const SF_INTS root =
      SF_CONVERT(__builtin_elementwise_sqrt(SF_CONVERT(square, SF_FLOATS)), SF_INTS);
  *invalid -= a < 0;
  return SF_CONVERT(root + (root * root > square), SF_CODES);
}

/* Adds counts of at most `bound` to 64-bit totals. psadbw sums each eight bytes. */
SF_OP void sf_tally(SF_TOTALS* totals, SF_CODES counts, int bound) {
  typedef char bytes __attribute__((vector_size(2 * SF_LANES)));
  *totals += SF_X86(psadbw)((bytes)counts, (bytes){0});
  if (bound > 255) {
    const SF_TOTALS high = SF_X86(psadbw)((bytes)((SF_UNSIGNED)counts >> 8), (bytes){0});
    *totals += (high << 8) - high;
  }
}

#undef SF_X86
#undef SF_LANES
#endif /* SF_LANES */
