#include "tools/common/emulated_library.hpp"

#include <fmt/core.h>

#include <cstring>

#include "files/errors.hpp"
#include "files/whole_files.hpp"
#include "sfjit/errors.hpp"

namespace sfjit::tools {
namespace {

constexpr std::pair<const char*, std::string_view> board_files[] = {
#include "board.inc"
};

// Of the board's 512 KiB of flash and 4 MiB of RAM.
constexpr std::int64_t most_flash = 480 << 10, most_stack = 160 << 10, memory_bytes = 3500 << 10;
constexpr std::size_t margin = 64;

// These three are as firmware/runner.c has them.
struct RequestHead {
  sf::Dim3 grid;
  std::int64_t arguments, bytes, state, scratch;
};
struct Argument {
  std::int64_t offset, value;
};
struct ReplyHead {
  std::int64_t status, stack_bytes;
  CallNumbers numbers;
  char argument[256], problem[256];
};

/// A call's memory as the board holds it, with rubbish between the parts.
class Image {
 public:
  Image(const EmulatedLibrary::Call& call, std::span<std::byte> state, std::int64_t scratch_bytes)
      : bytes_(call.arguments.size() * sizeof(Argument), rubbish) {
    for (const std::span<std::byte> part : call.memory) add(part);
    for (std::size_t at = 0; const auto& [data, value] : call.arguments) {
      const Argument argument{offset_of(data), value};
      std::memcpy(&bytes_[at++ * sizeof argument], &argument, sizeof argument);
    }
    head_ = {call.grid, std::ssize(call.arguments), 0, add(state), add({}) + 1};
    bytes_.resize(head_.scratch + scratch_bytes + margin, rubbish);
    head_.bytes = std::ssize(bytes_);
  }

  std::int64_t size() const { return head_.bytes; }
  std::string request() const {
    return std::string(reinterpret_cast<const char*>(&head_), sizeof head_)
        .append(reinterpret_cast<const char*>(bytes_.data()), bytes_.size());
  }

  /// Copies each part back, and gives whether all that lies around them and the scratch is as it
  /// was.
  bool take_back(std::span<const std::byte> after) const {
    const auto is_intact = [&](std::size_t end) {
      return std::ranges::count(after.first(end).last(margin), rubbish) == margin;
    };
    bool all = is_intact(head_.scratch) && is_intact(after.size());
    for (const auto& [part, offset] : parts_) {
      std::ranges::copy(after.subspan(offset, part.size()), part.begin());
      all = all && is_intact(offset);
    }
    return all;
  }

 private:
  /// It keeps the alignment that it has here.
  std::int64_t add(std::span<std::byte> part) {
    const std::size_t skew =
        (reinterpret_cast<std::uintptr_t>(part.data()) - bytes_.size()) % margin;
    bytes_.resize(bytes_.size() + margin + skew, rubbish);
    parts_.emplace_back(part, std::ssize(bytes_));
    bytes_.insert(bytes_.end(), part.begin(), part.end());
    return parts_.back().second;
  }

  std::int64_t offset_of(const void* data) const {
    for (const auto& [part, offset] : parts_) {
      const std::size_t distance =
          reinterpret_cast<std::uintptr_t>(data) - reinterpret_cast<std::uintptr_t>(part.data());
      if (distance <= part.size()) return offset + static_cast<std::int64_t>(distance);
    }
    return 0;
  }

  std::vector<std::byte> bytes_;
  std::vector<std::pair<std::span<std::byte>, std::int64_t>> parts_;  // each with its offset
  RequestHead head_{};
};

void run_in(const TemporaryFolder& folder, const std::string& command) {
  const auto [status, output] = shell(
      fmt::format("cd {} && exec {} 2>&1 </dev/null", shell_word(folder.path().string()), command));
  if (status != 0) throw sf::DeviceError(fmt::format("'{}' has failed: {}", command, output));
}

}  // namespace

void EmulatedLibrary::check_tools() {
  for (const char* program : {"arm-none-eabi-gcc", "qemu-system-arm"}) {
    if (shell(fmt::format("command -v {}", program)).status != 0)
      files::reject("code for Cortex-M is run with {}, which is not installed", program);
  }
}

EmulatedLibrary::EmulatedLibrary(const sf::Library& library, const std::string& core,
                                 const std::string& caller)
    : footprint_(library.footprint), core_(core), state_(footprint_.state) {
  if (!fits({})) return;
  library.save(folder_.path());
  files::replace_file(folder_ / "caller.c", caller);
  for (const auto& [name, text] : board_files) files::replace_file(folder_ / name, text);
  run_in(folder_, fmt::format("sh link {} -DMEMORY_BYTES={} runner.c caller.c libkernel.a "
                              "-Wl,--wrap=kernel -o firmware",
                              core, memory_bytes));
}

bool EmulatedLibrary::fits(const Call& call) const {
  std::int64_t bytes =
      footprint_.state + footprint_.scratch + std::ssize(call.arguments) * sizeof(Argument);
  for (const std::span<std::byte> part : call.memory) bytes += std::ssize(part);
  bytes += 2 * margin * (call.memory.size() + 3);
  return footprint_.flash <= most_flash && footprint_.stack <= most_stack && bytes <= memory_bytes;
}

std::vector<EmulatedLibrary::Reply> EmulatedLibrary::run(std::span<const Call> calls) {
  if (calls.empty()) return {};
  std::vector<Image> images;
  std::string requests;
  for (const Call& call : calls)
    requests += images.emplace_back(call, state_, footprint_.scratch).request();
  files::replace_file(folder_ / "calls", requests);
  // If this process is killed as hung, its emulator goes too.
  run_in(folder_, fmt::format("setpriv --pdeathsig KILL sh run {} firmware", core_));

  const std::string written =
      files::read_input(folder_ / "replies", requests.size() + calls.size() * sizeof(ReplyHead));
  std::span rest = std::as_bytes(std::span(written));
  std::vector<Reply> replies;
  for (const Image& image : images) {
    ReplyHead head{};
    if (rest.size() < sizeof head + image.size())
      throw sf::DeviceError("the firmware has not answered every call");
    std::memcpy(&head, rest.data(), sizeof head);
    if (!image.take_back(rest.subspan(sizeof head, image.size())))
      throw sf::DeviceError("memory outside the buffers and the scratch was written");
    if (head.stack_bytes > footprint_.stack)
      throw sf::DeviceError(fmt::format("a call took {} bytes of stack, and the header says {}",
                                        head.stack_bytes, footprint_.stack));
    replies.push_back(
        {result_of(static_cast<int>(head.status), head.numbers, head.argument, head.problem),
         head.argument});
    rest = rest.subspan(sizeof head + image.size());
  }
  return replies;
}

}  // namespace sfjit::tools
