orrery_test(formats_test SOURCES text_test.cc DEPS orrery_formats)
