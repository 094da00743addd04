#include "tools/repl/completion.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "tools/repl/commands.hpp"

namespace sfjit::repl {
namespace {

std::vector<std::string> files_beside(const std::string& path) {
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder.empty() ? "." : folder, error)) {
    names.push_back(folder + entry.path().filename().string() +
                    (entry.is_directory(error) ? "/" : ""));
  }
  return names;
}

std::vector<std::string> names_like(lang::Environment& environment, const std::string& word) {
  const std::array<const lang::Scope*, 2> scopes{environment.globals().get(),
                                                 &environment.builtins()};
  const std::size_t dot = word.find('.');
  std::vector<std::string> names;
  if (dot == std::string::npos)
    names = {"assert", "break",  "continue", "def",    "elif", "else",  "False",
             "for",    "lambda", "None",     "return", "True", "while", "with"};
  for (const lang::Scope* scope : scopes) {
    for (const auto& [name, value] : scope->variables) {
      if (dot == std::string::npos) names.push_back(name);
      if (dot == std::string::npos || name != word.substr(0, dot) || !value.object()) continue;
      for (const std::string& attribute : value.object()->attribute_names())
        names.push_back(fmt::format("{}.{}", name, attribute));
    }
  }
  return names;
}

}  // namespace

Completions complete(Session& session, std::string_view line) {
  Completions result;
  if (line.starts_with(':') && line.find(' ') == std::string_view::npos) {
    result.word = line;
    for (const Command& command : commands())
      result.candidates.push_back(
          fmt::format(":{}{}", command.name, command.operand.empty() ? "" : " "));
  } else if (line.starts_with(":load ") || line.starts_with(":save ")) {
    result.word = line.substr(line.find(' ') + 1);
    result.candidates = files_beside(result.word);
  } else {
    const auto in_name = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '.'; };
    result.word.assign(std::find_if_not(line.rbegin(), line.rend(), in_name).base(), line.end());
    result.candidates = names_like(*session.environment, result.word);
  }
  std::erase_if(result.candidates,
                [&](const std::string& each) { return !each.starts_with(result.word); });
  std::ranges::sort(result.candidates);
  result.candidates.erase(std::unique(result.candidates.begin(), result.candidates.end()),
                          result.candidates.end());
  return result;
}

}  // namespace sfjit::repl
