#include <fmt/format.h>

#include <algorithm>

#include "files/text.hpp"
#include "runtime/reports/reports.hpp"
#include "runtime/reports/source_lines.hpp"

namespace sfjit::runtime {
namespace {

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

std::string subject(const ir::Kernel& kernel, const ir::Op& op) {
  if (!op.is(ir::OpClass::access)) return std::string(op.info().name);
  return fmt::format("{} {}", op.is_load() ? "load from" : "store to", kernel.memory_name(op));
}

using loops::Note;
using loops::Path;

/// One that is about no op, or that would be said of nearly every access.
bool is_general(const Note& note) {
  const auto& [op, path] = note;
  return op == ir::no_value || path == Path::guarded || path == Path::assumed_apart;
}

std::map<ir::ValueId, std::string> remarks_by_op(const ir::Kernel& kernel,
                                                 const std::set<Note>& notes) {
  std::map<ir::ValueId, std::string> remarks;
  for (const auto& [id, path] : notes) {
    if (is_general({id, path})) continue;
    std::string& remark = remarks[id];
    remark += remark.empty() ? subject(kernel, kernel[id]) + ": " : "; ";
    remark += info(path).description;
  }
  return remarks;
}

std::string general_notes(const std::set<Note>& notes) {
  std::map<Path, bool> paths;  // with whether no line tells of it
  for (const Note& note : notes) paths[note.path] |= is_general(note);
  std::string facts, advice;
  for (const auto& [path, is_untold] : paths) {
    const loops::PathInfo& about = info(path);
    if (is_untold) facts += fmt::format("Note: {}.\n", about.description);
    if (*about.advice != 0)
      advice += fmt::format("Advice, for \"{}\": {}.\n", about.description, about.advice);
  }
  return facts + advice;
}

}  // namespace

std::string explain_threads(const Executable& executable, const ir::Invocation& launch,
                            const Threading& threading) {
  const Schedule schedule = executable.schedule(launch, threading);
  if (schedule.threads > 1) {
    return fmt::format(
        "The launch is parallel, on {} threads: no program can fault or touch what another "
        "writes.\n",
        schedule.threads);
  }
  return fmt::format("The launch is not parallel: {}{}.\n", schedule.reason, schedule.obstacle);
}

std::string explain(const ResolvedLaunch& launch, int threads) {
  sf::LaunchInfo unused;
  return explain(launch.specialization->kernel(), launch.invocation()) +
         explain_threads(
             launch.specialization->executable(sf::Backend::jit, launch.cancellation, unused),
             launch.invocation(), {.most = threads});
}

std::string explain(const SharedKernel& shared, const ir::Invocation& launch) {
  const ir::Kernel& kernel = *shared;
  const std::set<Note> notes = notes_of_passes(shared, launch.cancellation);
  std::map<SourceLine, Counted> lines;
  for (const auto& [id, remark] : remarks_by_op(kernel, notes))
    lines[SourceLine(kernel[id].place)].add(labelled(text_of(kernel[id].place.label), remark));

  std::string text = fmt::format("{}: {}\n", labelled(text_of(current_label()), kernel.name),
                                 counted(launch.programs(), "program"));
  const bool has_several_files =
      !lines.empty() && lines.begin()->first.file != lines.rbegin()->first.file;
  std::string file;
  for (const auto& [line, remarks] : lines) {
    if (has_several_files && line.has_text() && std::exchange(file, line.file) != line.file)
      text += fmt::format("     | # {}\n", file);
    text += fmt::format("{:>4} | {}\n", line.number, trim(line.text()));
    for (const std::string& remark : remarks.items())
      text += fmt::format("     |     {}\n", remark);
  }
  return text + general_notes(notes);
}

}  // namespace sfjit::runtime
