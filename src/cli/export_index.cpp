#include "export_index.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "stackshot/knowledge/command_lines.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/support/privacy.hpp"
#include "stackshot/support/reading_door.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/support/writing_door.hpp"
#include "stackshot/views/formats/labels.hpp"
#include "stackshot/views/html/html.hpp"

namespace stackshot::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostPageBytes = std::size_t{1} << 30;

fs::path beside(fs::path recording, const std::string& extension) {
  if (recording.extension() == ".zst") recording.replace_extension();
  if (recording.extension() == ".shot") recording.replace_extension();
  return recording += extension;
}

bool is_report_page(int file) { return is_report_html(read_all(file, kMostPageBytes).value_or("")); }

std::string text_beside(const fs::path& file) {
  return read_all(open_named(file, false).file.get(), kMostPageBytes).value_or("");
}

/// With no link in its folder's path. Its own name is ours to choose, so a link there is not followed.
fs::path in_real_folder(const fs::path& page) {
  return fs::weakly_canonical(page.parent_path()) / page.filename();
}

/// NAME.html. Each choice of options has a page of its own, so that one index does not change another's.
fs::path page_for(const fs::path& recording, const std::string& options, std::set<fs::path>& taken) {
  const std::string variant = options.empty() ? "" : fmt::format(".{:08x}", checksum(options));
  for (int number = 1;; ++number) {
    const std::string ending = variant + (number == 1 ? "" : fmt::format(".{}", number)) + ".html";
    fs::path page = beside(fs::absolute(recording), ending);
    if (taken.insert(in_real_folder(page)).second) return page;
  }
}

/// Throws Error where something else has the page's name.
bool needs_writing(const fs::path& page, const fs::path& index, const std::string& path,
                   const Recording& recording, const std::string& options) {
  if (in_real_folder(page) != index) {
    if (!fs::exists(page)) return true;
    const std::string text = text_beside(page);
    if (is_report_html(text)) return !is_report_of(text, recording, options);
  }
  throw Error(fmt::format("{} is taken by another page, so {} gets no report", page.string(), path),
              "Rename one of the two.");
}

/// A text report or a graph names its program and its time. One that does not is left from another recording.
bool tells_of(const fs::path& file, const Profile& profile, const IndexEntry& entry) {
  if (profile.counted.empty()) return fs::exists(file);
  const std::string text = replace_each(text_beside(file), {{"&#45;", "-"}});
  const std::string title = profile_title(profile);
  return text.find(split(title, ',').front()) != std::string::npos &&
         text.find(duration_text(entry.seconds)) != std::string::npos;
}

void warn(const Error& error) { tell(fmt::format("warning: {}", error.what()), error.remedy()); }

}  // namespace

std::string export_index(const std::vector<std::string>& recordings, const std::string& output,
                         const Selection& selection, const std::string& options,
                         const std::function<std::string(const Profile&)>& report) {
  const fs::path index = fs::weakly_canonical(fs::absolute(output));
  const auto from_index = [&](const fs::path& path) {
    return fs::proximate(fs::absolute(path), index.parent_path()).string();
  };

  std::map<fs::path, std::size_t> uses_of_name;
  for (const std::string& path : recordings) ++uses_of_name[beside(path, "").filename()];
  std::set<fs::path> pages;
  std::vector<IndexEntry> entries;
  for (const std::string& path : recordings) {
    const fs::path name = beside(path, "").filename();
    IndexEntry& entry =
        entries.emplace_back(IndexEntry{.name = uses_of_name[name] == 1 ? name.string() : from_index(path)});
    const SeparateInputs inputs;
    Recording recording;
    try {
      recording = load(path);
    } catch (const Error& error) {
      warn(error);
      entry.problem = error.what();
      continue;
    }
    screen_command_lines(recording);
    const Profile profile = analyze(recording, selection);
    summarize(profile, entry);
    try {
      const fs::path page = page_for(path, options, pages);
      if (needs_writing(page, index, path, recording, options))
        write_atomically({page, is_report_page}, report(profile));
      entry.report = from_index(page);
    } catch (const Error& error) {
      warn(error);
    }
    for (const auto& [label, file] :
         {std::pair("text", beside(path, ".txt")), {"graph", beside(path, ".svg")}}) {
      if (options.empty() && tells_of(file, profile, entry)) entry.files.push_back({label, from_index(file)});
    }
    entry.files.push_back({"recording", from_index(path)});
  }
  if (std::ranges::none_of(entries, [](const IndexEntry& entry) { return entry.problem.empty(); })) {
    throw Error("there is no readable recording to list", "Name recordings that `stackshot record` wrote.");
  }
  return index_html(std::move(entries));
}

}  // namespace stackshot::cli
