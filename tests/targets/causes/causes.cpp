// Each known cause in a function shows_NAME, and something like it that is innocent in misses_NAME.

#include <fcntl.h>
#include <unistd.h>

#include <Eigen/SparseCore>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iostream>
#include <random>
#include <regex>
#include <vector>

#include "timer.h"

#define CASE extern "C" [[gnu::noinline]] void

namespace {

volatile double sink;
volatile int many = 20'000;
volatile double base = 1.000001;

struct Shape {
  virtual ~Shape() = default;
  virtual int sides() const { return 0; }
};
struct Polygon : Shape {};
struct Square : Polygon {
  int sides() const override { return 4; }
};
Square square;
Shape* volatile shape = &square;

[[gnu::noinline]] int checked(int number) {
  if (number % 2 != 0) throw number;
  return number;
}

[[gnu::noinline]] double work(int steps) {
  double sum = 0;
  for (int step = 0; step < steps; ++step) sum += std::sqrt(step + base);
  return sum;
}

}  // namespace

CASE shows_sparse() {
  Eigen::SparseMatrix<double> matrix(2000, 2000);
  matrix.reserve(Eigen::VectorXi::Constant(2000, 1));
  for (int i = 0; i < 6000; ++i) matrix.insert(i / 2000, i * 7 % 2000) = 1;  // @sparse
}
CASE misses_sparse() {
  Eigen::SparseMatrix<double> matrix(2000, 2000);
  matrix.reserve(Eigen::VectorXi::Constant(2000, 3));
  for (int i = 0; i < 6000; ++i) matrix.insert(i / 2000, i * 7 % 2000) = 1;
}

CASE shows_growth() {
  for (int i = 0; i < many; ++i) {
    std::vector<int> few;
    for (int k = 0; k < 9; ++k) few.push_back(k);  // NOLINT(performance-inefficient-vector-operation) @growth
    sink = few[3];
  }
}
CASE misses_growth() {
  for (int i = 0; i < many; ++i) {
    std::vector<int> few;
    few.reserve(9);
    for (int k = 0; k < 9; ++k) few.push_back(k);
    sink = few[3];
  }
}

CASE shows_reserve() {
  std::vector<double> all;
  for (int i = 0; i < many / 2; ++i) {
    all.reserve(all.size() + 1);  // @reserve
    all.push_back(i);
  }
}
CASE misses_reserve() {
  std::vector<double> all;
  all.reserve(20'000);
  for (int i = 0; i < many; ++i) all.push_back(i);
  sink = all[5];
}

CASE shows_erase() {
  std::vector<int> queue(20'000);
  while (!queue.empty()) queue.erase(queue.begin());  // @erase
}
CASE misses_erase() {
  static std::vector<int> from(20'000), to(20'000);
  for (int i = 0; i < many / 20; ++i) std::move(from.begin(), from.end() - i, to.begin());
}

CASE shows_flush() {
  static std::ofstream out("flushed");
  for (int i = 0; i < many / 20; ++i) out << "line" << std::endl;  // NOLINT(performance-avoid-endl) @flush
}
CASE misses_flush() {
  static std::ofstream out("buffered");
  for (int i = 0; i < many; ++i) out << i << '\n';
  out.flush();
}

CASE shows_write() {
  static const int file = open("written", O_CREAT | O_WRONLY, 0600);
  for (int i = 0; i < many / 20; ++i) sink = static_cast<double>(write(file, "line\n", 5));  // @write
}
CASE misses_write() {
  static const int file = open("written", O_CREAT | O_WRONLY, 0600);
  static const std::string block(1 << 16, 'x');
  lseek(file, 0, SEEK_SET);
  for (int i = 0; i < many / 1000; ++i) sink = static_cast<double>(write(file, block.data(), block.size()));
}

CASE shows_read() {
  static const int file = open("written", O_RDONLY);
  char byte = 0;
  lseek(file, 0, SEEK_SET);
  for (int i = 0; i < many / 4; ++i) sink = static_cast<double>(read(file, &byte, 1));  // @read
}
CASE misses_read() {
  static const int file = open("written", O_RDONLY);
  static std::string block(1 << 16, 'x');
  lseek(file, 0, SEEK_SET);
  while (read(file, block.data(), block.size()) > 0) sink = block[0];
}

CASE shows_cin() {
  if (std::freopen("written", "r", stdin) == nullptr) std::abort();
  std::cin.clear();
  for (std::string word; std::cin >> word;) sink = word[0];  // @cin
}
CASE misses_cin() {
  std::ifstream in("written");
  for (std::string word; in >> word;) sink = word[0];
}

CASE shows_regex() {
  for (int i = 0; i < many / 200; ++i) sink = std::regex_match("a1", std::regex("[a-z]+[0-9]*"));  // @regex
}
CASE misses_regex() {
  static const std::regex word("[a-z]+[0-9]*");
  for (int i = 0; i < many / 20; ++i) sink = std::regex_match("abcdef123", word);
}

CASE shows_exceptions() {
  for (int i = 0; i < many / 20; ++i) {
    try {
      sink = checked(i);
    } catch (int) {
      sink = 0;
    }
  }
}
CASE misses_exceptions() {
  try {
    sink = work(many * 50) + checked(many + 1);
  } catch (int) {
    sink = 0;
  }
}

CASE shows_cast() {
  for (int i = 0; i < many; ++i) sink = dynamic_cast<Polygon*>(shape) != nullptr;  // @cast
}
CASE misses_cast() {
  const auto* polygon = dynamic_cast<Polygon*>(shape);
  for (int i = 0; i < many; ++i) sink = polygon->sides();
}

CASE shows_seed() {
  for (int i = 0; i < many / 20; ++i) {
    std::random_device device;  // @seed
    sink = device();
  }
}
CASE misses_seed() {
  static std::mt19937 generator(std::random_device{}());
  for (int i = 0; i < many; ++i) sink = static_cast<double>(generator());
}

char text[20'001];

CASE shows_strlen() {
  std::memset(text, 'a', sizeof text - 1);
  for (std::size_t i = 0; i < strlen(text); ++i) {  // @strlen
    text[i] ^= 2;
  }
}
CASE misses_strlen() {
  for (int i = 0; i < many; ++i) sink = static_cast<double>(strlen(text + i));
}

CASE shows_pow() {
  for (int i = 0; i < many; ++i) sink = std::pow(base + i, 3.0);  // @pow
}
CASE misses_pow() {
  for (int i = 0; i < many; ++i) sink = std::pow(base + i, 3.5);
}

CASE shows_complex() {
  for (int i = 0; i < many; ++i)
    sink = (std::complex(+base, 1.0) / std::complex(+base, 1.0 * i)).real();  // @complex
}
CASE misses_complex() {
  for (int i = 0; i < many; ++i) sink = (std::complex(+base, 1.0) / (base + i)).real();
}

int main() {
  for (const auto run :
       {shows_sparse,     misses_sparse,     shows_growth, misses_growth, shows_reserve, misses_reserve,
        shows_erase,      misses_erase,      shows_flush,  misses_flush,  shows_write,   misses_write,
        shows_read,       misses_read,       shows_cin,    misses_cin,    shows_regex,   misses_regex,
        shows_exceptions, misses_exceptions, shows_cast,   misses_cast,   shows_seed,    misses_seed,
        shows_strlen,     misses_strlen,     shows_pow,    misses_pow,    shows_complex, misses_complex}) {
    for (start_span(); is_over == 0;) run();
  }
}
