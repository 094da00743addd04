#include "runtime/pipeline/annotations.hpp"

#include <algorithm>

namespace sfjit::pipeline {
namespace {

constexpr std::int64_t none = Annotations::none;

class Annotator {
 public:
  Annotations run(const ir::Kernel& kernel) && {
    for (const ir::Op& op : kernel.ops) {
      if (!op.is_listed()) continue;
      for (std::size_t at = 0; at < op.operands().size(); ++at) {
        if (const auto lost = kernel[op.inputs[at]].rounded_off)
          result_.roundings.emplace_back(result_.op_sites.size(), at, *lost);
      }
      result_.op_sites.push_back(site_of(&op.place));
    }
    for (const auto& [source, file] : files_) fill_gaps(*source, result_.files[file].second);
    return std::move(result_);
  }

 private:
  std::int64_t site_of(const Place* place) {
    if (!place || !place->source) return none;
    const std::int64_t caller = site_of(place->caller.get());
    const auto [file, is_new_file] = files_.try_emplace(place->source.get(), result_.files.size());
    if (is_new_file) result_.files.push_back({place->source->name, {}});
    if (const std::string_view text = place->source->line(place->line); !text.empty())
      result_.files[file->second].second.try_emplace(place->line, text);

    const auto [site, is_new] = sites_.try_emplace(
        {file->second, place->line, place->column, caller, text_of(place->label)},
        result_.sites.size());
    if (is_new) result_.sites.push_back(site->first);
    return site->second;
  }

  static void fill_gaps(const Source& source, std::map<int, std::string>& lines) {
    for (auto line = lines.begin(), next = line; line != lines.end() && ++next != lines.end();
         line = next) {
      if (next->first - line->first > widest_listed_gap) continue;
      for (int number = line->first + 1; number < next->first; ++number)
        lines.try_emplace(number, source.line(number));
    }
  }

  Annotations result_;
  std::map<const Source*, std::int64_t> files_;
  std::map<Annotations::Site, std::int64_t> sites_;
};

/// The lines that are missing are blank.
std::shared_ptr<const Source> source_of(const Annotations::File& file, std::size_t& room) {
  const auto& [name, lines] = file;
  const int first = lines.empty() ? 1 : lines.begin()->first;
  if (first < 1) refuse("a source has the line {}", first);
  std::string text;
  for (int reached = first; const auto& [number, line] : lines) {
    const auto gap = static_cast<std::size_t>(number - std::exchange(reached, number));
    if (gap + line.size() > room) refuse("the sources are over the limit");
    room -= gap + line.size();
    text.append(gap, '\n').append(line);
  }
  return make_source(name, text, text.size(), first);
}

template <class Item>
const Item& item_at(const std::vector<Item>& items, std::int64_t index) {
  if (index < 0 || index >= std::ssize(items)) refuse("a kernel's annotations do not fit it");
  return items[index];
}

}  // namespace

Annotations annotations_of(const ir::Kernel& kernel) { return Annotator().run(kernel); }

void annotate(ir::Kernel& kernel, const Annotations& annotations) {
  std::size_t room = limits::ir_bytes;
  std::vector<std::shared_ptr<const Source>> sources;
  sources.reserve(annotations.files.size());
  for (const Annotations::File& file : annotations.files) sources.push_back(source_of(file, room));

  constexpr int deepest_call = 2000;  // more than Python allows
  std::vector<std::shared_ptr<const Place>> places;
  std::vector<int> depths;
  for (const auto& [file, line, column, caller, label] : annotations.sites) {
    depths.push_back(caller == none ? 0 : item_at(depths, caller) + 1);
    if (line < 0 || column < 0 || depths.back() > deepest_call)
      refuse("a kernel has a wrong place");
    if (!label.empty()) check_label(label);
    places.push_back(std::make_shared<const Place>(Place{item_at(sources, file), line, column,
                                                         caller == none ? nullptr : places[caller],
                                                         shared_label(label)}));
  }

  std::vector<ir::Op*> listed;
  for (ir::Op& op : kernel.ops) {
    op.place = {};
    if (!op.is_listed()) continue;
    if (const std::int64_t site = item_at(annotations.op_sites, std::ssize(listed)); site != none)
      op.place = *item_at(places, site);
    listed.push_back(&op);
  }
  for (const auto& [op, operand, lost] : annotations.roundings) {
    const std::span operands = item_at(listed, static_cast<std::int64_t>(op))->operands();
    if (operand >= operands.size()) refuse("a kernel's annotations do not fit it");
    kernel.ops[operands[operand]].rounded_off = lost;
  }
}

}  // namespace sfjit::pipeline
