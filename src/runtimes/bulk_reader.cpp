#include "stackshot/runtimes/bulk_reader.hpp"

#include <algorithm>

namespace stackshot {
namespace {

constexpr std::size_t kReadyBytes = std::size_t{256} << 10;
/// To copy a gap of this size is quicker than to start another range. It holds no whole page, so it is
/// mapped.
constexpr Address kCheapGap = 1024;
/// Work is counted in bytes, and each read costs some beside its own.
constexpr std::size_t kMostWork = std::size_t{64} << 20;
constexpr std::size_t kWorkOfRead = 64;
constexpr Address kUserSpaceEnd = Address{1} << 56;

}  // namespace

void Footprint::settle() {
  if (touched_.empty()) return;
  std::ranges::sort(touched_, {}, &AddressRange::start);
  settled_.clear();
  for (const AddressRange& range : touched_) {
    if (settled_.empty() || range.start > settled_.back().end + kCheapGap) settled_.push_back(range);
    settled_.back().end = std::max(settled_.back().end, range.end);
  }
  touched_.clear();
}

BulkReader::BulkReader(const ProcessView& process)
    : process_(&process), ready_(kReadyBytes), arena_(ready_.data(), ready_.size()) {}

std::span<char> BulkReader::room(std::size_t size) {
  work_ += size;
  return {static_cast<char*>(arena_.allocate(size, 1)), size};
}

void BulkReader::start(Footprint& footprint, const Snapshot* snapshot) {
  ++pass_;
  footprint_ = &footprint;
  snapshot_ = snapshot;
  footprint.touched_.clear();
  arena_.release();
  parts_.clear();
  reads_.clear();
  for (const AddressRange& range : footprint.settled_)
    reads_.push_back({range.start, room(range.end - range.start)});
  work_ = 0;
  for (std::span rest(reads_); !rest.empty();) {
    const std::size_t whole = process_->read_each(rest);
    for (const ProcessView::Read& read : rest.first(whole))
      parts_.push_back({read.address, {read.buffer.data(), read.buffer.size()}});
    rest = rest.subspan(std::min(whole + 1, rest.size()));
  }
}

std::string_view BulkReader::held(Address address, std::size_t size) const {
  const auto after = std::ranges::upper_bound(parts_, address, {}, &Part::start);
  if (after == parts_.begin() || std::prev(after)->end() < address + size) return {};
  return std::prev(after)->bytes.substr(address - std::prev(after)->start, size);
}

void BulkReader::fetch_pages(Address address, std::size_t size) {
  const Address start = address - address % arch::kPageSize;
  const std::span buffer = room(((address + size - 1) | (arch::kPageSize - 1)) + 1 - start);
  const Part part{start, {buffer.data(), process_->read_some(start, buffer)}};
  if (part.end() < address + size) return;
  const auto first = std::ranges::lower_bound(parts_, start, {}, &Part::start);
  const auto last =
      std::find_if(first, parts_.end(), [&](const Part& old) { return old.end() > part.end(); });
  parts_.insert(parts_.erase(first, last), part);
}

std::string_view BulkReader::bytes(Address address, std::size_t size) {
  if (address < arch::kPageSize || address >= kUserSpaceEnd || size == 0 || size > kMostWork) return {};
  work_ += kWorkOfRead + size;
  if (work_ > kMostWork) return {};
  if (snapshot_ != nullptr) {
    if (const std::string_view stack = snapshot_->from(address); stack.size() >= size)
      return stack.substr(0, size);
  }
  std::string_view found = held(address, size);
  if (found.empty()) {
    fetch_pages(address, size);
    found = held(address, size);
  }
  if (!found.empty()) footprint_->touched_.push_back({address, address + size});
  return found;
}

}  // namespace stackshot
