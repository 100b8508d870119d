// R's lines where it has kept no source references.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "harness/catch.hpp"
#include "harness/scripts.hpp"
#include "stackshot/runtimes/r/scripts.hpp"
#include "stackshot/support/text.hpp"

namespace stackshot::test {
namespace {

/// The main thread of a target that stays where it is.
SeenSample stack_now(const Child& target) {
  const Sampled sampled = sample(target.pid(), {"-n", "1"});
  const auto main =
      std::ranges::find(sampled.samples, target.pid(), [](const SeenSample& one) { return one.thread.tid; });
  REQUIRE(main != sampled.samples.end());
  return *main;
}

/// From "NAME:MARK ...", what frames_in() gives. A name alone has no line.
std::string marked_frames(const std::string& file, std::string_view frames) {
  Words words;
  for (const std::string_view frame : split(frames, ' ')) {
    const std::vector<std::string_view> parts = split(frame, ':');
    words.push_back(fmt::format("{}:{}", parts[0].empty() ? "<top level>" : parts[0],
                                parts.size() > 1 ? script_line(file, std::string(parts[1])) : 0));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

/// frames_in(), without the function in which every stop is made.
std::string callers_in(SeenSample sample, const std::string& file) {
  std::erase_if(sample.frames, [](const SeenFrame& frame) {
    return frame.line == 0 || frame.function == "stay" || frame.function == "action";
  });
  return frames_in(sample, file);
}

std::vector<std::uint64_t> shapes_in(std::string_view text) {
  std::vector<std::uint64_t> shapes;
  r::Syntax syntax;
  for (const r::Expression& expression : r::parse(text))
    shapes.push_back(syntax[syntax.add(expression)].shape);
  return shapes;
}

}  // namespace

TEST_CASE("a plain Rscript has the line of each kind of call", "[r]") {
  const std::string form = GENERATE("plain", "compiled");
  const Bridged folder;
  std::filesystem::copy(script("lines.R"), folder / "lines.R");
  // As an editor on Windows saves it.
  folder.write("more/helper.R", "helper <- function(action) {\r\n  NULL\r\n  action()\r\n}\r\n");
  Child target({rscript(), "lines.R", form}, folder.setting());
  const auto next_stop = [&] {
    target.expect_line("ready");
    SeenSample seen = stack_now(target);
    target.send_line();
    return seen;
  };
  const std::string in_local = form == "plain" ? "places" : "<anonymous>";
  for (const std::string& frames :
       Words{"places:after_strings", "places:argument places:argument places:passing",
             "places:block places:try", "places:nested_assignment", in_local + ":in_local places:local",
             "FUN:anonymous places:lapply"}) {
    INFO(form << ": " << frames);
    CHECK(callers_in(next_stop(), "lines.R") == marked_frames("lines.R", frames + " :places"));
  }
  INFO(form);
  CHECK(next_stop().lines_in("helper.R") == std::vector<std::uint32_t>{3});
  CHECK(callers_in(next_stop(), "lines.R") == marked_frames("lines.R", "places:default :places"));
  CHECK(callers_in(next_stop(), "lines.R") == marked_frames("lines.R", "other_twin:second_twin :twins"));
  CHECK(callers_in(next_stop(), "lines.R") == marked_frames("lines.R", ":in_loop"));

  const SeenSample either = next_stop();
  CHECK(callers_in(either, "lines.R").empty());
  CHECK(either.has(fmt::format("[one of several lines: {}, {}]", script_line("lines.R", "once"),
                               script_line("lines.R", "again"))));
}

TEST_CASE("an R argument's time is on the line that it is written on", "[r]") {
  const std::string form = GENERATE("plain", "compiled");
  const Bridged folder;
  folder.write("more/helper.R", "");
  Target target({rscript(), "-e", fmt::format("source('{}', keep.source = TRUE)", script("lines.R")), form},
                folder.setting());
  target.send_line();
  target.expect_line("ready");
  const SeenSample seen = stack_now(target);
  INFO(form << '\n' << seen.text());
  CHECK(seen.has("percent"));
  // Compiled code has a source reference, which is that of the whole statement.
  const std::string argument = form == "plain" ? "places:argument" : "places:passing";
  CHECK(callers_in(seen, "lines.R") ==
        marked_frames("lines.R", fmt::format("{0} {0} places:passing :places", argument)));
}

TEST_CASE("R code that calls no function has its lines too", "[r]") {
  const auto [kind, marks] =
      GENERATE(table<std::string, Words>({{"compiled", {"repeat", "add", "if", "store"}},
                                          {"builtin", {"again", "multiply"}},
                                          {"collector", {"collect"}}}));
  INFO(kind);
  const Target target({rscript(), script("busy.R"), kind}, {{}, {"OPENBLAS_NUM_THREADS=1"}});
  const Sampled sampled = sample(target.pid(), {"-n", "100", "-r", "500"});
  const std::vector<std::uint32_t> allowed = marked_lines("scripts/busy.R", marks);
  std::size_t placed = 0;
  for (const SeenSample& one : sampled.samples) {
    const std::vector<std::uint32_t> lines = one.lines_in("busy.R");
    INFO(one.text());
    if (lines.size() != 2) continue;
    CHECK(std::ranges::count(allowed, lines[0]) == 1);
    ++placed;
  }
  CHECK(placed >= 85);
  const double collecting = sampled.share_of("<garbage collector>");
  if (kind == "collector") CHECK(collecting > 0.85);
  if (kind == "compiled") CHECK(collecting == 0);
}

TEST_CASE("R CMD BATCH and a sourced file have lines", "[r]") {
  const Bridged folder;
  folder.write("my job.R", "dyn.load('./libbridge.so')\nf <- function() {\n  .C('await_line')\n}\nf()\n");
  const std::string r = std::filesystem::path(rscript()).replace_filename("R");
  // R CMD BATCH runs the first, with its output in a file.
  const Words command =
      GENERATE_COPY(Words{r, "-f", "my job.R", "--restore", "--save", "--no-echo"},
                    Words{rscript(), "-e", "source('my job.R')"},
                    Words{rscript(), "-e", "sys.source(paste0('my', ' job', '.', 'R'), globalenv())"});
  const Target target(command, folder.setting());
  CHECK(frames_in(stack_now(target), "my job.R") == "f:3 <top level>:5");
}

TEST_CASE("a chunk of R Markdown or Quarto has the document's lines", "[debian-r]") {
  const std::string name = GENERATE("report.Rmd", "report.qmd");
  const Bridged folder;
  std::filesystem::copy(script("report.Rmd"), folder / name);
  std::filesystem::copy(script("report.Rmd"), folder / "report.rmarkdown");
  // Quarto knits a copy.
  const Target target({rscript(), "-e", "knitr::knit(commandArgs(TRUE), quiet = TRUE)",
                       name == "report.qmd" ? "report.rmarkdown" : name},
                      folder.setting());
  CHECK(frames_in(stack_now(target), name) == marked_frames("report.Rmd", "stay:stay :chunk"));
}

TEST_CASE("an R script that is edited after it was read gets no line of the new text", "[r]") {
  const Bridged folder;
  folder.write("job.R", "dyn.load('./libbridge.so')\nf <- function() {\n  .C('await_line')\n}\nf()\n");
  const Target target({rscript(), "job.R"}, folder.setting());
  folder.write("job.R", "f <- function() {\n  g()\n  .C('await_line')\n}\nf(1)\n");
  const SeenSample seen = stack_now(target);
  CHECK(seen.has("f"));
  CHECK(seen.lines_in("job.R").empty());
}

TEST_CASE("our parser agrees with R's on the scripts that come with R", "[r]") {
  // R spells each call as `f`(...), which needs none of the grammar.
  const Scratch folder;
  const std::string prefix_forms = folder.write("prefix.R", R"R(
    quoted <- function(name) if (nzchar(name)) encodeString(name, quote = "`") else ""
    listed <- function(parts) {
      tags <- if (is.null(names(parts))) "" else ifelse(nzchar(names(parts)), paste0(encodeString(names(parts), quote = "`"), "="), "")
      paste0(tags, vapply(seq_along(parts), function(at) spell(parts[[at]]), ""), collapse = ",")
    }
    spell <- function(e) {
      if (is.symbol(e)) return(quoted(as.character(e)))
      if (is.complex(e)) return(paste0(Im(e), "i"))
      if (!is.call(e)) return(deparse(e, control = c("keepInteger", "digits17")))
      if (identical(e[[1]], quote(`function`))) return(sprintf("function(%s) %s", listed(as.list(e[[2]])), spell(e[[3]])))
      sprintf("%s(%s)", spell(e[[1]]), listed(as.list(e)[-1]))
    }
    for (file in c(commandArgs(TRUE), Sys.glob(file.path(R.home("library"), "*", "demo", "*.R")))) {
      writeLines(vapply(parse(file), spell, ""), out <- tempfile(tmpdir = "."))
      cat(file, "\t", out, "\n", sep = "")
    })R");
  const std::string odd = folder.write("odd.R", R"R(
    a = b <- c -> d; -a^-b:c %in% d * e; !a == b && c | d ~ e ~ ~f; 2 ** 3 ** 4; x[[y[1]]][, 2, drop = FALSE][]
    f("a" = , `b c` = 0x1Fp2, 1e-3, 5L, 2i, .5, NA_real_, '\x41\101\'', '\u{41}', ...); "g"(1); a$"b"@c; a::b(d:::c); ?x
    if (a) b else if (c) d else { if (e) f
      else g }; (if (a) b
      else c); function(x, y = 2, ...) x = y; for (i in
      1:2) while (TRUE) repeat break; x[i] := y ->> z)R");
  std::size_t compared = 0;
  const std::string listing = run_ok({rscript(), prefix_forms, odd, prefix_forms}, {folder.path()});
  for (const std::string_view line : split_lines(listing)) {
    const std::vector<std::string_view> paths = split(line, '\t');
    if (paths.size() != 2) continue;
    INFO(line);
    const std::string expected = contents_of(folder / std::string(paths[1]));
    REQUIRE(shapes_in(expected).size() == static_cast<std::size_t>(std::ranges::count(expected, '\n')));
    CHECK(shapes_in(contents_of(std::string(paths[0]))) == shapes_in(expected));
    ++compared;
  }
  CHECK(compared > 10);
  CHECK(shapes_in("x |> f(1) |> g(y = _); \\(a) _b; r'--[)\"]--'") ==
        shapes_in("g(y = f(x, 1)); function(a) _b; ')\"'"));
  CHECK(shapes_in("f(1); f(2)")[0] != shapes_in("f(1); f(2)")[1]);
  CHECK(shapes_in(std::string(100'000, '(') + "\n\"").size() <= 1);
}

}  // namespace stackshot::test
