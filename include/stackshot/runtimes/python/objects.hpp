#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stackshot/runtimes/bulk_reader.hpp"
#include "stackshot/runtimes/python/layout.hpp"

namespace stackshot::python {

/// The bits of tp_flags that a built-in type passes on to its subclasses.
enum class Kind : std::uint8_t { integer = 24, list, tuple, bytes, text, dict, type = 31 };

struct Text {
  std::string utf8;
  bool is_whole = true;
};

/// Reads Python's objects by their addresses, within one pass of a reader. Where an object is missing or of
/// another type, the result is empty or 0, so calls can be chained.
class Objects {
 public:
  struct Item {
    Address key = 0;
    Address value = 0;
    std::uint64_t hash = 0;  // 0 in a dict whose keys are all str.
  };

  /// Both outlive this.
  Objects(BulkReader& memory, const Layout& layout) : memory_(&memory), layout_(&layout) {}

  BulkReader& memory() const { return *memory_; }
  const Layout& layout() const { return *layout_; }

  /// The word with this index after an object's header.
  Address word(Address object, Address index) const;
  Address type_of(Address object) const;
  bool is(Address object, Kind kind) const;
  /// As in tp_name: a type that is written in C has its module before it.
  std::string name_of_type(Address type) const;
  /// Whether the object's type or one of its bases has this name.
  bool is_instance(Address object, std::string_view type_name) const;

  /// These two take the type on trust, which saves a read in the pause.
  std::optional<Text> start_of_text(Address object, Address most_letters) const;
  std::optional<std::string> bytes(Address object) const;

  std::optional<std::string> text(Address object) const;
  /// Nothing beyond 64 bits.
  std::optional<std::int64_t> integer(Address object) const;
  /// Of a list or tuple.
  std::vector<Address> elements(Address object) const;
  /// In order of insertion.
  std::vector<Item> items(Address dict) const;
  Address item(Address dict, std::string_view key) const;
  /// What an instance, a module or a class itself stores under a name. No property is run.
  Address attribute(Address object, std::string_view name) const;
  /// The words of an instance after its header, for types that do not say where their fields are.
  std::vector<Address> fields(Address object) const;

 private:
  std::uint64_t flags_of(Address type) const;
  std::vector<Item> items_of(Address keys, Address values) const;
  std::vector<Item> own_attributes(Address object) const;
  Address value_among(const std::vector<Item>& items, std::string_view key) const;

  BulkReader* memory_;
  const Layout* layout_;
};

/// Finds modules in one interpreter's sys.modules, and remembers them.
class Modules {
 public:
  /// A global variable of a module, or 0.
  Address variable(const Objects& objects, Address interpreter, const std::string& module,
                   std::string_view name);

 private:
  struct Search {
    Address module = 0;
    Address modules_then = 0;  // How many there were.
  };
  std::map<std::string, Search> searches_;
};

}  // namespace stackshot::python
