#include "stackshot/runtimes/r/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "stackshot/runtimes/r/naming.hpp"
#include "stackshot/runtimes/r/positions.hpp"

namespace stackshot::r {
namespace {

/// RCNTXT (R, src/include/Defn.h). R 4.4 put two fields before the source reference.
struct ContextLayout {
  Address next = 0;
  Address flags = 8;
  Address function = 232;
  Address call = 248;
  Address bytecode = 312;
  Address counter = 320;
  Address relative_counter = 0;
  Address srcref = 368;
};
constexpr ContextLayout kFrom44{.relative_counter = 328, .srcref = 384};
constexpr int kIsFunction = 4;

/// R's own limit on nested expressions is 500,000, but its C stack ends long before.
constexpr std::size_t kMostContexts = 30'000;
constexpr int kMostEnclosures = 100;
/// How far out the function that a promise was written in is sought.
constexpr std::size_t kFarthestOwner = 200;

struct FrameRecord {
  Address anchor = 0;  // On the C stack, inside the native frame that runs it. 0 for the main loop.
  std::uint32_t callee = 0;
  std::uint32_t line = 0;
};

/// A function that has been called, or the top level.
struct Activation {
  Address anchor = 0;
  std::optional<Callee> callee;  // Nothing for what is not a closure, such as the inside of eval().
  std::optional<Span> definition;
  std::optional<Span> position;
};

class Reader : public Runtime {
 public:
  Reader(AddressSpace& space, Interpreter interpreter)
      : r_(std::move(interpreter)),
        layout_(r_.minor >= 4 ? kFrom44 : ContextLayout()),
        memory_(space.process()),
        locator_(memory_, heap_, r_.srcref, r_.saved_variables),
        naming_(space, *r_.module, functions_) {}

  bool needs_copy(const Snapshot& /*snapshot*/) const override { return true; }

  void copy(pid_t /*tid*/, Snapshot& snapshot) override {
    if (!may_be_inside(snapshot, r_.loaded)) return;
    memory_.start(footprint_, &snapshot);
    packages_.clear();
    source_numbers_.clear();
    leave_records(snapshot, records_key(r_.context), records_of(follow_contexts(snapshot)));
  }

  void read(pid_t /*tid*/, const Snapshot& snapshot, Walk& walk, Findings& /*findings*/) override {
    footprint_.settle();
    std::vector<ScriptFrame> frames;
    std::uint32_t likely = 0;
    for (const FrameRecord& record : records_left<FrameRecord>(snapshot, records_key(r_.context))) {
      const auto level = record.anchor != 0 ? level_holding(walk, snapshot, record.anchor, likely)
                                            : main_loop_level(walk, frames);
      if (!level) continue;
      frames.push_back(naming_.frame_of(record.callee, record.line));
      frames.back().native_level = likely = *level;
    }
    naming_.advise(frames);
    add_script_frames(walk.stack, std::move(frames), functions_, r_.module, [](std::size_t) { return true; });
    naming_.forget_if_large();
  }

 private:
  std::optional<std::uint32_t> main_loop_level(const Walk& walk,
                                               const std::vector<ScriptFrame>& inner) const {
    const std::vector<RawFrame>& frames = walk.stack.frames;
    const auto loop = std::ranges::find_if(frames, [&](const RawFrame& frame) {
      return frame.module == r_.module.get() && r_.main_loop.contains(frame.address);
    });
    // A stack that is cut may still be the main thread's, as frames beyond the cut show.
    if (loop == frames.end() && (inner.empty() || inner.back().native_level != frames.size()))
      return std::nullopt;
    return static_cast<std::uint32_t>(loop - frames.begin());
  }

  /// Innermost first. Each context has saved the position of what lies outside it.
  std::vector<Activation> follow_contexts(const Snapshot& snapshot) {
    std::vector<Activation> activations;
    std::size_t anchored = 0;
    Position position = locator_.now();
    Address address = memory_.pointer(r_.context);
    for (std::size_t count = 0; address != 0 && count < kMostContexts; ++count) {
      const std::string_view context = memory_.bytes(address, layout_.srcref + sizeof(Address));
      const auto field = [&](Address offset) { return value_at<Address>(context, offset).value_or(0); };
      const bool is_function = (field(layout_.flags) & kIsFunction) != 0;
      if (is_function)
        activations.push_back(activation_of(field(layout_.function), field(layout_.call), position));
      // A call of C code clears the position that its own context has saved.
      if (is_function || position.srcref == 0) {
        position = {
            field(layout_.srcref), field(layout_.bytecode), field(layout_.counter),
            layout_.relative_counter == 0 ? 0 : static_cast<std::int64_t>(field(layout_.relative_counter))};
      }
      // From R 4.4, bytecode calls bytecode with no native frame, and keeps the context elsewhere.
      if (!snapshot.from(address).empty()) {
        for (; anchored < activations.size(); ++anchored) activations[anchored].anchor = address;
      }
      address = field(layout_.next);
    }
    activations.push_back({.callee = Callee{std::string(kTopLevel)}, .position = locator_.span_at(position)});
    return activations;
  }

