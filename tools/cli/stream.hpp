// Inputs of any length, as the calls of a pipeline. Blocks follow one another along the first axis,
// or lie along one more axis in front. A last block that is short ends in zeros.
#pragma once

#include "tools/cli/pipeline_job.hpp"

namespace sfjit::cli {

class Stream {
 public:
  /// Refuses inputs that make no blocks, or different numbers of them.
  explicit Stream(const PipelineJob& job);

  std::int64_t calls() const { return calls_; }
  /// Of one call, in the order of the ports.
  std::vector<sf::Buffer> inputs(std::int64_t call) const;
  void keep(std::int64_t call, std::span<const sf::Buffer> outputs) const;

  /// Of so many calls. One that has a row for each row of the input ends where the input does.
  sf::Buffer output(std::size_t port, std::int64_t calls) const;
  /// With the rate of the inputs, in proportion to its length.
  files::Sound sound_of(std::size_t port) const;

 private:
  std::int64_t calls_in(const sf::Port& port, const sf::Buffer& given);

  const PipelineJob& job_;
  std::int64_t calls_ = 1;
  bool is_stacked_ = false;
  std::vector<sf::Buffer> outputs_;  // flat
};

}  // namespace sfjit::cli
