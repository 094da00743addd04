// Object files on disk. They will be run, so only what nobody else could have written is loaded.
// No failure here is an error: the cache then simply misses.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "jit/jit.hpp"

namespace sfjit::jit {

struct CacheSettings {
  bool enabled = true;
  std::filesystem::path folder;
  std::uint64_t max_bytes = std::uint64_t{1} << 30;

  /// From SFJIT_CACHE, SFJIT_CACHE_DIR and SFJIT_CACHE_SIZE. A wrong value is a LaunchError.
  static CacheSettings from_environment();
};

std::string encode_entry(const Key& key, std::string_view object);
/// The object file, if the bytes are a whole entry of this format for this key.
std::optional<std::string_view> decode_entry(const Key& key, std::string_view bytes);

class DiskCache {
 public:
  explicit DiskCache(CacheSettings settings);
  ~DiskCache();
  DiskCache(const DiskCache&) = delete;
  DiskCache& operator=(const DiskCache&) = delete;

  std::optional<std::string> read(const Key& key);
  void write(const Key& key, std::string_view object);

  struct Usage {
    std::uint64_t entries = 0, bytes = 0;
  };
  Usage usage();
  /// Removes sfjit's own files and no others, and says what they were.
  Usage clear();

  /// The first thing that went wrong, or nothing.
  const std::string& problem() const { return problem_; }

 private:
  struct File;

  bool open_folder(bool create);
  std::vector<File> own_files();
  void trim();
  void note(std::string_view problem);

  CacheSettings settings_;
  int folder_ = -1;  // all access goes through it, so the folder cannot be swapped once checked
  std::string problem_;
};

}  // namespace sfjit::jit
