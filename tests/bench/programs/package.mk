# Builds bin/NAME from SOURCES and a static library of the files in LIBRARY.
objects = $(addsuffix .o,$(basename $(1)))

bin/%: $(call objects,$(SOURCES)) bench/library.a
	mkdir -p bin
	$(CC) $(CFLAGS) $^ $(LIBS) -o $@

bench/library.a: $(call objects,$(LIBRARY))
	rm -f $@
	ar rcs $@ $^

%.o: %.c
	$(CC) $(CFLAGS) $(CPPFLAGS) -MMD -c $< -o $@

%.o: %.cc
	$(CC) $(CFLAGS) $(CPPFLAGS) -MMD -c $< -o $@

MAKEFLAGS += --no-builtin-rules
.SECONDARY:
.DELETE_ON_ERROR:
-include $(addsuffix .d,$(basename $(SOURCES) $(LIBRARY)))
