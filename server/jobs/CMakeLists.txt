find_package(SQLite3 REQUIRED)
orrery_protos(messages ROOT "${PROJECT_SOURCE_DIR}" FILES server/jobs/record.proto)
orrery_library(orrery_jobs
  SOURCES ${messages} admission.cc attempt.cc data_folder.cc disk_guard.cc dispatcher.cc
          dispatcher_news.cc engine.cc janitor.cc job_service.cc ledger.cc life_cycle.cc loop.cc
          output.cc requests.cc sqlite.cc sqlite_schema.cc sqlite_store.cc updates.cc upload.cc
          warnings.cc watchers.cc
  DEPS orrery_pool orrery_scheduler absl::node_hash_map SQLite::SQLite3)
