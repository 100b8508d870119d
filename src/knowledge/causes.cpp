#include "stackshot/knowledge/causes.hpp"

#include <algorithm>
#include <cctype>

#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

/// A function of any module, by its whole name.
Pattern function_named(const std::string& names) { return {"!(" + names + ")$"}; }

/// A function or method in a script whose path ends so.
Pattern function_in(const std::string& file, const std::string& names) {
  return {"/" + file + R"(!(.*\.)?()" + names + ")$"};
}

/// Without its debug file, glibc has no names for memcpy, strlen and their like.
Pattern c_library() { return {R"(/(libc[.-]|ld-musl)[^/]*!)"}; }

Pattern fortran_line(const std::string& text) { return {R"((?i)\.(f|for|ftn|fpp|f\d\d): )" + text}; }

std::vector<KnownCause> causes_in_c_and_cpp() {
  const std::string of_vector = R"(std::(\w+::)?vector::)";
  return {
      {.what = "moving a PETSc matrix's entries, as when rows outgrow their preallocation",
       .remedy =
           "Preallocate each row with MatXAIJSetPreallocation, and set the columns of long rows in order.",
       .frames = {function_named("MatSetValues(Blocked)?"), c_library()},
       .fills_line = true},
      {.what = "making room in an Eigen sparse matrix, entry by entry",
       .remedy = "Fill it with setFromTriplets, or reserve room for each column first.",
       .frames = {function_named("Eigen::SparseMatrix::insert(Uncompressed)?"),
                  function_named("Eigen::SparseMatrix::reserveInnerVectors")}},
      {.what = "growing a std::vector, which moves its elements each time",
       .remedy = "Call reserve first, or keep one vector and clear it.",
       .frames = {function_named(of_vector + "(_M_realloc_(insert|append)|__(push|emplace)_back_slow_path)")},
       .is_repeated = true,
       .has_callbacks = true},
      {.what = "a reserve that copies the whole std::vector each time",
       .remedy = "Reserve once for the final size, or leave the growing to push_back.",
       .frames = {function_named(of_vector + "reserve"),
                  function_named(of_vector +
                                 "(_S_relocate|_M_allocate_and_copy|__swap_out_circular_buffer)")},
       .is_repeated = true,
       .has_callbacks = true},
      {.what = "shifting a std::vector's elements to insert or erase one",
       .remedy = "Use std::erase_if for many at once, or a std::deque for work at the front.",
       .frames = {function_named(of_vector + "(erase|_M_erase|_M_insert_aux|__move_range)"),
                  function_named(R"(std::(\w+::)?move(_backward)?)")},
       .is_repeated = true,
       .has_callbacks = true},
      {.what = "flushing output after every few bytes",
       .remedy = "Write '\\n' in place of std::endl, and flush once at the end.",
       .frames = {function_named(
           R"(std::(\w+::)?(basic_)?ostream::flush|(_IO_)?fflush|_gfortran_(st_flush|flush_i\d))")},
       .is_repeated = true},
      {.what = "writing a file a few bytes at a time",
       .remedy = "Write through a buffer, and do not flush it after each line.",
       .frames = {function_named("_*(GI_+)?(libc_)?write")},
       .is_repeated = true,
       .is_small_file_io = true},
      {.what = "reading a file a few bytes at a time",
       .remedy = "Read through a buffer, or read the whole file at once.",
       .frames = {function_named("_*(GI_+)?(libc_)?read")},
       .is_repeated = true,
       .is_small_file_io = true},
      {.what = "keeping std::cin in step with C's stdio, character by character",
       .remedy = "Call std::ios::sync_with_stdio(false) before any input.",
       .frames = {function_named("__gnu_cxx::stdio_sync_filebuf::(uflow|underflow)|(_IO_)?ungetc")},
       .line = Pattern(R"(\bcin\b)")},
      {.what = "compiling regular expressions",
       .remedy = "Compile each one once, outside the loop, and keep it.",
       .frames =
           {{R"(!(std::(\w+::)?basic_regex::(basic_regex|_M_compile|__parse)|std::__detail::_Compiler::_Compiler)"
             R"(|_*regcomp|pcre2?_compile\w*|re2::RE2::Init)$|/(re/_compiler|sre_compile)\.py!(.*\.)?compile$)"}},
       .is_repeated = true},
      {.what = "throwing C++ exceptions, which take microseconds each",
       .remedy = "Return a status or a std::optional for what happens often.",
       .frames = {function_named("__cxa_(re)?throw|_Unwind_(RaiseException|Resume)")}},
      {.what = "dynamic_cast, which searches the class's bases",
       .remedy = "Call a virtual function, or cast once outside the loop.",
       .frames = {function_named("__dynamic_cast")}},
      {.what = "seeding random number generators",
       .remedy = "Make one generator, and keep it for every number.",
       .frames = {function_named(
           R"(std::(\w+::)?(mersenne_twister_engine::seed|random_device::(random_device|_M_init\w*)))")},
       .is_repeated = true},
      {.what = "finding the end of a string from its start",
       .remedy = "Keep the length, or a pointer to the end, in a variable.",
       .frames = {c_library()},
       .line = Pattern(
           R"(: (for *\([^;]*;[^;]*\bstrlen *\([^;]*;[^;]*\) *\{?|strcat *\([^()]*\);) *(/[/*].*)?$)"),
       .is_direct = true,
       .is_repeated = true},
      {.what = "pow with a small whole exponent",
       .remedy = "Multiply instead, or in Fortran write the exponent as an integer.",
       .frames = {{R"(/libm[.-][^/]*!(_*(ieee754_)?powf?(64|32x)?(_\w+)?)$)"}},
       .line = Pattern(R"((?i)\bpowf? *\([^,]*, *[2-9](\.0*)?f? *\)|\*\* *[2-9]\.0*([de]0|_\w+)?([^\w.]|$))"),
       .unless = Pattern(R"((?i)(\bpowf? *\(|\*\*).*(\bpowf? *\(|\*\*))"),
       .is_direct = true},
      {.what = "complex arithmetic that guards against overflow and NaN",
       .remedy = "Compile with GCC's -fcx-fortran-rules, if your numbers are finite.",
       .frames = {function_named("__(mul|div)[sd]c3")}},
  };
}

