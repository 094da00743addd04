// C text in, function pointer out. This header shows nothing of LLVM. See also compile_job.hpp.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sfjit/result.hpp"

namespace sfjit::jit {

enum class Family : std::uint8_t { x86_64, aarch64, cortex_m };

struct Target {
  std::string cpu;                    // a level of x86-64, "aarch64", or a core of Cortex-M
  std::vector<std::string> features;  // each as "+avx2"

  bool has(std::string_view feature) const;
  Family family() const;
};

/// The host's processor, or the lower one that SFJIT_CPU names. One that the host cannot run is
/// a LaunchError.
const Target& target();
/// The highest level that a processor, or "native", has, with VNNI if the host has that too. `host`
/// must be able to run the level.
Target named_target(const std::string& cpu, const Target& host);

/// For code that runs elsewhere, so the host need not be able to. No name, or "native", is
/// `target()`.
Target cross_target(const std::string& name);

/// All that decides the machine code.
struct Unit {
  std::string source;
  std::string_view header;  // what `#include "sf16_builtins.h"` finds
  std::string banner;
  std::vector<std::string> flags;
};

Unit make_unit(std::string source, std::string_view header, const Target& target);

/// XXH3-128 of the unit.
using Key = std::array<std::uint8_t, 16>;
Key key_of(const Unit& unit);

enum class Output { object, assembly, llvm };

/// Runs Clang in this process, as part of a job. C that it refuses is an InternalError.
std::string compile(const Unit& unit, Output output);

struct Exports {
  /// Each one's name in the C, and in the object file. The first names what is not exported.
  std::vector<std::pair<std::string, std::string>> functions;
  /// An array of chars that the C only declares, and all but the last of them.
  std::string array{};
  std::string_view bytes{};
};

/// An object file for a library, whose only global symbols are those functions. Each function has a
/// section of its own, and the size of its frame on record.
std::string compile_exporting(const Unit& unit, const Exports& exports);

/// A static library of an object file and of the members of another, whose names get a prefix. It
/// holds no time, owner or path.
std::string archive(const std::string& name, std::string_view object, std::string_view library,
                    const std::string& prefix);

/// A function of the host that the code may call.
struct Import {
  const char* name;
  void (*address)();
};

/// An object file, linked into this process until the destructor unloads it.
class Code {
 public:
  /// `label` is what debuggers and profilers call the entry.
  Code(std::string_view object, std::span<const Import> imports, const std::string& entry,
       const std::string& label);
  ~Code();
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;

  void* entry() const { return entry_; }

 private:
  struct Module;
  std::unique_ptr<Module> module_;
  void* entry_ = nullptr;
};

struct Request {
  Unit unit;
  std::span<const Import> imports;
  std::string entry, label;
};

struct Loaded {
  std::shared_ptr<const Code> code;
  sf::CacheOutcome outcome;
  std::string warning;  // about the disk cache; given once in a process
};

/// From memory, else from disk, else from the compiler. However many jobs ask for a unit, it is
/// compiled once, and it stays in memory for as long as anyone holds its code.
Loaded load(const Request& request);

/// A shortcut leads to a unit's code from what its source was made of, so that a later process need
/// not make the source again. It holds for this build of sfjit only, and so one with no ID has
/// none.
struct Shortcut {
  /// `blank` is the unit without its source.
  static std::optional<Shortcut> from(std::span<const std::string_view> origin, const Unit& blank);

  /// With the note that was left. It ignores the request's unit, and compiles nothing.
  std::optional<std::pair<Loaded, std::string>> follow(const Request& request) const;
  void leave(const Unit& unit, std::string_view note) const;

  Key key;
};

}  // namespace sfjit::jit
