// Which sample rate a buffer has in a .wav file.
#pragma once

#include <optional>
#include <set>

namespace sfjit::repl {

/// Shared by a buffer and its views.
struct SampleRate {
  std::optional<int> own{};   // from its file, or from the user
  std::set<int> of_inputs{};  // of the last launch that wrote it

  std::set<int> candidates() const { return own ? std::set{*own} : of_inputs; }
};

}  // namespace sfjit::repl