std::vector<KnownCause> causes_in_fortran() {
  constexpr std::string_view kCopying = "copying an array section into a temporary for a call";
  constexpr std::string_view kPassWhole =
      "Pass a contiguous section, such as a(:, j), or declare the dummy argument as x(:). gfortran's "
      "-Warray-temporaries lists such calls.";
  // A section is strided where a colon follows a comma, or has a step.
  const Pattern passes_section = fortran_line(
      R"(call +\w+ *\((([^()]|\([^()]*\))*,)? *[\w%]+ *\([^()]*(,[^()]*|:[^(),]*):[^()]*\) *[,)])");
  return {
      {.what = kCopying,
       .remedy = kPassWhole,
       .frames = {{R"(!(_gfortran_)?internal_(un)?pack\w*$|!libgfortran[^!]*\+0x)"}},
       .line = passes_section,
       .is_direct = true},
      // With optimization gfortran writes the copying loops into the caller.
      {.what = kCopying, .remedy = kPassWhole, .line = passes_section},
      {.what = "allocating array temporaries or automatic arrays",
       .remedy =
           "Compile with -fstack-arrays, or keep a work array. gfortran's -Warray-temporaries lists them.",
       .frames = {function_named("_*(GI_+)?(libc_)?(malloc|c?free)")},
       .line = fortran_line("."),
       .unless = fortran_line(R"((end\b|.*allocate *\())"),
       .is_direct = true},
      {.what = "converting numbers to or from text in Fortran's formatted I/O",
       .remedy = "For data that a program reads back, open the file with form='unformatted'.",
       .frames = {Pattern(R"(/libgfortran[^/]*!|!_gfortran_transfer_)"),
                  function_named(R"(_*(GI_+)?(v?snprintf\w*|strto(d|f)\w*))")}},
  };
}

