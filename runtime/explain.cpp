#include <fmt/format.h>

#include <algorithm>

#include "runtime/reports.hpp"
#include "runtime/source_lines.hpp"
#include "support/text.hpp"

namespace sfjit::runtime {
namespace {

using emit::Note;
using emit::Path;

/// Items in the order of their first appearance, with how often each came.
class Counted {
 public:
  void add(const std::string& item) {
    if (counts_[item]++ == 0) order_.push_back(item);
  }

  std::vector<std::string> items() const {
    std::vector<std::string> texts;
    for (const std::string& item : order_) {
      texts.push_back(counts_.at(item) > 1 ? fmt::format("{} (x{})", item, counts_.at(item))
                                           : item);
    }
    return texts;
  }

 private:
  std::vector<std::string> order_;
  std::map<std::string, int> counts_;
};

struct LineNotes {
  Counted remarks;
  std::map<int, Counted> fused;  // by loop
};

std::string subject(const ir::Kernel& kernel, const ir::Op& op) {
  if (!op.is(ir::OpClass::access)) return std::string(op.info().name);
  return fmt::format("{} {}", op.is_load() ? "load from" : "store to", kernel.memory_name(op));
}

std::string threading(const Prepared& launch, int threads) {
  sf::LaunchInfo unused;
  const Schedule schedule = launch.specialization.executable(sf::Backend::jit, unused)
                                .schedule(launch.invocation(), {.most = threads});
  if (schedule.threads > 1) {
    return fmt::format(
        "The launch is parallel, on {} threads: no program can fault or touch what another "
        "writes.\n",
        schedule.threads);
  }
  return fmt::format("The launch is not parallel: {}{}.\n", schedule.reason, schedule.obstacle);
}

}  // namespace

std::string explain(const Prepared& launch, int threads) {
  const ir::Kernel& kernel = launch.kernel();
  const std::vector<Note> notes = emit_c(kernel, sf::Backend::jit).notes;
  std::map<SourceLine, LineNotes> lines;
  std::map<int, int> loop_numbers;
  std::string general;
  for (const Note& note : notes) {
    if (note.op == ir::no_value) {
      general += fmt::format("Note: {}.\n", info(note.path).description);
      continue;
    }
    const ir::Op& op = kernel[note.op];
    LineNotes& line = lines[SourceLine(op.place)];
    if (note.path == Path::fused || note.path == Path::narrow_ints ||
        note.path == Path::constant_division) {
      const int number = loop_numbers.try_emplace(note.loop, loop_numbers.size() + 1).first->second;
      line.fused[number].add(subject(kernel, op));
    } else if (note.path == Path::scalar || note.path == Path::affine) {
      line.fused[0].add(subject(kernel, op));
    } else {
      line.remarks.add(fmt::format("{}: {}", subject(kernel, op), info(note.path).description));
    }
  }

  std::string text = fmt::format("{}: {} and {}\n", kernel.name,
                                 counted(launch.invocation().programs(), "program"),
                                 counted(loop_numbers.size(), "fused loop"));
  for (const auto& [line, said] : lines) {
    text += fmt::format("{:>4} | {}\n", line.number, trim(line.text()));
    for (const std::string& remark : said.remarks.items())
      text += fmt::format("     |     {}\n", remark);
    for (const auto& [loop, ops] : said.fused) {
      text += fmt::format(
          "     |     {}: {}\n",
          loop == 0 ? "scalar or affine, with no lanes" : fmt::format("fused into loop {}", loop),
          fmt::join(ops.items(), ", "));
    }
  }
  return text + general + threading(launch, threads);
}

}  // namespace sfjit::runtime
