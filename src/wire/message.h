// Any one of the messages.
//
// It is not a std::variant: with this many alternatives, that cost six seconds of compiling in every file
// that moved a message, and made each as large as the largest.
#pragma once

#include <array>
#include <memory>

#include "wire/keeper_messages.h"
#include "wire/ssh_messages.h"

namespace stoker {

template <class... Types>
struct Kinds {
  static constexpr std::size_t kCount = sizeof...(Types);

  // kCount for a type that is not among them.
  template <class T>
  static consteval std::size_t position() {
    std::size_t at = 0;
    for (const bool is_it : {std::is_same_v<T, Types>...}) {
      if (is_it) break;
      ++at;
    }
    return at;
  }
};

// A message's position here is its number on the wire: append only.
using MessageKinds =
    Kinds<Done, Refusal, Submit, Submitted, ListQueue, ListHistory, JobList, DescribeCluster, ClusterStatus,
          ControlJobs, Verdicts, UpdateJob, DrainNodes, WatchJob, Progress, AskEngine, StopEngine, EngineInfo,
          LendSpawner, Orders, Launch, SendSignal, Farewell, StepNews, Outcome, ProcessNote, Join, Joined,
          ReleaseJob, StartStep, StepWaits, StepPlaced, StartTask, EndStep, WakeEngine, TaskEnded, StepEnded,
          Revoked, Hardware, LimitStep, FetchScript, ScriptText, Sweep, Swept, Greeting, Login, AwaitChange,
          Change, ReadLog, ReadRecording, FilePiece, PrepareFolder, ReadyFolder, BecomeRsync, RunProgram,
          ProgramAnswer, AskProspects, Prospects, OverviewQuery, Overview, ListFinished, AskShell,
          ShellCommand, DescribeAccounts, AccountStatus, StoreAccounts, AccountsStored, AskBudgets,
          BudgetList, SetReservation, ReservationSet, DeleteReservation, Reconfigure, Reconfigured,
          LoadedCluster, GpuLock, JobNotice>;

template <class T>
inline constexpr std::size_t kMessageNumber = MessageKinds::position<T>();

template <class T>
concept MessageKind = kMessageNumber<std::remove_cvref_t<T>> < MessageKinds::kCount;

// One that has been moved from may only be assigned to.
class Message {
 public:
  Message() : Message(Done{}) {}
  template <MessageKind T>
  Message(T&& content)  // NOLINT(bugprone-forwarding-reference-overload): a Message is no MessageKind
      : number_(kMessageNumber<std::remove_cvref_t<T>>),
        box_(new BoxOf<std::remove_cvref_t<T>>(std::forward<T>(content))) {}
  Message(const Message& other) : number_(other.number_), box_(other.box_->copy()) {}
  Message(Message&&) noexcept = default;
  Message& operator=(const Message& other) { return *this = Message{other}; }
  Message& operator=(Message&&) noexcept = default;
  ~Message() = default;

  std::size_t number() const { return number_; }

  template <MessageKind T>
  bool is() const {
    return number_ == kMessageNumber<T>;
  }
  // Null for another kind.
  template <MessageKind T>
  T* as() {
    return is<T>() ? &static_cast<BoxOf<T>&>(*box_).content : nullptr;
  }
  template <MessageKind T>
  const T* as() const {
    return is<T>() ? &static_cast<const BoxOf<T>&>(*box_).content : nullptr;
  }

  template <class Visitor>
  auto visit(Visitor visitor) {
    return visit_among(MessageKinds{}, *this, visitor);
  }
  template <class Visitor>
  auto visit(Visitor visitor) const {
    return visit_among(MessageKinds{}, *this, visitor);
  }

 private:
  struct Box {
    virtual ~Box() = default;
    virtual std::unique_ptr<Box> copy() const = 0;
  };
  template <class T>
  struct BoxOf final : Box {
    explicit BoxOf(const T& value) : content(value) {}
    explicit BoxOf(T&& value) : content(std::move(value)) {}
    std::unique_ptr<Box> copy() const override { return std::unique_ptr<Box>{new BoxOf{content}}; }
    T content;
  };

  template <class T, class Self, class Visitor>
  static auto visit_as(Self& self, Visitor& visitor) {
    using Boxed = std::conditional_t<std::is_const_v<Self>, const BoxOf<T>, BoxOf<T>>;
    return visitor(static_cast<Boxed&>(*self.box_).content);
  }
  template <class... Types, class Self, class Visitor>
  static auto visit_among(Kinds<Types...>, Self& self, Visitor& visitor) {
    static constexpr std::array kVisits{&visit_as<Types, Self, Visitor>...};
    return kVisits[self.number_](self, visitor);
  }

  std::size_t number_;
  std::unique_ptr<Box> box_;
};

}  // namespace stoker
