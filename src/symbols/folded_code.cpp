#include "stackshot/symbols/folded_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "stackshot/debuginfo/debug_info.hpp"
#include "stackshot/debuginfo/demangle.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostNamed = 3;
constexpr std::size_t kLongestName = 80;

std::string shortened(const std::string& name) {
  return name.size() > kLongestName ? name.substr(0, kLongestName) + "..." : name;
}

std::string and_more(std::size_t all) {
  return all > kMostNamed ? fmt::format(" and {} more", all - kMostNamed) : "";
}

}  // namespace

std::string_view called_among(std::span<const std::string_view> symbols, const SourceFrame& callee) {
  const auto is_called = [&](std::string_view symbol) { return is_symbol_of(symbol, callee); };
  return std::ranges::count_if(symbols, is_called) == 1 ? *std::ranges::find_if(symbols, is_called) : "";
}

void FoldedDoubts::add(Id stack, const std::string& shown, std::span<const std::string_view> symbols) {
  Doubt& doubt = by_name_[shown];
  doubt.stacks.insert(stack);
  if (!doubt.others.empty()) return;
  std::size_t others = 0;
  for (const std::string_view symbol : symbols) {
    if (is_symbol_of(symbol, {.name = shown}) || ++others > kMostNamed) continue;
    doubt.others += (others > 1 ? ", " : "") + shortened(readable(symbol));
  }
  doubt.others += and_more(others);
}

std::string FoldedDoubts::note(const Recording& recording) const {
  if (by_name_.empty()) return "";
  std::vector<std::size_t> samples(recording.stacks.size());
  for (const Sample& sample : recording.samples) ++samples[sample.stack];
  std::multimap<std::size_t, std::string, std::greater<>> clauses;
  for (const auto& [name, doubt] : by_name_) {
    std::size_t count = 0;
    for (const Id stack : doubt.stacks) count += samples[stack];
    clauses.emplace(count, fmt::format("{} may be {}", shortened(name), doubt.others));
  }
  std::string list;
  for (std::size_t named = 0; const auto& [count, clause] : clauses) {
    if (++named <= kMostNamed) list += (named > 1 ? "; " : "") + clause;
  }
  return fmt::format(
      "Identical functions were folded into one, and their callers do not tell which ran: {}{}. Link without "
      "--icf, or compile with -fno-ipa-icf, to keep them apart.",
      list, clauses.size() > kMostNamed ? ";" + and_more(clauses.size()) : "");
}

}  // namespace stackshot
