// The `sf.` names: each hands its arguments to the builder.
#include "lang/environment.hpp"
#include "lang/library.hpp"
#include "lang/native.hpp"
#include "lang/outer_state.hpp"
#include "lang/tables.hpp"
#include "lang/traced.hpp"
#include "trace/habits.hpp"

namespace sfjit::lang {
namespace {

using ir::Opcode;
using trace::Builder;
using trace::Term;

struct SfModule final : Scope {
  SfModule() : Scope("sf") {}

  Value attribute(Context& context, const std::string& wanted) override {
    if (wanted == "kernels") return context.environment.ready_made(context);
    if (const auto advice =
            variables.contains(wanted) ? std::nullopt : trace::instead_of_function(wanted))
      context.fail("sf has no attribute '{}'; {}", wanted, *advice);
    return Scope::attribute(context, wanted);
  }

  std::vector<std::string> attribute_names() const override {
    std::vector<std::string> names = Scope::attribute_names();
    names.insert(std::ranges::lower_bound(names, "kernels"), "kernels");
    return names;
  }
};

/// sf.int16, sf.int32 or sf.int64.
struct IntType final : Object {
  explicit IntType(ElementType element) : element(element) {}

  std::string type_name() const override { return "dtype"; }
  std::string help() const override {
    return fmt::format("A dtype, for memory that holds ints of {} bits. A store clamps to them.",
                       8 * size_in_bytes(element));
  }
  std::string repr(Context&) const override { return fmt::format("sf.{}", to_string(element)); }
  Value call(Context& context, const Arguments&) override {
    context.fail("{} is a dtype, and converts nothing; sf.to_code gives an int", repr(context));
  }

  const ElementType element;
};

/// `sf.label(name)`, for a `with`.
struct Label final : Object {
  explicit Label(std::string name) : name(std::move(name)) {}
  std::string type_name() const override { return "label"; }

  std::shared_ptr<void> enter(Context& context) override {
    try {
      return std::make_shared<sf::Label>(name);
    } catch (const sf::LaunchError& error) {
      context.fail("{}", error.what());
    }
  }

