#include "harness/terminal.hpp"

#include <cstdio>
#include <stdexcept>

#include "stackshot/support/text.hpp"

namespace stackshot::test {

Terminal::Terminal(const Words& command, int columns, int rows) {
  scratch_.write("tmux.conf", "set -g status off\nset -g remain-on-exit on\n");
  run_ok(tmux({"new-session", "-d", "-x", std::to_string(columns), "-y", std::to_string(rows)}) + command);
}

Terminal::~Terminal() {
  try {
    run(tmux({"kill-server"}));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tmux may be left running: %s\n", error.what());
  }
}

Words Terminal::tmux(const Words& arguments) const {
  return Words{"tmux", "-u", "-S", scratch_ / "socket", "-f", scratch_ / "tmux.conf"} + arguments;
}

void Terminal::press(const Words& keys) const { run_ok(tmux({"send-keys", "--"}) + keys); }

void Terminal::resize(int columns, int rows) const {
  run_ok(tmux({"resize-window", "-x", std::to_string(columns), "-y", std::to_string(rows)}));
}

std::string Terminal::screen() const { return run_ok(tmux({"capture-pane", "-p"})); }

std::string Terminal::wait_for(const std::string& text) const {
  std::string seen;
  try {
    wait_until("'" + text + "' on the screen", [&] {
      seen = screen();
      return seen.find(text) != std::string::npos;
    });
  } catch (const std::exception& error) {
    throw std::runtime_error(error.what() + ("\n" + seen));
  }
  return seen;
}

std::string Terminal::property(const std::string& name) const {
  return std::string(trim(run_ok(tmux({"display-message", "-p", "#{" + name + "}"}))));
}

}  // namespace stackshot::test
