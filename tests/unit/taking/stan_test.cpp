#include "stackshot/knowledge/stan.hpp"

#include <algorithm>
#include <random>

#include "harness/analysed.hpp"
#include "harness/catch.hpp"
#include "harness/paths.hpp"
#include "stackshot/analysis/screen/screen.hpp"
#include "stackshot/stan/generated_header.hpp"
#include "stackshot/stan/rstan.hpp"
#include "stackshot/stan/tape_map.hpp"

namespace stackshot::test {
namespace {

enum Type : Id { kAdd, kMultiply, kExp, kShared, kFirstEdge, kSecondEdge };

/// A tape whose every entry's line is known.
class Tape {
 public:
  Tape& add(Id line, std::initializer_list<Id> types, std::int64_t stride = 40) {
    for (const Id type : types) {
      entries_.push_back({type, stride});
      lines_.push_back(line);
    }
    return *this;
  }

  /// A snapshot of the operator that makes an entry, before it has pushed that or after.
  void mark(std::size_t entry, bool has_pushed = false) {
    marks_.push_back(
        {gap(entry + (has_pushed ? 1 : 0)), lines_[entry], {classes_[entries_[entry].type].maker}});
  }

  void mark_at_random(int count, std::mt19937& random) {
    while (count-- > 0) mark(random() % entries_.size(), random() % 10 < 3);
  }

  TapeVerdict verdict(std::size_t entry) const { return verdict(TapeMap(classes_, marks_), entry); }

  /// The parts of the tape that are placed rightly and wrongly.
  std::pair<double, double> score() const {
    const TapeMap map(classes_, marks_);
    double right = 0;
    double wrong = 0;
    double all = 0;
    for (std::size_t entry = 0; entry < entries_.size(); entry += 23, ++all) {
      if (const auto line = verdict(map, entry).line) ++(line == lines_[entry] ? right : wrong);
    }
    return {right / all, wrong / all};
  }

 private:
  TapeGap gap(std::size_t position) const {
    TapeGap result{.position = position};
    while (position > 0 && result.before.size() < 32) result.before.push_back(entries_[--position]);
    return result;
  }

  TapeVerdict verdict(const TapeMap& map, std::size_t entry) const {
    const auto next = entry + 1 < entries_.size() ? std::optional(entries_[entry + 1].type) : std::nullopt;
    return map.line_of(gap(entry), entries_[entry], next);
  }

