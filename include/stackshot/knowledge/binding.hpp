#pragma once

// Those who choose a job's processors.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace stackshot {

/// As in "0-3,8". The numbers are ascending.
std::string processor_list(std::span<const std::uint32_t> numbers);
/// Empty where the text is no such list.
std::vector<std::uint32_t> parse_processor_list(std::string_view text);

/// For Process::bound_by. `ancestor` is as less_bound_ancestor() gives it.
std::vector<std::string> find_binders(const std::vector<std::string>& environment,
                                      const std::optional<std::string>& ancestor);

struct Binder {
  std::string who;     // It fits after "bound by".
  std::string remedy;  // A sentence.
};

/// For an entry of Process::bound_by, or for "" where there is none.
Binder describe_binder(const std::string& name);

}  // namespace stackshot
