#include "runtime/helpers/lookup.hpp"

namespace sfjit::helpers::SFJIT_ISA {

#if defined(__AVX512BW__)

namespace {

// One permute looks 32 indices up in a page of 64 entries. Past this many pages, plain loads win.
constexpr int64_t page = 64, most_pages = 32;
constexpr int64_t vectors_at_once = 8, batch = vectors_at_once * lanes<Codes32>;

void look_up_batch(int16_t* to, const int16_t* pages, int64_t page_count, const int16_t* indices,
                   int16_t low) {
  Codes32 page_of[vectors_at_once], found[vectors_at_once];
  for (int64_t v = 0; v < vectors_at_once; ++v) {
    found[v] = load<Codes32>(indices + v * lanes<Codes32>) - low;
    page_of[v] = found[v] & static_cast<int16_t>(-page);
  }
  // Each lane holds its index until its own page replaces that with the entry.
  for (int64_t at = 0; at < page_count * page; at += page) {
    const auto first = __m512i(load<Codes32>(pages + at)),
               second = __m512i(load<Codes32>(pages + at + page / 2));
    for (int64_t v = 0; v < vectors_at_once; ++v) {
      const __mmask32 here =
          _mm512_cmpeq_epi16_mask(__m512i(page_of[v]), _mm512_set1_epi16(static_cast<int16_t>(at)));
      found[v] = Codes32(_mm512_mask2_permutex2var_epi16(first, __m512i(found[v]), here, second));
    }
  }
  for (int64_t v = 0; v < vectors_at_once; ++v) store(to + v * lanes<Codes32>, found[v]);
}

}  // namespace

void look_up(int16_t* to, const int16_t* table, const int16_t* indices, int64_t count, int64_t low,
             int64_t high) {
  const int64_t page_count = (high - low) / page + 1;
  if (page_count > most_pages || count < batch) return look_up(to, table, indices, count);
  alignas(64) int16_t pages[most_pages * page];
  std::memcpy(pages, table + low, 2 * (high - low + 1));
  for (int64_t next = 0; next < count; next += batch) {
    const int64_t at = std::min(next, count - batch);
    look_up_batch(to + at, pages, page_count, indices + at, static_cast<int16_t>(low));
  }
}

#else

void look_up(int16_t* to, const int16_t* table, const int16_t* indices, int64_t count, int64_t,
             int64_t) {
  look_up(to, table, indices, count);
}

#endif

}  // namespace sfjit::helpers::SFJIT_ISA
