#include <nlohmann/json.hpp>
#include <random>

#include "harness/catch.hpp"
#include "harness/paths.hpp"
#include "stackshot/recording/builder.hpp"
#include "stackshot/recording/file.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/support/zstd.hpp"

namespace stackshot::test {
namespace {

std::string released_file(int version = 1) {
  return contents_of(source_path("tests/data/version-" + std::to_string(version) + ".shot"));
}

std::string refusal_of(const std::string& bytes) {
  try {
    parse_recording(bytes, "it");
    return "accepted";
  } catch (const Error& error) {
    return error.what();
  }
}

/// A frame of zstd as a pipe gives it, with no size, of so many blocks of 128 KiB of spaces.
std::string frame_of_spaces(std::size_t blocks) {
  using namespace std::string_literals;
  std::string frame = "\x28\xb5\x2f\xfd\x00\x38"s;
  while (blocks-- > 0) frame += (blocks == 0 ? "\x03"s : "\x02"s) + "\x00\x10 "s;
  return frame;
}

// Each version only adds to the one before.
void check_nothing_is_lost(int version) {
  const auto written = nlohmann::json::parse(serialize(parse_recording(released_file(version), "")));
  for (const auto& change : nlohmann::json::diff(nlohmann::json::parse(released_file(version)), written)) {
    CHECK((change["op"] == "add" || change["path"] == "/version"));
  }
}

}  // namespace

TEST_CASE("a recording of format version 1 opens whole", "[recording]") {
  const Recording recording = parse_recording(released_file(), "version-1.shot");
  CHECK(recording.windows.at(0).rate == 5);
  CHECK(recording.windows.at(0).whole_run);
  CHECK(recording.processes.at(1).command == "demo");
  CHECK(recording.processes.at(1).rank == 3);
  CHECK(recording.syscalls.at(recording.samples.at(0).syscall.value()) == "wait4");
  check_nothing_is_lost(1);
}

TEST_CASE("a recording of format version 2 opens whole and merges", "[recording]") {
  const Recording recording = parse_recording(released_file(2), "version-2.shot");
  check_nothing_is_lost(2);

  RecordingBuilder builder;
  builder.merge(parse_recording(released_file(1), ""));
  const std::size_t first = builder.recording().samples.size();
  builder.merge(recording);
  const Recording both = std::move(builder).finish();
  CHECK(both.objects.at(both.samples.at(first).object.value()) == Object{"/data/mesh.h5", 4096});
  CHECK(both.arguments.at(both.samples.at(first).arguments.value()).at(0).value == "400");
  CHECK(both.frames.at(both.stacks.at(both.samples.back().stack).candidates.at(0)).line == 17);
}

TEST_CASE("a recording of format version 3 opens whole", "[recording]") {
  const Recording recording = parse_recording(released_file(3), "version-3.shot");
  CHECK(recording.windows.at(0).bracketed);
  CHECK(recording.processes.at(0).peak_memory == 3'000'000);
  CHECK(recording.processes.at(0).memory.at(1).faults.at(recording.threads.at(0).tid) == 250);
  CHECK(recording.samples.at(0).new_frames == 1);
  check_nothing_is_lost(3);
}

TEST_CASE("the evidence for findings is saved and merged", "[recording]") {
  Recording recording = parse_recording(released_file(2), "");
  recording.windows.at(0).idle_processors = "2-5";
  recording.windows.at(0).vector_unit = "avx2";
  recording.windows.at(0).swapped_in = 4096;
  recording.processes.at(0).swapped = 8192;
  recording.processes.at(0).bound_by = {"mpirun", "OMP_PLACES"};
  recording.threads.at(0).processors = "0,1";
  recording.modules.at(0).code[0x40] = {2, "-O0"};
  recording.samples.at(0).new_frames = 1;

  RecordingBuilder builder;
  builder.merge(parse_recording(released_file(2), ""));
  builder.merge(parse_recording(serialize(recording), ""));
  const Recording both = std::move(builder).finish();
  const Window& window = both.windows.at(recording.windows.size());
  CHECK(std::tie(window.idle_processors, window.vector_unit, window.swapped_in) ==
        std::tuple("2-5", "avx2", 4096U));
  CHECK(both.processes.at(recording.processes.size()).swapped == 8192);
  CHECK(both.processes.at(recording.processes.size()).bound_by == recording.processes[0].bound_by);
  CHECK(both.threads.at(recording.threads.size()).processors == "0,1");
  CHECK(both.modules.at(0).code.at(0x40).outside_loops == 2);
  CHECK(both.modules.at(0).code.at(0x40).slow_options == "-O0");
  CHECK(both.samples.at(recording.samples.size()).new_frames == 1);

  recording.samples.at(0).new_frames = 1000;
  CHECK_THAT(refusal_of(serialize(recording)), has("more new frames than frames"));
}

TEST_CASE("a recording opens with CRLF and a byte-order mark and unknown keys", "[recording]") {
  std::string saved = "\xef\xbb\xbf{\"later\":[1],";
  for (const char byte : released_file().substr(1)) saved += byte == '\n' ? "\r\n" : std::string(1, byte);
  CHECK(serialize(parse_recording(saved, "")) == serialize(parse_recording(released_file(), "")));
}

TEST_CASE("a damaged recording's error says where", "[recording]") {
  const std::string whole = released_file(2);
  const auto with = [&](const std::string& old, const std::string& instead) {
    return refusal_of(replace_each(whole, {{old, instead}}));
  };
  CHECK_THAT(with("\"stacks\":", "?"),
             has("damaged at byte " + std::to_string(whole.find("\"stacks\":") + 1)));
  CHECK_THAT(with("\"pid\":", "\"pid\":1e999,\"x\":"), has("a number is out of range"));
  CHECK_THAT(with("\"pid\":", "\"pid\":-"), has("in processes[0], a whole number is out of range"));
  CHECK_THAT(with("\"tid\":", "\"x\":"), has("in threads[0], a field is missing"));
  CHECK_THAT(with("\"samples\":[", "\"samples\":[[0,1],"), has("in samples[0], a field is missing"));
  CHECK_THAT(with("\"notes\":", "\"x\":" + std::string(33, '[') + "1" + std::string(33, ']') + ",\"notes\":"),
             has("nested"));
  CHECK(with("\"notes\":", "\"x\":" + std::string(31, '[') + "1" + std::string(31, ']') + ",\"notes\":") ==
        "accepted");
  CHECK_THAT(refusal_of(whole + std::string(9, '\0')),
             has("damaged at byte " + std::to_string(whole.size() + 1)));
  for (const char* other : {"[1]", "7", "null"})
    CHECK_THAT(refusal_of(other), has("not a stackshot recording"));
}

TEST_CASE("a compressed recording opens whole or is refused", "[recording]") {
  const std::string whole = released_file(3);
  const std::string packed = zstd_pack(whole);
  CHECK(serialize(parse_recording(packed, "")) == whole);
  const std::string in_frames =
      frame_of_spaces(3) + zstd_pack(whole.substr(0, 99)) + zstd_pack(whole.substr(99));
  CHECK(serialize(parse_recording(in_frames, "")) == whole);
  for (std::size_t size = 4; size < packed.size(); ++size)
    REQUIRE_THAT(refusal_of(packed.substr(0, size)), has("cut short"));
  std::mt19937 random(7);
  for (int round = 0; round < 300; ++round) {
    std::string bytes = packed;
    bytes[random() % bytes.size()] ^= static_cast<char>(1 << random() % 8);
    if (refusal_of(bytes) == "accepted") REQUIRE(serialize(parse_recording(bytes, "")) == whole);
  }
  CHECK_THAT(refusal_of(packed + "and more text"), has("compression is damaged"));
  CHECK_THAT(refusal_of(zstd_pack("")), has("empty"));
}

TEST_CASE("a small file that unpacks past the limit is refused", "[recording]") {
  using namespace std::string_literals;
  CHECK_THAT(refusal_of(frame_of_spaces(1'000'000)), has("limit of 1 GiB"));
  const std::string states_3_gib = "\x28\xb5\x2f\xfd\x80\x38\x00\x00\x00\xc0\x03\x00\x10 "s;
  CHECK_THAT(refusal_of(states_3_gib), has("limit of 1 GiB"));
  const std::string twice = zstd_pack("12345") + zstd_pack("67890");
  std::string text = "what was there before";
  zstd_unpack(twice, 10, text);
  CHECK(text == "1234567890");
  CHECK_THROWS_AS(zstd_unpack(twice, 9, text), ZstdFault);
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
