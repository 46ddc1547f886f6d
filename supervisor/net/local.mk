noinst_LIBRARIES += libnet.a
libnet_a_SOURCES = \
	supervisor/net/inside.c supervisor/net/inside.h \
	supervisor/net/net.c supervisor/net/net.h \
	supervisor/net/dns/address_map.c supervisor/net/dns/address_map.h \
	supervisor/net/dns/answer.c supervisor/net/dns/answer.h \
	supervisor/net/dns/host_resolver.c supervisor/net/dns/host_resolver.h \
	supervisor/net/dns/message.c supervisor/net/dns/message.h \
	supervisor/net/dns/server.c supervisor/net/dns/server.h \
	supervisor/net/publish/publish.c supervisor/net/publish/publish.h \
	supervisor/net/relay/dial.c supervisor/net/relay/dial.h \
	supervisor/net/relay/http_connect.c supervisor/net/relay/http_connect.h \
	supervisor/net/relay/join.c supervisor/net/relay/join.h \
	supervisor/net/relay/observer.h \
	supervisor/net/relay/outbound.c supervisor/net/relay/outbound.h \
	supervisor/net/relay/pipes.c supervisor/net/relay/pipes.h \
	supervisor/net/relay/proxy.c supervisor/net/relay/proxy.h \
	supervisor/net/relay/relay.c supervisor/net/relay/relay.h \
	supervisor/net/relay/route.c supervisor/net/relay/route.h \
	supervisor/net/relay/tls_sni.c supervisor/net/relay/tls_sni.h \
	supervisor/net/socket/addr.c supervisor/net/socket/addr.h \
	supervisor/net/socket/layout.h \
	supervisor/net/socket/listeners.c supervisor/net/socket/listeners.h \
	supervisor/net/socket/sock.c supervisor/net/socket/sock.h

check_PROGRAMS += tests/unit/test_dns tests/unit/test_net
TESTS += tests/unit/test_dns tests/unit/test_net
tests_unit_test_dns_LDADD = libnet.a libutil.a $(CMOCKA_LIBS)
tests_unit_test_net_LDADD = libnet.a libutil.a $(EVENT_LIBS) $(CMOCKA_LIBS)
