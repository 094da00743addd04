#include "jit/build_id.hpp"

#include <link.h>

#include <algorithm>
#include <span>

#include "support/wrapping.hpp"

namespace sfjit::jit {
namespace {

std::string_view id_among(const char* notes, std::size_t size) {
  for (const char* at = notes; at < notes + size;) {
    const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(at);
    const char* const contents = at + sizeof note + round_up(note.n_namesz, 4);
    if (note.n_type == NT_GNU_BUILD_ID) return {contents, note.n_descsz};
    at = contents + round_up(note.n_descsz, 4);
  }
  return {};
}

int look_in(dl_phdr_info* file, std::size_t, void* found) {
  const std::span segments(file->dlpi_phdr, file->dlpi_phnum);
  const auto holds_this_code = [&](const ElfW(Phdr) & segment) {
    return reinterpret_cast<std::uintptr_t>(&look_in) - file->dlpi_addr - segment.p_vaddr <
           segment.p_memsz;
  };
  if (std::ranges::none_of(segments, holds_this_code)) return 0;
  std::string_view& id = *static_cast<std::string_view*>(found);
  for (const ElfW(Phdr) & segment : segments) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
    const auto* const notes = reinterpret_cast<const char*>(file->dlpi_addr + segment.p_vaddr);
    if (segment.p_type == PT_NOTE && segment.p_align == 4 && id.empty())
      id = id_among(notes, segment.p_memsz);
  }
  return 1;
}

}  // namespace

std::string_view build_id() {
  std::string_view id;
  dl_iterate_phdr(look_in, &id);
  return id;
}

}  // namespace sfjit::jit
