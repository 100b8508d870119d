#include <Eigen/SparseQR>
#include <random>
#include <vector>

int main() {
  const int rows = 2600, columns = 1050;
  std::mt19937 random(1);
  std::vector<Eigen::Triplet<double>> entries;
  for (int row = 0; row < rows; ++row) {
    for (int k = 0; k < 4; ++k) entries.emplace_back(row, random() % columns, 1.0 + random() % 9);
  }
  Eigen::SparseMatrix<double> design(rows, columns);
  design.setFromTriplets(entries.begin(), entries.end());
  Eigen::SparseQR<Eigen::SparseMatrix<double>, Eigen::COLAMDOrdering<int>> qr;
  qr.compute(design);
  return qr.info() == Eigen::Success ? 0 : 1;
}
