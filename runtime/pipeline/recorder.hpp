// Turns launches into the steps of a pipeline. None of them runs, so the host must not look at
// what they would write. A buffer is a constant until the first launch that stores to it.
#pragma once

#include <map>

#include "runtime/launch/allocation.hpp"
#include "runtime/launch/resolved_launch.hpp"
#include "runtime/pipeline/definition.hpp"

namespace sfjit::pipeline {

class Recorder {
 public:
  /// It is the calling thread's until it is destroyed.
  explicit Recorder(std::string name);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  /// The calling thread's innermost, or null.
  static Recorder* active();

  /// Only memory that was allocated during the recording can be a temporary.
  void note_allocation(const sf::Buffer& buffer);
  sf::Buffer add_input(std::string name, const sf::Buffer& example);
  void add_launch(const runtime::ResolvedLaunch& launch);
  Definition finish(std::span<const std::pair<std::string, sf::Buffer>> outputs,
                    sf::Returned returned);

  /// Refuses a buffer whose contents come only with a call. The thread need not be recording.
  static void check_host_access(const sf::Buffer& buffer);

  /// The buffer that stands for a state of a pipeline which is called during the recording.
  sf::Buffer stand_in_for(const sf::Buffer& state);

 private:
  /// An allocation that is, or may become, a storage.
  struct Block {
    runtime::Allocation memory;
    std::weak_ptr<void> owner;
    bool is_from_outside = false;
    std::optional<std::size_t> storage{};
    std::shared_ptr<void> kept{};  // once it is a storage, so that its address stays its own
    std::uint64_t hash = 0;        // of what it held then
  };

  Block* block_of(const sf::Buffer& buffer);
  Block& add_block(const sf::Buffer& buffer, bool is_from_outside);
  void make_storage(Block& block, Storage::Role role);
  /// `what` names the buffer in an error.
  View view_of(const sf::Buffer& buffer, const std::string& what);
  View constant(const sf::Buffer& buffer);
  void claim_for_store(const sf::Buffer& buffer, const std::string& what);
  std::size_t add_storage(Storage storage);

  Definition pipeline_;
  const sf::Policy policy_ = sf::current_policy();
  const LabelScope unlabelled_{nullptr};
  Recorder* const outer_;
  std::map<const void*, Block, std::greater<>> blocks_;             // by address
  std::map<std::pair<const void*, std::int64_t>, View> constants_;  // by address and size
  std::map<const ir::Kernel*, std::size_t> kernels_;
  std::map<const void*, std::pair<sf::Buffer, sf::Buffer>> inner_states_;  // and their stand-ins
};

}  // namespace sfjit::pipeline
