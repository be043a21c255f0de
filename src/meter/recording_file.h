// One node's file of a recording.
//
// It begins with the line "stoker recording VERSION". Then come entries: a kind, a length and fields, all as
// varints. A sample holds only how it differs from the last of its kind, about 20 bytes for a GPU. Readers
// skip kinds and trailing fields that they do not know, so the version changes only when appending is not
// enough. Whatever byte a file ends at, the entries before it stand.
#pragma once

#include <array>
#include <functional>

#include "base/result.h"
#include "model/recording.h"

namespace stoker {

inline constexpr std::string_view kRecordingSuffix = ".rec";

// What the next samples are written against.
struct LastSamples {
  ProcessSample processes;
  std::vector<GpuSample> gpus;
  std::array<HostEnergySample, 2> host_energy;
};

class RecordingWriter {
 public:
  void append(RecordingEntry entry, std::string& into);

 private:
  bool has_begun_ = false;
  LastSamples last_;
};

class RecordingReader {
 public:
  // Takes the file in pieces of any size. After an error it must be fed no more.
  Result<> feed(std::string_view bytes, const std::function<void(const RecordingEntry&)>& take);

 private:
  bool has_begun_ = false;
  std::string pending_;
  std::int64_t offset_ = 0;  // of `pending_`
  LastSamples last_;
};

}  // namespace stoker
