// The rankings that fold nothing: --all and --by.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "parts.hpp"
#include "stackshot/support/files.hpp"

namespace stackshot {
namespace {

std::size_t rows_that_fit(const TextLines& out, const TextLines& footer, std::size_t all,
                          std::size_t lines_per_row) {
  const std::size_t fitting =
      (kScreenHeight - std::min(kScreenHeight - 2, out.height() + footer.height() + 4)) / lines_per_row;
  return std::min(all, out.style().top.value_or(out.style().unfolded ? all : fitting));
}

void print_end(TextLines& out, const TextLines& footer, std::size_t indent, std::size_t left_out) {
  print_left_out(out, indent, left_out);
  if (footer.height() > 0) out.line();
  out.append(footer);
}

/// A compiler's command line is long, and only the file in it matters. So options go first, then folders,
/// then words that name no file.
std::string command_text(const Process& process, std::size_t room) {
  std::vector<std::string> words = process.arguments;
  if (words.empty()) return process.command;
  words[0] = base_name(words[0]);
  const auto fits = [&] { return columns(joined(words, " ")) <= room; };
  const auto drop = [&](auto is_minor) {
    if (fits()) return;
    std::vector<std::string> kept = {words[0]};
    for (std::size_t index = 1; index < words.size(); ++index) {
      const std::string word = is_minor(index) ? "..." : words[index];
      if (word != "..." || kept.back() != "...") kept.push_back(word);
    }
    words = std::move(kept);
  };
  drop([&](std::size_t index) {
    constexpr std::array kWithValue = {"-o",          "-I",      "-D",       "-isystem",  "-MD",
                                       "-MF",         "-MT",     "-dumpdir", "-dumpbase", "-dumpbase-ext",
                                       "-imultiarch", "-iprefix"};
    return words[index].starts_with('-') ||
           std::ranges::find(kWithValue, words[index - 1]) != kWithValue.end();
  });
  drop([&](std::size_t index) { return base_name(words[index]).find('.') == std::string::npos; });
  if (!fits()) {
    for (std::string& word : words) word = std::string(base_name(word));
  }
  return joined(words, " ");
}

}  // namespace

std::string owner_label(const Recording& recording, const OwnerRow& row, std::size_t room) {
  if (row.thread) return threads_text(recording, {*row.thread});
  const Process& process = recording.processes[row.process];
  const std::string which =
      process.rank ? fmt::format(" (rank {})", *process.rank) : fmt::format(" (pid {})", process.pid);
  room -= std::min(room / 2, which.size());
  return clip(command_text(process, room), room) + which;
}

void print_owners(TextLines& out, const Profile& profile) {
  TextLines footer(out.style());
  if (out.style().unfolded) print_idle(footer, profile, idle_rows(profile));
  const std::vector<OwnerRow> rows = rank_owners(profile, *profile.selection.owner);
  const std::size_t shown = rows_that_fit(out, footer, rows.size(), 1);
  const std::string heading = share_heading(profile) + " seconds  ";
  out.line();
  out.line(heading + (profile.selection.owner == Owner::process ? "process" : "thread"), Ink::faint);
  for (std::size_t index = 0; index < shown; ++index) {
    out.line({{fmt::format("{}{:8.2f}  ", share_columns(rows[index].share), rows[index].seconds)},
              {owner_label(profile.recording, rows[index], out.style().width - heading.size())}});
  }
  print_end(out, footer, heading.size(), rows.size() - shown);
}

void print_plain_list(TextLines& out, const Profile& profile, const Profile& thread_time) {
  TextLines footer(out.style());
  if (out.style().unfolded) print_idle(footer, profile, idle_rows(profile));
  const bool has_both = is_parallel(profile) && !thread_time.wall;
  std::vector<Row> rows = rank_sites(profile);
  std::vector<Share> others(profile.sites.size());
  if (has_both) {
    const std::vector<Row> by_thread_time = rank_sites(thread_time);
    for (const Row& row : by_thread_time) others[row.site] = row.share;
    add_missing_rows(rows, profile, by_thread_time);
  }
  const std::size_t all = rows.size();
  const std::size_t ranks = profile.weight_by_rank.size();
  rows.resize(rows_that_fit(out, footer, all, ranks >= kManyRanks ? 3 : ranks > 1 ? 2 : 1));

  std::vector<Id> sites;
  sites.reserve(rows.size());
  for (const Row& row : rows) sites.push_back(row.site);
  const std::string heading =
      fmt::format("{}  hits  self  {}", share_heading(profile), has_both ? "share  " : "");
  const SiteColumns site_columns(profile, sites, out.style().width - heading.size());
  out.line();
  out.line(heading + std::array{"site", "function", "module", "address"}.at(
                         static_cast<std::size_t>(profile.selection.by)),
           Ink::faint);
  for (const Row& row : rows) {
    const std::string other = has_both ? fmt::format("{:>4}%  ", points(others[row.site].value)) : "";
    out.line(site_columns.after(
        {{fmt::format("{}{:6}{:6}  {}", share_columns(row.share), row.share.hits, row.self.hits, other)}},
        row.site));
    if (const auto spread = row.traces.empty() ? std::nullopt : spread_over_ranks(profile, row.traces)) {
      for (const std::string& line : spread_lines(*spread))
        out.line(std::string(heading.size() + 2, ' ') + line, Ink::plain);
    }
  }
  print_end(out, footer, heading.size(), all - rows.size());
}

}  // namespace stackshot
