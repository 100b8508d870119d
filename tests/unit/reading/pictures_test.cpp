#include <fmt/format.h>

#include <map>
#include <random>
#include <set>

#include "harness/catch.hpp"
#include "harness/synthetic.hpp"
#include "stackshot/analysis/query/call_graph.hpp"
#include "stackshot/analysis/query/flame_tree.hpp"
#include "stackshot/support/markup.hpp"
#include "stackshot/views/formats/exports.hpp"
#include "stackshot/views/formats/labels.hpp"

namespace stackshot::test {
namespace {

/// "CALLER>CALLEE", or "CALLER..CALLEE" across pruned sites, with the samples on each.
std::map<std::string, std::size_t> edges_of(const Profile& profile, const CallGraph& graph) {
  std::map<std::string, std::size_t> edges;
  for (const CallEdge& edge : graph.edges) {
    edges[fmt::format("{}{}{}", profile.name_of(profile.sites[edge.caller]), edge.direct ? ">" : "..",
                      profile.name_of(profile.sites[edge.callee]))] = edge.share.hits;
  }
  return edges;
}

Recording random_recording(unsigned seed) {
  std::mt19937 random(seed);
  Synthetic made;
  for (int count = 0; count < 40; ++count) {
    std::string stack = "main@main.c:1";
    for (auto depth = random() % 9; depth > 0; --depth) {
      const auto function = random() % 7;
      stack += fmt::format(" ; f{}@f.c:{}", function, 10 * function + 1 + random() % 2);
    }
    made.running(1 + static_cast<int>(random() % 4), stack);
  }
  return made.build();
}

}  // namespace

TEST_CASE("an edge counts once per sample however often a recursion takes it", "[pictures]") {
  const Recording recording = Synthetic()
                                  .running(3, "main@a.c:1 ; even@a.c:2 ; odd@a.c:3 ; even@a.c:2 ; odd@a.c:3")
                                  .running(1, "main@a.c:1 ; even@a.c:2 ; odd@a.c:3")
                                  .build();
  const Profile profile = analyze(recording);
  CHECK(edges_of(profile, call_graph(profile, 10)) ==
        std::map<std::string, std::size_t>{{"main>even", 4}, {"even>odd", 4}, {"odd>even", 3}});
}

TEST_CASE("pruning keeps own code and the ends of a library chain", "[pictures]") {
  const Recording recording =
      Synthetic()
          .running(9, "main@a.c:1 ; solve!lib.so ; b!lib.so ; c!lib.so ; d!lib.so ; gemm!lib.so")
          .running(1, "main@a.c:1 ; note@a.c:9")
          .build();
  const Profile profile = analyze(recording);
  CHECK(edges_of(profile, call_graph(profile, 4)) ==
        std::map<std::string, std::size_t>{{"main>solve", 9}, {"solve..gemm", 9}, {"main>note", 1}});
}

TEST_CASE("a pruned graph is connected and no edge outweighs its ends", "[pictures]") {
  const Recording recording = random_recording(GENERATE(range(0U, 20U)));
  const Profile profile = analyze(recording);
  const CallGraph graph = call_graph(profile, 8);
  REQUIRE(graph.nodes.size() == 8);
  std::map<Id, std::size_t> hits;
  for (const Row& node : graph.nodes) hits[node.site] = node.share.hits;
  std::set<Id> reached = {graph.nodes[0].site};
  for (const CallEdge& edge : graph.edges) {
    CHECK(edge.share.hits <= std::min(hits.at(edge.caller), hits.at(edge.callee)));
    reached.insert(edge.callee);
  }
  CHECK(reached.size() == 8);
  CHECK(graph.edges.size() <= 24);
}

TEST_CASE("each flame lies within its caller and right of its heavier sibling", "[pictures]") {
  const Recording recording = random_recording(GENERATE(range(0U, 20U)));
  const Profile profile = analyze(recording);
  const std::vector<FlameNode> nodes =
      flame_tree(profile, GENERATE(Recursion::folded, Recursion::unfolded)).nodes;
  CHECK(nodes.at(0).hits == recording.samples.size());
  std::vector<FlameNode> open;
  for (const FlameNode& node : nodes) {
    REQUIRE(node.depth <= open.size());
    if (node.depth < open.size()) {
      CHECK(node.start == Approx(open[node.depth].start + open[node.depth].weight));
      CHECK(node.hits <= open[node.depth].hits);
    }
    open.resize(node.depth);
    if (!open.empty()) {
      CHECK(node.start >= open.back().start);
      CHECK(node.start + node.weight <= open.back().start + open.back().weight + 1e-9);
    }
    open.push_back(node);
  }
}

TEST_CASE("a folded recursion is shallow, and each site's flames add up to its share", "[pictures]") {
  Synthetic made;
  std::string stack = "main@a.c:1";
  for (int depth = 0; depth < 49; ++depth) {
    made.running(1, stack + " ; walk@a.c:9 ; exp!libm.so");
    stack += fmt::format(" ; walk@a.c:{} ; each!lib.so ; visit@a.c:20", 5 + depth % 2);
  }
  const Recording recording = made.build();
  const Profile profile = analyze(recording);
  std::map<Id, std::size_t> hits;
  for (const FlameNode& node : flame_tree(profile, Recursion::folded).nodes) {
    hits[node.site] += node.hits;
    CHECK(node.depth < 7);
  }
  for (const Row& row : rank_sites(profile)) CHECK(hits[row.site] == row.share.hits);
}

TEST_CASE("the bounded steps of a very deep stack keep every site and both ends", "[pictures]") {
  std::mt19937 random(GENERATE(range(0U, 3U)));
  std::string stack = "main@a.c:1";
  for (int depth = 0; depth < 3000; ++depth)
    stack += fmt::format(" ; f@a.c:{}", 2 + random() % (1 + unsigned(depth) / 20));
  const Recording recording = Synthetic().running(1, stack).build();
  const Profile profile = analyze(recording);
  const Path& path = profile.path_of(profile.traces.at(0));
  std::vector<Id> steps = sites_of_steps(profile, bounded_steps(profile, path));
  CHECK(steps.size() < 500);
  CHECK(steps.front() == path.sites.back());
  CHECK(steps.back() == path.sites.front());
  CHECK(std::erase(steps, kRepeatedFrames) > 0);
  CHECK(std::set(steps.begin(), steps.end()) == std::set(path.sites.begin(), path.sites.end()));
}

TEST_CASE("a semicolon in a name does not split a folded frame", "[pictures]") {
  Recording recording = Synthetic().running(1, "a@a.c:1").build();
  recording.files[0].path = "odd;name.c";
  CHECK(folded_text(analyze(recording)) == "a (odd,name.c:1) 1\n");
}

TEST_CASE("text that looks like a template's mark or like markup stays text", "[pictures]") {
  CHECK(fill("@A@ @B@ @C@ a@b", {{"A", "@B@"}, {"B", "2"}}) == "@B@ 2 @C@ a@b");
  CHECK(xml_text("<a b=\"&amp;\">\x01\xff") == "&lt;a b=&quot;&amp;amp;&quot;&gt;\\x01\\xff");
}

}  // namespace stackshot::test
