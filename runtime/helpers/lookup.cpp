#include "runtime/helpers/lookup.hpp"

namespace sfjit::helpers::SFJIT_ISA {
namespace {

/// Loads are the limit, so each one takes two indices.
void look_up_in_memory(int16_t* to, const int16_t* table, const int16_t* indices, int64_t count) {
  using Pair [[gnu::may_alias, gnu::aligned(2)]] = std::uint32_t;
  int64_t at = 0;
  for (; at + 8 <= count; at += 8) {
    // Volatile, or the compiler loads them as a vector and takes that apart, which is slower.
    const volatile Pair* const pairs = reinterpret_cast<const Pair*>(indices + at);
    const std::uint32_t a = pairs[0], b = pairs[1], c = pairs[2], d = pairs[3];
    store(to + at, Codes8{table[a & 0xFFFF], table[a >> 16], table[b & 0xFFFF], table[b >> 16],
                          table[c & 0xFFFF], table[c >> 16], table[d & 0xFFFF], table[d >> 16]});
  }
  for (; at < count; ++at) to[at] = table[indices[at]];
}

#if defined(__AVX512BW__)

// A page of the table takes up to half of the registers. Past two such pages, plain loads win.
constexpr int64_t width = lanes<Codes32>, most_vectors = 16, most_pages = 2;

/// One permute chooses within two vectors, and each higher bit of the index between two halves.
template <int vectors>
__m512i choose(const __m512i* entries, __m512i index) {
  if constexpr (vectors == 2) {
    return _mm512_permutex2var_epi16(entries[0], index, entries[1]);
  } else {
    const __mmask32 upper = _mm512_test_epi16_mask(index, _mm512_set1_epi16(vectors / 2 * width));
    return _mm512_mask_blend_epi16(upper, choose<vectors / 2>(entries, index),
                                   choose<vectors / 2>(entries + vectors / 2, index));
  }
}

/// Serves the indices from `first` up. Those past this page are left for the next to overwrite.
template <int vectors>
void look_up_in_page(int16_t* to, const int16_t* page, const int16_t* indices, int64_t count,
                     int64_t first) {
  __m512i entries[vectors];
  for (int64_t v = 0; v < vectors; ++v) entries[v] = __m512i(load<Codes32>(page + v * width));
  for (int64_t next = 0; next < count; next += width) {
    const int64_t at = std::min(next, count - width);
    const auto index = __m512i(load<Codes32>(indices + at) - static_cast<int16_t>(first));
    _mm512_mask_storeu_epi16(to + at, _mm512_cmpge_epi16_mask(index, _mm512_setzero_si512()),
                             choose<vectors>(entries, index));
  }
}

/// Covers `low..high` with the largest pages that fit in it. One that would overhang moves back.
template <int vectors = most_vectors>
void look_up_in_pages(int16_t* to, const int16_t* table, const int16_t* indices, int64_t count,
                      int64_t low, int64_t high) {
  constexpr int64_t page = vectors * width;
  if (high - low + 1 >= page) {
    for (int64_t next = low; next <= high; next += page) {
      const int64_t first = std::min(next, high + 1 - page);
      look_up_in_page<vectors>(to, table + first, indices, count, first);
    }
  } else if constexpr (vectors > 2) {
    look_up_in_pages<vectors / 2>(to, table, indices, count, low, high);
  } else {
    int16_t padded[page] = {};
    std::memcpy(padded, table + low, 2 * (high - low + 1));
    look_up_in_page<vectors>(to, padded, indices, count, low);
  }
}

#endif

}  // namespace

void look_up(int16_t* to, const int16_t* table, const int16_t* indices, int64_t count,
             [[maybe_unused]] int64_t low, [[maybe_unused]] int64_t high) {
#if defined(__AVX512BW__)
  if (high - low < most_pages * most_vectors * width && count >= 2 * width)
    return look_up_in_pages(to, table, indices, count, low, high);
#endif
  look_up_in_memory(to, table, indices, count);
}

}  // namespace sfjit::helpers::SFJIT_ISA
