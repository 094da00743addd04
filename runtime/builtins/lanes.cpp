// What generated code does lane by lane, for one vector: gathers, scatters and divisions.
#include "runtime/builtins/simd.hpp"

namespace sfjit::builtins::SFJIT_ISA {
namespace {

/// A vector of what `make` gives for each of its 128 bits. It is built in registers, since a wide
/// load has to wait for narrow stores to retire.
template <class Codes, class Make>
Codes in_parts(Make make, int64_t first = 0) {
  if constexpr (lanes<Codes> == 8) {
    return make(first);
  } else {
    using Half = Vector<int16_t, lanes<Codes> / 2>;
    return concatenate(in_parts<Half>(make, first), in_parts<Half>(make, first + lanes<Half> / 8));
  }
}

template <class Codes>
bool are_all_live(const int32_t* offsets) {
  int32_t signs = 0;
  for (int64_t lane = 0; lane < lanes<Codes>; ++lane) signs |= offsets[lane];
  return signs >= 0;
}

/// As they are in most vectors where an index is folded, mirrored or split into rows.
template <class Codes>
bool are_adjacent(const int32_t* offsets) {
  int32_t differences = offsets[0] < 0 ? 1 : 0;
  for (int32_t lane = 0; lane < lanes<Codes>; ++lane)
    differences |= offsets[lane] ^ (offsets[0] + lane);
  return differences == 0;
}

}  // namespace

void sf_gather_lanes(void* vector, const void* memory, const int32_t* offsets, int lanes,
                     int bytes) {
  with_vector_for(lanes, [&]<class Codes>(Codes) {
    if (bytes == 2 && are_adjacent<Codes>(offsets))
      return store(static_cast<int16_t*>(vector),
                   load<Codes>(static_cast<const int16_t*>(memory) + offsets[0]));
    if (bytes == 2 && are_all_live<Codes>(offsets))
      return store(static_cast<int16_t*>(vector), in_parts<Codes>([&](int64_t part) {
                     return pick_eight(static_cast<const int16_t*>(memory), offsets + 8 * part);
                   }));
    with_element_type(bytes, [&]<class T>(T) {
      for (int lane = 0; lane < lanes; ++lane)
        static_cast<T*>(vector)[lane] =
            offsets[lane] < 0 ? T{} : static_cast<const T*>(memory)[offsets[lane]];
    });
  });
}

void sf_gather_pairs(void* vector, const void* memory, const int32_t* offsets, int lanes, int) {
  using Pair [[gnu::may_alias, gnu::aligned(2)]] = int32_t;
  const auto pair_at = [&](int64_t offset) {
    return *reinterpret_cast<const Pair*>(static_cast<const int16_t*>(memory) + offset);
  };
  with_vector_for(lanes, [&]<class Codes>(Codes) {
    Pair* const pairs = static_cast<Pair*>(vector);
    if (!are_all_live<Codes>(offsets)) {
      for (int lane = 0; lane < lanes; ++lane)
        pairs[lane] = offsets[lane] < 0 ? 0 : pair_at(offsets[lane]);
      return;
    }
    // Volatile, or the compiler makes a gather instruction of it, which is slower.
    const volatile int32_t* const k = offsets;
    const auto pick_four = [&](int64_t at) {
      return Codes8(Vector<int32_t, 4>{pair_at(k[at]), pair_at(k[at + 1]), pair_at(k[at + 2]),
                                       pair_at(k[at + 3])});
    };
    for (int64_t first = 0; first < lanes; first += lanes / 2)
      store(static_cast<int16_t*>(vector) + 2 * first,
            in_parts<Codes>([&](int64_t part) { return pick_four(first + 4 * part); }));
  });
}

void sf_scatter_lanes(const void* vector, void* memory, const int32_t* offsets, int lanes,
                      int bytes) {
  with_vector_for(lanes, [&]<class Codes>(Codes) {
    if (bytes == 2 && are_adjacent<Codes>(offsets))
      return store(static_cast<int16_t*>(memory) + offsets[0],
                   load<Codes>(static_cast<const int16_t*>(vector)));
    if (bytes == 2 && are_all_live<Codes>(offsets)) {
      // Volatile, or the compiler takes the vectors apart, which is slower.
      const volatile int32_t* const k = offsets;
      const auto* const codes = static_cast<const volatile int16_t*>(vector);
      for (size_t lane = 0; lane < sizeof(Codes) / 2; ++lane)
        static_cast<int16_t*>(memory)[k[lane]] = codes[lane];
      return;
    }
    with_element_type(bytes, [&]<class T>(T) {
      for (int lane = 0; lane < lanes; ++lane) {
        if (offsets[lane] >= 0)
          static_cast<T*>(memory)[offsets[lane]] = static_cast<const T*>(vector)[lane];
      }
    });
  });
}

void sf_divide_lanes(int64_t* a, const int64_t* b, int lanes, int remainder) {
  for (int lane = 0; lane < lanes; ++lane) {
    const int64_t divisor = b[lane] == 0 ? 1 : b[lane];
    a[lane] = remainder != 0 ? sf_int_mod(a[lane], divisor) : sf_int_floordiv(a[lane], divisor);
  }
}

}  // namespace sfjit::builtins::SFJIT_ISA
