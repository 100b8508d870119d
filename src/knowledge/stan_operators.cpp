// From the names of C++ functions and classes to the names that a model uses.

#include <re2/re2.h>

#include <map>

#include "stackshot/knowledge/stan.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

bool has(std::string_view text, std::string_view part) { return text.find(part) != kNone; }

/// Calls `visit(index, depth)` for each character. A bracket has the depth of what lies around it.
template <typename Visit>
void for_each_depth(std::string_view name, Visit visit) {
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const std::string_view before = name.substr(0, at);
    const bool is_operator = name[at] != '(' && name[at] != ')' &&
                             (before.ends_with("operator") || before.ends_with("operator<") ||
                              before.ends_with("operator>") || (name[at] == '>' && before.ends_with('-')));
    if (!is_operator && (name[at] == '>' || name[at] == ')')) --depth;
    if (!visit(at, depth)) return;
    if (!is_operator && (name[at] == '<' || name[at] == '(')) ++depth;
  }
}

/// The qualified name alone. For a lambda, that of the function around it.
std::string qualified_name(std::string_view name) {
  std::string result;
  for_each_depth(name, [&](std::size_t at, int depth) {
    const char letter = name[at];
    if (depth > 0 || letter == '<' || letter == '>' || letter == ')') return true;
    const bool is_aside = name.substr(at).starts_with("(anonymous") || result.ends_with("decltype ");
    if (letter == '{' || letter == '[' || (letter == '(' && !is_aside)) return false;
    // What came before a space was the return type.
    if (result.ends_with(' ')) result.clear();
    if (letter != '(' && !(letter == ':' && result.ends_with("::"))) result += letter;
    return true;
  });
  return result.substr(0, result.find_last_not_of(": ") + 1);
}

std::string_view last_template_argument(std::string_view name) {
  std::size_t start = 0;
  std::size_t end = 0;
  for_each_depth(name, [&](std::size_t at, int depth) {
    if ((depth == 0 && name[at] == '<') || (depth == 1 && name[at] == ',')) start = at + 1;
    end = at;
    return depth != 0 || name[at] != '>';
  });
  return name.substr(start, end - start);
}

/// Of a qualified name in Stan's library.
std::string name_in_model(const std::string& qualified) {
  static const RE2 library(R"(^stan::(?:math|model)::(?:internal::)?(?:var_value::)?(operator[-+*/]|\w+))");
  static const RE2 decoration(R"((_[vd]+)?_vari(_template)?$|_(impl|fun)$)");
  static const std::map<std::string, std::string_view> synonyms = {
      {"operator+", "add"},
      {"operator-", "subtract"},
      {"operator*", "multiply"},
      {"operator/", "divide"},
      {"rvalue", "indexing"},
      {"assign", "assignment"},
      {"accumulator", "target +="},
      {"cholesky_lambda", "cholesky_decompose"},
      {"unblocked_cholesky_lambda", "cholesky_decompose"},
      {"csr_adjoint", "csr_matrix_times_vector"},
      {"log_softmax_elt", "log_softmax"},
      {"ode_rk45_tol", "ode_rk45"},
      {"ode_ckrk_tol", "ode_ckrk"},
      {"ode_bdf_tol", "ode_bdf"},
      {"ode_adams_tol", "ode_adams"},
      {"update_adjoints", kStanDistributions},
      {"operands_and_partials", kStanDistributions},
      {"partials_propagator", kStanDistributions}};
  std::string name;
  if (!RE2::PartialMatch(qualified, library, &name)) return {};
  RE2::Replace(&name, decoration, "");
  const auto known = synonyms.find(name);
  return known == synonyms.end() ? name : std::string(known->second);
}

}  // namespace

bool is_generated_by_stanc(std::string_view name) {
  static const RE2 generated(R"(^\w*model\w*_namespace::|^\w+_namespace::\w+::(log_prob|write_array)_impl)");
  return has(name, "_namespace::") && RE2::PartialMatch(qualified_name(name), generated);
}

std::string stan_model_name(std::string_view name) {
  const std::string qualified = qualified_name(name);
  return qualified.substr(0, qualified.find("_namespace::"));
}

std::string generated_stan_function(std::string_view name) {
  // A model's own function, a block's method, or the constructor, which reads the data.
  static const RE2 holder(R"(^\w+::(?:(\w+)|\w+::(\w+_impl|log_prob|write_array|\w*model\w*))$)");
  std::string function;
  std::string method;
  if (is_generated_by_stanc(name) && !has(name, "{lambda"))
    RE2::FullMatch(qualified_name(name), holder, &function, &method);
  return function + method;
}

std::string stan_name(std::string_view name) {
  const std::string qualified = qualified_name(name);
  if (!is_generated_by_stanc(name)) return name_in_model(qualified);
  const std::string inner = qualified.substr(qualified.find("::") + 2);
  return has(inner, "::") ? "" : inner;
}

std::string stan_operator_for(const std::string& stan_name) {
  static const RE2 distribution(R"(_(lu?p[dm]f|l?c?cdf)$)");
  return RE2::PartialMatch(stan_name, distribution) ? std::string(kStanDistributions) : stan_name;
}

std::set<std::string> stan_operators_in(const std::string& code) {
  static const RE2 use(R"(stan::math::(\w+)| ([-+*/]) )");
  std::set<std::string> names;
  re2::StringPiece rest(code);
  for (std::string function, sign; RE2::FindAndConsume(&rest, use, &function, &sign);)
    names.insert(
        stan_operator_for(name_in_model("stan::math::" + (sign.empty() ? function : "operator" + sign))));
  return names;
}

std::string stan_operator(std::string_view name) {
  const std::string qualified = qualified_name(name);
  // A class that holds an operator's lambda, that lambda, and a class written for one operator.
  if (has(qualified, "callback_vari")) return name_in_model(qualified_name(last_template_argument(name)));
  const bool is_step = has(name, "::{lambda") || has(qualified, "_vari") || has(qualified, "vari_value") ||
                       has(qualified, "update_adjoints");
  return is_step ? name_in_model(qualified) : "";
}

bool is_shared_stan_operator(std::string_view stan_operator) {
  static const RE2 shared(R"(|precomp\w*|stored_gradient|op(_\w+)?|gevv|vari_value)");
  return RE2::FullMatch(std::string(stan_operator), shared);
}

std::string_view stan_distribution_call(std::string_view class_name) {
  return has(class_name, "partials_propagator<") ? class_name.substr(0, class_name.find("::build(")) : "";
}

bool may_add_to_stan_tape(std::string_view name) {
  // A name without parameters does not tell.
  return has(name, "var_value") || has(name, "vari") || !has(name, "(");
}

StanGradient stan_gradient(std::string_view name) {
  if (!has(name, "stan::")) return StanGradient::none;
  const std::string qualified = qualified_name(name);
  if (qualified == "stan::math::grad") return StanGradient::loop;
  if (qualified == "stan::math::gradient" || qualified == "stan::model::log_prob_grad")
    return StanGradient::whole;
  const bool is_slice = has(name, "::recursive_reducer") || has(qualified, "map_rect_reduce");
  return is_slice ? StanGradient::slice : StanGradient::none;
}

}  // namespace stackshot