  std::vector<EntryClass> classes_ = {{"add"}, {"multiply"},       {"exp"},
                                      {""},    {"normal", "call"}, {"normal", "call"}};
  std::vector<EntryShape> entries_;
  std::vector<Id> lines_;
  std::vector<TapeMark> marks_;
};

}  // namespace

TEST_CASE("the tape's entries go to the lines that made them", "[stan]") {
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  Tape tape;
  SECTION("in a loop whose lines share their operators") {
    for (int turn = 0; turn < 500; ++turn)
      tape.add(1, {kMultiply, kAdd, kAdd}).add(2, {kMultiply, kExp, kMultiply}).add(3, {kAdd});
  }
  SECTION("in two loops that look the same") {
    for (const Id line : {1U, 2U}) {
      for (int turn = 0; turn < 1000; ++turn) tape.add(line, {kMultiply, kAdd});
    }
  }
  SECTION("in a loop that branches on its data") {
    for (int turn = 0; turn < 800; ++turn) {
      tape.add(1, {kExp, kAdd});
      random() % 2 == 0 ? tape.add(2, {kMultiply, kAdd}) : tape.add(3, {kExp, kMultiply, kExp});
    }
  }
  SECTION("in a loop whose lines differ only in their operands' sizes") {
    for (int turn = 0; turn < 1500; ++turn) tape.add(1, {kMultiply, kAdd}, 800).add(2, {kMultiply, kAdd}, 80);
  }
  tape.mark_at_random(400, random);
  const auto [right, wrong] = tape.score();
  CHECK(right > 0.9);
  CHECK(wrong < 0.03);
}

TEST_CASE("what the tape does not settle has candidates", "[stan]") {
  Tape tape;
  SECTION("two lines that nothing tells apart") {
    for (int turn = 0; turn < 1500; ++turn) tape.add(1, {kMultiply, kAdd}).add(2, {kMultiply, kAdd});
    for (std::size_t entry = 0; entry < 6000; entry += 14) tape.mark(entry);
    CHECK(tape.verdict(3000).candidates == std::vector<Id>{1, 2});
    CHECK(tape.score().second < 0.03);
  }
  SECTION("a line without marks beside one with the same operator") {
    tape.add(1, {kExp, kMultiply}).add(2, {kAdd, kMultiply});
    for (int count = 0; count < 9; ++count) tape.mark(1);
    CHECK(tape.verdict(1).line == 1);
    CHECK_FALSE(tape.verdict(3).line);
    CHECK(tape.verdict(3).is_unseen);
  }
}

TEST_CASE("a distribution's later entries go with its first", "[stan]") {
  Tape tape;
  tape.add(1, {kExp}).add(2, {kFirstEdge, kSecondEdge}).add(3, {kShared});
  tape.mark(0, true);
  tape.mark(1);
  CHECK(tape.verdict(2).line == 2);
  CHECK_FALSE(tape.verdict(3).line);
}

TEST_CASE("Stan's classes and functions have the names that a model uses", "[stan]") {
  const std::string holder = "stan::math::internal::callback_vari<double, stan::math::";
  CHECK(stan_operator(holder + "operator-<double, (void*)0>(var const&, double)::{lambda(auto:1&&)#1}>") ==
        "subtract");
  CHECK(stan_operator(holder + "sum<A<B, C> >(std::vector<B, C> const&)::{lambda(auto:1&)#1}>::chain()") ==
        "sum");
  CHECK(stan_operator(holder + "internal::partials_propagator<V, void, D>::build(double)::{lambda()#1}>") ==
        kStanDistributions);
  CHECK(stan_operator("stan::math::internal::mdivide_left_spd_vv_vari<-1, -1>") == "mdivide_left_spd");
  CHECK(is_shared_stan_operator(stan_operator("stan::math::precomputed_gradients_vari_template<A, B>")));
  CHECK(stan_operator("stan::math::exp(stan::math::var_value<double, void> const&)").empty());

  CHECK(stan_name("stan::math::var_value<double, void> stan::math::operator*<double>(V const&, double)") ==
        "multiply");
  CHECK(stan_name("decltype (f({parm#1})) stan::math::normal_lpdf<true, A>(A&&)") == "normal_lpdf");
  CHECK(stan_name("stan::return_type<T>::type m_model_namespace::curve<T>(T const&)") == "curve");
  CHECK(stan_name("stan::math::var_value<double> Eigen::DenseBase<M>::sum() const").empty());
  CHECK(stan_operators_in("lp.add(stan::math::normal_lpdf<p>(y, (a * -b), 1)); ") ==
        std::set<std::string>{"multiply", std::string(kStanDistributions)});
}

TEST_CASE("a model line's block is told by the methods that hold its code", "[stan]") {
  const GeneratedHeader header = read_generated_header(R"text(
namespace model1f_namespace {
static constexpr std::array<const char*, 7> locations_array__ =
  {" (found before start of program)",
  " (in 'anon_model', line 1, column 2 to column 9)",
  " (in 'anon_model', line 2, column 2 to column 9)",
  " (in 'anon_model', line 3, column 2 to column 9)",
  " (in 'anon_model', line 4, column 2 to column 9)",
  " (in 'it''s caf\303\251.stan', line 5, column 2, included from\n'anon_model', line 9, column 0)"};
class model1f final : public model_base_crtp<model1f> {
      current_statement__ = 1;
      N = context__.vals_i("N")[(1 - 1)];
      current_statement__ = 2;
      M = N;
      current_statement__ = 3;
      validate_non_negative_index("z", "N", N);
  log_prob_impl(VecR& params_r__) const {
      current_statement__ = 3;
      current_statement__ = 5;
  write_array_impl(RNG& base_rng__) const {
      current_statement__ = 3;
      current_statement__ = 4;
      current_statement__ = 77;
  transform_inits_impl(VecVar& vars__) const {
      current_statement__ = 3;
)text");
  REQUIRE(header.lines.size() == 5);
  CHECK(header.lines.at({"anon_model", 1}).owner == "data");
  CHECK(header.lines.at({"anon_model", 2}).owner == "transformed data");
  CHECK(header.lines.at({"anon_model", 3}).owner == "parameters");
  CHECK(header.lines.at({"anon_model", 4}).owner == "generated quantities");
  CHECK(header.lines.at({"it''s café.stan", 5}).owner == "model");
  CHECK(places_in(header.locations[5]).back() == ModelPlace{"anon_model", 9});
}

TEST_CASE("RStan's model is the one file that fits its locations", "[stan]") {
  const Scratch scratch;
  const std::string model = scratch.write("stan/a.stan",
                                          "\r\ndata {\r\n   \r\nint N;\r\n\r\n}\r\n#include "
                                          "\"p.txt\"\r\nmodel {\r\n\r\n  a ~ normal(0,1);\r\n}\r\n");
  const std::string included = scratch.write("stan/p.txt", "parameters {\n\nreal a;\n}\n");
  scratch.write("other.stan", "data {\n\nint N;\n}\n");
  const std::vector<std::string> locations = {" (found before start of program)",
                                              " (in 'anon_model', line 8, column 0 to column 7)",
                                              " (in 'anon_model', line 11, column 2 to column 18)",
                                              " (in 'anon_model', line 3, column 0 to column 6)"};
  const std::vector<ModelPlace> origins =
      find_rstan_lines(locations, {scratch.path()}, ReadingDoor(own_rights()));
  REQUIRE(origins.size() == 12);
  CHECK(origins[2] == ModelPlace{model, 4});
  CHECK(origins[7] == ModelPlace{included, 3});
  CHECK(origins[10] == ModelPlace{model, 10});

  scratch.write("stan/b.stan", contents_of(model) + "// Another.\n");
  CHECK(find_rstan_lines(locations, {scratch.path()}, ReadingDoor(own_rights())).empty());
  CHECK(find_rstan_lines(locations, {model}, ReadingDoor(own_rights())).size() == 12);
}

TEST_CASE("a solver's reverse pass counts once and a slice's counts as reverse", "[stan]") {
  const std::string model =
      "main ; stan::mcmc::leap() ; stan::math::gradient<F>(F) ; "
      "m_model_namespace::m_model::log_prob_impl<V>(V) ; ";
  const std::string step = "stan::math::internal::multiply_vd_vari::chain()";
  const Analysed app(
      Synthetic()
          .running(40, model + "stan::math::ode_rk45<F>(F) ; stan::math::grad() ; " + step)
          .running(
              30,
              model + "stan::math::internal::reduce_sum_impl<F>::recursive_reducer::operator()(R) ; " + step)
          .running(20, "main ; stan::mcmc::leap() ; m_model_namespace::m_model::write_array_impl<R>(R)")
          .running(10, "main ; stan::mcmc::leap()"));
  const Screen screen = fold_screen(app.profile);
  CHECK(screen.reverse_pass.share.hits == 30);
  std::vector<std::pair<std::string, std::size_t>> parts;
  parts.reserve(screen.blocks.size());
  for (const ScreenRow& row : screen.blocks) parts.emplace_back(row.label.substr(0, 11), row.share.hits);
  CHECK(parts ==
        decltype(parts){{"model block", 40}, {"reverse pas", 30}, {"generated q", 20}, {"the sampler", 10}});
  CHECK(screen.blocks.at(0).calls.at(0).first.name == "ode_rk45");
  CHECK(screen.libraries.empty());
  CHECK_THAT(
      screen.findings.at(0).text,
      has("40% of the time is in this part of the Stan run: model block") && has("mostly in ode_rk45."));
}

}  // namespace stackshot::test
