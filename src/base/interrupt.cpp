#include "base/interrupt.hpp"

#include <sys/eventfd.h>

#include <atomic>
#include <csignal>

namespace warpgauge {
namespace {

std::atomic<int> received_signal = 0;
int wake_up = -1;

void note_signal(int signal) {
  received_signal = signal;
  eventfd_write(wake_up, 1);
}

}  // namespace

void catch_interrupts() {
  wake_up = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  struct sigaction action = {};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before = {};
    sigaction(signal, &action, &before);
    if (signal == SIGHUP && before.sa_handler == SIG_IGN) sigaction(signal, &before, nullptr);  // Under nohup.
  }
  // A closed pipe must not skip the clean-up.
  std::signal(SIGPIPE, SIG_IGN);
}

void throw_if_interrupted() {
  if (received_signal != 0) throw Interrupted{received_signal};
}

int interrupt_descriptor() { return wake_up; }

}  // namespace warpgauge
