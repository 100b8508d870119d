#include "stackshot/knowledge/binding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "stackshot/support/pattern.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

struct KnownBinder {
  std::string_view name;
  Pattern variable;  // NAME=VALUE
  Pattern command;
  std::string_view remedy;
};

constexpr std::string_view kCpuset = "cpuset";

const auto& known_binders() {
  constexpr const char* kNone = "^$";
  static const std::array<KnownBinder, 7> binders = {{
      {"mpirun",
       {"^(OMPI_MCA_orte|PRTE_MCA_prte)_bound_at_launch=1$"},
       {R"(^(mpirun(\..*)?|orte(run|d)|prte(run|d)?)$)"},
       "Give mpirun --bind-to none, or --map-by slot:PE=N for N threads a rank."},
      {"mpiexec",
       {kNone},
       {R"(^(mpiexec(\..*)?|hydra_pmi_proxy)$)"},
       "Give mpiexec -bind-to none, or with Intel MPI set I_MPI_PIN_DOMAIN=omp."},
      {"Slurm",
       {"^SLURM_CPU_BIND_TYPE=(mask|map|rank)"},
       {"^(srun|slurmstepd)$"},
       "Give srun and sbatch --cpus-per-task=N for N threads a task."},
      {"GOMP_CPU_AFFINITY",
       {"^GOMP_CPU_AFFINITY=."},
       {kNone},
       "Unset GOMP_CPU_AFFINITY, or list more processors in it."},
      {"KMP_AFFINITY",
       {"^KMP_AFFINITY=.*(compact|explicit|scatter|balanced)"},
       {kNone},
       "Unset KMP_AFFINITY, or list more processors in it."},
      {"OMP_PLACES", {"^OMP_PLACES=."}, {kNone}, "Unset OMP_PLACES, or list more places in it."},
      {"OMP_PROC_BIND",
       {"(?i)^OMP_PROC_BIND=(true|close|spread|master|primary)"},
       {kNone},
       "Set OMP_PROC_BIND=false."},
  }};
  return binders;
}

}  // namespace

std::string processor_list(std::span<const std::uint32_t> numbers) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", numbers[first]);
    if (last > first) text += fmt::format("-{}", numbers[last]);
  }
  return text;
}

std::vector<std::uint32_t> parse_processor_list(std::string_view text) {
  constexpr std::uint32_t kMostProcessors = 8192;  // The kernel's limit.
  std::vector<std::uint32_t> numbers;
  for (const std::string_view range : split(text, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    if (ends.empty() || ends.size() > 2) return {};
    const auto first = parse_integer<std::uint32_t>(ends.front()),
               last = parse_integer<std::uint32_t>(ends.back());
    if (!first || !last || *last >= kMostProcessors || (!numbers.empty() && *first <= numbers.back()))
      return {};
    for (std::uint32_t number = *first; number <= *last; ++number) numbers.push_back(number);
  }
  return numbers;
}

std::vector<std::string> find_binders(const std::vector<std::string>& environment,
                                      const std::optional<std::string>& ancestor) {
  std::vector<std::string_view> variables;
  for (const std::string_view variable : environment) {
    if (variable.find("MP") != std::string_view::npos || variable.starts_with("SLURM_CPU") ||
        variable.starts_with("PRTE"))
      variables.push_back(variable);
  }
  std::vector<std::string> names;
  if (variables.empty() && ancestor == "") return names;
  for (const KnownBinder& binder : known_binders()) {
    const bool is_ancestor = ancestor && !ancestor->empty() && binder.command.matches(*ancestor);
    if (is_ancestor ||
        std::ranges::any_of(variables, [&](std::string_view one) { return binder.variable.matches(one); }))
      names.emplace_back(binder.name);
  }
  if (names.empty() && !ancestor) names.emplace_back(kCpuset);
  return names;
}

Binder describe_binder(const std::string& name) {
  if (name == kCpuset)
    return {"its container or batch job", "Ask for more processors there, or start fewer threads."};
  const auto known = std::ranges::find(known_binders(), name, &KnownBinder::name);
  if (known != known_binders().end()) return {name, std::string(known->remedy)};
  return {name.empty() ? "taskset, numactl or the program itself" : name, "Allow it more processors."};
}

}  // namespace stackshot