  Activation activation_of(Address function, Address call, const Position& position) {
    Activation activation{.position = locator_.span_at(position)};
    const Object closure = heap_.at(function);
    if (closure.type != Type::closure) return activation;
    activation.definition = span_of(heap_, heap_.attribute(closure, "srcref"));
    Callee& callee = activation.callee.emplace(Callee{name_in(heap_.at(call)), package_of(closure.third)});
    if (activation.definition) {
      callee.source = source_number(activation.definition->source);
      callee.line = static_cast<std::uint32_t>(activation.definition->first.first);
    } else if (callee.package.empty()) {
      const Object global = heap_.at(memory_.pointer(r_.global_environment));
      callee.is_global = heap_.variable(global, callee.name).address == function;
    }
    return activation;
  }

  /// R's functions have no names, so it is the one that the call gives, as in a traceback.
  std::string name_in(const Object& call) {
    const Address function = call.type == Type::call ? call.first : 0;
    if (const std::string_view name = heap_.symbol_name(function); !name.empty()) return std::string(name);
    const Object lookup = heap_.at(function);
    const std::string sign(lookup.type == Type::call ? heap_.symbol_name(lookup.first) : "");
    if (sign != "::" && sign != ":::" && sign != "$" && sign != "@") return "<anonymous>";
    const Object operands = heap_.at(lookup.second);
    const std::string owner(heap_.symbol_name(operands.first));
    const std::string_view member = heap_.symbol_name(heap_.at(operands.second).first);
    if (member.empty()) return "<anonymous>";
    return owner.empty() ? std::string(member) : fmt::format("{}{}{}", owner, sign, member);
  }

  /// A namespace lies inside its imports, and those inside the base namespace ("R Internals", 1.2.2). The
  /// user's environments lead to the global one first.
  const std::string& package_of(Address environment) {
    const auto [known, is_new] = packages_.try_emplace(environment);
    if (!is_new) return known->second;
    const Address global = memory_.pointer(r_.global_environment);
    const Address base = memory_.pointer(r_.base_namespace);
    Object inner;
    for (int count = 0; environment != global && environment != base && count < kMostEnclosures; ++count) {
      inner = heap_.at(environment);
      if (inner.type != Type::environment) break;
      environment = inner.second;
    }
    constexpr std::string_view kImports = "imports:";
    if (environment == base) {
      const std::string_view name = heap_.string(heap_.attribute(inner, "name"));
      known->second = name.starts_with(kImports) ? name.substr(kImports.size()) : "base";
    }
    return known->second;
  }

  std::uint32_t source_number(Address srcfile) {
    std::uint32_t& number = source_numbers_[srcfile];
    if (number == 0) number = naming_.number_source(heap_, srcfile);
    return number;
  }

  /// An argument is evaluated inside whichever function first needs it, as the block given to tryCatch() is.
  /// Its line then gets a frame of its own there, with the name of the function that it is written in.
  std::vector<FrameRecord> records_of(const std::vector<Activation>& activations) {
    std::vector<FrameRecord> records;
    for (std::size_t index = 0; index < activations.size(); ++index) {
      const Activation& activation = activations[index];
      const bool is_top_level = index + 1 == activations.size();
      bool has_own_record = false;
      if (const std::optional<Span>& position = activation.position) {
        const auto outwards =
            std::span(activations).subspan(index, std::min(kFarthestOwner, activations.size() - index));
        const auto owner = std::ranges::find_if(outwards, [&](const Activation& one) {
          return one.definition && one.definition->holds(*position);
        });
        const Callee callee = owner != outwards.end() ? *owner->callee
                                                      : Callee{.name = std::string(kTopLevel),
                                                               .source = source_number(position->source)};
        records.push_back(
            {activation.anchor, naming_.number(callee), static_cast<std::uint32_t>(position->first.first)});
        has_own_record = owner == outwards.begin() || is_top_level;
      }
      if (!has_own_record && activation.callee)
        records.push_back({activation.anchor, naming_.number(*activation.callee)});
    }
    return records;
  }

  Interpreter r_;
  ContextLayout layout_;
  BulkReader memory_;
  Footprint footprint_;  // R has one thread.
  Heap heap_{memory_};
  Locator locator_;
  ScriptFunctions functions_{Language::r};
  Naming naming_;
  // These hold for one pass, since R may then free the objects.
  std::map<Address, std::string> packages_;
  std::map<Address, std::uint32_t> source_numbers_;
};

}  // namespace

std::unique_ptr<Runtime> make_reader(AddressSpace& space, Interpreter interpreter) {
  return std::make_unique<Reader>(space, std::move(interpreter));
}

}  // namespace stackshot::r
