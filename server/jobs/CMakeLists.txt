find_package(SQLite3 REQUIRED)
pkg_check_modules(LIBPQ REQUIRED libpq>=14)
orrery_protos(messages ROOT "${PROJECT_SOURCE_DIR}" FILES server/jobs/record.proto)
orrery_library(orrery_jobs
  SOURCES ${messages} admission.cc attempt.cc cluster.cc data_folder.cc dialler.cc disk_guard.cc
          dispatcher.cc dispatcher_news.cc dispatcher_sharing.cc engine.cc janitor.cc
          job_service.cc ledger.cc life_cycle.cc loop.cc migration.cc output.cc postgres.cc
          postgres_schema.cc postgres_sharing.cc postgres_store.cc requests.cc sqlite.cc
          sqlite_schema.cc sqlite_store.cc updates.cc upload.cc warnings.cc watchers.cc
  DEPS orrery_pool orrery_scheduler absl::node_hash_map SQLite::SQLite3 ${CMAKE_DL_LIBS})
target_include_directories(orrery_jobs SYSTEM PRIVATE ${LIBPQ_INCLUDE_DIRS})
