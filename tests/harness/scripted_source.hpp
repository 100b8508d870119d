#pragma once

#include <deque>
#include <stdexcept>
#include <vector>

#include "stackshot/capture/source.hpp"

namespace stackshot::test {

/// Gives these answers in turn, and the last of them for good.
class ScriptedSource final : public SnapshotSource {
 public:
  struct Answer {
    SnapshotRequest::Outcome outcome = SnapshotRequest::Outcome::taken;
    Snapshot snapshot;
  };

  ScriptedSource(std::initializer_list<Answer> answers) : answers_(answers) {}

  void take(std::span<SnapshotRequest* const> requests) override {
    for (SnapshotRequest* request : requests) {
      if (answers_.empty()) throw std::runtime_error("this source was not to be asked");
      asked.push_back(request->want);
      request->outcome = answers_.front().outcome;
      request->snapshot = answers_.front().snapshot;
      request->snapshot.taken = Clock::now();
      if (answers_.size() > 1) answers_.pop_front();
    }
  }

  std::vector<SnapshotRequest::Want> asked;

 private:
  std::deque<Answer> answers_;
};

}  // namespace stackshot::test
