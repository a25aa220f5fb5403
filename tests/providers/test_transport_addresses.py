"""The resolver and the dialling are stubs: whatever the address, only loopback is reached."""

import socket
import ssl
from ipaddress import ip_address
from types import SimpleNamespace

import httpcore
import pytest
import trustme

from aigateway.providers import network
from aigateway.providers.http import connections
from tests.loopback import LoopbackProvider
from tests.providers import test_transport
from tests.providers.test_transport import wire

client = test_transport.client

PUBLIC = ["93.184.216.34", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808", "2002:808:808::"]
PRIVATE = [
    *("127.0.0.1", "10.0.0.1", "172.16.0.1", "192.168.1.1", "100.64.0.1", "192.0.0.8", "240.0.0.1"),
    *("::1", "fd12::1", "fec0::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::7f00:1"),
    *("64:ff9b:1::808:808", "2002:c0a8:101::", "2001:0:808:808::1"),
]
NEVER = [
    *("169.254.169.254", "100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254"),
    *("0.0.0.0", "0.1.2.3", "::", "224.0.0.1", "ff0e::1", "255.255.255.255", "fe80::1%eth0"),
    *("::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "64:ff9b:1::a9fe:a9fe", "2002:a9fe:a9fe::"),
]


@pytest.mark.parametrize("insecure_urls", [False, True])
@pytest.mark.parametrize("allow_private", [False, True])
@pytest.mark.parametrize("secure", [False, True])
def test_which_addresses_may_be_reached(configure, secure, allow_private, insecure_urls):
    configure(ALLOW_INSECURE_URLS=insecure_urls)
    allowed = [
        address
        for address in PUBLIC + PRIVATE + NEVER
        if not network.refusal(ip_address(address), secure=secure, allow_private=allow_private)
    ]
    assert allowed == PUBLIC * (secure or insecure_urls) + PRIVATE * allow_private


@pytest.fixture
def net(monkeypatch, server):
    """Names resolve to `addresses`, and dialling any that is not `down` reaches `server`."""
    net = SimpleNamespace(addresses=[PUBLIC[0]], down={}, dialled=[], lookups=0, server=server)

    def resolve(host, port, *args, **kwargs):
        addresses = [host]
        if host != "127.0.0.1":
            net.lookups += 1
            addresses = net.addresses
        if not addresses:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (ip, port)) for ip in addresses]

    def divert(connect_tcp):
        def dial(backend, host, port, timeout):
            net.dialled.append((host, port))
            if host in net.down:
                raise net.down[host]
            return connect_tcp(backend, *net.server.server_address, timeout)

        return dial

    def connect(sock, address, connect=socket.socket.connect):
        assert address == net.server.server_address
        connect(sock, address)

    for variable in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(variable, raising=False)
        monkeypatch.delenv(variable.upper(), raising=False)
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket.socket, "connect", connect)
    for backend in (httpcore.SyncBackend, httpcore.AnyIOBackend):
        monkeypatch.setattr(backend, "connect_tcp", divert(backend.connect_tcp))
    return net


@pytest.mark.parametrize(
    ("url", "addresses", "private"),
    [
        ("https://ai.test", ["10.0.0.1"], False),
        ("https://ai.test", [PUBLIC[0], "10.0.0.1"], False),
        ("https://ai.test", [NEVER[0]], True),
        ("http://ai.test", [PUBLIC[0]], True),
        ("ftp://ai.test", ["10.0.0.1"], True),
        ("http://ai.test:99999", ["10.0.0.1"], True),
        ("http://ai.test/\r\nx", ["10.0.0.1"], True),
        ("ai.test", ["10.0.0.1"], True),
    ],
)
def test_a_refused_address_is_never_dialled(client, net, url, addresses, private):
    net.addresses = addresses

    assert client.failure(wire(url, private=private)) == ("address_refused", False)
    assert net.dialled == []


def test_the_checked_addresses_are_dialled_in_turn_after_one_lookup(client, net):
    net.addresses = ["10.0.0.1", "10.0.0.2", "10.0.0.3", "10.0.0.4"]
    net.down = {"10.0.0.1": httpcore.ConnectTimeout, "10.0.0.2": httpcore.ConnectError}
    client.fetch(wire("http://thé.test"))

    assert (net.lookups, net.dialled) == (1, [(ip, 80) for ip in net.addresses[:3]])
    assert net.server.requests[0].headers["host"] == "xn--th-cja.test"


@pytest.mark.parametrize("addresses", [[], [PUBLIC[0]]], ids=["unknown name", "connect timeout"])
def test_an_unreachable_host_may_be_tried_again(client, net, addresses):
    net.addresses = addresses
    net.down = {PUBLIC[0]: httpcore.ConnectTimeout}
    assert client.failure(wire("https://ai.test")) == ("connection_failed", True)


def test_a_kept_connection_does_not_serve_a_stricter_endpoint(client, net):
    net.addresses = ["10.0.0.1"]
    client.fetch(wire("http://ai.test"))

    assert client.failure(wire("http://ai.test", private=False)) == ("address_refused", False)


def test_a_kept_connection_does_not_outlive_allow_insecure_urls(client, net, configure):
    configure(ALLOW_INSECURE_URLS=True)
    client.fetch(wire("http://ai.test"))
    configure(ALLOW_INSECURE_URLS=False)

    assert client.failure(wire("http://ai.test")) == ("address_refused", False)


@pytest.fixture
def tls(net, tmp_path, monkeypatch):
    """`net`, with a server that a private authority vouches for as ai.test."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("ai.test").configure_cert(context)
    net.server = LoopbackProvider()
    net.server.socket = context.wrap_socket(net.server.socket, server_side=True)
    connections.tls_context.cache_clear()
    with net.server:
        yield net
    connections.tls_context.cache_clear()


def test_https_trusts_a_private_authority_and_keeps_its_connection(client, tls):
    body = bytes(range(256)) * 32_000
    for _ in range(2):
        tls.server.sends(body)
        assert client.fetch(wire("https://ai.test", body, private=False)) == body

    assert tls.dialled == [(PUBLIC[0], 443)]
    assert tls.server.requests[1].body == body


def test_a_host_may_end_with_a_dot(client, tls):
    tls.server.sends("tea")
    assert client.fetch(wire("https://ai.test.")) == b"tea"


def test_a_second_name_on_one_address_needs_its_own_certificate(client, tls):
    client.fetch(wire("https://ai.test"))

    assert client.failure(wire("https://other.test")) == ("connection_failed", False)
    assert len(tls.server.requests) == 1


@pytest.mark.parametrize("variable", ["", "missing.pem"])
def test_a_certificate_that_cannot_be_verified_gets_no_key(client, tls, monkeypatch, variable):
    monkeypatch.setenv("SSL_CERT_FILE", variable)

    assert client.failure(wire("https://ai.test")) == ("connection_failed", False)
    assert tls.server.requests == []


def test_a_handshake_that_never_ends_counts_as_nothing_sent(client, net, configure):
    configure(CONNECT_TIMEOUT=0.1)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        net.server = SimpleNamespace(server_address=mute.getsockname())
        assert client.failure(wire("https://ai.test"), 3600) == ("connection_failed", True)
