// As much of Stan's library as a profiler sees: its names, and the layout of its tape. Each operator waits on
// the clock, for one time in the forward pass and another in the reverse pass.

#include <cstddef>
#include <vector>

#include "../target.hpp"

#ifdef STAN_THREADS
#define STAN_THREADS_DEF __thread
#else
#define STAN_THREADS_DEF
#endif

namespace stan::math {

struct vari_base;
struct chainable_alloc;

template <typename Entry, typename Allocation>
struct AutodiffStackSingleton {
  struct Storage {
    std::vector<Entry*> var_stack_;
    char* next = nullptr;
    void* others[23] = {};
    std::vector<std::size_t> nested_var_stack_sizes_;
    std::vector<char> arena = std::vector<char>(1 << 20);
  };
  static STAN_THREADS_DEF Storage* instance_;
};
template <typename Entry, typename Allocation>
STAN_THREADS_DEF typename AutodiffStackSingleton<Entry, Allocation>::Storage*
    AutodiffStackSingleton<Entry, Allocation>::instance_;
using ChainableStack = AutodiffStackSingleton<vari_base, chainable_alloc>;

struct vari_base {
  virtual void chain() = 0;
  static void* operator new(std::size_t size) { return (ChainableStack::instance_->next += size) - size; }
};

NOINLINE inline void work(int microseconds) {
  if (microseconds > 0) spin_for(microseconds * 1e-6);
  KEEP_FRAME();
}

/// Microseconds, forward and in reverse.
struct var_value {
  int forward;
  int reverse;
  void (*reverse_work)(int) = work;
};

namespace internal {
template <typename Step>
struct reverse_pass_callback_vari : vari_base {
  explicit reverse_pass_callback_vari(Step given) : step(given) {}
  void chain() final { step(); }
  Step step;
};
}  // namespace internal

template <typename Step>
void reverse_pass_callback(Step step) {
  ChainableStack::instance_->var_stack_.push_back(new internal::reverse_pass_callback_vari<Step>(step));
}

#define OPERATOR(name)                        \
  NOINLINE inline void name(var_value cost) { \
    work(cost.forward);                       \
    reverse_pass_callback([cost] {            \
      cost.reverse_work(cost.reverse);        \
      KEEP_FRAME();                           \
    });                                       \
  }
OPERATOR(add)
OPERATOR(exp)
OPERATOR(log)
OPERATOR(sum)
OPERATOR(multiply)

/// The same operator on data alone.
NOINLINE inline void multiply(double microseconds) {
  work(static_cast<int>(microseconds));
  KEEP_FRAME();
}

/// Runs a function and its reverse pass on a nested tape.
template <typename Function>
NOINLINE void gradient(Function function) {
  if (ChainableStack::instance_ == nullptr) {
    ChainableStack::instance_ = new ChainableStack::Storage;
    ChainableStack::instance_->next = ChainableStack::instance_->arena.data();
  }
  auto& tape = *ChainableStack::instance_;
  const std::size_t start = tape.var_stack_.size();
  char* const next = tape.next;
  tape.nested_var_stack_sizes_.push_back(start);
  function();
  for (std::size_t index = tape.var_stack_.size(); index-- > start;)
    ChainableStack::instance_->var_stack_[index]->chain();
  tape.nested_var_stack_sizes_.pop_back();
  tape.var_stack_.resize(start);
  tape.next = next;
}

template <typename Function>
NOINLINE void ode_rk45(Function function, var_value /*state*/) {
  for (int step = 0; step < 10; ++step) gradient(function);
}

}  // namespace stan::math
