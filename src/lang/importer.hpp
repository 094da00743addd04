// What `import` finds: the language's own modules, and source files beside the one that imports.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lang/context.hpp"
#include "lang/function.hpp"

namespace sfjit::lang {

class Importer {
 public:
  Importer();

  /// `what` is a module, or "module.name". A file runs again only if it, or one that it imports,
  /// has been edited.
  Value import(Context& context, const std::string& what);

  /// `sf.kernels`, which runs when it is first asked for.
  Value ready_made(Context& context);

  /// Each file that has been imported.
  std::vector<std::filesystem::path> files() const;

  const Value& sf() const { return built_in_.at("sf"); }
  /// The statement that would define a name, or nothing.
  std::string statement_for(const std::string& name) const;

 private:
  struct Loaded {
    std::filesystem::path path;
    std::shared_ptr<Frame> globals;
    std::map<std::filesystem::path, std::string> texts;  // its own, and all that it imports
  };

  std::shared_ptr<Frame> load(Context& context, const std::string& name);
  std::shared_ptr<Frame> load_ready_made(Context& context, const std::string& name,
                                         const std::filesystem::path& path);
  Loaded run(Context& context, const std::string& name, const std::filesystem::path& path);

  std::map<std::string, Value> built_in_;
  std::map<std::filesystem::path, Loaded> loaded_;
  std::map<std::filesystem::path, std::shared_ptr<Frame>> ready_made_;
  std::vector<Loaded*> running_;  // outermost first
};

}  // namespace sfjit::lang
