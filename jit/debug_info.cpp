#include "jit/debug_info.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

// gdb's JIT interface. LLVM defines both symbols, hidden in this library, where gdb finds them.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
struct jit_code_entry {
  jit_code_entry *next_entry, *prev_entry;
  const char* symfile_addr;
  std::uint64_t symfile_size;
};
struct jit_descriptor {
  std::uint32_t version, action_flag;
  jit_code_entry *relevant_entry, *first_entry;
};
extern jit_descriptor __jit_debug_descriptor;
void __jit_debug_register_code();
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace sfjit::jit {
namespace {

enum GdbAction : std::uint32_t { gdb_register = 1, gdb_unregister = 2 };

bool requested(const char* tool) {
  const char* tools = std::getenv("SFJIT_REGISTER");
  return tools && std::strstr(tools, tool);
}

void append_to_perf_map(std::span<const Function> functions) {
  std::string lines;
  for (const auto& [name, address, size] : functions) {
    lines += fmt::format("{:x} {:x} {}\n", address, size, name.substr(0, name.find('\n')));
  }
  // perf looks in this one place.
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
  if (file < 0) return;
  [[maybe_unused]] const auto written = write(file, lines.data(), lines.size());
  close(file);
}

template <class T>
void append(std::string& bytes, const T& record) {
  bytes.append(reinterpret_cast<const char*>(&record), sizeof record);
}

/// An ELF file with nothing but the functions' symbols, at their loaded addresses.
std::string symbol_file(std::span<const Function> functions) {
  const std::uint64_t start = std::ranges::min(functions, {}, &Function::address).address;
  const Function last = std::ranges::max(functions, {}, &Function::address);
#if defined(__aarch64__)
  constexpr Elf64_Half machine = EM_AARCH64;
#else
  constexpr Elf64_Half machine = EM_X86_64;
#endif
  enum Section : std::uint16_t { none, text, symbols, names, section_count };
  std::string strings("\0.text\0.symtab\0.strtab\0", 23), table;
  append(table, Elf64_Sym{});
  for (const auto& [name, address, size] : functions) {
    append(table, Elf64_Sym{static_cast<Elf64_Word>(strings.size()),
                            ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, text, address - start, size});
    strings += name + '\0';
  }
  const std::uint64_t data = sizeof(Elf64_Ehdr) + section_count * sizeof(Elf64_Shdr);
  std::string bytes;
  append(bytes,
         Elf64_Ehdr{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                    ET_REL,
                    machine,
                    EV_CURRENT,
                    0,
                    0,
                    sizeof(Elf64_Ehdr),
                    0,
                    sizeof(Elf64_Ehdr),
                    0,
                    0,
                    sizeof(Elf64_Shdr),
                    section_count,
                    names});
  append(bytes, Elf64_Shdr{});
  append(bytes, Elf64_Shdr{1, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR, start, 0,
                           last.address + last.size - start, 0, 0, 1, 0});
  append(bytes,
         Elf64_Shdr{7, SHT_SYMTAB, 0, 0, data, table.size(), names, 1, 8, sizeof(Elf64_Sym)});
  append(bytes, Elf64_Shdr{15, SHT_STRTAB, 0, 0, data + table.size(), strings.size(), 0, 0, 1, 0});
  return bytes + table + strings;
}

void notify_gdb(GdbAction action, jit_code_entry& entry) {
  __jit_debug_descriptor.action_flag = action;
  __jit_debug_descriptor.relevant_entry = &entry;
  __jit_debug_register_code();
}

}  // namespace

struct DebugInfo::GdbEntry {
  std::string file;
  jit_code_entry link{};
};

DebugInfo::DebugInfo(std::span<const Function> functions) {
  if (requested("perf")) append_to_perf_map(functions);
  if (!requested("gdb") || functions.empty()) return;
  gdb_ = std::make_unique<GdbEntry>(GdbEntry{symbol_file(functions)});
  jit_code_entry*& first = __jit_debug_descriptor.first_entry;
  gdb_->link = {first, nullptr, gdb_->file.data(), gdb_->file.size()};
  if (first) first->prev_entry = &gdb_->link;
  first = &gdb_->link;
  notify_gdb(gdb_register, gdb_->link);
}

DebugInfo::~DebugInfo() {
  if (!gdb_) return;
  jit_code_entry& link = gdb_->link;
  (link.prev_entry ? link.prev_entry->next_entry : __jit_debug_descriptor.first_entry) =
      link.next_entry;
  if (link.next_entry) link.next_entry->prev_entry = link.prev_entry;
  notify_gdb(gdb_unregister, link);
}

}  // namespace sfjit::jit
