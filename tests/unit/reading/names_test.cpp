#include "stackshot/analysis/names/names.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "harness/catch.hpp"

namespace stackshot::test {
namespace {

using Names = std::vector<std::string>;

Names shortened(const Names& full) {
  Recording recording{.modules = {{"/lib/libx.so"}}};
  for (const std::string& name : full)
    recording.functions.push_back({.name = name, .address = 0x40, .line = 7});
  Names names;
  for (const FunctionName& name : name_functions(recording)) names.push_back(name.distinct);
  return names;
}

}  // namespace

TEST_CASE("names lose return types and parameters and clone suffixes", "[analysis]") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a", "a"},
      {"", "libx.so+0x40"},
      {"work.constprop.0.isra.0", "work"},
      {"work.cold", "work"},
      {"mesh::refine(Cell const&, int) const [clone .part.0] [clone .cold]", "mesh::refine"},
      {"Mesh::cells() const &", "Mesh::cells"},
      {"Mesh::~Mesh()", "Mesh::~Mesh"},
      {"(anonymous namespace)::helper(int)", "helper"},
      {"ns::(anonymous namespace)::A::f[abi:cxx11]()", "ns::A::f"},
      {"void std::vector<int, std::allocator<int> >::_M_realloc_insert<int const&>(int*, int const&)",
       "std::vector::_M_realloc_insert"},
      {"unsigned long const* std::find<unsigned long const*>(int)", "std::find"},
      {"std::enable_if<(2)>(1), int>::type f<2>(int)", "f"},
      {"decltype (({parm#1}->size)()) size<V>(V*)", "size"},
      {"void (*handler<int>(int))(char)", "handler"},
      {"operator new(unsigned long)", "operator new"},
      {"operator delete[](void*)", "operator delete[]"},
      {"bool operator< <A>(A const&, A const&)", "operator<"},
      {"std::ostream& std::operator<< <std::char_traits<char> >(std::ostream&, char const*)",
       "std::operator<<"},
      {"Ptr<A>::operator->() const", "Ptr::operator->"},
      {"Less::operator()(int, int) const", "Less::operator()"},
      {"A::operator unsigned long() const", "A::operator unsigned long"},
      {"Call<&(A::operator>(A))>::run()", "Call::run"},
      {"operators::apply(int)", "operators::apply"},
      {"A::run(int) const::{lambda(std::pair<int, int>)#2}::operator()(std::pair<int, int>) const",
       "A::run::{lambda#2}"},
      {"step()::$_1::operator()() const", "step::{lambda#1}"},
      {"ns::outer::{lambda:88}::operator()", "ns::outer::{lambda:88}"},
      {"plate::step", "plate::step"},
      {"step._omp_fn.0", "step::{omp#0}"},
      {"grid::step(int) [clone ._omp_fn.12]", "grid::step::{omp#12}"},
      {".omp_outlined..3", "{omp:7}"},
      {"core::ptr::drop_in_place<alloc::vec::Vec<u8>>::h0123456789abcdef", "core::ptr::drop_in_place"},
      {"<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", "alloc::vec::Vec::drop"},
      {"<&dyn core::Fn<(), Output = i32> + core::Sync as core::FnOnce<()>>::call_once",
       "core::FnOnce::call_once"},
      {"app::main::{{closure}}", "app::main::{closure}"},
      {"app::run::<fn(u8) -> u8>", "app::run"},
  };
  for (const auto& [full, expected] : cases) CHECK(shortened({full}) == Names{expected});
}

TEST_CASE("colliding names keep the least that tells them apart", "[analysis]") {
  CHECK(shortened({"std::vector<int, std::allocator<int> >::clear()",
                   "std::vector<ns::Cell, std::allocator<ns::Cell> >::clear()"}) ==
        Names{"std::vector<int>::clear", "std::vector<Cell>::clear"});
  CHECK(shortened({"vari<ns::multiply<M, V>(M const&)::{lambda()#1}>::chain()",
                   "vari<ns::add<M, V>(M const&)::{lambda()#1}>::chain()"}) ==
        Names{"vari<multiply>::chain", "vari<add>::chain"});
  CHECK(shortened({"void f<int, 2>()", "void f<int, 3>()"}) == Names{"f<..2>", "f<..3>"});
  CHECK(shortened({"void f<a::T>()", "void f<b::T>()"}) == Names{"f<a::T>", "f<b::T>"});
  CHECK(shortened({"void f<int>()", "void f<int*>()"}) == Names{"f", "f<..*>"});
  CHECK(shortened({"void f<int>()", "void f<int>() [clone .cold]"}) == Names{"f", "f"});
  CHECK(shortened({"void run<main::{lambda()#1}>()", "void run<main::{lambda()#2}>()"}) ==
        Names{"run<..1>", "run<..2>"});
}

TEST_CASE("different instances of a template never share a name", "[analysis]") {
  std::mt19937 random(3);
  const Names types = {"int", "a::T", "b::T", "V<int>", "V<V<int> >", "char*", "-1"};
  std::set<std::string> instances;
  while (instances.size() < 300) {
    std::string arguments = types[random() % types.size()];
    for (auto more = random() % 6; more > 0; --more) arguments += ", " + types[random() % types.size()];
    instances.insert("void C<" + arguments + " >::f<" + types[random() % types.size()] + " >()");
  }
  const Names names = shortened({instances.begin(), instances.end()});
  CHECK(std::set(names.begin(), names.end()).size() == instances.size());
}

TEST_CASE("any text at all gives a name", "[analysis]") {
  std::mt19937 random(5);
  const Names pieces = {"<",     ">",          "(",    ")",    "{",       "}",  "[",      "]", "::",
                        " ",     "operator",   "a",    "(*",   "{lambda", "#",  " const", "&", "-",
                        ".cold", "._omp_fn.1", "\xff", " as ", "impl ",   "{{", "}}"};
  Names names = {std::string(6000, '<'), std::string(6000, '('),
                 std::string(3000, '<') + std::string(3000, '>') + "::f"};
  for (int count = 0; count < 5000; ++count) {
    names.emplace_back();
    for (auto length = 1 + random() % 10; length > 0; --length)
      names.back() += pieces[random() % pieces.size()];
  }
  const Names result = shortened(names);
  CHECK(std::count(result.begin(), result.end(), "") == 0);
}

}  // namespace stackshot::test
