#include "standin.hpp"

int main() {
  const standin_model_namespace::standin_model model;
  ready();
  for (;;) {
    model.log_prob(1.0);
    model.log_prob(1.0F);
    model.write_array_impl();
  }
}
