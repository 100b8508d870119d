#pragma once

// What the tests of debug files have in common.

#include "harness/chain.hpp"
#include "stackshot/modules/elf_file.hpp"
#include "stackshot/support/reading_door.hpp"

namespace stackshot::test {

inline void shell(const Scratch& scratch, const std::string& script) {
  run_ok({"sh", "-ec", script}, {scratch.path()});
}

inline Sampled run_chain(const std::string& program, const Words& options = {},
                         const Words& environment = {}) {
  const Target target({program});
  return sample_chain(target.pid(), options, {"", environment});
}

/// Overwrites part of a section of the built `chain`.
inline void damage(const Scratch& scratch, const std::string& section, std::size_t offset,
                   const std::string& bytes) {
  std::string image = contents_of(scratch / "chain");
  const auto elf = ElfFile::open(open_named(scratch / "chain", false).file);
  const auto start = static_cast<std::size_t>(elf->section(section)->bytes.data() - elf->bytes().data());
  scratch.write("chain", image.replace(start + offset, bytes.size(), bytes));
}

inline std::string notes_of(const Recording& recording) {
  std::string text;
  for (const std::string& note : recording.notes) text += note + "\n";
  return text;
}

}  // namespace stackshot::test
