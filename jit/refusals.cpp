#include "jit/refusals.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "files/text.hpp"
#include "support/place.hpp"

namespace sfjit::jit {
namespace {

/// Reads a file in pieces, without the heap, which may be full.
template <class Visit>
void for_each_piece(const char* path, Visit visit) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = read(file, piece.data(), piece.size())) > 0;)
    visit(std::string_view(piece.data(), size));
  close(file);
}

}  // namespace

void check_mapping_limit() {
  // The compile that failed has given its own mappings back.
  constexpr std::int64_t given_back = 64;
  std::int64_t limit = INT64_MAX, mappings = 0;
  for_each_piece("/proc/sys/vm/max_map_count",
                 [&](std::string_view text) { limit = parse_integer(trim(text)).value_or(limit); });
  for_each_piece("/proc/self/maps",
                 [&](std::string_view text) { mappings += std::ranges::count(text, '\n'); });
  if (mappings + given_back < limit) return;
  refuse(
      "the kernel cannot be loaded, since the process has reached the system's limit of {} memory "
      "mappings; free kernels or other mappings, or raise vm.max_map_count",
      limit);
}

void refuse_code(std::error_code error) {
  if (error == std::errc::not_enough_memory) throw std::bad_alloc();
  if (error != std::errc::permission_denied && error != std::errc::operation_not_permitted)
    refuse("the system refuses memory for the kernel's code ({})", error.message());
  refuse(
      "the system's policy forbids this process executable memory ({}), as SELinux, seccomp or "
      "systemd's MemoryDenyWriteExecute can; lift it, or use the backend 'interp'",
      error.message());
}

}  // namespace sfjit::jit
