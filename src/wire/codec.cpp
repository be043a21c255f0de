#include "wire/codec.h"

#include <bit>
#include <boost/pfr/tuple_size.hpp>

#include "base/varint.h"
#include "wire/schema.h"

namespace stoker {
namespace {

template <class T>
concept Scalar = std::is_integral_v<T> || std::is_enum_v<T>;

template <class T>
concept Struct = requires(T& value) {
  schema::fields(value);
};

constexpr std::size_t kLengthBytes = 4;

class Writer {
 public:
  explicit Writer(std::string& out) : out_(out) {}

  void number(std::int64_t value) { append_varint(fold_sign(value), out_); }

  template <Scalar T>
  void write(T value) {
    number(static_cast<std::int64_t>(value));
  }
  template <class Rep, class Period>
  void write(std::chrono::duration<Rep, Period> value) {
    write(value.count());
  }
  void write(double value) { number(std::bit_cast<std::int64_t>(value)); }
  void write(Time value) { write(value.time_since_epoch()); }
  void write(const std::string& text) {
    write(text.size());
    out_ += text;
  }
  template <class T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) write(*value);
  }
  template <class T>
  void write(const std::vector<T>& items) {
    write(items.size());
    for (const T& item : items) write(item);
  }
  void write(const Message& message) {
    write(message.number());
    message.visit([&](const auto& content) { write(content); });
  }
  template <Struct T>
  void write(const T& value) {
    const auto fields = schema::fields(const_cast<T&>(value));
    static_assert(std::tuple_size_v<decltype(fields)> == boost::pfr::tuple_size_v<T>,
                  "list every field in schema.h");
    const std::size_t start = out_.size();
    out_.append(kLengthBytes, '\0');
    std::apply([&](const auto&... field) { (write(field), ...); }, fields);
    const std::size_t length = out_.size() - start - kLengthBytes;
    for (std::size_t i = 0; i < kLengthBytes; ++i) out_[start + i] = static_cast<char>(length >> (8 * i));
  }

 private:
  std::string& out_;
};

// Once it has failed it has no input left, so callers need not check as they go.
class Reader {
 public:
  explicit Reader(std::string_view in) : in_(in) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return in_; }

  std::int64_t number() {
    const auto bits = take_varint(in_);
    if (!bits) give_up();
    return unfold_sign(bits.value_or(0));
  }

  template <Scalar T>
  void read(T& value) {
    value = static_cast<T>(number());
  }
  template <class Rep, class Period>
  void read(std::chrono::duration<Rep, Period>& value) {
    value = std::chrono::duration<Rep, Period>{number()};
  }
  void read(double& value) { value = std::bit_cast<double>(number()); }
  void read(Time& value) { value = Time{Millis{number()}}; }
  void read(std::string& text) { text = take(number()); }
  template <class T>
  void read(std::optional<T>& value) {
    value.reset();
    if (number() != 0) read(value.emplace());
  }
  template <class T>
  void read(std::vector<T>& items) {
    constexpr std::size_t kMostOnTrust = 65'536;
    const auto count = static_cast<std::size_t>(number());
    items.clear();
    items.reserve(std::min({count, in_.size(), kMostOnTrust}));
    // No honest item is so much larger than its encoding, and a shared engine reads anybody's.
    constexpr std::size_t kMostGrowth = 128;
    if (count > kMostOnTrust && count > in_.size() * kMostGrowth / sizeof(T)) give_up();
    while (ok_ && items.size() < count) read(items.emplace_back());
  }
  void read(Message& message) { read_kind(message, number(), MessageKinds{}); }
  template <Struct T>
  void read(T& value) {
    std::size_t length = 0;
    const std::string_view prefix = take(kLengthBytes);
    for (std::size_t i = 0; i < prefix.size(); ++i)
      length |= std::size_t{static_cast<unsigned char>(prefix[i])} << (8 * i);
    Reader body{take(length)};
    std::apply([&](auto&... field) { ((body.in_.empty() ? void() : body.read(field)), ...); },
               schema::fields(value));
    if (!body.ok_) give_up();
  }

 private:
  void give_up() {
    ok_ = false;
    in_ = {};
  }

  std::string_view take(std::size_t count) {
    if (count > in_.size()) give_up();
    const std::string_view taken = in_.substr(0, count);
    in_.remove_prefix(taken.size());
    return taken;
  }

  template <class T>
  void read_as(Message& message) {
    message = T{};
    read(*message.as<T>());
  }
  template <class... Types>
  void read_kind(Message& message, std::size_t kind, Kinds<Types...>) {
    static constexpr std::array kReaders{&Reader::read_as<Types>...};
    if (kind >= kReaders.size()) return give_up();
    (this->*kReaders[kind])(message);
  }

  std::string_view in_;
  bool ok_ = true;
};

}  // namespace

template <class T>
void encode(const T& value, std::string& into) {
  Writer{into}.write(value);
}

template <class T>
std::optional<T> decode(std::string_view bytes) {
  std::optional<T> value{std::in_place};
  Reader reader{bytes};
  reader.read(*value);
  if (!reader.ok()) value.reset();
  return value;
}

bool decode_next(std::string_view& bytes, PackedJob& job) {
  Reader reader{bytes};
  reader.read(job);
  bytes = reader.rest();
  return reader.ok();
}

#define STOKER_CODEC_FOR(Type)                     \
  template void encode(const Type&, std::string&); \
  template std::optional<Type> decode(std::string_view)
STOKER_CODEC_FOR(Message);
STOKER_CODEC_FOR(JobRecord);
STOKER_CODEC_FOR(Cluster);
STOKER_CODEC_FOR(NodeStatus);
STOKER_CODEC_FOR(Reservation);
STOKER_CODEC_FOR(AccountBook);
STOKER_CODEC_FOR(Spending);
STOKER_CODEC_FOR(Environment);
STOKER_CODEC_FOR(Inheritance);
STOKER_CODEC_FOR(PackedJob);
STOKER_CODEC_FOR(Strings);

}  // namespace stoker
