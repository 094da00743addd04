
/* ---- Vector C's instructions on Helium, where a vector has eight codes or four ints ---- */

#if defined(SF_CORTEX_M) && defined(__ARM_FEATURE_MVE) && !defined(SF_ADD_COUNTS)

/* As <arm_mve.h> declares them, which takes longer to parse than a kernel to compile. */
typedef __attribute__((__neon_vector_type__(8))) int16_t sf_q16;
typedef __attribute__((__neon_vector_type__(8))) uint16_t sf_uq16;
typedef __attribute__((__neon_vector_type__(4))) int32_t sf_q32;
typedef __attribute__((__neon_vector_type__(4))) uint32_t sf_uq32;
#define SF_MVE(result, name, ...)   \
  static __inline__ __attribute__(( \
      __clang_arm_builtin_alias(__builtin_arm_mve_##name))) result __arm_##name(__VA_ARGS__);
SF_MVE(int64_t, vmlaldavaq_s16, int64_t, sf_q16, sf_q16)
SF_MVE(int64_t, vmlaldavaq_s32, int64_t, sf_q32, sf_q32)
SF_MVE(int32_t, vmladavaq_s16, int32_t, sf_q16, sf_q16)
SF_MVE(int32_t, vmladavaq_s32, int32_t, sf_q32, sf_q32)
SF_MVE(sf_q16, vqdmulhq_s16, sf_q16, sf_q16)
SF_MVE(uint16_t, vcmpneq_n_s16, sf_q16, int16_t)
SF_MVE(uint16_t, vcmpneq_n_s32, sf_q32, int32_t)
#define SF_MVE_GATHERS(size, lane, element)                                                       \
  SF_MVE(sf_q##lane, vldr##size##q_gather_shifted_offset_s##lane, const element*, sf_uq##lane)    \
  SF_MVE(sf_q##lane, vldr##size##q_gather_shifted_offset_z_s##lane, const element*, sf_uq##lane,  \
         uint16_t)                                                                                \
  SF_MVE(void, vstr##size##q_scatter_shifted_offset_s##lane, element*, sf_uq##lane, sf_q##lane)   \
  SF_MVE(void, vstr##size##q_scatter_shifted_offset_p_s##lane, element*, sf_uq##lane, sf_q##lane, \
         uint16_t)
SF_MVE_GATHERS(h, 16, int16_t)
SF_MVE_GATHERS(h, 32, int16_t)
SF_MVE_GATHERS(w, 32, int32_t)

#define SF_DOT_ADD_8(total, a, b) __arm_vmlaldavaq_s16(total, (sf_q16)(a), (sf_q16)(b))
#define SF_DOT_ADD_4(total, a, b) __arm_vmlaldavaq_s32(total, (sf_q32)(a), (sf_q32)(b))
#define SF_NARROW_DOT_ADD_8(total, a, b) __arm_vmladavaq_s16(total, (sf_q16)(a), (sf_q16)(b))
#define SF_NARROW_DOT_ADD_4(total, a, b) __arm_vmladavaq_s32(total, (sf_q32)(a), (sf_q32)(b))
#define SF_DOUBLING_HIGH_MUL(a, b) ((sf_i16x8)__arm_vqdmulhq_s16((sf_q16)(a), (sf_q16)(b)))
#define SF_WIDE_MUL(a, b) ((a) * (b))

#define SF_DIVIDE(a, b, remainder)                                                       \
  ({                                                                                     \
    __typeof__(a) tops = (a);                                                            \
    for (int at = 0; at < SF_LANES(tops); ++at)                                          \
      tops[at] = remainder ? sf_mod(tops[at], (b)[at]) : sf_floordiv(tops[at], (b)[at]); \
    tops;                                                                                \
  })

/* ---- Memory. A dead lane touches none, and loads as 0. ---- */

#define SF_LOAD_WHERE(type, from, mask) __builtin_masked_load(mask, from, (type)0)
#define SF_STORE_WHERE(lanes, to, vector, mask) __builtin_masked_store(mask, vector, to)

/* LLVM drops the comparison, and keeps the mask as it is. */
#define SF_PREDICATE(lane, mask) \
  __arm_vcmpneq_n_s##lane((sf_q##lane)SF_CONVERT(mask, SF_LANES_OF_##lane), 0)
#define SF_LANES_OF_16 sf_i16x8
#define SF_LANES_OF_32 sf_i32x4

/* `size` is h or w, for the elements, and `lane` is the bits of a distance. */
#define SF_LOAD_APART(type, size, lane, from, distances)                                        \
  SF_CONVERT(__arm_vldr##size##q_gather_shifted_offset_s##lane(from, (sf_uq##lane)(distances)), \
             type)
#define SF_LOAD_APART_WHERE(type, size, lane, from, distances, mask)                             \
  SF_CONVERT(__arm_vldr##size##q_gather_shifted_offset_z_s##lane(from, (sf_uq##lane)(distances), \
                                                                 SF_PREDICATE(lane, mask)),      \
             type)
#define SF_STORE_APART(size, lane, to, distances, vector)                          \
  __arm_vstr##size##q_scatter_shifted_offset_s##lane(to, (sf_uq##lane)(distances), \
                                                     SF_CONVERT(vector, sf_q##lane))
#define SF_STORE_APART_WHERE(size, lane, to, distances, vector, mask) \
  __arm_vstr##size##q_scatter_shifted_offset_p_s##lane(               \
      to, (sf_uq##lane)(distances), SF_CONVERT(vector, sf_q##lane), SF_PREDICATE(lane, mask))

#define SF_ADD_COUNTS(count, event, update, counts, most) \
  cx->events.event update __builtin_reduce_add(           \
      SF_CONVERT((SF_TALLY_##count)(counts), unsigned_sf_i32x##count))
#define SF_TALLY_8 unsigned_sf_i16x8
#define SF_TALLY_4 unsigned_sf_i32x4

#endif /* __ARM_FEATURE_MVE */
