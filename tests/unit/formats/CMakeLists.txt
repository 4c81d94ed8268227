orrery_test(formats_test SOURCES orbit_test.cc text_test.cc DEPS orrery_formats)
