#pragma once

#include <vector>

#include "stackshot/analysis/profile/profile.hpp"
#include "tables.hpp"

namespace stackshot {

/// What `report` shows under each of the likeliest settings of the page's filters, with the samples of every
/// row and part. `lines` ranks by site, and `samples` are those that its options leave with --idle.
Json prepare_screens(const Profile& lines, const std::vector<Id>& samples, PageTables& tables);

}  // namespace stackshot
