// The `sf.` names: each hands its arguments to the builder.
#include "lang/environment.hpp"
#include "lang/library.hpp"
#include "lang/native.hpp"
#include "lang/traced.hpp"

namespace sfjit::lang {
namespace {

using ir::Opcode;
using trace::Term;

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
      config[context.string(name, "a config's key")] = context.integer(value, "a config's value");
    }
  }
  if (call[1].object<String>()) context.fail(R"(the key is a list of names, such as ["n"])");
  for (const Value& name : call.has(1) ? context.items(call[1]) : Values()) {
    tuning.key.push_back(context.string(name, "a name in the key"));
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
  const auto carry_of = [&](const std::vector<Term>& terms) {
    Values values;
    for (const Term& each : terms) values.push_back(to_value(each));
    return several ? tuple_of(std::move(values)) : values[0];
  };
  const auto body = [&](const Term& index, const std::vector<Term>& carry) {
    const Value next = context.call(call[2], {{to_value(index), carry_of(carry)}});
    if (is_several(next) != several) {
      context.fail("the loop carries {}, but its body returns {}",
                   several ? "a tuple" : "one value", next.type_name());
    }
    return items_of(next);
  };
  return carry_of(context.builder().loop(term(call, 0), term(call, 1), body, items_of(call[3])));
}

void add_decorators(Scope& sf) {
  define(sf, "sf.jit(function=None)", "Decorates a block kernel, which is launched on a grid.",
         kernel_decorator(Style::block_kernel));
  define(sf, "sf.kernel(function=None)",
         "Decorates a thread kernel, which is launched on a grid and a block. The block's lanes "
         "run in lockstep.",
         kernel_decorator(Style::thread_kernel));
  define(sf, "sf.autotune(configs, key=[])",
         "Decorates a kernel. Tries each config of constexprs once for each distinct key, and "
         "keeps the one with the fewest cycles.",
         autotune);
  define(
      sf, "sf.constexpr()",
      "Annotates a parameter, as in `BLOCK: sf.constexpr`, that is a host integer while tracing.",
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
  const auto full = [](Call& call) {
    return to_value(call.context.builder().full(call.context.shape(call[0]),
                                                call.given.size() > 1 ? term(call, 1) : Term{}));
  };
  define(sf, "sf.full(shape, value)", "An sf16 tile that holds one value throughout.", full);
  define(sf, "sf.zeros(shape)", "An sf16 tile of zeros.", full);
  define(sf, "sf.sf16(value)", "A number as an sf16 scalar, quantized through the policy.",
         [](Call& call) {
           if (!call.context.is_tracing())
             return call.context.apply(Opcode::constant, std::array{call[0]});
           return to_value(call.context.builder().full({}, term(call, 0)));
         });
}

void add_arithmetic(Scope& sf) {
  const auto elementwise = [&](const char* signature, const char* help, Opcode opcode) {
    define(sf, signature, help, [opcode](Call& call) {
      Values operands;
      for (std::size_t at = 0; at < call.given.size(); ++at) {
        operands.push_back(call.has(at) ? call[at] : Value(std::int64_t{0}));
      }
      return call.context.apply(opcode, operands);
    });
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
  elementwise("sf.dot(a, b, acc=0)", "(m, k) by (k, n): from acc, one sf.fma for each k, in order.",
              Opcode::dot);
  define(sf, "sf.cdiv(a, b)", "(a + b - 1) // b, on host or traced ints.", cdiv);

  const auto reduction = [&](const char* signature, const char* help, Opcode opcode) {
    define(sf, signature, help, [opcode](Call& call) {
      const auto axis =
          call[1].is_none() ? std::nullopt : std::optional(call.integer(1, "the axis"));
      return to_value(call.context.builder().reduce(opcode, term(call, 0), axis));
    });
  };
  reduction("sf.sum(x, axis=None)", "Adds in index order, clamping at every step.", Opcode::sum);
  reduction("sf.max(x, axis=None)", "The greatest along an axis, or of all.", Opcode::max);
  reduction("sf.min(x, axis=None)", "The least along an axis, or of all.", Opcode::min);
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
  define(sf, "sf.shared(shape)", "Scratch for one program, zero at its start: t[k] or t[r, c].",
         [](Call& call) {
           return Value(make<Memory>(call.context.builder().shared(call.context.shape(call[0]))));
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
  define(sf, "sf.fori_loop(lower, upper, body, init)",
         "carry = body(i, carry) for i in lower..upper-1, traced once and kept as a loop.",
         fori_loop);
}

}  // namespace

Value sf_module() {
  auto sf = make<Scope>("sf");
  add_decorators(*sf);
  add_generators(*sf);
  add_arithmetic(*sf);
  add_effects(*sf);
  return sf;
}

}  // namespace sfjit::lang
