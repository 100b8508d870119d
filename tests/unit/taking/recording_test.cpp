#include <nlohmann/json.hpp>
#include <random>

#include "harness/catch.hpp"
#include "harness/paths.hpp"
#include "stackshot/recording/builder.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/support/error.hpp"

namespace stackshot::test {
namespace {

std::string released_file(int version = 1) {
  return contents_of(source_path("tests/data/version-" + std::to_string(version) + ".shot"));
}

}  // namespace

TEST_CASE("a recording of format version 1 opens whole", "[recording]") {
  const Recording recording = parse_recording(released_file(), "version-1.shot");
  CHECK(recording.windows.at(0).rate == 5);
  CHECK(recording.windows.at(0).whole_run);
  CHECK(recording.processes.at(1).command == "demo");
  CHECK(recording.processes.at(1).rank == 3);
  CHECK(recording.syscalls.at(recording.samples.at(0).syscall.value()) == "wait4");
  // Version 2 only adds, so this shows that no field was lost.
  const auto written = nlohmann::json::parse(serialize(recording));
  for (const auto& change : nlohmann::json::diff(nlohmann::json::parse(released_file()), written)) {
    CHECK((change["op"] == "add" || change["path"] == "/version"));
  }
}

TEST_CASE("a recording of format version 2 opens whole and merges", "[recording]") {
  const Recording recording = parse_recording(released_file(2), "version-2.shot");
  STATIC_REQUIRE(kFormatVersion == 2);
  CHECK(serialize(recording) == released_file(2));

  RecordingBuilder builder;
  builder.merge(parse_recording(released_file(1), ""));
  const std::size_t first = builder.recording().samples.size();
  builder.merge(recording);
  const Recording both = std::move(builder).finish();
  CHECK(both.objects.at(both.samples.at(first).object.value()) == Object{"/data/mesh.h5", 4096});
  CHECK(both.arguments.at(both.samples.at(first).arguments.value()).at(0).value == "400");
  CHECK(both.frames.at(both.stacks.at(both.samples.back().stack).candidates.at(0)).line == 17);
}

TEST_CASE("a recording opens with CRLF and a byte-order mark and unknown keys", "[recording]") {
  std::string saved = "\xef\xbb\xbf{\"later\":[1],";
  for (const char byte : released_file().substr(1)) saved += byte == '\n' ? "\r\n" : std::string(1, byte);
  CHECK(serialize(parse_recording(saved, "")) == serialize(parse_recording(released_file(), "")));
}

TEST_CASE("merging stores shared code once and keeps every sample", "[recording]") {
  const Recording one = parse_recording(released_file(), "");
  RecordingBuilder builder;
  builder.merge(one);
  builder.merge(one);
  const Recording both = parse_recording(serialize(std::move(builder).finish()), "");
  CHECK(both.stacks == one.stacks);
  CHECK(both.frames == one.frames);
  CHECK(both.samples.size() == 2 * one.samples.size());
  CHECK(both.process_of(both.samples.back()).window == 1);
}

TEST_CASE("a damaged recording is refused or has every index in range", "[recording]") {
  std::mt19937 random(5);
  const std::string whole = released_file(GENERATE(1, 2));
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    std::string text = whole;
    const std::size_t digit = text.find_first_of(
        "0123456789", text.size() - 1 - random() % std::min<std::size_t>(4000, text.size()));
    text.insert(std::min(digit, text.size()), 1, "79-.e"[random() % 5]);
    try {
      const Recording recording = parse_recording(text, "");
      for (const Sample& sample : recording.samples) {
        REQUIRE(sample.thread < recording.threads.size());
        for (const Id frame : recording.stacks.at(sample.stack).frames)
          REQUIRE(frame < recording.frames.size());
      }
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 100);
}

}  // namespace stackshot::test
