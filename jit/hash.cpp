#include "jit/hash.hpp"

#include <bit>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace sfjit::jit {

Key hash(std::span<const std::string_view> parts) {
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_128bits_reset(&state);
  for (const std::string_view part : parts) {
    const std::uint64_t length = part.size();
    XXH3_128bits_update(&state, &length, sizeof length);
    XXH3_128bits_update(&state, part.data(), part.size());
  }
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits_digest(&state));
  return std::bit_cast<Key>(canonical);
}

Key key_of(const Unit& unit) {
  std::vector<std::string_view> parts{unit.source, unit.header, unit.banner};
  parts.insert(parts.end(), unit.flags.begin(), unit.flags.end());
  return hash(parts);
}

}  // namespace sfjit::jit
