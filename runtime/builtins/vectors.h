
/* ---- Vector C's types and statements. They are macros, which cost nothing until used. ---- */

#if defined(SF_VECTOR) && !defined(SF_RARELY)

SF_HELPERS(SF_DECLARE)

typedef _Bool sf_bool;
typedef int32_t sf_i32;
typedef int64_t sf_i64;
typedef uint32_t unsigned_sf_i32;
typedef uint64_t unsigned_sf_i64;

/* Helium's loads and stores must be aligned to their elements. */
#ifdef SF_CORTEX_M
#define SF_ALIGNMENT(element) sizeof(element)
#else
#define SF_ALIGNMENT(element) 1
#endif

/* On Cortex-M a rare choice stays a branch, which is shorter than a conditional move. What is
   opaque stays where it is, since LLVM would else keep all its operands until its first use. */
#ifdef SF_CORTEX_M
#define SF_ASIDE(value)   \
  ({                      \
    __asm__ volatile(""); \
    value;                \
  })
#define SF_OPAQUE_SCALAR(value) (sizeof(value) == 8 ? sf_used_here(value) : sf_pinned(value))
#else
#define SF_ASIDE(value) (value)
#define SF_OPAQUE_SCALAR(value) SF_OPAQUE(value, "+r")
#endif

#define SF_DEFINE_VECTOR(name, element, lanes) \
  typedef element name##x##lanes               \
      __attribute__((ext_vector_type(lanes), aligned(SF_ALIGNMENT(element))));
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

#define SF_IOTA_4 0, 1, 2, 3
#define SF_IOTA_8 SF_IOTA_4, 4, 5, 6, 7
#define SF_IOTA_16 SF_IOTA_8, 8, 9, 10, 11, 12, 13, 14, 15
#define SF_IOTA_32 SF_IOTA_16, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define SF_RAMP(type, lanes, base, stride) ((type)(base) + (type)(stride) * (type){SF_IOTA_##lanes})

#define SF_OPAQUE(value, constraint)  \
  ({                                  \
    __typeof__(value) hidden = value; \
    __asm__("" : constraint(hidden)); \
    hidden;                           \
  })

/* A division is checked where it stands, but may be computed anywhere. */
#define sf_floordiv(a, b) sf_int_floordiv(a, (b) + ((b) == 0))
#define sf_mod(a, b) sf_int_mod(a, (b) + ((b) == 0))

/* ---- Events, which are counted in each lane of a vector ---- */

#define SF_COUNT(counts, happens) \
  (counts += (happens) ? (__typeof__(counts))1 : (__typeof__(counts))0)

#endif /* SF_VECTOR */
