// The disk cache of compiled kernels, as the environment sets it up.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace sf {

struct CacheInfo {
  std::filesystem::path folder;
  bool enabled = true;
  std::uint64_t entries = 0, bytes = 0;
  std::uint64_t max_bytes = 0;
  std::string problem;  ///< The first thing that went wrong, or nothing.
};

CacheInfo cache_info();
/// Removes sfjit's own files and no others. `entries` and `bytes` are those that went.
CacheInfo clear_cache();

}  // namespace sf
