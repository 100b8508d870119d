#include "stackshot/views/formats/graphviz.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>

#include "stackshot/support/descriptor.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/files.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kMostBytes = std::size_t{256} << 20;

Error failure(std::string_view cause) {
  return {fmt::format("Graphviz's dot could not lay out the graph: {}", cause),
          "`-f dot` writes the graph for you to lay out, and a lower --top makes it smaller."};
}

/// Files in memory stand in for pipes, so that neither side can wait for the other.
Descriptor memory_file(std::string_view contents = {}) {
  Descriptor file(::memfd_create("dot", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), contents)) throw failure(system_message(errno));
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

std::string contents_of(const Descriptor& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get(), kMostBytes).value_or("");
}

}  // namespace

std::optional<std::string> lay_out(std::string_view graph) {
  const std::array streams = {memory_file(graph), memory_file(), memory_file()};
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (int number = 0; const Descriptor& stream : streams) {
    ::posix_spawn_file_actions_adddup2(&actions, stream.get(), number++);
  }
  const std::array<const char*, 3> command = {"dot", "-Tsvg", nullptr};
  pid_t pid = 0;
  const int error =
      ::posix_spawnp(&pid, "dot", &actions, nullptr, const_cast<char**>(command.data()), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) return std::nullopt;
  if (error != 0) throw failure(system_message(error));

  int status = 0;
  while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  std::string picture = contents_of(streams[STDOUT_FILENO]);
  if (status == 0 && trim(picture).ends_with("</svg>")) return picture;
  const std::string complaint = contents_of(streams[STDERR_FILENO]);
  throw failure(complaint.empty() ? "it gave no picture" : trim(split_lines(complaint).at(0)));
}

}  // namespace stackshot
