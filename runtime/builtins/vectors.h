
/* ---- Vector C's types and statements. They are macros, which cost nothing until used. ---- */

#if defined(SF_VECTOR) && !defined(SF_PROLOGUE)

SF_HELPERS(SF_DECLARE)

typedef _Bool sf_bool;
typedef int64_t sf_i64;
typedef uint64_t unsigned_sf_i64;

#define SF_DEFINE_VECTOR(name, element, lanes) \
  typedef element name##x##lanes __attribute__((ext_vector_type(lanes), aligned(1)));
#define SF_DEFINE_VECTORS(lanes)                     \
  SF_DEFINE_VECTOR(sf_bool, _Bool, lanes)            \
  SF_DEFINE_VECTOR(sf_i16, int16_t, lanes)           \
  SF_DEFINE_VECTOR(sf_i32, int32_t, lanes)           \
  SF_DEFINE_VECTOR(sf_i64, int64_t, lanes)           \
  SF_DEFINE_VECTOR(sf_f32, float, lanes)             \
  SF_DEFINE_VECTOR(sf_f64, double, lanes)            \
  SF_DEFINE_VECTOR(unsigned_sf_i16, uint16_t, lanes) \
  SF_DEFINE_VECTOR(unsigned_sf_i32, uint32_t, lanes) \
  SF_DEFINE_VECTOR(unsigned_sf_i64, uint64_t, lanes)
SF_DEFINE_VECTOR(sf_i64, int64_t, 2)
SF_DEFINE_VECTORS(4)
SF_DEFINE_VECTORS(8)
SF_DEFINE_VECTORS(16)
SF_DEFINE_VECTORS(32)

#define SF_PROLOGUE                                    \
  char* const scratch = cx->scratch;                   \
  const volatile int* const cancelled = cx->cancelled; \
  int64_t hidden_zero = 0;                             \
  __asm__("" : "+r"(hidden_zero))

#define SF_RARELY(condition) __builtin_expect(condition, 0)
#define SF_TILE(bits, offset) ((int##bits##_t*)(scratch + (offset)))
#define SF_AT(type, pointer) (*(type*)(pointer))
#define SF_SLOT(type, offset) SF_AT(type, scratch + (offset))
/* LLVM 22.1 can drop a plain store of a vector whose first lanes are undefined. */
#define SF_SHARE(type, offset, value) (*(volatile type*)(scratch + (offset)) = (value))
#define SF_AXES(a, b, c) ((const int64_t[]){a, b, c})
#define SF_VIEW(data, a, b, c) (&(sf_view){data, sizeof *(data), {a, b, c}})

/* ---- Values ---- */

#define SF_LANES(vector) (sizeof(vector) / sizeof((vector)[0]))
#define SF_CONVERT __builtin_convertvector
#define SF_UNSIGNED(type, vector) ((unsigned_##type)(vector))
#define SF_BYTES(vector) ((char __attribute__((vector_size(sizeof(vector)))))(vector))
#define SF_ABS __builtin_elementwise_abs
#define SF_MAX __builtin_elementwise_max
#define SF_MIN __builtin_elementwise_min
#define SF_CLAMPED_ADD __builtin_elementwise_add_sat
#define SF_CLAMPED_SUB __builtin_elementwise_sub_sat
#define SF_SHIFT_COUNT(counts) ((counts) & (__typeof__(counts))(8 * sizeof((counts)[0]) - 1))
#define SF_BIT_LENGTH(type, bits, a) \
  ((bits) - (type)__builtin_elementwise_clzg(SF_UNSIGNED(type, SF_ABS(a)), SF_UNSIGNED(type, bits)))
#define SF_CHOOSE(condition, a, b) ((condition) ? (a) : (b))
#define SF_SPLAT_BOOL(value, lanes) SF_CONVERT((sf_i16x##lanes)(-(int16_t)(value)), sf_boolx##lanes)

#define SF_IOTA_8 0, 1, 2, 3, 4, 5, 6, 7
#define SF_IOTA_16 SF_IOTA_8, 8, 9, 10, 11, 12, 13, 14, 15
#define SF_IOTA_32 SF_IOTA_16, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define SF_RAMP(type, lanes, base, stride) ((type)(base) + (type)(stride) * (type){SF_IOTA_##lanes})

/* LLVM 22.1 loses the sign where it finds that a shifted 64-bit product has 16-bit factors. It
   finds that through any terms that cancel, so every such product is hidden from it. */
#define SF_WIDE_MUL(a, b) ((a) * (b) + hidden_zero)

#define SF_WIDE_PAIR_DOT(a, b) (((a) << 32 >> 32) * ((b) << 32 >> 32) + ((a) >> 32) * ((b) >> 32))

#define SF_OPAQUE(value, constraint)  \
  ({                                  \
    __typeof__(value) hidden = value; \
    __asm__("" : constraint(hidden)); \
    hidden;                           \
  })

#define SF_DIVIDE(a, b, remainder)                                                         \
  ({                                                                                       \
    __attribute__((aligned(8))) __typeof__(a) tops = (a), bottoms = (b);                   \
    sf_divide_lanes((int64_t*)&tops, (const int64_t*)&bottoms, SF_LANES(tops), remainder); \
    tops;                                                                                  \
  })

/* A division is checked where it stands, but may be computed anywhere. */
#define sf_floordiv(a, b) sf_int_floordiv(a, (b) + ((b) == 0))
#define sf_mod(a, b) sf_int_mod(a, (b) + ((b) == 0))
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

/* ---- Events, which are counted in each lane of a vector ---- */

#define SF_COUNT(counts, happens) \
  (counts += (happens) ? (__typeof__(counts))1 : (__typeof__(counts))0)

#endif /* SF_VECTOR */
