// Functions of the language that are written in C++.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "lang/context.hpp"
#include "lang/objects.hpp"

namespace sfjit::lang {

/// The arguments of a call, by the position of their parameters.
struct Call {
  Context& context;
  std::vector<std::optional<Value>> given;
  Values rest;  // those that `*name` took

  bool has(std::size_t parameter) const { return given[parameter].has_value(); }
  /// None where the caller left it out.
  Value operator[](std::size_t parameter) const { return given[parameter].value_or(Value()); }
  std::int64_t integer(std::size_t parameter, std::string_view role,
                       std::int64_t fallback = 0) const {
    return has(parameter) ? context.integer((*this)[parameter], role) : fallback;
  }
};

/// Matches arguments to parameters as Python does. The first `required` must be given. With
/// `variadic`, all positional arguments go to `rest`.
Call match_arguments(Context& context, std::string_view function,
                     const std::vector<std::string>& names, std::size_t required,
                     const Arguments& arguments, bool variadic = false);

class Native final : public Object {
 public:
  using Body = std::function<Value(Call&)>;

  /// The signature, as in "sf.load(pointer, mask=True, other=0)", is both help and declaration:
  /// a parameter with '=' may be left out, and a first one with '*' takes any number.
  Native(std::string signature, std::string help, Body body);

  std::string type_name() const override { return "function"; }
  std::string repr(Context&) const override { return "<function " + name_ + ">"; }
  Value call(Context& context, const Arguments& arguments) override;

  const std::string& name() const { return name_; }
  const std::string& signature() const { return signature_; }
  std::string help() const override { return help_; }

 private:
  std::string signature_, help_, name_;
  std::vector<std::string> parameters_;
  std::size_t required_ = 0;
  bool variadic_ = false;
  Body body_;
};

/// Adds a native function under the last part of its name.
void define(Scope& scope, std::string signature, std::string help, Native::Body body);

}  // namespace sfjit::lang
