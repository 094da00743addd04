#include "tools/fuzz/guarded_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "support/wrapping.hpp"

namespace sfjit::fuzz {

GuardedMemory::GuardedMemory(const Launch& launch) {
  for (const MemoryBlock& block : launch.memory)
    mappings_.push_back(map(block, launch.guard_after));
  for (const CaseArgument& argument : launch.arguments) {
    arguments_.push_back({nullptr, argument.value});
    if (!argument.is_buffer()) continue;
    arguments_.back().data = element_address(launch.memory[argument.block].type,
                                             mappings_[argument.block].data, argument.start);
  }
}

GuardedMemory::Mapping GuardedMemory::map(const MemoryBlock& block, bool guard_after) {
  constexpr std::byte canary{0x5A};
  const std::int64_t page = sysconf(_SC_PAGESIZE),
                     bytes = std::ssize(block.elements) * size_in_bytes(block.type);
  const std::size_t usable = round_up(bytes, page), whole = usable + 2 * page;
  void* const start = mmap(nullptr, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(), "cannot map a buffer");
  const std::shared_ptr<void> owner(start, [whole](void* mapped) { munmap(mapped, whole); });

  const std::span pages(static_cast<std::byte*>(start) + page, usable);
  mprotect(pages.data(), usable, PROT_READ | PROT_WRITE);
  std::ranges::fill(pages, canary);
  void* const data = (guard_after ? pages.last(bytes) : pages).data();
  for (std::int64_t at = 0; at < std::ssize(block.elements); ++at)
    write_element(block.type, data, at, block.elements[at]);
  return {owner, pages, data};
}

std::vector<std::span<std::byte>> GuardedMemory::pages() const {
  std::vector<std::span<std::byte>> all;
  std::ranges::transform(mappings_, std::back_inserter(all), &Mapping::pages);
  return all;
}

void GuardedMemory::save(Launch& launch) const {
  for (std::size_t number = 0; number < mappings_.size(); ++number) {
    auto& [type, elements] = launch.memory[number];
    for (std::int64_t at = 0; at < std::ssize(elements); ++at)
      elements[at] = read_element(type, mappings_[number].data, at);
  }
}

bool GuardedMemory::operator==(const GuardedMemory& other) const {
  return std::ranges::equal(mappings_, other.mappings_, std::ranges::equal, &Mapping::pages,
                            &Mapping::pages);
}

}  // namespace sfjit::fuzz
