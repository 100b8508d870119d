// A program that has Python inside it, and runs the file that it is given.

#include <Python.h>

__attribute__((noinline)) int run_script(const char* path) {
  const int status = PyRun_SimpleFile(fopen(path, "r"), path);  // @run_script
  return Py_FinalizeEx() + status;
}

int main(int argc, char** argv) {
  Py_Initialize();
  return run_script(argv[argc - 1]) != 0;  // @main
}
