orrery_test(jobs_test TOGETHER
  SOURCES database.cc life_cycle_test.cc sharing_test.cc store_test.cc
  DEPS orrery_jobs)
target_compile_definitions(
  jobs_test PRIVATE ORRERY_POSTGRES="${PROJECT_SOURCE_DIR}/tests/harness/postgres.sh")