  const std::string name;
};

Term term(Call& call, std::size_t parameter, const sf::Literal& fallback = 0) {
  return call.has(parameter) ? call.context.term(call[parameter]) : trace::literal(fallback);
}

/// None is the default of a mask.
Term mask(Call& call, std::size_t parameter) {
  return call[parameter].is_none() ? trace::literal(true) : term(call, parameter);
}

trace::Address pointer(Call& call) {
  return call.context.builder().pointer(call.context.item(call[0]));
}

/// A parameter that is left out is 0.
Native::Body from_formula(Formula formula) {
  return [formula = std::move(formula)](Call& call) {
    Values operands;
    for (std::size_t at = 0; at < call.given.size(); ++at)
      operands.push_back(call.has(at) ? call[at] : Value(std::int64_t{0}));
    return call.context.compute(operands, formula);
  };
}

Closure decorated(Context& context, const Value& value) {
  const auto* function = value.object<Function>();
  if (!function) context.fail("this decorator takes a function, not {}", value.type_name());
  return function->closure;
}

Native::Body kernel_decorator(Style style) {
  return [style](Call& call) -> Value {
    if (!call.has(0)) return make<Native>("decorator(function)", "", kernel_decorator(style));
    Closure closure = decorated(call.context, call[0]);
    closure.style = style;
    kernel_parameters(closure);  // a wrong default is an error here, and not at the first launch
    return make<Function>(std::move(closure));
  };
}

Value autotune(Call& call) {
  Context& context = call.context;
  trace::Tuning tuning;
  for (const Value& item : context.items(call[0])) {
    const auto* dict = item.object<Dict>();
    if (!dict)
      context.fail(R"(a config is a dict such as {{"BLOCK": 64}}, not {})", item.type_name());
    sf::Config& config = tuning.configs.emplace_back();
    for (const auto& [name, value] : dict->entries()) {
      context.charge(4);
      const std::string& key = context.string(name, "a config's key");
      config[key] = context.integer(value, "a config's value");
      if (value.as<bool>()) config.bools.insert(key);
    }
  }
  if (call[1].object<String>()) context.fail(R"(the key is a list of names, such as ["n"])");
  for (const Value& name : call.has(1) ? context.items(call[1]) : Values()) {
    tuning.key.push_back(context.string(name, "a name in the key"));
  }
  if (call.has(2)) {
    const std::string& by = context.string(call[2], "'by'");
    if (by != "cycles" && by != "time") context.fail(R"('by' is "cycles" or "time", not "{}")", by);
    tuning.by = by == "time" ? sf::TuneBy::time : sf::TuneBy::cycles;
  }
  return make<Native>("decorator(kernel)", "", [tuning](Call& inner) {
    Closure closure = decorated(inner.context, inner[0]);
    if (const auto problem = trace::tuning_problem(tuning, kernel_parameters(closure))) {
      inner.context.fail("{}", *problem);
    }
    closure.tuning = tuning;
    return Value(make<Function>(std::move(closure)));
  });
}

Value cdiv(Call& call) {
  Context& context = call.context;
  if (call[0].as<Traced>() || call[1].as<Traced>()) {
    return to_value(context.builder().cdiv(term(call, 0), term(call, 1)));
  }
  const std::int64_t a = call.integer(0, "an argument of cdiv");
  return trace::cdiv(context.place, a, call.integer(1, "an argument of cdiv"));
}

Value fori_loop(Call& call) {
  Context& context = call.context;
  const auto is_several = [](const Value& carry) {
    return carry.is_none() || carry.object<Sequence>();
  };
  const auto items_of = [&](const Value& carry) {
    std::vector<trace::Item> items;
    if (carry.is_none()) return items;
    for (const Value& each : is_several(carry) ? context.items(carry) : Values{carry})
      items.push_back(context.item(each));
    return items;
  };
  const bool several = is_several(call[3]);
  const auto carry_of = [&](const std::vector<trace::Item>& items) {
    Values values;
    for (const trace::Item& each : items) values.push_back(to_value(each));
    return several ? tuple_of(std::move(values)) : values[0];
  };
  const auto body = [&](const Term& index, const std::vector<trace::Item>& carry) {
    const Value next = context.call(call[2], {{to_value(index), carry_of(carry)}});
    if (is_several(next) != several) {
      context.fail("the loop carries {}, but its body returns {}",
                   several ? "a tuple" : "one value", next.type_name());
    }
    return items_of(next);
  };
  Builder builder = context.builder();
  const Term lower = term(call, 0), upper = term(call, 1);
  const std::vector<trace::Item> initial = items_of(call[3]);
  OuterState outer_state(context);
  const std::vector<trace::Item> results = builder.loop(lower, upper, body, initial);
  outer_state.check_next_trip([&] { return builder.retraces_alike(lower, upper, body, initial); });
  return carry_of(results);
}

void add_decorators(Scope& sf) {
  define(sf, "sf.jit(function=None)", "Decorates a block kernel, which is launched on a grid.",
         kernel_decorator(Style::block_kernel));
  define(sf, "sf.kernel(function=None)",
         "Decorates a thread kernel, which is launched on a grid and a block. The block's lanes "
         "run in lockstep.",
         kernel_decorator(Style::thread_kernel));
  define(sf, R"(sf.autotune(configs, key=[], by="cycles"))",
         "Decorates a kernel. Tries each config of constexprs once for each distinct key, and "
         R"(keeps the one with the fewest cycles, or with by="time" the fastest.)",
         autotune);
  define(sf, "sf.constexpr()",
         "Annotates a parameter, as in `BLOCK: sf.constexpr`, that is a host number or string "
         "while tracing.",
         [](Call& call) -> Value {
           call.context.fail("sf.constexpr is an annotation: NAME: sf.constexpr");
         });
}

void add_generators(Scope& sf) {
  const auto program_id = [](Call& call) {
    return to_value(call.context.builder().program_id(call.integer(0, "the axis")));
  };
  define(sf, "sf.program_id(axis=0)", "This program's index along an axis of the grid.",
         program_id);
  define(sf, "sf.block_idx(axis=0)", "The same as sf.program_id.", program_id);
  define(sf, "sf.num_programs(axis=0)", "The size of the grid along an axis.", [](Call& call) {
    return to_value(call.context.builder().num_programs(call.integer(0, "the axis")));
  });
  define(sf, "sf.thread_idx(axis=0)",
         "In a thread kernel, the lane indices: (bx,), (by, 1) or (bz, 1, 1).", [](Call& call) {
           return to_value(call.context.builder().thread_idx(call.integer(0, "the axis")));
         });
  define(sf, "sf.block_dim(axis=0)", "In a thread kernel, the block's size as a host integer.",
         [](Call& call) {
           return Value(call.context.builder().block_dim(call.integer(0, "the axis")));
         });
  define(sf, "sf.arange(start, end)", "The ints start..end-1, for host integers.", [](Call& call) {
    const std::int64_t start = call.integer(0, "the start of sf.arange");
    return to_value(call.context.builder().arange(start, call.integer(1, "the end of sf.arange")));
  });
  const auto full = [](Call& call, const Term& value, const Value& dtype) {
    const sf::Shape shape = call.context.shape(call[0]);
    return to_value(call.context.builder().full(shape, value, element_type(call.context, dtype)));
  };
  define(sf, "sf.full(shape, value, dtype=None)",
         "A tile that holds one value throughout: sf16, or ints for sf.int64.",
         [full](Call& call) { return full(call, term(call, 1), call[2]); });
  define(sf, "sf.zeros(shape, dtype=None)", "A tile of zeros: sf16, or ints for sf.int64.",
         [full](Call& call) { return full(call, {}, call[1]); });
  define(sf, "sf.sf16(value)", "A number as an sf16 scalar, quantized through the policy.",
         from_formula([](Builder& builder, std::span<const Term> terms) {
           return builder.full({}, terms[0]);
         }));
  for (const ElementType each : {ElementType::int16, ElementType::int32, ElementType::int64})
    sf.variables[to_string(each)] = make<IntType>(each);
}

void add_arithmetic(Scope& sf) {
  const auto elementwise = [&](const char* signature, const char* help, Opcode opcode) {
    define(sf, signature, help,
           from_formula([opcode](Builder& builder, std::span<const Term> terms) {
             return builder.apply(opcode, terms);
           }));
  };
  elementwise("sf.fma(a, b, c)", "a * b, truncated, then + c, clamped.", Opcode::fma);
  elementwise("sf.sqrt(a)",
              "The square root, rounded down. A negative value gives 0 and is invalid.",
              Opcode::sqrt);
  elementwise("sf.maximum(a, b)", "The greater, lane by lane.", Opcode::maximum);
  elementwise("sf.minimum(a, b)", "The lesser, lane by lane.", Opcode::minimum);
  elementwise("sf.where(mask, a, b)", "a where the mask holds, and b elsewhere.", Opcode::where);
  elementwise("sf.to_code(a)", "The code of an sf16 value, as an int.", Opcode::to_code);
  elementwise("sf.from_code(i)", "The sf16 value with this code, clamped to +-32767.",
              Opcode::from_code);
  elementwise("sf.abs(a)", "The magnitude, as abs(a).", Opcode::abs);
  elementwise("sf.narrow(i, shift)",
              "The int i / 2**shift as an sf16 code: rounded to nearest, ties upward, and clamped.",
              Opcode::narrow);
  elementwise("sf.bit_length(i)", "The bits in an int's magnitude.", Opcode::bit_length);
  elementwise("sf.isqrt(i)",
              "An int's square root, rounded down. A negative one gives 0 and is invalid.",
              Opcode::isqrt);
  elementwise("sf.dot(a, b, acc=0)",
              "(m, k) by (k, n), plus acc. On sf16 it is one sf.fma for each k, in order. On ints "
              "it is exact.",
              Opcode::dot);
  define(sf, "sf.clamp(a, low, high)", "sf.minimum(sf.maximum(a, low), high).",
         from_formula([](Builder& builder, std::span<const Term> terms) {
           return builder.clamp(terms[0], terms[1], terms[2]);
         }));
  define(sf, "sf.scale(a, factor)",
         "An sf16 value times a host number that may exceed 1, rounded to nearest and clamped.",
         from_formula([](Builder& builder, std::span<const Term> terms) {
           return builder.scale(terms[0], terms[1]);
         }));
  define(sf, "sf.cdiv(a, b)", "(a + b - 1) // b, on host or traced ints.", cdiv);
}

void add_reductions(Scope& sf) {
  const auto axis = [](Call& call) {
    return call[1].is_none() ? std::nullopt : std::optional(call.integer(1, "the axis"));
  };
  const auto reduction = [&](Opcode opcode, const char* help) {
    define(sf, fmt::format("{}(x, axis=None, keepdims=False)", info(opcode).spelling), help,
           [=](Call& call) {
             return to_value(call.context.builder().reduce(opcode, term(call, 0), axis(call),
                                                           call.context.truth(call[2])));
           });
  };
  reduction(Opcode::sum, "Adds in index order, clamping at every step.");
  reduction(Opcode::max, "The greatest along an axis, or of all.");
  reduction(Opcode::min, "The least along an axis, or of all.");
  reduction(Opcode::argmax, "The index of the first that is greatest.");
  reduction(Opcode::argmin, "The index of the first that is least.");
  define(sf, "sf.cumsum(x, axis=0)", "Each step of sf.sum along an axis, in x's shape.",
         [=](Call& call) {
           return to_value(call.context.builder().reduce(Opcode::cumsum, term(call, 0),
                                                         call.has(1) ? axis(call) : 0));
         });
}

void add_tables(Scope& sf) {
  define(sf, "sf.fixed(values, shift)",
         "The ints round(values * 2**shift), for a number or a list. They remember the reals, so "
         "accuracy counts their rounding.",
         fixed);
  define(
      sf, "sf.table(values)",
      "From 1 to 65536 constants to index, as t[k]: ints if all are integers, and otherwise sf16.",
      table);
  define(sf, "sf.tabulate(function)",
         "A host function of one value as one on sf16, by a table of all its results.", tabulate);
}

void add_effects(Scope& sf) {
  define(
      sf, "sf.load(pointer, mask=True, other=0)",
      "Live lanes read the buffer, and the others get `other`.", [](Call& call) {
        return to_value(call.context.builder().load(pointer(call), mask(call, 1), term(call, 2)));
      });
  define(sf, "sf.store(pointer, value, mask=True)", "Live lanes write to the buffer.",
         [](Call& call) {
           call.context.builder().store(pointer(call), term(call, 1), mask(call, 2));
           return Value();
         });
  define(
      sf, "sf.shared(shape, dtype=None)",
      "Scratch for one program, zero at its start: t[k] or t[r, c].", [](Call& call) {
        const sf::Shape shape = call.context.shape(call[0]);
        return to_value(call.context.builder().shared(shape, element_type(call.context, call[1])));
      });
  define(sf, "sf.barrier()", "Counted; lockstep already satisfies it.", [](Call& call) {
    call.context.builder().barrier();
    return Value();
  });
  define(sf, "sf.predicate(mask)",
         "In a `with`: only lanes where the mask holds touch memory and count events.",
         [](Call& call) {
           if (call[0].is_none()) call.context.fail("a predicate must be bool, not None");
           return Value(make<Predicate>(mask(call, 0)));
         });
  define(sf, "sf.label(name)",
         "In a `with`: names a stretch of a kernel, or launches, in errors and reports.",
         [](Call& call) { return Value(make<Label>(call.context.string(call[0], "a label"))); });
  define(sf, "sf.fori_loop(lower, upper, body, init)",
         "carry = body(i, carry) for i in lower..upper-1, traced once and kept as a loop.",
         fori_loop);
}

}  // namespace

ElementType element_type(Context& context, const Value& dtype) {
  if (const auto* ints = dtype.object<IntType>()) return ints->element;
  if (const auto* native = dtype.object<Native>();
      dtype.is_none() || (native && native->name() == "sf.sf16"))
    return ElementType::sf16;
  context.fail(
      "a dtype is sf.sf16, sf.int16, sf.int32 or sf.int64, not {}. There are no floats: a wide "
      "accumulator is dtype=sf.int64",
      repr(context, dtype));
}

Value dtype_value(Context& context, ElementType element) {
  return context.environment.sf().variables.at(to_string(element));
}

Value sf_module() {
  auto sf = make<SfModule>();
  add_decorators(*sf);
  add_generators(*sf);
  add_arithmetic(*sf);
  add_reductions(*sf);
  add_tables(*sf);
  add_effects(*sf);
  return sf;
}

}  // namespace sfjit::lang
