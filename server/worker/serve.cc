#include "server/worker/serve.h"

#include <chrono>
#include <cstdlib>
#include <map>
#include <thread>

#include "server/protocol/channel.h"
#include "server/worker/attempt.h"

namespace orrery::worker {
namespace {

constexpr std::chrono::milliseconds kHeartbeat(500);

const std::string& JobOf(const protocol::Command& command) {
  if (command.has_resume()) return command.resume().job_id();
  return command.has_hold() ? command.hold().job_id() : command.drop().job_id();
}

}  // namespace

void Serve(int socket, Workshop& workshop) {
  std::thread([&workshop] {
    while (true) {
      workshop.link.SendWithStatus({}, workshop.device);
      std::this_thread::sleep_for(kHeartbeat);
    }
  }).detach();

  // A mailbox lives as long as its job's thread.
  std::map<std::string, std::weak_ptr<Mailbox>> mailboxes;
  for (protocol::Command command; protocol::Receive(socket, command).ok();) {
    if (!command.has_start()) {
      const auto found = mailboxes.find(JobOf(command));
      const auto mailbox = found == mailboxes.end() ? nullptr : found->second.lock();
      if (mailbox != nullptr) mailbox->Post(command);
      continue;
    }
    std::erase_if(mailboxes, [](const auto& entry) { return entry.second.expired(); });
    const auto mailbox = std::make_shared<Mailbox>();
    mailboxes[command.start().job_id()] = mailbox;
    std::thread([&workshop, mailbox, start = std::move(*command.mutable_start())]() mutable {
      protocol::Report report;
      *report.mutable_job() = Attempt(std::move(start), *mailbox, workshop);
      workshop.link.SendWithStatus(std::move(report), workshop.device);
    }).detach();
  }
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace orrery::worker
