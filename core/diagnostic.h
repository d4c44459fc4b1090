#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace tilescope {

/// A place in a file. Lines and columns count from 1, columns in code points; 0 means unknown.
struct SourcePosition {
  std::string file;
  int line = 0;
  int column = 0;

  bool operator==(const SourcePosition&) const = default;
};

enum class Severity { Note, Warning, Error };

/// The message gives the cause, then the cure. `code` is a stable kebab-case name that scripts may match.
struct Diagnostic {
  Severity severity = Severity::Error;
  std::string code;
  std::string message;
  SourcePosition position;
  std::vector<SourcePosition> callers;  ///< The calls that led to `position`, innermost first.

  bool operator==(const Diagnostic&) const = default;
};

enum class ExitStatus { Success = 0, CheckFailed = 1, BadInput = 2, MachineLacks = 3, Internal = 4 };

/// Whatever stops a job. Throw one of the three kinds below.
class Failure : public std::exception {
 public:
  Failure(ExitStatus status, Diagnostic diagnostic) : status_(status), diagnostic_(std::move(diagnostic)) {}

  const char* what() const noexcept override { return diagnostic_.message.c_str(); }
  ExitStatus status() const { return status_; }
  const Diagnostic& diagnostic() const { return diagnostic_; }
  Diagnostic& diagnostic() { return diagnostic_; }

 private:
  ExitStatus status_;
  Diagnostic diagnostic_;
};

/// The user's file or command is wrong, or uses something unsupported.
class InputError : public Failure {
 public:
  explicit InputError(Diagnostic diagnostic) : Failure(ExitStatus::BadInput, std::move(diagnostic)) {}
  InputError(std::string code, std::string message, SourcePosition position = {});
};

/// The machine lacks a GPU, driver, tool or permission. The message says how to get it.
class MachineError : public Failure {
 public:
  MachineError(std::string code, std::string message);
};

/// A bug in Tilescope.
class InternalError : public Failure {
 public:
  explicit InternalError(std::string_view message);
};

/// States an invariant of ours. Checked in every build.
inline void check(bool holds, std::string_view message) {
  if (!holds) throw InternalError(message);
}

}  // namespace tilescope
