#include "row_titles.hpp"

#include <algorithm>

#include "stackshot/analysis/screen/parts.hpp"
#include "stackshot/support/text.hpp"
#include "stackshot/views/formats/labels.hpp"

namespace stackshot {
namespace {

/// Less of a line of source than this says nothing.
constexpr std::size_t kLeastSource = 30;

RowTitle site_title(const Profile& profile, Id id, std::string_view name, bool is_line) {
  const Site& site = profile.sites[id];
  RowTitle title{.name = bounded_name(profile, name), .is_mine = site.mine};
  if (is_line) {
    title.place = bounded_name(profile, profile.place_of(site)) + " ";
    title.source = printable(profile.source_of(site));
  } else if (is_named(profile, site)) {
    title.module = printable(profile.module_of(site));
  }
  return title;
}

}  // namespace

RowTitle title_of(const Profile& profile, const ScreenRow& row) {
  return row.site ? site_title(profile, *row.site, row.label, row.is_line)
                  : RowTitle{.name = printable(row.label)};
}

RowTitle title_of(const Profile& profile, const WaitRow& row) {
  if (!row.site) return {.name = printable(row.label)};
  const Site& site = profile.sites[*row.site];
  return site_title(profile, *row.site, profile.name_of(site), site.file.has_value());
}

RowTitles::RowTitles(const std::vector<RowTitle>& titles, std::size_t indent, std::size_t width)
    : indent_(indent), room_(width - indent) {
  for (const RowTitle& title : titles) {
    ++uses_[title.place + without_scopes(title)];
    const std::size_t used = columns(title.place + title.name);
    if (!title.source.empty() && 2 * used <= std::min(room_, kPipedWidth))
      source_column_ = std::max(source_column_, used);
  }
}

std::string RowTitles::without_scopes(const RowTitle& title) const {
  const std::string name = clip_start(title.name, room_ - std::min(room_, columns(title.place)));
  return !name.empty() && title.name.ends_with(name) ? name : title.name;
}

void RowTitles::print(TextLines& out, const std::string& numbers, const RowTitle& title) const {
  std::string name = without_scopes(title);
  if (const auto uses = uses_.find(title.place + name); uses != uses_.end() && uses->second > 1)
    name = title.name;
  const std::size_t used = columns(title.place + name);
  const Ink source_ink = title.is_mine ? Ink::strong : Ink::faint;
  if (used > room_) {
    out.wrapped(numbers + title.place + name);
  } else {
    std::vector<TextLines::Span> spans = {
        {numbers}, {title.place, title.is_mine ? Ink::place : Ink::faint}, {name}};
    if (!title.module.empty() && used + columns(title.module) + 3 <= room_)
      spans.push_back({" (" + title.module + ")", Ink::faint});
    const std::size_t start = std::max(used, source_column_) + 2;
    const bool has_source =
        !title.source.empty() && start + std::min(columns(title.source), kLeastSource) <= room_;
    if (has_source) spans.insert(spans.end(), {{std::string(start - used, ' ')}, {title.source, source_ink}});
    out.line(spans);
    if (has_source) return;
  }
  if (!title.source.empty()) out.line({{std::string(indent_ + 2, ' ')}, {title.source, source_ink}});
}

}  // namespace stackshot
