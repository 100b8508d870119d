#include "stackshot/knowledge/scripts.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <random>

#include "harness/catch.hpp"
#include "stackshot/knowledge/glue.hpp"
#include "stackshot/knowledge/ownership.hpp"
#include "stackshot/process/live/live_process.hpp"
#include "stackshot/runtimes/bulk_reader.hpp"
#include "stackshot/runtimes/python/naming.hpp"
#include "stackshot/runtimes/python/notebook.hpp"
#include "stackshot/symbols/cython.hpp"

using namespace stackshot;

namespace {

bool is_own_script(const std::string& path) {
  Recording recording;
  recording.modules.push_back({"/envs/a/bin/python3.12"});
  recording.files.push_back({path});
  recording.functions.push_back({.name = "f", .file = 0, .language = Language::python});
  recording.frames.push_back({.file = 0, .line = 1});
  recording.stacks.push_back({{0}});
  return find_own_frames(recording, {}).at(0);
}

}  // namespace

TEST_CASE("a library's functions are in the module that users import", "[scripts]") {
  const std::string packages = "/envs/a/lib/python3.12/site-packages/";
  CHECK(python_library_module(packages + "numpy/linalg/_linalg.py") == "numpy.linalg");
  CHECK(python_library_module(packages + "numpy/_core/fromnumeric.py") == "numpy");
  CHECK(python_library_module(packages + "pandas/core/frame.py") == "pandas");
  CHECK(python_library_module(packages + "old-1.0.egg/old/tools.py") == "old.tools");
  CHECK(python_library_module("/usr/lib/python3/dist-packages/numpy/linalg/linalg.py") == "numpy.linalg");
  CHECK(python_library_module("/usr/lib64/python3.9/json/__init__.py") == "json");
  CHECK(python_library_module("/p/lib/python3.14t/_pydecimal.py") == "_pydecimal");
  CHECK(python_library_module("<frozen importlib._bootstrap>") == "importlib");
  CHECK(python_library_module("/home/me/lib/solver.py") == std::nullopt);
}

TEST_CASE("scripts are the user's unless they were installed or generated", "[scripts]") {
  for (const char* path :
       {"/home/me/fit.py", "/home/me/external/fit.py", "/home/me/bin/fit", "fit.py", "<stdin>",
        "/home/me/fit.jl", "<command 0a1b2c3d>", "/home/me/R/fit.R", "/tmp/ipykernel_12/345.py"}) {
    INFO(path);
    CHECK(is_own_script(path));
  }
  for (const char* path :
       {"/envs/a/lib/python3.12/runpy.py", "/envs/a/bin/pytest", "/home/me/.venv/bin/pytest", "<string>",
        "<frozen os>", "special/trig.jl", "/home/me/.julia/packages/A/src/A.jl", "<namespace:stats>",
        "/tmp/RtmpA/R.INSTALL1f/p/R/p.R", "/envs/a/lib/R/library/Rcpp/include/Rcpp.h",
        "/envs/a/include/python3.12/object.h",
        "/home/me/R/x86_64-pc-linux-gnu-library/4.4/Rcpp/include/Rcpp.h"}) {
    INFO(path);
    CHECK(!is_own_script(path));
  }
}

TEST_CASE("the program after -c is found among Python's options", "[scripts]") {
  CHECK(python::program_in({"python", "-X", "dev", "-uc", "f()", "-c"}) == "f()");
  CHECK(python::program_in({"python", "-cf()"}) == "f()");
  CHECK(python::program_in({"python", "fit.py", "-c", "4"}) == std::nullopt);
  CHECK(python::program_in({"python", "-m", "fit", "-c", "4"}) == std::nullopt);
}

TEST_CASE("a bulk reader gives what memory holds in each pass", "[scripts]") {
  constexpr std::size_t kPages = 16;
  constexpr std::size_t kSize = kPages * arch::kPageSize;
  auto* pages =
      static_cast<char*>(::mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const auto process = LiveProcess::open(::getpid());
  BulkReader reader(*process);
  Footprint footprint;
  std::mt19937 random(13);
  int wrong = 0;
  for (int pass = 0; pass < 30; ++pass) {
    ::mprotect(pages, kSize, PROT_READ | PROT_WRITE);
    for (std::size_t at = 0; at < kSize; at += 7) pages[at] = static_cast<char>(random());
    ::mprotect(pages + random() % kPages * arch::kPageSize, arch::kPageSize, PROT_NONE);
    reader.start(footprint);
    for (int read = 0; read < 20; ++read) {
      const std::size_t size = 1 + random() % (read % 4 == 0 ? 9000 : 100);
      const auto address = reinterpret_cast<Address>(pages + random() % (kSize - size));
      wrong += reader.bytes(address, size) == process->memory(address, size) ? 0 : 1;
    }
    footprint.settle();
  }
  ::munmap(pages, kSize);
  CHECK(wrong == 0);
}

TEST_CASE("Cython's generated names lead back to the author's", "[scripts]") {
  using namespace std::string_view_literals;
  const auto name = [](std::string_view generated) {
    return cython_name(generated, "model", "pack.model.do_it\0pack.model.Grid.to_do\0"sv).value_or("none");
  };
  CHECK(name("__pyx_pf_4pack_5model_2do_it") == "do_it");
  CHECK(name("__pyx_pw_4pack_5model_4Grid_2to_do") == "Grid.to_do");
  CHECK(name("__pyx_f_4pack_5model_4Grid__step") == "Grid._step");
  CHECK(name("__pyx_f_5model_5model_solve") == "solve");
  CHECK(name("__pyx_fuse_0_1__pyx_f_5model_add") == "add");
  CHECK(name("__pyx_f_5model___pyx_fuse_1add") == "add");
  CHECK(name("__pyx_pymod_exec_model") == "<module>");
  for (const char* helper : {"__pyx_tp_new_5model_Grid", "__pyx_pf_", "__pyx_f_99model", "__pyx_f_5model_",
                             "__pyx_f_5model___pyx_unpickle_Grid__set_state"})
    CHECK(name(helper) == "none");
}

TEST_CASE("Rcpp's wrappers are glue, and conversions and the user's functions are not", "[scripts]") {
  const auto is_glue = [](const char* name, bool is_call = true) {
    Recording recording;
    recording.modules.push_back({"/usr/lib/R/site-library/my.pack/libs/my.pack.so"});
    recording.functions.push_back({.name = name});
    return is_binding_glue(recording, {.is_call = is_call}, name);
  };
  for (const char* name : {"sourceCpp_1_fit", "_my_pack_fit", "Rcpp::class_::invoke_void",
                           "CppMethod__invoke_void", "Rcpp::const_CppMethod0::operator()"})
    CHECK(is_glue(name));
  for (const char* name : {"fit", "_other_fit", "Rcpp::as", "pybind11::detail::list_caster::load"})
    CHECK(!is_glue(name));
  CHECK(!is_glue("_my_pack_fit", false));
}

TEST_CASE("a cell with a magic reads as it was typed", "[scripts]") {
  CHECK(python::as_typed(R"(get_ipython().run_cell_magic('time', '-q', "a = 'x\\n'\n\tb\n"))") ==
        "%%time -q\na = 'x\\n'\n\tb\n");
  CHECK(python::as_typed("a = 1\n") == "a = 1\n");
  CHECK(python::as_typed("get_ipython().run_cell_magic('a\\") == "%%a\\\n");
}
