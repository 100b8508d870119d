// Integrates a family of curves by Gauss-Legendre quadrature.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

struct Node {
  double place;
  double weight;
};

std::vector<Node> gauss_nodes(int n) {
  std::vector<Node> nodes;
  for (int i = 0; i < n; ++i) {
    double x = std::cos(M_PI * (i + 0.75) / (n + 0.5)), slope = 0;
    for (int step = 0; step < 4; ++step) {
      double before = 1, now = x;
      for (int j = 2; j <= n; ++j) now = ((2 * j - 1) * x * now - (j - 1) * std::exchange(before, now)) / j;
      slope = n * (x * now - before) / (x * x - 1);
      x -= now / slope;
    }
    nodes.push_back({x, 2 / ((1 - x * x) * slope * slope)});
  }
  return nodes;
}

double integrate(double width, int points) {
  const std::vector<Node> nodes = gauss_nodes(points);
  double sum = 0;
  for (const Node& node : nodes) sum += node.weight * std::exp(-node.place * node.place / width);
  return sum;
}

int main(int argc, char** argv) {
  const int points = argc > 1 ? std::atoi(argv[1]) : 400;
  double total = 0;
  for (int curve = 1; curve <= 600; ++curve) total += integrate(0.01 * curve, points);
  std::printf("%.6f\n", total);
}
