#pragma once

// Parts of the page's data. share/report/data.js describes each.

#include "tables.hpp"

namespace stackshot {

// All that no filter can change is decided here, for a profile that ranks by site.
Json page_places(const Profile& lines, const Places& places, const PageTables& tables);
Json page_paths(const Profile& lines, const Places& places, PageTables& tables);

/// What is said of the run as a whole. `is_part` says that the page holds only some of its ranks.
Json whole_run(const Profile& shown, const Places& places, bool is_part, PageTables& tables);

}  // namespace stackshot
