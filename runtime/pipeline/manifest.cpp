#include "runtime/pipeline/manifest.hpp"

#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "ir/text.hpp"
#include "runtime/launch/fixed_reals.hpp"
#include "runtime/pipeline/annotations.hpp"

namespace sfjit::pipeline {
namespace {

using Json = nlohmann::json;

// By the values of their enums.
constexpr std::array role_names{"input", "constant", "state", "temporary"},
    type_names{"sf16", "int16", "int32", "int64"};
constexpr std::array returned_names{"one", "in_order", "by_name"},
    action_names{"raise", "warn", "ignore"}, kind_names{"invalid", "divide", "over"};

template <class Names, class Enum>
const char* name_of(const Names& names, Enum value) {
  return names[static_cast<std::size_t>(value)];
}

template <class Enum, class Names>
Enum named(const Names& names, const Json& json) {
  const auto& name = json.get_ref<const std::string&>();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) refuse("'{}' is none of {}", name, fmt::join(names, ", "));
  return static_cast<Enum>(found - names.begin());
}

class Writer {
 public:
  explicit Writer(std::string& data) : data_(data) {}

  Json write(const Definition& pipeline) {
    return {{"name", pipeline.name},
            {"buffers", write_all(pipeline.storages)},
            {"inputs", write(pipeline.inputs, pipeline.input_views)},
            {"outputs", write(pipeline.outputs, pipeline.output_views)},
            {"returned", name_of(returned_names, pipeline.returned)},
            {"kernels", write_all(pipeline.kernels)},
            {"steps", write_all(pipeline.steps)}};
  }

 private:
  template <class Items>
  Json write_all(const Items& items) {
    Json all = Json::array();
    for (const auto& item : items) all.push_back(write(item));
    return all;
  }

  /// Gives where the bytes start.
  std::size_t append(const void* bytes, std::size_t size) {
    data_.append(static_cast<const char*>(bytes), size);
    return data_.size() - size;
  }

  std::size_t append(const std::vector<double>& reals) {
    return append(reals.data(), reals.size() * sizeof(double));
  }

  Json write(const Storage& storage) {
    Json json{{"role", name_of(role_names, storage.role)},
              {"type", name_of(type_names, storage.type)},
              {"size", storage.size}};
    if (!storage.contents) return json;
    json["contents"] = append(storage.contents->address(), storage.bytes());
    if (const auto reals = runtime::reals_of(*storage.contents); !reals.empty())
      json["reals"] = append(reals);
    return json;
  }

  static Json write(const View& view) {
    return {{"buffer", view.storage}, {"start", view.start}, {"size", view.size}};
  }

  static Json write(std::span<const sf::Port> ports, std::span<const View> views) {
    Json all = Json::array();
    for (std::size_t at = 0; at < ports.size(); ++at) {
      all.push_back({{"name", ports[at].name},
                     {"shape", ports[at].shape},
                     {"type", name_of(type_names, ports[at].type)},
                     {"view", write(views[at])}});
      if (const auto& scale = ports[at].scale)
        all.back()["scale"] = {{"step", scale->step}, {"complex", scale->is_complex}};
    }
    return all;
  }

  Json write(const std::shared_ptr<const ir::Table>& table) {
    if (!table->has_reals()) return {};
    std::vector<double> reals(table->size());
    for (std::int64_t at = 0; at < table->size(); ++at) reals[at] = table->unrounded(at);
    return {{"reals", append(reals)}, {"is_function", table->is_function()}};
  }

  Json write(const runtime::SharedKernel& kernel) {
    const std::string text = ir::print(*kernel, ir::Locations::hidden);
    if (text.size() > limits::ir_bytes)
      refuse("the IR of '{}' is over the limit of {} MiB", kernel->name, limits::ir_bytes >> 20);
    const auto [files, sites, op_sites, roundings] = annotations_of(*kernel);
    return {
        {"ir", text},           {"files", files},         {"sites", sites},
        {"op_sites", op_sites}, {"roundings", roundings}, {"tables", write_all(kernel->tables)}};
  }

  static Json write(const Argument& argument) {
    if (argument.view) return {{"view", write(*argument.view)}};
    return {{"value", argument.value}, {"rounded_off", argument.rounded_off}};
  }

  Json write(const Step& step) {
    Json policy = Json::object();
    for (std::size_t kind = 0; kind < kind_names.size(); ++kind) {
      if (const auto action = step.actions[kind])
        policy[kind_names[kind]] = name_of(action_names, *action);
    }
    return {{"kernel", step.kernel},
            {"label", step.label},
            {"grid", {step.grid.x, step.grid.y, step.grid.z}},
            {"arguments", write_all(step.arguments)},
            {"policy", policy}};
  }

  std::string& data_;
};

class Reader {
 public:
  explicit Reader(std::string_view data) : data_(data), room_(data.size()) {}

  Definition read(const Json& json) {
    Definition pipeline{.name = json.at("name"),
                        .returned = named<sf::Returned>(returned_names, json.at("returned"))};
    for (const Json& each : list(json, "buffers", limits::pipeline_buffers))
      pipeline.storages.push_back(storage(each));
    ports(list(json, "inputs", limits::pipeline_ports), pipeline.inputs, pipeline.input_views);
    ports(list(json, "outputs", limits::pipeline_ports), pipeline.outputs, pipeline.output_views);
    for (const Json& each : list(json, "steps", limits::pipeline_steps))
      pipeline.steps.push_back(step(each));
    for (const Json& each : list(json, "kernels", pipeline.steps.size()))
      pipeline.kernels.push_back(kernel(each));
    return pipeline;
  }

