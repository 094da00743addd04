// What both forms of C share: the entry, the loop over programs, the static counters, and the
// splitting of long kernels into functions, which keeps compile time linear.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "emit/c_writer.hpp"
#include "ir/ir.hpp"

namespace sfjit::emit {

class KernelWriter {
 public:
  virtual ~KernelWriter() = default;
  KernelWriter(const KernelWriter&) = delete;
  KernelWriter& operator=(const KernelWriter&) = delete;

 protected:
  /// A kernel is a flat list of steps, in which a loop runs from one step to a later one.
  struct Outline {
    int weight = 0;     // about the time to compile it
    int loop_end = -1;  // where it opens a loop
  };

  KernelWriter(const ir::Kernel& kernel, std::vector<Outline> steps, std::string prefix);

  /// Of the names of the functions and the tables.
  const std::string& prefix() const { return prefix_; }
  /// Whether the steps will be spread over several functions, which share only the context.
  bool is_split() const;
  /// All the functions.
  std::string write_functions();
  /// Counts the static work of a loop's trips, and opens it.
  void open_loop(ir::ValueId loop, const std::string& index, const std::string& lower,
                 const std::string& upper);

  CWriter& out() { return functions_.back().body; }
  /// The top of the current function, ahead of all its loops.
  CWriter& prologue() { return functions_.back().prologue; }

  virtual void begin_function() = 0;
  virtual void end_function() {}
  virtual void begin_program() = 0;
  virtual void write_step(int step) = 0;

 private:
  struct Function {
    CWriter prologue{0}, body{1};
  };

  void start_function(const std::string& name);
  int weight(int first, int stop) const { return weight_before_[stop] - weight_before_[first]; }
  int after(int step) const { return std::max(step, steps_[step].loop_end) + 1; }
  void count(ir::ValueId region, const std::string& times);
  void write_steps(int first, int stop);
  void write_inline(int first, int stop);
  void write_part(int first, int stop);
  void finish_function();

  std::map<ir::ValueId, sf::Counters> costs_;
  std::vector<Outline> steps_;
  std::string prefix_;
  std::vector<int> weight_before_;
  std::vector<Function> functions_;  // those being written, innermost last
  std::string finished_;
  int parts_ = 0;
};

}  // namespace sfjit::emit
