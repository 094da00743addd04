#include "loops/statement.hpp"

namespace sfjit::loops {

Statement::Statement(const Statement& other) = default;
Statement::Statement(Statement&& other) noexcept = default;
Statement& Statement::operator=(const Statement& other) = default;
Statement& Statement::operator=(Statement&& other) noexcept = default;
Statement::~Statement() = default;

const Contraction* Nest::contraction() const {
  return body.empty() ? nullptr : body.front().as<Contraction>();
}

}  // namespace sfjit::loops
