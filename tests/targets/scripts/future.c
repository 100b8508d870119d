// Passes for a Python that has yet to be released.

void await_line(void);

const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[4096];
char PyCode_Type[512];

__attribute__((noinline)) int _PyEval_EvalFrameDefault(void) {
  await_line();
  return 0;
}

int main(void) { return _PyEval_EvalFrameDefault(); }
