#include "stackshot/runtimes/python/arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "stackshot/runtimes/script_arguments.hpp"

namespace stackshot::python {
namespace {

/// Each is a number, or "?".
using Shape = std::vector<std::string>;

constexpr std::string_view kArrayType = "numpy.ndarray";

template <typename Real>
std::string real_text(Real value) {
  std::string text = fmt::format("{}", value);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string without_module(const std::string& type) { return type.substr(type.rfind('.') + 1); }

std::string number_text(const Objects& objects, Address object) {
  const auto number = objects.integer(object);
  return number ? std::to_string(*number) : "?";
}

/// PyArrayObject_fields, in NumPy's ndarraytypes.h.
Shape shape_of_array(const Objects& objects, Address array) {
  constexpr Address kRank = 1, kDimensions = 2;
  constexpr std::uint32_t kMostDimensions = 64;
  Shape shape;
  const std::uint32_t rank =
      std::min(static_cast<std::uint32_t>(objects.word(array, kRank)), kMostDimensions);
  for (Address axis = 0; axis < rank; ++axis) {
    shape.push_back(
        std::to_string(objects.memory().pointer(objects.word(array, kDimensions) + axis * sizeof(Address))));
  }
  return shape;
}

/// The length of one of pandas's indexes. Its arrays of dates, strings and categories each wrap one of
/// NumPy's.
std::string length_of_index(const Objects& objects, Address index) {
  constexpr Address kLengthOfRange = 3;
  if (objects.is_instance(index, "RangeIndex"))
    return number_text(objects, objects.word(objects.attribute(index, "_range"), kLengthOfRange));
  std::vector<Address> arrays;
  if (objects.is_instance(index, "MultiIndex")) {
    arrays = objects.elements(objects.attribute(index, "_codes"));
  } else {
    const Address data = objects.attribute(index, "_data");
    arrays = objects.is_instance(data, kArrayType) ? std::vector{data} : objects.fields(data);
  }
  const auto array =
      std::ranges::find_if(arrays, [&](Address one) { return objects.is_instance(one, kArrayType); });
  const Shape shape = array == arrays.end() ? Shape() : shape_of_array(objects, *array);
  return shape.empty() ? "?" : shape[0];
}

/// A DataFrame's or Series's manager has the one list of its indexes, with the columns first.
Shape shape_of_table(const Objects& objects, Address table) {
  Shape shape;
  const Address manager = objects.attribute(table, "_mgr");
  const Address named = objects.attribute(manager, "axes");
  for (const Address field : named != 0 ? std::vector{named} : objects.fields(manager)) {
    if (!objects.is(field, Kind::list) || objects.word(field, 0) > 2) continue;
    for (const Address axis : objects.elements(field)) {
      if (objects.is_instance(axis, "Index")) shape.insert(shape.begin(), length_of_index(objects, axis));
    }
    if (!shape.empty()) break;
  }
  return shape;
}

std::string shape_text(const Shape& shape) {
  return fmt::format("shape=({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

/// What stands between the braces after a container's type. Empty for any other object.
std::string size_text(const Objects& objects, Address object, const std::string& type) {
  if (objects.is(object, Kind::list) || objects.is(object, Kind::tuple) || objects.is(object, Kind::dict) ||
      objects.is(object, Kind::bytes) || type == "bytearray" || type == "collections.deque" ||
      type == "array.array")
    return fmt::format("len={}", objects.word(object, 0));
  if (type == "set" || type == "frozenset") return fmt::format("len={}", objects.word(object, 1));
  if (objects.is_instance(object, kArrayType)) {
    constexpr Address kElementDescription = 5;
    const Address element_type = objects.word(objects.word(object, kElementDescription), 0);
    std::string element = without_module(objects.name_of_type(element_type));
    if (element.ends_with('_')) element.pop_back();
    return fmt::format("{}, dtype={}", shape_text(shape_of_array(objects, object)), element);
  }
  Shape shape;
  if (objects.is_instance(object, "NDFrame")) {
    shape = shape_of_table(objects, object);
  } else if (type.ends_with("_matrix") || type.ends_with("_array")) {  // SciPy's sparse ones.
    for (const Address size : objects.elements(objects.attribute(object, "_shape")))
      shape.push_back(number_text(objects, size));
  }
  return shape.empty() ? "" : shape_text(shape);
}

/// Empty for any other object.
std::string scalar_text(const Objects& objects, Address object, const std::string& type) {
  const Address first = objects.word(object, 0);
  if (type == "NoneType") return "None";
  if (type == "bool") return objects.integer(object) == 0 ? "False" : "True";
  if (type == "numpy.bool_" || type == "numpy.bool") return (first & 0xff) == 0 ? "False" : "True";
  if (const auto number = objects.integer(object)) return std::to_string(*number);
  if (type == "numpy.int64") return std::to_string(static_cast<std::int64_t>(first));
  if (type == "numpy.int32") return std::to_string(static_cast<std::int32_t>(first));
  if (type == "float" || type == "numpy.float64") return real_text(std::bit_cast<double>(first));
  if (type == "numpy.float32") return real_text(std::bit_cast<float>(static_cast<std::uint32_t>(first)));
  if (type == "complex" || type == "numpy.complex128") {
    return fmt::format("({}{:+}j)", std::bit_cast<double>(first),
                       std::bit_cast<double>(objects.word(object, 1)));
  }
  // A path keeps its text once it has been used.
  const bool is_path = type == "PosixPath";
  const Address string = is_path ? objects.attribute(object, "_str") : object;
  const auto text =
      objects.is(string, Kind::text) ? objects.start_of_text(string, kLongestScriptString) : std::nullopt;
  if (!text) return {};
  const std::string quoted = quoted_string(text->utf8, '\'', text->is_whole);
  return is_path ? fmt::format("Path({})", quoted) : quoted;
}

/// A parameter that an inner function uses is kept in a cell. Up to 3.10 that has a slot of its own, after
/// the locals, and later it takes the parameter's.
Address value_of_parameter(const Objects& objects, Address frame, Address code, Address index, Address name) {
  constexpr std::uint8_t kIsCell = 0x40;
  const Layout& layout = objects.layout();
  BulkReader& memory = objects.memory();
  const auto slot = [&](Address at) {
    return memory.pointer(frame + layout.details.slots + at * sizeof(Address)) & ~kReferenceTags;
  };
  const Address cells = memory.pointer(code + layout.details.cells);
  const Address value = slot(index);
  if (layout.minor >= 11) {
    const auto kind = memory.value<std::uint8_t>(cells + layout.objects.bytes_data + index).value_or(0);
    return (kind & kIsCell) != 0 && objects.is_instance(value, "cell") ? objects.word(value, 0) : value;
  }
  if (value != 0) return value;
  const std::vector<Address> names = objects.elements(cells);
  const auto cell = std::ranges::find(names, name);
  if (cell == names.end()) return 0;
  const Address locals = memory.value<std::uint32_t>(code + layout.details.slot_count).value_or(0);
  return objects.word(slot(locals + static_cast<Address>(cell - names.begin())), 0);
}

}  // namespace

std::optional<std::string> describe(const Objects& objects, Address object) {
  if (!objects.is(objects.type_of(object), Kind::type)) return std::nullopt;
  const std::string type = objects.name_of_type(objects.type_of(object));
  if (std::string scalar = scalar_text(objects, object, type); !scalar.empty()) return scalar;
  if (objects.is(object, Kind::type))
    return fmt::format("<class {}>", without_module(objects.name_of_type(object)));
  const std::string size = size_text(objects, object, type);
  return size.empty() ? fmt::format("<{} at {:#x}>", without_module(type), object)
                      : fmt::format("{}{{{}}}", without_module(type), size);
}

void read_arguments(const Objects& objects, Address frame, Address code, std::uint32_t level,
                    std::vector<Argument>& arguments) {
  constexpr std::uint32_t kTakesMore = 4, kTakesMoreKeywords = 8;
  const Layout::Details& layout = objects.layout().details;
  const auto number = [&](Address offset) -> Address {
    return objects.memory().value<std::uint32_t>(code + offset).value_or(0);
  };
  // The count of those that are only keywords follows two others.
  const Address count =
      number(layout.argument_count) + number(layout.argument_count + 2 * sizeof(int)) +
      static_cast<Address>(std::popcount(number(layout.flags) & (kTakesMore | kTakesMoreKeywords)));
  const std::vector<Address> names = objects.elements(objects.memory().pointer(code + layout.slot_names));
  for (Address index = 0; index < std::min(count, names.size()); ++index) {
    auto name = objects.text(names[index]);
    // A comprehension's iterator is ".0".
    if (!name || name->starts_with('.') || arguments.size() >= kMostScriptArguments) continue;
    arguments.push_back({level, std::move(*name),
                         describe(objects, value_of_parameter(objects, frame, code, index, names[index]))});
  }
}

}  // namespace stackshot::python
