#include "python/binding/reports.hpp"

namespace sfjit::python {
namespace {

py::object report_class(const char* name, const char* module = "sfjit._reports") {
  return py::module_::import(module).attr(name);
}

/// The `Line` of a module, with the figures that follow its place.
template <class... Figures>
py::object listed(const char* module, const sf::ListedLine& line, const Figures&... figures) {
  py::list callers;
  for (const sf::SourceLocation& call : line.callers)
    callers.append(report_class("Call")(to_text(call.file), call.line, call.column));
  return report_class("Line", module)(to_text(line.file), line.number,
                                      line.text ? py::object(to_text(*line.text)) : py::none(),
                                      py::tuple(callers), figures..., to_text(line.label));
}

template <class Range>
py::object ends_of(const std::optional<Range>& range) {
  return range ? py::object(py::make_tuple(range->low, range->high)) : py::none();
}

py::object wrap(const sf::Scalar& scalar) { return package("code")(scalar.code()); }
py::object wrap(std::int64_t integer) { return py::int_(integer); }
py::object wrap(const sf::Buffer& buffer) { return package("Buffer")(buffer); }

py::object describe(const sf::EventReport::Occurrence& first) {
  py::list operands;
  for (const auto& operand : first.operands)
    operands.append(std::visit([](const auto& each) { return wrap(each); }, operand));
  return report_class("Occurrence")(
      first.count, to_tuple(first.program), first.lane, first.op, first.step, py::tuple(operands),
      first.int_result ? wrap(*first.int_result) : wrap(first.result));
}

py::object describe(const sf::EventReport::Line& line) {
  py::dict events;
  for (const auto& [event, first] : line.events) events[to_string(event)] = describe(first);
  py::object range = py::none();
  if (line.range) range = py::make_tuple(wrap(line.range->low), wrap(line.range->high));
  return listed("sfjit._reports", line, range, ends_of(line.int_range), events,
                line.wraps ? describe(*line.wraps) : py::none());
}

py::object describe(const sf::AccuracyReport::Line& line) {
  return listed("sfjit._accuracy", line, line.snr_db, line.own_snr_db, ends_of(line.range),
                line.bits, line.wraps, line.saturated, line.scale, line.withheld, line.ambiguity,
                line.has_int_coefficients);
}

py::object describe(const sf::ProofReport::Line& line) {
  py::list hazards;
  for (const sf::Hazard hazard : line.hazards) hazards.append(to_string(hazard));
  return listed("sfjit._proofs", line, ends_of(line.range), line.headroom_db, line.bits,
                py::tuple(hazards));
}

py::dict by_name(std::span<const sf::AccuracyReport::Written> written) {
  py::dict buffers;
  for (const sf::AccuracyReport::Written& buffer : written) {
    const auto figure = [&](double value) {
      return buffer.withheld() ? std::nullopt : std::optional(value);
    };
    buffers[to_text(buffer.name)] = report_class("Written", "sfjit._accuracy")(
        buffer.elements, figure(buffer.snr_db), figure(buffer.max_error), figure(buffer.bias));
  }
  return buffers;
}

py::dict by_name(const std::map<std::string, sf::ValueRange>& ranges) {
  py::dict ends;
  for (const auto& [name, range] : ranges)
    ends[to_text(name)] = py::make_tuple(range.low, range.high);
  return ends;
}

template <class Report>
py::list steps_of(const Report& report) {
  py::list steps;
  for (const auto& step : report.steps) steps.append(to_python(step));
  return steps;
}

template <class Report>
py::list lines_of(const Report& report) {
  py::list lines;
  for (const auto& line : report.lines) lines.append(describe(line));
  return lines;
}

}  // namespace

py::object to_python(const std::optional<sf::Dim3>& size) {
  return size ? py::object(to_tuple(*size)) : py::none();
}

py::object to_python(const std::optional<sf::Fault>& fault) {
  if (!fault) return py::none();
  return package("Fault")(to_string(fault->kind), to_tuple(fault->program), fault->line,
                          fault->offset);
}

py::object to_python(const sf::EventReport& report) {
  return report_class("EventReport")(to_text(to_string(report)), report.kernel,
                                     to_text(report.label), lines_of(report),
                                     to_python(report.fault));
}

py::object to_python(const sf::AccuracyReport& report) {
  const py::dict buffers = by_name(report.buffers);
  const py::list lines = lines_of(report);
  return package("AccuracyReport")(
      to_text(to_string(report)), report.kernel, to_text(report.label), buffers, lines,
      report.worst_line ? py::object(lines[*report.worst_line]) : py::none(),
      to_python(report.fault), py::tuple(py::cast(report.exact_buffers)));
}

py::object to_python(const sf::ProofReport& report) {
  const py::list lines = lines_of(report);
  py::object counterexample = py::none();
  if (const auto& found = report.counterexample) {
    const py::dict arguments;
    for (const auto& [name, argument] : found->arguments)
      arguments[to_text(name)] = std::visit([](const auto& each) { return wrap(each); }, argument);
    counterexample = report_class("Counterexample", "sfjit._proofs")(to_string(found->hazard),
                                                                     lines[found->line], arguments);
  }
  return package("ProofReport")(to_text(to_string(report)), report.kernel, to_text(report.label),
                                report.proved, lines, counterexample,
                                py::tuple(py::cast(report.fixed_buffers)),
                                py::tuple(py::cast(report.fixed_scalars)),
                                report.is_up_to_first_hazard, by_name(report.proved_ranges));
}

py::object to_python(const sf::PipelineEvents& report) {
  return package("PipelineEvents")(to_text(to_string(report)), report.pipeline, steps_of(report));
}

py::object to_python(const sf::PipelineAccuracy& report) {
  return package("PipelineAccuracy")(to_text(to_string(report)), report.pipeline, steps_of(report),
                                     by_name(report.outputs));
}

py::object to_python(const sf::PipelineProof& report) {
  const py::list steps = steps_of(report);
  py::object counterexample = py::none();
  if (const auto& found = report.counterexample) {
    const py::dict inputs;
    for (const auto& [name, buffer] : found->inputs) inputs[to_text(name)] = wrap(buffer);
    counterexample = report_class("Counterexample", "sfjit._pipeline_reports")(
        to_string(found->hazard), found->step,
        py::list(steps[found->step].attr("lines"))[found->line], found->calls, inputs);
  }
  return package("PipelineProof")(to_text(to_string(report)), report.pipeline, report.proved, steps,
                                  counterexample, by_name(report.proved_ranges));
}

py::object to_python(const sf::Signature& signature) {
  constexpr std::array kinds{"buffer", "int", "sf16"};
  py::list parameters;
  for (const auto& [name, kind, is_loaded, is_stored] : signature.parameters)
    parameters.append(report_class("Parameter", "sfjit._traces")(
        name, kinds[static_cast<std::size_t>(kind)], is_loaded, is_stored));
  return report_class("Signature", "sfjit._traces")(signature.name, parameters,
                                                    to_python(signature.block));
}

}  // namespace sfjit::python
