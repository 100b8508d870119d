// Hands work to other threads or processes, and times that. `handing KIND WORKERS [MARK]` runs a serial line
// and then a calling line, but for the one with that mark. It prints when it began, in seconds since 1970,
// and how long each took.

#include <cblas.h>
#include <fftw3.h>
#include <sys/wait.h>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "../target.hpp"

namespace {

const double kHanded = std::atof(std::getenv("HANDED"));  // Seconds.
const double kSerial = kHanded / 2;

int workers = 1;
std::string solver;

using Call = std::function<void()>;

NOINLINE void work(double end) {
  spin_until(end);  // @work
  KEEP_FRAME();
}

Call by_openmp() {
  return [] {
    const double end = now() + kHanded;
#pragma omp parallel num_threads(workers)
    {
      work(end);
      KEEP_FRAME();
    }
  };
}

Call by_blas() {
  constexpr int kSize = 700;
  openblas_set_num_threads(workers);
  return [a = std::vector<double>(kSize * kSize, 1), c = std::vector<double>(kSize * kSize)]() mutable {
    for (const double end = now() + kHanded; now() < end;) {
      cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, kSize, kSize, kSize, 1, a.data(), kSize,
                  a.data(), kSize, 0, c.data(), kSize);
    }
  };
}

Call by_tbb() {
  static const tbb::global_control most(tbb::global_control::max_allowed_parallelism, workers);
  static tbb::task_arena arena(workers);
  return [] {
    const double end = now() + kHanded;
    arena.execute([&] { tbb::parallel_for(0, workers, [&](int) { work(end); }); });
  };
}

Call by_fftw() {
  constexpr int kSize = 1024;
  fftw_init_threads();
  fftw_plan_with_nthreads(workers);
  static std::vector<fftw_complex> in(kSize * kSize), out(kSize * kSize);
  return [plan = fftw_plan_dft_2d(kSize, kSize, in.data(), out.data(), FFTW_FORWARD, FFTW_ESTIMATE)] {
    for (const double end = now() + kHanded; now() < end;) fftw_execute(plan);
  };
}

Call by_threads() {
  return [] {
    std::vector<std::thread> threads(workers);
    const double end = now() + kHanded;
    for (std::thread& thread : threads) thread = std::thread(work, end);
    for (std::thread& thread : threads) thread.join();
  };
}

Call by_async() {
  return [] {
    std::vector<std::future<void>> futures(workers);
    const double end = now() + kHanded;
    for (auto& future : futures) future = std::async(std::launch::async, work, end);
    for (auto& future : futures) future.get();
  };
}

/// A pool that no library provides.
Call by_futures() {
  struct Queue {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::packaged_task<void()>> tasks;
  };
  static auto* queue = new Queue;
  const auto serve = [] {
    while (true) {
      std::unique_lock<std::mutex> lock(queue->mutex);
      queue->changed.wait(lock, [] { return !queue->tasks.empty(); });
      std::packaged_task<void()> task = std::move(queue->tasks.front());
      queue->tasks.pop_front();
      lock.unlock();
      task();
    }
  };
  for (int index = 0; index < workers; ++index) std::thread(serve).detach();
  return [] {
    std::vector<std::future<void>> futures(workers);
    const double end = now() + kHanded;
    for (auto& future : futures) {
      const std::lock_guard<std::mutex> lock(queue->mutex);
      future = queue->tasks.emplace_back([end] { work(end); }).get_future();
    }
    queue->changed.notify_all();
    for (auto& future : futures) future.get();
  };
}

NOINLINE pid_t start_child(double end) {
  const pid_t child = fork();
  if (child == 0) {
    work(end);
    _exit(0);
  }
  return child;
}

Call by_fork() {
  return [] {
    std::vector<pid_t> children(workers);
    const double end = now() + kHanded;
    for (pid_t& child : children) child = start_child(end);  // @forking
    for (const pid_t child : children) waitpid(child, nullptr, 0);
  };
}

std::string solver_command() { return solver + " " + std::to_string(now() + kHanded); }

Call by_system() {
  return [] {
    std::string script;
    for (int index = 0; index < workers; ++index) script += solver_command() + " & ";
    if (std::system((script + "wait").c_str()) != 0) std::abort();
  };
}

Call by_popen() {
  return [] {
    std::vector<FILE*> pipes(workers);
    const std::string command = solver_command();
    for (FILE*& pipe : pipes) pipe = popen(command.c_str(), "r");
    for (FILE* pipe : pipes) {
      while (std::fgetc(pipe) != EOF) {
      }
      pclose(pipe);
    }
  };
}

NOINLINE void keep_house() {
  while (true) usleep(300000);  // @housekeeping
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, Call (*)()> kinds = {
      {"openmp", by_openmp},   {"blas", by_blas},   {"tbb", by_tbb},         {"fftw", by_fftw},
      {"threads", by_threads}, {"async", by_async}, {"futures", by_futures}, {"fork", by_fork},
      {"system", by_system},   {"popen", by_popen}};
  solver = std::getenv("SOLVER");
  workers = std::atoi(argv[2]);
  const Call call = kinds.at(argv[1])();
  std::thread(keep_house).detach();
  const std::string left_out = argc > 3 ? argv[3] : "";
  const std::chrono::duration<double> epoch = std::chrono::system_clock::now().time_since_epoch();
  const double began = now();
  if (left_out != "serial") spin_for(kSerial);  // @serial
  const double middle = now();
  if (left_out != "calling") call();  // @calling
  std::printf("%f %f %f\n", epoch.count(), middle - began, now() - middle);
}
