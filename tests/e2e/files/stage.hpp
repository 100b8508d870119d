#pragma once

// Root's private folder of decoys, beside the home of a second user who would like to read or change them.

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "harness/catch.hpp"
#include "harness/sampled.hpp"

namespace stackshot::test {

inline constexpr uid_t kSecondUser = 65534;

class Stage {
 public:
  Stage() {
    scratch.write("spin.c", R"(#include <stdio.h>
#ifdef SOURCE
#line 2 SOURCE
#endif
static inline __attribute__((always_inline)) void INNER(void) { for (;;) getchar(); }
void OUTER(void) { INNER(); }
int main(void) { puts("ready"); fflush(stdout); OUTER(); }
)");
    run_ok({"sh", "-ec", "chmod 755 .; mkdir -m 700 private; mkdir -m 755 home out; chown 65534 home"},
           {scratch.path()});
  }

  /// Runs a script in the second user's home. It has `shot`, `as_user`, `build`, $private and $out.
  Words script(const std::string& text) const {
    return {
        "sh", "-ec",
        fmt::format(R"(umask 022; unset SUDO_UID; top='{}'; stackshot='{}'; private=$top/private; out=$top/out
user='setpriv --reuid=65534 --regid=65534 --clear-groups'; cd "$top/home"
shot() {{ "$stackshot" "$@"; }}; as_user() {{ $user "$@"; }}; build() {{ gcc -g "$top/spin.c" -o k "$@"; }}
{})",
                    scratch.path(), stackshot_path(), text)};
  }

  Outcome attempt(const std::string& text) const { return run(script(text)); }
  std::string must(const std::string& text) const { return run_ok(script(text)); }

  /// Each name in the private folder, with its inode, mode, owner, time and contents.
  std::string decoys() const {
    return must(R"(cd "$private"; ls -lAi --full-time; find . -type f -exec cksum {} +)");
  }

  /// Such as "600 0".
  std::string mode_and_owner(const std::string& path) const {
    struct stat status {};
    if (::stat((scratch / path).c_str(), &status) != 0) return "missing";
    return fmt::format("{:o} {}", status.st_mode & 0777, status.st_uid);
  }

  Scratch scratch;
};

}  // namespace stackshot::test
