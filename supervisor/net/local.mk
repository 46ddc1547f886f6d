noinst_LIBRARIES += libnet.a
libnet_a_SOURCES = \
	supervisor/net/inside.c supervisor/net/inside.h \
	supervisor/net/layout.h \
	supervisor/net/net.h
