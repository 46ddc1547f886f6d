noinst_LIBRARIES += libnet.a
libnet_a_SOURCES = \
	supervisor/net/addr.c supervisor/net/addr.h \
	supervisor/net/dial.c supervisor/net/dial.h \
	supervisor/net/dns.c supervisor/net/dns.h \
	supervisor/net/door.c supervisor/net/door.h \
	supervisor/net/hello.c supervisor/net/hello.h \
	supervisor/net/inbound.c supervisor/net/inbound.h \
	supervisor/net/inside.c supervisor/net/inside.h \
	supervisor/net/layout.c \
	supervisor/net/listeners.c supervisor/net/listeners.h \
	supervisor/net/lookup.c supervisor/net/lookup.h \
	supervisor/net/names.c supervisor/net/names.h \
	supervisor/net/net.c supervisor/net/net.h \
	supervisor/net/observer.h \
	supervisor/net/opening.c supervisor/net/opening.h \
	supervisor/net/pipes.c supervisor/net/pipes.h \
	supervisor/net/proxy.c supervisor/net/proxy.h \
	supervisor/net/publish.c supervisor/net/publish.h \
	supervisor/net/relay.c supervisor/net/relay.h \
	supervisor/net/route.c supervisor/net/route.h \
	supervisor/net/served.c supervisor/net/served.h \
	supervisor/net/stock.c supervisor/net/stock.h \
	supervisor/net/tunnel.c supervisor/net/tunnel.h \
	supervisor/net/stub.c supervisor/net/stub.h \
	supervisor/net/layout.h supervisor/net/loop.h

check_PROGRAMS += tests/unit/test_dns tests/unit/test_net
TESTS += tests/unit/test_dns tests/unit/test_net
tests_unit_test_dns_LDADD = libnet.a libutil.a $(CMOCKA_LIBS)
tests_unit_test_net_LDADD = libnet.a libutil.a $(EVENT_LIBS) $(CMOCKA_LIBS)
