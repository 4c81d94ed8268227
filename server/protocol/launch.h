// How the server starts a worker: its own program, with one of these as the first argument.
#ifndef ORRERY_SERVER_PROTOCOL_LAUNCH_H_
#define ORRERY_SERVER_PROTOCOL_LAUNCH_H_

namespace orrery::protocol {

// `PROGRAM --internal-probe` reports the Inventory and exits.
inline constexpr char kProbeArgument[] = "--internal-probe";

// `PROGRAM --internal-worker DEVICE_ID` serves one device until its socket closes.
inline constexpr char kWorkerArgument[] = "--internal-worker";

// Where either finds its end of the socket.
inline constexpr int kSocketDescriptor = 3;

}  // namespace orrery::protocol

#endif  // ORRERY_SERVER_PROTOCOL_LAUNCH_H_