std::vector<KnownCause> causes_in_python() {
  constexpr std::string_view kByRow = "going through a pandas table row by row";
  constexpr std::string_view kByColumn = "Compute with whole columns, or at least loop over itertuples().";
  return {
      {.what = kByRow, .remedy = kByColumn, .frames = {function_in(R"(pandas/core/frame\.py)", "iterrows")}},
      {.what = kByRow,
       .remedy = kByColumn,
       .frames = {function_in(R"(pandas/core/apply\.py)", "apply_series_generator"), {"/pandas/"}},
       .witness = function_in(R"(pandas/core/series\.py)", "__getitem__"),
       .line = Pattern(R"(\baxis *= *(1|.columns))"),
       .has_callbacks = true},
      {.what = "indexing a pandas table one element or row at a time",
       .remedy = "Compute with whole columns, or loop over the array that to_numpy() gives.",
       .frames = {function_in(R"(pandas/core/indexing\.py)", "__[gs]etitem__")},
       .witness = function_in(R"(pandas/core/.*\.py)", "_[gs]et_value|fast_xs"),
       .is_repeated = true},
      {.what = "growing a pandas table, which copies all of it each time",
       .remedy = "Collect the pieces in a list, and call concat once.",
       .frames = {function_in(R"(pandas/core/reshape/concat\.py)", "concat")},
       .is_repeated = true,
       .feeds_itself = true},
      {.what = "growing a numpy array, which copies all of it each time",
       .remedy = "Allocate it once, or collect the pieces in a list and join them at the end.",
       .frames =
           {{R"((/numpy/.*\.py|<__array_function__ internals>)!(.*\.)?(append|[vh]stack|concatenate)$)"}},
       .is_repeated = true,
       .feeds_itself = true},
      {.what = "numpy.vectorize, which calls Python once for each element",
       .remedy = "Write the function with operations on whole arrays, such as numpy.where.",
       .frames = {function_in(R"(numpy/lib/.*\.py)", "_vectorize_call")},
       .has_callbacks = true},
      {.what = "copy.deepcopy",
       .remedy = "Copy only the parts that change, with their own copy methods.",
       .frames = {function_in(R"(python[\d.]*t?/copy\.py)", "deepcopy")},
       .is_repeated = true,
       .has_callbacks = true},
      {.what = "parsing dates with strptime, which is written in Python",
       .remedy = "Use datetime.fromisoformat, or pandas.to_datetime on the whole column.",
       .frames = {function_in(R"(_strptime\.py)", "_strptime(_datetime|_time)?")}},
      {.what = "shifting a whole list to work at its front",
       .remedy = "Use a collections.deque.",
       .frames = {c_library()},
       .line = Pattern(R"(\.py: [\w. =]*\.(pop\(0\)|insert\(0,[^()]*\)) *(#.*)?$)"),
       .is_direct = true},
  };
}

std::vector<KnownCause> causes_in_r() {
  return {
      {.what = "growing an R data frame or matrix, which copies all of it each time",
       .remedy = "Collect the pieces in a list, and join them once with do.call(rbind, pieces).",
       .frames = {function_named(R"((base::)?[rc]bind(\.data\.frame)?)")},
       .is_repeated = true,
       .feeds_itself = true},
      {.what = "growing an R vector, which copies all of it each time",
       .remedy = "Allocate it at its full length, as with numeric(n), and assign to its elements.",
       .frames = {{R"(/(libR\.so|R)!)"}},
       .line = Pattern(R"(\.[Rr]: .*(<-|=) *(c|append)\()"),
       .is_repeated = true,
       .feeds_itself = true},
      {.what = "assigning into an R data frame piece by piece",
       .remedy = "Fill plain vectors, and make the data frame from them at the end.",
       .frames = {function_named(R"((base::)?`?(\[\[?|\$)<-\.data\.frame`?)")},
       .is_repeated = true},
  };
}

bool is_name_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_' || character == '.';
}

}  // namespace

const std::vector<KnownCause>& known_causes() {
  static const std::vector<KnownCause> table = [] {
    std::vector<KnownCause> all;
    for (const auto& some : {causes_in_c_and_cpp(), causes_in_fortran(), causes_in_python(), causes_in_r()})
      all.insert(all.end(), some.begin(), some.end());
    return all;
  }();
  return table;
}

bool assigns_from_itself(std::string_view line) {
  const std::size_t sign = std::min(line.find("<-"), line.find('='));
  if (sign == std::string_view::npos) return false;
  std::string_view target = line.substr(0, sign);
  target = trim(target.substr(0, target.find_last_not_of('<') + 1));
  target =
      target.substr(target.find_last_of(" )") + 1);  // After `for (...)`, which R allows on the same line.
  if (target.empty()) return false;
  for (std::size_t at = sign; (at = line.find(target, at + 1)) != std::string_view::npos;) {
    const std::size_t end = at + target.size();
    if (!is_name_character(line[at - 1]) &&
        (end == line.size() || line[end] == '.' || !is_name_character(line[end])))
      return true;
  }
  return false;
}

}  // namespace stackshot
