#pragma once

// RStan gives stanc a text with no file's name, without its empty lines and with its includes filled in.

#include <filesystem>
#include <set>

#include "stackshot/stan/generated_header.hpp"
#include "stackshot/support/reading_door.hpp"

namespace stackshot {

/// For each line of that text, where it came from. The model is the one file among these, or near the top of
/// these folders, that has a statement at each of the locations. Empty where none has, or two that differ.
std::vector<ModelPlace> find_rstan_lines(const std::vector<std::string>& locations,
                                         const std::set<std::filesystem::path>& paths,
                                         const ReadingDoor& door);

}  // namespace stackshot
