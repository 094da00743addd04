#include "jit/disk_cache.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "files/text.hpp"
#include "jit/hash.hpp"
#include "support/place.hpp"

namespace sfjit::jit {
namespace {

// An entry is this mark, whose last byte is the format's version, then the key, the checksum of
// the object file, and the object file.
constexpr std::string_view entry_mark{"sfjit-o\x01", 8};
constexpr std::size_t entry_header_bytes = entry_mark.size() + 2 * sizeof(Key);
constexpr off_t largest_entry = 1 << 30;

constexpr std::string_view entry_suffix = ".sfo", temporary_suffix = ".sfo.tmp";
constexpr std::chrono::minutes abandoned_after{10};

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::filesystem::path default_folder() {
  if (const auto folder = variable("SFJIT_CACHE_DIR"); !folder.empty()) return folder;
  if (const auto xdg = variable("XDG_CACHE_HOME"); xdg.starts_with('/'))
    return fmt::format("{}/sfjit", xdg);
  if (const auto home = variable("HOME"); !home.empty())
    return fmt::format("{}/.cache/sfjit", home);
  const std::string_view temporary = variable("TMPDIR");
  return fmt::format("{}/sfjit-{}", temporary.empty() ? "/tmp" : temporary, geteuid());
}

std::uint64_t parse_size(std::string_view text) {
  const std::size_t unit = std::string_view("KMG").find(text.back());
  const bool has_unit = unit != std::string_view::npos;
  const auto count = parse_integer(has_unit ? text.substr(0, text.size() - 1) : text);
  const int shift = has_unit ? 10 * static_cast<int>(unit + 1) : 0;
  if (!count || *count < 0 || *count > INT64_MAX >> shift) {
    refuse("SFJIT_CACHE_SIZE={} is no size; give bytes, or a number with K, M or G", text);
  }
  return *count << shift;
}

std::string_view as_text(const Key& key) {
  return {reinterpret_cast<const char*>(key.data()), key.size()};
}

std::string entry_name(const Key& key) {
  return fmt::format("{:02x}{}", fmt::join(key, ""), entry_suffix);
}

/// A temporary file is named KEY.THREAD-TIME, after the thread that writes it.
bool is_abandoned(std::string_view name, std::chrono::nanoseconds age) {
  name.remove_prefix(name.find('.') + 1);
  const auto writer = static_cast<pid_t>(parse_integer(name.substr(0, name.find('-'))).value_or(0));
  return age > abandoned_after || (writer > 0 && kill(writer, 0) != 0 && errno == ESRCH);
}

/// Why others could have tampered with the file, or nothing.
const char* exposure(const struct stat& status) {
  if (status.st_uid != geteuid()) return "belongs to another user";
  return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 ? "can be written by others" : nullptr;
}

void make_private_folders(const std::filesystem::path& folder) {
  std::filesystem::path partial;
  for (const auto& part : folder) mkdir((partial /= part).c_str(), 0700);
}

/// Sets errno on failure.
bool write_all(int file, std::string_view bytes) {
  // Going past the limit on file size would kill the host with SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  while (!bytes.empty()) {
    const ssize_t written = ::write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

}  // namespace

CacheSettings CacheSettings::from_environment() {
  CacheSettings settings{true, default_folder()};
  const std::string_view state = variable("SFJIT_CACHE");
  settings.enabled = state != "off" && state != "0";
  if (settings.enabled && !state.empty() && state != "on" && state != "1") {
    refuse("SFJIT_CACHE={} must be on or off", state);
  }
  if (const auto size = variable("SFJIT_CACHE_SIZE"); !size.empty())
    settings.max_bytes = parse_size(size);
  return settings;
}

std::string encode_entry(const Key& key, std::string_view object) {
  return fmt::format("{}{}{}{}", entry_mark, as_text(key), as_text(hash({&object, 1})), object);
}

std::optional<std::string_view> decode_entry(const Key& key, std::string_view bytes) {
  if (bytes.size() <= entry_header_bytes) return std::nullopt;
  const std::string_view object = bytes.substr(entry_header_bytes);
  if (encode_entry(key, object) != bytes) return std::nullopt;
  return object;
}

struct DiskCache::File {
  std::string name;
  std::uint64_t bytes;
  std::chrono::nanoseconds last_used;
  bool temporary;
};

DiskCache::DiskCache(CacheSettings settings) : settings_(std::move(settings)) {}

DiskCache::~DiskCache() {
  if (folder_ >= 0) close(folder_);
}

void DiskCache::note(std::string_view problem) {
  if (problem_.empty())
    problem_ = fmt::format("the cache in {}: {}", settings_.folder.string(), problem);
}

bool DiskCache::open_folder(bool create) {
  if (folder_ >= 0) return true;
  if (create) make_private_folders(settings_.folder);
  const int make_error = errno;
  const int folder = open(settings_.folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) {
    if (create || errno != ENOENT) {
      note(fmt::format("the folder cannot be used ({})",
                       std::strerror(errno == ENOENT ? make_error : errno)));
    }
    return false;
  }
  struct stat status{};
  if (const char* why = fstat(folder, &status) == 0 ? exposure(status) : "cannot be examined") {
    note(fmt::format("the folder {}, so it is not used", why));
    close(folder);
    return false;
  }
  folder_ = folder;
  return true;
}

std::optional<std::string> DiskCache::read(const Key& key) {
  if (!settings_.enabled || !open_folder(false)) return std::nullopt;
  const std::string name = entry_name(key);
  const int file = openat(folder_, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::string bytes;
  if (struct stat status{}; fstat(file, &status) == 0 && S_ISREG(status.st_mode)) {
    if (const char* why = exposure(status)) {
      note(fmt::format("{} {}, so it is not loaded", name, why));
    } else if (status.st_size <= largest_entry) {
      bytes.resize(status.st_size);
      bytes.resize(std::max<ssize_t>(::read(file, bytes.data(), bytes.size()), 0));
    }
  }
  const auto object = decode_entry(key, bytes);
  if (object) futimens(file, nullptr);  // the time of last use, which orders eviction
  close(file);
  return object ? std::optional<std::string>(*object) : std::nullopt;
}

void DiskCache::write(const Key& key, std::string_view object) {
  if (!settings_.enabled || !open_folder(true)) return;
  const std::string name = entry_name(key);
  const std::string temporary =
      fmt::format("{:02x}.{}-{}{}", fmt::join(key, ""), gettid(),
                  std::chrono::steady_clock::now().time_since_epoch().count(), temporary_suffix);
  const int file =
      openat(folder_, temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  bool stored = file >= 0 && write_all(file, encode_entry(key, object));
  stored = stored && renameat(folder_, temporary.c_str(), folder_, name.c_str()) == 0;
  // A process on another machine may have swept the file away, which costs only this entry.
  if (!stored && errno != ENOENT)
    note(fmt::format("nothing can be stored ({})", std::strerror(errno)));
  if (file >= 0) close(file);
  if (!stored) {
    unlinkat(folder_, temporary.c_str(), 0);
    return;
  }
  // Trimming lists the folder. A folder's own size grows with its entries, so a large one is
  // listed for only a share of the writes, picked by the key's random bits.
  constexpr off_t always_listed_bytes = 64 << 10;
  struct stat status{};
  const off_t one_in = fstat(folder_, &status) == 0 ? status.st_size / always_listed_bytes + 1 : 1;
  if ((key[0] | key[1] << 8) % one_in == 0) trim();
}

std::vector<DiskCache::File> DiskCache::own_files() {
  std::vector<File> files;
  if (!open_folder(false)) return files;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(
      fdopendir(openat(folder_, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)), closedir);
  while (const dirent* item = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = item->d_name;
    constexpr std::size_t digits = 2 * sizeof(Key);
    if (name.find_first_not_of("0123456789abcdef") != digits) continue;
    const bool temporary = name.ends_with(temporary_suffix);
    struct stat status{};
    if ((temporary || name.substr(digits) == entry_suffix) &&
        fstatat(folder_, item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(status.st_mode)) {
      const auto used = std::chrono::seconds(status.st_mtim.tv_sec) +
                        std::chrono::nanoseconds(status.st_mtim.tv_nsec);
      files.push_back(
          {std::string(name), static_cast<std::uint64_t>(status.st_size), used, temporary});
    }
  }
  return files;
}

void DiskCache::trim() {
  std::vector<File> files = own_files();
  std::ranges::sort(files, std::greater(), &File::last_used);
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  std::uint64_t newer_bytes = 0;
  for (const File& file : files) {
    if (!file.temporary) newer_bytes += file.bytes;
    if (file.temporary ? is_abandoned(file.name, now - file.last_used)
                       : newer_bytes > settings_.max_bytes) {
      unlinkat(folder_, file.name.c_str(), 0);
    }
  }
}

DiskCache::Usage DiskCache::usage() {
  Usage usage;
  for (const File& file : own_files()) {
    if (!file.temporary) ++usage.entries;
    usage.bytes += file.bytes;
  }
  return usage;
}

DiskCache::Usage DiskCache::clear() {
  const Usage before = usage();
  for (const File& file : own_files()) {
    if (unlinkat(folder_, file.name.c_str(), 0) != 0 && errno != ENOENT) {
      note(fmt::format("{} cannot be removed ({})", file.name, std::strerror(errno)));
    }
  }
  const Usage after = usage();
  return {before.entries - std::min(before.entries, after.entries),
          before.bytes - std::min(before.bytes, after.bytes)};
}

}  // namespace sfjit::jit
