#include <algorithm>

#include "json_parts.hpp"
#include "stackshot/analysis/profile/threads.hpp"
#include "stackshot/analysis/query/values.hpp"
#include "stackshot/views/formats/json.hpp"

namespace stackshot {
namespace {

Json language_json(const Profile& profile, const Site& site) {
  if (site.language != Language::native) return to_string(site.language);
  return profile.is_stan_line(site) ? Json(to_string(Language::stan)) : Json();
}

Json frame_json(const Profile& profile, const Frame& frame) {
  const Function& function = profile.recording.functions[frame.function];
  Json json = site_json(
      profile, {frame.function, function.module, frame.file, frame.line, {}, false, function.language});
  json["address"] = hex(frame.address);
  json["inlined"] = frame.inlined;
  if (frame.role == FrameRole::reverse) json["reverse_pass"] = true;
  return json;
}

/// All but the frames.
Json sample_json(const Profile& profile, Id id) {
  const Recording& recording = profile.recording;
  const Sample& sample = recording.samples[id];
  const Stack& stack = recording.stacks[sample.stack];
  const auto tid_of = [&](Id other) { return recording.threads[recording.samples[other].thread].tid; };
  const std::optional<Id> holder = profile.activity(id).holder;
  const std::optional<Id> asker = profile.activity(id).works_for;
  Json json = {{"id", id + 1},
               {"instant", sample.instant},
               {"time", sample.time},
               {"weight", sample.weight},
               {"pid", recording.process_of(sample).pid},
               {"tid", recording.threads[sample.thread].tid},
               {"thread", recording.threads[sample.thread].name},
               {"rank", or_null(recording.process_of(sample).rank)},
               {"state", to_string(sample.state)},
               {"syscall", sample.syscall ? Json(recording.syscalls[*sample.syscall]) : Json()},
               {"object", sample.object ? Json(recording.objects[*sample.object].name) : Json()},
               {"bytes", sample.object ? or_null(recording.objects[*sample.object].bytes) : Json()},
               {"waits_for", holder ? Json(tid_of(*holder)) : or_null(named_holder(sample))},
               {"works_for", asker ? Json(tid_of(*asker)) : Json()},
               {"page_fault", sample.in_page_fault},
               {"end", to_string(stack.end)}};
  if (stack.end != StackEnd::complete) json["reason"] = stack.reason;
  for (const Id frame : stack.candidates)
    json["candidates"].push_back(frame_json(profile, recording.frames[frame]));
  if (const auto joined_at = profile.paths[profile.path_of_sample[id]].joined_at)
    json["joined_at"] = *joined_at;
  return json;
}

Json arguments_json(const std::vector<const Argument*>& arguments) {
  Json list = Json::array();
  for (const Argument* argument : arguments) {
    list.push_back({{"name", argument->name}, {"value", or_null(argument->value)}});
    if (argument->read_later) list.back()["read_later"] = true;
  }
  return list;
}

std::string samples_after(const Json& keys, const Profile& profile, const std::vector<Id>& samples,
                          const Spill& spill) {
  constexpr std::size_t kLongestKept = 2000;
  const Recording& recording = profile.recording;
  std::vector<std::string> texts(recording.frames.size());  // Most frames are on many stacks.
  JsonWriter out(keys, spill);
  out.open_list("samples");
  for (const Id id : samples) {
    out.open_object(sample_json(profile, id));
    out.open_list("frames");
    const std::vector<Id>& frames = profile.paths[profile.path_of_sample[id]].frames;
    const auto arguments = arguments_by_frame(profile, id);
    for (std::size_t index = 0; index < frames.size(); ++index) {
      const Frame& frame = recording.frames[frames[index]];
      if (!arguments.empty() && (!arguments[index].empty() || profile.own_frames[frames[index]])) {
        Json json = frame_json(profile, frame);
        json["arguments"] = arguments_json(arguments[index]);
        out.add(json);
        continue;
      }
      std::string& text = texts[frames[index]];
      if (text.empty()) text = text_of(frame_json(profile, frame));
      out.add_text(text);
      if (text.size() > kLongestKept) std::string().swap(text);
    }
    out.close("]}");
  }
  return out.finish();
}

}  // namespace

Json exit_json(const Process& process) {
  if (process.exit && process.exit->signal) return {{"signal", *process.exit->signal}};
  return process.exit && process.exit->status ? Json{{"status", *process.exit->status}} : Json();
}

Json process_json(const Process& process) {
  return {{"pid", process.pid},
          {"command", process.command},
          {"host", process.host},
          {"rank", or_null(process.rank)},
          {"exit", exit_json(process)},
          {"peak_memory", or_null(process.peak_memory)},
          {"core", process.exit && !process.exit->core.empty() ? Json(process.exit->core) : Json()}};
}

Json site_json(const Profile& profile, const Site& site) {
  const Recording& recording = profile.recording;
  const bool is_named = site.function && !recording.functions[*site.function].name.empty();
  return {{"function", is_named ? Json(profile.function_name(*site.function)) : Json()},
          {"file", site.file ? Json(recording.files[*site.file].path) : Json()},
          {"line", site.line != 0 ? Json(site.line) : Json()},
          {"module", site.function ? recording.modules[site.module].name() : profile.module_of(site)},
          {"language", language_json(profile, site)}};
}

std::string samples_json(const Profile& profile, const std::vector<Id>& samples, const Spill& spill) {
  return samples_after({{"version", kJsonVersion}}, profile, samples, spill);
}

std::string dump_json(const Profile& profile, const Spill& spill) {
  const Recording& recording = profile.recording;
  Json json = {{"version", kJsonVersion},
               {"deadlocks", Json::array()},
               {"processes", Json::array()},
               {"notes", recording.notes}};
  for (const std::vector<Id>& cycle : profile.model->deadlocks) {
    Json& tids = json["deadlocks"].emplace_back();
    for (const Id sample : cycle) tids.push_back(recording.threads[recording.samples[sample].thread].tid);
  }
  for (const Process& process : recording.processes) json["processes"].push_back(process_json(process));
  std::vector<Id> samples = profile.listed;
  std::stable_partition(samples.begin(), samples.end(),
                        [&](Id id) { return got_fatal_signal(recording, recording.samples[id].thread); });
  return samples_after(json, profile, samples, spill);
}

}  // namespace stackshot
