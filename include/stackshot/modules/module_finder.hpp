#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "stackshot/modules/elf_file.hpp"
#include "stackshot/process/process_view.hpp"

namespace stackshot {

/// A program or library that some process has loaded. It stays readable after that process has exited.
struct LoadedModule {
  std::string path;              // As the process knows it, or a name in brackets.
  std::unique_ptr<ElfFile> elf;  // Null for code that has no ELF file, such as a JIT's.
  std::string function;          // Where the module is one function that a JIT has named, that name.
  bool is_program = false;
  ReadingDoor door;  // To the files that it, or a script that it runs, names.
};

struct PlacedModule {
  std::shared_ptr<const LoadedModule> module;
  Address bias = 0;  // An address in the process, less the same address in the module.
};

/// Where the first byte of a mapping's file is mapped, or 0.
Address file_start(const Mapping& mapping, const std::vector<Mapping>& all);

/// Whether the process's memory holds this file at this place.
bool is_loaded_at(const ElfFile& elf, Address bias, const ProcessView& process);

/// Finds the file behind a mapping, and shares it among the processes that map it.
class ModuleFinder {
 public:
  PlacedModule find(const ProcessView& process, const Mapping& mapping, const std::vector<Mapping>& all);

 private:
  PlacedModule find_file(const ProcessView& process, const Mapping& mapping, const std::vector<Mapping>& all);

  // A module is closed once no process maps it and no held sample is in it.
  // Processes with different rights share none.
  std::map<std::tuple<dev_t, ino_t, std::string, std::string>, std::weak_ptr<const LoadedModule>> known_;
};

}  // namespace stackshot
