#pragma once

namespace warpgauge {

/// Thrown, where work can stop, after SIGINT, SIGTERM or SIGHUP. It is no std::exception, so that nothing on the way
/// out takes it for a failure while destructors clean up.
struct Interrupted {
  int signal = 0;
};

void catch_interrupts();
void throw_if_interrupted();

/// Readable once a signal has come, for poll(); -1 before catch_interrupts().
int interrupt_descriptor();

}  // namespace warpgauge
