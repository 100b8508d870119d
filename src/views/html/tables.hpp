#pragma once

// The tables that all parts of the page's data refer to. share/report/data.js describes them.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stackshot/analysis/screen/places.hpp"
#include "stackshot/support/interner.hpp"
#include "stackshot/support/json.hpp"

namespace stackshot {

class PageTables {
 public:
  /// `exported` ranks as the export was told to, and its sites keep their ids. `lines` ranks by site.
  /// `samples` are all that the page holds.
  PageTables(const Profile& exported, const Profile& lines, std::vector<Id> samples);

  /// In the order that sets count in, where those of one path are together.
  const std::vector<Id>& samples() const { return samples_; }

  Id text(std::string_view raw);
  Id set(const std::vector<Id>& samples);

  // The page's site for one of `lines`, for its function, and for what only a screen names.
  Id line(Id site) const { return first_line_ + site; }
  Id function(Id site) const { return function_of_line_[site]; }
  /// The line, where a reader is told of a place by its line, and else the function.
  Id place(const Places& places, Id place) const {
    return places.is_line(place) ? line(place) : function(place);
  }
  Id label(const std::string& name);

  void write(Json& data) const;

 private:
  /// Gives the site of each frame.
  std::vector<Id> add_code(const Profile& profile);
  void add_owners(const Profile& profile);
  Id add_name(std::string_view ranking, std::string_view name, std::string_view place);

  std::vector<Id> samples_;
  std::vector<std::optional<Id>> place_of_sample_;
  std::vector<std::string> texts_;
  std::map<std::string, Id, std::less<>> known_texts_;
  std::vector<std::vector<Id>> sets_;
  Interner<std::vector<Id>> known_sets_;
  std::vector<Json> sites_;
  std::map<std::string, Id> labels_;
  std::map<std::string, std::vector<Id>> site_of_frame_, site_of_thread_;  // By ranking.
  Id first_line_ = 0;
  std::vector<Id> function_of_line_;
};

std::string ranking_name(RankBy by);

}  // namespace stackshot
