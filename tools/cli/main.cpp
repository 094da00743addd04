#include <CLI/CLI.hpp>
#include <algorithm>

#include "files/errors.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/pipeline_job.hpp"
#include "tools/cli/report.hpp"
#include "tools/common/program.hpp"

namespace {

using namespace sfjit::cli;

constexpr const char* values_help = R"(VALUE is one of:
  20, -3                  an int, or a constexpr
  0.5, 1e-3, code:-123    an sf16 scalar, quantized or by its code
  x.npy, x.npz:NAME       a buffer: integer arrays are codes, float arrays are quantized
  x.csv, x.txt, [0.5, 0]  a buffer of values, quantized
  x.wav                   a buffer of sound: 16-bit samples are codes, others are quantized
  zeros:N, zeros:RxC, random:N[:SEED]
                          a new buffer
  @x                      the same buffer as the argument x
  int32:x.npy, int32:zeros:64
                          any of those buffers, holding ints: int16, int32 or int64
  0.7071, lowpass         for a constexpr, a float or a string

)";

constexpr const char* run_example = R"(Example:
  sfjit run axpy.sfk --grid 'cdiv(n, BLOCK)' a=0.5 x=x.npy y=zeros:1000 out=@y \
      n=1000 BLOCK=256 --save out=out.npy
  sfjit run chain.sfp x=long.wav --save out=filtered.wav

The exit status is 0 for success, 1 for an error in the kernel or its launch, and 2 for a wrong
command line, or a file or output that cannot be read or written.)";

constexpr const char* prove_example = R"(Example:
  sfjit prove fir.sfk --grid 1 x=zeros:259 taps=taps.npy out=zeros:256 --range x=-0.5:0.5

An argument with no range keeps its given contents. The exit status is 0 only for a proof, 2 for a
wrong command line, range or file, and otherwise 1.)";

constexpr const char* compile_example = R"(Example:
  sfjit compile axpy.sfk a=0.5 x=zeros:1 y=zeros:1 out=zeros:1 n=1 BLOCK=256 \
      --target aarch64 --name axpy -o build

Constexprs and the block are compiled in. Of any other argument only the type matters. The exit
status is as for run.)";

constexpr const char* targets_help =
    "x86-64, x86-64-v2, x86-64-v3, x86-64-v4, aarch64, cortex-m4, cortex-m55 or native";

CLI::App* add_launch_command(CLI::App& app, const char* name, const char* purpose,
                             Options& options) {
  CLI::App* command =
      app.add_subcommand(name, purpose)->footer(std::string(values_help) + run_example);
  command
      ->add_option(
          "FILE_AND_ARGUMENTS", options.words,
          "A kernel's source, IR text or a .sfp pipeline, and NAME=VALUE for each parameter")
      ->type_name("");
  command
      ->add_option("--grid", options.grid,
                   "Programs along each axis; expressions may use the integer arguments")
      ->type_name("X[,Y[,Z]]");
  command->add_option("--block", options.block, "Lanes along each axis, for a thread kernel")
      ->type_name("X[,Y[,Z]]");
  command->add_option("--kernel", options.kernel, "Which kernel, if the file has several")
      ->type_name("NAME");
  command
      ->add_option("--errors", options.errors,
                   "KIND is all, over, under, divide or invalid; ACTION is raise, warn or ignore")
      ->type_name("KIND=ACTION[,...]")
      ->allow_extra_args(false);
  command
      ->add_option("--threads", options.threads,
                   "The most threads to use (default: one for each core)")
      ->type_name("N")
      ->check(CLI::Range(0, 65536).description(""));
  const auto choose_backend = [&options](const std::string& chosen) {
    options.backend = chosen == "jit"        ? sf::Backend::jit
                      : chosen == "portable" ? sf::Backend::portable
                                             : sf::Backend::interp;
  };
  command
      ->add_option_function<std::string>("--backend", choose_backend,
                                         "What runs the kernel (default: jit)")
      ->type_name("")
      ->check(CLI::IsMember({"jit", "portable", "interp"}));
  return command;
}

/// The other commands take these too, so that a `run` command needs only its verb changed.
void add_run_options(CLI::App& command, Options& options, const char* group) {
  command
      .add_option("--save", options.saves,
                  "Write a buffer to a .npy, .csv or .wav file after the launch")
      ->type_name("NAME=PATH")
      ->allow_extra_args(false)
      ->group(group);
  command
      .add_option("--rate", options.rates,
                  "A buffer's sample rate, or every buffer's (default: its file's, or the inputs')")
      ->type_name("[NAME=]HZ")
      ->allow_extra_args(false)
      ->group(group);
  command.add_option("--repeat", options.repeat, "Launch N times, and report the fastest")
      ->type_name("N")
      ->check(CLI::Range(1, INT32_MAX).description(""))
      ->group(group);
  command
      .add_flag("--events", options.events, "Show each source line's events and range of values")
      ->group(group);
}

CLI::Option* add_word(CLI::App& command, const char* name, std::string& word, const char* type,
                      const std::string& purpose) {
  const auto refuse_empty = [](const std::string& given) {
    return given.empty() ? "it is empty" : "";
  };
  return command.add_option(name, word, purpose)->type_name(type)->check(refuse_empty);
}

