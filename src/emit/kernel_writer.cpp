#include "emit/kernel_writer.hpp"

#include "analysis/counters.hpp"
#include "emit/emit.hpp"

namespace sfjit::emit {
namespace {

constexpr int function_weight = 400;

}  // namespace

KernelWriter::KernelWriter(const ir::Kernel& kernel, std::vector<Outline> steps, std::string prefix)
    : costs_(analysis::region_costs(kernel)),
      steps_(std::move(steps)),
      prefix_(std::move(prefix)),
      weight_before_{0} {
  for (const Outline& step : steps_) weight_before_.push_back(weight_before_.back() + step.weight);
}

bool KernelWriter::is_split() const { return weight_before_.back() > function_weight; }

std::string KernelWriter::write_functions() {
  start_function(entry_name(prefix_));
  out().line("const int64_t first = cx->program[0], stop = cx->stop;");
  count(ir::no_value, "(uint64_t)(stop - first)");
  out().open("for (int64_t program = first; program < stop; ++program)");
  out().line("if (*cx->cancelled) return SF_CANCELLED;");
  out().line("cx->program[0] = program;");
  begin_program();
  write_steps(0, static_cast<int>(steps_.size()));
  out().close();
  finish_function();
  return finished_;
}

void KernelWriter::start_function(const std::string& name) {
  functions_.push_back({});
  prologue().open("int {}(sf_context* cx)", name);
  begin_function();
}

void KernelWriter::finish_function() {
  end_function();
  out().line("return SF_DONE;");
  out().close();
  finished_ += "\n" + prologue().text() + out().text();
  functions_.pop_back();
}

void KernelWriter::count(ir::ValueId region, const std::string& times) {
  for (const sf::CounterField& field : sf::counter_fields) {
    const std::uint64_t each = costs_.at(region).*field.member;
    if (each != 0) out().line("cx->{} += {} * {};", field.name, times, each);
  }
}

void KernelWriter::open_loop(ir::ValueId loop, const std::string& index, const std::string& lower,
                             const std::string& upper) {
  count(loop, fmt::format("sf_trips({}, {})", lower, upper));
  out().open("for ({0} = {1}; {0} < {2}; ++{0})", index, lower, upper);
  out().line("if (*cx->cancelled) return SF_CANCELLED;");
}

void KernelWriter::write_steps(int first, int stop) {
  if (weight(first, stop) <= function_weight) return write_inline(first, stop);
  while (first < stop) {
    int end = after(first);
    while (end < stop && weight(first, after(end)) <= function_weight) end = after(end);
    write_part(first, end);
    first = end;
  }
}

void KernelWriter::write_inline(int first, int stop) {
  for (int step = first; step < stop; step = after(step)) {
    write_step(step);
    if (const int end = steps_[step].loop_end; end >= 0) {
      write_steps(step + 1, end);
      write_step(end);
    }
  }
}

void KernelWriter::write_part(int first, int stop) {
  const std::string name = fmt::format("{}part{}", prefix_, parts_++);
  out().line("SF_TRY({}(cx));", name);
  start_function(name);
  write_inline(first, stop);
  finish_function();
}

}  // namespace sfjit::emit
