// Ctrl-C, SIGTERM and SIGHUP as a request to stop.
#ifndef ORRERY_CLIENT_CLI_INTERRUPT_H_
#define ORRERY_CLIENT_CLI_INTERRUPT_H_

#include <stop_token>

namespace orrery::cli {

// From the first call on, a signal requests a stop instead of ending the process; a second one
// still ends it.
std::stop_token CatchInterrupts();

// Whether the user wants the work stopped. A terminal that hangs up asks for no such thing.
bool UserInterrupted();

// Whether any signal was caught.
bool Interrupted();

// Dies of the signal that was caught, so that a shell also stops the loop that it is in.
void ResendInterrupt();

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_INTERRUPT_H_
