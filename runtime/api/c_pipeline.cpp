// The pipelines of sfjit.h.
#include <boost/container/static_vector.hpp>

#include "runtime/api/c_reports.hpp"
#include "runtime/api/pipeline.hpp"
#include "runtime/api/port.hpp"

struct sfjit_pipeline {
  sf::Pipeline pipeline;
};
struct sfjit_prepared_pipeline {
  sf::PreparedPipeline prepared;
  sf::Pipeline names;
};

namespace {

using namespace sfjit::c_api;
using sfjit::refuse;

template <class Memory>
using PerPort = boost::container::static_vector<Memory, sfjit::limits::pipeline_ports>;

const sf::Pipeline& pipeline_of(const sfjit_pipeline* handle) {
  return given(handle, "pipeline")->pipeline;
}

template <class Memory, class Given>
PerPort<Memory> memory_of(const Given* all, size_t count) {
  if (count > sfjit::limits::pipeline_ports) refuse("no pipeline has {} inputs or outputs", count);
  PerPort<Memory> converted;
  for (const Given& each : std::span(given(all, "the inputs or outputs", count > 0), count))
    converted.emplace_back(each.data, each.bytes);
  return converted;
}

const sf::Port& port_at(const std::vector<sf::Port>& ports, size_t index) {
  if (index >= ports.size()) refuse("the index {} is not below {}", index, ports.size());
  return ports[index];
}

void describe(const std::vector<sf::Port>& ports, size_t index, sfjit_port* port) {
  const auto& [name, shape, type, size, scale] = port_at(ports, index);
  *given(port, "port") = {
      name.c_str(), static_cast<int>(type),  static_cast<size_t>(size),         shape.size(),
      shape.data(), scale ? scale->step : 0, scale && scale->is_complex ? 1 : 0};
}

void call(const sf::Pipeline& pipeline, const sf::CallOptions& how,
          std::span<const sf::InputMemory> inputs, std::span<const sf::OutputMemory> outputs,
          sfjit_report& report) {
  sfjit::runtime::check_port_memory(
      sfjit::runtime::PipelineState::of(pipeline).engine->definition(), inputs, outputs);
  std::vector<sf::Buffer> buffers;
  for (const sf::Port& port : pipeline.inputs())
    buffers.push_back(sf::Device().borrow({inputs[buffers.size()].data, port.type, port.shape}));
  const sf::CallResult result =
      pipeline.call(std::vector<sf::Argument>(buffers.begin(), buffers.end()), how);
  for (std::size_t at = 0; const sf::OutputMemory& output : outputs)
    std::copy_n(static_cast<const char*>(result.outputs[at++].address()), output.bytes,
                static_cast<char*>(output.data));
  fill(report, result.counters);
  report.threads = result.threads;
}

}  // namespace

sfjit_status sfjit_pipeline_from_file(const char* path, sfjit_pipeline** pipeline) {
  return create(pipeline, [&] { return sf::Pipeline::load(given(path, "path")); });
}

sfjit_status sfjit_pipeline_from_bytes(const void* bytes, size_t size, sfjit_pipeline** pipeline) {
  return create(pipeline, [&] {
    return sf::Pipeline::from_bytes(
        {static_cast<const char*>(given(bytes, "bytes", size > 0)), size});
  });
}

void sfjit_pipeline_free(sfjit_pipeline* pipeline) { delete pipeline; }

size_t sfjit_pipeline_input_count(const sfjit_pipeline* pipeline) {
  return pipeline ? pipeline->pipeline.inputs().size() : 0;
}

size_t sfjit_pipeline_output_count(const sfjit_pipeline* pipeline) {
  return pipeline ? pipeline->pipeline.outputs().size() : 0;
}

sfjit_status sfjit_pipeline_input(const sfjit_pipeline* pipeline, size_t index, sfjit_port* port) {
  return guarded([&] { describe(pipeline_of(pipeline).inputs(), index, port); });
}

sfjit_status sfjit_pipeline_output(const sfjit_pipeline* pipeline, size_t index, sfjit_port* port) {
  return guarded([&] { describe(pipeline_of(pipeline).outputs(), index, port); });
}

sfjit_status sfjit_pipeline_quantize(const sfjit_pipeline* pipeline, size_t input,
                                     const float* reals, size_t count, sfjit_output codes) {
  return guarded([&] {
    port_at(pipeline_of(pipeline).inputs(), input)
        .quantize(std::span(given(reals, "reals", count > 0), count), {codes.data, codes.bytes});
  });
}

sfjit_status sfjit_pipeline_dequantize(const sfjit_pipeline* pipeline, size_t output,
                                       sfjit_input codes, float* reals, size_t count) {
  return guarded([&] {
    port_at(pipeline_of(pipeline).outputs(), output)
        .dequantize({codes.data, codes.bytes}, std::span(given(reals, "reals", count > 0), count));
  });
}

sfjit_status sfjit_pipeline_call(const sfjit_pipeline* pipeline,
                                 const sfjit_launch_options* options, const sfjit_input* inputs,
                                 size_t input_count, const sfjit_output* outputs,
                                 size_t output_count, sfjit_report* report) {
  return guarded([&] {
    sfjit_report unwanted;
    sfjit_report& out = report ? emptied(*report) : unwanted;
    const sfjit_launch_options how = options ? *options : sfjit_launch_options{};
    const auto from = memory_of<sf::InputMemory>(inputs, input_count);
    const auto to = memory_of<sf::OutputMemory>(outputs, output_count);
    reporting_errors(out, [&] {
      call(pipeline_of(pipeline),
           {checked(how.backend, sf::Backend::interp, "backend"), how.threads,
            convert(how.cancellation)},
           {from.data(), from.size()}, {to.data(), to.size()}, out);
    });
  });
}

sfjit_status sfjit_pipeline_reset(const sfjit_pipeline* pipeline) {
  return guarded([&] { pipeline_of(pipeline).reset(); });
}

sfjit_status sfjit_pipeline_prepare(const sfjit_pipeline* pipeline,
                                    const sfjit_cancellation* cancellation,
                                    sfjit_prepared_pipeline** prepared) {
  return create(prepared, [&] {
    const sf::Pipeline& whole = pipeline_of(pipeline);
    return sfjit_prepared_pipeline{whole.prepare({.cancellation = convert(cancellation)}), whole};
  });
}

void sfjit_prepared_pipeline_free(sfjit_prepared_pipeline* prepared) { delete prepared; }

sfjit_status sfjit_prepared_pipeline_run(sfjit_prepared_pipeline* prepared,
                                         const sfjit_input* inputs, size_t input_count,
                                         const sfjit_output* outputs, size_t output_count,
                                         const sfjit_cancellation* cancellation,
                                         sfjit_report* report) {
  sf::PreparedPipeline::Result result;
  const sfjit_status status = guarded([&] {
    sfjit_report unwanted;
    sfjit_report& out = report ? emptied(*report) : unwanted;
    const auto from = memory_of<sf::InputMemory>(inputs, input_count);
    const auto to = memory_of<sf::OutputMemory>(outputs, output_count);
    result = given(prepared, "prepared")
                 ->prepared.run(std::span(from.data(), from.size()),
                                std::span(to.data(), to.size()), convert(cancellation));
    fill(out, result);
    out.threads = 1;
  });
  return result.step ? status_of(result, prepared->names.step_name(*result.step)) : status;
}

void sfjit_prepared_pipeline_reset(sfjit_prepared_pipeline* prepared) {
  if (prepared) prepared->prepared.reset();
}
