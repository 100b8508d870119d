#include <json/json.h>

#include <string>
#include <utility>

int main() {
  Json::Value pending;
  for (int i = 0; i < 2000; ++i) pending[0]["item" + std::to_string(i)]["weight"] = i;
  for (int step = 0; step < 2500; ++step) {
    Json::Value job;
    pending.removeIndex(pending.size() - 1, &job);
    job["step"] = step;
    pending.append(std::move(job));
  }
  return pending.size() == 1 ? 0 : 1;
}
