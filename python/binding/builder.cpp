// sf::Builder, and what it computes with.
#include "sfjit/builder.hpp"

#include "python/binding/numbers.hpp"
#include "python/binding/parts.hpp"
#include "python/binding/settings.hpp"

namespace sfjit::python {
namespace {

using sf::Builder;
using Items = std::vector<Builder::Item>;

/// For what also computes outside a kernel. Inside one, the launch has set the policy.
struct HostPolicy {
  sf::PolicyScope scope{Builder::is_tracing() ? sf::current_policy() : current_settings().policy};
};
using OnHost = py::call_guard<HostPolicy>;

/// It ends when Python says so, and not when Python frees it.
class OpenLabel {
 public:
  explicit OpenLabel(std::string_view name) : label_(name) {}
  void close() { label_.reset(); }

 private:
  std::optional<sf::Label> label_;
};

void add_items(py::module_& core) {
  py::class_<sf::Literal>(core, "Literal")
      .def(py::init<double>())
      .def_static("fraction", py::overload_cast<std::string_view, std::string_view>(sf::fraction))
      .def_static("fixed", [](double unrounded) { return sf::fixed(unrounded, 0); })
      .def_static("decimal", sf::decimal);
  py::class_<sf::Scalar>(core, "Scalar")
      .def(py::init([](std::int64_t code) { return sf::Scalar::from_code(code); }), OnHost())
      .def_property_readonly("code", &sf::Scalar::code)
      .def_property_readonly("value", &sf::Scalar::value)
      .def("__repr__", py::overload_cast<const sf::Scalar&>(sf::to_string));
  py::class_<sf::Table>(core, "Table").def("__len__", &sf::Table::size);
  // NOLINTBEGIN(bugprone-unused-raii): the handles have no members to add.
  py::class_<sf::Value>(core, "Value");
  py::class_<sf::Pointer>(core, "Pointer");
  py::class_<sf::Shared>(core, "Shared");
  py::class_<sf::Tabulated>(core, "Tabulated");
  py::class_<sf::Helper>(core, "Helper");
  // NOLINTEND(bugprone-unused-raii)
  py::enum_<sf::ElementType>(core, "ElementType")
      .value("sf16", sf::ElementType::sf16)
      .value("int16", sf::ElementType::int16)
      .value("int32", sf::ElementType::int32)
      .value("int64", sf::ElementType::int64);
  py::enum_<Builder::Subscript>(core, "Subscript")
      .value("whole_axis", Builder::Subscript::whole_axis)
      .value("new_axis", Builder::Subscript::new_axis)
      .value("other", Builder::Subscript::other);
}

sf::Table table(const Builder& here, const std::vector<Number>& numbers) {
  std::vector<sf::Literal> values(numbers.size());
  std::ranges::transform(numbers, values.begin(), to_literal);
  return here.table(values);
}

sf::Tabulated tabulate(const Builder& here, py::handle function) {
  return here.tabulate(
      [&](double x) { return to_literal(call_back(function, py::make_tuple(x)).cast<Number>()); });
}

using Object = sf::Helper::Object;

Object to_object(py::handle given) {
  if (py::isinstance<py::list>(given)) {
    Object::List items;
    for (const py::handle item : given) items.push_back(to_object(item));
    return items;
  }
  if (given.is_none()) return {};
  using Leaf = std::variant<bool, std::int64_t, double, std::string, sf::Literal, sf::Value,
                            sf::Pointer, sf::Shared, sf::Table>;
  return std::visit([](const auto& held) { return Object(held); }, given.cast<Leaf>());
}

py::object from_object(const Object& object) {
  return std::visit(
      [&]<class T>(const T& held) -> py::object {
        if constexpr (std::same_as<T, Object::List>) {
          py::list items;
          for (const Object& item : held) items.append(from_object(item));
          return items;
        } else {
          return py::cast(held);
        }
      },
      object.held);
}

py::object call_helper(const Builder& here, const sf::Helper& helper, const py::list& arguments,
                       const py::dict& named) {
  sf::Helper::Named keywords;
  for (const auto& [name, value] : named)
    keywords.emplace_back(name.cast<std::string>(), to_object(value));
  const Object given = to_object(arguments);
  return from_object([&] {
    const WithoutGil others_run;  // the thread whose turn it waits for may need the GIL
    return here.call(helper, std::get<Object::List>(given.held), keywords);
  }());
}

/// For `loop` and `retraces_alike`.
template <auto trace>
auto with_body(const Builder& here, const Builder::Item& lower, const Builder::Item& upper,
               py::handle body, const Items& initial) {
  const auto step = [&](const sf::Value& index, const Items& carry) {
    return call_back(body, py::make_tuple(index, carry)).cast<Items>();
  };
  return (here.*trace)(lower, upper, step, initial);
}

}  // namespace

void add_builder(py::module_& core) {
  add_items(core);
  core.attr("lockstep_rule") = Builder::lockstep_rule;
  core.def("instead_of_function", Builder::instead_of_function);
  core.def("instead_of_method", Builder::instead_of_method);
  py::class_<OpenLabel>(core, "Label")
      .def(py::init<std::string_view>())
      .def("close", &OpenLabel::close);
  py::class_<sf::SourceFile>(core, "SourceFile").def(py::init<std::string, std::string_view>());
  py::class_<Builder>(core, "Builder")
      .def(py::init<sf::SourceFile, int, int>())
      .def("called_at", &Builder::called_at)
      .def("fail", &Builder::fail)
      .def("refuse_jump", &Builder::refuse_jump)
      .def("apply", &Builder::apply, OnHost())
      .def("reduce", &Builder::reduce)
      .def("program_id", &Builder::program_id)
      .def("num_programs", &Builder::num_programs)
      .def("thread_idx", &Builder::thread_idx)
      .def("block_dim", &Builder::block_dim)
      .def("arange", &Builder::arange)
      .def("full", &Builder::full)
      .def("shape", &Builder::shape)
      .def("type", &Builder::type)
      .def("reshape", &Builder::reshape)
      .def("transpose", &Builder::transpose)
      .def("subscript", &Builder::subscript)
      .def("shared", &Builder::shared)
      .def("table", table)
      .def("tabulate", tabulate)
      .def("look_up", &Builder::look_up, OnHost())
      .def("load", &Builder::load)
      .def("store", &Builder::store)
      .def("element", &Builder::element, OnHost())
      .def("set_element", &Builder::set_element)
      .def("element_type", &Builder::element_type)
      .def("call", call_helper)
      .def("barrier", &Builder::barrier)
      .def("enter_predicate", &Builder::enter_predicate)
      .def("leave_predicate", &Builder::leave_predicate)
      .def("loop", with_body<&Builder::loop>)
      .def("retraces_alike", with_body<&Builder::retraces_alike>)
      .def("refuse_outer_state", &Builder::refuse_outer_state);
}

}  // namespace sfjit::python
