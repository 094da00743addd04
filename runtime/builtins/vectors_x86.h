
/* ---- Vector C's instructions on x86-64 ---- */

#if defined(SF_VECTOR) && defined(__x86_64__) && !defined(SF_ADD_COUNTS)

#define SF_X86(name, lanes) SF_X86_##lanes(name)
#define SF_X86_8(name) __builtin_ia32_##name##128
#define SF_X86_16(name) __builtin_ia32_##name##256
#define SF_X86_32(name) __builtin_ia32_##name##512

#define SF_PAIR_DOT(lanes, a, b) SF_X86(pmaddwd, lanes)(a, b)
#define SF_SATURATING_PACK(lanes, a, b) SF_X86(packssdw, lanes)(a, b)
#define SF_HIGH_MUL(lanes, a, b) SF_X86(pmulhw, lanes)(a, b)
#define SF_UNSIGNED_HIGH_MUL(lanes, a, b) SF_X86(pmulhuw, lanes)(a, b)
#define SF_TRANSFER_SIGN(lanes, a, b) SF_X86(psignw, lanes)(a, b)
#define SF_PERMUTE(lanes, a, b, indices) SF_X86(vpermi2varhi, lanes)(a, indices, b)
#define SF_PERMUTE_BYTES(lanes, a, indices) SF_X86(pshufb, lanes)(SF_BYTES(a), SF_BYTES(indices))
#define SF_OPAQUE_VECTOR(vector) SF_OPAQUE(vector, "+v")

/* LLVM 22.1 shuffles 32-bit ints as floats, and with AVX-512 cannot then widen half of them. */
#ifdef __AVX512BW__
#define SF_WIDEN_SHUFFLED(ints) SF_CONVERT((ints) + (int32_t)hidden_zero, sf_i64x8)
#else
#define SF_WIDEN_SHUFFLED(ints) SF_CONVERT(ints, sf_i64x8)
#endif

#ifdef __AVX512BW__
/* LLVM 22.1 can write past the live lanes of a mask that it knows, so every mask is hidden. */
#define SF_STORE_WHERE(lanes, to, vector, mask)                                              \
  do {                                                                                       \
    const SF_BITS_##lanes live = SF_OPAQUE(__builtin_bit_cast(SF_BITS_##lanes, mask), "+k"); \
    __builtin_masked_store(__builtin_bit_cast(sf_boolx##lanes, live), vector, to);           \
  } while (0)

#define SF_LOAD_MASKED(type, lanes, from, count)                                            \
  ({                                                                                        \
    const SF_BITS_##lanes live = (1U << (count)) - 1;                                       \
    (type) __builtin_masked_load(__builtin_bit_cast(sf_boolx##lanes, live), from, (type)0); \
  })
#endif

/* Adds or subtracts counts of at most `most`, in 64-bit totals. psadbw sums each eight bytes. */
#define SF_ADD_COUNTS(count, event, update, counts, most)                                       \
  do {                                                                                          \
    typedef char bytes __attribute__((vector_size(2 * (count))));                               \
    typedef long long sums __attribute__((vector_size(2 * (count)), aligned(8)));               \
    SF_AT(sums, cx->lanes.event) update SF_X86(psadbw, count)((bytes)(counts), (bytes){0});     \
    if ((most) > 255) {                                                                         \
      const sums high =                                                                         \
          SF_X86(psadbw, count)((bytes)(SF_UNSIGNED(sf_i16x##count, counts) >> 8), (bytes){0}); \
      SF_AT(sums, cx->lanes.event) update(high << 8) - high;                                    \
    }                                                                                           \
  } while (0)

#endif /* __x86_64__ */
