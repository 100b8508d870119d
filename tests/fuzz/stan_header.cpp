#include "input.hpp"
#include "stackshot/knowledge/stan.hpp"
#include "stackshot/stan/generated_header.hpp"

using namespace stackshot;

void fuzz(std::string_view input) {
  for (const auto& [place, line] : read_generated_header(input).lines) stan_operators_in(line.code);
  stan_operator(input);
  stan_name(input);
}
