#include <json/json.h>

#include <sstream>
#include <string>

int main() {
  std::string text = "[0" + std::string(100000, ' ') + "\n";
  for (int i = 0; i < 30000; ++i) text += "// a note\n";
  std::istringstream input(text + "]");
  Json::Value root;
  input >> root;
  return root.size() == 1 ? 0 : 1;
}
