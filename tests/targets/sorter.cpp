// Busy in many different places, in its own code and in the C and C++ libraries.

#include <algorithm>
#include <map>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "target.hpp"

int main() {
  ready();
  for (std::mt19937 random(1);;) {
    std::map<std::string, int> counts;
    std::vector<std::string> words;
    for (int at = 0; at < 1000; ++at) {
      std::ostringstream word;
      word << "a number that needs the heap " << static_cast<double>(random()) / 7;
      words.push_back(word.str());
      ++counts[words.back()];
    }
    std::sort(words.begin(), words.end());
  }
}
