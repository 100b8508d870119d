#pragma once

#include <vector>

#include "stackshot/analysis/profile/profile.hpp"
#include "tables.hpp"

namespace stackshot {

/// What `report` shows under each of the likeliest settings of the page's filters, with the samples of every
/// row and part. `lines` ranks by site, and `samples` are those that its options leave with --idle. `is_part`
/// where the page holds only some of the job's ranks.
Json prepare_screens(const Profile& lines, const std::vector<Id>& samples, bool is_part, PageTables& tables);

}  // namespace stackshot
