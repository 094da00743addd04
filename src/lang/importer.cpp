#include "lang/importer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "files/text.hpp"
#include "lang/environment.hpp"
#include "lang/evaluator.hpp"
#include "lang/library.hpp"
#include "lang/parser.hpp"
#include "lang/ready_made.hpp"
#include "support/limits.hpp"
#include "trace/habits.hpp"

namespace sfjit::lang {
namespace {

namespace fs = std::filesystem;

std::string import_statement(const std::string& what) {
  const std::size_t dot = what.rfind('.');
  if (dot == std::string::npos) return "import " + what;
  return fmt::format("from {} import {}", what.substr(0, dot), what.substr(dot + 1));
}

bool is_unchanged(const std::pair<const fs::path, std::string>& file) {
  try {
    return read_file(file.first, limits::source_bytes) == file.second;
  } catch (const std::system_error&) {
    return false;
  }
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing);
}

}  // namespace

Importer::Importer()
    : built_in_{{"sf", sf_module()},
                {"math", math_module()},
                {"fractions.Fraction", fraction_class()},
                {"decimal.Decimal", decimal_class()},
                {"__future__.annotations", Value()}} {}

Value Importer::import(Context& context, const std::string& what) {
  if (what == "sfjit") return sf();
  if (const auto found = built_in_.find(what); found != built_in_.end()) return found->second;
  const std::size_t dot = what.find('.');
  const std::string module = what.substr(0, dot);
  if (trace::is_triton_module(module))
    context.fail(
        "sfjit has names of its own: write 'import sfjit as sf', and sf. for triton. and tl.");
  if (module == "sf" || module == "sfjit")
    context.fail("write 'import sfjit as sf', and then sf.{}", what.substr(dot + 1));
  if (dot != what.rfind('.'))
    context.fail("the kernel language has no packages; a module is a .sfk file beside this one");
  const Value whole = module == "math" ? built_in_.at(module) : load(context, module);
  return dot == std::string::npos ? whole
                                  : whole.object()->attribute(context, what.substr(dot + 1));
}

Value Importer::ready_made(Context& context) {
  return load_ready_made(context, "sf.kernels", ready_made_index);
}

std::vector<fs::path> Importer::files() const {
  std::vector<fs::path> paths;
  paths.reserve(loaded_.size());
  for (const auto& [path, module] : loaded_) paths.push_back(path);
  return paths;
}

std::string Importer::statement_for(const std::string& name) const {
  for (const auto& [what, module] : built_in_) {
    if (what == name || what.ends_with("." + name)) return import_statement(what);
  }
  return "";
}

std::shared_ptr<Frame> Importer::load(Context& context, const std::string& name) {
  const fs::path importing = context.place.location().file;
  const fs::path path = importing.parent_path() / (name + ".sfk");
  if (!ready_made_text(path).empty()) return load_ready_made(context, name, path);
  const auto is_this_file = [&](const Loaded* each) { return is_same_file(each->path, path); };
  if (const auto again = std::ranges::find_if(running_, is_this_file); again != running_.end()) {
    std::string cycle;
    for (const Loaded* each : std::span(again, running_.end()))
      cycle += each->path.filename().string() + " imports ";
    context.fail("the imports form a cycle: {}{}", cycle, path.filename().string());
  }
  if (!loaded_.contains(path) || !std::ranges::all_of(loaded_.at(path).texts, is_unchanged))
    loaded_.insert_or_assign(path, run(context, name, path));
  const Loaded& module = loaded_.at(path);
  if (!running_.empty()) running_.back()->texts.insert(module.texts.begin(), module.texts.end());
  return module.globals;
}

std::shared_ptr<Frame> Importer::load_ready_made(Context& context, const std::string& name,
                                                 const fs::path& path) {
  if (!ready_made_.contains(path)) {
    const auto globals = make<Frame>(context.environment.globals()->parent, nullptr, name);
    Context own(context.environment, context.cancellation);
    execute(own, globals, parse(make_source(path, ready_made_text(path), limits::source_bytes)));
    ready_made_[path] = globals;
  }
  return ready_made_.at(path);
}

Importer::Loaded Importer::run(Context& context, const std::string& name, const fs::path& path) {
  Environment& environment = context.environment;
  Loaded module{path, make<Frame>(environment.globals()->parent, nullptr, name), {}};
  try {
    module.texts[path] = read_file(path, limits::source_bytes);
  } catch (const std::system_error& error) {
    context.fail(
        "there is no module '{}': {}. Besides .sfk files, the kernel language has 'import sfjit as "
        "sf', 'import math', 'from fractions import Fraction' and 'from decimal import Decimal'",
        name, error.what());
  }
  const ast::Block block =
      parse(make_source(path.string(), module.texts[path], limits::source_bytes));

  running_.push_back(&module);
  const std::shared_ptr<Importer> until_the_end(this,
                                                [](Importer* self) { self->running_.pop_back(); });
  // A file's top level is no part of a trace, even if a kernel imports it.
  Context own(environment, context.cancellation);
  execute(own, module.globals, block);
  return module;
}

}  // namespace sfjit::lang
