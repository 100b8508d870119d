#pragma once

// Reading what `report --json` prints.

#include <cstdint>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

#include "harness/child.hpp"

namespace stackshot::test {

inline nlohmann::json json_from(const Words& arguments, const Setting& setting = {}) {
  return nlohmann::json::parse(run_ok(
      stackshot(Words{arguments[0], "--json"} + Words(arguments.begin() + 1, arguments.end())), setting));
}

/// The one site on this line of a file whose path has this end. Throws unless there is exactly one.
inline nlohmann::json site_at(const nlohmann::json& report, const std::string& file, std::uint32_t line) {
  nlohmann::json found = nlohmann::json::array();
  for (const nlohmann::json& site : report.at("sites")) {
    if (site["line"] == line && site["file"].get<std::string>().ends_with(file)) found.push_back(site);
  }
  if (found.size() != 1)
    throw std::runtime_error("not one site at " + file + ":" + std::to_string(line) + " in " + report.dump());
  return found[0];
}

}  // namespace stackshot::test
