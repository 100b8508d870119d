#include "harness/analysed.hpp"

#include <stdexcept>

#include "stackshot/views/text/text.hpp"

namespace stackshot::test {

Analysed::Analysed(const Synthetic& synthetic, const Selection& selection)
    : Analysed(synthetic.build(), selection) {}

Analysed::Analysed(Recording given, const Selection& selection)
    : recording(std::move(given)), profile(analyze(recording, selection)) {}

Row Analysed::row(const std::string& place_or_name) const {
  std::vector<Row> rows = rank_sites(profile);
  std::erase_if(rows, [&](const Row& row) {
    return place(row.site) != place_or_name && name(row.site) != place_or_name;
  });
  if (rows.size() != 1) throw std::runtime_error(counted(rows.size(), "row") + " for " + place_or_name);
  return rows.front();
}

std::string Analysed::report(const TextStyle& style) const { return report_text(profile, style, "app.shot"); }

}  // namespace stackshot::test
