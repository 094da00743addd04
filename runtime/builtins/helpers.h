
/* ---- The functions that vector C calls, which are compiled once for each instruction set ---- */

#if defined(SF_VECTOR) && !defined(SF_HELPERS)

/* No float, enum or wchar_t is passed to or from a library, so it links under any ABI for those. */
#ifdef SF_CORTEX_M
__asm__(
    ".eabi_attribute Tag_ABI_VFP_args, 3\n"
    ".eabi_attribute Tag_ABI_enum_size, 0\n"
    ".eabi_attribute Tag_ABI_PCS_wchar_t, 0");
#endif

typedef struct {
  void* data;
  int64_t bytes, stride[3];
} sf_view;

/* clang-format off */
#define SF_HELPERS(HELPER)                                                                         \
  /* These fault at `op`, on the first offset in row-major order that is not below `size`. */      \
  HELPER(int, sf_check_box, (sf_context* cx, int64_t op, int64_t size, const int64_t* sizes,       \
                             int64_t base, const int64_t* strides))                                \
  HELPER(int, sf_check_offsets, (sf_context* cx, int64_t op, int64_t size, int64_t count,          \
                                 const sf_view* offsets, const sf_view* live))                     \
  HELPER(int, sf_gather, (sf_context* cx, int64_t op, const sf_view* memory, int64_t size,         \
                          int64_t count, const sf_view* offsets, const sf_view* result))           \
                                                                                                   \
  /* A gather at 16-bit offsets from `middle`, all of which are in bounds. */                      \
  HELPER(void, sf_look_up, (sf_context* cx, const sf_view* memory, int64_t size, int64_t middle,   \
                            int64_t count, const sf_view* offsets, const sf_view* result))         \
                                                                                                   \
  /* These work on codes, and count events only if `counts` is set. A sum takes the last axis. */  \
  HELPER(void, sf_copy, (sf_context* cx, const int64_t* sizes, const sf_view* to,                  \
                         const sf_view* from))                                                     \
  HELPER(void, sf_sum, (sf_context* cx, const int64_t* sizes, const sf_view* result,               \
                        const sf_view* input, int counts))                                         \
  HELPER(void, sf_dot, (sf_context* cx, const int64_t* mnk, const sf_view* result,                 \
                        const sf_view* a, const sf_view* b, const sf_view* start,                  \
                        const sf_view* live, int counts, const sf_view* workspace))                \
                                                                                                   \
  /* Running sums along the middle axis of a whole tile, in place. Codes may saturate. */          \
  HELPER(void, sf_scan, (sf_context* cx, const int64_t* sizes, const sf_view* tile, int saturates, \
                         int counts))                                                              \
                                                                                                   \
  /* These serve one vector, of `lanes` elements of `bytes` each. A negative offset is dead. */    \
  HELPER(void, sf_load_clamped, (void* vector, const void* memory, int64_t first, int64_t low,     \
                                 int64_t high, int lanes, int bytes))                              \
  HELPER(void, sf_load_wrapped, (void* vector, const void* memory, int64_t first, int64_t low,     \
                                 int64_t high, int lanes, int bytes))                              \
  HELPER(void, sf_gather_lanes, (void* vector, const void* memory, const int32_t* offsets,         \
                                 int lanes, int bytes))                                            \
  /* The same, with each lane twice as wide and two elements in it. */                             \
  HELPER(void, sf_gather_pairs, (void* vector, const void* memory, const int32_t* offsets,         \
                                 int lanes, int bytes))                                            \
  HELPER(void, sf_scatter_lanes, (const void* vector, void* memory, const int32_t* offsets,        \
                                  int lanes, int bytes))                                           \
  HELPER(void, sf_store_lanes, (const void* vector, void* to, uint32_t live, int bytes))           \
  HELPER(void, sf_divide_lanes, (int64_t* a, const int64_t* b, int lanes, int remainder))
/* clang-format on */

/* In a library the names are those of one instruction set and one version of the helpers, so that
   a program may hold several. */
#ifdef SF_HELPER_PREFIX
#define SF_DECLARE(result, name, parameters) result name parameters __asm__(SF_HELPER_PREFIX #name);
#else
#define SF_DECLARE(result, name, parameters) result name parameters;
#endif

#endif /* SF_VECTOR */
