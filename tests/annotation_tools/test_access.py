import datetime
import ssl

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from farlane.annotation_tools.access import LARGEST_BODY_BYTES, Address
from farlane.annotation_tools.people import add_user
from farlane.storage.errors import FarlaneError
from support.reviewing import add_labels, served, vehicle


def ask(url, method="GET", **options):
    return httpx.request(method, url, trust_env=False, **options)


def login(workspace):
    with workspace.writing() as db:
        return add_user(db, "lead-1", lead=True)


def test_other_machines_are_served_only_with_logins_and_tls(workspace, tmp_path):
    proxy = "https://review.example.org"
    for address in (
        Address("0.0.0.0"),
        Address("0.0.0.0", tls_proxy=proxy),
        Address(tls_proxy=proxy),
        Address(name="review.example.org"),
    ):
        with pytest.raises(FarlaneError, match="needs logins"):
            address.check(workspace)
    login(workspace)
    for address, message in [
        (Address("0.0.0.0"), "needs TLS"),
        (Address("0.0.0.0", tls_proxy="http://review.example.org"), "https://"),
        (Address("0.0.0.0", certificate=tmp_path / "cert.pem"), "--name"),
    ]:
        with pytest.raises(FarlaneError, match=message):
            address.check(workspace)
    Address("0.0.0.0", tls_proxy=proxy).check(workspace)


def test_foreign_hosts_origins_and_files_are_refused(workspace):
    add_labels(workspace, [vehicle(1)])
    with served(workspace) as url:
        assert ask(f"{url}/api/queue", headers={"Origin": url}).status_code == 200
        for headers in ({"Host": "evil.example"}, {"Origin": "http://evil.example"}, {"Origin": "http://127.0.0.1:1"}):
            assert ask(f"{url}/api/queue", headers=headers).status_code == 403
        for path in ("/..%2Fapp.py", "/farlane.db", "/api/clips/2/frames?first=0&count=1", "/api/tracks/9/strip.png"):
            assert ask(url + path).status_code == 404
        assert ask(f"{url}/api/edits", "POST", content=b" " * (LARGEST_BODY_BYTES + 1)).status_code == 413
        assert "default-src 'self'" in ask(url).headers["Content-Security-Policy"]


def test_every_route_needs_a_login_once_there_is_one_and_revoking_ends_it(workspace, farlane):
    with served(workspace) as url:
        key = farlane("user", "add", "annotator-1", "-w", workspace.folder).stdout.split()[-1]
        signed = {"Authorization": f"Bearer {key}"}
        paths = ["queue", "scenes", "team", "tracks/1", "tracks/1/strip.png", "clips/1/background.png", "scenes/1/map"]
        assert {ask(f"{url}/api/{path}").status_code for path in paths} == {401}
        assert (
            ask(f"{url}/api/session", headers=signed | {"X-Farlane-Annotator": "lead-1"}).json()["name"]
            == "annotator-1"
        )
        farlane("user", "revoke", "Annotator-1", "-w", workspace.folder)
        assert ask(f"{url}/api/queue", headers=signed).status_code == 401
        assert ask(f"{url}/api/queue").status_code == 401
    assert "revoked" in farlane("user", "list", "-w", workspace.folder).stdout
    assert not any(key.encode() in file.read_bytes() for file in workspace.folder.glob("farlane.db*"))


def test_a_certificate_gives_https_and_a_secure_cookie(workspace, tmp_path):
    private, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=localhost"), datetime.timedelta(1)
    unsigned = x509.CertificateBuilder(name, name, private.public_key(), 1, now - day, now + day)
    signed = unsigned.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (tmp_path / "cert.pem").write_bytes(signed.sign(private, hashes.SHA256()).public_bytes(pem))
    (tmp_path / "key.pem").write_bytes(private.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    key, trust = login(workspace), ssl.create_default_context(cafile=tmp_path / "cert.pem")
    with served(workspace, name="localhost", certificate=tmp_path / "cert.pem", key=tmp_path / "key.pem") as url:
        cookie = ask(f"{url}/api/session", "POST", json={"key": key}, verify=trust).headers["set-cookie"]
    assert url.startswith("https://localhost:")
    assert all(flag in cookie for flag in ("Secure", "HttpOnly", "SameSite=strict"))
    with pytest.raises(FarlaneError, match="PEM"), served(workspace, certificate=tmp_path / "key.pem"):
        pass
