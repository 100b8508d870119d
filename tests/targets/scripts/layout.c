// Prints the offsets that a Python's own headers give, in the order of the fields of python::Layout.

#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>

#if PY_MINOR_VERSION >= 13
#include <internal/pycore_object.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define AT(type, field) printf("%zu ", offsetof(type, field))
#define IS(value) printf("%zu ", (size_t)(value))

static void threads(void) {
  AT(_PyRuntimeState, interpreters.head);
  AT(PyInterpreterState, next);
#if PY_MINOR_VERSION >= 12
  AT(PyInterpreterState, ceval.gil);
#else
  AT(_PyRuntimeState, ceval.gil);
#endif
#if PY_MINOR_VERSION >= 11
  AT(PyInterpreterState, threads.head);
#else
  AT(PyInterpreterState, tstate_head);
#endif
  AT(PyThreadState, next);
  AT(PyThreadState, thread_id);
#if PY_MINOR_VERSION >= 13
  AT(PyThreadState, current_frame), IS(0), IS(0);
#elif PY_MINOR_VERSION >= 11
  AT(PyThreadState, cframe), AT(_PyCFrame, current_frame), AT(_PyCFrame, previous);
#else
  AT(PyThreadState, frame), IS(0), IS(0);
#endif
}

static void frames(void) {
#if PY_MINOR_VERSION >= 13
  AT(_PyInterpreterFrame, previous), AT(_PyInterpreterFrame, f_executable),
      AT(_PyInterpreterFrame, instr_ptr);
#elif PY_MINOR_VERSION >= 11
  AT(_PyInterpreterFrame, previous), AT(_PyInterpreterFrame, f_code), AT(_PyInterpreterFrame, prev_instr);
#else
  AT(PyFrameObject, f_back), AT(PyFrameObject, f_code), AT(PyFrameObject, f_lasti);
#endif
#if PY_MINOR_VERSION >= 12
  AT(_PyInterpreterFrame, owner);
#else
  IS(0);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
  AT(_PyInterpreterFrame, tlbc_index), AT(PyCodeObject, co_tlbc);
#else
  IS(0), IS(0);
#endif
}

static void code(void) {
#if PY_MINOR_VERSION >= 11
  AT(PyCodeObject, co_qualname), AT(PyCodeObject, co_linetable), AT(PyCodeObject, co_code_adaptive);
#elif PY_MINOR_VERSION == 10
  AT(PyCodeObject, co_name), AT(PyCodeObject, co_linetable), IS(0);
#else
  AT(PyCodeObject, co_name), AT(PyCodeObject, co_lnotab), IS(0);
#endif
  AT(PyCodeObject, co_filename);
  AT(PyCodeObject, co_firstlineno);
}

static void objects(void) {
  AT(PyObject, ob_type);
  AT(PyVarObject, ob_size);
  AT(PyBytesObject, ob_sval);
  AT(PyASCIIObject, state);
  PyASCIIObject text = {0};
  text.state.kind = 1;
  unsigned bits = 0;
  memcpy(&bits, &text.state, sizeof bits);
  IS(__builtin_ctz(bits));
  IS(sizeof(PyASCIIObject));
  IS(sizeof(PyCompactUnicodeObject));
}

static void details(void) {
#if PY_MINOR_VERSION >= 12
  AT(PyInterpreterState, imports.modules);
#else
  AT(PyInterpreterState, modules);
#endif
  AT(PyInterpreterState, gc.collecting);
#if PY_MINOR_VERSION >= 11
  AT(_PyInterpreterFrame, localsplus);
#else
  AT(PyFrameObject, f_localsplus);
#endif
  AT(PyCodeObject, co_argcount), AT(PyCodeObject, co_flags), AT(PyCodeObject, co_stacksize);
#if PY_MINOR_VERSION >= 11
  AT(PyCodeObject, co_nlocalsplus), AT(PyCodeObject, co_names), AT(PyCodeObject, co_localsplusnames);
  AT(PyCodeObject, co_localspluskinds), AT(PyTupleObject, ob_item), AT(PyHeapTypeObject, ht_cached_keys);
#else
  AT(PyCodeObject, co_nlocals), AT(PyCodeObject, co_names), AT(PyCodeObject, co_varnames);
  AT(PyCodeObject, co_cellvars), AT(PyTupleObject, ob_item), IS(0);
#endif
#if PY_MINOR_VERSION >= 13
  IS(-MANAGED_DICT_OFFSET);
#else
  IS(PY_MINOR_VERSION >= 11 ? 3 * sizeof(PyObject*) : 0);
#endif
}

int main(void) {
  threads();
  frames();
  code();
  objects();
  details();
  // What is the same in every version.
  AT(struct _gil_runtime_state, last_holder);
  AT(struct _gil_runtime_state, locked);
  IS(offsetof(struct _gil_runtime_state, switch_mutex) + sizeof(pthread_mutex_t));
  puts("");
}
