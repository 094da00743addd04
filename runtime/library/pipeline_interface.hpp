// The C functions of a pipeline's library: their header, and the C that defines them.
#pragma once

#include "runtime/library/kernel_code.hpp"
#include "runtime/pipeline/plan.hpp"

namespace sfjit::runtime {

class PipelineInterface {
 public:
  /// What the C calls its two functions, and the array that it only declares.
  static constexpr const char *entry = "sf_entry", *reset = "sf_reset", *data_name = "sf_data";

  /// `code` is by kernel.
  PipelineInterface(const pipeline::Definition& pipeline, std::span<const KernelCode* const> code,
                    std::string name, const jit::Target& target);

  std::int64_t state_bytes() const { return state_bytes_; }
  std::int64_t scratch_bytes() const { return scratch_bytes_; }
  /// A line for each of the few steps that need the most scratch.
  std::string largest_steps() const;

  std::string header(const std::string& target, std::optional<std::int64_t> stack_bytes) const;
  /// It follows the kernels' C.
  std::string definition() const;
  /// The constants, and the names of the steps.
  const std::string& data() const { return data_; }

 private:
  void place_state_and_data();
  std::int64_t add_data(std::string_view bytes, std::int64_t alignment);
  /// As C expressions, in a function that has the array `at`.
  std::string address_of(const pipeline::View& view) const;
  void write_starts(emit::CWriter& out, std::size_t step) const;
  void write_step(emit::CWriter& out, std::size_t index) const;
  void write_entry(emit::CWriter& out) const;

  const pipeline::Definition& pipeline_;
  const std::span<const KernelCode* const> code_;  // by step
  const std::string name_;
  const int alignment_;
  const pipeline::Plan plan_;
  std::vector<bool> is_in_data_;  // by storage. A constant that was packed into the code is not.
  std::vector<sf::Port> ports_;   // the inputs and then the outputs, with their names in C
  std::vector<std::int64_t> offsets_;  // by storage: in the state, or of its contents in the data
  std::vector<std::int64_t> step_names_;  // in the data
  std::int64_t state_bytes_ = 0, scratch_bytes_;
  std::string data_;
};

}  // namespace sfjit::runtime
