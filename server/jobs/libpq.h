// libpq, loaded when it is first needed. Linked in, it and its twenty libraries would slow the
// start of every private server and every worker.
#ifndef ORRERY_SERVER_JOBS_LIBPQ_H_
#define ORRERY_SERVER_JOBS_LIBPQ_H_

#include <dlfcn.h>
#include <libpq-fe.h>

namespace orrery::jobs::postgres {

struct Libpq {
  void* library = dlopen("libpq.so.5", RTLD_NOW);
  // The library is there, with every function below.
  bool loaded = library != nullptr;

  void* Find(const char* name) {
    void* const function = loaded ? dlsym(library, name) : nullptr;
    loaded = function != nullptr;
    return function;
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a member's name.
#define FUNCTION(name) \
  decltype(&PQ##name) name = reinterpret_cast<decltype(&PQ##name)>(Find("PQ" #name))
  // NOLINTEND(bugprone-macro-parentheses)
  FUNCTION(clear);
  FUNCTION(connectdbParams);
  FUNCTION(conninfoFree);
  FUNCTION(conninfoParse);
  FUNCTION(consumeInput);
  FUNCTION(enterPipelineMode);
  FUNCTION(errorMessage);
  FUNCTION(finish);
  FUNCTION(flush);
  FUNCTION(freemem);
  FUNCTION(getResult);
  FUNCTION(getlength);
  FUNCTION(getvalue);
  FUNCTION(isBusy);
  FUNCTION(notifies);
  FUNCTION(ntuples);
  FUNCTION(pipelineSync);
  FUNCTION(resultErrorField);
  FUNCTION(resultStatus);
  FUNCTION(sendPrepare);
  FUNCTION(sendQueryPrepared);
  FUNCTION(serverVersion);
  FUNCTION(setNoticeProcessor);
  FUNCTION(setnonblocking);
  FUNCTION(socket);
  FUNCTION(status);
#undef FUNCTION
};

inline const Libpq& Pq() {
  static const Libpq libpq;
  return libpq;
}

}  // namespace orrery::jobs::postgres

#endif  // ORRERY_SERVER_JOBS_LIBPQ_H_
