#include <thread>

#include "standin.hpp"

extern "C" int run_chain() {
#ifdef STAN_THREADS
  say("STAN_THREADS=true");
#else
  say("STAN_THREADS=false");
#endif
  const standin_model_namespace::standin_model model;
  model.model_compile_info();
  std::thread([&] {
    ready();
    for (;;) {
      stan::math::gradient([&] { model.log_prob_impl(1.0); });
      model.write_array_impl();
    }
  }).join();
  return 0;
}
