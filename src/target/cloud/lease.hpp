#pragma once

#include <mutex>
#include <thread>

#include "target/cloud/release.hpp"

namespace warpgauge::target {

/// One rented machine, from before it is ordered until it is seen gone and its bill is in the ledger.
class Lease {
 public:
  Lease(std::unique_ptr<Cloud> cloud, const Target& target, Ledger& ledger);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// Rents the first of the offers that can still be had.
  void rent(const std::vector<Offer>& offers);

  /// One look. The address, with the lease's own key and known hosts, once the provider says that the machine runs.
  std::optional<SshAddress> address();
  /// A machine may make new host keys while it boots.
  void forget_host_key() const;

  /// Set once the machine is being ended for a limit of money or time.
  [[nodiscard]] std::optional<Error> cut_short() const;

 private:
  void place_order();
  bool order_has_landed();
  void take_price(double dollars_per_hour);
  void watch(const std::stop_token& stop);
  void end();

  std::unique_ptr<Cloud> cloud_;
  Target target_;
  Ledger& ledger_;
  std::unique_ptr<LeaseFile> file_;
  Order order_;
  std::chrono::steady_clock::time_point ordered_at_;
  bool awaits_order_ = false, door_is_open_ = false, has_ended_ = false;
  std::mutex mutex_;  ///< Of all the above, once the watchdog runs.
  mutable std::mutex cut_mutex_;
  std::optional<Error> cut_;
  std::jthread watchdog_;
};

}  // namespace warpgauge::target
