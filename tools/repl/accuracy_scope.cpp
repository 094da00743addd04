#include "tools/repl/accuracy_scope.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "files/progress_line.hpp"
#include "lang/objects.hpp"
#include "runtime/reports/reports.hpp"
#include "runtime/reports/twin_store.hpp"
#include "tools/repl/console.hpp"

namespace sfjit::repl {
namespace {

std::string without_line_end(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

class Report final : public lang::Object {
 public:
  explicit Report(sf::AccuracyReport report) : report_(std::move(report)) {}
  std::string type_name() const override { return "accuracy report"; }
  std::string repr(lang::Context&) const override { return without_line_end(to_string(report_)); }

 private:
  sf::AccuracyReport report_;
};

class Scope final : public lang::Object {
 public:
  std::string type_name() const override { return "accuracy scope"; }
  std::string repr(lang::Context&) const override { return without_line_end(to_string(twins_)); }
  std::vector<std::string> attribute_names() const override { return {"reports"}; }

  lang::Value attribute(lang::Context& context, const std::string& name) override {
    if (name != "reports") return Object::attribute(context, name);
    lang::Values reports;
    for (sf::AccuracyReport& report : twins_.reports())
      reports.emplace_back(lang::make<Report>(std::move(report)));
    return lang::list_of(std::move(reports));
  }

  std::shared_ptr<void> enter(lang::Context& context) override {
    if (context.is_tracing()) context.fail("sf.accuracy goes around launches, and not in a kernel");
    return std::make_shared<sf::AccuracyScope>(twins_, files::progress_line("measuring"));
  }

 private:
  sf::Twins twins_;
};

}  // namespace

lang::Value make_accuracy_scope() { return lang::make<Scope>(); }

void announce_accuracy() {
  const sf::AccuracyScope* const scope = sf::AccuracyScope::current();
  if (!scope) return;
  const std::string findings = without_line_end(
      runtime::accuracy_findings(runtime::TwinStore::of(scope->twins()).latest_report()));
  if (!findings.empty()) say("  " + boost::replace_all_copy(findings, "\n", "\n  ") + "\n");
}

}  // namespace sfjit::repl
