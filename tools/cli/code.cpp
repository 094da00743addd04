// The subcommands that give a kernel's code: as text, or as a library.
#include <map>

#include "files/errors.hpp"
#include "files/whole_files.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/job.hpp"

namespace sfjit::cli {
namespace {

namespace fs = std::filesystem;

sf::CodeOptions code_options(const Options& options) {
  const sf::CodeOptions code{options.name, options.target};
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

std::string make_rule(const fs::path& library, const Job& job) {
  std::string rule = in_a_makefile(library) + ": " + in_a_makefile(job.file);
  for (const fs::path& each : job.kernel.imports()) rule += " " + in_a_makefile(each);
  return rule + "\n";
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
  const Job job(options);
  const sf::Trace trace = trace_of(job, options);
  fmt::print("{}", options.after.empty() ? trace.emit(forms.at(options.form), code)
                                         : trace.loops_after(options.after, code));
  return 0;
}

int compile(const Options& options) {
  const sf::CodeOptions code = code_options(options);
  const Job job(options);
  const sf::Library library = trace_of(job, options).compile(code);
  // The library's folder may not exist yet.
  const fs::path depfile = options.depfile, folder = options.folder;
  if (!depfile.empty() && depfile.parent_path() / "" != folder / "") files::check_writable(depfile);
  files::save_library(library, folder);
  if (!depfile.empty())
    files::replace_file(depfile, make_rule(folder / ("lib" + code.name + ".a"), job));
  return 0;
}

}  // namespace sfjit::cli
