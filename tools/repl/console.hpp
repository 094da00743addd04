// Where the REPL's words go.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace sfjit::repl {

enum class Colour { red = 31, green = 32, yellow = 33, dim = 2 };

/// Coloured only if the stream is a terminal and NO_COLOR is not set.
std::string paint(std::string_view text, Colour colour, std::FILE* stream = stdout);

void say(std::string_view text);
/// To standard error, after all that was said so far.
void complain(std::string_view label, std::string_view message, Colour colour = Colour::red);

/// Of the terminal, or 80.
int console_width();

}  // namespace sfjit::repl
