#include "meter/recording_file.h"

#include "base/varint.h"

namespace stoker {
namespace {

constexpr std::string_view kMagic = "stoker recording ";
constexpr std::string_view kFirstLine = "stoker recording 1\n";
constexpr std::size_t kMaxTextBytes = 4096;
// Past these, the bytes are damage.
constexpr std::size_t kMaxEntryBytes = 1 << 16;
constexpr Millis kMaxAge = std::chrono::years{20};

using Number = std::optional<std::int64_t>;

template <class T>
Number to_number(const T& value) {
  if constexpr (std::is_same_v<T, Number>) {
    return value;
  } else if constexpr (std::is_same_v<T, Millis>) {
    return value.count();
  } else if constexpr (std::is_same_v<T, Time>) {
    return value.time_since_epoch().count();
  } else {
    return static_cast<std::int64_t>(value);
  }
}

template <class T>
T from_number(std::int64_t number) {
  if constexpr (std::is_same_v<T, Time>) {
    return Time{Millis{number}};
  } else {
    return static_cast<T>(number);
  }
}

// Each number is stored as one more than its difference from `last`. So 0 means unknown, and so does a field
// that an older writer did not have.
class FieldWriter {
 public:
  std::string bytes;

  template <class T>
  void changed(const T& value, T& last) {
    const Number number = to_number(value);
    append_varint(number ? fold_sign(*number - to_number(last).value_or(0)) + 1 : 0, bytes);
    if (number) last = value;
  }
  template <class T>
  void plain(const T& value) {
    T zero{};
    changed(value, zero);
  }
  void plain(const std::string& text) {
    append_varint(std::min(text.size(), kMaxTextBytes), bytes);
    bytes.append(text, 0, kMaxTextBytes);
  }
};

struct FieldReader {
  std::string_view bytes;

  template <class T>
  void changed(T& value, T& last) {
    if (const std::uint64_t stored = take_varint(bytes).value_or(0); stored != 0) {
      // Unsigned, since damage must not overflow.
      const auto sum = static_cast<std::uint64_t>(to_number(last).value_or(0)) + unfold_sign(stored - 1);
      value = last = from_number<T>(static_cast<std::int64_t>(sum));
    } else if constexpr (!std::is_same_v<T, Number>) {
      value = last;
    }
  }
  template <class T>
  void plain(T& value) {
    T zero{};
    changed(value, zero);
  }
  void plain(std::string& text) {
    const std::size_t size = take_varint(bytes).value_or(0);
    text = bytes.substr(0, size);
    bytes.remove_prefix(text.size());
  }
};

bool is_gpu_number(int number) { return number >= 0 && number < kMaxGpusPerNode; }
bool is_age(Millis at) { return at > -kMaxAge && at < kMaxAge; }

// The fields of each entry, for writing and for reading alike. Append only. False for nonsense.
template <class Fields>
struct Layout {
  Fields& fields;
  LastSamples& last;

  void plain(auto&... field) { (fields.plain(field), ...); }
  template <class Sample>
  void changed(Sample& sample, Sample& before, auto... member) {
    (fields.changed(sample.*member, before.*member), ...);
  }

  bool operator()(RecordedNode& x) {
    plain(x.name, x.is_virtual, x.started, x.interval, x.cpus, x.memory_bytes, x.is_held, x.cpu_model,
          x.system, x.job, x.job_name, x.user);
    return is_age(x.interval) && x.started >= Time{} && x.started < Time{std::chrono::years{250}};
  }
  bool operator()(ProcessSample& x) {
    using S = ProcessSample;
    changed(x, last.processes, &S::at, &S::user_cpu, &S::system_cpu, &S::memory_bytes, &S::read_bytes,
            &S::written_bytes);
    return is_age(x.at);
  }
  bool operator()(RecordedGpu& x) {
    plain(x.number, x.uuid, x.model, x.pci_address, x.memory_bytes, x.power_limit_milliwatts, x.meter,
          x.meter_parts, x.partition);
    return is_gpu_number(x.number);
  }
  bool operator()(GpuSample& x) {
    using S = GpuSample;
    plain(x.number);
    if (!is_gpu_number(x.number)) return false;
    if (x.number >= std::ssize(last.gpus)) last.gpus.resize(x.number + 1);
    changed(x, last.gpus[x.number], &S::at, &S::utilization_percent, &S::memory_bytes, &S::milliwatts,
            &S::millijoules, &S::celsius, &S::throttles, &S::guessed_milliseconds);
    return is_age(x.at);
  }
  bool operator()(HostEnergySample& x) {
    plain(x.part, x.basis);
    const auto part = static_cast<std::size_t>(x.part);
    if (part >= last.host_energy.size()) return false;
    changed(x, last.host_energy.at(part), &HostEnergySample::at, &HostEnergySample::millijoules);
    return is_age(x.at) && x.basis >= Basis::Measured && x.basis <= Basis::Unknown;
  }
  bool operator()(RecordedNote& x) {
    plain(x.text);
    return true;
  }
  bool operator()(RecordedEnd& x) {
    plain(x.at, x.exit.code, x.exit.signal, x.largest_process_bytes);
    return is_age(x.at);
  }
};

template <std::size_t... Index>
std::optional<RecordingEntry> blank_entry(std::size_t index, std::index_sequence<Index...>) {
  std::optional<RecordingEntry> entry;
  ((index == Index ? void(entry.emplace(std::in_place_index<Index>)) : void()), ...);
  return entry;
}

}  // namespace

void RecordingWriter::append(RecordingEntry entry, std::string& into) {
  FieldWriter fields;
  if (!std::visit(Layout<FieldWriter>{fields, last_}, entry)) return;
  if (!std::exchange(has_begun_, true)) into += kFirstLine;
  // No kind is 0, which is what a file system leaves where a power cut lost the data.
  append_varint(entry.index() + 1, into);
  append_varint(fields.bytes.size(), into);
  into += fields.bytes;
}

Result<> RecordingReader::feed(std::string_view bytes,
                               const std::function<void(const RecordingEntry&)>& take) {
  std::string_view rest = pending_ += bytes;
  if (!has_begun_) {
    if (rest.size() < kFirstLine.size() && kFirstLine.starts_with(rest)) return {};
    if (!rest.starts_with(kMagic)) return fail("it is not a recording");
    if (!rest.starts_with(kFirstLine))
      return fail("it is in a newer format, or was changed as if it were text")
          .advise("Read it with the stoker that wrote it, and copy recordings as binary files.");
    rest.remove_prefix(kFirstLine.size());
    has_begun_ = true;
  }
  while (true) {
    std::string_view next = rest;
    const auto kind = take_varint(next);
    const auto size = take_varint(next);
    const auto damage = [&] {
      return fail("it is damaged at byte {}", offset_ + rest.data() - pending_.data());
    };
    if (kind == 0U || size > kMaxEntryBytes || ((!kind || !size) && !next.empty())) return damage();
    if (!kind || !size || *size > next.size()) break;
    if (auto entry =
            blank_entry(*kind - 1, std::make_index_sequence<std::variant_size_v<RecordingEntry>>{})) {
      FieldReader fields{next.substr(0, *size)};
      if (!std::visit(Layout<FieldReader>{fields, last_}, *entry)) return damage();
      take(*entry);
    }
    rest = next.substr(*size);
  }
  const std::size_t used = pending_.size() - rest.size();
  offset_ += static_cast<std::int64_t>(used);
  pending_.erase(0, used);
  return {};
}

}  // namespace stoker
