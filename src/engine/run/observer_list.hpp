#pragma once

#include <array>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "engine/run/events.hpp"

namespace warpgauge::engine {

template <class Observer, class Event>
concept Handles = requires(Observer& observer, const Event& event) {
  observer.on(event);
};

template <class Observer>
concept ObservesOnDemand = Observer::on_demand;

template <class EventList>
class BasicObserverList;

/// The observers of one Block, and the dispatch of events to them.
///
/// An observer is any class with a public method `void on(const event::X&)` for each event that it wants. It is called
/// for those events only, in the order in which observers were added. An event with no observer costs one comparison.
/// One host thread runs a block at a time, so an observer needs no lock for its own state.
///
/// By default an observer receives every occurrence of its events. For that, every warp of the block is traced: it
/// emits event::Instruction and takes none of the interpreter's shortcuts, which is slower. An observer
/// that declares `static constexpr bool on_demand = true` leaves the shortcuts on. It then sets Region::is_watched on
/// the memory whose accesses it needs, and calls Warp::begin_tracing() on the warps that it needs in full.
template <class... Events>
class BasicObserverList<event::List<Events...>> {
 public:
  template <class Observer, class... Arguments>
  Observer& add(Arguments&&... arguments) {
    const auto entry = std::make_shared<Entry<Observer>>(std::in_place, std::forward<Arguments>(arguments)...);
    subscribe_all(entry->observer, entry->subscriptions.data());
    entries_.push_back(entry);
    return entry->observer;
  }

  /// Adds an observer that another list owns.
  template <class Observer>
  void add_borrowed(Observer& observer) {
    const auto subscriptions = std::make_shared<Subscriptions<Observer>>();
    subscribe_all(observer, subscriptions->data());
    entries_.push_back(subscriptions);
  }

  /// Stops sending one of its events to an observer that knows it has no use for it in this launch.
  template <class Event>
  void unsubscribe(const void* observer) {
    Subscription** link = &first_[index_of<Event>];
    while (*link != nullptr && (*link)->observer != observer) link = &(*link)->next;
    if (*link != nullptr) *link = (*link)->next;
  }

  /// The arguments are the event's members. The event is built only if it has an observer.
  template <class Event, class... Members>
  [[gnu::always_inline]] void emit(Members&&... members) const {
    const Subscription* subscription = first_[index_of<Event>];
    if (subscription == nullptr) return;
    const Event event{std::forward<Members>(members)...};
    for (; subscription != nullptr; subscription = subscription->next)
      subscription->handle(subscription->observer, &event);
  }

  template <class Event>
  [[nodiscard]] bool handles() const {
    return first_[index_of<Event>] != nullptr;
  }
  [[nodiscard]] bool traces_all_warps() const { return traces_all_warps_; }

 private:
  struct Subscription {
    void (*handle)(void* observer, const void* event);
    void* observer;
    Subscription* next;  ///< The next observer of the same event.
  };

  template <class Observer>
  using Subscriptions = std::array<Subscription, (std::size_t{Handles<Observer, Events>} + ...)>;

  /// The subscriptions share one allocation with their observer, because a small launch would notice one for each.
  template <class Observer>
  struct Entry {
    template <class... Arguments>
    explicit Entry(std::in_place_t /*tag*/, Arguments&&... arguments)
        : observer(std::forward<Arguments>(arguments)...) {}

    Observer observer;
    Subscriptions<Observer> subscriptions{};
  };

  template <class Event>
  static constexpr std::size_t index_of = [] {
    static_assert((std::is_same_v<Event, Events> || ...), "add the event to event::All");
    constexpr std::array matches{std::is_same_v<Event, Events>...};
    std::size_t index = 0;
    while (!matches[index]) ++index;
    return index;
  }();

  template <class Observer>
  void subscribe_all(Observer& observer, Subscription* unused) {
    static_assert((Handles<Observer, Events> || ...), "an observer needs a public on() method for some event");
    (subscribe<Events>(observer, unused), ...);
    traces_all_warps_ |= !ObservesOnDemand<Observer>;
  }

  template <class Event, class Observer>
  void subscribe(Observer& observer, Subscription*& unused) {
    if constexpr (Handles<Observer, Event>) {
      const auto handle = [](void* self, const void* event) {
        static_cast<Observer*>(self)->on(*static_cast<const Event*>(event));
      };
      Subscription** end = &first_[index_of<Event>];
      while (*end != nullptr) end = &(*end)->next;
      *unused = {handle, &observer, nullptr};
      *end = unused++;
    }
  }

  std::array<Subscription*, sizeof...(Events)> first_{};  ///< The head of a linked list for each event.
  std::vector<std::shared_ptr<void>> entries_;
  bool traces_all_warps_ = false;
};

using ObserverList = BasicObserverList<event::All>;

}  // namespace warpgauge::engine
