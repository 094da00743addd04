#include "tools/repl/commands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "files/text.hpp"
#include "files/whole_files.hpp"
#include "lang/native.hpp"
#include "runtime/launch/policy.hpp"
#include "support/suggestion.hpp"
#include "tools/common/policy_option.hpp"
#include "tools/repl/buffer_object.hpp"
#include "tools/repl/console.hpp"
#include "tools/repl/plots.hpp"

namespace sfjit::repl {
namespace {

using files::reject;

constexpr std::string_view introduction =
    R"(Type the kernel language. A block ends at an empty line.

  @sf.jit
  def halve(x, B: sf.constexpr):
      i = sf.arange(0, B)
      x[i] = x[i] * 0.5

  x = sf.upload([0.75, -0.375])
  halve[(1,)](x, B=2)            # a LAUNCH; a thread kernel takes k[grid, block](...)

)";

std::string usage(const Command& command) {
  return fmt::format(":{} {}", command.name, command.operand);
}

const Command* find_command(std::string_view name) {
  const auto found = std::ranges::find(commands(), name, &Command::name);
  return found == commands().end() ? nullptr : &*found;
}

std::string describe(lang::Context& context, const lang::Value& value) {
  if (const auto* native = value.object<lang::Native>())
    return fmt::format("{}\n    {}\n", native->signature(), native->help());
  if (const lang::Object* object = value.object(); object && !object->help().empty())
    return fmt::format("{}\n    {}\n", repr(context, value), object->help());
  if (const auto* function = value.object<lang::Function>()) return source_of(*function);
  const auto* scope = value.object<lang::Scope>();
  if (!scope) return fmt::format("{}: {}\n", value.type_name(), repr(context, value));
  std::string text;
  for (const auto& [name, member] : scope->variables) {
    const auto* native = member.object<lang::Native>();
    text += fmt::format("  {}\n", native ? native->signature() : scope->name + "." + name);
  }
  return text;
}

bool help(Session& session, const std::string& topic) {
  if (topic.empty()) {
    say(introduction);
    for (const Command& command : commands())
      say(fmt::format("  {:<26}{}\n", usage(command), command.help));
  } else if (const Command* command =
                 find_command(topic.starts_with(':') ? topic.substr(1) : topic)) {
    say(fmt::format("{}\n    {}\n", trim(usage(*command)), command->help));
  } else {
    lang::Environment& environment = *session.environment;
    const bool lacks_prefix = environment.sf().variables.contains(topic) &&
                              !environment.globals()->variables.contains(topic);
    lang::Context context = session.new_context();
    say(describe(context, session.evaluate(context, lacks_prefix ? "sf." + topic : topic)));
  }
  return true;
}

bool list_variables(Session& session, const std::string&) {
  constexpr std::size_t longest = 50;
  lang::Context context = session.new_context();
  for (const auto& [name, value] : session.environment->globals()->variables) {
    const auto* object = value.object<BufferObject>();
    std::string text = object
                           ? fmt::format("<buffer of {}>", fmt::join(object->buffer.shape(), "x"))
                           : repr(context, value);
    if (text.size() > longest && !value.object<lang::Function>())
      text = text.substr(0, longest) + "...";
    say(fmt::format("{:<12} {}\n", name, text));
  }
  return true;
}

bool choose_backend(Session& session, const std::string& name) {
  constexpr std::array backends{sf::Backend::jit, sf::Backend::portable, sf::Backend::interp};
  if (!name.empty()) {
    const auto* const found =
        std::ranges::find_if(backends, [&](sf::Backend each) { return name == to_string(each); });
    if (found == backends.end())
      reject("the backend '{}' is none of jit, portable and interp", name);
    session.launcher.backend = *found;
    session.journal.push_back(":backend " + name);
  }
  say(fmt::format("backend: {}\n", to_string(session.launcher.backend)));
  return true;
}

bool choose_policy(Session& session, const std::string& changes) {
  const sf::Policy policy = tools::changed_policy(sf::current_policy(), changes);
  runtime::set_policy(policy);
  if (!changes.empty()) session.journal.push_back(":errors " + changes);
  say(fmt::format("over={}, under={}, divide={}, invalid={}\n", to_string(policy.over),
                  to_string(policy.under), to_string(policy.divide), to_string(policy.invalid)));
  return true;
}

sf::Buffer plotted(Session& session, const std::string& expression) {
  lang::Context context = session.new_context();
  const lang::Value value = session.evaluate(context, expression);
  const auto* object = value.object<BufferObject>();
  sf::Buffer buffer = object ? object->buffer : upload(context, value, sf::ElementType::sf16);
  if (buffer.size() == 0) reject("'{}' is empty, so there is nothing to draw", expression);
  return buffer;
}

bool plot(Session& session, const std::string& operand) {
  const std::size_t space = operand.rfind(' ');
  if (space == std::string::npos || !operand.ends_with(".svg")) {
    say(plot_text(plotted(session, operand), console_width()));
    return true;
  }
  const std::string file = operand.substr(space + 1);
  files::replace_file(file, plot_svg(plotted(session, operand.substr(0, space))));
  say(fmt::format("wrote {}\n", file));
  return true;
}

bool histogram(Session& session, const std::string& expression) {
  say(histogram_text(plotted(session, expression), console_width()));
  return true;
}

bool reset(Session& session, const std::string&) {
  session.reset();
  return true;
}

bool quit(Session& session, const std::string&) { return session.has_quit = true; }

template <sf::Form Form>
bool show(Session& session, const std::string& kernel) {
  return show_trace(session, kernel, Form);
}

constexpr auto command_table = std::to_array<Command>({
    {"help", "[NAME]", "This, or help on a command or a name, as in :help sf", help},
    {"vars", "", "List what is defined", list_variables},
    {"events", "LAUNCH", "Each line's saturations and range, from a dry run", show_events},
    {"accuracy", "LAUNCH", "Each line's error against real arithmetic, likewise", show_accuracy},
    {"prove", "LAUNCH x=LOW:HIGH", "Prove that no data in such ranges can saturate", show_proof},
    {"plot", "BUFFER [FILE.svg]", "Draw lines or a heat map, or save them", plot},
    {"hist", "BUFFER", "Draw a histogram", histogram},
    {"time", "LAUNCH", "Time it, on copies of its buffers", time_launch},
    {"check", "LAUNCH", "Compare it with the interpreter, on copies", check_launch},
    {"explain", "LAUNCH", "Say how the JIT runs each line", explain_launch},
    {"ir", "KERNEL", "Its SF IR as last launched, or that of a LAUNCH", show<sf::Form::ir>},
    {"loops", "KERNEL", "Its loop IR, likewise", show<sf::Form::loops>},
    {"c", "KERNEL", "Its C, likewise", show<sf::Form::c>},
    {"asm", "KERNEL", "Its machine code, likewise", show<sf::Form::assembly>},
    {"backend", "[NAME]", "Show it, or choose jit, portable or interp", choose_backend},
    {"errors", "[KIND=ACTION,...]", "Show the policy, or change it, as in over=warn",
     choose_policy},
    {"load", "FILE", "Run a file", load},
    {"edit", "KERNEL", "Change a definition in $VISUAL or $EDITOR", edit},
    {"save", "FILE", "Write a script that reproduces the work so far", save},
    {"reset", "", "Forget everything", reset},
    {"quit", "", "Leave, as Ctrl-D does", quit},
});

}  // namespace

std::span<const Command> commands() { return command_table; }

bool run_command(Session& session, std::string_view line) {
  const std::string_view name = line.substr(0, line.find_first_of(" \t"));
  const std::string operand(trim(line.substr(name.size())));
  const Command* command = find_command(name == "q" ? "quit" : name);
  if (!command) {
    std::vector<std::string> names;
    for (const Command& each : commands()) names.push_back(fmt::format(":{}", each.name));
    const std::string near = suggestion(fmt::format(":{}", name), names);
    reject("there is no command :{}{}", name, near.empty() ? "; :help lists them" : near);
  }
  if (!command->operand.starts_with('[') && command->operand.empty() != operand.empty())
    reject("the usage is {}", trim(usage(*command)));
  return command->run(session, operand);
}

}  // namespace sfjit::repl
