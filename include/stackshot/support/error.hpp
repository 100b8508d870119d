#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace stackshot {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

/// The command cannot go on. what() says what failed and why; the remedy says what to do about it.
class Error : public std::runtime_error {
 public:
  Error(const std::string& cause, std::string remedy, int exit_status = kExitFailed)
      : std::runtime_error(cause), remedy_(std::move(remedy)), exit_status_(exit_status) {}

  const std::string& remedy() const { return remedy_; }
  int exit_status() const { return exit_status_; }

 private:
  std::string remedy_;
  int exit_status_;
};

class UsageError : public Error {
 public:
  UsageError(const std::string& cause, std::string remedy) : Error(cause, std::move(remedy), kExitUsage) {}
};

/// Writes "stackshot: MESSAGE" to standard error, and the detail's lines indented under it.
void tell(std::string_view message, std::string_view detail = {});
void tell(const Error& error);

/// The system's words for an errno value.
std::string system_message(int error_number);

}  // namespace stackshot
