#include <pybind11/pybind11.h>
#include <unistd.h>

struct Solver {
  long stay() const {
    char letter = 0;
    return write(1, "ready\n", 6) + read(0, &letter, 1);
  }
};

PYBIND11_MODULE(bound, module) {
  pybind11::class_<Solver>(module, "Solver").def(pybind11::init()).def("stay", &Solver::stay);
}
