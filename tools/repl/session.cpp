#include "tools/repl/session.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "files/errors.hpp"
#include "files/text.hpp"
#include "lang/evaluator.hpp"
#include "lang/parser.hpp"
#include "runtime/launch/policy.hpp"
#include "tools/repl/commands.hpp"
#include "tools/repl/console.hpp"
#include "tools/repl/entries.hpp"
#include "tools/repl/host_functions.hpp"
#include "tools/repl/pipeline_object.hpp"

namespace sfjit::repl {
namespace {

constexpr int deepest_load = 16;

lang::ast::Block parse(const Entry& entry) {
  return lang::parse(make_source(entry.file, entry.text, limits::source_bytes, entry.first_line));
}

/// The statement under a policy that lets it run to its end, as it did before its error was raised.
std::string tolerantly(std::string text) {
  boost::replace_all(text, "\n", "\n    ");
  return "with sf.errstate(all=\"ignore\"):\n    " + text;
}

/// The lines of a statement, up to those of the next.
std::string text_of(const lang::ast::Block& block, std::size_t at) {
  const auto first_line = [&](std::size_t index) {
    const auto* definition = std::get_if<lang::ast::Define>(&block[index].node);
    return definition ? definition->function->first_line : block[index].place.line;
  };
  const Source& source = *block[at].place.source;
  return std::string(trim(
      source.lines(first_line(at), at + 1 < block.size() ? first_line(at + 1) - 1 : INT32_MAX)));
}

}  // namespace

Session::Session(sf::Cancellation& cancellation) : cancellation(cancellation) { reset(); }

void Session::reset() {
  launcher.forget();
  launcher.backend = sf::Backend::jit;
  runtime::set_policy({});
  journal.clear();
  environment = std::make_shared<lang::Environment>(&launcher);
  add_host_functions(environment->sf());
  add_pipeline_functions(environment->sf(), launcher);
  lang::Context context = new_context();
  for (const std::string what : {"math", "fractions.Fraction", "decimal.Decimal"}) {
    environment->builtins().variables[what.substr(what.find('.') + 1)] =
        environment->import(context, what);
  }
}

lang::Value Session::evaluate(lang::Context& context, const std::string& text) {
  const lang::ast::Block block = parse({text, "<command>"});
  const auto* statement =
      block.size() == 1 ? std::get_if<lang::ast::Evaluate>(&block[0].node) : nullptr;
  if (!statement) files::reject("'{}' is no expression", text);
  return lang::evaluate(context, environment->globals(), statement->value);
}

void Session::execute(const Entry& entry) {
  const lang::ast::Block block = parse(entry);
  for (std::size_t at = 0; at < block.size(); ++at) {
    const std::string text = text_of(block, at);
    lang::Context context = new_context();
    try {
      if (const auto* statement = std::get_if<lang::ast::Evaluate>(&block[at].node)) {
        const lang::Value value = lang::evaluate(context, environment->globals(), statement->value);
        const bool is_docstring = value.object<lang::String>() && scripts_running_ > 0;
        if (!value.is_none() && !is_docstring) say(repr(context, value) + "\n");
      } else {
        lang::execute(context, environment->globals(), std::span(block).subspan(at, 1));
      }
    } catch (const sf::NumericError& error) {
      if (error.result()) journal.push_back(tolerantly(text));
      throw;
    } catch (const sf::DeviceError&) {
      journal.push_back("# This faulted, so its writes are not reproduced:\n# " +
                        boost::replace_all_copy(text, "\n", "\n# "));
      throw;
    }
    if (!text.empty()) journal.push_back(text);
  }
}

void Session::report_current_error(const Entry& entry) {
  const auto placed = [&](const std::string& message, bool has_place) {
    const bool is_typed = scripts_running_ == 0 && entry.file == "<input>";
    return has_place || is_typed ? message
                                 : fmt::format("{}:{}: {}", entry.file, entry.first_line, message);
  };
  try {
    throw;
  } catch (const sf::CancelledError& error) {
    complain("Interrupted", error.what(), Colour::yellow);
  } catch (const sf::Error& error) {
    const auto* numeric = dynamic_cast<const sf::NumericError*>(&error);
    const bool from_launch =
        numeric && numeric->result() && numeric->result()->time.launch.count() > 0;
    complain(error.type(),
             placed(error.what(), error.location().line > 0) +
                 (from_launch ? "\nPut :events before the launch to see the lines and the operands."
                              : ""));
  } catch (const std::bad_alloc&) {
    complain("error", placed("there is not enough memory", false));
  } catch (const std::exception& error) {
    complain("error", placed(error.what(), false));
  }
}

bool Session::run(const Entry& entry) {
  if (scripts_running_ == 0) cancellation.reset();
  try {
    if (trim(entry.text).starts_with(':')) return run_command(*this, trim(entry.text).substr(1));
    execute(entry);
    return true;
  } catch (const std::exception&) {
    report_current_error(entry);
    return false;
  }
}

bool Session::run_script(std::string_view text, const std::string& file) {
  if (scripts_running_ == deepest_load)
    files::reject("{}: files load one another more than {} deep", file, deepest_load);
  const std::shared_ptr<const Source> source = make_source(file, text, limits::source_bytes);
  EntrySplitter splitter(file, /*blank_line_ends_block=*/false);
  std::vector<Entry> entries = splitter.feed(source->text);
  std::ranges::move(splitter.finish(), std::back_inserter(entries));
  ++scripts_running_;
  const bool succeeded =
      std::ranges::all_of(entries, [&](const Entry& entry) { return has_quit || run(entry); });
  --scripts_running_;
  return succeeded;
}

}  // namespace sfjit::repl
