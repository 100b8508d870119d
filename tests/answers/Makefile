# Builds the cases' programs and inputs in the current folder, from Debian's packages.
here := $(dir $(lastword $(MAKEFILE_LIST)))
VPATH := $(here)workloads
flags := -O2 -g -DNDEBUG
.DELETE_ON_ERROR:
.SECONDARY:

# apt gets lists of its own, so that this needs no root and leaves the machine's sources alone.
apt := apt-get -qq -o Dir::State::Lists=$(CURDIR)/apt/lists -o Dir::Etc::SourceList=$(CURDIR)/apt/sources.list \
  -o Dir::Etc::SourceParts=$(CURDIR)/apt/parts -o Dir::Cache=$(CURDIR)/apt/cache -o APT::Sandbox::User=$(shell id -un)

apt/updated:
	mkdir -p apt/lists/partial apt/parts apt/cache
	apt-get indextargets --format 'deb-src $$(REPO_URI) $$(RELEASE) main' 'Release: bookworm' | sort -u >apt/sources.list
	$(apt) update
	touch $@

%.source: | apt/updated
	$(apt) source $*
	touch $@

cmark: cmark.source
	cmake -S cmark-0.30.2 -B cmark-build -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMARK_TESTS=OFF -DCMARK_SHARED=OFF
	ninja -C cmark-build cmark_exe
	cp cmark-build/src/cmark $@

brackets.md: $(here)Makefile
	python3 -c 'print("![[]()" * 25000)' >$@
emphasis.md: $(here)Makefile
	python3 -c 'print(">" * 20000 + "a*" * 40000)' >$@
blanks.md: $(here)Makefile
	python3 -c 'print("- " * 5000 + "x" + "\n" * 20000)' >$@

wide_search: wide_search.c
	gcc $(flags) $< -o $@

many_suites: many_suites.cpp
	g++ $(flags) $< -lgtest -o $@

sparse_qr reorder: %: %.cpp
	g++ $(flags) -I/usr/include/eigen3 $< -o $@

take_last: take_last.cpp
	g++ $(flags) -I/usr/include/jsoncpp $< -ljsoncpp -o $@

# The installed library has no names for the parser's functions.
comments: comments.cpp libjsoncpp.source
	g++ $(flags) -I/usr/include/jsoncpp $< libjsoncpp-1.9.5/src/lib_json/json_reader.cpp -ljsoncpp -o $@

# The routines around the answer get lines too, or having lines would give it away.
apply_q: routines := dormqr dorm2r dlarft dlarfb
indefinite: routines := dsysv dsytrf dlasyf dsytf2 dsytrs dsytrs2
wide_triangle: routines := dlacpy dlantr dlascl
apply_q indefinite wide_triangle: %: %.f90 lapack.source
	gfortran -O2 -g $< $(routines:%=lapack-3.11.0/SRC/%.f) -lopenblas -o $@
