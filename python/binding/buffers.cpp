// Buffers and devices. Arrays come through the buffer protocol, so nothing here depends on NumPy's
// binary interface. sfjit/_arrays.py has checked their types.
#include "files/buffers.hpp"

#include "python/binding/dlpack.hpp"
#include "python/binding/driver.hpp"
#include "python/binding/numbers.hpp"
#include "python/binding/parts.hpp"

#include "files/sound.hpp"
#include "python/binding/settings.hpp"

namespace sfjit::python {
namespace {

using sf::Buffer;
using sf::Device;
using sf::ElementType;

/// A contiguous array's elements, which stay while `work` runs without the GIL.
template <class T, class Work>
auto with_elements(const py::buffer& array, Work work) {
  const py::buffer_info view = array.request();
  const UnderSettings settings;
  const WithoutGil released;
  return work(std::span(static_cast<const T*>(view.ptr), view.size));
}

template <class Numbers, class Convert>
Buffer quantized(const Device& device, const Numbers& numbers, Convert convert) {
  const Buffer buffer = device.alloc({std::ssize(numbers)});
  sf::Quantizer quantizer;
  std::ranges::transform(numbers, buffer.data(), std::bind_front(convert, std::ref(quantizer)));
  quantizer.apply_policy();
  return buffer;
}

Buffer upload_floats(const Device& device, const py::buffer& array) {
  return with_elements<double>(array, [&](auto values) { return device.upload(values); });
}

Buffer upload_numbers(const Device& device, const std::vector<Number>& numbers) {
  const UnderSettings settings;
  return quantized(device, numbers, [](sf::Quantizer& quantizer, const Number& number) {
    return quantizer.quantize(to_literal(number));
  });
}

Buffer upload_ints(const Device& device, const py::buffer& array, ElementType type) {
  return with_elements<std::int64_t>(array, [&](auto ints) {
    return type == ElementType::sf16 ? quantized(device, ints, &sf::Quantizer::clamp)
                                     : device.upload_ints(ints, type);
  });
}

/// A copy that remembers the reals which its elements were rounded from. NaN stands for none.
Buffer with_reals(const Buffer& buffer, const py::buffer& array) {
  return with_elements<double>(array, [&](auto reals) {
    const std::vector<std::int64_t> elements = buffer.ints();
    std::vector<sf::Literal> ints(elements.begin(), elements.end());
    for (std::size_t at = 0; at < ints.size(); ++at) {
      if (std::nearbyint(reals[at]) == static_cast<double>(elements[at]))
        ints[at] = sf::fixed(reals[at], 0);
    }
    return buffer.device().upload_fixed(ints, buffer.element_type());
  });
}

void fixed_array(const py::buffer& values, int shift, const py::buffer& ints) {
  const std::vector<sf::Literal> all =
      with_elements<double>(values, [&](auto reals) { return sf::fixed(reals, shift); });
  std::ranges::transform(all, static_cast<std::int64_t*>(ints.request(true).ptr), sf::rounded);
}

Buffer borrow(const Device& device, const py::buffer& array, ElementType type) {
  const auto view = shared_across_threads(array.request());
  sf::Shape strides;
  for (const py::ssize_t bytes : view->strides) {
    if (bytes % view->itemsize != 0)
      throw sf::LaunchError(
          "the array's strides are no multiples of its elements' size; copy it first");
    strides.push_back(bytes / view->itemsize);
  }
  return device.borrow({view->ptr, type, view->shape, strides, !view->readonly, view});
}

std::variant<std::int64_t, sf::Scalar> first_element(const Buffer& buffer) {
  const std::int64_t element = buffer.ints().at(0);
  if (buffer.element_type() == ElementType::sf16) return sf::Scalar::from_code(element);
  return element;
}

void add_sound(py::module_& core) {
  using files::Sound;
  const auto rate_of = [](const Sound& self) {
    const std::set<int> rates = self.rates();
    return rates.size() == 1 ? std::optional(*rates.begin()) : std::nullopt;
  };
  const auto set_rate = [](Sound& self, std::optional<std::int64_t> hertz) {
    self.rate = hertz ? std::optional(files::checked_rate(*hertz)) : std::nullopt;
  };
  using Origins = std::vector<std::tuple<int, int, ElementType>>;
  const auto pickled = [](const Sound& self) {
    Origins origins;
    for (const auto& [rate, bits, type] : self.origins()) origins.emplace_back(rate, bits, type);
    return std::pair(self.rate, origins);
  };
  const auto unpickled = [](const std::pair<std::optional<int>, Origins>& state) {
    Sound sound;
    sound.rate = state.first;
    for (const auto& [rate, bits, type] : state.second) sound.origins().insert({rate, bits, type});
    return sound;
  };
  py::class_<Sound>(core, "Sound")
      .def(py::init<>())
      .def_property("rate", rate_of, set_rate)
      .def("for_view", [](const Sound& self) { return self; })
      .def("detached", &Sound::detached)
      .def(py::pickle(+pickled, +unpickled));
}

}  // namespace

void add_buffers(py::module_& core) {
  add_sound(core);
  py::class_<Buffer>(core, "Buffer")
      .def_property_readonly("device", &Buffer::device)
      .def_property_readonly("element_type", &Buffer::element_type)
      .def_property_readonly("shape", &Buffer::shape)
      .def_property_readonly("strides", &Buffer::strides)
      .def_property_readonly("size", &Buffer::size)

      .def_property_readonly("writable", &Buffer::writable)
      .def_property_readonly(
          "address",
          [](const Buffer& self) { return reinterpret_cast<std::uintptr_t>(self.address()); })
      .def("transpose", &Buffer::transpose)
      .def("reshape", &Buffer::reshape)
      .def("view", &Buffer::view)
      .def("check_host_access", &Buffer::check_host_access)
      .def("copy", &Buffer::copy, py::call_guard<UnderSettings, WithoutGil>())

      .def("with_reals", with_reals)
      .def("first_element", first_element)
      .def("to_dlpack", to_capsule)
      .def("__str__", [](const Buffer& buffer) { return files::format_buffer(buffer); });
  py::class_<Device>(core, "Device")
      .def(py::init<>())
      .def(py::init<std::string_view>())
      .def_property_readonly("name", &Device::name)
      .def("alloc", &Device::alloc)
      .def("upload_floats", upload_floats)
      .def("upload_numbers", upload_numbers)
      .def("upload_ints", upload_ints)
      .def("borrow", borrow)
      .def("from_dlpack", from_capsule)
      .def("attach",
           [](const Device& self, py::object launch, bool exact, bool takes_ints) {
             self.attach(std::make_shared<PythonDriver>(std::move(launch), exact, takes_ints));
           })
      .def("detach", &Device::detach);
  core.def("fixed_array", fixed_array);
  core.def("fixed_number", [](const Number& number, int shift) {
    const sf::Literal fixed = sf::fixed(to_literal(number), shift);
    return std::pair(sf::rounded(fixed), sf::unrounded(fixed));
  });
  core.def("random_buffer", files::random_buffer);
}

}  // namespace sfjit::python
