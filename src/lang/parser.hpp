#pragma once

#include <memory>

#include "lang/ast.hpp"

namespace sfjit::lang {

ast::Block parse(const std::shared_ptr<const Source>& source);

}  // namespace sfjit::lang
