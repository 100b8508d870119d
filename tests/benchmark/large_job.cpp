// The files have the make-up of a real Stan model's: deep stacks of long template names, and the source
// around each line. Only their size and variety matter, so the names are made of a few words.

#include "large_job.hpp"

#include <fmt/format.h>

#include <array>
#include <fstream>
#include <map>
#include <random>

#include "stackshot/recording/builder.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/support/zstd.hpp"

namespace stackshot::test {
namespace {

constexpr std::uint32_t kInstants = 100;
constexpr std::uint32_t kTrunkDepth = 14;
constexpr std::uint32_t kModelLines = 40;
constexpr std::uint32_t kLibraryFunctions = 430;
/// To write each rank's own would take far longer than to read them. No reader notices that they recur.
constexpr std::size_t kSetsOfSamples = 1000;

using Random = std::minstd_rand;

std::string words(Random& random, std::size_t length) {
  constexpr std::array kWords = {"stan::math::var_value<double, void>",
                                 "Eigen::Matrix<double, -1, 1, 0, -1, 1>",
                                 "Eigen::internal::scalar_product_op<",
                                 "std::vector<double, std::allocator<double> >",
                                 "Eigen::CwiseBinaryOp<",
                                 "Eigen::Map<",
                                 "arena_matrix<",
                                 "(void*)0",
                                 " const&",
                                 ">"};
  std::string text;
  while (text.size() < length)
    text += fmt::format("{}{}, ", kWords[random() % kWords.size()], random() % 100);
  return text;
}

/// One rank's code and samples. A function is the same in every rank, by its number.
class ImaginedRank {
 public:
  ImaginedRank(std::uint32_t seed, bool writes_output) : random_(seed * 7919 + 1) {
    Recording& recording = builder_.recording();
    for (std::uint32_t instant = 0; instant < kInstants; ++instant) {
      const double time = (instant + double(random_() % 1'000'000) / 1e6) / 10;
      recording.samples.push_back({instant, std::round(time * 1e6) / 1e6, 0.1, 0, next_stack(writes_output)});
    }
  }

  Recording finish() && { return std::move(builder_).finish(); }

 private:
  Id next_stack(bool writes_output) {
    std::vector<Id> frames;
    frames.reserve(kTrunkDepth);
    for (std::uint32_t level = 0; level < kTrunkDepth; ++level) frames.push_back(library_frame(level, 0));
    const auto draw = random_() % 100;
    if (draw < 15) {
      frames.push_back(model_frame(writes_output ? 100 : 101));
      frames.push_back(writes_output ? bare_frame("fwrite", "libc.so.6")
                                     : bare_frame("MPI_Allreduce", "libmpi.so.40"));
    } else {
      const auto line =
          static_cast<std::uint32_t>(1 + (random_() % kModelLines) * (random_() % kModelLines) *
                                             (random_() % kModelLines) / (kModelLines * kModelLines));
      frames.push_back(model_frame(line));
      descend(line, frames);
    }
    return builder_.add(Stack{{frames.rbegin(), frames.rend()}});
  }

  /// Down a tree of calls that is the same in every rank, in which most functions have one callee.
  void descend(std::uint32_t node, std::vector<Id>& frames) {
    for (std::uint32_t level = 0;; ++level) {
      Random shape(node * 2654435761U + level);
      shape.discard(2);
      const auto function = static_cast<std::uint32_t>(kTrunkDepth + shape() % kLibraryFunctions);
      if (level == 30 || random_() % 25 == 0)
        return frames.push_back(library_frame(function, static_cast<std::uint32_t>(2 + random_() % 12)));
      const std::uint32_t call = shape() % 8 == 0 && random_() % 4 == 0 ? 1 : 0;
      frames.push_back(library_frame(function, call));
      node = static_cast<std::uint32_t>(shape()) + call;
    }
  }

  Id source(const std::string& path, std::uint32_t line) {
    SourceFile file{path, 1};
    for (std::uint32_t near = std::max(line, 4U) - 3; near <= line + 3; ++near) {
      Random text(near);
      file.lines[near] = "  " + words(text, 25);
    }
    return builder_.add(file);
  }

  Id program() { return builder_.add(Module{"/home/user/model", "0123456789abcdef", true, true}); }

  Id library_frame(std::uint32_t number, std::uint32_t place) {
    const auto [known, is_new] = library_frames_.try_emplace({number, place});
    if (!is_new) return known->second;
    const std::uint32_t line = 20 * (1 + number / 77);
    const Id file =
        source(fmt::format("/usr/include/stan/math/rev/fun/header_{}.hpp", number % 77), line + place / 4);
    Random name(number + 1);
    const Id function = builder_.add(
        Function{fmt::format("stan::math::step_{}<{}>()", number, words(name, 320)),
                 fmt::format("_ZN4stan4math{}{}", number, words(name, 120)), program(), 0, file, line});
    return known->second = builder_.add(
               Frame{function, number * 256U + place, file, line + place / 4, number % 4 != 0, place < 2});
  }

  Id model_frame(std::uint32_t line) {
    const Id file = source("/home/user/model.stan", line);
    const Id block = builder_.add(Function{"model", "", program(), 0, file, 1, Language::stan});
    return builder_.add(Frame{block, 0, file, line, false, true});
  }

  Id bare_frame(const std::string& name, const std::string& library) {
    return builder_.add(
        Frame{builder_.add(Function{name, name, builder_.add(Module{"/usr/lib/" + library})})});
  }

  Random random_;
  RecordingBuilder builder_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Id> library_frames_;
};

/// Where the tables that name the rank end.
std::size_t end_of_head(const std::string& text) { return text.find(",\n\"modules\""); }

std::string head_of_rank(int rank) {
  const int pid = 5000 + rank % 128;
  const std::string text = serialize({.windows = {{.started = 1.7e9 + rank * 1e-6,
                                                   .duration = 10,
                                                   .rate = 10,
                                                   .instants = kInstants,
                                                   .stops = kInstants,
                                                   .paused = 0.002,
                                                   .whole_run = true}},
                                      .processes = {{0,
                                                     pid,
                                                     4000,
                                                     "model",
                                                     {"./model", "sample", "data", "file=data.json"},
                                                     fmt::format("node{}", rank / 128),
                                                     rank,
                                                     Exit{0}}},
                                      .threads = {{0, pid, "model", Usage{9.9, 0.1}}}});
  return text.substr(0, end_of_head(text));
}

}  // namespace

JobFiles write_large_job(const std::string& folder, std::size_t ranks) {
  struct Body {
    std::string packed;
    std::size_t size = 0;
  };
  std::vector<Body> bodies;
  for (std::uint32_t set = 0; set <= std::min(kSetsOfSamples, ranks); ++set) {
    const std::string text = serialize(ImaginedRank(set, set == 0).finish());
    bodies.push_back({zstd_pack(text.substr(end_of_head(text))), text.size() - end_of_head(text)});
  }
  JobFiles files;
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    const std::string head = head_of_rank(static_cast<int>(rank));
    const Body& body = bodies[rank == 0 ? 0 : 1 + (rank - 1) % kSetsOfSamples];
    const std::string bytes = zstd_pack(head) + body.packed;  // A .zst file may have several frames.
    std::ofstream file(fmt::format("{}/run.{}.shot.zst", folder, rank));
    if (!(file << bytes << std::flush)) throw std::runtime_error("no room for the ranks' files in " + folder);
    files.packed_bytes += double(bytes.size());
    files.json_bytes += double(head.size() + body.size);
  }
  return files;
}

}  // namespace stackshot::test
