
/* ---- Vector C's instructions on AArch64, where a vector has eight lanes ---- */

#if defined(SF_VECTOR) && defined(__aarch64__) && !defined(SF_ADD_COUNTS)

/* LLVM's own names for them, since <arm_neon.h> takes longer to parse than a kernel to compile. */
#define SF_NEON(name) __asm__("llvm.aarch64.neon." name)
typedef char sf_i8x16 __attribute__((vector_size(16)));
typedef uint64_t sf_u64x2 __attribute__((vector_size(16), aligned(8)));
sf_i16x8 sf_sqdmulh(sf_i16x8, sf_i16x8) SF_NEON("sqdmulh.v8i16");
sf_i16x4 sf_sqxtn(sf_i32x4) SF_NEON("sqxtn.v4i16");
sf_i8x16 sf_tbl(sf_i8x16, sf_i8x16) SF_NEON("tbl1.v16i8");
sf_i32x4 sf_uaddlp16(sf_i16x8) SF_NEON("uaddlp.v4i32.v8i16");
sf_u64x2 sf_uaddlp32(sf_i32x4) SF_NEON("uaddlp.v2i64.v4i32");

#define SF_DOUBLING_HIGH_MUL sf_sqdmulh
#define SF_SATURATING_PACK(lanes, a, b) __builtin_shufflevector(sf_sqxtn(a), sf_sqxtn(b), SF_IOTA_8)
#define SF_PERMUTE_BYTES(lanes, a, indices) sf_tbl(SF_BYTES(a), SF_BYTES(indices) & 15)
#define SF_OPAQUE_VECTOR(vector) SF_OPAQUE(vector, "+w")
#define SF_WIDEN_SHUFFLED(ints) SF_CONVERT(ints, sf_i64x8)

/* Adds or subtracts counts, in 64-bit totals. */
#define SF_ADD_COUNTS(count, event, update, counts, most) \
  SF_AT(sf_u64x2, cx->lanes.event) update sf_uaddlp32(sf_uaddlp16(counts))

#endif /* __aarch64__ */
