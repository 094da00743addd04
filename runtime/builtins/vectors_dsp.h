
/* ---- Vector C's instructions on every Cortex-M that has the DSP extension ---- */

#if defined(SF_CORTEX_M) && !defined(SF_PROLOGUE)

#define SF_FALLBACK __attribute__((minsize))

/* Nothing cancels a library, so its polls fold away. */
#define SF_PROLOGUE                  \
  char* const scratch = cx->scratch; \
  const int never = 0, *const cancelled = &never

SF_INLINE sf_i32 sf_pinned(sf_i32 value) {
  __asm__ volatile("" : "+r"(value));
  return value;
}
/* As one operand, it would take two registers that are neighbours. */
SF_INLINE sf_i64 sf_pinned_pair(sf_i64 value) {
  uint32_t low = value, high = value >> 32;
  __asm__ volatile("" : "+r"(low), "+r"(high));
  return (uint64_t)high << 32 | low;
}
SF_INLINE sf_i64 sf_used_here(sf_i64 value) {
  __asm__ volatile("" : : "r"((sf_i32)value), "r"((sf_i32)(value >> 32)));
  return value;
}

/* Two codes in one register. Only `ldr` may be unaligned, so LLVM must not make `ldrd` of two. */
typedef int32_t sf_i16x2 __attribute__((aligned(2)));

#define SF_PAIR(low, high) ((sf_i16x2)((uint16_t)(low) | (uint32_t)(high) << 16))
#define SF_HALF(pair, lane) ((int16_t)((pair) >> 16 * (lane)))
#define SF_PAIR_SUB __builtin_arm_qsub16

#define SF_DOT_ADD_1(total, a, b) ((total) + (sf_i64)(a) * (b))
/* LLVM finds `smlalbb` only if the product has 32 bits, and the total is not known to fit them. */
#define SF_HALVES_DOT_ADD(total, a, b) (sf_pinned_pair(total) + (a) * (b))
#define SF_DOT_ADD_2(total, a, b) __builtin_arm_smlald(a, b, total)
#define SF_NARROW_DOT_ADD_1(total, a, b) ((total) + (a) * (b))
#define SF_NARROW_DOT_ADD_2(total, a, b) __builtin_arm_smlad(a, b, total)

/* Ints of 32 bits. A division has been checked, and its result fits. */
SF_INLINE sf_i32 sf_floordiv32(sf_i32 a, sf_i32 b) {
  if (b == 0 || b == -1) return b == 0 ? a : -a;
  return a / b - (a % b != 0 && (a ^ b) < 0);
}
SF_INLINE sf_i32 sf_mod32(sf_i32 a, sf_i32 b) { return b == 0 ? 0 : a - sf_floordiv32(a, b) * b; }

SF_INLINE sf_i32 sf_code_div(sf_i32 a, sf_i32 b) {
  return SF_MIN(SF_MAX(a * 32768 / (b + (b == 0)), -SF16_MAX), SF16_MAX);
}

/* Newton's steps fall from a power of two above the root, and stop at its floor. */
SF_INLINE sf_i32 sf_isqrt32(sf_i32 a) {
  if (a <= 0) return 0;
  uint32_t root = 1U << (33 - __builtin_clz(a)) / 2;
  for (uint32_t next; (next = (root + a / root) / 2) < root;) root = next;
  return root;
}
#define sf_code_sqrt(a) sf_isqrt32((a) * 32768)
#define sf_isqrt(a) sf_int_isqrt(a, &(sf16_events){0}, 0)

#endif /* SF_CORTEX_M */
