// Loads and stores of one vector that reaches past an edge.
#include "runtime/builtins/simd.hpp"

namespace sfjit::builtins::SFJIT_ISA {
namespace {

template <class OffsetOf>
void load_each(void* vector, const void* memory, int lanes, int bytes, OffsetOf offset_of) {
  with_element_type(bytes, [&]<class T>(T) {
    for (int lane = 0; lane < lanes; ++lane) {
      const int64_t offset = offset_of(lane);
      static_cast<T*>(vector)[lane] = offset < 0 ? T{} : static_cast<const T*>(memory)[offset];
    }
  });
}

template <class Codes>
Codes iota() {
  Codes indices;
  for (int16_t lane = 0; lane < lanes<Codes>; ++lane) indices[lane] = lane;
  return indices;
}

/// One vector from two that lie end to end, after `skipped` lanes.
template <class Codes>
Codes slide(Codes a, Codes b, int64_t skipped) {
#if defined(__AVX512BW__)
  if constexpr (lanes<Codes> == 32) {
    const Codes indices = iota<Codes>() + static_cast<int16_t>(skipped);
    return Codes(_mm512_permutex2var_epi16(__m512i(a), __m512i(indices), __m512i(b)));
  }
#endif
  int16_t both[2 * lanes<Codes>];
  store(both, a);
  store(both + lanes<Codes>, b);
  return load<Codes>(both + skipped);
}

/// For a range that fills a vector, and a load that passes one of its ends.
template <class Codes>
Codes load_clamped(const int16_t* codes, int64_t first, int64_t low, int64_t high) {
  constexpr int64_t width = lanes<Codes>;
  if (first < low) {
    return slide(splat<Codes>(codes[low]), load<Codes>(codes + low),
                 width - (low - max(first, low - width)));
  }
  const int64_t last = high + 1 - width;
  return slide(load<Codes>(codes + last), splat<Codes>(codes[high]), min(first - last, width));
}

/// Two pieces of a fixed size, which overlap, take the place of a call.
template <int64_t piece = 32>
void copy_short(char* to, const char* from, int64_t bytes) {
  if (bytes >= piece) {
    copy_bytes(to, from, piece);
    copy_bytes(to + bytes - piece, from + bytes - piece, piece);
  } else if constexpr (piece > 2) {
    copy_short<piece / 2>(to, from, bytes);
  }
}

}  // namespace

void sf_load_clamped(void* vector, const void* memory, int64_t first, int64_t low, int64_t high,
                     int lanes, int bytes) {
  if (bytes != 2 || low < 0 || high - low + 1 < lanes) {
    return load_each(vector, memory, lanes, bytes,
                     [&](int lane) { return min(max(min(first, high) + lane, low), high); });
  }
  with_vector_for(lanes, [&]<class Codes>(Codes) {
    store(static_cast<int16_t*>(vector),
          load_clamped<Codes>(static_cast<const int16_t*>(memory), first, low, high));
  });
}

void sf_load_wrapped(void* vector, const void* memory, int64_t first, int64_t low, int64_t high,
                     int lanes, int bytes) {
  int64_t next = first >= low && first <= high ? first : low + (first - low) % (high - low + 1);
  const int64_t last = high + 1 - lanes;
  if (bytes != 2 || last < low || next < last) {
    return load_each(vector, memory, lanes, bytes, [&](int) {
      const int64_t offset = next;
      next = offset == high ? low : offset + 1;
      return offset;
    });
  }
  with_vector_for(lanes, [&]<class Codes>(Codes) {
    const auto* const codes = static_cast<const int16_t*>(memory);
    store(static_cast<int16_t*>(vector),
          slide(load<Codes>(codes + last), load<Codes>(codes + low), next - last));
  });
}

void sf_store_lanes(const void* vector, void* to, uint32_t live, int bytes) {
  if (bytes == 2 && (live & (live + 1)) == 0)
    return copy_short(static_cast<char*>(to), static_cast<const char*>(vector),
                      2 * __builtin_ctz(~live));
  with_element_type(bytes, [&]<class T>(T) {
    for (; live != 0; live &= live - 1) {
      const int lane = __builtin_ctz(live);
      static_cast<T*>(to)[lane] = static_cast<const T*>(vector)[lane];
    }
  });
}

}  // namespace sfjit::builtins::SFJIT_ISA
