#include <Eigen/SparseCore>
#include <algorithm>
#include <random>

int main() {
  const int size = 50000, band = 10;
  Eigen::SparseMatrix<double> matrix(size, size), shuffled;
  for (int column = 0; column < size; ++column) {
    matrix.startVec(column);
    for (int row = column; row < std::min(size, column + band); ++row) matrix.insertBack(row, column) = 1;
  }
  matrix.finalize();
  Eigen::PermutationMatrix<Eigen::Dynamic> order(size);
  order.setIdentity();
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    std::shuffle(order.indices().begin(), order.indices().end(), random);
    shuffled = order * matrix;
  }
  return shuffled.nonZeros() == matrix.nonZeros() ? 0 : 1;
}
