// Whole tiles of offsets: their checks, and the loads from them.
#include "runtime/builtins/simd.hpp"

namespace sfjit::builtins::SFJIT_ISA {

#if defined(__AVX512BW__)
/// As in <sys/platform/x86.h>.
struct CpuFeatures {
  unsigned present[4], active[4];
};
[[gnu::weak, gnu::visibility("default")]] const CpuFeatures* glibc_cpu_features(
    unsigned leaf) __asm__("__x86_get_cpu_feature_leaf");
#endif

namespace {

struct Bounds {
  int64_t low, high;
};

struct Table {
  const int16_t* codes;
  int64_t size;
  Bounds used;
};

/// Loads are the limit, so each one takes two indices.
void look_up_in_memory(int16_t* to, const int16_t* table, const int16_t* indices, int64_t count) {
  using Pair [[gnu::may_alias, gnu::aligned(2)]] = int32_t;
  const auto first = [&](int64_t pair) { return table[static_cast<int16_t>(pair)]; };
  int64_t at = 0;
#pragma GCC unroll 4
  for (; at < count - count % 8; at += 8) {
    // Volatile, or the compiler loads them as a vector and takes that apart, which is slower.
    const volatile Pair* const pairs = reinterpret_cast<const Pair*>(indices + at);
    const int64_t a = pairs[0], b = pairs[1], c = pairs[2], d = pairs[3];
    store(to + at, Codes8{first(a), table[a >> 16], first(b), table[b >> 16], first(c),
                          table[c >> 16], first(d), table[d >> 16]});
  }
  for (; at < count; ++at) to[at] = table[indices[at]];
}

#if defined(__AVX512BW__)

// A table is split into its low and its high bytes, since one permute picks among twice as many
// bytes as codes, and for twice as many indices. Past this many vectors of each, plain loads win.
constexpr int64_t width = lanes<Codes32>, most_vectors = 16;

/// No level of x86-64 promises VBMI. CPUID is too slow to ask at each call, and a helper has
/// nowhere to keep the answer, so it asks glibc. With another C library it does without.
bool has_vbmi() {
  constexpr unsigned leaf_7 = 1, ecx = 2, vbmi = 1U << 1;
  return glibc_cpu_features && (glibc_cpu_features(leaf_7)->active[ecx] & vbmi) != 0;
}

using Bytes = Vector<char, 2 * width>;
using Words = Vector<uint16_t, width>;

/// One permute chooses within two vectors, and each bit of `pair` between two halves.
template <int vectors>
[[gnu::target("avx512vbmi"), gnu::always_inline]] inline Bytes choose(const Bytes* plane,
                                                                      Bytes index, Bytes pair) {
  if constexpr (vectors == 2) {
    return Bytes(_mm512_permutex2var_epi8(__m512i(plane[0]), __m512i(index), __m512i(plane[1])));
  } else {
    const Bytes lower = choose<vectors / 2>(plane, index, pair),
                upper = choose<vectors / 2>(plane + vectors / 2, index, pair);
    return (pair & char{vectors / 4}) != 0 ? upper : lower;
  }
}

/// The low bytes of `even` and the high bytes of `odd`.
Words merge_bytes(Words even, Words odd) { return (even & 0x00FF) | (odd & 0xFF00); }

template <int byte, int... lane>
[[gnu::target("avx512vbmi")]] Bytes byte_of_each(const int16_t* codes, Indices<lane...>) {
  return __builtin_shufflevector(Bytes(load<Codes32>(codes)), Bytes(load<Codes32>(codes + width)),
                                 (2 * lane + byte)...);
}

template <int vectors = most_vectors>
[[gnu::target("avx512vbmi")]] void look_up_in_registers(int16_t* to, const Table& table,
                                                        const int16_t* indices, int64_t count) {
  constexpr int64_t reach = vectors * 2 * width;
  if constexpr (vectors > 2) {
    if (table.used.high - table.used.low < reach / 2)
      return look_up_in_registers<vectors / 2>(to, table, indices, count);
  }
  const auto first = static_cast<int16_t>(clamp<int64_t>(table.size - reach, 0, table.used.low));
  const int16_t* entries = table.codes + first;
  int16_t padded[reach];
  if (table.size < reach) {
    copy_bytes(padded, entries, 2 * table.size);
    zero_bytes(padded + table.size, 2 * (reach - table.size));
    entries = padded;
  }
  constexpr auto each = indices_below<2 * width>();
  Bytes low_bytes[vectors], high_bytes[vectors];
  for (int64_t v = 0; v < vectors; ++v) {
    low_bytes[v] = byte_of_each<0>(entries + v * 2 * width, each);
    high_bytes[v] = byte_of_each<1>(entries + v * 2 * width, each);
  }
  for (int64_t next = 0; next < count; next += 2 * width) {
    const int64_t at = min(next, count - 2 * width);
    const auto a = Words(load<Codes32>(indices + at) - first),
               b = Words(load<Codes32>(indices + at + width) - first);
    const auto index = Bytes(merge_bytes(a, b << 8)), pair = Bytes(merge_bytes(a >> 7, b << 1));
    const auto low = Words(choose<vectors>(low_bytes, index, pair)),
               high = Words(choose<vectors>(high_bytes, index, pair));
    store(to + at, Codes32(merge_bytes(low, high << 8)));
    store(to + at + width, Codes32(merge_bytes(low >> 8, high)));
  }
}

#endif

template <class Index>
Bounds bounds_of(const Index* indices, int64_t count) {
  Index low = indices[0], high = low;
  for (int64_t at = 0; at < count; ++at) {
    low = min(low, indices[at]);
    high = max(high, indices[at]);
  }
  return {low, high};
}

void look_up(int16_t* to, const Table& table, const int16_t* indices, int64_t count) {
#if defined(__AVX512BW__)
  if (table.used.high - table.used.low < most_vectors * 2 * width && count >= 2 * width &&
      has_vbmi())
    return look_up_in_registers(to, table, indices, count);
#endif
  look_up_in_memory(to, table.codes, indices, count);
}

/// Eight at a time, since one wide store costs less than eight narrow ones.
template <class Index>
void look_up(int16_t* to, const Table& table, const Index* indices, int64_t count) {
  int64_t at = 0;
  for (; at + 8 <= count; at += 8) store(to + at, pick_eight(table.codes, indices + at));
  for (; at < count; ++at) to[at] = table.codes[indices[at]];
}

template <class Index>
void look_up_wide(const sf_view& result, const sf_view& memory, int64_t middle,
                  const Index* indices, int64_t count) {
  with_element_type(memory.bytes, [&]<class T>(T) {
    T* const to = row_of<T>(result, 0, 0);
    const T* const table = row_of<T>(memory, 0, 0) + middle;
    for (int64_t at = 0; at < count; ++at) to[at] = table[indices[at]];
  });
}

}  // namespace

int sf_check_offsets(sf_context* cx, int64_t op, int64_t size, int64_t count,
                     const sf_view* offsets, const sf_view* live) {
  return with_element_type(offsets->bytes, [&]<class Index>(Index) -> int {
    const Index* const indices = row_of<Index>(*offsets, 0, 0);
    if (const Bounds bounds = bounds_of(indices, count); bounds.low >= 0 && bounds.high < size)
      return SF_DONE;
    for (int64_t at = 0; at < count; ++at) {
      if (sf_outside(indices[at], size) != 0 && (!live || row_of(*live, 0, 0)[at] != 0))
        return sf_trap(cx, op, indices[at]);
    }
    return SF_DONE;
  });
}

int sf_gather(sf_context* cx, int64_t op, const sf_view* memory, int64_t size, int64_t count,
              const sf_view* offsets, const sf_view* result) {
  return with_element_type(offsets->bytes, [&]<class Index>(Index) -> int {
    const Index* const indices = row_of<Index>(*offsets, 0, 0);
    const Bounds bounds = bounds_of(indices, count);
    if (bounds.low < 0 || bounds.high >= size)
      return sf_check_offsets(cx, op, size, count, offsets, nullptr);
    if (memory->bytes == 2) {
      look_up(row_of(*result, 0, 0), {row_of(*memory, 0, 0), size, bounds}, indices, count);
    } else {
      look_up_wide(*result, *memory, 0, indices, count);
    }
    return SF_DONE;
  });
}

void sf_look_up(sf_context*, const sf_view* memory, int64_t size, int64_t middle, int64_t count,
                const sf_view* offsets, const sf_view* result) {
  const int16_t *const indices = row_of(*offsets, 0, 0), *const table = row_of(*memory, 0, 0);
  if (memory->bytes != 2) return look_up_wide(*result, *memory, middle, indices, count);
  if (middle != 0) return look_up_in_memory(row_of(*result, 0, 0), table + middle, indices, count);
  look_up(row_of(*result, 0, 0), {table, size, {0, size - 1}}, indices, count);
}

}  // namespace sfjit::builtins::SFJIT_ISA
