
/* ---- What vector C has on both x86-64 and AArch64 ---- */

#if defined(SF_VECTOR) && !defined(SF_CORTEX_M) && !defined(SF_PROLOGUE)

#define SF_FALLBACK
#define SF_PROLOGUE                                    \
  char* const scratch = cx->scratch;                   \
  const volatile int* const cancelled = cx->cancelled; \
  int64_t hidden_zero = 0;                             \
  __asm__("" : "+r"(hidden_zero))

/* LLVM 22.1 loses the sign where it finds that a shifted 64-bit product has 16-bit factors. It
   finds that through any terms that cancel, so every such product is hidden from it. */
#define SF_WIDE_MUL(a, b) ((a) * (b) + hidden_zero)

#define SF_WIDE_PAIR_DOT(a, b) (((a) << 32 >> 32) * ((b) << 32 >> 32) + ((a) >> 32) * ((b) >> 32))

#define SF_DIVIDE(a, b, remainder)                                                         \
  ({                                                                                       \
    __attribute__((aligned(8))) __typeof__(a) tops = (a), bottoms = (b);                   \
    sf_divide_lanes((int64_t*)&tops, (const int64_t*)&bottoms, SF_LANES(tops), remainder); \
    tops;                                                                                  \
  })

#define sf_code_div(a, b) sf16_div(a, b, &(sf16_events){0}, 0)
#define sf_code_sqrt(a) ((int64_t)__builtin_sqrt((double)(SF_MAX(a, 0L) << 15)))
/* The root of a double is never too low, and at most 1 too high. */
#define sf_isqrt(a)                                                              \
  ({                                                                             \
    const int64_t square = SF_MAX(a, 0L), root = __builtin_sqrt((double)square); \
    root - (root * root > square);                                               \
  })

/* ---- Memory ---- */

#define SF_LOAD_FIRST(type, from, count)                     \
  ({                                                         \
    type part = 0;                                           \
    __builtin_memcpy(&part, from, (count) * sizeof *(from)); \
    part;                                                    \
  })

/* One number of `bits`, in every such lane of a vector. */
#define SF_LOAD_SPREAD(type, bits, from)                                                      \
  ({                                                                                          \
    typedef int##bits##_t number __attribute__((aligned(1)));                                 \
    typedef int##bits##_t copies __attribute__((ext_vector_type(8 * sizeof(type) / (bits)))); \
    (type)(copies) SF_AT(number, from);                                                       \
  })

#define SF_STORE_FIRST(to, vector, count)                 \
  do {                                                    \
    const __typeof__(vector) whole = (vector);            \
    __builtin_memcpy(to, &whole, (count) * sizeof *(to)); \
  } while (0)

#define SF_LOAD_WITHIN(type, memory, first, low, high, edge)                               \
  ({                                                                                       \
    __attribute__((aligned(8))) type spare;                                                \
    const int64_t last_start = (high) - (int64_t)SF_LANES(spare) + 1;                      \
    const void* from = (memory) + (first);                                                 \
    if (SF_RARELY(((first) < (low)) | ((first) > last_start))) {                           \
      sf_load_##edge(&spare, memory, first, low, high, SF_LANES(spare), sizeof *(memory)); \
      from = &spare;                                                                       \
    }                                                                                      \
    SF_AT(type, from);                                                                     \
  })

#define SF_GATHER(type, memory, offsets, what)                                                   \
  ({                                                                                             \
    __attribute__((aligned(8))) type found;                                                      \
    __attribute__((aligned(8))) const __typeof__(offsets) where = (offsets);                     \
    sf_gather_##what(&found, memory, (const int32_t*)&where, SF_LANES(found), sizeof *(memory)); \
    found;                                                                                       \
  })

/* A gather with no dead lane. Its offsets go through memory, two to a load, which costs less than
   taking their vector apart. */
#define SF_PICK(type, bits, lanes, memory, offsets)                          \
  ({                                                                         \
    typedef int##bits##_t element __attribute__((aligned(2)));               \
    __attribute__((aligned(8))) const __typeof__(offsets) where = (offsets); \
    const volatile uint64_t* const twos = (const volatile uint64_t*)&where;  \
    uint64_t two;                                                            \
    (type){SF_PICK_##lanes(memory, 0)};                                      \
  })
#define SF_PICK_2(memory, at) \
  *(element*)((memory) + (uint32_t)(two = twos[at])), *(element*)((memory) + (two >> 32))
#define SF_PICK_4(memory, at) SF_PICK_2(memory, at), SF_PICK_2(memory, at + 1)
#define SF_PICK_8(memory, at) SF_PICK_4(memory, at), SF_PICK_4(memory, at + 2)
#define SF_PICK_16(memory, at) SF_PICK_8(memory, at), SF_PICK_8(memory, at + 4)
#define SF_PICK_32(memory, at) SF_PICK_16(memory, at), SF_PICK_16(memory, at + 8)

#define SF_SCATTER(memory, offsets, vector)                                                    \
  do {                                                                                         \
    __attribute__((aligned(8))) const __typeof__(vector) what = (vector);                      \
    __attribute__((aligned(8))) const __typeof__(offsets) where = (offsets);                   \
    sf_scatter_lanes(&what, memory, (const int32_t*)&where, SF_LANES(what), sizeof *(memory)); \
  } while (0)

#define SF_BITS_8 uint8_t
#define SF_BITS_16 uint16_t
#define SF_BITS_32 uint32_t

#ifndef __AVX512BW__
#define SF_STORE_WHERE(lanes, to, vector, mask)                             \
  do {                                                                      \
    const SF_BITS_##lanes live = __builtin_bit_cast(SF_BITS_##lanes, mask); \
    if (live == (SF_BITS_##lanes) - 1) {                                    \
      SF_AT(__typeof__(vector), to) = (vector);                             \
    } else if (live != 0) {                                                 \
      __attribute__((aligned(8))) const __typeof__(vector) what = (vector); \
      sf_store_lanes(&what, to, live, sizeof *(to));                        \
    }                                                                       \
  } while (0)
#endif

#endif /* !SF_CORTEX_M */
