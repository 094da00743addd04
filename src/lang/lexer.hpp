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

std::vector<Token> tokenize(const std::shared_ptr<const Source>& source);

}  // namespace sfjit::lang
