// The shape of a hanging net: a grid of masses on springs, above a floor.
#include <IpIpoptApplication.hpp>
#include <IpTNLP.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

using Ipopt::Index;
using Ipopt::Number;

struct Spring {
  Index a, b;
};

class Net : public Ipopt::TNLP {
 public:
  explicit Net(int side) : side_(side) {
    for (int row = 0; row < side; ++row) {
      for (int column = 0; column < side; ++column) {
        const Index node = row * side + column;
        if (column + 1 < side) springs_.push_back({node, node + 1});
        if (row + 1 < side) springs_.push_back({node, node + side});
      }
    }
  }

  bool get_nlp_info(Index& n, Index& m, Index& nnz_jac, Index& nnz_h, IndexStyleEnum& style) override {
    n = side_ * side_;
    m = nnz_jac = 0;
    nnz_h = n + Index(springs_.size());
    style = C_STYLE;
    return true;
  }
  bool get_bounds_info(Index n, Number* low, Number* high, Index, Number*, Number*) override {
    for (Index i = 0; i < n; ++i) {
      const bool edge = i < side_ || i % side_ == 0;
      low[i] = edge ? 0 : -3 + std::sin(0.05 * i);
      high[i] = edge ? 0 : 1e20;
    }
    return true;
  }
  bool get_starting_point(Index n, bool, Number* x, bool, Number*, Number*, Index, bool, Number*) override {
    std::fill(x, x + n, 0.0);
    return true;
  }
  bool eval_f(Index n, const Number* x, bool, Number& energy) override {
    energy = 0;
    for (Index i = 0; i < n; ++i) energy += 0.01 * x[i];
    for (const Spring& s : springs_) energy += std::cosh(x[s.a] - x[s.b]);
    return true;
  }
  bool eval_grad_f(Index n, const Number* x, bool, Number* gradient) override {
    std::fill(gradient, gradient + n, 0.01);
    for (const Spring& s : springs_) {
      gradient[s.a] += std::sinh(x[s.a] - x[s.b]);
      gradient[s.b] -= std::sinh(x[s.a] - x[s.b]);
    }
    return true;
  }
  bool eval_g(Index, const Number*, bool, Index, Number*) override { return true; }
  bool eval_jac_g(Index, const Number*, bool, Index, Index, Index*, Index*, Number*) override { return true; }
  bool eval_h(Index n, const Number* x, bool, Number factor, Index, const Number*, bool, Index count,
              Index* rows, Index* columns, Number* values) override {
    if (values == nullptr) {
      for (Index i = 0; i < n; ++i) rows[i] = columns[i] = i;
      for (size_t k = 0; k < springs_.size(); ++k)
        rows[n + k] = springs_[k].b, columns[n + k] = springs_[k].a;
      return true;
    }
    std::fill(values, values + count, 0.0);
    for (size_t k = 0; k < springs_.size(); ++k) {
      const Spring& s = springs_[k];
      const double stiffness = factor * std::cosh(x[s.a] - x[s.b]);
      values[s.a] += stiffness;
      values[s.b] += stiffness;
      values[n + slot_of(s.a, s.b)] -= stiffness;
    }
    return true;
  }
  void finalize_solution(Ipopt::SolverReturn, Index, const Number*, const Number*, const Number*, Index,
                         const Number*, const Number*, Number energy, const Ipopt::IpoptData*,
                         Ipopt::IpoptCalculatedQuantities*) override {
    std::printf("energy %.6f\n", energy);
  }

 private:
  long slot_of(Index a, Index b) const {
    auto found =
        std::find_if(springs_.begin(), springs_.end(), [&](Spring s) { return s.a == a && s.b == b; });
    return found - springs_.begin();
  }

  int side_;
  std::vector<Spring> springs_;
};

int main() {
  Ipopt::SmartPtr<Ipopt::IpoptApplication> solver = IpoptApplicationFactory();
  solver->Options()->SetIntegerValue("print_level", 0);
  solver->Options()->SetStringValue("sb", "yes");
  solver->Initialize();
  return solver->OptimizeTNLP(new Net(120));
}