void add_emit_options(CLI::App& command, Options& options) {
  command.add_option("--form", options.form, "'header' is sf16_builtins.h, and needs no FILE")
      ->type_name("")
      ->required()
      ->check(CLI::IsMember({"ir", "loops", "c", "portable-c", "llvm", "asm", "header"}));
  command.add_option("--after", options.after, "With --form loops: stop after this pass")
      ->type_name("PASS");
  add_word(command, "--name", options.name, "NAME", "With --form portable-c: the function's name");
  add_word(command, "--target", options.target, "TARGET",
           targets_help + std::string(" (the default)"));
}

void add_compile_options(CLI::App& command, Options& options) {
  command.footer(std::string(values_help) + compile_example);
  add_word(command, "--target", options.target, "TARGET", targets_help)->required();
  command
      .add_option("--ram", options.ram, "Refuse a library that needs more RAM, as in 65536 or 64K")
      ->type_name("BYTES")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""));
  add_word(command, "--name", options.name, "NAME", "The C function's name")->required();
  add_word(command, "-o,--output", options.folder, "DIR", "Where to write NAME.h and libNAME.a")
      ->required();
  add_word(command, "--depfile", options.depfile, "PATH",
           "Write a Makefile's rule for the source and its imports");
}

int dispatch(int argc, char** argv, Options& options) {
  CLI::App app("Runs sf16 kernels exactly, at the speed of SIMD.", "sfjit");
  app.set_version_flag("--version", SFJIT_VERSION);
  app.require_subcommand(1);
  constexpr const char* hidden = "";

  CLI::App* const running =
      add_launch_command(app, "run", "Launch a kernel and report its counters", options);
  CLI::App* const checking = add_launch_command(
      app, "check", "Compare a launch with the interpreter's, on copies of its buffers", options);
  CLI::App* const explaining = add_launch_command(
      app, "explain", "Say by source line how the JIT would run a launch", options);
  CLI::App* const measuring = add_launch_command(
      app, "accuracy", "Measure by line how far a launch is from real arithmetic", options);
  CLI::App* const proving = add_launch_command(
      app, "prove", "Prove that no data within some ranges saturate, wrap or fault", options);
  CLI::App* const emitting =
      add_launch_command(app, "emit", "Print a kernel's IR, C or machine code", options);
  CLI::App* const compiling = add_launch_command(
      app, "compile", "Make a C header and a static library of a kernel", options);
  add_run_options(*running, options, "Options");
  for (CLI::App* command : {checking, explaining, measuring, proving})
    add_run_options(*command, options, hidden);
  for (CLI::App* command : {running, checking, measuring, proving})
    command->add_flag("--json", options.json, "Print one JSON object");
  proving
      ->add_option("--range", options.ranges,
                   "The values of an sf16 scalar, or of each element of a buffer")
      ->type_name("NAME=LOW:HIGH")
      ->allow_extra_args(false);
  proving->footer(std::string(values_help) + prove_example);
  proving->get_option("--save")->group("Options")->description(
      "If a counter-example is found, write its buffer to a .npy, .csv or .wav file");
  add_emit_options(*emitting, options);
  add_compile_options(*compiling, options);

  CLI::App* const cache =
      app.add_subcommand("cache", "Look at or empty the disk cache")->require_subcommand(1);
  const CLI::App* const info = cache->add_subcommand("info", "Show its folder, size and cap");
  cache->add_subcommand("clear", "Remove sfjit's own files from it");
  cache->footer(
      "SFJIT_CACHE_DIR sets the folder, SFJIT_CACHE_SIZE the cap (as in 512M), and SFJIT_CACHE=off "
      "turns it off.");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const bool lost = app.get_subcommands().empty();
    sfjit::files::reject(
        "{}; see 'sfjit {}--help'",
        lost ? "give one of run, check, explain, accuracy, prove, emit, compile and cache"
             : error.what(),
        lost ? "" : app.get_subcommands()[0]->get_name() + " ");
  }
  if (cache->parsed()) return info->parsed() ? cache_info() : cache_clear();
  if (emitting->parsed()) return emit(options);
  if (compiling->parsed()) return compile(options);
  const bool is_pipeline = names_pipeline(options);
  if (!is_pipeline && options.grid.empty())
    sfjit::files::reject("--grid is required; see 'sfjit {} --help'",
                         app.get_subcommands()[0]->get_name());
  if (running->parsed()) return is_pipeline ? run_pipeline(options) : run(options);
  if (checking->parsed()) return check(options);
  if (explaining->parsed()) return explain(options);
  if (measuring->parsed()) return accuracy(options);
  return prove(options);
}

}  // namespace

int main(int argc, char** argv) {
  return sfjit::tools::run_program("sfjit", 1, [&] {
    Options options;
    try {
      return dispatch(argc, argv, options);
    } catch (const std::exception&) {
      if (std::ferror(stdout) != 0) throw;
      Report report;
      report.failure = Failure::current();
      report.is_failed_proof = argc > 1 && argv[1] == std::string_view("prove");
      return print(report, std::count(argv, argv + argc, std::string_view("--json")) > 0);
    }
  });
}
