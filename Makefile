PG_CONFIG ?= pg_config
GO ?= go
export PG_CONFIG

SOURCE := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))
C_FILES := $(wildcard $(SOURCE)/extension/*.c)
EXTVERSION := $(shell sed -n 's/^const Number = "\(.*\)"/\1/p' $(SOURCE)/gosrc/version/version.go)
LAST_RELEASE = 0.2.0
SQL_FILES := $(wildcard $(SOURCE)/extension/sql/*.sql)
UPDATE_FILES := $(wildcard $(addprefix $(SOURCE)/extension/updates/,*.sql $(LAST_RELEASE)/*.sql))
CREATE_SCRIPT = mcp_endpoint--$(EXTVERSION).sql
UPDATE_SCRIPT = mcp_endpoint--$(LAST_RELEASE)--$(EXTVERSION).sql
RELEASED_SCRIPTS = $(notdir $(wildcard $(SOURCE)/extension/released/mcp_endpoint--*.sql))
GO_LIBRARY = mcp_endpoint_go.so
GO_PROGRAM = mcp-endpoint
PROGRAM_CGO = 0
RACE = -race
ARCH = $(shell $(GO) env GOARCH)
CA_BUNDLE = /etc/ssl/certs/ca-certificates.crt
IMAGE = dist/$(GO_PROGRAM)-$(EXTVERSION)-$(ARCH).oci.tar
PLATFORMS = linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64
GO_SOURCES := $(shell find $(SOURCE)/gosrc -type f) $(SOURCE)/go.mod
GO_BUILD = $(GO) build -C $(SOURCE) -trimpath -buildvcs=false -o '$(CURDIR)/$@'

MODULE_big = mcp_endpoint
MODULEDIR = extension
OBJS = $(C_FILES:$(SOURCE)/%.c=%.o)
SHLIB_LINK = -ldl
DATA_built = mcp_endpoint.control $(CREATE_SCRIPT) $(UPDATE_SCRIPT) $(RELEASED_SCRIPTS)
EXTRA_CLEAN = $(GO_LIBRARY) $(GO_LIBRARY:.so=.h) $(GO_PROGRAM) $(wildcard *.deb) dist
# The live_* tests need a serving endpoint with password logins: see "make test".
REGRESS = $(filter-out live_%,$(basename $(notdir $(sort $(wildcard $(SOURCE)/sql/*.sql)))))
REGRESS_OPTS = --encoding=UTF8 --no-locale
override with_llvm = no

# demo, test and lint install PostgreSQL themselves, so they must run without it.
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifdef PGXS
include $(PGXS)
else
all install installcheck:
	$(error $(PG_CONFIG) finds no PGXS: run .ci/setup, or set PG_CONFIG)
endif

# Out of tree, look up sources only: the tree's objects may be for another version.
VPATH =
vpath %.c $(SOURCE)

all: $(GO_LIBRARY) $(GO_PROGRAM)
install: install-go
uninstall: uninstall-go

$(OBJS): $(SOURCE)/extension/mcp_endpoint.h | extension
extension:
	mkdir $@

mcp_endpoint.control: $(SOURCE)/control.in $(SOURCE)/gosrc/version/version.go
	sed 's/@VERSION@/$(EXTVERSION)/' $< > $@

# Joins the prerequisites in the order of their names, whichever folder they are in. $1 is the command that loads them.
script = printf '%s\n' '\echo Use "$1" to load this file. \quit' \
	| cat - $(foreach name,$(sort $(notdir $(filter-out %.standalone.sql,$^))),$(filter %/$(name),$^)) \
	| sed 's/@VERSION@/$(EXTVERSION)/' > $@

$(CREATE_SCRIPT): $(SQL_FILES)
	$(call script,CREATE EXTENSION mcp_endpoint)

$(UPDATE_SCRIPT): $(UPDATE_FILES) $(filter-out %/00_schema.sql,$(SQL_FILES))
	$(call script,ALTER EXTENSION mcp_endpoint UPDATE)

$(RELEASED_SCRIPTS): %: $(SOURCE)/extension/released/%
	cp $< $@

$(GO_LIBRARY): $(GO_SOURCES)
	CGO_ENABLED=1 $(GO_BUILD) -buildmode=c-shared ./gosrc/cmd/libendpoint
	@touch $@

$(GO_PROGRAM): $(GO_SOURCES) $(SQL_FILES) $(UPDATE_FILES)
	CGO_ENABLED=$(PROGRAM_CGO) $(GO_BUILD) ./gosrc/cmd/mcp-endpoint
	@touch $@

install-go: $(GO_LIBRARY) $(GO_PROGRAM) installdirs
	$(INSTALL_SHLIB) $(GO_LIBRARY) '$(DESTDIR)$(pkglibdir)/'
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	$(INSTALL_PROGRAM) $(GO_PROGRAM) '$(DESTDIR)$(bindir)/'

uninstall-go:
	rm -f '$(DESTDIR)$(pkglibdir)/$(GO_LIBRARY)' '$(DESTDIR)$(bindir)/$(GO_PROGRAM)'

deb:
	@.ci/setup
	extension/debian/build $(EXTVERSION)

# The program alone, which needs only Go to build.
dist:
	rm -rf dist && mkdir dist
	set -e; for platform in $(PLATFORMS); do \
		export GOOS=$${platform%-*} GOARCH=$${platform#*-} CGO_ENABLED=0; \
		$(GO) build -trimpath -buildvcs=false -ldflags=-s \
			-o dist/$(GO_PROGRAM)-$(EXTVERSION)-$$platform$$($(GO) env GOEXE) ./gosrc/cmd/mcp-endpoint; \
	done
	extension/debian/notices > dist/third-party-notices.txt
	cd dist && sha256sum * > SHA256SUMS

# The program as an OCI archive. This too needs only Go.
image:
	mkdir -p '$(dir $(IMAGE))'
	set -e; parts=$$(mktemp -d); trap 'rm -rf "$$parts"' EXIT; \
	GOOS=linux GOARCH=$(ARCH) CGO_ENABLED=0 $(GO) build -trimpath -buildvcs=false -ldflags=-s -o "$$parts/program" ./gosrc/cmd/mcp-endpoint; \
	extension/debian/notices > "$$parts/notices"; \
	$(GO) run ./gosrc/dev/image -program "$$parts/program" -notices "$$parts/notices" -arch $(ARCH) -authorities '$(CA_BUNDLE)' -o '$(IMAGE)'

demo:
	@.ci/setup
	@$(GO) build -buildvcs=false -o .tools/demo ./gosrc/dev/demo
	@exec .tools/demo

test:
	@.ci/setup test
	GORACE=atexit_sleep_ms=0 $(GO) test $(RACE) -count=1 -timeout 40m -parallel 6 ./gosrc/...
	$(GO) run $(RACE) ./gosrc/dev/regress

# What differs most between versions of Postgres.
test-short:
	@.ci/setup test
	$(GO) test -count=1 $(addprefix ./gosrc/dev/e2e/,agents install oauth schema statements) -pass library
	$(GO) run ./gosrc/dev/regress

conformance:
	@.ci/setup test
	@.ci/node-packages gosrc/dev/e2e/testdata/node conformance
	$(GO) test -count=1 -tags node -v -run 'TestConformance|TestTypeScript' ./gosrc/dev/e2e/...

faults:
	@.ci/setup test
	$(GO) test -count=1 -timeout 40m -v -run TestFaults ./gosrc/dev/e2e/server -faults 1000 -pass library
	$(GO) test -count=1 -timeout 40m -v -run TestFaults ./gosrc/dev/e2e/server -faults 1000 -fault-seed 2 -pass reuse

bench:
	@.ci/setup
	@.ci/node-packages gosrc/dev/bench/peers bench
	$(GO) run ./gosrc/dev/bench
	$(GO) test ./gosrc/dev/e2e/semantic -run '^$$' -bench RollupAgainstTable -benchtime 7x

lint:
	@.ci/setup lint
	.ci/lint

.PHONY: install-go uninstall-go deb dist image demo test test-short conformance faults bench lint