 private:
  static const Json::array_t& list(const Json& json, const char* name, std::size_t most) {
    const auto& items = json.at(name).get_ref<const Json::array_t&>();
    if (items.size() > most) refuse("it has {} {}, over the limit of {}", items.size(), name, most);
    return items;
  }

  static std::int64_t integer(const Json& json) {
    if (!json.is_number_integer() ||
        (json.is_number_unsigned() && json.get<std::uint64_t>() > INT64_MAX))
      refuse("it has {} where an integer belongs",
             json.is_number() ? json.dump() : json.type_name());
    return json;
  }

  /// The library would convert any number to an int, with no check. `depth` is that of the numbers.
  static void check_ints(const Json& json, int depth) {
    if (json.is_array() && depth > 0) {
      for (const Json& item : json) check_ints(item, depth - 1);
    } else if (json.is_number() && !std::in_range<std::int32_t>(integer(json))) {
      refuse("the number {} is too large for a place in the source", json.dump());
    }
  }

  /// No array is shared, so a small file cannot ask for much memory.
  const char* take(const Json& start, std::int64_t count, std::size_t element_bytes) {
    const Wide first = integer(start), bytes = Wide{count} * element_bytes;
    if (first < 0 || count < 0 || first + bytes > data_.size() || bytes > room_)
      refuse("an array lies outside the data");
    room_ -= static_cast<std::size_t>(bytes);
    return data_.data() + first;
  }

  std::vector<double> reals(const Json& start, std::int64_t count) {
    const char* const bytes = take(start, count, sizeof(double));
    std::vector<double> all(count);
    std::copy_n(bytes, count * sizeof(double), reinterpret_cast<char*>(all.data()));
    return all;
  }

  Storage storage(const Json& json) {
    Storage storage{named<Storage::Role>(role_names, json.at("role")),
                    named<ElementType>(type_names, json.at("type")), integer(json.at("size"))};
    if (!json.contains("contents")) return storage;
    const char* const bytes = take(json["contents"], storage.size, size_in_bytes(storage.type));
    const sf::Buffer contents = sf::Device().alloc({storage.size}, storage.type);
    std::memcpy(contents.address(), bytes, storage.bytes());
    storage.contents = json.contains("reals")
                           ? runtime::with_reals(contents, reals(json["reals"], storage.size))
                           : contents;
    return storage;
  }

  static View view(const Json& json) {
    return {static_cast<std::size_t>(integer(json.at("buffer"))), integer(json.at("start")),
            integer(json.at("size"))};
  }

  static void ports(const Json::array_t& all, std::vector<sf::Port>& ports,
                    std::vector<View>& views) {
    constexpr std::size_t highest_rank = 64;
    for (const Json& json : all) {
      sf::Shape shape;
      for (const Json& length : list(json, "shape", highest_rank)) shape.push_back(integer(length));
      views.push_back(view(json.at("view")));
      ports.push_back({json.at("name"), shape, named<ElementType>(type_names, json.at("type")),
                       views.back().size});
      if (const auto scale = json.find("scale"); scale != json.end())
        ports.back().scale = {scale->at("step"), scale->at("complex")};
    }
  }

  runtime::SharedKernel kernel(const Json& json) {
    ir::Kernel kernel = ir::parse(json.at("ir").get_ref<const std::string&>(), "its IR");
    Annotations annotations;
    for (const auto& [name, depth] : {std::pair("files", 4), {"sites", 2}, {"op_sites", 1}})
      check_ints(json.at(name), depth);
    for (const Json& rounding : json.at("roundings")) {
      for (const int part : {0, 1}) check_ints(rounding.at(part), 0);
    }
    json.at("files").get_to(annotations.files);
    json.at("sites").get_to(annotations.sites);
    json.at("op_sites").get_to(annotations.op_sites);
    json.at("roundings").get_to(annotations.roundings);
    annotate(kernel, annotations);
    for (std::size_t at = 0; auto& table : kernel.tables) {
      const Json& more = json.at("tables").at(at++);
      if (more.is_null()) continue;
      table = std::make_shared<const ir::Table>(
          table->entries(), table->element() == ElementType::sf16,
          reals(more.at("reals"), table->size()),
          more.at("is_function").get<bool>() && table->size() > 1);
    }
    return std::make_shared<const ir::Kernel>(std::move(kernel));
  }

  static Step step(const Json& json) {
    const Json &grid = json.at("grid"), &policy = json.at("policy");
    Step step{static_cast<std::size_t>(integer(json.at("kernel"))),
              json.at("label"),
              {integer(grid.at(0)), integer(grid.at(1)), integer(grid.at(2))}};
    for (const Json& each : list(json, "arguments", limits::kernel_parameters)) {
      if (each.contains("view")) {
        const View viewed = view(each["view"]);
        step.arguments.push_back({viewed, viewed.size});
      } else {
        step.arguments.push_back({{}, integer(each.at("value")), each.at("rounded_off")});
      }
    }
    for (std::size_t kind = 0; kind < kind_names.size(); ++kind) {
      if (policy.contains(kind_names[kind]))
        step.actions[kind] = named<sf::Action>(action_names, policy[kind_names[kind]]);
    }
    return step;
  }

  std::string_view data_;
  std::size_t room_;
};

}  // namespace

std::string write_manifest(const Definition& pipeline, std::string& data) {
  // The name of a source need not be UTF-8.
  return Writer(data).write(pipeline).dump(-1, ' ', false, Json::error_handler_t::replace);
}

Definition read_manifest(std::string_view manifest, std::string_view data) {
  try {
    return Reader(data).read(Json::parse(manifest));
  } catch (const Json::exception& error) {
    refuse("{}", error.what());
  }
}

}  // namespace sfjit::pipeline
