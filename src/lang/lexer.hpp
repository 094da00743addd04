#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/place.hpp"

namespace sfjit::lang {

enum class TokenKind { name, keyword, number, string, mark, newline, indent, dedent, end };

struct Token {
  TokenKind kind;
  std::string text;  // a string's contents, or else the spelling
  int line, column;
};

/// The text ended inside brackets, triple quotes or a continued line. More text could mend it.
class IncompleteInput : public sf::CompileError {
 public:
  using CompileError::CompileError;
};

std::vector<Token> tokenize(const std::shared_ptr<const Source>& source);

const std::vector<std::string>& keywords();

}  // namespace sfjit::lang
