// The subcommands that give a kernel's code: as text, or as a library.
#include <map>

#include "files/errors.hpp"
#include "files/whole_files.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/pipeline_job.hpp"

namespace sfjit::cli {
namespace {

namespace fs = std::filesystem;

sf::CodeOptions code_options(const Options& options) {
  const sf::CodeOptions code{.name = options.name, .target = options.target, .ram = options.ram};
  try {
    code.check();
  } catch (const sf::LaunchError& error) {
    files::reject("{}", error.what());
  }
  return code;
}

/// Tuning needs a grid. Without one, an autotuned kernel takes its first config.
sf::Trace trace_of(const Job& job, const Options& options) {
  return options.grid.empty() ? job.kernel.trace(job.how, job.values.arguments())
                              : job.kernel.tune(job.how, job.values.arguments());
}

std::string in_a_makefile(const fs::path& path) {
  std::string word;
  for (const char letter : fs::absolute(path).string()) {
    if (letter == ' ' || letter == '#') word += '\\';
    if (letter == '$') word += '$';
    word += letter;
  }
  return word;
}

std::string make_rule(const fs::path& library, const fs::path& source,
                      std::span<const fs::path> imports) {
  std::string rule = in_a_makefile(library) + ": " + in_a_makefile(source);
  for (const fs::path& each : imports) rule += " " + in_a_makefile(each);
  return rule + "\n";
}

/// The steps' kernels, as they were traced. With --kernel, it is the first of that name or label.
template <class Emit>
void emit_steps(const Options& options, const char* comment, Emit emit) {
  const PipelineJob job(options);
  for (std::size_t at = 0; const sf::Step& step : job.pipeline.steps()) {
    ++at;
    if (options.kernel.empty()) {
      fmt::print("{} step {}\n{}", comment, at, emit(step.trace));
    } else if (options.kernel == step.label || options.kernel == step.trace.signature().name) {
      return fmt::print("{}", emit(step.trace));
    }
  }
  if (!options.kernel.empty())
    files::reject("--kernel: no step of {} is called '{}'", job.file, options.kernel);
}

void save(const sf::Library& library, const Options& options, std::span<const fs::path> imports) {
  // The library's folder may not exist yet.
  const fs::path depfile = options.depfile, folder = options.folder;
  if (!depfile.empty() && depfile.parent_path() / "" != folder / "") files::check_writable(depfile);
  files::save_library(library, folder);
  if (!depfile.empty())
    files::replace_file(
        depfile, make_rule(folder / ("lib" + library.name + ".a"), file_of(options), imports));
  fmt::print("lib{}.a takes {}\n", library.name, to_string(library.footprint));
}

}  // namespace

int emit(const Options& options) {
  if (!options.after.empty() && options.form != "loops")
    files::reject("--after needs --form loops");
  if (!options.name.empty() && options.form != "portable-c")
    files::reject("--name needs --form portable-c");
  const sf::CodeOptions code = code_options(options);
  if (options.form == "header") {
    fmt::print("{}", sf::builtins_header());
    return 0;
  }
  const std::map<std::string, sf::Form> forms{
      {"ir", sf::Form::ir},     {"loops", sf::Form::loops},
      {"c", sf::Form::c},       {"portable-c", sf::Form::portable_c},
      {"llvm", sf::Form::llvm}, {"asm", sf::Form::assembly}};
  const auto text_of = [&](const sf::Trace& trace) {
    return options.after.empty() ? trace.emit(forms.at(options.form), code)
                                 : trace.loops_after(options.after, code);
  };
  if (names_pipeline(options)) {
    emit_steps(options,
               options.form.ends_with('c') ? "//"
               : options.form == "llvm"    ? ";"
                                           : "#",
               text_of);
  } else {
    fmt::print("{}", text_of(trace_of(Job(options), options)));
  }
  return 0;
}

int compile(const Options& options) {
  const sf::CodeOptions code = code_options(options);
  if (names_pipeline(options)) {
    save(PipelineJob(options).pipeline.compile(code), options, {});
    return 0;
  }
  const Job job(options);
  const sf::Library library = trace_of(job, options).compile(code);
  save(library, options, job.kernel.imports());
  return 0;
}

}  // namespace sfjit::cli
