// Pipelines as values of the language.
#pragma once

#include "lang/objects.hpp"
#include "tools/repl/launcher.hpp"

namespace sfjit::repl {

class PipelineObject final : public lang::Object {
 public:
  PipelineObject(sf::Pipeline pipeline, Launcher& launcher)
      : pipeline(std::move(pipeline)), launcher_(launcher) {}

  std::string type_name() const override { return "pipeline"; }
  std::string repr(lang::Context& context) const override;
  std::vector<std::string> attribute_names() const override;
  lang::Value attribute(lang::Context& context, const std::string& name) override;
  lang::Value call(lang::Context& context, const lang::Arguments& arguments) override;

  const sf::Pipeline pipeline;

 private:
  Launcher& launcher_;
};

/// Adds sf.record, sf.state and sf.Pipeline.
void add_pipeline_functions(lang::Scope& sf, Launcher& launcher);

}  // namespace sfjit::repl
