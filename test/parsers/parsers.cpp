#include "test/parsers/parsers.hpp"

#include <stdexcept>

#include "analysis/work.hpp"
#include "emit/emit.hpp"
#include "files/array_files.hpp"
#include "files/errors.hpp"
#include "ir/text.hpp"
#include "jit/disk_cache.hpp"
#include "passes/pipeline.hpp"
#include "runtime/api/pipeline.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/pipeline/file.hpp"
#include "runtime/pipeline/specialize.hpp"
#include "sfjit/sfjit.hpp"
#include "tools/fuzz/case.hpp"

namespace test {
namespace {

using namespace sfjit;

/// What the verifier accepts must print, parse again and lower.
void exercise(const ir::Kernel& kernel) {
  const std::string text = ir::print(kernel);
  if (ir::print(ir::parse(text, "again"), ir::Locations::hidden) !=
      ir::print(kernel, ir::Locations::hidden)) {
    throw std::logic_error("the IR does not read back");
  }
  emit::portable_c(kernel);
  emit::vector_c(*passes::run_pipeline(kernel, loops::target_named("avx2")));
}

/// Traces each kernel, with a buffer for each parameter whose name starts with x, y or o.
void trace_all(std::string_view source) {
  const sf::Module module = sf::Module::from_source(source);
  const sf::Buffer buffer;
  for (const std::string& name : module.kernel_names()) {
    const sf::Kernel kernel = module.kernel(name);
    std::vector<sf::Argument> arguments;
    for (const std::string& parameter : kernel.parameters()) {
      arguments.push_back(parameter.find_first_of("xyo") == 0 ? sf::Argument(buffer)
                                                              : sf::Argument(4));
    }
    sf::Launch how;
    if (runtime::KernelState::of(kernel).definition().thread_style) how.block = sf::Extent(4, 2);
    exercise(ir::parse(kernel.trace(how, arguments).emit(sf::Form::ir), "traced"));
  }
}

/// Hardly any change would pass a file's checksum, so other input is a manifest, a 0 and the data.
/// What opens must be written again, and run if it is small.
void open_pipeline(std::string_view bytes) {
  const std::size_t end = std::min(bytes.find('\0'), bytes.size());
  const sf::Pipeline opened = sf::Pipeline::from_bytes(
      sf::Pipeline::is_pipeline(bytes)
          ? std::string(bytes)
          : pipeline::seal(bytes.substr(0, end), bytes.substr(std::min(end + 1, bytes.size()))));
  const std::string saved = opened.to_bytes();
  if (sf::Pipeline::from_bytes(saved).to_bytes() != saved)
    throw std::logic_error("the pipeline does not read back");

  const pipeline::Definition& definition = runtime::PipelineState::of(opened).engine->definition();
  double work = 0;
  for (const pipeline::Storage& storage : definition.storages) work += double(storage.size);
  for (const pipeline::Step& step : definition.steps) {
    const std::vector<ir::RawArgument> arguments = step.sizes();
    const ir::Invocation launch{step.grid, arguments};
    work += double(launch.programs()) +
            analysis::WorkEstimate(definition.kernel_of(step)).at_most(launch);
  }
  if (work > 1e5) return;
  std::vector<sf::Buffer> zeros;
  for (const sf::Port& port : opened.inputs())
    zeros.push_back(sf::Device().alloc(port.shape, port.type));
  const std::vector<sf::Argument> inputs(zeros.begin(), zeros.end());
  to_string(opened.accuracy(inputs));
  opened.call(inputs, {sf::Backend::interp});
  for (const auto& kernel : pipeline::specialize(definition).kernels)
    emit::vector_c(*passes::run_pipeline(*kernel, loops::target_named("avx2")));
}

void dispatch(std::string_view parser, std::string_view bytes) {
  if (parser == "language") return trace_all(bytes);
  if (parser == "ir") return exercise(ir::parse(bytes, "input"));
  if (parser == "reproducer") return exercise(fuzz::from_reproducer(bytes, "input").kernel);
  if (parser == "pipeline") return open_pipeline(bytes);
  if (parser == "npy" || parser == "text") {
    const auto decode = [&](ElementType type) {
      return parser == "npy" ? files::decode_npy(bytes, "input", type)
                             : files::decode_table(bytes, "input", type);
    };
    decode(ElementType::sf16).codes();
    try {
      if (parser == "text" && bytes.find("left") != std::string_view::npos)
        files::decode_table(bytes, "input", ElementType::sf16, "left").codes();
      decode(ElementType::int32).ints();
    } catch (const files::InputError&) {
      return;  // most files of values hold no ints
    }
    return;
  }
  if (parser != "cache") throw std::logic_error("there is no such parser");
  if (!bytes.empty() && jit::decode_entry({}, jit::encode_entry({}, bytes)) != bytes)
    throw std::logic_error("an entry does not read back");
  if (!jit::decode_entry({}, bytes)) files::reject("no entry");
}

}  // namespace

bool parse(std::string_view parser, std::string_view bytes) {
  const sf::PolicyScope quiet(sf::Policy::all(sf::Action::ignore));
  try {
    dispatch(parser, bytes);
    return true;
  } catch (const sf::InternalError&) {
    throw;
  } catch (const sf::Error&) {
    return false;
  } catch (const files::InputError&) {
    return false;
  }
}

}  // namespace test
