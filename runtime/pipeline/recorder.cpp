#include "runtime/pipeline/recorder.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "jit/hash.hpp"
#include "number/quantize.hpp"
#include "runtime/launch/fixed_reals.hpp"

namespace sfjit::pipeline {
namespace {

using Role = Storage::Role;
using runtime::Allocation;

thread_local Recorder* innermost = nullptr;

std::string_view bytes_of(const void* data, std::int64_t size, ElementType type) {
  return {static_cast<const char*>(data), static_cast<std::size_t>(size * size_in_bytes(type))};
}

std::string_view bytes_of(const sf::Buffer& buffer) {
  return bytes_of(buffer.address(), buffer.size(), buffer.element_type());
}

std::uint64_t hash_of(const Allocation& memory) {
  std::uint64_t hash = 0;
  std::memcpy(&hash, jit::hash({{bytes_of(memory.data, memory.size, memory.type)}}).data(),
              sizeof hash);
  return hash;
}

/// A flat copy, which remembers the twins that it has now.
sf::Buffer kept_copy(const sf::Buffer& buffer) {
  sf::Buffer copy = buffer.copy().reshape({buffer.size()});
  const sf::AccuracyScope* const scope = sf::AccuracyScope::current();
  if (!scope) return copy;
  std::vector<double> reals = scope->twins().get(copy);
  for (double& real : reals) real *= copy.element_type() == ElementType::sf16 ? code_scale : 1;
  const auto is_exact = [](double real) { return real == std::floor(real); };
  return std::ranges::all_of(reals, is_exact) ? copy : runtime::with_reals(copy, std::move(reals));
}

void check_device(const sf::Buffer& buffer, const std::string& what) {
  if (buffer.device() != sf::Device())
    refuse("{} is on {}, and a pipeline runs on {}", what, buffer.device().name(),
           sf::Device().name());
}

}  // namespace

Recorder::Recorder(std::string name)
    : pipeline_{std::move(name)}, outer_(std::exchange(innermost, this)) {}

Recorder::~Recorder() { innermost = outer_; }

Recorder* Recorder::active() { return innermost; }

void Recorder::check_host_access(const sf::Buffer& buffer) {
  const Allocation* const memory = Allocation::of(buffer);
  const Block* const block = innermost ? innermost->block_of(buffer) : nullptr;
  if (buffer.size() == 0) return;
  if (!(memory && memory->is_stand_in) && !(block && (block->storage || block->memory.is_state)))
    return;
  refuse(
      "the host cannot read, copy or write this buffer: it is an input or a state of a recorded "
      "function, or a recorded launch stores to it, so it has contents only during a call. Do that "
      "work in a kernel, or return the buffer and do it after the call");
}

Recorder::Block& Recorder::add_block(const sf::Buffer& buffer, bool is_from_outside) {
  const Allocation& memory = *Allocation::of(buffer);
  // Any that start within it have been freed.
  const void* const end = element_address(memory.type, memory.data, memory.size);
  blocks_.erase(blocks_.upper_bound(end), blocks_.lower_bound(memory.data));
  return blocks_[memory.data] = {memory, sf::Internals::owner(buffer), is_from_outside};
}

void Recorder::note_allocation(const sf::Buffer& buffer) {
  if (buffer.size() > 0) add_block(buffer, /*is_from_outside=*/false);
}

Recorder::Block* Recorder::block_of(const sf::Buffer& buffer) {
  if (buffer.size() == 0) return nullptr;
  if (const auto found = blocks_.lower_bound(buffer.address()); found != blocks_.end()) {
    Block& block = found->second;
    const auto& [data, size, type, is_state, is_stand_in] = block.memory;
    if (!block.owner.expired() && buffer.address() < element_address(type, data, size))
      return &block;
  }
  const Allocation* const memory = Allocation::of(buffer);
  return memory && memory->is_state ? &add_block(buffer, /*is_from_outside=*/true) : nullptr;
}

std::size_t Recorder::add_storage(Storage storage) {
  pipeline_.storages.push_back(std::move(storage));
  return pipeline_.storages.size() - 1;
}

void Recorder::make_storage(Block& block, Role role) {
  const auto& [data, size, type, is_state, is_stand_in] = block.memory;
  Storage storage{role, type, size};
  block.kept = block.owner.lock();
  if (role == Role::temporary &&
      bytes_of(data, size, type).find_first_not_of('\0') != std::string_view::npos)
    storage.contents = kept_copy(sf::Device().borrow({data, type, {size}}));
  block.storage = add_storage(std::move(storage));
  block.hash = hash_of(block.memory);
  if (!block.is_from_outside) Allocation::of(block.kept)->is_stand_in = true;
}

sf::Buffer Recorder::add_input(std::string name, const sf::Buffer& example) {
  check_device(example, fmt::format("the example for '{}'", name));
  // A kernel that is tuned on it should see real data.
  const sf::Buffer stand_in = example.copy();
  if (Block* const block = block_of(stand_in)) {
    make_storage(*block, Role::input);
  } else {
    add_storage({Role::input, example.element_type()});
  }
  pipeline_.inputs.push_back(
      {std::move(name), example.shape(), example.element_type(), example.size()});
  pipeline_.input_views.push_back({pipeline_.storages.size() - 1, 0, example.size()});
  return stand_in;
}

sf::Buffer Recorder::stand_in_for(const sf::Buffer& state) {
  const auto [entry, is_new] = inner_states_.try_emplace(state.address());
  if (is_new) entry->second = {state, sf::state(state.shape(), state.element_type())};
  return entry->second.second;
}

View Recorder::constant(const sf::Buffer& buffer) {
  const auto [entry, is_new] = constants_.try_emplace({buffer.address(), buffer.size()});
  View& view = entry->second;
  // The host may have changed it since an earlier launch.
  const auto& known = is_new ? std::nullopt : pipeline_.storages[view.storage].contents;
  if (known && known->element_type() == buffer.element_type() &&
      bytes_of(*known) == bytes_of(buffer))
    return view;
  const Storage storage{Role::constant, buffer.element_type(), buffer.size(), kept_copy(buffer)};
  return view = {add_storage(storage), 0, buffer.size()};
}

View Recorder::view_of(const sf::Buffer& buffer, const std::string& what) {
  check_device(buffer, what);
  Block* const block = block_of(buffer);
  if (block && block->memory.is_state && !block->storage) make_storage(*block, Role::state);
  if (!block || !block->storage) return constant(buffer);

  const ElementType type = block->memory.type;
  if (buffer.element_type() != type) {
    refuse("{} takes a buffer of {} as {}; in a pipeline a buffer keeps its type", what,
           to_string(type), to_string(buffer.element_type()));
  }
  const std::int64_t skipped =
      static_cast<char*>(buffer.address()) - static_cast<char*>(block->memory.data);
  return {*block->storage, skipped / size_in_bytes(type), buffer.size()};
}

void Recorder::claim_for_store(const sf::Buffer& buffer, const std::string& what) {
  Block* const block = block_of(buffer);
  if (!block) {
    refuse(
        "{} is stored to, and comes from outside the recorded function. Make it inside, with "
        "sf.alloc, or with sf.state to keep it from call to call",
        what);
  }
  if (!block->storage && !block->memory.is_state) make_storage(*block, Role::temporary);
  if (block->storage && pipeline_.storages[*block->storage].role == Role::input) {
    refuse(
        "{} is stored to, and is an input, which comes from outside. Store to a buffer from "
        "sf.alloc, and return that",
        what);
  }
}

void Recorder::add_launch(const runtime::ResolvedLaunch& launch) {
  if (pipeline_.steps.size() == limits::pipeline_steps)
    refuse("a pipeline has at most {} steps; keep a loop in a kernel, as sf.fori_loop",
           limits::pipeline_steps);
  launch.check_stores();
  const ir::Kernel& kernel = launch.kernel();
  Step step{.label = text_of(current_label()), .grid = launch.info.grid};
  const auto given = launch.binding.bound_arguments();
  const auto what = [&](std::size_t at) {
    return fmt::format("in step {} of '{}' ({}), the argument '{}'", pipeline_.steps.size() + 1,
                       pipeline_.name, labelled(step.label, kernel.name),
                       kernel.parameters[at].name);
  };
  for (std::size_t at = 0; at < given.size(); ++at) {
    if (launch.specialization->is_stored(at) && given[at].value > 0)
      claim_for_store(*given[at].buffer, what(at));
  }
  for (std::size_t at = 0; at < given.size(); ++at) {
    Argument& argument = step.arguments.emplace_back(Argument{.value = given[at].value});
    if (given[at].buffer) argument.view = view_of(*given[at].buffer, what(at));
    if (given[at].literal) argument.rounded_off = rounded_off(*given[at].literal, argument.value);
  }
  for (std::size_t kind = 0; kind < policy_kinds.size(); ++kind) {
    const sf::Action action = sf::current_policy().*policy_kinds[kind];
    if (action != policy_.*policy_kinds[kind]) step.actions[kind] = action;
  }
  const auto [entry, is_new] = kernels_.try_emplace(&kernel, pipeline_.kernels.size());
  if (is_new) pipeline_.kernels.push_back(launch.specialization->kernel());
  step.kernel = entry->second;
  pipeline_.steps.push_back(std::move(step));
}

Definition Recorder::finish(std::span<const std::pair<std::string, sf::Buffer>> outputs,
                            sf::Returned returned) {
  for (const auto& [name, buffer] : outputs) {
    const std::string what = fmt::format("the output '{}'", name);
    if (!buffer.contiguous())
      refuse("{} is a view that is not contiguous; store it in order, with a kernel", what);
    pipeline_.output_views.push_back(view_of(buffer, what));
    pipeline_.outputs.push_back({name, buffer.shape(), buffer.element_type(), buffer.size()});
  }
  for (const auto& [address, block] : blocks_) {
    if (block.storage && hash_of(block.memory) != block.hash) {
      refuse(
          "while '{}' was recorded, the host or another thread wrote to an input, a state or a "
          "buffer that a launch stores to",
          pipeline_.name);
    }
  }
  pipeline_.returned = returned;
  verify(pipeline_);
  return std::move(pipeline_);
}

}  // namespace sfjit::pipeline
